//! Everything that one decision about a config looks at.

use std::sync::Arc;

use super::due::{self, Wanted};
use super::images::Images;
use super::tracking::Tracking;
use crate::api::{Cause, Fingerprint, Spec, Time};
use crate::core::admission::{self, Unready};
use crate::core::refused::Refused;
use crate::core::standing::Hold;
use crate::core::{History, Situation, policy};
use crate::observed::{Config, Observed, Read};

pub struct Reconcile<'a> {
    /// The config as the core sees it.
    pub situation: &'a Situation<'a>,
    pub seen: &'a Observed,
    pub config: &'a Arc<Config>,
    pub spec: &'a Spec,
    pub history: &'a History<'a>,
    pub images: &'a Images<'a>,
    pub tracking: &'a Tracking<'a>,
    pub now: Time,
}

impl<'a> Reconcile<'a> {
    /// The number and the cause of the revision that should exist and does not.
    pub fn due(&self) -> Option<(u64, Cause)> {
        let wanted = Wanted {
            content_has_changed: !self.tracking.next.changed.is_empty(),
            is_tracking: self.tracking.is_involved(),
            is_refused: self.refused().is_some(),
            ..self.images.wanted()
        };
        due::due(self.config, self.spec, self.history.latest(), wanted)
    }

    /// Present while a revision is due that has to wait for edits of other objects. The time is in
    /// the status, so that a new leader neither waits again nor cuts the wait short.
    pub fn due_since(&self) -> Option<Time> {
        let may_wait = self.awaits_policy_edit() || self.situation.workload.after.is_some();
        if !may_wait || self.due().is_none() {
            return None;
        }
        let status = &self.config.status;
        let is_current = status.observed_generation == self.config.generation
            && status.latest_version >= self.history.latest_number();
        let stored = status.due_since.filter(|_| is_current);
        Some(stored.map_or(self.now, |at| at.min(self.now)))
    }

    /// Tracking has a longer wait of its own.
    pub fn awaits_policy_edit(&self) -> bool {
        self.config.policy().is_some()
            && self.history.latest().is_some()
            && !self.tracking.is_involved()
    }

    /// Its own policy's, or its namespace's.
    pub fn policy_name(&self) -> Option<&'a str> {
        policy::name(self.seen, self.situation.workload)
    }

    pub fn refused(&self) -> Option<&'a Refused<'a>> {
        self.tracking.refused.as_ref()
    }

    /// The template that the next revision gets.
    pub fn next_template(&self) -> Fingerprint {
        match self.tracking.other_template() {
            Some(stand_in) => stand_in.template,
            None => self.images.wanted().template,
        }
    }

    /// A paused config waits for no tag.
    pub fn moving_tag(&self) -> Option<Hold> {
        self.images.moving(self.now).filter(|_| !self.spec.paused)
    }

    pub fn unready_policy(&self) -> Option<Unready> {
        admission::unready_policy(self.situation, self.tracking.obstacle())
    }

    /// What a write rests on if it acts on the spec. A stale copy of the config, its streams or its
    /// tracked objects would roll an older template, image or content out again.
    pub fn reads_of_spec(&self) -> Vec<Read> {
        let mut streams = self.config.sources();
        streams.retain(|stream| self.seen.source(stream).is_some());

        let reads = [Read::Config]
            .into_iter()
            .chain(streams.into_iter().map(Read::Stream));
        reads.chain(self.tracking.reads_of_content()).collect()
    }
}
