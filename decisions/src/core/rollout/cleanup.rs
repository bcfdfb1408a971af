//! Stops and deletes the pods and Jobs of a rollout that is cancelled or has ended.

use super::context::Rollout;
use crate::api::Phase;
use crate::core::removal::{delete_job, stop_pod};
use crate::observed::{Job, Pod, Role};
use crate::plan::{Action, Plan};

pub fn clean_up(rollout: &Rollout) -> Plan {
    if !keeps_logs(rollout) {
        let jobs = rollout.seen.jobs_of(rollout.revision);
        let pods = rollout.seen.rollout_pods(rollout.revision);
        let pods = pods.filter(|pod| pod.deletion_deadline.is_none());
        return jobs.map(delete_job).chain(pods.map(stop_pod)).collect();
    }
    if rollout.revision.phase == Phase::Failed {
        return stop_pods(rollout);
    }
    Plan::idle()
}

/// Ends the finished pods that an injected sidecar keeps running, and that are kept for their
/// logs. They would hold their quota until their active deadline.
pub fn end_sidecars(rollout: &Rollout) -> Plan {
    let revision = rollout.revision;
    let has_outcome = |stage| revision.progress.hooks.get(stage)?.outcome.as_ref();
    // Until its outcome is recorded, a pod that expired would be blamed for that instead.
    let is_accounted_for = |pod: &&Pod| match pod.role {
        _ if !revision.phase.is_in_progress() => keeps_logs(rollout),
        Role::Hook(stage) => has_outcome(stage).is_some(),
        _ => false,
    };
    let pods = rollout.seen.rollout_pods(revision);
    let kept_alive = pods.filter(|pod| pod.is_kept_alive() && is_accounted_for(pod));
    let expire = |pod: &Pod| Plan::act(Action::Expire(pod.id.clone()));
    kept_alive.map(expire).collect()
}

/// Finished pods are kept for their logs, but only the latest rollout's and the latest
/// failure's.
fn keeps_logs(rollout: &Rollout) -> bool {
    let is_latest_failure =
        rollout.revision.is_failure() && !rollout.newer_siblings().any(|newer| newer.is_failure());
    is_latest_failure || !rollout.has_newer_sibling()
}

/// Stops whatever may still be acting for the rollout.
pub fn stop_pods(rollout: &Rollout) -> Plan {
    let (seen, revision) = (rollout.seen, rollout.revision);
    let is_cancelled = revision.cancellation.is_some();
    let jobs = seen
        .jobs_of(revision)
        .filter(|job| job.is_running() || is_cancelled);
    // A running Job would replace its pods, so those are left until the Job is deleted.
    let has_running_job = seen.jobs_of(revision).any(Job::is_running);
    let would_be_replaced = |pod: &Pod| has_running_job && matches!(pod.role, Role::HookIndex(..));
    let pods = seen
        .rollout_pods(revision)
        .filter(|pod| !pod.has_stopped(rollout.now) && !would_be_replaced(pod));
    jobs.map(delete_job).chain(pods.map(stop_pod)).collect()
}
