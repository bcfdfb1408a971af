//! When a rollout has waited too long for its deployer pod to start.

use chrono::TimeDelta;

use super::super::{Revision, SECOND, after};
use crate::api::{DEFAULT_TIMEOUT_SECONDS, Time};

pub(super) fn timeout(revision: &Revision) -> Option<TimeDelta> {
    revision
        .spec()
        .map_or(Some(TimeDelta::seconds(DEFAULT_TIMEOUT_SECONDS)), |spec| {
            spec.strategy.timeout()
        })
}

/// It depends on stored timestamps alone, so a restart does not move it. Those are cut to the
/// second, and the extra second keeps the deadline from ever being early.
pub fn deadline(revision: &Revision) -> Option<Time> {
    if revision.is_podless() {
        return None;
    }
    let wanted = revision
        .attempt
        .replacement
        .map_or(revision.attempt_started(), |replacement| {
            replacement.wanted_at
        });
    Some(after(after(wanted, timeout(revision)?), SECOND))
}
