use std::collections::BTreeMap;
use std::process::ExitCode;

use chrono::Utc;
use comfy_table::{Table, presets};
use serde::Serialize;
use serde_json::{Value, json};

use super::session::Session;
use super::values::{Output, say_json, seconds};
use super::{Place, control};
use crate::api::{Phase, Spec, Time};
use crate::plan::Revision;
use crate::plan::request::Rejected;
use crate::process::say;
use crate::text;
use crate::wire::Watch;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: control::Args,
    /// Show this revision in full, with what it changed
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    revision: u64,
    /// The phase, or Cancelled.
    outcome: String,
    /// Whether it is the one that runs between rollouts.
    active: bool,
    cause: String,
    reason: Option<String>,
    /// By container.
    images: BTreeMap<String, String>,
    created: Time,
    seconds: Option<i64>,
    /// A unified diff against the revision before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<String>,
}

pub async fn run(args: Args, place: Place) -> anyhow::Result<ExitCode> {
    let session = Session::open(&place, args.common.name).await?;
    let seen = session.look(&[Watch::Configs, Watch::Revisions]).await?;
    let history = session.request(&seen)?.history;
    let frozen: BTreeMap<_, _> = session.frozen().await?.into_iter().collect();
    let spec = |revision: &Revision| Some(&frozen.get(&revision.number)?.as_ref().ok()?.spec);
    let active = history.serving().map(|active| active.number);
    let entry = |revision: &Revision| Entry {
        active: active == Some(revision.number),
        ..Entry::of(revision, spec(revision))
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
    let shown = |spec: Option<&Spec>| {
        spec.map_or(
            json!({}),
            |it| json!({"strategy": it.strategy, "template": it.template}),
        )
    };
    let changes = match frozen.get(&number) {
        Some(Err(why)) => why.clone(),
        _ => difference(&shown(before.and_then(spec)), &shown(spec(revision)))?,
    };
    let entry = Entry {
        changes: Some(changes),
        ..entry(revision)
    };
    match args.common.output {
        Output::Json => say_json(&entry)?,
        Output::Text => describe(&entry, before),
    }
    Ok(ExitCode::SUCCESS)
}

impl Entry {
    fn of(revision: &Revision, spec: Option<&Spec>) -> Entry {
        let outline = spec.and_then(|spec| spec.template.outline.as_ref().ok());
        let containers = outline
            .into_iter()
            .flat_map(|outline| outline.all_containers());
        let failed = revision.phase == Phase::Failed;
        Entry {
            revision: revision.number,
            outcome: if revision.state() == crate::plan::RolloutState::Cancelled {
                "Cancelled".to_owned()
            } else {
                revision.phase.to_string()
            },
            active: false,
            cause: revision.cause().to_owned(),
            reason: failed.then(|| revision.why_it_failed()),
            images: containers
                .map(|container| (container.name.clone(), container.image.clone()))
                .collect(),
            created: revision.created,
            seconds: revision.duration(Utc::now()).map(|span| span.num_seconds()),
            changes: None,
        }
    }

    fn cells(&self) -> [String; 6] {
        let images: Vec<_> = self.images.values().map(String::as_str).collect();
        [
            self.revision.to_string(),
            format!(
                "{}{}",
                self.outcome,
                if self.active { " (active)" } else { "" }
            ),
            text::quote(&self.cause),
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
    table
        .add_rows(entries.iter().map(Entry::cells))
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 3)));
    let failures = entries.iter().filter(|entry| entry.outcome == "Failed");
    let reasons = failures.filter_map(|entry| {
        Some(format!(
            "\n{} failed: {}",
            entry.revision,
            text::quote(entry.reason.as_ref()?)
        ))
    });
    format!("{}\n{}", table.trim_fmt(), reasons.collect::<String>())
        .trim_end()
        .to_owned()
}

fn describe(entry: &Entry, before: Option<&Revision>) {
    let reason = entry
        .reason
        .as_ref()
        .map(|reason| ("Reason:", text::line(reason, 2 * text::MESSAGE)));
    for (label, value) in [
        "Revision:",
        "Outcome:",
        "Cause:",
        "Age:",
        "Took:",
        "Images:",
    ]
    .into_iter()
    .zip(entry.cells())
    .chain(reason)
    {
        say(format_args!("{label:<10}{value}"));
    }
    match (
        before,
        entry.changes.as_deref().unwrap_or_default().trim_end(),
    ) {
        (Some(before), "") => say(format_args!(
            "\nIts template and strategy are those of revision {}.",
            before.number
        )),
        (Some(before), changes) => say(format_args!(
            "\nChanges since revision {}:\n{changes}",
            before.number
        )),
        (None, changes) => say(format_args!("\nIt is the oldest revision kept:\n{changes}")),
    }
}

/// A unified diff of both as YAML.
pub fn difference(old: &Value, new: &Value) -> anyhow::Result<String> {
    let (old, new) = (serde_saphyr::to_string(old)?, serde_saphyr::to_string(new)?);
    let diff = similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .to_string();
    Ok(diff.replace(|c| text::is_unprintable(c) && c != '\n', " "))
}
