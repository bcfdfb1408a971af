//! `latest`, `cancel`, `retry`, `pause` and `resume`, each of which is one write.

use std::process::ExitCode;

use serde_json::json;

use super::Place;
use super::session::Session;
use super::values::{Output, config_name, say_json};
use crate::plan::request::{Grant, Objection, Request};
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
    decide: fn(&Request) -> Result<Grant, Objection>,
) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.name).await?;
    let grant = session
        .steer(async |request| decide(request).map_err(|objection| session.explain(objection)))
        .await?;
    announce(&session, &grant, args.output)
}

pub fn announce(session: &Session, grant: &Grant, output: Output) -> anyhow::Result<ExitCode> {
    match (output, grant.revision) {
        (Output::Json, revision) => say_json(&json!({
            "namespace": session.family.namespace, "name": session.family.name,
            "changed": grant.action.is_some(), "revision": revision, "message": grant.message,
        }))?,
        (Output::Text, Some(_)) => say(format_args!(
            "{}; to follow it run: {}",
            grant.message,
            session.command("status")
        )),
        (Output::Text, None) => say(&grant.message),
    }
    Ok(ExitCode::SUCCESS)
}
