//! Weights without `traffic`: the new revision gets its share of the pods.

use super::outage;
use crate::api::{FULL_WEIGHT, Weight};
use crate::core::diagnosis;
use crate::core::strategy::context::{Break, Continue, Flow, Next, StrategyRun};
use crate::core::strategy::{clock, rolling, weights};
use crate::observed::Revision;
use crate::plan::Plan;

pub fn move_pods(rollout: &StrategyRun, weight: Weight) -> Flow {
    if weight >= FULL_WEIGHT {
        return rolling::replace_pods(rollout);
    }
    let sizes = weights::share(weight, rollout.desired);
    rolling::step_towards(rollout, sizes)?;
    clock::await_available(rollout, sizes.new)?;
    if !rollout.older().all(|revision| revision.counts.current) {
        return clock::wait(rollout, "the pods of older revisions have not been counted");
    }
    match rollout.old {
        Some(old) if old.available() < sizes.old => await_old_pods(rollout, old),
        _ => Continue(()),
    }
}

/// A step is held with all of its pods. Old pods that have a fault are not waited for, because
/// this rollout may be their cure.
fn await_old_pods(rollout: &StrategyRun, old: &Revision) -> Flow {
    let fault = diagnosis::first_fault(rollout.seen.app_pods(old), rollout.now);
    if fault.is_some() || old.pod_refusal.is_some() || outage::is_in_outage(rollout) {
        return Continue(());
    }
    let diagnose_at = diagnosis::next_change(rollout.seen, old, rollout.now);
    match clock::wait(rollout, "the old revision's pods are not available") {
        Break(Next::Do(plan)) => Break(plan.and(Plan::wake(diagnose_at)).into()),
        _ => Continue(()),
    }
}
