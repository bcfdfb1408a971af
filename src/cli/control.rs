//! `rolloutd latest`, `cancel`, `retry`, `pause` and `resume`.

use std::process::ExitCode;

use chrono::Utc;
use serde_json::json;

use super::Place;
use super::note::{self, Why};
use super::session::Session;
use super::values::{Output, WorkloadName, say_json, workload_name};
use crate::api::{Fingerprint, NotedRequest};
use crate::cluster::Retry;
use crate::config::request;
use crate::config::request::{Accepted, Controls, Hooks, Rejected, Request};
use crate::core::freeze;
use crate::core::request::unless_frozen;
use crate::observed::{Observed, Read, WorkloadKind};
use crate::plan::Action;
use crate::process::say;
use crate::wire::Watch;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The workload, as deploy/NAME or dc/NAME. A bare name means the config if there is one
    #[arg(value_parser = workload_name)]
    pub name: WorkloadName,
    /// How the result is printed
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    pub output: Output,
}

#[derive(clap::Args)]
pub struct CancelArgs {
    #[command(flatten)]
    common: Args,

    #[command(flatten)]
    why: Why,
}

/// The arguments of a command that starts a rollout.
#[derive(clap::Args)]
#[group(skip)]
pub struct StartArgs {
    #[command(flatten)]
    pub common: Args,
    /// Run none of the hooks in this rollout
    #[arg(long)]
    skip_hooks: bool,

    #[command(flatten)]
    pub why: Why,
}

impl StartArgs {
    pub fn hooks(&self) -> Hooks {
        if self.skip_hooks {
            Hooks::Skip
        } else {
            Hooks::Run
        }
    }
}

pub async fn run(
    args: Args,
    place: Place,
    decide: impl Fn(&dyn Controls) -> Result<Accepted, Rejected>,
) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.name).await?;
    submit(&session, args.output, decide).await
}

pub async fn cancel(args: CancelArgs, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.common.name).await?;
    let decide =
        async |request: &dyn Controls| request::cancel(request).map_err(|why| session.explain(why));
    let accepted = note::control(&session, NotedRequest::Cancel, &args.why, decide).await?;
    announce(&session, &accepted, args.common.output)
}

pub async fn retry(args: StartArgs, place: Place) -> anyhow::Result<ExitCode> {
    let hooks = args.hooks();
    let session = Session::open(&place, args.common.name).await?;
    let decide = async |request: &dyn Controls| {
        let accepted = request::retry(request, hooks).map_err(|why| session.explain(why))?;
        unless_frozen(request, Utc::now()).map_err(|why| session.explain(why))?;
        Ok(accepted)
    };
    session.learn_rules().await?;
    let accepted = note::control(&session, NotedRequest::Retry, &args.why, decide).await?;
    announce(&session, &accepted, args.common.output)
}

pub async fn latest(args: StartArgs, place: Place) -> anyhow::Result<ExitCode> {
    let hooks = args.hooks();
    let session = Session::open(&place, args.common.name).await?;
    if session.workload.kind == WorkloadKind::Config {
        learn_of_images(&session).await?;
    }
    let decide = async |request: &dyn Controls| {
        let now = Utc::now();
        let mut accepted = request
            .roll_out(hooks, now)
            .map_err(|why| session.explain(why))?;
        accepted.message += &note_on_freeze(request, request.asked().template);
        Ok(accepted)
    };
    session.learn_rules().await?;
    let accepted = note::control(&session, NotedRequest::Latest, &args.why, decide).await?;
    announce(&session, &accepted, args.common.output)
}

/// The end of a message about the next revision, if a freeze will hold that back.
pub fn note_on_freeze(request: &dyn Controls, template: Fingerprint) -> String {
    let number = request.history().latest_number() + 1;
    let hold = freeze::hold(
        request.seen(),
        &request.workload(),
        number,
        template,
        Utc::now(),
    );
    hold.map(|it| format!(", but not yet: {}", it.message))
        .unwrap_or_default()
}

/// Gives the daemon a moment to resolve the triggers of a config that has just been applied, and
/// reads the streams whose tags may just have been set.
async fn learn_of_images(session: &Session) -> anyhow::Result<()> {
    let give_up_at = Utc::now() + request::STATUS_TIMEOUT;
    let mut retry = Retry::after_conflicts();
    let mut seen = session.look(&[Watch::Configs]).await?;
    while config_in(&seen).is_some_and(|it| request::is_status_awaited(&it))
        && Utc::now() < give_up_at
    {
        tokio::time::sleep(retry.delay()).await;
        seen = session.look(&[Watch::Configs]).await?;
    }
    for stream in config_in(&seen).iter().flat_map(request::streams_to_read) {
        // A user may start rollouts without the right to read streams. The status then decides.
        let read = Action::Read(Read::Stream(stream));
        let _ = session.cluster.perform(&read, &session.workload).await;
    }
    Ok(())
}

/// For what only a config has.
pub fn config_in(seen: &Observed) -> Option<Request<'_>> {
    Request::of(seen, seen.config.as_ref()?).ok()
}

pub async fn submit(
    session: &Session,
    output: Output,
    decide: impl Fn(&dyn Controls) -> Result<Accepted, Rejected>,
) -> anyhow::Result<ExitCode> {
    let accepted = session
        .control(async |request| decide(request).map_err(|rejected| session.explain(rejected)))
        .await?;
    announce(session, &accepted, output)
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
