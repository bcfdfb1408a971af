//! The revisions of one config.

use std::sync::Arc;

use super::super::{Action, Config, Grace, Observed, Plan, Revision};
use crate::api::{Phase, Spec};

/// Oldest first.
pub struct History<'a>(pub Vec<&'a Revision>);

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

    pub fn numbered(&self, number: u64) -> Option<&'a Revision> {
        self.iter().find(|revision| revision.number == number)
    }

    /// The revision that serves between rollouts.
    pub fn serving(&self) -> Option<&'a Revision> {
        self.iter()
            .rfind(|revision| revision.phase == Phase::Complete && !revision.deleting)
    }

    /// Deletes the oldest spare revisions. The latest failure goes last, as its pods go with it.
    pub fn prune(&self, seen: &Observed, spec: &Spec) -> Plan {
        let number = |revision: Option<&Revision>| revision.map(|revision| revision.number);
        let in_use = [number(self.latest()), number(self.serving())];
        let latest_failure = number(self.iter().rfind(|revision| revision.is_failure()));

        let is_spare = |revision: &&Revision| {
            !in_use.contains(&Some(revision.number))
                && !revision.phase.is_in_progress()
                && !revision.deleting
                && revision.size() == 0
                // Recreate finds the terminating pods that it waits for through their revision.
                && seen.app_pods(revision).all(|pod| pod.is_terminal())
        };
        let mut spare: Vec<_> = self.iter().filter(is_spare).collect();
        spare.sort_by_key(|revision| Some(revision.number) == latest_failure);
        spare.truncate(
            spare
                .len()
                .saturating_sub(spec.revision_history_limit as usize),
        );
        spare
            .into_iter()
            .map(|revision| {
                Plan::act(Action::Delete {
                    object: revision.id.clone(),
                    grace: Grace::Usual,
                })
            })
            .collect()
    }
}
