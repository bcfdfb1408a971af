//! The revisions that one config controls, and which of them to delete.

use std::sync::Arc;

use crate::api::Spec;
use crate::plan::{Action, Config, Grace, Observed, Plan, Pod, Revision, last_good};

/// Oldest first.
pub struct History<'a>(Vec<&'a Revision>);

impl<'a> History<'a> {
    pub fn of(seen: &'a Observed, config: &Config) -> History<'a> {
        let is_ours = |revision: &&Revision| revision.controller.as_ref() == Some(&config.id.uid);
        History(
            seen.revisions
                .iter()
                .map(Arc::as_ref)
                .filter(is_ours)
                .collect(),
        )
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'a Revision> {
        self.0.iter().copied()
    }

    pub fn latest(&self) -> Option<&'a Revision> {
        self.0.last().copied()
    }

    /// The number of the latest revision, or 0 if there is none.
    pub fn latest_number(&self) -> u64 {
        self.latest().map_or(0, |latest| latest.number)
    }

    pub fn numbered(&self, number: u64) -> Option<&'a Revision> {
        self.iter().find(|revision| revision.number == number)
    }

    /// The revision that an undo goes back to, until the undo's own revision exists.
    pub fn undo_target(&self, config: &Config) -> Option<&'a Revision> {
        self.numbered(config.undo_of(self.latest()?)?.to)
    }

    /// The revision that serves between rollouts.
    pub fn serving(&self) -> Option<&'a Revision> {
        last_good(self.iter())
    }

    /// Deletes the oldest unused revisions beyond `revisionHistoryLimit`.
    pub fn prune(&self, seen: &Observed, spec: &Spec) -> Plan {
        let in_use = [self.latest(), self.serving()].map(|revision| Some(revision?.number));
        // A release is held back by comparison with its revision, and an undo may have to take its
        // template from the revision that it goes back to.
        let undo_target = seen.config.as_ref().and_then(|it| self.undo_target(it));
        let is_needed = |revision: &Revision| {
            self.latest()
                .is_some_and(|latest| latest.holds_back(revision))
                || undo_target.is_some_and(|target| target.number == revision.number)
        };
        let mut unused: Vec<_> = self
            .iter()
            .filter(|revision| !is_needed(revision))
            .filter(|revision| !in_use.contains(&Some(revision.number)) && is_idle(seen, revision))
            .collect();
        // The latest failure is deleted last, because the pods with its logs go with it.
        if let Some(failure) = self.iter().rfind(|revision| revision.is_failure()) {
            unused.sort_by_key(|revision| revision.number == failure.number);
        }
        let surplus = unused
            .len()
            .saturating_sub(spec.revision_history_limit as usize);
        let delete = |revision: &Revision| {
            Plan::act(Action::Delete {
                object: revision.id.clone(),
                grace: Grace::Usual,
            })
        };
        unused.into_iter().take(surplus).map(delete).collect()
    }
}

fn is_idle(seen: &Observed, revision: &Revision) -> bool {
    !revision.phase.is_in_progress()
        && !revision.deleting
        && revision.size() == 0
        // A rollback under Recreate finds terminating pods through their revision.
        && seen.app_pods(revision).all(Pod::is_terminal)
}
