//! Between rollouts, the last good revision runs at the config's size and no other has pods.

use super::Reconcile;
use crate::api::Phase;
use crate::plan::scaling::Target;
use crate::plan::{Change, EventReason, Plan, Read, Revision};

impl Reconcile<'_> {
    pub(super) fn steady_state(&self) -> Plan {
        // Only one actor scales at a time, and during a rollout that is its deployer.
        if self
            .history
            .iter()
            .any(|revision| revision.phase.is_in_progress())
        {
            return Plan::idle();
        }
        for revision in self.history.iter() {
            if let Some(waiting) = self.seen.still_acting(revision, self.now) {
                return waiting;
            }
        }
        let plan = self.sizes();
        let has_failed = self
            .history
            .latest()
            .is_some_and(|latest| latest.phase == Phase::Failed);
        if has_failed && !plan.only_waits() {
            // The cache can learn of the failure from a reply, before the watch has delivered the
            // deployer's last writes to the other revisions.
            return self.seen.confirm(Read::Revisions, plan);
        }
        plan
    }

    fn sizes(&self) -> Plan {
        let mut revisions: Vec<&Revision> = self
            .history
            .iter()
            .filter(|revision| !revision.deleting)
            .collect();
        match self.history.serving() {
            // A test config has pods only during a rollout.
            Some(serving) if !self.spec.test => {
                revisions.retain(|revision| revision.number != serving.number);
                self.return_to(serving, revisions)
            }
            _ => self.resize(revisions.into_iter().map(Target::empty)),
        }
    }

    pub(super) fn resize<'a>(&self, targets: impl IntoIterator<Item = Target<'a>>) -> Plan {
        let scale = |Target { revision, size }: Target| {
            let message = format!(
                "Scaled replication controller {:?} from {} to {size}",
                revision.id.name, revision.replicas
            );
            let event = self
                .config
                .event(EventReason::ReplicationControllerScaled, &message);
            Plan::effect(revision.edit(vec![Change::Replicas(size)]), vec![event])
        };
        targets
            .into_iter()
            .filter(|target| !target.is_set())
            .map(scale)
            .collect()
    }
}
