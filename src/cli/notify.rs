//! `rolloutd notify`: has the daemon send a trial message to each of a workload's receivers.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use tokio::time::timeout;

use super::note;
use super::place::Place;
use super::session::Session;
use super::status::NO_DAEMON;
use super::values::{self, WorkloadName, workload_name};
use crate::api::{Letter, NotedRequest, Topic};
use crate::core::record;
use crate::process::say;
use crate::text;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 every receiver has the message, 1 error, 2 usage, 3 a receiver fails"
)]
pub struct Args {
    /// The workload, as deploy/NAME or dc/NAME
    #[arg(value_parser = workload_name)]
    name: WorkloadName,

    /// Stop waiting for the receivers after this long
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = values::span)]
    timeout: Duration,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.name).await?;
    session.learn_rules().await?;
    let seen = session.seen();
    let receivers = record::receivers(&seen, &session.request(&seen)?.workload());
    ensure!(
        !receivers.is_empty(),
        "no policy of this workload has `notify`"
    );
    let has_asked = note::leave(&session, NotedRequest::TrialMessage, None).await?;
    ensure!(
        has_asked,
        "there is no revision yet to send a message about"
    );

    let undelivered = timeout(args.timeout, await_results(&session)).await;
    let undelivered = undelivered
        .map_err(|_| anyhow!("no answer came in time: a receiver is slow, or {NO_DAEMON}"))??;
    for (address, _) in receivers {
        let mut letters = undelivered.iter().filter(|it| it.to == address);
        say(match letters.find_map(|it| it.fault.as_deref()) {
            Some(why) => format!(
                "The receiver in the Secret {} fails: {}",
                address.secret,
                text::quote(why)
            ),
            None => format!(
                "The receiver in the Secret {} has the message",
                address.secret
            ),
        });
    }
    Ok(ExitCode::from(if undelivered.is_empty() { 0 } else { 3 }))
}

/// Returns once each receiver has taken the trial message or has failed, with the letters that are left
/// for those that have failed.
async fn await_results(session: &Session) -> anyhow::Result<Vec<Letter>> {
    let watches = session.watch(&session.watches(false)).await?;
    loop {
        let seen = session.seen();
        let is_asked = seen
            .revisions
            .iter()
            .flat_map(|it| &it.record)
            .any(|it| !it.notes.is_empty());
        let letters = Vec::from_iter(seen.revisions.iter().flat_map(|it| it.outbox()));
        let faults = Vec::from_iter(
            letters
                .iter()
                .filter(|it| it.fault.is_some())
                .map(|it| (*it).clone()),
        );
        let mut trials = letters.iter().filter(|it| it.message.event == Topic::Trial);
        if !is_asked && trials.all(|trial| faults.iter().any(|it| it.to == trial.to)) {
            return Ok(faults);
        }
        watches.changed.notified().await;
    }
}
