//! What a rollout does while the application is down.
//!
//! Steps protect users from the new revision by keeping them on the old one. If the old one cannot
//! serve, the same steps only delay the fix.

use chrono::TimeDelta;

use super::record;
use crate::api::{FULL_WEIGHT, Step, StepsRun, Time, after};
use crate::core::diagnosis;
use crate::core::strategy::context::{Break, Continue, Flow, StrategyRun};
use crate::observed::{Observed, Pod, Read, Revision, WorkloadSpec, last_good};
use crate::plan::EventReason;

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

pub fn is_in_outage(rollout: &StrategyRun) -> bool {
    outage_at(rollout).is_some_and(|at| rollout.now >= at)
}

/// When the serving revision will have been down for long enough to call it an outage.
pub fn outage_at(rollout: &StrategyRun) -> Option<Time> {
    let old = serving_revision_if_down(rollout.seen, rollout.new)?;
    let pods = rollout.seen.live_pods(old);
    let of_pods = pods.map(|pod| given_up_at(rollout.spec, pod));
    of_pods.max().or_else(|| {
        // Its pods cannot even be created, so only the workload's status has a time.
        let reported = rollout.workload?.reported;
        let has_noticed = old.pod_refusal.is_some() && !reported.is_available;
        let since = reported.availability_since.filter(|_| has_noticed)?;
        Some(after(since, DOWN_FOR))
    })
}

/// A pod that is only slow to start gets as long as a rollout would give it. Otherwise every
/// release just after a scale-up from 0 would skip its steps, if the application starts slowly.
fn given_up_at(spec: &WorkloadSpec, pod: &Pod) -> Time {
    let started = pod.started.unwrap_or(pod.created);
    let unready_since = pod.detail.as_ref().and_then(|it| it.unready_since);
    let unready_since = unready_since.unwrap_or(started).max(started);
    let has_been_ready = pod.ready || unready_since > after(started, FIRST_REPORT_WITHIN);
    if has_been_ready || diagnosis::cannot_run(pod) {
        return after(unready_since, DOWN_FOR);
    }
    after(started, spec.strategy.startup_allowance().max(DOWN_FOR))
}

/// From when the rollout skips steps, if the serving revision stays down.
///
/// A canary that already has weight must have stayed ready for as long. If both revisions were
/// down, the cause is something that they share, and the canary merely recovered first.
pub fn skips_steps_at(rollout: &StrategyRun, run: &StepsRun) -> Option<Time> {
    let new = rollout.new;
    let outage_at = outage_at(rollout).filter(|_| run.weight < FULL_WEIGHT)?;
    if run.weight == 0 || !run.skipped_in_outage.is_empty() {
        return Some(outage_at).filter(|_| !new.is_down());
    }
    let ready_since = rollout.seen.live_pods(new).filter_map(|it| it.ready_since);
    Some(outage_at.max(after(ready_since.min()?, DOWN_FOR)))
}

pub fn skip_steps_in_outage(rollout: &StrategyRun, run: &StepsRun) -> Flow {
    let is_due = skips_steps_at(rollout, run).is_some_and(|at| rollout.now >= at);
    let next_needed = first_step_needed(run);
    let Some(old) = rollout.old.filter(|_| is_due && next_needed > run.position) else {
        return Continue(());
    };
    let mut next = run.clone();
    next.skipped_in_outage.extend(run.position..next_needed);
    next.position = next_needed;
    let message = format!(
        "Rollout of {:?} skips from {} to {}, because the application is down: {:?} has had no \
         available pod for {}s",
        rollout.new.id.name,
        run.place(),
        next.place(),
        old.id.name,
        DOWN_FOR.num_seconds(),
    );
    let notice = EventReason::StepsSkipped.event(rollout.new, &message);
    let plan = record::enter(rollout, next, vec![notice]);
    // A cache that has missed the old revision's recovery would let the release out unjudged.
    Break(plan.resting_on([Read::Revisions, Read::AppPods]).into())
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
            Step::Approval(_) | Step::Hook(_) => return last_weight.unwrap_or(index),
            // These are skipped.
            Step::Wait(_) | Step::Analysis(_) => {}
        }
    }
    run.steps.len()
}
