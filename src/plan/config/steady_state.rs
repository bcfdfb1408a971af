//! Between rollouts, the newest Complete revision runs at full size and no other runs at all.
//!
//! After a failed rollout, getting there is the automatic rollback.

use super::super::scaling::{Resize, Scaling};
use super::super::{Change, EventReason, Plan, Read, Revision};
use super::Reconcile;
use crate::api::{Phase, StrategyKind};

impl Reconcile<'_> {
    pub(super) fn steady_state(&self) -> Plan {
        let plan = self.sizes();
        let is_rollback = self
            .history
            .latest()
            .is_some_and(|latest| latest.phase == Phase::Failed);
        // A reply can put the failure in the cache ahead of what its deployer did to the other revisions.
        if is_rollback && !plan.effects.is_empty() {
            self.seen.confirm(Read::Revisions, plan)
        } else {
            plan
        }
    }

    fn sizes(&self) -> Plan {
        if self
            .history
            .iter()
            .any(|revision| revision.phase.is_in_progress())
        {
            return Plan::idle();
        }
        if let Some(waiting) = self
            .history
            .iter()
            .find_map(|revision| self.seen.still_acting(revision, self.now))
        {
            return waiting;
        }
        let active = self.history.serving().filter(|_| !self.spec.test);
        let is_in_progress =
            |revision: &Revision| active.is_some_and(|active| active.number == revision.number);
        let others: Vec<_> = self
            .history
            .iter()
            .filter(|revision| !is_in_progress(revision) && !revision.deleting)
            .collect();
        let stop_others = self.resize(others.iter().map(|revision| (*revision, 0)));
        let Some(active) = active else {
            return stop_others;
        };

        let (size, strategy) = (self.spec.replicas, &self.spec.strategy);
        let to_size = self.resize([(active, size)]);
        match strategy.kind {
            StrategyKind::Rolling => self.resize(
                Scaling {
                    target: active,
                    size,
                    bounds: strategy.bounds(size),
                    fallback: None,
                    other_revisions: others,
                }
                .next(),
            ),
            StrategyKind::Recreate if size > active.replicas => {
                let runs = |revision: &&Revision| {
                    !revision.is_empty()
                        || self.seen.app_pods(revision).any(|pod| !pod.is_terminal())
                };
                if others.iter().any(runs) {
                    stop_others
                } else {
                    self.seen.confirm(Read::AppPods, to_size)
                }
            }
            StrategyKind::Recreate | StrategyKind::Custom => to_size.and(stop_others),
        }
    }

    fn resize<'a>(&self, resizes: impl IntoIterator<Item = Resize<'a>>) -> Plan {
        let step = |(revision, size): Resize| {
            let message = format!(
                "Scaled replication controller {:?} from {} to {size}",
                revision.id.name, revision.replicas
            );
            let event = self
                .config
                .event(EventReason::ReplicationControllerScaled, &message);
            Plan::effect(revision.edit(vec![Change::Replicas(size)]), vec![event])
        };
        resizes
            .into_iter()
            .filter(|(revision, size)| revision.replicas != *size)
            .map(step)
            .collect()
    }
}
