//! The rollout state machine: New → Pending → Running → Complete or Failed.
//!
//! This is the only code that moves a phase. It looks at a revision and its pods, and needs no
//! config.

mod cleanup;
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

use std::sync::Arc;

pub use deadline::deadline;
use deployer::Deployer::*;
use failure::Failure;
pub use failure::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS, EXIT_TERMINATED};

use super::{Frozen, Observed, Plan, Revision, SECOND, after, gates};
use crate::api::{Phase, Time};

/// Decides for each revision of one config.
pub fn next(seen: &Observed, now: Time) -> Plan {
    seen.revisions
        .iter()
        .filter(|revision| !revision.deleting)
        .map(|revision| {
            let rollout = Rollout {
                seen,
                revision,
                now,
            };
            rollout.next_unless_stale().and(rollout.end_sidecars())
        })
        .collect()
}

/// Everything that one decision about a revision looks at.
struct Rollout<'a> {
    seen: &'a Observed,
    revision: &'a Arc<Revision>,
    now: Time,
}

impl Rollout<'_> {
    /// A pod or Job from a later attempt shows that the cached revision is stale. It is then read
    /// first, because the plan might delete that pod, and a deletion is not checked against the
    /// revision's version.
    fn next_unless_stale(&self) -> Plan {
        let (seen, revision) = (self.seen, self.revision);
        let current = revision.attempt.id();
        let is_stale = seen
            .rollout_pods(revision)
            .any(|pod| pod.attempt_id > current)
            || seen.jobs_of(revision).any(|job| job.attempt_id > current);
        if is_stale {
            return seen.confirm(revision.id.read(), self.next());
        }
        self.next()
    }

    /// The first row that matches wins. So success outranks cancellation, which outranks
    /// disruption, which outranks failure. A pod that has started outranks the deadline.
    fn next(&self) -> Plan {
        let revision = self.revision;
        let deadline = deadline(revision);
        let overdue = deadline.is_some_and(|deadline| self.now >= deadline);
        let until_deadline = Plan::wake(deadline);

        match (revision.phase, self.deployer(), &revision.frozen) {
            (Phase::Complete, ..) => self.clean_up().and(gates::try_gates(self.seen, revision)),
            (Phase::Failed, ..) => self.close_attempt().and(self.clean_up()),
            _ if revision.is_reopening() => self.open_attempt(),

            (_, Succeeded(pod), _) => self.complete(Some(pod)),
            _ if revision.cancellation.is_some() => self.finish_cancelling(),
            _ if self.has_newer_sibling() => revision.supersede(),

            (_, Daemon | Lost(_), Frozen::Unreadable(why)) => self.fail(Failure::Unreadable(why)),
            (_, Daemon, _) if let Some(pod) = self.abandoned_deployer() => pod.clear_away(self.now),
            (Phase::New | Phase::Pending, Daemon, _) => self.start_without_pod(),
            (_, Daemon, _) => self.run_strategy().and(self.ask_about_gates()),

            (_, Stopping(pod), _) => Plan::wake(pod.written_off_at()),
            (_, Lost(loss), _) => self.replace_deployer(loss),
            (_, Failed(pod), _) => self.fail(Failure::Deployer(pod)),
            (_, Running(pod), _) if self.has_given_up_on(pod) => self.fail(Failure::NotEnded),
            (_, Running(pod), _) => self
                .advance(Phase::Running, Some(pod))
                .and(Plan::wake(self.give_up_at(pod))),

            // From here on, the rollout waits for a deployer to start. A pause stops that clock.
            _ if self.is_pause_unrecorded() => self.record_pause(),
            (_, Starting(pod), _) if let Some(why) = self.why_image_is_not_pulled(pod) => {
                self.go_on_without_pod(&why)
            }
            (_, Starting(pod), _) if overdue => self.fail(Failure::NotStarted(pod)),
            (_, Starting(pod), _) => self.advance(Phase::Pending, Some(pod)).and(until_deadline),

            // From here on, the rollout has no deployer pod and wants one.
            (_, _, Frozen::Unreadable(why)) => self.fail(Failure::Unreadable(why)),
            (_, Unrelated, _) => self.fail(Failure::UnrelatedPod),
            (_, Wanted, _) if let Some(why) = self.why_image_is_refused() => {
                self.go_on_without_pod(&why)
            }
            _ if overdue => self.fail(Failure::NotCreated),
            // Such a pod need not have rolloutd's labels, so no watch reports when it is gone.
            (_, Leaving, _) => Plan::wake(after(self.now, SECOND)).and(until_deadline),
            (_, Obsolete(pod), _) => pod.clear_away(self.now).and(until_deadline),
            (_, Wanted, _) => self.create_deployer(deadline).and(until_deadline),
        }
    }

    fn has_newer_sibling(&self) -> bool {
        self.newer_siblings().next().is_some()
    }

    fn newer_siblings(&self) -> impl Iterator<Item = &Revision> {
        let siblings = self.seen.siblings(self.revision);
        siblings.filter(|sibling| sibling.number > self.revision.number)
    }
}
