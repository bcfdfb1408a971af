//! `rolloutd history`: lists a workload's revisions, or shows what one of them changed.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use chrono::Utc;
use comfy_table::{Table, presets};
use serde::Serialize;
use serde_json::{Value, json};

use super::content::{self, ContentChange};
use super::diff::difference;
use super::session::Session;
use super::values::{Output, say_json, seconds};
use super::{Place, control};
use crate::api::{Phase, Time};
use crate::core::report;
use crate::core::report::StepsReport;
use crate::core::request::Rejected;
use crate::observed::{Pod, Revision, RolloutState, WorkloadSpec};
use crate::process::say;
use crate::text;
use crate::wire::Watch;
use crate::wire::view::Origin;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: control::Args,
    /// Show this revision in full, with what it changed
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,

    /// Show each rollout's steps, gates, approvals and outcome, with times and names
    #[arg(long)]
    timeline: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    revision: u64,
    outcome: Outcome,
    /// Whether this revision serves the application between rollouts.
    #[serde(rename = "active")]
    serving: bool,
    cause: String,
    /// The workload's annotation `kubernetes.io/change-cause` when the revision was made.
    change_cause: Option<String>,
    hooks_skipped: bool,
    reason: Option<String>,
    /// The steps of its policy, and how far it got.
    policy: Option<StepsReport>,
    /// Each container's image, by the container's name.
    images: BTreeMap<String, String>,
    created: Time,
    seconds: Option<i64>,
    /// A unified diff against the revision before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<String>,
    /// The tracked ConfigMaps and Secrets that differ from those of the revision before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Vec<ContentChange>>,
}

/// A revision's phase, with a cancelled rollout told apart from one that failed.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
enum Outcome {
    Cancelled,
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Phase(Phase),
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.common.name).await?;
    if args.timeline {
        super::timeline::show(
            &session,
            args.revision.filter(|number| *number > 0),
            args.common.output,
        )
        .await?;
        return Ok(ExitCode::SUCCESS);
    }
    let seen = session.look_at_revisions().await?;
    let request = session.request(&seen)?;
    let history = request.history();
    let frozen: BTreeMap<_, _> = session.frozen().await?.into_iter().collect();
    // The pods only decide whether advice is shown, so a user who may not list them loses no more.
    let with_pods = session.look(&[Watch::RolloutPods]).await;
    let pods = with_pods.map(|seen| seen.pods).unwrap_or_default();
    let origin = |revision: &Revision| frozen.get(&revision.number)?.as_ref().ok();
    let spec = |revision: &Revision| Some(&origin(revision)?.spec);
    let serving = history.serving().map(|revision| revision.number);
    let entry = |revision: &Revision| Entry {
        serving: serving == Some(revision.number),
        ..Entry::of(revision, origin(revision), &pods)
    };

    let Some(number) = args.revision.filter(|number| *number > 0) else {
        let entries: Vec<_> = history.iter().map(entry).collect();
        match args.common.output {
            Output::Json => say_json(&entries)?,
            Output::Text if entries.is_empty() => eprintln!("No revisions yet"),
            Output::Text => say(table(&entries)),
        }
        return Ok(ExitCode::SUCCESS);
    };
    let revision = history
        .numbered(number)
        .ok_or_else(|| session.explain(Rejected::NoSuchRevision(number)))?;
    let before = history.iter().rfind(|earlier| earlier.number < number);
    let changes = match frozen.get(&number) {
        Some(Err(why)) => why.clone(),
        _ => difference(
            &compared_fields(before.and_then(spec)),
            &compared_fields(spec(revision)),
        )?,
    };
    // Content that has failed may go out again, and is then still a change to whoever approves it.
    let last_good = history
        .iter()
        .rfind(|it| it.number < number && it.phase == Phase::Complete);
    let entry = Entry {
        changes: Some(changes),
        content: Some(
            content::changes(
                &session,
                last_good.or(before).unwrap_or(revision).tracked(),
                revision.tracked(),
            )
            .await,
        ),
        ..entry(revision)
    };
    match args.common.output {
        Output::Json => say_json(&entry)?,
        Output::Text => describe(&entry, before),
    }
    Ok(ExitCode::SUCCESS)
}

fn compared_fields(spec: Option<&WorkloadSpec>) -> Value {
    match spec {
        Some(spec) => json!({"strategy": spec.strategy, "template": spec.template}),
        None => json!({}),
    }
}

impl Entry {
    fn of(revision: &Revision, frozen: Option<&Origin>, pods: &[Arc<Pod>]) -> Entry {
        let outline = frozen.and_then(|frozen| frozen.spec.template.outline.as_ref().ok());
        let change_cause = frozen.and_then(|frozen| frozen.change_cause.as_ref());
        let containers = outline
            .into_iter()
            .flat_map(|outline| outline.all_containers());
        let failed = revision.phase == Phase::Failed;
        Entry {
            revision: revision.number,
            outcome: match revision.state() {
                RolloutState::Cancelled => Outcome::Cancelled,
                _ => Outcome::Phase(revision.phase),
            },
            serving: false,
            cause: revision.cause().to_owned(),
            // An undo leaves the annotation as it was, so that describes the change that is undone.
            change_cause: change_cause.filter(|_| !revision.is_undo).cloned(),
            hooks_skipped: revision.skips_hooks,
            reason: failed.then(|| report::cause_of_failure(revision, pods)),
            policy: StepsReport::of(revision),
            images: containers
                .map(|container| (container.name.clone(), container.image.clone()))
                .collect(),
            created: revision.created,
            seconds: revision.duration(Utc::now()).map(|span| span.num_seconds()),
            changes: None,
            content: None,
        }
    }

    /// Such as `config change: add the basket page`.
    fn cause_in_full(&self) -> String {
        let mut cause = self.cause.clone();
        if self.hooks_skipped {
            cause += ", hooks skipped";
        }
        if let Some(note) = &self.change_cause {
            cause += &format!(": {note}");
        }
        text::quote(&cause)
    }

    /// Such as `Cancelled at step 2 of 4`.
    fn outcome_in_full(&self) -> String {
        match &self.policy {
            _ if self.serving => format!("{} (active)", self.outcome),
            Some(policy) if self.outcome != Outcome::Phase(Phase::Complete) => {
                format!("{} at {}", self.outcome, policy.place())
            }
            _ => self.outcome.to_string(),
        }
    }

    fn cells(&self) -> [String; 6] {
        let images: Vec<_> = self.images.values().map(String::as_str).collect();
        [
            self.revision.to_string(),
            self.outcome_in_full(),
            self.cause_in_full(),
            seconds((Utc::now() - self.created).num_seconds()),
            self.seconds.map(seconds).unwrap_or_default(),
            text::line(&images.join(", "), text::MESSAGE),
        ]
    }
}

fn table(entries: &[Entry]) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(["REVISION", "OUTCOME", "CAUSE", "AGE", "TOOK", "IMAGES"]);
    table.add_rows(entries.iter().map(Entry::cells));
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    let mut output = table.trim_fmt() + "\n";
    for entry in entries {
        if entry.outcome == Outcome::Phase(Phase::Failed)
            && let Some(reason) = &entry.reason
        {
            output += &format!("\n{} failed: {}", entry.revision, text::quote(reason));
        }
        for gate in entry.policy.iter().flat_map(|policy| &policy.blind_gates) {
            output += &format!("\n{} was never measured by the gate {gate}", entry.revision);
        }
    }
    output.trim_end().to_owned()
}

fn describe(entry: &Entry, before: Option<&Revision>) {
    let labels = [
        "Revision:",
        "Outcome:",
        "Cause:",
        "Age:",
        "Took:",
        "Images:",
    ];
    let mut rows: Vec<_> = labels.into_iter().zip(entry.cells()).collect();
    if let Some(reason) = &entry.reason {
        rows.push(("Reason:", text::line(reason, 2 * text::MESSAGE)));
    }
    if let Some(policy) = &entry.policy {
        rows.push(("Policy:", policy.policy.clone()));
        for (number, step) in (1..).zip(&policy.steps) {
            rows.push((
                "",
                format!("{number}. {}: {}", step.description, step.state),
            ));
        }
    }
    for (label, value) in rows {
        say(format_args!("{label:<10}{value}"));
    }

    let changes = entry.changes.as_deref().unwrap_or_default().trim_end();
    say(match before.map(|revision| revision.number) {
        None => format!("\nIt is the oldest revision kept:\n{changes}"),
        Some(number) if changes.is_empty() => {
            format!("\nIts template and strategy are those of revision {number}.")
        }
        Some(number) => format!("\nChanges since revision {number}:\n{changes}"),
    });
    for change in entry.content.iter().flatten() {
        say(format_args!("\n{change}"));
    }
}
