//! `rolloutd promote`: lets a rollout go on from a pause in its policy's steps.

use std::process::ExitCode;

use super::session::Session;
use super::{Place, control};
use crate::api::Passes;
use crate::core::request;
use crate::core::request::Approval;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: control::Args,
    /// Skip all the steps that are left. The rollout still waits for its pods
    #[arg(long)]
    full: bool,
    /// Promote only this revision, and never a newer one
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,
    /// Pass only this step, and never a later one. It may also be an analysis
    #[arg(long, value_name = "NUMBER", conflicts_with = "full", value_parser = clap::value_parser!(u8).range(1..))]
    step: Option<u8>,

    #[command(flatten)]
    why: super::note::Why,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.common.name).await?;
    let step = args.step.map(|number| Passes::Step(number.into()));
    let asked = Approval {
        revision: args.revision.filter(|number| *number > 0),
        retries: None,
        passes: step.or(args.full.then_some(Passes::AllSteps)),
    };
    let seen = session.look_at_revisions().await?;
    let approval = request::approval_as_seen(&*session.request(&seen)?, asked);
    let approval = approval.map_err(|rejected| session.explain(rejected))?;
    let signature = session.signature(args.why.reason.as_deref()).await?;
    control::submit(&session, args.common.output, |request| {
        request::promote(request, approval, Some(&signature))
    })
    .await
}
