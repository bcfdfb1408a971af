//! `rolloutd logs`: prints the logs of a rollout's deployer and hooks, until the rollout ends.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use chrono::Utc;
use tokio::time::{Instant, timeout_at};

use super::Place;
use super::session::{Session, Watches, explain};
use super::values::{WorkloadName, workload_name};
use crate::cluster::EventLog;
use crate::cluster::logs::{Follower, Style, attempt_pods};
use crate::core::History;
use crate::core::report;
use crate::core::report::Outlook;
use crate::core::request::{self, Rejected};
use crate::observed::{Observed, Pod, Revision, Role};
use crate::process::say;
use crate::text;
use crate::wire::Watch;

/// How long logs may go on after their rollout has ended.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(60);
const CUT_SHORT: &str = "some logs could not be read to their end";

#[derive(clap::Args)]
pub struct Args {
    /// The workload, as deploy/NAME or dc/NAME. A bare name means the config if there is one
    #[arg(value_parser = workload_name)]
    name: WorkloadName,
    /// The revision [default: the latest]
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,
    /// Accepted for those used to `oc logs -f`. A running rollout is always followed
    #[arg(long, short, hide = true)]
    follow: bool,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.name).await?;
    let watches = session
        .watch(&[session.watches(false), vec![Watch::RolloutPods]].concat())
        .await?;
    let number = match args.revision.filter(|number| *number > 0) {
        Some(number) => number,
        None => latest(&session, &watches.changed).await?,
    };
    let seen = session.seen();
    let is_podless = attempt(&session, &seen, number)?.0.is_podless();
    let printed_any = if is_podless {
        print_events(&session, number).await?
    } else {
        print_pod_logs(&session, number, &watches).await?
    };
    let printed_kept_log = print_failure_log(&session, number).await?;
    if !printed_any && !printed_kept_log {
        let history = session.command("history");
        bail!(
            "revision {number} has no logs: no deployer or hook ran for it, or their pods and events are gone; \
             for its outcome run: {history} --revision {number}"
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// The revision, and the pods of its latest attempt, oldest first.
fn attempt<'a>(
    session: &Session,
    seen: &'a Observed,
    number: u64,
) -> anyhow::Result<(&'a Revision, Vec<&'a Pod>)> {
    let workload = session.request(seen)?.workload().id.clone();
    let revision = History::of(seen, &workload).numbered(number);
    let revision = revision.ok_or_else(|| session.explain(Rejected::NoSuchRevision(number)))?;
    Ok((revision, attempt_pods(seen, revision)))
}

/// Prints the logs of a rollout that has a deployer pod. Returns whether there were any.
async fn print_pod_logs(session: &Session, number: u64, watches: &Watches) -> anyhow::Result<bool> {
    let client = &session.cluster.requests.client;
    let mut deployer = Follower::new(client.clone(), Style::Plain);
    let mut hooks = Follower::new(client.clone(), Style::Prefixed);
    let mut has_ended = false;
    loop {
        // The pod watch may lag behind the revision watch, so the last round lists the pods live.
        let seen = if has_ended {
            session.look(&[Watch::RolloutPods]).await?
        } else {
            session.seen()
        };
        let (revision, pods) = attempt(session, &seen, number)?;
        for pod in &pods {
            if pod.role == Role::Deployer {
                deployer.follow(pod);
            }
        }
        // A deployer copies its hooks' logs into its own, except those of an indexed hook.
        let lacks_deployer_log = has_ended && !deployer.has_followed_any();
        for pod in &pods {
            match pod.role {
                Role::HookIndex(..) => hooks.follow(pod),
                Role::Hook(_) if lacks_deployer_log => hooks.follow(pod),
                _ => {}
            }
        }
        if has_ended {
            break;
        }
        has_ended = !revision.phase.is_in_progress();
        if !has_ended {
            watches.changed.notified().await;
        }
    }
    let printed_any = deployer.has_followed_any() || hooks.has_followed_any();
    ensure!(
        tokio::join!(deployer.finish(DRAIN_TIMEOUT), hooks.finish(DRAIN_TIMEOUT)) == (true, true),
        CUT_SHORT
    );
    Ok(printed_any)
}

/// Prints the events of a rollout that has no deployer pod, with each hook's log between them.
/// Returns whether there were any.
async fn print_events(session: &Session, number: u64) -> anyhow::Result<bool> {
    let requests = &session.cluster.requests;
    let mut event_log = EventLog::new(Follower::new(requests.client.clone(), Style::Prefixed));
    loop {
        let seen = session.seen();
        let (revision, _) = attempt(session, &seen, number)?;
        let has_ended = event_log
            .catch_up(requests, &seen, revision)
            .await
            .map_err(explain)?;
        if has_ended {
            break;
        }
        tokio::time::sleep(EventLog::INTERVAL).await;
    }
    let printed_any = event_log.has_told_any();
    ensure!(event_log.follower.finish(DRAIN_TIMEOUT).await, CUT_SHORT);
    Ok(printed_any)
}

/// Prints the lines that were kept when the rollout failed, unless they have just been printed from
/// their pod. Returns whether it printed them.
async fn print_failure_log(session: &Session, number: u64) -> anyhow::Result<bool> {
    let seen = session.seen();
    let (revision, pods) = attempt(session, &seen, number)?;
    if !revision.is_failure() {
        return Ok(false);
    }
    let kept = match session.cluster.requests.failure_log(revision).await {
        // The right to read pods' logs is enough for the rest of this command.
        Err(error) if error.code() == Some(403) => {
            eprintln!(
                "warning: cannot look for a kept log: {}",
                text::quote(&error.to_string())
            );
            None
        }
        kept => kept.map_err(explain)?,
    };
    let Some(kept) = kept.filter(|kept| pods.iter().all(|pod| pod.id.name != kept.pod)) else {
        return Ok(false);
    };
    say(format_args!(
        "--> The last lines of the container {:?} in the pod {:?}:",
        text::quote(&kept.container),
        text::quote(&kept.pod)
    ));
    kept.log.lines().map(text::log_line).for_each(say);
    Ok(true)
}

/// The number of the latest revision. Right after `kubectl apply`, it waits for the new one.
async fn latest(session: &Session, changed: &tokio::sync::Notify) -> anyhow::Result<u64> {
    let give_up_at = Instant::now() + super::status::DAEMON_TIMEOUT;
    loop {
        let seen = session.seen();
        let request = session.request(&seen)?;
        let is_due = report::of(&*request, None, Utc::now())?.standing == Outlook::Waiting;
        if is_due && timeout_at(give_up_at, changed.notified()).await.is_ok() {
            continue;
        }
        // After a restart in place of a release that failed, it is that failure's log that tells.
        let failed = request::held_back(&*request)
            .map(|it| it.revision())
            .filter(|it| it.is_failure());
        return match failed.or(request.history().latest()) {
            Some(latest) => Ok(latest.number),
            None => Err(session.explain(Rejected::NoRevision)),
        };
    }
}
