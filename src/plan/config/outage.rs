//! Says whether the application serves while a rollout has pods that get no requests.
//!
//! A blue-green release can wait for days with a full set of ready pods behind its preview. Those
//! say nothing of what clients get.

use super::Reconcile;
use super::health::{DEGRADED_AFTER, is_crash_looping};
use super::verdict::Verdict;
use crate::api::{ConditionKind, ConfigState, Status};
use crate::plan::{Pod, Revision, RolloutState, after, earliest, total};

impl Reconcile<'_> {
    /// Whether the revisions that have requests have enough pods for them.
    pub(super) fn is_available(&self) -> bool {
        let count = |revisions: &[&Revision]| total(revisions.iter().map(|it| it.counts.available));
        let available = match self.routing.revisions_with_requests() {
            Some(named) if named.iter().any(|it| it.counts.available == 0) => 0,
            Some(named) => count(&named),
            None => count(&Vec::from_iter(self.history.iter())),
        };
        available > 0 && available >= self.spec.strategy.bounds(self.spec.replicas).floor
    }

    /// Turns the verdict on a rollout into Degraded, if the revision that should serve meanwhile
    /// does not. Tools go on waiting all the same, since the rollout may be what mends it.
    pub(super) fn with_outage(&self, verdict: Verdict, status: &Status) -> Verdict {
        let (Some(latest), Some(serving)) = (self.history.latest(), self.history.serving()) else {
            return verdict;
        };
        let with_requests = self.routing.revisions_with_requests();
        let has_requests = match &with_requests {
            Some(named) => named.iter().any(|it| it.number == serving.number),
            // Without steering, a rollout that moves is replacing those very pods.
            None => latest.awaits_approval(),
        };
        if latest.state() != RolloutState::InProgress
            || !has_requests
            || self.spec.replicas == 0
            || status.is_true(ConditionKind::Available)
        {
            return verdict;
        }
        let since = status
            .condition(ConditionKind::Available)
            .and_then(|it| it.last_transition_time);
        let degraded_at = after(since.unwrap_or(self.now), DEGRADED_AFTER);
        let pods = self.seen.app_pods(serving).filter(|pod| !pod.is_terminal());
        let pods: Vec<&Pod> = pods.collect();
        let mut containers = pods.iter().flat_map(|pod| pod.containers());
        let has_lasted = self.now >= degraded_at || containers.any(is_crash_looping);
        match self.fault(serving, &pods) {
            Some(found) if has_lasted => Verdict {
                state: ConfigState::Degraded,
                message: format!(
                    "{}, and {} is not available: {found}",
                    verdict.message, serving.id.name
                ),
                note: String::new(),
                fault: found.kind,
                ..verdict
            },
            _ => {
                // A pod that is slow to start becomes a fault with no change to any object.
                let look_again_at = Some(degraded_at)
                    .filter(|at| *at > self.now)
                    .unwrap_or(after(self.now, DEGRADED_AFTER));
                Verdict {
                    changes_at: earliest(verdict.changes_at, Some(look_again_at)),
                    ..verdict
                }
            }
        }
    }
}
