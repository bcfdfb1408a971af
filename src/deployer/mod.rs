//! `rolloutd deploy`: a thin driver of [`crate::plan::strategy`] for one rollout.

mod log;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use chrono::Utc;
use log::DeployerLog;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::api::{AttemptId, Spec, StrategyKind, names};
use crate::cluster::logs::{Follower, Style};
use crate::cluster::{Cluster, Driver, Retry, Scope, Watch};
use crate::plan::WorkloadKey;
use crate::plan::strategy::{self, Assignment, Exit, Next, Until};
use crate::plan::{Observed, Plan, Read, Role};

/// The role binding is made just before the pod, and may take a moment to reach every API server.
const FIRST_CONTACT: Duration = Duration::from_secs(60);

pub struct Settings {
    pub namespace: String,
    pub revision: String,
    /// Absent when run by hand, which stands in for the current deployer.
    pub attempt_id: Option<AttemptId>,
    pub until: Option<Until>,
}

pub async fn deploy(client: kube::Client, settings: Settings) -> anyhow::Result<Exit> {
    let Settings {
        namespace,
        revision: name,
        attempt_id,
        until,
    } = settings;
    let (config, _) = names::split_revision(&name)
        .with_context(|| format!("{name:?} is not a revision's name, such as web-1"))?;
    let workload = Arc::new(WorkloadKey {
        namespace: namespace.clone(),
        name: config.to_owned(),
    });
    let cluster = Cluster::new(client.clone(), Arc::new(DeployerLog), None);

    let first = first_look(&cluster, &workload, &name).await?;
    let Some(revision) = first.revision(&name) else {
        anyhow::bail!("there is no revision {name:?} in the namespace {namespace:?}");
    };
    let attempt_id = attempt_id.unwrap_or(revision.attempt.id());
    let assignment = Assignment {
        revision: name.clone(),
        attempt_id,
        until,
    };

    let watches = watches(revision.spec());
    let changed = Arc::new(Notify::new());
    let mut tasks = JoinSet::new();
    for watch in &watches {
        let (changed, scope) = (
            changed.clone(),
            Scope::Revision {
                namespace: namespace.clone(),
                name: name.clone(),
            },
        );
        tasks.spawn(
            cluster
                .clone()
                .watch(*watch, scope, move |_| changed.notify_one()),
        );
    }
    tokio::time::timeout(FIRST_CONTACT, cluster.listed(&watches))
        .await
        .context("cannot list the rollout's objects")?;

    let mut driver = Driver::new(
        cluster.clone(),
        workload.clone(),
        Some(Read::Revision(name)),
    );
    let mut hook_logs = Follower::new(client, Style::Plain);
    let exit = loop {
        let mut exit = None;
        let decide = |seen: &Observed, now| {
            seen.pods
                .iter()
                .filter(|pod| matches!(pod.role, Role::Hook(_)))
                .for_each(|pod| hook_logs.follow(pod));
            match strategy::next(seen, &assignment, now) {
                Next::Do(plan) => plan,
                Next::Exit(reason) => {
                    exit = Some(reason);
                    Plan::idle()
                }
            }
        };
        let pass = driver.pass(decide).await;
        match (exit, pass.wake_at) {
            (Some(exit), _) => break exit,
            (None, Some(at)) => drop(
                tokio::time::timeout(
                    (at - Utc::now()).to_std().unwrap_or_default(),
                    changed.notified(),
                )
                .await,
            ),
            (None, None) => changed.notified().await,
        }
    };
    tokio::join!(
        hook_logs.finish(Duration::from_secs(2)),
        cluster.events.flush(Duration::from_secs(2))
    );
    Ok(exit)
}

async fn first_look(
    cluster: &Cluster,
    workload: &WorkloadKey,
    name: &str,
) -> anyhow::Result<Observed> {
    let (began, mut retry) = (tokio::time::Instant::now(), Retry::after_disconnects());
    let mut seen = Observed::default();
    while let Err(error) = cluster
        .read(&Read::Revision(name.to_owned()), workload, &mut seen)
        .await
    {
        if began.elapsed() > FIRST_CONTACT {
            return Err(error).with_context(|| format!("cannot read the revision {name:?}"));
        }
        tokio::time::sleep(retry.delay()).await;
    }
    Ok(seen)
}

/// A rolling update without hooks needs the revisions' counts and nothing else.
fn watches(spec: Option<&Spec>) -> Vec<Watch> {
    let strategy = spec.map(|spec| &spec.strategy);
    let execs = || {
        strategy
            .into_iter()
            .flat_map(|it| it.hooks())
            .filter_map(|(_, hook)| hook.exec_new_pod.as_ref())
    };
    let wanted = [
        (Watch::Revisions, true),
        (
            Watch::AppPods,
            strategy.is_some_and(|it| it.kind == StrategyKind::Recreate),
        ),
        (Watch::RolloutPods, execs().next().is_some()),
        (Watch::Jobs, execs().any(|exec| exec.indexed.is_some())),
    ];
    wanted
        .into_iter()
        .filter_map(|(watch, wanted)| wanted.then_some(watch))
        .collect()
}
