//! Everything that one decision about a Deployment looks at.

use std::sync::Arc;

use super::due::Asked;
use super::join;
use super::tracking::Tracking;
use crate::api::TemplatePrints;
use crate::core::standing::{Hold, HoldKind};
use crate::core::{Situation, admission, policy};
use crate::observed::{Deployment, Kind, ReplicaSet, Revision};

pub struct Guard<'a> {
    /// The Deployment as the core sees it.
    pub situation: &'a Situation<'a>,
    pub deployment: &'a Arc<Deployment>,
    pub asked: Asked<'a>,
    pub tracking: Tracking<'a>,
}

impl<'a> Guard<'a> {
    pub fn of(situation: &'a Situation<'a>, deployment: &'a Arc<Deployment>) -> Guard<'a> {
        let asked = Asked::of(deployment, &situation.history);
        Guard {
            situation,
            deployment,
            tracking: Tracking::of(situation, &asked),
            asked,
        }
    }

    /// Whether its annotation or its namespace's label asks for a policy.
    pub fn has_policy(&self) -> bool {
        policy::name(self.situation.seen, self.situation.workload).is_some()
    }

    pub fn sets(&self) -> impl Iterator<Item = &'a ReplicaSet> + Clone + use<'a> {
        join::sets_of(self.situation.seen)
    }

    /// If several have this template, the one that is in use.
    pub fn set_with(&self, prints: TemplatePrints) -> Option<&'a ReplicaSet> {
        let equal = self.sets().filter(|set| set.prints == prints);
        equal.max_by_key(|set| {
            (
                set.replicas,
                self.run_of(set).map(|it| it.number),
                &set.hash,
            )
        })
    }

    /// The one that Kubernetes takes for the Deployment's current ReplicaSet.
    pub fn current_set(&self) -> Option<&'a ReplicaSet> {
        self.set_with(self.deployment.prints)
    }

    pub fn run_of(&self, set: &ReplicaSet) -> Option<&'a Revision> {
        join::run_of(self.situation.seen, &set.hash)
    }

    pub fn is_rolling_out(&self) -> bool {
        self.situation.history.is_rolling_out()
    }

    /// The run that serves, if no rollout is under way and no other run has pods.
    pub fn sole_run(&self) -> Option<&'a Revision> {
        let history = &self.situation.history;
        let serving = history.serving().filter(|_| !self.is_rolling_out())?;
        let mut others = history.iter().filter(|it| it.number != serving.number);
        others.all(Revision::is_empty).then_some(serving)
    }

    /// Whether tracked content has changed, and the template has yet to be edited for it.
    pub fn is_restart_due(&self) -> bool {
        !self.asked.is_due && !self.has_nothing_to_restart() && !self.tracking.changed().is_empty()
    }

    /// After a first release has been cancelled, there is nothing that a restart could bring back.
    pub fn has_nothing_to_restart(&self) -> bool {
        self.asked.refused.is_some() && self.situation.history.serving().is_none()
    }

    /// Whether no release is due and the spec's own template serves alone, as Kubernetes would have it.
    pub fn is_at_rest(&self) -> bool {
        let has_no_change =
            !self.asked.is_due && !self.is_restart_due() && self.asked.refused.is_none();
        has_no_change && self.sole_run().is_some() && self.current_set().is_some()
    }

    pub fn unready_policy(&self) -> Option<admission::Unready> {
        admission::unready_policy(self.situation, self.tracking.obstacle())
    }

    /// Present if the daemon cannot see the runs or the sets, as after an upgrade of its image alone.
    pub fn lacks_means(&self) -> Option<Hold> {
        let seen = self.situation.seen;
        let why = seen
            .why_unavailable(Kind::Run)
            .or(seen.why_unavailable(Kind::ReplicaSet))
            // Its namespace may name a policy, so it must not be handed back.
            .or(seen
                .why_unavailable(Kind::Namespace)
                .filter(|_| !self.has_policy()))?;
        let message =
            format!("it is not guarded, because {why}; install rolloutd's manifests again");
        Some(Hold::new(HoldKind::Unguarded, message))
    }
}
