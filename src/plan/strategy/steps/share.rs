//! Weights without `traffic`: the new revision gets its share of the pods.

use std::ops::ControlFlow::{Break, Continue};

use crate::api::{FULL_WEIGHT, Split, Weight};
use crate::plan::strategy::{Flow, Next, StrategyRun};
use crate::plan::{Plan, Revision, diagnosis};

/// The nearest ratio. A weight from 1 to 99 has a pod on each side, even if `replicas` is 1.
pub(in crate::plan::strategy) fn share(weight: Weight, replicas: u32) -> Split {
    let (new, old) = match (weight, replicas) {
        (0, _) | (_, 0) => (0, replicas),
        (FULL_WEIGHT.., _) => (replicas, 0),
        (_, 1) => (1, 1),
        _ => {
            let nearest = (u64::from(replicas) * u64::from(weight) + 50) / 100;
            let new = u32::try_from(nearest)
                .unwrap_or(replicas)
                .clamp(1, replicas - 1);
            (new, replicas - new)
        }
    };
    Split { new, old }
}

impl StrategyRun<'_> {
    pub(super) fn move_pods(&self, weight: Weight) -> Flow {
        if weight >= FULL_WEIGHT {
            return self.replace_pods();
        }
        let sizes = share(weight, self.desired);
        self.step_towards(sizes)?;
        self.await_available(sizes.new)?;
        if !self.older().all(|revision| revision.counts.current) {
            return self.wait("the pods of older revisions have not been counted");
        }
        match self.old {
            Some(old) if old.available() < sizes.old => self.await_old_pods(old),
            _ => Continue(()),
        }
    }

    /// A step is held with all of its pods. Old pods that have a fault are not waited for, because
    /// this rollout may be their cure.
    fn await_old_pods(&self, old: &Revision) -> Flow {
        let fault = diagnosis::first_fault(self.seen.app_pods(old), self.now);
        if fault.is_some() || old.pod_refusal.is_some() || self.is_in_outage() {
            return Continue(());
        }
        let diagnose_at = diagnosis::next_change(self.seen, old, self.now);
        match self.wait("the old revision's pods are not available") {
            Break(Next::Do(plan)) => Break(plan.and(Plan::wake(diagnose_at)).into()),
            _ => Continue(()),
        }
    }

    pub(super) fn keep_share(&self, weight: Weight) -> Plan {
        let targets = self.scaling(share(weight, self.desired)).next();
        if targets.is_empty() {
            return Plan::idle();
        }
        self.write_sizes(&targets, None)
    }
}
