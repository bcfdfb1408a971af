//! The rollout state machine: New → Pending → Running → Complete or Failed.
//!
//! This is the only code that moves a phase. It needs a revision and its pods, and no config.

mod cleanup;
mod deadline;
mod deployer;
mod failure;
mod podless;
#[cfg(test)]
mod tests;
mod transitions;

use std::sync::Arc;

pub use deadline::deadline;
use deployer::Deployer::*;
use failure::Failure;
pub use failure::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS, EXIT_TERMINATED};

use super::{Frozen, Observed, Plan, Read, Revision, SECOND, after};
use crate::api::{Phase, Time};

/// Decides for each revision of one config.
pub fn next(seen: &Observed, now: Time) -> Plan {
    let living = seen.revisions.iter().filter(|revision| !revision.deleting);
    living
        .map(|revision| {
            Rollout {
                seen,
                revision,
                now,
            }
            .next_if_current()
        })
        .collect()
}

struct Rollout<'a> {
    seen: &'a Observed,
    revision: &'a Arc<Revision>,
    now: Time,
}

impl Rollout<'_> {
    /// Deleting a pod names no version of its revision, so a stale one would not end in a conflict.
    fn next_if_current(&self) -> Plan {
        let (seen, revision) = (self.seen, self.revision);
        let pods = seen.rollout_pods(revision).map(|pod| pod.attempt_id);
        let mut attempt_ids = pods.chain(seen.jobs_of(revision).map(|job| job.attempt_id));
        let is_behind = attempt_ids.any(|attempt_id| attempt_id > revision.attempt.id());
        if is_behind {
            seen.confirm(Read::Revision(revision.id.name.clone()), self.next())
        } else {
            self.next()
        }
    }

    /// The first row that matches wins, so success outranks cancellation, which outranks
    /// disruption, which outranks failure. A pod that has started outranks the deadline.
    fn next(&self) -> Plan {
        let revision = self.revision;
        let deadline = deadline(revision);
        let overdue = deadline.is_some_and(|deadline| self.now >= deadline);
        let until_deadline = Plan::wake(deadline);

        match (revision.phase, self.deployer(), &revision.frozen) {
            (Phase::Complete, ..) => self.tidy(),
            (Phase::Failed, ..) => self.close_attempt().and(self.tidy()),
            _ if revision.attempt.closed => self.open_attempt(),

            (_, Succeeded(pod), _) => self.complete(Some(pod)),
            _ if revision.cancelled => self.wind_down(),
            _ if self.has_newer_sibling() => revision.supersede(),

            (_, Daemon | Lost(_), Frozen::Unreadable(why)) => self.fail(Failure::Unreadable(why)),
            (Phase::New, Daemon, _) => self
                .wait_for_predecessors()
                .unwrap_or_else(|| self.advance(Phase::Running, None)),
            (_, Daemon, _) => self.execute(),

            (_, Stopping(pod), _) => Plan::wake(pod.written_off_at()),
            (_, Lost(loss), _) => self.replace_deployer(loss),
            (_, Failed(pod), _) => self.fail(Failure::Deployer(pod)),
            (_, Running(pod), _) => self.advance(Phase::Running, Some(pod)),
            (_, Starting(pod), _) if overdue => self.fail(Failure::NotStarted(pod)),
            (_, Starting(pod), _) => self.advance(Phase::Pending, Some(pod)).and(until_deadline),

            // From here on, the rollout has no deployer pod and wants one.
            (_, _, Frozen::Unreadable(why)) => self.fail(Failure::Unreadable(why)),
            (_, Unrelated, _) => self.fail(Failure::UnrelatedPod),
            _ if overdue => self.fail(Failure::NotCreated),
            // Such a pod need not carry our labels, so no watch reports when it goes.
            (_, Leaving, _) => Plan::wake(after(self.now, SECOND)).and(until_deadline),
            (_, Obsolete(pod), _) => pod.clear_away(self.now).and(until_deadline),
            (_, Wanted, _) => self.create_deployer(deadline).and(until_deadline),
        }
    }

    fn has_newer_sibling(&self) -> bool {
        self.newer_siblings().next().is_some()
    }

    fn newer_siblings(&self) -> impl Iterator<Item = &Revision> {
        self.seen
            .siblings(self.revision)
            .filter(|sibling| sibling.number > self.revision.number)
    }
}
