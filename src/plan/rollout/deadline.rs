//! Says when a rollout has waited too long for its deployer pod to start, or to end.

use chrono::TimeDelta;

use super::Rollout;
use crate::api::{DEFAULT_TIMEOUT_SECONDS, Time};
use crate::plan::{Plan, Pod, Revision, SECOND, after};

/// How long a kubelet is given to end a pod that has met its active deadline.
const KUBELET_ALLOWANCE: TimeDelta = TimeDelta::seconds(30);

pub(super) fn timeout(revision: &Revision) -> Option<TimeDelta> {
    match revision.spec() {
        Some(spec) => spec.strategy.timeout(),
        None => Some(TimeDelta::seconds(DEFAULT_TIMEOUT_SECONDS)),
    }
}

/// The deadline depends only on stored times, so a restart of the daemon does not move it.
pub fn deadline(revision: &Revision) -> Option<Time> {
    let attempt = &revision.attempt;
    if revision.is_podless() || revision.paused || attempt.paused_at.is_some() {
        return None;
    }
    let wanted_at = match &attempt.replacement {
        Some(replacement) => replacement.wanted_at,
        None => revision.attempt_started(),
    };
    // Stored times are rounded down to the second. One more keeps the deadline from being early.
    let extension = TimeDelta::seconds(attempt.paused_seconds.into()) + SECOND;
    Some(after(after(wanted_at, timeout(revision)?), extension))
}

impl Rollout<'_> {
    /// Whether a pause has begun or ended since the attempt's record was written.
    pub(super) fn is_pause_unrecorded(&self) -> bool {
        self.revision.paused != self.revision.attempt.paused_at.is_some()
    }

    pub(super) fn record_pause(&self) -> Plan {
        let mut attempt = self.revision.attempt.clone();
        match attempt.paused_at.take() {
            None => attempt.paused_at = Some(self.now),
            Some(paused_at) => {
                // It is rounded up, for the deadline must not be early.
                let seconds = (self.now - paused_at).num_seconds().max(0) + 1;
                let seconds = u32::try_from(seconds).unwrap_or(u32::MAX);
                attempt.paused_seconds = attempt.paused_seconds.saturating_add(seconds);
            }
        }
        self.record(attempt, vec![], vec![])
    }

    /// When a deployer pod that still seems to run is given up on. Its kubelet should have ended it
    /// by then, so its node is probably down.
    pub(super) fn give_up_at(&self, deployer: &Pod) -> Option<Time> {
        let expires_at = deployer.expires_at().filter(|_| !self.revision.paused)?;
        Some(after(expires_at, KUBELET_ALLOWANCE))
    }

    pub(super) fn has_given_up_on(&self, deployer: &Pod) -> bool {
        self.give_up_at(deployer).is_some_and(|at| self.now >= at)
    }
}
