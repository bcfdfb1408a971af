//! Stops and deletes the pods and Jobs of a rollout that is cancelled or has ended.

use super::Rollout;
use crate::api::Phase;
use crate::plan::{Action, Job, Plan, Pod, Role};

impl Rollout<'_> {
    pub(super) fn clean_up(&self) -> Plan {
        if !self.keeps_logs() {
            let jobs = self.seen.jobs_of(self.revision);
            let pods = self.seen.rollout_pods(self.revision);
            let pods = pods.filter(|pod| pod.deletion_deadline.is_none());
            return jobs.map(Job::delete).chain(pods.map(Pod::stop)).collect();
        }
        if self.revision.phase == Phase::Failed {
            return self.stop_pods();
        }
        Plan::idle()
    }

    /// Ends the finished pods that an injected sidecar keeps running, and that are kept for their
    /// logs. They would hold their quota until their active deadline.
    pub(super) fn end_sidecars(&self) -> Plan {
        let revision = self.revision;
        let has_outcome = |stage| revision.progress.hooks.get(stage)?.outcome.as_ref();
        // Until its outcome is recorded, a pod that expired would be blamed for that instead.
        let is_accounted_for = |pod: &&Pod| match pod.role {
            _ if !revision.phase.is_in_progress() => self.keeps_logs(),
            Role::Hook(stage) => has_outcome(stage).is_some(),
            _ => false,
        };
        let pods = self.seen.rollout_pods(revision);
        pods.filter(|pod| pod.is_kept_alive())
            .filter(is_accounted_for)
            .map(|pod| {
                Plan::act(Action::Expire {
                    pod: pod.id.clone(),
                })
            })
            .collect()
    }

    /// Finished pods are kept for their logs, but only the latest rollout's and the latest
    /// failure's.
    fn keeps_logs(&self) -> bool {
        let is_latest_failure =
            self.revision.is_failure() && !self.newer_siblings().any(|newer| newer.is_failure());
        is_latest_failure || !self.has_newer_sibling()
    }

    /// Stops whatever may still be acting for the rollout.
    pub(super) fn stop_pods(&self) -> Plan {
        let (seen, revision) = (self.seen, self.revision);
        let is_cancelled = revision.cancellation.is_some();
        let jobs = seen
            .jobs_of(revision)
            .filter(|job| job.is_running() || is_cancelled);
        // A running Job would replace its pods, so those are left until the Job is deleted.
        let has_running_job = seen.jobs_of(revision).any(Job::is_running);
        let would_be_replaced =
            |pod: &Pod| has_running_job && matches!(pod.role, Role::HookIndex(..));
        let pods = seen
            .rollout_pods(revision)
            .filter(|pod| !pod.has_stopped(self.now) && !would_be_replaced(pod));
        jobs.map(Job::delete).chain(pods.map(Pod::stop)).collect()
    }
}
