//! Gives a rollout its deployer, once no earlier one can still be acting.

use chrono::SubsecRound;

use super::context::Rollout;
use super::deployer::{self, Loss};
use super::failure::Failure;
use super::transitions;
use crate::api::{Attempt, AttemptId, Diagnosis, Fence, Phase, Replacement, SECOND, Time, after};
use crate::core::removal::{delete_job, remove_pod, still_acting};
use crate::core::{freeze, policy};
use crate::observed::{Kind, NO_DEPLOYER, Read, Refusal, Revision, last_good};
use crate::plan::{Action, Change, Creation, EventReason, Plan};

/// How many times one attempt's deployer is replaced after being evicted or deleted.
const MAX_DISRUPTIONS: u32 = 3;

/// `rolloutd retry` refuses by itself, but `oc` writes the phase directly.
pub fn refuse_frozen_retry(rollout: &Rollout) -> Option<Plan> {
    let (seen, revision) = (rollout.seen, rollout.revision);
    if revision.attempt.retries == 0 {
        return None;
    }
    let why = freeze::hold_on_retry(seen, revision, rollout.now)?.message;
    // The user may have ended the freeze, or let this revision through, a moment ago.
    let freezes = (seen.why_unavailable(Kind::Freeze).is_none()).then_some(Read::Freezes);
    let reads = policy::reads(seen).chain(freezes);
    Some(transitions::fail(rollout, Failure::Freeze(&why)).resting_on(reads))
}

pub fn start_without_pod(rollout: &Rollout) -> Plan {
    let Some(waiting) = wait_for_predecessors(rollout) else {
        return transitions::advance(rollout, Phase::Running, None);
    };
    // A finalizer can keep an earlier attempt's pod for ever.
    let spec = rollout.revision.spec().filter(|_| !rollout.revision.paused);
    let started = rollout.revision.attempt_started();
    let deadline = spec.map(|spec| after(started, spec.strategy.active_deadline()));
    if waiting.only_waits() && deadline.is_some_and(|at| rollout.now >= at) {
        let why = "ran past activeDeadlineSeconds while an earlier rollout's pods did not go";
        return transitions::fail(rollout, Failure::NoProgress(why));
    }
    waiting.and(Plan::wake(deadline))
}

pub fn create_deployer(rollout: &Rollout, deadline: Option<Time>) -> Plan {
    if rollout.revision.no_deployer {
        let cause =
            format!("the annotation {NO_DEPLOYER} leaves its deployer pod to something else");
        return record_why_there_is_no_pod(rollout.revision, Diagnosis::new("foreign", cause));
    }
    if let Some(waiting) = wait_for_predecessors(rollout) {
        return waiting;
    }
    let creation = Creation::Deployer(rollout.revision.clone());
    if let Some(refusal) = rollout.seen.refusal_of(&creation.key()) {
        let retry_at = next_try(refusal, deadline);
        if rollout.now < retry_at {
            let kind = if refusal.invalid {
                Diagnosis::INVALID
            } else {
                Diagnosis::REFUSED
            };
            let diagnosis = Diagnosis::new(kind, &refusal.message);
            return record_why_there_is_no_pod(rollout.revision, diagnosis)
                .and(Plan::wake(retry_at));
        }
    }
    Plan::act(Action::Create(creation))
}

/// It is stored so that the timeout can give the cause, even if another process fires it.
fn record_why_there_is_no_pod(revision: &Revision, diagnosis: Diagnosis) -> Plan {
    let attempt = Attempt {
        trouble: Some(diagnosis),
        ..revision.attempt.clone()
    };
    transitions::record(revision, attempt, vec![], vec![])
}

pub fn replace_deployer(rollout: &Rollout, loss: Loss) -> Plan {
    let why = match loss {
        Loss::Deleted => "it was deleted",
        Loss::Disrupted(why) => why,
        Loss::ExpiredWhilePaused => "it met its active deadline while the rollout was paused",
    };
    let is_disruption = !matches!(loss, Loss::ExpiredWhilePaused);
    let (name, attempt) = (&rollout.revision.id.name, &rollout.revision.attempt);
    let earlier = attempt.replacement.as_ref().map_or(0, |it| it.disruptions);
    let disruptions = earlier.saturating_add(is_disruption.into());
    // Only the built-in deployer is known to be safe to run a second time.
    if !deployer::is_built_in(rollout.revision) || disruptions > MAX_DISRUPTIONS {
        return transitions::fail(rollout, Failure::DeployerLost);
    }
    let attempt = Attempt {
        replacement: Some(Replacement {
            number: attempt.id().replacements.saturating_add(1),
            disruptions,
            wanted_at: rollout.now.trunc_subsecs(0),
            created: false,
        }),
        paused_at: None,
        paused_seconds: 0,
        trouble: None,
        ..attempt.clone()
    };
    let message = format!("Replacing the deployer pod of {name:?}: {why}");
    let event = EventReason::DeployerReplaced.event(rollout.revision, &message);
    transitions::record(rollout.revision, attempt, vec![], vec![event])
        .resting_on(transitions::read_of_deployer(rollout.revision))
}

/// At most one deployer acts for a workload at a time, and never beside an earlier attempt's
/// hook. Returns `None` once this rollout's deployer may start.
fn wait_for_predecessors(rollout: &Rollout) -> Option<Plan> {
    let (seen, revision) = (rollout.seen, rollout.revision);
    let mut waits = vec![];
    for sibling in seen.siblings(revision) {
        waits.extend(still_acting(seen, sibling, rollout.now));
        if sibling.phase.is_in_progress() {
            waits.push(Plan::idle());
        }
    }
    let is_earlier = |attempt: AttemptId| attempt.retries < revision.attempt.retries;
    let (jobs, pods) = (seen.jobs_of(revision), seen.rollout_pods(revision));
    waits.extend(jobs.filter(|it| is_earlier(it.attempt_id)).map(delete_job));
    for pod in pods.filter(|it| is_earlier(it.attempt_id)) {
        waits.push(remove_pod(pod, rollout.now));
    }
    waits.extend(fence_off_rollback(rollout));
    waits.into_iter().reduce(Plan::and)
}

/// The rollback after the last attempt may still have a write on its way. It would bring old
/// pods back beside this attempt's, or take away pods that this attempt counts on. That write
/// names a version of its revision, so writing to the revision first makes it fail with a 409.
fn fence_off_rollback(rollout: &Rollout) -> Vec<Plan> {
    let fence = Fence {
        revision: rollout.revision.number,
        retries: rollout.revision.attempt.retries,
    };
    if fence.retries == 0 {
        return vec![];
    }
    let siblings = rollout.seen.siblings(rollout.revision);
    let old = last_good(siblings.clone()).map(|old| old.number);
    siblings
        .filter(|sibling| Some(sibling.number) == old || sibling.replicas > 0)
        .filter(|sibling| sibling.fence != fence)
        .map(|sibling| Plan::change(sibling, Change::Fence(fence)))
        .collect()
}

/// Tries get closer together as the deadline nears, so that quota that is freed in time is used.
fn next_try(refusal: &Refusal, deadline: Option<Time>) -> Time {
    let Some(deadline) = deadline else {
        return refusal.retry_at;
    };
    let half_of_the_rest = (deadline - refusal.at) / 2;
    after(refusal.at, half_of_the_rest.max(SECOND)).min(refusal.retry_at)
}
