use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use chrono::Utc;

use super::Place;
use super::session::Session;
use super::values::config_name;
use crate::cluster::Feed;
use crate::cluster::logs::{Follower, Style};
use crate::plan::report::{self, Standing};
use crate::plan::request::Objection;
use crate::plan::{Pod, Role};

/// How long logs may go on after their rollout has ended.
const DRAIN: Duration = Duration::from_secs(60);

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
    let watches = session.watch(&[Feed::Configs, Feed::Revisions, Feed::RolloutPods]).await?;
    let number = match args.revision.filter(|number| *number > 0) {
        Some(number) => number,
        None => latest(&session, &watches.changed).await?,
    };
    let client = &session.cluster.requests.client;
    let (mut deployer, mut hooks) =
        (Follower::new(client.clone(), Style::Plain), Follower::new(client.clone(), Style::Prefixed));
    let mut has_ended = false;
    loop {
        // The pods' watch may be behind the revision's, so the last round takes a live look.
        let seen = if has_ended { session.look(&[Feed::RolloutPods]).await? } else { session.seen() };
        let revision = session.request(&seen)?.history.numbered(number);
        let revision = revision.ok_or_else(|| session.explain(Objection::NoSuchRevision(number)))?;
        let mut pods: Vec<_> =
            seen.rollout_pods(revision).filter(|pod| pod.ticket.retries == revision.attempt.retries).collect();
        pods.sort_by_key(|pod| (pod.created, &pod.id.name));
        let is_reopening = revision.phase.is_active() && revision.attempt.closed;
        for pod in pods.iter().filter(|pod| !is_reopening && pod.role == Role::Deployer) {
            deployer.follow(pod);
        }
        // A deployer copies its hooks' logs into its own, except those of an indexed hook.
        let is_untold = |pod: &&&Pod| match pod.role {
            Role::Hook(_) => has_ended && !deployer.has_followed_any(),
            role => !is_reopening && matches!(role, Role::HookIndex(..)),
        };
        pods.iter().filter(is_untold).for_each(|pod| hooks.follow(pod));

        if has_ended {
            break;
        }
        has_ended = !revision.phase.is_active();
        if !has_ended {
            watches.changed.notified().await;
        }
    }
    if !deployer.has_followed_any() && !hooks.has_followed_any() {
        let history = session.command("history");
        bail!(
            "revision {number} has no logs: its pods never ran, or have been removed; for its outcome run: {history} --revision {number}"
        );
    }
    match tokio::join!(deployer.finish(DRAIN), hooks.finish(DRAIN)) {
        (true, true) => Ok(ExitCode::SUCCESS),
        _ => bail!("some logs could not be read to their end"),
    }
}

/// Right after `kubectl apply`, the latest revision is one that is about to be made.
async fn latest(session: &Session, changed: &tokio::sync::Notify) -> anyhow::Result<u64> {
    let give_up_at = tokio::time::Instant::now() + super::status::PATIENCE;
    loop {
        let seen = session.seen();
        let request = session.request(&seen)?;
        let is_due = report::of(&seen, &request, None, Utc::now())?.standing == Standing::Waiting;
        if !is_due || tokio::time::timeout_at(give_up_at, changed.notified()).await.is_err() {
            return request
                .history
                .latest()
                .map(|latest| latest.number)
                .ok_or_else(|| session.explain(Objection::NoRevision));
        }
    }
}
