//! Tracked ConfigMaps and Secrets: what the next revision should have, and whether that is a change.
//!
//! A revision records a digest of each tracked object. Everything follows from comparing those
//! with the objects as they are now, so a restart or a restore finds no change.

mod copies;
mod refused;
mod settling;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use chrono::TimeDelta;
pub use copies::Copies;

use super::{
    Change, Config, Content, Observed, Origin, Plan, Read, Revision, TrackedObject, after,
    config::{History, Refused},
    policy,
};
use crate::api::{
    ContentKind, ContentReference, Fingerprint, HeldBack, MAX_TRACKED, SecretHash, Spec, Time,
    Track, Tracked, TrackedConfigMap, names,
};

const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(15);
/// Past this many bytes, the record does without the hashes of each Secret's keys.
const MAX_RECORD: usize = 8 * 1024;

/// What a new revision gets from tracking.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct NextContent {
    pub tracked: Tracked,
    /// Such as `ConfigMap settings`.
    pub changed: Vec<String>,
    /// The objects whose content has failed before, and goes out again with this revision.
    pub tried_again: Vec<String>,
    /// The policy does nothing but track, so the strategy runs as it would without one.
    pub has_no_steps: bool,
    pub held_back: HeldBack,
}

impl NextContent {
    /// Such as `config change: ConfigMap settings`.
    pub fn describe(&self, origin: Origin) -> String {
        let objects = [&self.changed[..], &self.tried_again].concat();
        let mut cause = origin.to_string();
        if !objects.is_empty() {
            cause = crate::text::quote(&format!("{cause}: {}", objects.join(", ")));
        }
        match self.held_back.revisions.first() {
            Some(number) if self.held_back.applied && origin.undo_to.is_none() => {
                format!("{cause}, with revision {number} held back")
            }
            _ => cause,
        }
    }
}

/// The objects that a process has to follow for this config. It does not depend on whether the
/// policy can be used, as that depends on whether they can be followed.
pub fn references(seen: &Observed) -> Vec<ContentReference> {
    let spec = seen.config.as_ref().and_then(|it| it.spec.as_ref().ok());
    let (Some(track), Some(spec)) = (track_of(seen), spec) else {
        return vec![];
    };
    let mut references = references_in(track, spec);
    for other in refused::recorded_references(seen, track) {
        let is_same = |it: &ContentReference| (it.kind, &it.name) == (other.kind, &other.name);
        if !references.iter().any(is_same) {
            references.push(other);
        }
    }
    references
}

fn references_in(track: &Track, spec: &Spec) -> Vec<ContentReference> {
    let mut references = track.references_in(&spec.template);
    // One more than the limit shows that it has been passed.
    references.truncate(MAX_TRACKED + 1);
    references
}

fn track_of(seen: &Observed) -> Option<&Track> {
    let name = seen.config.as_ref()?.policy()?;
    let policy = seen.policy.as_ref().filter(|it| it.id.name == name)?;
    let track = policy.spec.as_ref().ok()?.track.as_deref()?;
    Some(track).filter(|track| !track.is_empty())
}

/// Whether the config may have copies, which then have to be looked after.
pub fn may_have_copies(seen: &Observed) -> bool {
    let mut records = seen.revisions.iter().filter_map(|it| it.tracked.as_ref());
    let status = seen
        .config
        .as_ref()
        .and_then(|it| it.status.tracked.as_ref());
    let mut seen_before = status.into_iter().flat_map(|status| &status.objects);
    records.any(|record| !record.config_maps.is_empty())
        || seen_before.any(|it| it.kind == ContentKind::ConfigMap.to_string())
        || track_of(seen).is_some_and(|track| !track.config_maps.is_empty())
}

/// How a config's tracked objects stand.
pub struct Tracking<'a> {
    seen: &'a Observed,
    config: &'a Arc<Config>,
    latest: Option<&'a Revision>,
    /// Each has its object, once that has been read.
    references: Vec<(ContentReference, Option<&'a TrackedObject>)>,
    /// Present while the spec asks for a release that has been refused.
    pub refused: Option<Refused<'a>>,
    pub next: NextContent,
}

impl<'a> Tracking<'a> {
    /// `template` gives the one that the spec asks for.
    pub fn of(
        seen: &'a Observed,
        config: &'a Arc<Config>,
        spec: &Spec,
        history: &History<'a>,
        template: impl FnOnce() -> Fingerprint,
    ) -> Tracking<'a> {
        let latest = history.latest();
        let mut tracking = Tracking {
            seen,
            config,
            latest,
            references: vec![],
            refused: None,
            next: NextContent::default(),
        };
        let may_be_refused =
            |it: &Revision| it.is_refused() || it.held_back.is_some() || config.has_undone(it);
        if !tracking.is_involved() && !latest.is_some_and(may_be_refused) {
            return tracking;
        }
        let template = template();
        tracking.refused =
            Refused::of(config, history, template).and_then(|it| tracking.still_refused(it));
        if !tracking.is_involved() {
            return tracking;
        }
        // A policy that is missing for a moment, as in a restore, has not stopped tracking.
        let Ok(policy) = policy::of(seen, config, spec) else {
            return tracking;
        };
        let (spec, template) = match tracking.other_template() {
            Some(stand_in) => match seen.frozen_spec(stand_in) {
                Some(Ok(frozen)) => (frozen, stand_in.template),
                _ => return tracking,
            },
            None => (spec, template),
        };
        let with_object = |it: ContentReference| {
            let object = seen.tracked_object(it.kind, &it.name);
            (it, object)
        };
        let references = track_of(seen).map_or(vec![], |track| references_in(track, spec));
        tracking.references = references.into_iter().map(with_object).collect();
        if tracking.reads().only_waits() {
            let (mut tracked, changed) = tracking.record_and_changes(history, template);
            tracked.rotated = refused::rotated(&tracked, template, history);
            tracking.next = NextContent {
                changed,
                tried_again: tried_again(&tracked, history),
                has_no_steps: policy.is_some_and(|policy| policy.only_tracks()),
                tracked,
                held_back: HeldBack::default(),
            };
        }
        tracking
    }

    /// The record for a next revision with this template, and the objects that have changed.
    fn record_and_changes(
        &self,
        history: &History,
        template: Fingerprint,
    ) -> (Tracked, Vec<String>) {
        let Some(latest) = self.latest else {
            return (self.wanted(Tracked::none(), None, None), vec![]);
        };
        let before = latest.tracked();
        match &self.refused {
            Some(refused) if !self.config.has_undone(latest) => match refused.stand_in {
                Some(stand_in) => self.in_place_of(refused, stand_in, latest),
                // No pod runs, so none has to restart.
                None => (before.clone(), vec![]),
            },
            _ => {
                let target = history.undo_target(self.config);
                let target = target.filter(|target| target.template == template);
                let wanted = self.wanted(before, target, target);
                let changes = changes(before, &wanted, latest.template == template);
                (wanted, changes)
            }
        }
    }

    /// The revision whose template counts in place of the spec's, if that is refused.
    fn other_template(&self) -> Option<&'a Revision> {
        self.refused.as_ref()?.other_template()
    }

    fn is_missing(&self, kind: ContentKind, name: &str) -> bool {
        let object = self.seen.tracked_object(kind, name);
        object.is_some_and(|it| it.content == Content::Missing)
    }

    /// Whether the policy tracks something, or the latest revision was made while it did.
    pub fn is_involved(&self) -> bool {
        track_of(self.seen).is_some() || self.latest.is_some_and(|it| it.tracked.is_some())
    }

    /// Reads the objects that are not known. Until they are, nothing can be said of a change.
    pub fn reads(&self) -> Plan {
        if let Some(stand_in) = self.other_template().filter(|_| self.is_involved())
            && self.seen.frozen_spec(stand_in).is_none()
        {
            return stand_in.read_frozen_spec();
        }
        let unknown = self
            .references
            .iter()
            .filter(|(_, object)| object.is_none());
        unknown
            .map(|(it, _)| self.seen.confirm(read_of(it), Plan::idle()))
            .collect()
    }

    /// Reads every tracked object and the policy before `then`, which would otherwise roll stale
    /// content out.
    pub fn confirm(&self, then: Plan) -> Plan {
        let policy = self.config.policy().filter(|_| self.is_involved());
        let of_policy = policy.map(|name| Read::Policy(name.to_owned()));
        let reads = self
            .references
            .iter()
            .map(|(it, _)| read_of(it))
            .chain(of_policy);
        let unconfirmed: Plan = reads
            .map(|read| self.seen.confirm(read, Plan::idle()))
            .collect();
        if unconfirmed.only_waits() {
            then
        } else {
            unconfirmed
        }
    }

    /// Why no revision can be made, and whether that is only because an object is missing.
    pub fn obstacle(&self) -> Option<(String, bool)> {
        if self.references.len() > MAX_TRACKED {
            let why = format!("the policy tracks more than {MAX_TRACKED} objects of the template");
            return Some((why, false));
        }
        let frozen = self
            .other_template()
            .and_then(|it| self.seen.frozen_spec(it));
        if let Some(Err(why)) = frozen {
            return Some((why, false));
        }
        self.references.iter().find_map(|(reference, object)| {
            let ContentReference { kind, name, .. } = reference;
            let entry = self.next.tracked.config_maps.get(name);
            let runs_from_copy = *kind == ContentKind::ConfigMap
                && entry.is_some_and(TrackedConfigMap::has_outlived_source);
            match &object.as_ref()?.content {
                Content::Missing if !reference.is_optional && !runs_from_copy => {
                    Some((format!("the tracked {kind} {name:?} does not exist"), true))
                }
                Content::Refused(why) => Some((
                    format!("the tracked {kind} {name:?} cannot be read: {why}"),
                    false,
                )),
                _ => None,
            }
        })
    }

    /// No watch says when the daemon is given the right to an object.
    pub fn read_again_at(&self, now: Time) -> Option<Time> {
        let mut objects = self.references.iter().filter_map(|(_, object)| *object);
        let is_refused = objects.any(|it| matches!(it.content, Content::Refused(_)));
        is_refused.then(|| after(now, READ_AGAIN_AFTER))
    }

    /// The record for the next revision. An object that is in the way counts as unchanged.
    ///
    /// `takes_template_of` is an earlier revision whose template returns. The ConfigMaps that only
    /// it uses may have been pruned since, as those with a hash in their names are, so its copies
    /// are enough.
    fn wanted(
        &self,
        before: &Tracked,
        undo_target: Option<&Revision>,
        takes_template_of: Option<&Revision>,
    ) -> Tracked {
        let mut wanted = Tracked::default();
        for (reference, object) in &self.references {
            let name = &reference.name;
            let content = object.map(|object| &object.content);
            let is_absent = content == Some(&Content::Missing) && reference.is_optional;
            if reference.kind == ContentKind::Secret {
                let hash = match content {
                    Some(Content::Hash(hash)) => Some(hash.clone()),
                    _ if is_absent => Some(SecretHash::default()),
                    _ => before.secrets.get(name).cloned(),
                };
                wanted.secrets.extend(hash.map(|hash| (name.clone(), hash)));
                continue;
            }
            let returning = takes_template_of.and_then(|it| it.tracked().config_maps.get(name));
            let entry = match (content, returning) {
                (Some(Content::Digest(digest)), _) => {
                    Some(self.config_map(name, digest, before, undo_target))
                }
                _ if is_absent => Some(self.config_map(name, "", before, undo_target)),
                (Some(Content::Missing), Some(returning)) => Some(TrackedConfigMap {
                    source: String::new(),
                    ..returning.clone()
                }),
                _ => before.config_maps.get(name).cloned(),
            };
            wanted
                .config_maps
                .extend(entry.map(|entry| (name.clone(), entry)));
        }
        if serde_json::json!(wanted).to_string().len() > MAX_RECORD {
            wanted
                .secrets
                .values_mut()
                .for_each(|secret| secret.keys.clear());
        }
        wanted
    }

    /// What an undo has brought back is kept until the user's ConfigMap next changes.
    fn config_map(
        &self,
        name: &str,
        digest: &str,
        before: &Tracked,
        undo_target: Option<&Revision>,
    ) -> TrackedConfigMap {
        let entry_of = |revision: &Revision| revision.tracked().config_maps.get(name).cloned();
        let of_latest = before
            .config_maps
            .get(name)
            .filter(|it| it.source == digest);
        let is_manual = super::config::requested(self.config, self.latest).is_some();
        // Whoever asks for the undone template after all needs the content that came with it.
        let record = self.latest.and_then(|latest| latest.held_back.as_ref());
        let ends_undo = is_manual && record.is_some_and(|it| it.undone && it.applied);
        let of_latest = of_latest.filter(|_| !ends_undo).cloned();
        let kept = undo_target.and_then(entry_of).or(of_latest);
        // A manual rollout is the way out if the copy of that content has been deleted.
        let is_lost = |it: &TrackedConfigMap| {
            !it.content.is_empty()
                && self.seen.confirmed.contains(&Read::Copies)
                && self
                    .seen
                    .copy(&it.copy)
                    .is_none_or(|copy| copy.digest != it.content)
        };
        let kept = kept.filter(|it| !(is_manual && is_lost(it)));
        let content = kept.map_or(digest.to_owned(), |it| it.content);
        TrackedConfigMap {
            copy: names::copy(&self.config.id.name, name, &content),
            content,
            source: digest.to_owned(),
        }
    }

    /// Mends the latest revision's record where it is outdated although nothing has to roll out: a
    /// hash was made under a key that is lost, or a ConfigMap has been given the content that an
    /// undo had brought back. Otherwise the next change of either could be missed.
    pub fn update_record(&self) -> Option<Plan> {
        let latest = self.latest?;
        let mut record = latest.tracked.as_deref()?.clone();
        for (name, stored) in &mut record.secrets {
            let now = self.next.tracked.secrets.get(name);
            if let Some(now) = now.filter(|now| stored.has_other_key_than(now)) {
                stored.clone_from(now);
            }
        }
        for (name, stored) in &mut record.config_maps {
            let now = self.next.tracked.config_maps.get(name);
            if let Some(now) = now.filter(|now| now.content == stored.content) {
                stored.source.clone_from(&now.source);
            }
        }
        (record != *latest.tracked()).then(|| self.confirm(latest.change(Change::Tracked(record))))
    }
}

/// The objects that differ. With another template, one that comes or goes is part of that change.
fn changes(before: &Tracked, wanted: &Tracked, is_same_template: bool) -> Vec<String> {
    let mut changes = vec![];
    let mut note = |kind, name: &String, differs: Option<bool>, is_tracked_now| {
        let ending = match (differs, is_tracked_now) {
            (Some(true), _) => "",
            (None, true) if is_same_template => " (now tracked)",
            (None, false) if is_same_template => " (no longer tracked)",
            _ => return,
        };
        changes.push(format!("{kind} {name}{ending}"));
    };
    for (name, now) in &wanted.config_maps {
        let differs = before
            .config_maps
            .get(name)
            .map(|it| it.content != now.content);
        note(ContentKind::ConfigMap, name, differs, true);
    }
    for (name, now) in &wanted.secrets {
        let differs = |it: &SecretHash| it.hash != now.hash && !it.has_other_key_than(now);
        note(
            ContentKind::Secret,
            name,
            before.secrets.get(name).map(differs),
            true,
        );
    }
    for name in before
        .config_maps
        .keys()
        .filter(|it| !wanted.config_maps.contains_key(*it))
    {
        note(ContentKind::ConfigMap, name, None, false);
    }
    for name in before
        .secrets
        .keys()
        .filter(|it| !wanted.secrets.contains_key(*it))
    {
        note(ContentKind::Secret, name, None, false);
    }
    changes
}

/// The ConfigMaps that are as in the latest revision, and not as in the one that serves. Whoever
/// approves the next revision has to know that it brings them too.
fn tried_again(wanted: &Tracked, history: &History) -> Vec<String> {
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

fn read_of(reference: &ContentReference) -> Read {
    Read::Tracked(reference.kind, reference.name.clone())
}
