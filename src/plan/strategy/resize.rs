//! The writes that scale revisions, and the reads that have to come before them.

use std::ops::ControlFlow::{Break, Continue};

use super::{Flow, StrategyRun};
use crate::api::Progress;
use crate::plan::scaling::Target;
use crate::plan::{Change, Plan, Read, Revision};

impl StrategyRun<'_> {
    /// Sets each size that is not set already, as a step forward of the rollout.
    pub(super) fn resize<'r>(&self, targets: impl IntoIterator<Item = Target<'r>>) -> Flow {
        let targets: Vec<_> = targets
            .into_iter()
            .filter(|target| !target.is_set())
            .collect();
        if targets.is_empty() {
            return Continue(());
        }
        let own_size = self.own_size(&targets);
        let stepped_at = self.spec.strategy.update_period().map(|_| self.now);
        let progress = (own_size.is_some() || stepped_at.is_some()).then(|| Progress {
            stepped_at,
            ..self.progress(own_size.unwrap_or(self.new.replicas))
        });
        Break(self.write_sizes(&targets, progress).into())
    }

    /// Writes the sizes. `progress` goes into the same write as the new revision's size.
    pub(super) fn write_sizes(&self, targets: &[Target], progress: Option<Progress>) -> Plan {
        let mut own_changes = vec![];
        own_changes.extend(self.own_size(targets).map(Change::Replicas));
        own_changes.extend(progress.map(Change::Progress));
        let edits_own = !own_changes.is_empty();
        let mut plan = Plan::idle();
        if edits_own {
            plan = Plan::act(self.new.edit(own_changes));
        }

        let others: Plan = targets
            .iter()
            .filter(|target| target.revision.number != self.new.number)
            .map(|target| target.revision.change(Change::Replicas(target.size)))
            .collect();
        if !others.only_waits() {
            // If this rollout has been cancelled or taken over, only a write to its own revision
            // would meet a conflict. So read that revision before writing to any other.
            plan = self.seen.confirm(self.new.id.read(), plan.and(others));
        }
        // Before its steps, a rollout may have to wait for what an earlier one left in a Service.
        if let Some(routing) = self.routing.as_ref().filter(|_| self.new.steps().is_none()) {
            plan = routing.confirm(plan);
        }
        // A write to the only older revision with pods meets a conflict if that one is stale.
        if let ([target], Some(old)) = (targets, self.sole_older_revision())
            && target.revision.number == old.number
            && !edits_own
        {
            return plan;
        }
        self.confirm_older_revisions(plan)
    }

    /// A new leader's cache may be from before the last deployer's writes, so the daemon reads the
    /// older revisions before it relies on their sizes. A deployer pod need not: it fills its
    /// cache after every earlier deployer has stopped.
    pub(super) fn confirm_older_revisions(&self, then: Plan) -> Plan {
        if !self.new.is_podless() || self.new.number <= 1 {
            return then;
        }
        match self.sole_older_revision() {
            Some(old) => self.seen.confirm(old.id.read(), then),
            None => self.seen.confirm(Read::Revisions, then),
        }
    }

    /// The last good revision, if no other older one can have pods. Its rollout emptied every
    /// revision before it, unless those were left to drain.
    fn sole_older_revision(&self) -> Option<&Revision> {
        self.old
            .filter(|old| old.number.checked_add(1) == Some(self.new.number) && !old.is_routed())
    }

    pub(super) fn own_size(&self, targets: &[Target]) -> Option<u32> {
        let own = targets
            .iter()
            .find(|target| target.revision.number == self.new.number);
        own.map(|target| target.size)
    }
}
