//! `rolloutd history --timeline`: what has happened to each rollout, from its RolloutRun.

use chrono::Utc;
use serde::Serialize;

use super::session::{Session, explain};
use super::values::{Output, say_json};
use crate::api::{TimelineEntry, names};
use crate::cluster::Resource;
use crate::core::record;
use crate::core::request::Rejected;
use crate::process::say;
use crate::text;
use crate::wire::raw::Raw;
use crate::wire::view;

#[derive(Serialize)]
struct Rollout {
    revision: u64,
    timeline: Vec<TimelineEntry>,
}

/// `only` is the number of one revision.
pub async fn show(session: &Session, only: Option<u64>, output: Output) -> anyhow::Result<()> {
    let seen = session.look_at_revisions().await?;
    let request = session.request(&seen)?;
    if let Some(number) = only.filter(|it| request.history().numbered(*it).is_none()) {
        return Err(session.explain(Rejected::NoSuchRevision(number)));
    }

    let mut rollouts = vec![];
    for revision in request
        .history()
        .iter()
        .filter(|it| only.is_none_or(|number| it.number == number))
    {
        let (Some(run), Some(record)) = (seen.run_of(revision), &revision.record) else {
            continue;
        };
        let raw = session.cluster.requests.get::<Raw>(
            Resource::RolloutRuns,
            Some(&run.namespace),
            &run.name,
        );
        let mut timeline = raw
            .await
            .map_err(explain)?
            .as_ref()
            .map(view::timeline)
            .unwrap_or_default();
        // The daemon writes some entries late, so they are worked out here from the same version.
        timeline.truncate(record.entries);
        timeline.extend(record::unrecorded(&seen, &request.workload(), revision, Utc::now()).0);
        rollouts.push(Rollout {
            revision: revision.number,
            timeline,
        });
    }

    match output {
        Output::Json => say_json(&rollouts)?,
        Output::Text if rollouts.is_empty() => {
            eprintln!("No timeline yet: only the rollouts of a workload with a policy have one")
        }
        Output::Text => say(Vec::from_iter(
            rollouts
                .iter()
                .map(|it| describe(&session.workload.name, it)),
        )
        .join("\n\n")),
    }
    Ok(())
}

fn describe(workload: &str, rollout: &Rollout) -> String {
    let mut lines = vec![names::revision(workload, rollout.revision)];
    for TimelineEntry {
        time,
        event,
        message,
        by,
        reason,
    } in &rollout.timeline
    {
        let by = by.as_ref().map(|it| format!("{it} ")).unwrap_or_default();
        let reason = reason
            .as_ref()
            .map(|it| format!(": {it:?}"))
            .unwrap_or_default();
        let words = text::line(&format!("{by}{message}{reason}"), 2 * text::MESSAGE);
        lines.push(format!(
            "  {}  {event:<16}  {words}",
            time.format("%Y-%m-%d %H:%M:%S UTC")
        ));
    }
    lines.join("\n")
}
