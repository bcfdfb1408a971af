//! `rolloutd status`: follows a rollout to its end, and exits with its outcome.

mod gates;
mod steps;
mod versions;
mod view;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use chrono::Utc;
use tokio::time::{Instant, timeout, timeout_at};
use view::View;

use super::session::Session;
use super::values::{self, Output};
use super::{Place, control};
use crate::config::versions::has_daemon_seen;
use crate::core::report;
use crate::core::report::{Advice, Outlook, Report};
use crate::core::request::Hooks;
use crate::observed::{Observed, WorkloadKind};
use crate::wire::Watch;

const REDRAW_EVERY: Duration = Duration::from_millis(100);
/// A running daemon acts within milliseconds, so after this long the user is told that it has not.
const WARN_AFTER: Duration = Duration::from_secs(5);
/// How long the daemon is given to act on a policy that has just been applied.
const POLICY_SEEN_WITHIN: Duration = Duration::from_secs(2);
/// Long enough for a standby to take over, or for the daemon to be upgraded.
pub const DAEMON_TIMEOUT: Duration = Duration::from_secs(60);
pub const NO_DAEMON: &str = "rolloutd is not acting: it is down, or does not serve this namespace; \
    to see whether it is running run: \
     kubectl get pods -A -l app.kubernetes.io/name=rolloutd";

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 complete, 1 error, 2 usage, 3 failed, 4 cancelled, \
                  5 held back, 6 timed out, 7 degraded"
)]
pub struct Args {
    #[command(flatten)]
    common: control::Args,
    /// Follow this revision, instead of the one that the current spec asks for
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,
    /// Stop waiting after this long, such as 90s or 10m. 0 means never. The rollout goes on
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = values::span)]
    timeout: Duration,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let deadline = Instant::now()
        .checked_add(args.timeout)
        .filter(|_| !args.timeout.is_zero());
    let session = in_time(deadline, Session::open(&place, args.common.name)).await?;
    let report = follow(
        &session,
        args.revision.filter(|number| *number > 0),
        deadline,
        args.common.output,
    )
    .await?;
    if args.common.output == Output::Json {
        values::say_json(&report)?;
    }
    Ok(exit_code(&report).into())
}

pub fn exit_code(report: &Report) -> u8 {
    match report.standing {
        Outlook::Complete => 0,
        Outlook::Failed => 3,
        Outlook::Cancelled => 4,
        Outlook::HeldBack => 5,
        Outlook::Degraded => 7,
        Outlook::Waiting | Outlook::Progressing => 6,
    }
}

/// Returns the last report. That is not a final one if the deadline came first.
pub async fn follow(
    session: &Session,
    revision: Option<u64>,
    deadline: Option<Instant>,
    output: Output,
) -> anyhow::Result<Report> {
    let is_config = session.workload.kind == WorkloadKind::Config;
    let watched = [
        Vec::from_iter(is_config.then_some(Watch::Streams)),
        session.watches(true),
    ]
    .concat();
    in_time(deadline, session.learn_rules()).await?;
    let watches = in_time(deadline, session.watch(&watched)).await?;
    // Just after a namespace has been given a policy, the daemon has yet to mark its Deployments.
    let is_unmarked =
        |seen: Observed| !is_config && seen.namespace.is_some() && seen.deployment.is_none();
    let marked = async {
        while is_unmarked(session.seen()) {
            watches.changed.notified().await;
        }
    };
    let _ = timeout(WARN_AFTER, marked).await;
    let mut view = View::new(output);
    let began = Instant::now();
    // The last time at which the daemon was known to be keeping up.
    let mut daemon_seen_at = Instant::now();
    // An edit that came before this command is waited for, and no later one is.
    let mut edits = None;
    let mut has_seen_edits = revision.is_some();
    loop {
        let seen = session.seen();
        let request = &*session.request(&seen)?;
        if let Some(config) = seen.config.as_ref().filter(|_| !has_seen_edits) {
            // An object may have been deleted since it was read.
            edits.take_if(|(read_at, _): &mut (Instant, _)| read_at.elapsed() > POLICY_SEEN_WITHIN);
            let (_, read) = match &edits {
                Some(edits) => edits,
                None => edits.insert((Instant::now(), versions::read(session, config).await)),
            };
            has_seen_edits = has_daemon_seen(config, read);
        }
        if !is_config && !has_seen_edits {
            has_seen_edits = versions::are_recorded(session, request).await;
        }
        let mut report = if has_seen_edits {
            report::of(request, revision, Utc::now()).map_err(|why| session.explain(why))?
        } else {
            report::of_unseen_change(request)
        };
        if !report.awaits_daemon {
            daemon_seen_at = Instant::now();
        } else if daemon_seen_at.elapsed() > WARN_AFTER {
            report.message = NO_DAEMON.to_owned();
        }
        // A user who gives a timeout has said how long the daemon may be away.
        if deadline.is_none() && daemon_seen_at.elapsed() > DAEMON_TIMEOUT {
            // If it is the API server that is away, this fails with that error instead.
            session.look(&watched).await?;
            bail!(NO_DAEMON);
        }

        let may_change = report.may_be_outdated && began.elapsed() < POLICY_SEEN_WITHIN;
        let is_over = report.standing.is_final();
        if (is_over && !may_change) || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            if !is_over {
                report.message = format!("timed out: {}", report.message);
            }
            let advice = report
                .advice
                .iter()
                .map(|advice| in_words(session, *advice));
            let rollback = report
                .rolled_back_to
                .iter()
                .map(|it| format!("It is rolled back to {it}"));
            view.finish(&report, rollback.chain(advice));
            return Ok(report);
        }
        if !is_over {
            view.update(&report);
        }
        let has_changed = timeout(REDRAW_EVERY, watches.changed.notified())
            .await
            .is_ok();
        if has_changed && report.rollout.is_some() {
            daemon_seen_at = Instant::now();
        }
    }
}

async fn in_time<T>(
    deadline: Option<Instant>,
    requests: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let Some(deadline) = deadline else {
        return requests.await;
    };
    // Even a very short timeout leaves time for one report.
    match timeout_at(deadline.max(Instant::now() + WARN_AFTER), requests).await {
        Ok(result) => result,
        Err(_elapsed) => bail!("the API server did not answer in time"),
    }
}

fn in_words(session: &Session, advice: Advice) -> String {
    let retry = |hooks| match hooks {
        Hooks::Run => "retry",
        Hooks::Skip => "retry --skip-hooks",
    };
    let (purpose, verb) = match advice {
        Advice::ReadLogs => ("To read its logs", "logs"),
        Advice::Resume => ("To go on", "resume"),
        Advice::Cancel => ("To stop it, and return to the last good revision", "cancel"),
        Advice::Retry(hooks) => ("To try it again", retry(hooks)),
        Advice::RetryOnceMended(hooks) => (
            match session.workload.kind {
                WorkloadKind::Config => {
                    "Once a cause outside the config is mended, to try it again"
                }
                WorkloadKind::Deployment => {
                    "Once a cause outside the Deployment is mended, to try it again"
                }
            },
            retry(hooks),
        ),
        Advice::RetryUndoWithoutHooks => ("To finish the undo without hooks", retry(Hooks::Skip)),
        Advice::Latest => ("To start a rollout", "latest"),
        Advice::LatestOnceHookIsMended => ("Once the hook is mended, to roll it out", "latest"),
        Advice::LatestOnceStrategyIsMended => {
            ("Once the strategy is mended, to roll it out", "latest")
        }
        Advice::Undo => ("To put the last good template back", "undo"),
        Advice::Promote { revision, step } => {
            let promote = session.command("promote");
            return format!("To go on run: {promote} --revision {revision} --step {step}");
        }
        Advice::PromoteFully => ("To release it without its steps", "promote --full"),
        Advice::RevertOrFix => {
            return "The manifest still asks for the release that failed, so revert it or fix it, and apply it"
                .to_owned();
        }
        Advice::MakeRoom => {
            return "An undo would not get its pods either, so mend the cause or lower replicas"
                .to_owned();
        }
        Advice::MendTemplateOrContent => {
            return format!(
                "Mend the template, and apply it. If a ConfigMap or Secret is at fault, mend that and run: {}",
                session.command("latest")
            );
        }
        Advice::MendTemplate => {
            return "A retry would run the same template, so mend that and apply it".to_owned();
        }
    };
    format!("{purpose} run: {}", session.command(verb))
}
