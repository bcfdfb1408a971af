//! The ConfigMaps and Secrets that a policy tracks, and how they differ from a revision's record.

use chrono::TimeDelta;

use super::History;
use super::policy::Obstacle;
use crate::api::{
    ContentKind, ContentReference, MAX_TRACKED, Prerequisite, SecretHash, Template, Time, Track,
    Tracked, after,
};
use crate::observed::{Content, Observed, Read, TrackedObject};
use crate::plan::Plan;
use crate::text;

const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(15);
/// Past this many bytes, a record does without the hashes of each Secret's keys.
const MAX_RECORD: usize = 8 * 1024;

/// What the policy of this name tracks, if it tracks anything.
pub fn track_of<'a>(seen: &'a Observed, policy: Option<&str>) -> Option<&'a Track> {
    let policy = (seen.policy.as_ref()).filter(|it| Some(it.id.name.as_str()) == policy)?;
    let track = policy.spec.as_ref().ok()?.track.as_deref()?;
    Some(track).filter(|track| !track.is_empty())
}

pub fn references_in(track: &Track, template: &Template) -> Vec<ContentReference> {
    let mut references = track.references_in(template);
    // One more than the limit shows that it has been passed.
    references.truncate(MAX_TRACKED + 1);
    references
}

/// Adds those of `others` that name another object.
pub fn add_references(
    references: &mut Vec<ContentReference>,
    others: impl IntoIterator<Item = ContentReference>,
) {
    for other in others {
        let is_same = |it: &ContentReference| (it.kind, &it.name) == (other.kind, &other.name);
        if !references.iter().any(is_same) {
            references.push(other);
        }
    }
}

/// Each reference has its object, once that has been read.
#[derive(Clone, Default)]
pub struct TrackedObjects<'a>(pub Vec<(ContentReference, Option<&'a TrackedObject>)>);

impl<'a> TrackedObjects<'a> {
    pub fn of(seen: &'a Observed, references: Vec<ContentReference>) -> TrackedObjects<'a> {
        let with_object = |it: ContentReference| {
            let object = seen.tracked_object(it.kind, &it.name);
            (it, object)
        };
        TrackedObjects(references.into_iter().map(with_object).collect())
    }

    pub fn reads(&self) -> impl Iterator<Item = Read> {
        self.0.iter().map(|(it, _)| read_of(it))
    }

    /// Reads the objects that are not known. Until they are, nothing can be said of a change.
    pub fn read_unknown(&self, seen: &Observed) -> Option<Plan> {
        let unknown = self.0.iter().filter(|(_, object)| object.is_none());
        Plan::reading(seen, unknown.map(|(it, _)| read_of(it)))
    }

    /// Why no revision can be made. `has_copy` says whether pods can do without a ConfigMap.
    pub fn obstacle(&self, has_copy: impl Fn(&str) -> bool) -> Option<Obstacle> {
        if self.0.len() > MAX_TRACKED {
            let why = format!("the policy tracks more than {MAX_TRACKED} objects of the template");
            return Some(Obstacle::Lasting(why));
        }
        self.0.iter().find_map(|(reference, object)| {
            let ContentReference { kind, name, .. } = reference;
            let runs_from_copy = *kind == ContentKind::ConfigMap && has_copy(name);
            match &object.as_ref()?.content {
                Content::Missing if !reference.is_optional && !runs_from_copy => {
                    // kubectl may apply a workload just before its ConfigMap.
                    let why = format!("the tracked {kind} {name:?} does not exist");
                    Some(Obstacle::Passing(Prerequisite::TrackedObject, why))
                }
                Content::Refused(why) => Some(Obstacle::Lasting(format!(
                    "the tracked {kind} {name:?} cannot be read: {why}"
                ))),
                _ => None,
            }
        })
    }

    /// No watch says when the daemon is given the right to an object.
    pub fn read_again_at(&self, now: Time) -> Option<Time> {
        let mut objects = self.0.iter().filter_map(|(_, object)| *object);
        let is_refused = objects.any(|it| matches!(it.content, Content::Refused(_)));
        is_refused.then(|| after(now, READ_AGAIN_AFTER))
    }

    /// Gives `record` the Secrets as they are now. One that is in the way counts as unchanged.
    pub fn record_secrets(&self, record: &mut Tracked, before: &Tracked) {
        for (reference, object) in self.0.iter().filter(|it| it.0.kind == ContentKind::Secret) {
            let hash = match object.map(|object| &object.content) {
                Some(Content::Hash(hash)) => Some(hash.clone()),
                Some(Content::Missing) if reference.is_optional => Some(SecretHash::default()),
                _ => before.secrets.get(&reference.name).cloned(),
            };
            let entry = hash.map(|hash| (reference.name.clone(), hash));
            record.secrets.extend(entry);
        }
        if serde_json::json!(record).to_string().len() > MAX_RECORD {
            record.secrets.values_mut().for_each(|it| it.keys.clear());
        }
    }
}

fn read_of(reference: &ContentReference) -> Read {
    Read::Tracked(reference.kind, reference.name.clone())
}

/// The objects that differ. With another template, one that comes or goes is part of that change.
pub fn changes(before: &Tracked, wanted: &Tracked, is_same_template: bool) -> Vec<String> {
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
        let earlier = before.config_maps.get(name);
        let differs = earlier.map(|it| it.content != now.content);
        note(ContentKind::ConfigMap, name, differs, true);
    }
    for (name, now) in &wanted.secrets {
        let differs = |it: &SecretHash| it.hash != now.hash && !it.has_other_key_than(now);
        let earlier = before.secrets.get(name);
        note(ContentKind::Secret, name, earlier.map(differs), true);
    }
    let (config_maps, secrets) = (before.config_maps.keys(), before.secrets.keys());
    for name in config_maps.filter(|it| !wanted.config_maps.contains_key(*it)) {
        note(ContentKind::ConfigMap, name, None, false);
    }
    for name in secrets.filter(|it| !wanted.secrets.contains_key(*it)) {
        note(ContentKind::Secret, name, None, false);
    }
    changes
}

/// Says so if a refused release came with an edit of a ConfigMap of which its pods had no copy.
pub fn not_rolled_back(history: &History) -> Option<String> {
    let refused = history.latest().filter(|it| it.is_refused())?;
    let serving = history.serving()?.tracked();
    let edited = refused.tracked().config_maps.iter().filter(|(name, it)| {
        let before = serving.config_maps.get(*name);
        it.copy == **name && before.is_some_and(|before| before.content != it.content)
    });
    let names = Vec::from_iter(edited.map(|(name, _)| text::quote(name))).join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "the content of the ConfigMap {names} was not rolled back, so any pod that starts now reads it; revert that edit"
        )
    })
}
