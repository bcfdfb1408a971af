//! `rolloutd undo`: rolls out an earlier revision's template as a new revision.

use std::process::ExitCode;

use anyhow::Context;
use parking_lot::Mutex;
use serde_json::json;

use super::diff::difference;
use super::program::program;
use super::session::Session;
use super::values::{self, Output, say_json};
use super::{Place, control};
use crate::api::Spec;
use crate::plan::request::{Accepted, Request};
use crate::process::say;
use crate::wire::Watch;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: control::Args,
    /// The revision to go back to [default: the last Complete one before the latest]
    #[arg(long, value_name = "NUMBER")]
    to_revision: Option<u64>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.common.name).await?;
    // For kubectl, revision 0 is the default.
    let number = args.to_revision.filter(|number| *number > 0);
    if !args.dry_run {
        let tags = Mutex::new(vec![]);
        let accepted = session
            .control(async |request| {
                let (accepted, frozen) = decide(&session, request, number).await?;
                *tags.lock() = request.tags_to_move_back(&frozen);
                Ok(accepted)
            })
            .await?;
        let code = control::announce(&session, &accepted, args.common.output)?;
        if args.common.output == Output::Text {
            for (tag, image) in tags.into_inner() {
                advise_to_move_back(&session, &tag, &image);
            }
        }
        return Ok(code);
    }

    let seen = session.look(&[Watch::Configs, Watch::Revisions]).await?;
    let request = session.request(&seen)?;
    let (accepted, frozen) = decide(&session, &request, number).await?;
    let changes = difference(
        &json!({"template": request.spec.template}),
        &json!({"template": frozen.template}),
    )?;
    match args.common.output {
        Output::Json => {
            let mut result = control::to_json(&session, &accepted);
            result["changed"] = json!(false);
            result["changes"] = json!(changes);
            say_json(&result)?;
        }
        Output::Text => say(format!("{} (dry run)\n{changes}", accepted.message).trim_end()),
    }
    Ok(ExitCode::SUCCESS)
}

fn advise_to_move_back(session: &Session, tag: &str, image: &str) {
    // The names come from the cluster, and the user may paste the command into a shell.
    if values::image_name(tag).is_err() || values::image_name(image).is_err() {
        return;
    }
    say(format_args!(
        "The tag {tag} has not moved, so applying the manifest again would bring its image back; to move it back run: {} -n {} tag --source docker --reference {image} {tag}",
        program(),
        session.workload.namespace
    ));
}

/// Returns the undo, and the spec of the revision that it goes back to.
async fn decide(
    session: &Session,
    request: &Request<'_>,
    number: Option<u64>,
) -> anyhow::Result<(Accepted, Spec)> {
    let target = request
        .undo_target(number)
        .map_err(|rejected| session.explain(rejected))?;
    let found = session
        .frozen()
        .await?
        .into_iter()
        .find(|(number, _)| *number == target.number);
    let frozen = match found {
        Some((_, frozen)) => frozen.map_err(anyhow::Error::msg),
        None => Err(anyhow::anyhow!("it has just been deleted")),
    };
    let frozen = frozen.with_context(|| format!("cannot go back to {}", target.id.name))?;
    let accepted = request
        .undo(target, &frozen.spec)
        .map_err(|rejected| session.explain(rejected))?;
    Ok((accepted, frozen.spec))
}
