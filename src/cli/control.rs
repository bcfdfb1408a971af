//! `rolloutd latest`, `cancel`, `retry`, `pause` and `resume`. Each makes at most one write.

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
    match output {
        Output::Json => say_json(&to_json(session, accepted))?,
        Output::Text if accepted.revision.is_some() => {
            let status = session.command("status");
            say(format_args!(
                "{}; to follow it run: {status}",
                accepted.message
            ));
        }
        Output::Text => say(&accepted.message),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn to_json(session: &Session, accepted: &Accepted) -> serde_json::Value {
    json!({
        "namespace": session.workload.namespace,
        "name": session.workload.name,
        "changed": accepted.action.is_some(),
        "revision": accepted.revision,
        "message": accepted.message,
    })
}
