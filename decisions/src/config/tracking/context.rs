//! A config's tracked objects as they are now, and the reads that tell.

use std::sync::Arc;

use crate::api::{ContentKind, Track, TrackedConfigMap};
use crate::core::policy::Obstacle;
use crate::core::refused::Refused;
use crate::core::tracked::{self, TrackedObjects};
use crate::observed::{Config, Content, Observed, Read, Revision};
use crate::plan::{NextContent, Plan};

/// How a config's tracked objects stand.
#[derive(Clone)]
pub struct Tracking<'a> {
    pub seen: &'a Observed,
    pub config: &'a Arc<Config>,
    pub latest: Option<&'a Revision>,
    pub objects: TrackedObjects<'a>,
    /// Present while the spec asks for a release that has been refused.
    pub refused: Option<Refused<'a>>,
    /// The revision that the next one restarts, while the spec's release waits for its turn.
    pub restarts: Option<&'a Revision>,
    pub next: NextContent,
}

pub fn track_of(seen: &Observed) -> Option<&Track> {
    tracked::track_of(seen, seen.config.as_ref()?.policy())
}

impl<'a> Tracking<'a> {
    /// The revision whose template counts in place of the spec's, if that is refused or has to wait.
    pub fn other_template(&self) -> Option<&'a Revision> {
        (self.restarts).or_else(|| self.refused.as_ref()?.other_template())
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
        self.objects.read_unknown(self.seen)
    }

    /// Every tracked object and the policy. A write that rolls content out rests on these.
    pub fn reads_of_content(&self) -> impl Iterator<Item = Read> {
        let policy = self.config.policy().filter(|_| self.is_involved());
        self.objects
            .reads()
            .chain(policy.map(|name| Read::Policy(name.to_owned())))
    }

    /// Why no revision can be made.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let frozen = self
            .other_template()
            .and_then(|it| self.seen.frozen_spec(it));
        if let Some(Err(why)) = frozen {
            return Some(Obstacle::Lasting(why));
        }
        self.objects.obstacle(|name| {
            let entry = self.next.tracked.config_maps.get(name);
            entry.is_some_and(TrackedConfigMap::has_outlived_source)
        })
    }
}
