//! The writes that scale revisions, and the reads that have to come before them.

use super::clock;
use super::context::{Break, Continue, Flow, StrategyRun};
use crate::api::Progress;
use crate::core::scaling::Target;
use crate::observed::{Read, Revision};
use crate::plan::{Action, Change, Plan};

/// Sets each size that is not set already, as a step forward of the rollout.
pub fn step_to<'r>(rollout: &StrategyRun, targets: impl IntoIterator<Item = Target<'r>>) -> Flow {
    let targets = Vec::from_iter(targets.into_iter().filter(|target| !target.is_set()));
    if targets.is_empty() {
        return Continue(());
    }
    let own_size = own_size(rollout.new, &targets);
    let stepped_at = rollout.spec.strategy.update_period().map(|_| rollout.now);
    let progress = (own_size.is_some() || stepped_at.is_some()).then(|| Progress {
        stepped_at,
        ..clock::progress(rollout, own_size.unwrap_or(rollout.new.replicas))
    });
    Break(write_sizes(rollout, &targets, progress).into())
}

/// Writes the sizes. `progress` goes into the same write as the new revision's size.
pub fn write_sizes(rollout: &StrategyRun, targets: &[Target], progress: Option<Progress>) -> Plan {
    let new = rollout.new;
    let mut own_changes = vec![];
    own_changes.extend(own_size(new, targets).map(Change::Replicas));
    own_changes.extend(progress.map(Change::Progress));
    let edits_own = !own_changes.is_empty();
    let mut plan = Plan::idle();
    if edits_own {
        plan = Plan::act(Action::edit(new, own_changes));
    }

    let others = targets.iter().filter(|it| it.revision.number != new.number);
    let scale = |it: &Target| Plan::change(it.revision, Change::Replicas(it.size));
    let others: Plan = others.map(scale).collect();
    if !others.only_waits() {
        // If this rollout has been cancelled or taken over, only a write to its own revision
        // would meet a conflict. So read that revision before writing to any other.
        plan = plan.and(others).resting_on([new.id.read()]);
    }
    // Before its steps, a rollout may have to wait for what an earlier one left in a Service.
    if let Some(routing) = rollout.routing.as_ref().filter(|_| new.steps().is_none()) {
        plan = plan.resting_on(routing.reads());
    }
    // A write to the only older revision with pods meets a conflict if that one is stale.
    if let ([target], Some(old)) = (targets, sole_older_revision(rollout))
        && target.revision.number == old.number
        && !edits_own
    {
        return plan;
    }
    plan.resting_on(read_of_older_revisions(rollout))
}

/// A new leader's cache may be from before the last deployer's writes, so the daemon reads the
/// older revisions before it relies on their sizes. A deployer pod need not: it fills its
/// cache after every earlier deployer has stopped.
pub fn read_of_older_revisions(rollout: &StrategyRun) -> Option<Read> {
    let sole = sole_older_revision(rollout);
    let may_be_stale = rollout.new.is_podless() && rollout.new.number > 1;
    may_be_stale.then(|| sole.map_or(Read::Revisions, |old| old.id.read()))
}

/// The last good revision, if no other older one can have pods. Its rollout emptied every
/// revision before it, unless those were left to drain.
fn sole_older_revision<'a>(rollout: &'a StrategyRun) -> Option<&'a Revision> {
    rollout
        .old
        .filter(|old| old.number.checked_add(1) == Some(rollout.new.number) && !old.is_routed())
}

pub fn own_size(new: &Revision, targets: &[Target]) -> Option<u32> {
    let own = targets.iter().find(|it| it.revision.number == new.number);
    own.map(|target| target.size)
}
