//! `rolloutd deploy`: runs the strategy of one rollout, usually in its deployer pod.

mod log;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use chrono::Utc;
use log::DeployerLog;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::api::{AttemptId, Time, names};
use crate::cluster::logs::{Follower, Style};
use crate::cluster::{Cluster, Retry, Scope};
use crate::core::strategy;
use crate::core::strategy::{Assignment, Exit, Until};
use crate::observed::{Object, Observed, Read, Revision, Role, WorkloadKey};
use crate::plan::Action;
use crate::wire::Watch;
use crate::wire::request::Reply;

/// How long the first requests may fail. The pod's RoleBinding is created just before the pod, and
/// can take a moment to reach every API server.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(60);
/// How long hooks' logs and events may take to finish once the rollout has.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Settings {
    pub namespace: String,
    pub revision: String,
    /// Absent when a person runs the command. It then acts as the revision's current deployer.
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
    let Some((config, _)) = names::split_revision(&name) else {
        bail!("{name:?} is not a revision's name, such as web-1");
    };
    let workload = WorkloadKey::config(namespace, config.to_owned());
    let cluster = Cluster::new(client.clone(), Arc::new(DeployerLog), None);
    let revision = read_revision(&cluster, &workload, &name).await?;
    let assignment = Assignment {
        revision: name.clone(),
        attempt_id: attempt_id.unwrap_or(revision.attempt.id()),
        until,
    };

    let changed = Arc::new(Notify::new());
    let mut watches = JoinSet::new();
    for watch in Watch::for_deployer(revision.spec()) {
        let scope = Scope::Revision(workload.clone(), name.clone());
        let changed = changed.clone();
        watches.spawn(cluster.watch(watch, scope, move |_| changed.notify_one()));
    }
    timeout(STARTUP_TIMEOUT, cluster.listed())
        .await
        .context("cannot list the rollout's objects")?;

    let mut driver = cluster.driver(&workload);
    let mut hook_logs = Follower::new(client, Style::Plain);
    let mut decide = |seen: &Observed, now| {
        for pod in seen
            .pods
            .iter()
            .filter(|pod| matches!(pod.role, Role::Hook(_)))
        {
            hook_logs.follow(pod);
        }
        strategy::next(seen, &assignment, now)
    };
    let exit = loop {
        let end = cluster
            .pass(&mut driver, Some(revision.id.read()), &mut decide)
            .await;
        match end.exit {
            Some(exit) => break exit,
            None => wait(&changed, end.wake_at).await,
        }
    };
    tokio::join!(
        hook_logs.finish(FLUSH_TIMEOUT),
        cluster.events.flush(FLUSH_TIMEOUT)
    );
    Ok(exit)
}

async fn read_revision(
    cluster: &Cluster,
    workload: &WorkloadKey,
    name: &str,
) -> anyhow::Result<Arc<Revision>> {
    let began = Instant::now();
    let mut retry = Retry::after_disconnects();
    let read = Action::Read(Read::Revision(name.to_owned()));
    loop {
        match cluster.perform(&read, workload).await {
            Ok(Reply::Object(Some(Object::Revision(revision)))) => return Ok(revision),
            Ok(_) => bail!(
                "there is no revision {name:?} in the namespace {:?}",
                workload.namespace
            ),
            Err(error) if began.elapsed() > STARTUP_TIMEOUT => {
                return Err(error).with_context(|| format!("cannot read the revision {name:?}"));
            }
            Err(_) => sleep(retry.delay()).await,
        }
    }
}

/// Waits until an object has changed, or until `wake_at` if that is sooner.
async fn wait(changed: &Notify, wake_at: Option<Time>) {
    let Some(wake_at) = wake_at else {
        return changed.notified().await;
    };
    let left = (wake_at - Utc::now()).to_std().unwrap_or_default();
    let _ = timeout(left, changed.notified()).await;
}
