use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use chrono::Utc;

use super::Place;
use super::session::{Session, Watches, explain};
use super::values::config_name;
use crate::cluster::EventLog;
use crate::cluster::logs::{Follower, Style, attempt_pods};
use crate::plan::report::{self, Standing};
use crate::plan::request::Rejected;
use crate::plan::{Observed, Pod, Revision, Role};
use crate::wire::Watch;

/// How long logs may go on after their rollout has ended.
const DRAIN: Duration = Duration::from_secs(60);
const CUT_SHORT: &str = "some logs could not be read to their end";

#[derive(clap::Args)]
pub struct Args {
    /// The config, as NAME or dc/NAME
    #[arg(value_parser = config_name)]
    name: String,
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
        .watch(&[Watch::Configs, Watch::Revisions, Watch::RolloutPods])
        .await?;
    let number = match args.revision.filter(|number| *number > 0) {
        Some(number) => number,
        None => latest(&session, &watches.changed).await?,
    };
    let is_podless = session
        .request(&session.seen())?
        .history
        .numbered(number)
        .is_some_and(Revision::is_podless);
    let told = if is_podless {
        tell_story(&session, number).await?
    } else {
        copy_logs(&session, number, &watches).await?
    };
    if !told {
        let history = session.command("history");
        bail!(
            "revision {number} has no logs: its pods never ran, or have been removed; for its outcome run: {history} --revision {number}"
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
    let revision = session.request(seen)?.history.numbered(number);
    let revision = revision.ok_or_else(|| session.explain(Rejected::NoSuchRevision(number)))?;
    Ok((revision, attempt_pods(seen, revision)))
}

/// Returns whether there was anything to copy.
async fn copy_logs(session: &Session, number: u64, watches: &Watches) -> anyhow::Result<bool> {
    let client = &session.cluster.requests.client;
    let (mut deployer, mut hooks) = (
        Follower::new(client.clone(), Style::Plain),
        Follower::new(client.clone(), Style::Prefixed),
    );
    let mut has_ended = false;
    loop {
        // The pods' watch may be behind the revision's, so the last round takes a live look.
        let seen = if has_ended {
            session.look(&[Watch::RolloutPods]).await?
        } else {
            session.seen()
        };
        let (revision, pods) = attempt(session, &seen, number)?;
        pods.iter()
            .filter(|pod| pod.role == Role::Deployer)
            .for_each(|pod| deployer.follow(pod));
        // A deployer copies its hooks' logs into its own, except those of an indexed hook.
        let is_untold = |pod: &&&Pod| match pod.role {
            Role::Hook(_) => has_ended && !deployer.has_followed_any(),
            role => matches!(role, Role::HookIndex(..)),
        };
        pods.iter()
            .filter(is_untold)
            .for_each(|pod| hooks.follow(pod));

        if has_ended {
            break;
        }
        has_ended = !revision.phase.is_in_progress();
        if !has_ended {
            watches.changed.notified().await;
        }
    }
    let told = deployer.has_followed_any() || hooks.has_followed_any();
    ensure!(
        tokio::join!(deployer.finish(DRAIN), hooks.finish(DRAIN)) == (true, true),
        CUT_SHORT
    );
    Ok(told)
}

/// The revision's events, with each hook's log in its place. Returns whether there was anything to tell.
async fn tell_story(session: &Session, number: u64) -> anyhow::Result<bool> {
    let requests = &session.cluster.requests;
    let mut event_log = EventLog::new(Follower::new(requests.client.clone(), Style::Prefixed));
    loop {
        let seen = session.seen();
        let (revision, _) = attempt(session, &seen, number)?;
        if event_log
            .catch_up(requests, &seen, revision)
            .await
            .map_err(explain)?
        {
            break;
        }
        tokio::time::sleep(EventLog::INTERVAL).await;
    }
    let told = event_log.has_told_any();
    ensure!(event_log.follower.finish(DRAIN).await, CUT_SHORT);
    Ok(told)
}

/// Right after `kubectl apply`, the latest revision is one that is about to be made.
async fn latest(session: &Session, changed: &tokio::sync::Notify) -> anyhow::Result<u64> {
    let give_up_at = tokio::time::Instant::now() + super::status::DAEMON_TIMEOUT;
    loop {
        let seen = session.seen();
        let request = session.request(&seen)?;
        let is_due = report::of(&seen, &request, None, Utc::now())?.standing == Standing::Waiting;
        if !is_due
            || tokio::time::timeout_at(give_up_at, changed.notified())
                .await
                .is_err()
        {
            return request
                .history
                .latest()
                .map(|latest| latest.number)
                .ok_or_else(|| session.explain(Rejected::NoRevision));
        }
    }
}
