//! Holds a config that has come back from a backup, until its revisions are back too.
//!
//! A restore brings objects back in any order, without their statuses or owners. A config that came
//! first would otherwise look new, and would roll out revision 1 with its hooks.

use chrono::TimeDelta;

use super::{NextRevision, Reconcile, due};
use crate::api::{ConditionKind, Reason, Time, keys};
use crate::plan::{Plan, Role, after, earliest};

const MAX_WAIT: TimeDelta = TimeDelta::minutes(10);
/// Revisions come back one at a time and in the order of their names, so the first that matches
/// need not be the newest. They count as all there once none has come for this long.
const QUIET: TimeDelta = TimeDelta::seconds(5);
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(30);

impl Reconcile<'_> {
    /// `None` unless the config has to wait. Otherwise the plan only reports that.
    pub(super) fn await_restore(&self) -> Option<Plan> {
        let give_up_at = after(self.config.created, MAX_WAIT);
        if !self.is_awaiting_restore() {
            return None;
        }
        let complete_at = self.restored_at();
        if complete_at.is_some_and(|at| self.now >= at) {
            return None;
        }
        let message = format!(
            "the config seems to come from a backup, so it waits up to {} minutes for a revision \
             that matches it; a manual rollout ends the wait",
            MAX_WAIT.num_minutes()
        );
        let status = self.update_status(Some(&NextRevision::Held {
            reason: Reason::AwaitingRestore,
            message,
            plan: Plan::idle(),
        }));
        Some(status.and(Plan::wake(earliest(complete_at, Some(give_up_at)))))
    }

    pub(super) fn is_awaiting_restore(&self) -> bool {
        self.is_being_restored() && self.now < after(self.config.created, MAX_WAIT)
    }

    /// The wait can begin only before the first status is written, and any other status ends it for
    /// good. So an edit after a restore is not held back, although Velero's label stays.
    pub(super) fn is_being_restored(&self) -> bool {
        if self.has_own_status() {
            let progressing = self.config.status.condition(ConditionKind::Progressing);
            return progressing.and_then(|it| it.reason()) == Some(Reason::AwaitingRestore);
        }
        let mut pods = self.seen.pods.iter();
        let has_orphans =
            pods.any(|pod| pod.role == Role::Orphan && pod.deletion_deadline.is_none());
        self.config.labels.contains_key(keys::RESTORED_BY)
            || (has_orphans && self.history.latest().is_none())
    }

    /// Whether the status was written for this object, and has not come from a backup.
    pub(super) fn has_own_status(&self) -> bool {
        let since = self.config.status.state_since;
        // The API server's clock may be a little ahead of the daemon's.
        since.is_some_and(|since| after(since, CLOCK_SKEW) >= self.config.created)
    }

    /// If the revisions so far account for the config, when they can be taken for all of them.
    fn restored_at(&self) -> Option<Time> {
        let (spec, latest) = (self.spec, self.history.latest()?);
        let is_due = due(self.config, spec, Some(latest), self.wanted()).is_some();
        let needs_pods = spec.replicas > 0 && !spec.test;
        let has_pods = self.history.iter().any(|revision| revision.replicas > 0);
        if (is_due && !spec.paused) || (needs_pods && !has_pods) {
            return None;
        }
        let newest = self.history.iter().map(|revision| revision.created).max()?;
        Some(after(newest, QUIET))
    }
}
