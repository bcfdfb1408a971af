//! `rolloutd latest`, `cancel`, `retry`, `pause` and `resume`. Each makes at most one write.

use std::process::ExitCode;

use chrono::Utc;
use serde_json::json;

use super::Place;
use super::session::Session;
use super::values::{Output, WorkloadName, say_json, workload_name};
use crate::cluster::Retry;
use crate::config::request;
use crate::config::request::{Accepted, Controls, Hooks, Rejected, Request};
use crate::core::{freeze, request::unless_frozen};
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

/// The arguments of a command that starts a rollout.
#[derive(clap::Args)]
#[group(skip)]
pub struct StartArgs {
    #[command(flatten)]
    pub common: Args,
    /// Run none of the hooks in this rollout
    #[arg(long)]
    skip_hooks: bool,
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

pub async fn retry(args: StartArgs, place: Place) -> anyhow::Result<ExitCode> {
    let hooks = args.hooks();
    let session = Session::open(&place, args.common.name).await?;
    let decide = async |request: &dyn Controls| {
        let accepted = request::retry(request, hooks).map_err(|why| session.explain(why))?;
        if let Some(policy) = session.policy(request).await {
            unless_frozen(request, &policy, Utc::now()).map_err(|why| session.explain(why))?;
        }
        Ok(accepted)
    };
    let accepted = session.control(decide).await?;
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
        if let Some(hold) = session
            .policy(request)
            .await
            .and_then(|it| freeze::hold(&it, now))
        {
            accepted.message += &format!(", but not yet: {}", hold.message);
        }
        Ok(accepted)
    };
    let accepted = session.control(decide).await?;
    announce(&session, &accepted, args.common.output)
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
