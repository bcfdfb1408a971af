//! Gives a rollout its deployer, once no earlier one can still be acting.

use chrono::SubsecRound;

use super::deployer::Loss;
use super::{Failure, Rollout};
use crate::api::{Attempt, Diagnosis, Fence, Phase, Replacement, Time, UnknownFields, keys};
use crate::plan::{Action, Change, Creation, EventReason, Plan, Refusal, SECOND, after, last_good};

/// How many times one attempt's deployer is replaced after being evicted or deleted.
const MAX_DISRUPTIONS: u32 = 3;

impl Rollout<'_> {
    pub(super) fn start_without_pod(&self) -> Plan {
        let Some(waiting) = self.wait_for_predecessors() else {
            return self.advance(Phase::Running, None);
        };
        // A finalizer can keep an earlier attempt's pod for ever.
        let spec = self.revision.spec().filter(|_| !self.revision.paused);
        let started = self.revision.attempt_started();
        let deadline = spec.map(|spec| after(started, spec.strategy.active_deadline()));
        if waiting.only_waits() && deadline.is_some_and(|at| self.now >= at) {
            let why = "ran past activeDeadlineSeconds while an earlier rollout's pods did not go";
            return self.fail(Failure::NoProgress(why));
        }
        waiting.and(Plan::wake(deadline))
    }

    pub(super) fn create_deployer(&self, deadline: Option<Time>) -> Plan {
        if self.revision.no_deployer {
            let annotation = keys::NO_DEPLOYER;
            let cause =
                format!("the annotation {annotation} leaves its deployer pod to something else");
            return self.record_why_there_is_no_pod(Diagnosis::new("foreign", cause));
        }
        if let Some(waiting) = self.wait_for_predecessors() {
            return waiting;
        }
        let creation = Creation::Deployer(self.revision.clone());
        if let Some(refusal) = self.seen.refusal_of(&creation) {
            let retry_at = next_try(refusal, deadline);
            if self.now < retry_at {
                let kind = if refusal.invalid {
                    Diagnosis::INVALID
                } else {
                    Diagnosis::REFUSED
                };
                let diagnosis = Diagnosis::new(kind, &refusal.message);
                return self
                    .record_why_there_is_no_pod(diagnosis)
                    .and(Plan::wake(retry_at));
            }
        }
        Plan::act(Action::Create(creation))
    }

    /// It is stored so that the timeout can give the cause, even if another process fires it.
    fn record_why_there_is_no_pod(&self, diagnosis: Diagnosis) -> Plan {
        let attempt = Attempt {
            trouble: Some(diagnosis),
            ..self.revision.attempt.clone()
        };
        self.record(attempt, vec![], vec![])
    }

    pub(super) fn replace_deployer(&self, loss: Loss) -> Plan {
        let (is_disruption, why) = match loss {
            Loss::Deleted => (true, "it was deleted"),
            Loss::Disrupted(why) => (true, why),
            Loss::ExpiredWhilePaused => (
                false,
                "it met its active deadline while the rollout was paused",
            ),
        };
        let attempt = &self.revision.attempt;
        let earlier = attempt
            .replacement
            .as_ref()
            .map_or(0, |previous| previous.disruptions);
        let disruptions = earlier.saturating_add(is_disruption.into());
        // Only the built-in deployer is known to be safe to run a second time.
        if !self.is_built_in() || disruptions > MAX_DISRUPTIONS {
            return self.fail(Failure::DeployerLost);
        }
        let attempt = Attempt {
            replacement: Some(Replacement {
                number: attempt.id().replacements.saturating_add(1),
                disruptions,
                wanted_at: self.now.trunc_subsecs(0),
                created: false,
                unknown: UnknownFields::default(),
            }),
            paused_at: None,
            paused_seconds: 0,
            trouble: None,
            ..attempt.clone()
        };
        let message = format!(
            "Replacing the deployer pod of {:?}: {why}",
            self.revision.id.name
        );
        let event = self.revision.event(EventReason::DeployerReplaced, &message);
        self.confirm_deployer(self.record(attempt, vec![], vec![event]))
    }

    /// At most one deployer acts for a config at a time, and never beside an earlier attempt's
    /// hook. Returns `None` once this rollout's deployer may start.
    fn wait_for_predecessors(&self) -> Option<Plan> {
        let (seen, revision) = (self.seen, self.revision);
        let mut waits = vec![];
        for sibling in seen.siblings(revision) {
            waits.extend(seen.still_acting(sibling, self.now));
            if sibling.phase.is_in_progress() {
                waits.push(Plan::idle());
            }
        }
        let retries = revision.attempt.retries;
        for job in seen
            .jobs_of(revision)
            .filter(|job| job.attempt_id.retries < retries)
        {
            waits.push(job.delete());
        }
        for pod in seen
            .rollout_pods(revision)
            .filter(|pod| pod.attempt_id.retries < retries)
        {
            waits.push(pod.clear_away(self.now));
        }
        waits.extend(self.fence_off_rollback());
        waits.into_iter().reduce(Plan::and)
    }

    /// The rollback after the last attempt may still have a write on its way. It would bring old
    /// pods back beside this attempt's, or take away pods that this attempt counts on. That write
    /// names a version of its revision, so writing to the revision first makes it fail with a 409.
    fn fence_off_rollback(&self) -> Vec<Plan> {
        let fence = Fence {
            revision: self.revision.number,
            retries: self.revision.attempt.retries,
        };
        if fence.retries == 0 {
            return vec![];
        }
        let siblings = self.seen.siblings(self.revision);
        let old = last_good(siblings.clone()).map(|old| old.number);
        siblings
            .filter(|sibling| Some(sibling.number) == old || sibling.replicas > 0)
            .filter(|sibling| sibling.fence != fence)
            .map(|sibling| sibling.change(Change::Fence(fence)))
            .collect()
    }
}

/// Tries get closer together as the deadline nears, so that quota that is freed in time is used.
fn next_try(refusal: &Refusal, deadline: Option<Time>) -> Time {
    let Some(deadline) = deadline else {
        return refusal.retry_at;
    };
    let half_of_the_rest = (deadline - refusal.at) / 2;
    after(refusal.at, half_of_the_rest.max(SECOND)).min(refusal.retry_at)
}
