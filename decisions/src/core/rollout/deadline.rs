//! Says when a rollout has waited too long for its deployer pod to start, or to end.

use chrono::TimeDelta;

use crate::api::{DEFAULT_TIMEOUT_SECONDS, SECOND, Time, after};
use crate::observed::{Pod, Revision};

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

/// Whether a pause has begun or ended since the attempt's record was written.
pub fn is_pause_unrecorded(revision: &Revision) -> bool {
    revision.paused != revision.attempt.paused_at.is_some()
}

/// When a deployer pod that still seems to run is given up on. Its kubelet should have ended it
/// by then, so its node is probably down.
pub fn give_up_at(revision: &Revision, deployer: &Pod) -> Option<Time> {
    let expires_at = deployer.expires_at().filter(|_| !revision.paused)?;
    Some(after(expires_at, KUBELET_ALLOWANCE))
}
