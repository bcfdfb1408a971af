//! A config's tracked objects as they are now, and the reads that tell.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::api::{
    ContentKind, ContentReference, MAX_TRACKED, Prerequisite, Time, Track, TrackedConfigMap, after,
};
use crate::config::refused::Refused;
use crate::core::policy::Obstacle;
use crate::observed::{Config, Content, Observed, Read, Revision, TrackedObject};
use crate::plan::{NextContent, Plan};

const READ_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(15);

/// How a config's tracked objects stand.
pub struct Tracking<'a> {
    pub seen: &'a Observed,
    pub config: &'a Arc<Config>,
    pub latest: Option<&'a Revision>,
    /// Each has its object, once that has been read.
    pub references: Vec<(ContentReference, Option<&'a TrackedObject>)>,
    /// Present while the spec asks for a release that has been refused.
    pub refused: Option<Refused<'a>>,
    pub next: NextContent,
}

pub fn track_of(seen: &Observed) -> Option<&Track> {
    let name = seen.config.as_ref()?.policy()?;
    let policy = seen.policy.as_ref().filter(|it| it.id.name == name)?;
    let track = policy.spec.as_ref().ok()?.track.as_deref()?;
    Some(track).filter(|track| !track.is_empty())
}

impl<'a> Tracking<'a> {
    /// The revision whose template counts in place of the spec's, if that is refused.
    pub fn other_template(&self) -> Option<&'a Revision> {
        self.refused.as_ref()?.other_template()
    }

    pub fn is_missing(&self, kind: ContentKind, name: &str) -> bool {
        let object = self.seen.tracked_object(kind, name);
        object.is_some_and(|it| it.content == Content::Missing)
    }

    /// Whether the policy tracks something, or the latest revision was made while it did.
    pub fn is_involved(&self) -> bool {
        track_of(self.seen).is_some() || self.latest.is_some_and(|it| it.tracked.is_some())
    }

    /// Reads the objects that are not known. Until they are, nothing can be said of a change.
    pub fn reads(&self) -> Option<Plan> {
        if let Some(stand_in) = self.other_template().filter(|_| self.is_involved())
            && self.seen.frozen_spec(stand_in).is_none()
        {
            return Some(Plan::read(Read::FrozenSpec(stand_in.id.name.clone())));
        }
        let unknown = self.references.iter().filter(|(_, it)| it.is_none());
        Plan::reading(self.seen, unknown.map(|(it, _)| read_of(it)))
    }

    /// Every tracked object and the policy. A write that rolls content out rests on these.
    pub fn reads_of_content(&self) -> impl Iterator<Item = Read> {
        let policy = self.config.policy().filter(|_| self.is_involved());
        let of_objects = self.references.iter().map(|(it, _)| read_of(it));
        of_objects.chain(policy.map(|name| Read::Policy(name.to_owned())))
    }

    /// Why no revision can be made.
    pub fn obstacle(&self) -> Option<Obstacle> {
        if self.references.len() > MAX_TRACKED {
            let why = format!("the policy tracks more than {MAX_TRACKED} objects of the template");
            return Some(Obstacle::Lasting(why));
        }
        let frozen = self
            .other_template()
            .and_then(|it| self.seen.frozen_spec(it));
        if let Some(Err(why)) = frozen {
            return Some(Obstacle::Lasting(why));
        }
        self.references.iter().find_map(|(reference, object)| {
            let ContentReference { kind, name, .. } = reference;
            let entry = self.next.tracked.config_maps.get(name);
            let runs_from_copy = *kind == ContentKind::ConfigMap
                && entry.is_some_and(TrackedConfigMap::has_outlived_source);
            match &object.as_ref()?.content {
                Content::Missing if !reference.is_optional && !runs_from_copy => {
                    // kubectl may apply a config just before its ConfigMap.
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
        let mut objects = self.references.iter().filter_map(|(_, object)| *object);
        let is_refused = objects.any(|it| matches!(it.content, Content::Refused(_)));
        is_refused.then(|| after(now, READ_AGAIN_AFTER))
    }
}

fn read_of(reference: &ContentReference) -> Read {
    Read::Tracked(reference.kind, reference.name.clone())
}
