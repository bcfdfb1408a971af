//! The record of tracked content that the next revision gets, and how it differs from the last.

use super::context::Tracking;
use crate::api::{ContentKind, Tracked, TrackedConfigMap, names};
use crate::config::due;
use crate::core::History;
use crate::observed::{Content, Read, Revision};
use crate::plan::{Change, Plan};

/// The ConfigMaps that are as in the latest revision, and not as in the one that serves. Whoever
/// approves the next revision has to know that it brings them too.
pub fn tried_again(wanted: &Tracked, history: &History) -> Vec<String> {
    let content_in = |revision: Option<&Revision>, name: &str| {
        Some(revision?.tracked().config_maps.get(name)?.content.clone())
    };
    let is_again = |(name, now): &(&String, &TrackedConfigMap)| {
        content_in(history.latest(), name).is_some_and(|it| it == now.content)
            && content_in(history.serving(), name).is_some_and(|it| it != now.content)
    };
    let again = wanted.config_maps.iter().filter(is_again);
    again
        .map(|(name, _)| format!("{} {name} (again)", ContentKind::ConfigMap))
        .collect()
}

/// The record for the next revision. An object that is in the way counts as unchanged.
///
/// `takes_template_of` is an earlier revision whose template returns. The ConfigMaps that only
/// it uses may have been pruned since, as those with a hash in their names are, so its copies
/// are enough.
pub fn wanted(
    tracking: &Tracking,
    before: &Tracked,
    undo_target: Option<&Revision>,
    takes_template_of: Option<&Revision>,
) -> Tracked {
    let mut wanted = Tracked::default();
    let objects = tracking.objects.0.iter();
    for (reference, object) in objects.filter(|it| it.0.kind == ContentKind::ConfigMap) {
        let name = &reference.name;
        let content = object.map(|object| &object.content);
        let is_absent = content == Some(&Content::Missing) && reference.is_optional;
        let returning = takes_template_of.and_then(|it| it.tracked().config_maps.get(name));
        let entry = match (content, returning) {
            (Some(Content::Digest(digest)), _) => {
                Some(config_map(tracking, name, digest, before, undo_target))
            }
            _ if is_absent => Some(config_map(tracking, name, "", before, undo_target)),
            (Some(Content::Missing), Some(returning)) => Some(TrackedConfigMap {
                source: String::new(),
                ..returning.clone()
            }),
            _ => before.config_maps.get(name).cloned(),
        };
        let entry = entry.map(|entry| (name.clone(), entry));
        wanted.config_maps.extend(entry);
    }
    tracking.objects.record_secrets(&mut wanted, before);
    wanted
}

/// What an undo has brought back is kept until the user's ConfigMap next changes.
fn config_map(
    tracking: &Tracking,
    name: &str,
    digest: &str,
    before: &Tracked,
    undo_target: Option<&Revision>,
) -> TrackedConfigMap {
    let entry_of = |revision: &Revision| revision.tracked().config_maps.get(name).cloned();
    let of_latest = before.config_maps.get(name);
    let is_manual = due::requested(tracking.config, tracking.latest).is_some();
    // Whoever asks for the undone template after all needs the content that came with it.
    let record = tracking.latest.and_then(|latest| latest.held_back.as_ref());
    let ends_undo = is_manual && record.is_some_and(|it| it.undone && it.applied);
    let of_latest = of_latest.filter(|it| it.source == digest && !ends_undo);
    let kept = undo_target.and_then(entry_of).or(of_latest.cloned());
    // A manual rollout is the way out if the copy of that content has been deleted.
    let is_lost = |it: &TrackedConfigMap| {
        let copy = tracking.seen.copy(&it.copy);
        !it.content.is_empty()
            && tracking.seen.confirmed.contains(&Read::Copies)
            && copy.is_none_or(|copy| copy.digest != it.content)
    };
    let kept = kept.filter(|it| !(is_manual && is_lost(it)));
    let content = kept.map_or(digest.to_owned(), |it| it.content);
    TrackedConfigMap {
        copy: names::copy(&tracking.config.id.name, name, &content),
        content,
        source: digest.to_owned(),
    }
}

/// Mends the latest revision's record where it is outdated although nothing has to roll out: a
/// hash was made under a key that is lost, or a ConfigMap has been given the content that an
/// undo had brought back. Otherwise the next change of either could be missed.
pub fn update_record(tracking: &Tracking) -> Option<Plan> {
    let latest = tracking.latest?;
    let mut record = latest.tracked.as_deref()?.clone();
    for (name, stored) in &mut record.secrets {
        let now = tracking.next.tracked.secrets.get(name);
        if let Some(now) = now.filter(|now| stored.has_other_key_than(now)) {
            stored.clone_from(now);
        }
    }
    for (name, stored) in &mut record.config_maps {
        let now = tracking.next.tracked.config_maps.get(name);
        if let Some(now) = now.filter(|now| now.content == stored.content) {
            stored.source.clone_from(&now.source);
        }
    }
    (record != *latest.tracked()).then(|| {
        Plan::change(latest, Change::Tracked(record)).resting_on(tracking.reads_of_content())
    })
}
