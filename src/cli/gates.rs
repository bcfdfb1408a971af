//! `rolloutd gates`: has the daemon try a workload's gates on the revision that serves.
//!
//! The request and the answer are kept on that revision, so the user needs no access to
//! Prometheus, and nothing that they apply is written.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::session::{Session, explain};
use super::status::NO_DAEMON;
use super::values::{self, Output, say_json};
use super::{Place, control};
use crate::api::{Trial, TrialResult, names};
use crate::core::request;
use crate::process::say;
use crate::text;
use crate::wire::raw::Raw;
use crate::wire::view;

const LOOK_EVERY: Duration = Duration::from_millis(200);
const MAX_LINE: usize = 4 * text::MESSAGE;

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 every gate works, 1 error, 2 usage, \
                        3 a gate has no data or is out of bounds")]
pub struct Args {
    #[command(flatten)]
    common: control::Args,
    /// Stop waiting for the daemon's answer after this long
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = values::span)]
    timeout: Duration,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.common.name).await?;
    let accepted = session
        .control(async |request| request::try_gates(request).map_err(|why| session.explain(why)))
        .await
        .context("cannot ask the daemon, which takes a write to the serving revision")?;
    let number = accepted.revision.unwrap_or_default();
    let revision = names::revision(&session.workload.name, number);
    let trial = timeout(args.timeout, await_trial(&session, &revision)).await;
    let trial = trial
        .map_err(|_| anyhow!("no answer came in time: Prometheus is slow, or {NO_DAEMON}"))??;
    if let Some(why) = &trial.refusal {
        bail!("no gate was tried, because {why}");
    }
    match args.common.output {
        Output::Json => say_json(&json!({
            "namespace": session.workload.namespace,
            "name": session.workload.name,
            "revision": number,
            "gates": trial.gates,
        }))?,
        Output::Text => print(&trial, &revision),
    }
    let all_work = trial.gates.iter().all(|it| it.result == TrialResult::Works);
    Ok(if all_work { 0 } else { 3 }.into())
}

/// The request has removed any earlier answer.
async fn await_trial(session: &Session, revision: &str) -> anyhow::Result<Trial> {
    let namespace = Some(session.workload.namespace.as_str());
    loop {
        let requests = &session.cluster.requests;
        let kind = session.workload.kind.revision();
        let raw = requests.get::<Raw>(kind.into(), namespace, revision);
        let raw = raw.await.map_err(explain)?;
        let raw = raw.with_context(|| format!("{revision} has been deleted"))?;
        if let Some(answer) = view::gate_trial(&raw, kind) {
            return answer.map_err(|why| anyhow!("the answer cannot be read: {why}"));
        }
        sleep(LOOK_EVERY).await;
    }
}

/// Anyone who may edit the revision could have written the answer.
fn print(trial: &Trial, revision: &str) {
    let clean = |words: &str| text::line(words, MAX_LINE);
    for gate in trial.gates.iter().filter(|it| !it.queries.is_empty()) {
        say(format_args!(
            "The queries of the gate {}:",
            clean(&gate.name)
        ));
        for exchange in &gate.queries {
            let (purpose, reply) = (clean(&exchange.purpose), clean(&exchange.reply));
            say(format_args!("  {purpose}: {reply}"));
            say(format_args!("    {}", clean(&exchange.query)));
        }
    }
    // The queries are long, and would push these off the screen.
    say(format_args!("\nOn the pods of {revision}:"));
    for gate in &trial.gates {
        let (name, message) = (clean(&gate.name), clean(&gate.message));
        say(format_args!("The gate {name} {}: {message}", gate.result));
        for remark in &gate.remarks {
            say(format_args!("  {}", clean(remark)));
        }
    }
}
