//! `rolloutd notify`: has the daemon send a trial message to each of a workload's receivers.

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use tokio::time::timeout;

use super::note;
use super::place::Place;
use super::session::Session;
use super::status::NO_DAEMON;
use super::values::{self, WorkloadName, workload_name};
use crate::api::{Address, Letter, NotedRequest, Topic};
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
    let receivers = Vec::from_iter(receivers.into_iter().map(|(address, _)| address));
    ensure!(
        !receivers.is_empty(),
        "no policy of this workload has `notify`"
    );
    let has_asked = note::leave(&session, NotedRequest::TrialMessage, None).await?;
    ensure!(
        has_asked,
        "there is no revision yet to send a message about"
    );

    let undelivered = timeout(args.timeout, await_results(&session, &receivers)).await;
    let undelivered = undelivered
        .map_err(|_| anyhow!("no answer came in time: a receiver is slow, or {NO_DAEMON}"))??;
    for address in receivers {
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

/// Returns once each receiver has taken the trial message or has failed, with the trial
/// messages of those that have failed.
async fn await_results(session: &Session, receivers: &[Address]) -> anyhow::Result<Vec<Letter>> {
    let watches = session.watch(&session.watches(false)).await?;
    loop {
        let seen = session.seen();
        let is_asked = seen
            .revisions
            .iter()
            .flat_map(|it| &it.record)
            .any(|it| !it.notes.is_empty());
        // An earlier trial may still be there, with a fault that has been mended since.
        let mut trials: HashMap<_, &Letter> = HashMap::new();
        let letters = seen.revisions.iter().flat_map(|it| it.outbox());
        trials.extend(
            letters
                .filter(|it| it.message.event == Topic::Trial && receivers.contains(&it.to))
                .map(|it| (&it.to, it)),
        );
        if !is_asked && trials.values().all(|it| it.fault.is_some()) {
            return Ok(trials.into_values().cloned().collect());
        }
        watches.changed.notified().await;
    }
}
