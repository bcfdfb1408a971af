//! Keeps an autoscaler from taking capacity away while a route splits the requests.
//!
//! It multiplies its ratio by the number of pods that it sees. With the pods of both revisions in
//! sight, a target on memory would scale up without end, so it is shown one revision. That has only
//! a part of the load, and so the autoscaler lowers `replicas` although no pod is spare.

use super::Reconcile;
use crate::api::{FULL_WEIGHT, Router, StepsRun};
use crate::plan::traffic::State;
use crate::plan::{Action, Amendment, Plan, Revision};

impl Reconcile<'_> {
    /// The one revision that `status.selector` should name, while a policy runs more pods than
    /// `replicas`.
    pub(super) fn revision_for_autoscalers(&self) -> Option<u64> {
        let is_split = |run: &StepsRun| {
            run.router == Router::Pods && !run.steps.is_empty() && run.weight < FULL_WEIGHT
        };
        if self.spec.replicas == 1 && self.running_steps().is_some_and(is_split) {
            return Some(self.history.serving()?.number);
        }
        self.routing.busiest()
    }

    /// The size that a rollout goes by.
    pub(super) fn replicas_for(&self, rollout: &Revision) -> u32 {
        let before = rollout
            .desired
            .filter(|_| self.may_have_misled_autoscaler(rollout));
        self.spec.replicas.max(before.unwrap_or(0))
    }

    /// Once one revision has all the load again, the autoscaler finds its pods at their target, and
    /// would leave `replicas` too low until they had gone. So this puts it back.
    pub(super) fn restore_replicas(&self) -> Option<Plan> {
        let State::Draining { serving } = self.routing.state() else {
            return None;
        };
        let is_due = self.may_have_misled_autoscaler(self.history.latest()?)
            && !serving.phase.is_in_progress()
            && serving.replicas > self.spec.replicas
            && self.seen.refusal_to_write(&self.config.id).is_none();
        is_due.then(|| {
            Plan::act(Action::Amend {
                config: self.config.clone(),
                amendments: vec![Amendment::Replicas(serving.replicas)],
            })
        })
    }

    fn may_have_misled_autoscaler(&self, rollout: &Revision) -> bool {
        let has_split = |run: &StepsRun| run.router == Router::Route && run.weight > 0;
        self.config.is_autoscaled
            && self.spec.replicas > 0
            && rollout.steps().is_some_and(has_split)
    }
}
