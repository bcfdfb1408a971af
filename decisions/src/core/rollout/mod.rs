//! The rollout state machine: New → Pending → Running → Complete or Failed.
//!
//! This is the only code that moves a phase. It looks at a revision and its pods, so it runs
//! even while their workload cannot be read.
//!
//! A deadline limits how long a deployer pod may take to be created and to start. It is the
//! `timeoutSeconds` of the strategy's own type, or 600 s for Custom. Absent means 600 s, and 0
//! means none. It counts from the revision's creation, from a retry, or from when a replacement
//! deployer was wanted. A pause does not count. Those times are stored, so a restart does not move
//! it. A rollout with no deployer pod has no such deadline, only its strategy's limit on time
//! without progress.
//!
//! Stored times are cut to the second, so the deadline is one second later than their sum, which
//! keeps it from being early. A timer fires it within 0.25 s. So the rollout fails at most 1.25 s
//! late, unless the API server is saturated.
//!
//! The write that sets Failed also closes the attempt. A retry, by `rolloutd` or `oc`, sets the
//! phase back to New. The daemon then opens a fresh attempt, with its own deadline and no hook
//! outcomes. Each deployer and hook pod names its attempt. So the status of an earlier attempt's
//! pod is ignored, and a pod from a later attempt shows that the cached revision is stale.

mod approval;
mod cleanup;
mod context;
mod culprit;
mod deadline;
mod deployer;
mod failure;
mod missing_image;
mod podless;
mod start;
#[cfg(test)]
mod tests;
mod transitions;

use cleanup::{clean_up, end_sidecars};
use context::Rollout;
pub use deadline::deadline;
use deadline::{give_up_at, is_pause_unrecorded};
use deployer::Deployer::*;
use deployer::deployer;
pub use deployer::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS, EXIT_TERMINATED};
use failure::Failure;
use missing_image::{
    abandoned_deployer, go_on_without_pod, why_image_is_not_pulled, why_image_is_refused,
};
use podless::{ask_about_gates, run_strategy};
use start::{create_deployer, refuse_frozen_retry, replace_deployer, start_without_pod};
pub use transitions::supersede;
use transitions::{
    advance, close_attempt, complete, fail, finish_cancelling, open_attempt, record_pause,
};

use super::gates;
use super::removal::remove_pod;
use crate::api::{Phase, SECOND, Time, after};
use crate::observed::{Frozen, Observed, Revision};
use crate::plan::Plan;

/// Decides for each revision of one workload.
pub fn next(seen: &Observed, now: Time) -> Plan {
    let revisions = seen.revisions.iter().filter(|revision| !revision.deleting);
    let decide = |revision| {
        let rollout = &Rollout {
            seen,
            revision,
            now,
        };
        let plan = read_if_stale(seen, revision).unwrap_or_else(|| transition(rollout));
        plan.and(end_sidecars(rollout))
    };
    revisions.map(decide).collect()
}

/// A pod or Job from a later attempt shows that the cached revision is stale. It is then read
/// first, because the plan might delete that pod, and a deletion is not checked against the
/// revision's version.
fn read_if_stale(seen: &Observed, revision: &Revision) -> Option<Plan> {
    let of_pods = seen.rollout_pods(revision).map(|pod| pod.attempt_id);
    let mut attempts = of_pods.chain(seen.jobs_of(revision).map(|job| job.attempt_id));
    let is_stale = attempts.any(|attempt| attempt > revision.attempt.id());
    Plan::reading(seen, is_stale.then(|| revision.id.read()))
}

/// The first row that matches wins. So success outranks cancellation, which outranks disruption,
/// which outranks failure. A pod that has started outranks the deadline.
///
/// Every write here names the version of the revision that it was decided on. After a 409 the
/// driver reads the revision and calls this again, so the phase is checked before anything else is
/// written.
fn transition(rollout: &Rollout) -> Plan {
    let (seen, revision, now) = (rollout.seen, rollout.revision, rollout.now);
    let deadline = deadline(revision);
    let overdue = deadline.is_some_and(|deadline| now >= deadline);
    let until_deadline = Plan::wake(deadline);

    match (revision.phase, deployer(rollout), &revision.frozen) {
        (Phase::Complete, ..) => clean_up(rollout).and(gates::try_gates(seen, revision)),
        (Phase::Failed, ..) => close_attempt(rollout).and(clean_up(rollout)),
        _ if revision.is_reopening() => open_attempt(revision, now),

        _ if let Some(plan) = approval::await_approvals(rollout) => plan,
        (_, Succeeded(pod), _) => complete(revision, now, Some(pod)),
        _ if revision.cancellation.is_some() => finish_cancelling(rollout),
        _ if rollout.has_newer_sibling() => supersede(revision),
        (Phase::New, Daemon | Wanted, _) if let Some(plan) = refuse_frozen_retry(rollout) => plan,

        (_, Daemon | Lost(_), Frozen::Unreadable(why)) => fail(rollout, Failure::Unreadable(why)),
        (_, Daemon, _) if let Some(pod) = abandoned_deployer(rollout) => remove_pod(pod, now),
        (Phase::New | Phase::Pending, Daemon, _) => start_without_pod(rollout),
        (_, Daemon, _) => run_strategy(rollout).and(ask_about_gates(rollout)),

        (_, Stopping(pod), _) => Plan::wake(pod.written_off_at()),
        (_, Lost(loss), _) => replace_deployer(rollout, loss),
        (_, Failed(pod), _) => fail(rollout, Failure::Deployer(pod)),
        (_, Running(pod), _) => match give_up_at(revision, pod) {
            Some(at) if now >= at => fail(rollout, Failure::NotEnded),
            at => advance(rollout, Phase::Running, Some(pod)).and(Plan::wake(at)),
        },

        // From here on, the rollout waits for a deployer to start. A pause stops that clock.
        _ if is_pause_unrecorded(revision) => record_pause(revision, now),
        (_, Starting(pod), _) if let Some(why) = why_image_is_not_pulled(revision, pod) => {
            go_on_without_pod(revision, now, &why)
        }
        (_, Starting(pod), _) if overdue => fail(rollout, Failure::NotStarted(pod)),
        (_, Starting(pod), _) => advance(rollout, Phase::Pending, Some(pod)).and(until_deadline),

        // From here on, the rollout has no deployer pod and wants one.
        (_, _, Frozen::Unreadable(why)) => fail(rollout, Failure::Unreadable(why)),
        (_, Unrelated, _) => fail(rollout, Failure::UnrelatedPod),
        (_, Wanted, _) if let Some(why) = why_image_is_refused(rollout) => {
            go_on_without_pod(revision, now, &why)
        }
        _ if overdue => fail(rollout, Failure::NotCreated),
        // Such a pod need not have rolloutd's labels, so no watch reports when it is gone.
        (_, Leaving, _) => Plan::wake(after(now, SECOND)).and(until_deadline),
        (_, Obsolete(pod), _) => remove_pod(pod, now).and(until_deadline),
        (_, Wanted, _) => create_deployer(rollout, deadline).and(until_deadline),
    }
}
