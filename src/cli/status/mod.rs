mod view;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use chrono::Utc;
use tokio::time::Instant;
use view::View;

use super::session::Session;
use super::values::{self, Output};
use super::{Place, control};
use crate::cluster::Watch;
use crate::plan::report::{self, Report, Standing};

/// A daemon that runs acts within milliseconds, so this much silence is worth a word.
const WARN_AFTER: Duration = Duration::from_secs(5);
/// Long enough for a standby to take over, or for the daemon to be upgraded.
pub const DAEMON_TIMEOUT: Duration = Duration::from_secs(60);
pub const NO_DAEMON: &str =
    "rolloutd is not acting; to see whether it is running run: kubectl -n rolloutd-system get pods";
const WATCHES: [Watch; 5] = [
    Watch::Streams,
    Watch::Configs,
    Watch::Revisions,
    Watch::RolloutPods,
    Watch::Jobs,
];

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 complete, 1 error, 2 usage, 3 failed, 4 cancelled, 5 held back, 6 timed out"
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
    let session = Session::open(&place, args.common.name).await?;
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
        Standing::Complete => 0,
        Standing::Failed => 3,
        Standing::Cancelled => 4,
        Standing::HeldBack => 5,
        Standing::Waiting | Standing::Progressing => 6,
    }
}

/// Returns the last report, which is not a final one if the deadline has come.
pub async fn follow(
    session: &Session,
    revision: Option<u64>,
    deadline: Option<Instant>,
    output: Output,
) -> anyhow::Result<Report> {
    let watches = match deadline {
        Some(deadline) => {
            tokio::time::timeout_at(
                deadline.max(Instant::now() + WARN_AFTER),
                session.watch(&WATCHES),
            )
            .await
        }
        None => Ok(session.watch(&WATCHES).await),
    };
    let Ok(watches) = watches else {
        bail!("the API server did not answer in time")
    };
    let (watches, mut view) = (watches?, View::new(output));
    let mut attended_at = Instant::now();
    loop {
        let seen = session.seen();
        let report = report::of(&seen, &session.request(&seen)?, revision, Utc::now());
        let mut report = report.map_err(|rejected| session.explain(rejected))?;
        if !report.awaits_daemon {
            attended_at = Instant::now();
        } else if attended_at.elapsed() > WARN_AFTER {
            report.message = NO_DAEMON.to_owned();
        }
        // With a timeout, the user has said how long a daemon may be away.
        if deadline.is_none() && attended_at.elapsed() > DAEMON_TIMEOUT {
            session.look(&WATCHES).await?;
            bail!(NO_DAEMON);
        }
        if !report.standing.is_final()
            && deadline.is_some_and(|deadline| Instant::now() >= deadline)
        {
            report.message = format!("timed out: {}", report.message);
        } else if !report.standing.is_final() {
            view.update(&report);
            if tokio::time::timeout(Duration::from_millis(100), watches.changed.notified())
                .await
                .is_ok()
                && report.rollout.is_some()
            {
                attended_at = Instant::now();
            }
            continue;
        }
        view.finish(&report, advice(session, &report).as_deref());
        return Ok(report);
    }
}

fn advice(session: &Session, report: &Report) -> Option<String> {
    let is_paused = session
        .seen()
        .config
        .is_some_and(|config| config.spec.as_ref().is_ok_and(|spec| spec.paused));
    match report.standing {
        Standing::Failed | Standing::Cancelled => {
            Some(format!("To try it again run: {}", session.command("retry")))
        }
        Standing::HeldBack if is_paused => {
            Some(format!("To go on run: {}", session.command("resume")))
        }
        Standing::HeldBack if report.message.contains("trigger") => Some(format!(
            "To start a rollout run: {}",
            session.command("latest")
        )),
        _ => None,
    }
}
