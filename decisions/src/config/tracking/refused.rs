//! What is tracked while the spec asks for a [refused release](crate::core::refused).
//!
//! The objects are then those of the stand-in's template. A ConfigMap that came with the refused
//! release keeps the stand-in's content. Any other change rolls out with the stand-in's template.

use std::collections::BTreeSet;

use super::context::Tracking;
use super::record;
use crate::api::{ContentKind, ContentReference, Fingerprint, Track, Tracked, TrackedConfigMap};
use crate::core::refused::Refused;
use crate::core::{History, tracked};
use crate::observed::{Content, Observed, Revision, last_good};

/// Leaves out the revisions that were refused only for ConfigMaps, if one of those has been
/// edited since. That edit is how such a release is mended.
pub fn still_refused<'a>(tracking: &Tracking<'a>, mut refused: Refused<'a>) -> Option<Refused<'a>> {
    let Some(stand_in) = refused.stand_in.filter(|_| !refused.is_undone) else {
        return Some(refused);
    };
    let is_edited = |(name, entry): (&String, &TrackedConfigMap)| {
        let object = tracking.seen.tracked_object(ContentKind::ConfigMap, name);
        object.is_some_and(|it| matches!(&it.content, Content::Digest(now) if *now != entry.source))
    };
    let asked_for = refused.revision().template;
    refused.revisions.retain(|it| {
        if it.template != stand_in.template {
            return it.template == asked_for;
        }
        let mut changed = changed_by(it, stand_in).peekable();
        changed.peek().is_some() && !changed.any(is_edited)
    });
    Some(refused).filter(|it| !it.revisions.is_empty())
}

/// The record for a revision with the stand-in's template, and how it differs from what runs.
pub fn in_place_of(
    tracking: &Tracking,
    refused: &Refused,
    stand_in: &Revision,
    latest: &Revision,
) -> (Tracked, Vec<String>) {
    // The latest revision has seen later values of Secrets. If it had the stand-in's template
    // and failed on one of them, that value must not be tried over and over.
    let mut before = stand_in.tracked().clone();
    before.secrets.extend(latest.tracked().secrets.clone());
    for (name, entry) in &latest.tracked().config_maps {
        let known = before.config_maps.entry(name.clone());
        known.or_insert_with(|| entry.clone());
    }

    let mut wanted = record::wanted(tracking, &before, None, Some(stand_in));
    for revision in &refused.revisions {
        for (name, _) in changed_by(revision, stand_in) {
            let mut kept = before.config_maps[name].clone();
            if tracking.is_missing(ContentKind::ConfigMap, name) {
                kept.source.clear();
            }
            wanted.config_maps.insert(name.clone(), kept);
        }
    }

    // The objects that only the refused template uses are of no concern here.
    let Tracked {
        config_maps,
        secrets,
        ..
    } = &mut before;
    config_maps.retain(|name, _| wanted.config_maps.contains_key(name));
    secrets.retain(|name, _| wanted.secrets.contains_key(name));
    if latest.is_refused() {
        // A rotation that went out with the refused release has not reached the serving pods.
        for name in &latest.tracked().rotated {
            if let Some(hash) = secrets.get_mut(name) {
                hash.hash.clear();
            }
        }
    }
    let changes = tracked::changes(&before, &wanted, true);
    (wanted, changes)
}

/// The ConfigMaps to which `revision` gave other content than `stand_in` has.
fn changed_by<'a>(
    revision: &'a Revision,
    stand_in: &'a Revision,
) -> impl Iterator<Item = (&'a String, &'a TrackedConfigMap)> {
    let entries = revision.tracked().config_maps.iter();
    entries.filter(|(name, entry)| {
        let running = stand_in.tracked().config_maps.get(*name);
        running.is_some_and(|it| it.content != entry.content)
    })
}

/// See [`Tracked::rotated`].
pub(super) fn rotated(
    next: &Tracked,
    template: Fingerprint,
    history: &History,
) -> BTreeSet<String> {
    let is_other_release =
        |it: &&Revision| it.template != template || !next.has_config_maps_of(it.tracked());
    let serving = history.serving().filter(is_other_release);
    let names = serving
        .into_iter()
        .flat_map(|it| next.secrets_changed_since(it.tracked()));
    names.cloned().collect()
}

/// The objects that a stand-in may use. They are known by name without a read of its template.
pub(super) fn recorded_references(seen: &Observed, track: &Track) -> Vec<ContentReference> {
    let serving = last_good(seen.revisions.iter().map(AsRef::as_ref));
    let latest = seen.revisions.last().filter(|it| !it.is_refused());
    let mut references = vec![];
    for stand_in in latest.map(AsRef::as_ref).into_iter().chain(serving) {
        tracked::add_references(&mut references, track.references_of(stand_in.tracked()));
    }
    references
}
