//! Tracked ConfigMaps and Secrets: what the next revision should have, and whether that is a
//! change.
//!
//! A revision records a digest of each tracked object. Everything follows from comparing those
//! with the objects as they are now, so a restart or a restore finds no change.

mod context;
mod copies;
mod record;
mod refused;
mod settling;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use context::Tracking;
use context::track_of;
pub use copies::{Copies, copies_for_next_revision, mend_copies, tend_copies};
pub use record::update_record;
pub use settling::{status, wait};

use super::due;
use crate::api::{ContentKind, ContentReference, Fingerprint, Tracked};
use crate::core::refused::Refused;
use crate::core::tracked::{self, TrackedObjects, references_in};
use crate::core::{History, Situation, policy};
use crate::observed::{Config, Observed, Revision};
use crate::plan::NextContent;

/// The objects that a process has to follow for this config. It does not depend on whether the
/// policy can be used, as that depends on whether they can be followed.
pub fn references(seen: &Observed) -> Vec<ContentReference> {
    let spec = seen.config.as_ref().and_then(|it| it.spec.as_ref().ok());
    let (Some(track), Some(spec)) = (track_of(seen), spec) else {
        return vec![];
    };
    let mut references = references_in(track, &spec.template);
    tracked::add_references(&mut references, refused::recorded_references(seen, track));
    references
}

/// Whether the config may have copies, which then have to be looked after.
pub fn may_have_copies(seen: &Observed) -> bool {
    let mut records = seen.revisions.iter().filter_map(|it| it.tracked.as_ref());
    let status = seen.config.iter().flat_map(|it| &it.status.tracked);
    let mut seen_before = status.flat_map(|status| &status.objects);
    records.any(|record| !record.config_maps.is_empty())
        || seen_before.any(|it| it.kind == ContentKind::ConfigMap.to_string())
        || track_of(seen).is_some_and(|track| !track.config_maps.is_empty())
}

/// `template` gives the one that the spec asks for.
pub fn of<'a>(
    situation: &Situation<'a>,
    config: &'a Arc<Config>,
    template: impl FnOnce() -> Fingerprint,
) -> Tracking<'a> {
    let Situation { seen, history, .. } = situation;
    let latest = history.latest();
    let mut tracking = Tracking {
        seen,
        config,
        latest,
        objects: TrackedObjects::default(),
        refused: None,
        restarts: None,
        next: NextContent::default(),
    };
    let may_be_refused =
        |it: &Revision| it.is_refused() || it.held_back.is_some() || config.has_undone(it);
    if !tracking.is_involved() && !latest.is_some_and(may_be_refused) {
        return tracking;
    }
    let template = template();
    tracking.refused = Refused::of(due::pending(config, history), history, template)
        .and_then(|it| refused::still_refused(&tracking, it));
    if !tracking.is_involved() {
        return tracking;
    }
    // A policy that is missing for a moment, as in a restore, has not stopped tracking.
    if policy::without_steps(seen, situation.workload, situation.spec).is_err() {
        return tracking;
    }
    let (pods, template) = match tracking.other_template() {
        Some(stand_in) => match seen.frozen_spec(stand_in) {
            Some(Ok(frozen)) => (&frozen.template, stand_in.template),
            _ => return tracking,
        },
        None => (&situation.spec.template, template),
    };
    let references = track_of(seen).map_or(vec![], |track| references_in(track, pods));
    tracking.objects = TrackedObjects::of(seen, references);
    if tracking.reads().is_none() {
        let (mut tracked, changed) = record_and_changes(&tracking, history, template);
        tracked.rotated = refused::rotated(&tracked, template, history);
        tracking.next = NextContent {
            changed,
            tried_again: record::tried_again(&tracked, history),
            tracked,
            ..NextContent::default()
        };
    }
    tracking
}

/// As `tracking`, for a next revision that has the template of `running`, and this content.
pub fn for_restart<'a>(
    tracking: &Tracking<'a>,
    history: &History,
    running: &'a Revision,
    mut tracked: Tracked,
) -> Tracking<'a> {
    tracked.rotated = refused::rotated(&tracked, running.template, history);
    Tracking {
        restarts: Some(running),
        next: NextContent {
            changed: tracked::changes(running.tracked(), &tracked, true),
            tracked,
            ..NextContent::default()
        },
        ..tracking.clone()
    }
}

/// The record for a next revision with this template, and the objects that have changed.
fn record_and_changes(
    tracking: &Tracking,
    history: &History,
    template: Fingerprint,
) -> (Tracked, Vec<String>) {
    let Some(latest) = tracking.latest else {
        return (
            record::wanted(tracking, Tracked::none(), None, None),
            vec![],
        );
    };
    let before = latest.tracked();
    match &tracking.refused {
        Some(refused) if !tracking.config.has_undone(latest) => match refused.stand_in {
            Some(stand_in) => refused::in_place_of(tracking, refused, stand_in, latest),
            // No pod runs, so none has to restart.
            None => (before.clone(), vec![]),
        },
        _ => {
            let target = due::pending(tracking.config, history).undo_target;
            let target = target.filter(|target| target.template == template);
            let wanted = record::wanted(tracking, before, target, target);
            let changes = tracked::changes(before, &wanted, latest.template == template);
            (wanted, changes)
        }
    }
}
