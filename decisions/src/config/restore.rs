//! Holds a config that has come back from a backup, until its revisions are back too.
//!
//! A restore brings objects back in any order, without their statuses or owners. A config that came
//! first would otherwise look new, and would roll out revision 1 with its hooks.

use chrono::TimeDelta;

use super::reconcile::Reconcile;
use crate::api::{Time, after, keys};
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{Config, Role};

pub const MAX_WAIT: TimeDelta = TimeDelta::minutes(10);
/// Revisions come back one at a time and in the order of their names, so the first that matches
/// need not be the newest. They count as all there once none has come for this long.
const QUIET: TimeDelta = TimeDelta::seconds(5);
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(30);

/// `None` unless the config has to wait.
pub fn hold(reconcile: &Reconcile) -> Option<Hold> {
    if !is_awaited(reconcile) {
        return None;
    }
    let give_up_at = after(reconcile.config.created, MAX_WAIT);
    let until = restored_at(reconcile).map_or(give_up_at, |at| at.min(give_up_at));
    let message = format!(
        "the config seems to come from a backup, so it waits up to {} minutes for a revision that \
         matches it; a manual rollout ends the wait",
        MAX_WAIT.num_minutes()
    );
    (reconcile.now < until).then(|| Hold::new(HoldKind::Restore, message).until(until))
}

pub fn is_awaited(reconcile: &Reconcile) -> bool {
    is_being_restored(reconcile) && reconcile.now < after(reconcile.config.created, MAX_WAIT)
}

/// The wait can begin only before the first status is written, and any other status ends it for
/// good. So an edit after a restore is not held back, although Velero's label stays.
pub fn is_being_restored(reconcile: &Reconcile) -> bool {
    let config = reconcile.config;
    if has_own_status(config) {
        return config.status.awaits_restore();
    }
    let mut pods = reconcile.seen.pods.iter();
    let has_orphans = pods.any(|pod| pod.role == Role::Orphan && pod.deletion_deadline.is_none());
    config.labels.contains_key(keys::RESTORED_BY)
        || (has_orphans && reconcile.history.latest().is_none())
}

/// Whether the status was written for this object, and has not come from a backup.
pub fn has_own_status(config: &Config) -> bool {
    let since = config.status.state_since;
    // The API server's clock may be a little ahead of the daemon's.
    since.is_some_and(|since| after(since, CLOCK_SKEW) >= config.created)
}

/// If the revisions so far account for the config, when they can be taken for all of them.
fn restored_at(reconcile: &Reconcile) -> Option<Time> {
    let (spec, history) = (reconcile.spec, reconcile.history);
    let needs_pods = spec.replicas > 0 && !spec.test;
    let has_pods = history.iter().any(|revision| revision.replicas > 0);
    if (reconcile.due().is_some() && !spec.paused) || (needs_pods && !has_pods) {
        return None;
    }
    let newest = history.iter().map(|revision| revision.created).max()?;
    Some(after(newest, QUIET))
}
