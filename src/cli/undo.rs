//! `rolloutd undo`: rolls out an earlier revision's template as a new revision.

use std::process::ExitCode;

use anyhow::Context;
use serde_json::{Value, json};

use super::diff::difference;
use super::program::program;
use super::session::Session;
use super::values::{self, Output, say_json};
use super::{Place, content, control, note};
use crate::api::{HookStage, NotedRequest, Template, Tracked, keys};
use crate::config::request;
use crate::config::request::{Accepted, Controls, Hooks};
use crate::core::{has_served, policy};
use crate::process::say;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    start: control::StartArgs,
    /// The revision to go back to [default: the last Complete one before the latest]
    #[arg(long, value_name = "NUMBER")]
    to_revision: Option<u64>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// What an undo would do.
struct Undo {
    accepted: Accepted,
    /// The template of the revision that it goes back to.
    template: Template,
    /// The ConfigMaps of that revision. An undo leaves Secrets as they are.
    tracked: Tracked,
    /// The config's hooks, which run with that revision's template.
    hooks: Vec<HookStage>,
    tags_to_move_back: Vec<(String, String)>,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let (hooks, output) = (args.start.hooks(), args.start.common.output);
    let session = Session::open(&place, args.start.common.name).await?;
    // For kubectl, revision 0 is the default.
    let number = args.to_revision.filter(|number| *number > 0);
    let seen = session.look_at_revisions().await?;
    let request = &*session.request(&seen)?;
    let undo = decide(&session, request, number, hooks).await?;
    if output == Output::Text && !undo.hooks.is_empty() {
        say(notice_of_hooks(&undo.hooks));
    }
    if args.dry_run {
        show_changes(&session, request, &undo, output).await?;
        return Ok(ExitCode::SUCCESS);
    }

    session.learn_rules().await?;
    let decide =
        async |request: &dyn Controls| Ok(decide(&session, request, number, hooks).await?.accepted);
    let accepted = note::control(&session, NotedRequest::Undo, &args.start.why, decide).await?;
    if output == Output::Json {
        say_json(&to_json(&session, &accepted, &undo))?;
        return Ok(ExitCode::SUCCESS);
    }
    let code = control::announce(&session, &accepted, output)?;
    for (tag, image) in &undo.tags_to_move_back {
        advise_to_move_back(&session, tag, image);
    }
    let changes_template =
        accepted.action.is_some() && undo.template != request.workload().spec.template;
    let is_from_helm = seen.deployment.iter().any(|it| it.is_from_helm)
        || seen
            .config
            .iter()
            .any(|it| it.annotations.contains_key(keys::HELM_RELEASE));
    if changes_template && is_from_helm {
        say(
            "Helm 4 no longer owns the template, so give its next upgrade or rollback the flag --force-conflicts",
        );
    }
    Ok(code)
}

fn notice_of_hooks(stages: &[HookStage]) -> String {
    let stages: Vec<&str> = stages.iter().map(<&str>::from).collect();
    format!(
        "These hooks will run, with the old template: {}. --skip-hooks leaves them out",
        stages.join(", ")
    )
}

fn to_json(session: &Session, accepted: &Accepted, undo: &Undo) -> Value {
    let mut result = control::to_json(session, accepted);
    result["hooks"] = json!(undo.hooks);
    result
}

async fn show_changes(
    session: &Session,
    request: &dyn Controls,
    undo: &Undo,
    output: Output,
) -> anyhow::Result<()> {
    let changes = difference(
        &json!({"template": request.workload().spec.template}),
        &json!({"template": undo.template}),
    )?;
    let running = request
        .history()
        .latest()
        .map_or(Tracked::none(), |it| it.tracked());
    let content = content::changes(session, running, &undo.tracked).await;
    match output {
        Output::Json => {
            let mut result = to_json(session, &undo.accepted, undo);
            result["changed"] = json!(false);
            result["changes"] = json!(changes);
            result["content"] = json!(content);
            say_json(&result)?;
        }
        Output::Text => {
            say(format!("{} (dry run)\n{changes}", undo.accepted.message).trim_end());
            content.iter().for_each(say);
        }
    }
    Ok(())
}

fn advise_to_move_back(session: &Session, tag: &str, image: &str) {
    // The names come from the cluster, and the user may paste the command into a shell.
    if values::image_name(tag).is_err() || values::image_name(image).is_err() {
        return;
    }
    say(format_args!(
        "The tag {tag} has not moved, so applying the manifest again would leave the config Blocked; \
         to move it back run: {} -n {} tag --source docker --reference {image} {tag}",
        program(),
        session.workload.namespace
    ));
}

async fn decide(
    session: &Session,
    request: &dyn Controls,
    number: Option<u64>,
    hooks: Hooks,
) -> anyhow::Result<Undo> {
    let target =
        request::undo_target(request, number).map_err(|rejected| session.explain(rejected))?;
    let mut revisions = session.frozen().await?.into_iter();
    let found = revisions.find(|(number, _)| *number == target.number);
    let frozen = match found {
        Some((_, frozen)) => frozen.map_err(anyhow::Error::msg),
        None => Err(anyhow::anyhow!("it has just been deleted")),
    };
    let frozen = frozen.with_context(|| format!("cannot go back to {}", target.id.name))?;
    let template = frozen.spec.template;
    let mut accepted = request
        .undo(target, &template, hooks)
        .map_err(|rejected| session.explain(rejected))?;
    if accepted.action.is_some()
        && !has_served(request.history().iter(), target.template, target.tracked())
    {
        if policy::name(request.seen(), &request.workload()).is_some() {
            accepted.message +=
                ", which counts as a release, since that revision was undone or never completed";
        }
        accepted.message += &control::note_on_freeze(request, target.template);
    }
    if accepted.action.is_some()
        && let Some(why) = content::lost(session, target.tracked(), &template).await
    {
        anyhow::bail!("cannot go back to {}: {why}", target.id.name);
    }
    let runs_hooks = hooks == Hooks::Run && accepted.action.is_some();
    let strategy = request.workload().spec.strategy;
    let stages = strategy.hooks().map(|(stage, _)| stage);
    let config = control::config_in(request.seen());
    // Without a copy, no content comes back.
    let mut config_maps = target.tracked().config_maps.clone();
    config_maps.retain(|name, it| it.copy != *name);
    Ok(Undo {
        accepted,
        hooks: stages.filter(|_| runs_hooks).collect(),
        tags_to_move_back: config.map_or(vec![], |it| request::tags_to_move_back(&it, &template)),
        template,
        tracked: Tracked {
            config_maps,
            ..Tracked::default()
        },
    })
}
