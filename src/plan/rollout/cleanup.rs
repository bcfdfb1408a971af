//! What becomes of a rollout's pods and Jobs once it is cancelled or over.

use super::super::{Plan, Role};
use super::Rollout;
use crate::api::Phase;

impl Rollout<'_> {
    /// Finished pods stay for their logs, but only the latest rollout's and the latest failure's.
    pub(super) fn tidy(&self) -> Plan {
        let revision = self.revision;
        let latest_failure =
            revision.is_failure() && !self.newer_siblings().any(|sibling| sibling.is_failure());
        if self.has_newer_sibling() && !latest_failure {
            let jobs = self.seen.jobs_of(revision).map(|job| job.delete());
            let pods = self
                .seen
                .rollout_pods(revision)
                .filter(|pod| pod.deletion_deadline.is_none());
            jobs.chain(pods.map(|pod| pod.stop())).collect()
        } else if revision.phase == Phase::Failed {
            self.stop_pods()
        } else {
            Plan::idle()
        }
    }

    pub(super) fn stop_pods(&self) -> Plan {
        let (seen, revision) = (self.seen, self.revision);
        let doomed = seen
            .jobs_of(revision)
            .filter(|job| !job.deleting && (job.is_running() || revision.cancelled));
        // The deployer goes at once, but a Job would answer the loss of its pods with new ones.
        let job_runs = seen.jobs_of(revision).any(|job| job.is_running());
        let pods = seen
            .rollout_pods(revision)
            .filter(|pod| !pod.has_stopped(self.now));
        let pods = pods.filter(|pod| !(job_runs && matches!(pod.role, Role::HookIndex(..))));
        doomed
            .map(|job| job.delete())
            .chain(pods.map(|pod| pod.stop()))
            .collect()
    }
}
