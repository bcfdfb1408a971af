//! Says when a rollout has waited too long for its deployer pod to start.

use chrono::TimeDelta;

use crate::api::{DEFAULT_TIMEOUT_SECONDS, Time};
use crate::plan::{Revision, SECOND, after};

pub(super) fn timeout(revision: &Revision) -> Option<TimeDelta> {
    match revision.spec() {
        Some(spec) => spec.strategy.timeout(),
        None => Some(TimeDelta::seconds(DEFAULT_TIMEOUT_SECONDS)),
    }
}

/// The deadline depends only on stored times, so a restart of the daemon does not move it.
pub fn deadline(revision: &Revision) -> Option<Time> {
    if revision.is_podless() {
        return None;
    }
    let wanted_at = match &revision.attempt.replacement {
        Some(replacement) => replacement.wanted_at,
        None => revision.attempt_started(),
    };
    // Stored times are rounded down to the second. One more keeps the deadline from being early.
    Some(after(after(wanted_at, timeout(revision)?), SECOND))
}
