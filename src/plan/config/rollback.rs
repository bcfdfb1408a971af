//! The automatic rollback: moves pods back to the last good revision, by the strategy's own rules.
//!
//! When no other revision has pods, this simply scales the last good one to the config's size.

use super::Reconcile;
use crate::api::StrategyKind;
use crate::plan::scaling::{Scaling, Target};
use crate::plan::{Plan, Read, Revision};

impl Reconcile<'_> {
    pub(super) fn return_to(&self, serving: &Revision, others: Vec<&Revision>) -> Plan {
        let target = Target::new(serving, self.spec.replicas);
        let stop_others = || self.resize(others.iter().copied().map(Target::empty));
        match self.spec.strategy.kind {
            StrategyKind::Rolling => {
                let scaling = Scaling {
                    to: target,
                    from: None,
                    other_revisions: others,
                    bounds: self.spec.strategy.bounds(target.size),
                };
                self.resize(scaling.next())
            }
            StrategyKind::Recreate if target.size > serving.replicas => {
                if !others.iter().all(|other| self.seen.has_stopped(other)) {
                    return stop_others();
                }
                // The cache of pods can be behind that of revisions.
                self.seen.confirm(Read::AppPods, self.resize([target]))
            }
            StrategyKind::Recreate | StrategyKind::Custom => {
                self.resize([target]).and(stop_others())
            }
        }
    }
}
