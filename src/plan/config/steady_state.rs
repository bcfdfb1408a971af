//! Between rollouts, the last good revision runs at the config's size and no other has pods.

use super::Reconcile;
use crate::api::{Phase, names};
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
        if self.routing.is_steered() {
            return self.sizes_while_draining();
        }
        let mut plan = self.sizes();
        if self.history.iter().filter(|it| it.replicas > 0).count() > 1 {
            plan = self.routing.confirm(plan);
        }
        if plan.only_waits() {
            return plan;
        }
        self.seen.confirm(self.read_before_resize(), plan)
    }

    /// A new leader's cache may miss a whole rollout, and scaling would then bring an old revision
    /// back. Any cache can also learn of a failure before it has the deployer's last writes.
    ///
    /// For a list, the API server goes through every revision in the namespace, and an autoscaler
    /// may resize often. If only the latest revision has pods, it is enough to know that it has no
    /// successor.
    fn read_before_resize(&self) -> Read {
        let latest = self.history.latest_number();
        let is_settled = |revision: &Revision| {
            if revision.number == latest {
                revision.phase == Phase::Complete
            } else {
                revision.replicas == 0
            }
        };
        // The successor may have been pruned, but then the status has counted it.
        let misses_revisions = self.config.status.latest_version > latest;
        if misses_revisions || !self.history.iter().all(is_settled) {
            return Read::Revisions;
        }
        let successor = names::revision(&self.config.id.name, latest.saturating_add(1));
        Read::Revision(successor)
    }

    /// After a rollout with `traffic`, a revision loses its pods only once it has drained.
    fn sizes_while_draining(&self) -> Plan {
        let serving = self.history.serving().map(|serving| serving.number);
        let revisions = self.history.iter().filter(|revision| !revision.deleting);
        let plan = self.resize(revisions.map(|revision| {
            if Some(revision.number) == serving {
                return Target::new(revision, self.spec.replicas);
            }
            self.routing.leaving(revision)
        }));
        if plan.only_waits() {
            return Plan::wake(self.routing.drained_at().filter(|at| *at > self.now));
        }
        self.seen
            .confirm(Read::Revisions, self.routing.confirm(plan))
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
