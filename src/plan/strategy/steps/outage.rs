//! What a rollout does while the application is down.
//!
//! Steps protect users from the new revision by keeping them on the old one. If the old one cannot
//! serve, the same steps only keep its cure from them.

use std::ops::ControlFlow::{Break, Continue};

use chrono::TimeDelta;

use crate::api::{ConditionKind, DEFAULT_TIMEOUT_SECONDS, FULL_WEIGHT, Spec, Step, StepsRun, Time};
use crate::plan::strategy::{Flow, StrategyRun};
use crate::plan::{EventReason, Observed, Pod, Read, Revision, after, diagnosis, last_good};

/// How long a revision may be without a ready pod before a rollout acts on that.
pub(super) const DOWN_FOR: TimeDelta = TimeDelta::seconds(60);
/// The kubelet first reports that a pod is not ready within this time of taking the pod on.
const FIRST_REPORT_WITHIN: TimeDelta = TimeDelta::seconds(2);

/// The serving revision, if it should have pods and no revision before `new` has a ready one.
pub fn serving_revision_if_down<'a>(seen: &'a Observed, new: &'a Revision) -> Option<&'a Revision> {
    let has_no_ready_pod = |it: &Revision| it.counts.current && it.counts.ready == 0;
    let old = last_good(seen.siblings(new))?;
    (old.replicas > 0 && seen.siblings(new).all(has_no_ready_pod)).then_some(old)
}

/// How long a pod is given to start. A rollout without a timeout still must not wait for ever on
/// the way back to a revision that works.
pub(super) fn startup_allowance(spec: &Spec) -> TimeDelta {
    let default = TimeDelta::seconds(DEFAULT_TIMEOUT_SECONDS);
    spec.strategy.timeout().unwrap_or(default)
}

impl StrategyRun<'_> {
    pub(super) fn is_in_outage(&self) -> bool {
        self.outage_at().is_some_and(|at| self.now >= at)
    }

    /// When the serving revision will have been down for long enough to call it an outage.
    pub(super) fn outage_at(&self) -> Option<Time> {
        let old = serving_revision_if_down(self.seen, self.new)?;
        let of_pods = self.seen.live_pods(old).map(|pod| self.given_up_at(pod));
        of_pods.max().or_else(|| {
            // Its pods cannot even be created, so only the config's status has a time.
            let status = &self.seen.config.as_ref()?.status;
            let available = status.condition(ConditionKind::Available)?;
            let has_noticed =
                old.pod_refusal.is_some() && !status.is_true(ConditionKind::Available);
            let since = available.last_transition_time.filter(|_| has_noticed)?;
            Some(after(since, DOWN_FOR))
        })
    }

    /// A pod that is only slow to start gets as long as a rollout would give it. Otherwise every
    /// release just after a scale-up from 0 would skip its steps, if the application starts slowly.
    fn given_up_at(&self, pod: &Pod) -> Time {
        let started = pod.started.unwrap_or(pod.created);
        let unready_since = pod.detail.as_ref().and_then(|it| it.unready_since);
        let unready_since = unready_since.unwrap_or(started).max(started);
        let has_been_ready = pod.ready || unready_since > after(started, FIRST_REPORT_WITHIN);
        if has_been_ready || diagnosis::cannot_run(pod) {
            return after(unready_since, DOWN_FOR);
        }
        after(started, startup_allowance(self.spec).max(DOWN_FOR))
    }

    /// From when the rollout skips steps, if the serving revision stays down.
    ///
    /// A canary that already has weight must have stayed ready for as long. If both revisions were
    /// down, the cause is something that they share, and the canary merely recovered first.
    pub(super) fn skips_steps_at(&self, run: &StepsRun) -> Option<Time> {
        let outage_at = self.outage_at().filter(|_| run.weight < FULL_WEIGHT)?;
        if run.weight == 0 || !run.skipped_in_outage.is_empty() {
            return Some(outage_at).filter(|_| !self.new.is_down());
        }
        let ready_since = self
            .seen
            .live_pods(self.new)
            .filter_map(|it| it.ready_since);
        Some(outage_at.max(after(ready_since.min()?, DOWN_FOR)))
    }

    pub(super) fn skip_steps_in_outage(&self, run: &StepsRun) -> Flow {
        let is_due = self.skips_steps_at(run).is_some_and(|at| self.now >= at);
        let next_needed = first_step_needed(run);
        let Some(old) = self.old.filter(|_| is_due && next_needed > run.position) else {
            return Continue(());
        };
        let mut next = run.clone();
        next.skipped_in_outage.extend(run.position..next_needed);
        next.position = next_needed;
        let message = format!(
            "Rollout of {:?} skips from {} to {}, because the application is down: {:?} has had no \
             available pod for {}s",
            self.new.id.name,
            run.place(),
            next.place(),
            old.id.name,
            DOWN_FOR.num_seconds(),
        );
        let notice = self.new.event(EventReason::StepsSkipped, &message);
        let plan = self.enter(next, vec![notice]);
        // A cache that has missed the old revision's recovery would let the release out unjudged.
        let plan = self.seen.confirm(Read::AppPods, plan);
        Break(self.seen.confirm(Read::Revisions, plan).into())
    }
}

/// The index of the first step that an outage does not skip. Approvals and hooks still hold, and
/// the weight before one is still set, so that there are new pods for it to test.
fn first_step_needed(run: &StepsRun) -> usize {
    if run.awaits_approval() {
        return run.position;
    }
    let mut last_weight = None;
    for (index, step) in run.steps.iter().enumerate().skip(run.position) {
        match step {
            Step::SetWeight {
                weight: FULL_WEIGHT,
                ..
            } => return index,
            Step::SetWeight { .. } => last_weight = Some(index),
            Step::Approval | Step::Hook(_) => return last_weight.unwrap_or(index),
            Step::Wait(_) | Step::Analysis(_) => {}
        }
    }
    run.steps.len()
}
