//! `latest`, `cancel`, `retry`, `pause` and `resume`, each of which is one write.

use std::process::ExitCode;

use serde_json::json;

use super::Place;
use super::session::Session;
use super::values::{Output, config_name, say_json};
use crate::plan::request::{Accepted, Rejected, Request};
use crate::process::say;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The config, as NAME or dc/NAME
    #[arg(value_parser = config_name)]
    pub name: String,
    /// How the result is printed
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    pub output: Output,
}

pub async fn run(
    args: Args,
    place: Place,
    decide: fn(&Request) -> Result<Accepted, Rejected>,
) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.name).await?;
    let accepted = session
        .control(async |request| decide(request).map_err(|rejected| session.explain(rejected)))
        .await?;
    announce(&session, &accepted, args.output)
}

pub fn announce(
    session: &Session,
    accepted: &Accepted,
    output: Output,
) -> anyhow::Result<ExitCode> {
    match (output, accepted.revision) {
        (Output::Json, revision) => say_json(&json!({
            "namespace": session.workload.namespace, "name": session.workload.name,
            "changed": accepted.action.is_some(), "revision": revision, "message": accepted.message,
        }))?,
        (Output::Text, Some(_)) => say(format_args!(
            "{}; to follow it run: {}",
            accepted.message,
            session.command("status")
        )),
        (Output::Text, None) => say(&accepted.message),
    }
    Ok(ExitCode::SUCCESS)
}
