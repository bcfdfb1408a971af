//! The revisions that one workload controls, and which of them to delete.

use std::sync::Arc;

use crate::api::{Fingerprint, Phase, Tracked};
use crate::observed::{Identity, Observed, Pod, Revision, last_good};
use crate::plan::{Grace, Plan};

/// Oldest first.
#[derive(Clone)]
pub struct History<'a>(Vec<&'a Revision>);

impl<'a> History<'a> {
    pub fn of(seen: &'a Observed, workload: &Identity) -> History<'a> {
        let is_ours = |revision: &&Revision| revision.controller.as_ref() == Some(&workload.uid);
        let revisions = seen.revisions.iter().map(Arc::as_ref);
        History(revisions.filter(is_ours).collect())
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

    /// The revision that serves between rollouts.
    pub fn serving(&self) -> Option<&'a Revision> {
        last_good(self.iter())
    }

    /// The revision that this template and content go back to, if they are those of the release
    /// before the one that serves. `git revert` and `helm rollback` do no more than put them back.
    pub fn reverted_to(&self, template: Fingerprint, content: &Tracked) -> Option<&'a Revision> {
        let serving = self.serving()?;
        let completed = || self.iter().rev().filter(|it| it.phase == Phase::Complete);
        // What has been undone is no way back, also once the pods have been restarted.
        let first_to_serve = completed()
            .take_while(|it| it.is_same_release_as(serving))
            .last()?;
        let before =
            completed().find(|it| it.number < first_to_serve.number && !first_to_serve.is_undo)?;
        let keeps_content =
            before.template != serving.template && content.has_config_maps_of(serving.tracked());
        (before.template == template && (keeps_content || before.has_release(template, content)))
            .then_some(before)
    }

    /// Whether some revisions have had this release, and none of them has completed.
    pub fn has_only_failed(&self, template: Fingerprint, content: &Tracked) -> bool {
        let mut tries = self
            .iter()
            .filter(|it| it.has_release(template, content))
            .peekable();
        tries.peek().is_some() && tries.all(|it| it.phase != Phase::Complete)
    }

    /// Deletes the oldest unused revisions beyond `limit`. An undo may have to take its template
    /// from the revision that it goes back to, so that is kept.
    pub fn prune(&self, seen: &Observed, limit: u32, undo_target: Option<&Revision>) -> Plan {
        let in_use = [self.latest(), self.serving(), undo_target].map(|it| Some(it?.number));
        // A release is held back by comparison with its revision.
        let is_needed = |revision| self.latest().is_some_and(|it| it.holds_back(revision));
        let mut unused = self.0.clone();
        unused
            .retain(|it| !is_needed(it) && !in_use.contains(&Some(it.number)) && is_idle(seen, it));
        // The latest failure is deleted last, because the pods with its logs go with it.
        if let Some(failure) = self.iter().rfind(|revision| revision.is_failure()) {
            unused.sort_by_key(|revision| revision.number == failure.number);
        }
        let surplus = unused.len().saturating_sub(limit as usize);
        let delete = |revision: &Revision| Plan::delete(&revision.id, Grace::Usual);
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
