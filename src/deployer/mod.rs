//! `rolloutd deploy`: a thin driver of [`crate::plan::strategy`] for one rollout.

mod story;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use chrono::Utc;
use story::Story;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::api::{Spec, StrategyKind, Ticket, names};
use crate::cluster::logs::{Follower, Style};
use crate::cluster::{Cluster, Driver, Family, Feed, Retry, Scope};
use crate::plan::strategy::{self, Assignment, Exit, Next, Until};
use crate::plan::{Observed, Plan, Read, Role};

/// The role binding is made just before the pod, and may take a moment to reach every API server.
const FIRST_CONTACT: Duration = Duration::from_secs(60);

pub struct Settings {
    pub namespace: String,
    pub revision: String,
    /// Absent when run by hand, which stands in for the current deployer.
    pub ticket: Option<Ticket>,
    pub until: Option<Until>,
}

pub async fn deploy(client: kube::Client, settings: Settings) -> anyhow::Result<Exit> {
    let Settings {
        namespace,
        revision: name,
        ticket,
        until,
    } = settings;
    let (config, _) = names::split_revision(&name)
        .with_context(|| format!("{name:?} is not a revision's name, such as web-1"))?;
    let family = Arc::new(Family {
        namespace: namespace.clone(),
        name: config.to_owned(),
    });
    let cluster = Cluster::new(client.clone(), Arc::new(Story), None);

    let first = first_look(&cluster, &family, &name).await?;
    let Some(revision) = first.revision(&name) else {
        anyhow::bail!("there is no revision {name:?} in the namespace {namespace:?}");
    };
    let ticket = ticket.unwrap_or(revision.attempt.ticket());
    let assignment = Assignment {
        revision: name.clone(),
        ticket,
        until,
    };

    let feeds = feeds(revision.spec());
    let changed = Arc::new(Notify::new());
    let mut watches = JoinSet::new();
    for feed in &feeds {
        let (changed, scope) = (
            changed.clone(),
            Scope::Revision {
                namespace: namespace.clone(),
                name: name.clone(),
            },
        );
        watches.spawn(
            cluster
                .clone()
                .watch(*feed, scope, move |_| changed.notify_one()),
        );
    }
    tokio::time::timeout(FIRST_CONTACT, cluster.listed(&feeds))
        .await
        .context("cannot list the rollout's objects")?;

    let mut driver = Driver::new(cluster.clone(), family.clone(), Some(Read::Revision(name)));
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

async fn first_look(cluster: &Cluster, family: &Family, name: &str) -> anyhow::Result<Observed> {
    let (began, mut retry) = (tokio::time::Instant::now(), Retry::after_disconnects());
    let mut seen = Observed::default();
    while let Err(error) = cluster
        .read(&Read::Revision(name.to_owned()), family, &mut seen)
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
fn feeds(spec: Option<&Spec>) -> Vec<Feed> {
    let strategy = spec.map(|spec| &spec.strategy);
    let execs = || {
        strategy
            .into_iter()
            .flat_map(|it| it.hooks())
            .filter_map(|(_, hook)| hook.exec_new_pod.as_ref())
    };
    let wanted = [
        (Feed::Revisions, true),
        (
            Feed::AppPods,
            strategy.is_some_and(|it| it.kind == StrategyKind::Recreate),
        ),
        (Feed::RolloutPods, execs().next().is_some()),
        (Feed::Jobs, execs().any(|exec| exec.indexed.is_some())),
    ];
    wanted
        .into_iter()
        .filter_map(|(feed, wanted)| wanted.then_some(feed))
        .collect()
}
