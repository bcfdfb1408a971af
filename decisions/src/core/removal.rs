//! Stops and deletes a rollout's own pods and Jobs: its deployer and its hooks.

use crate::api::Time;
use crate::observed::{Job, Observed, Pod, Revision};
use crate::plan::{Grace, Plan};

/// If a deployer or hook of the revision may still be acting, the plan that waits for it.
pub fn still_acting(seen: &Observed, revision: &Revision, now: Time) -> Option<Plan> {
    let pods = seen.rollout_pods(revision);
    let acting = pods.filter(|pod| !pod.has_stopped(now));
    let jobs = seen.jobs_of(revision).filter(|job| job.is_running());
    let waits_for_pods = acting.map(|pod| Plan::wake(pod.written_off_at()));
    let waits_for_jobs = jobs.map(|_| Plan::idle());
    waits_for_pods.chain(waits_for_jobs).reduce(Plan::and)
}

/// Deletes the pod gracefully. If that has been done, waits until the pod is written off.
pub fn stop_pod(pod: &Pod) -> Plan {
    match pod.written_off_at() {
        None => Plan::delete(&pod.id, Grace::Usual),
        Some(at) => Plan::wake(at),
    }
}

/// Removes the pod so that its name can be used again, but only once it has stopped.
pub fn remove_pod(pod: &Pod, now: Time) -> Plan {
    if pod.has_stopped(now) {
        Plan::delete(&pod.id, Grace::None)
    } else {
        stop_pod(pod)
    }
}

pub fn delete_job(job: &Job) -> Plan {
    if job.deleting {
        return Plan::idle();
    }
    Plan::delete(&job.id, Grace::Usual)
}
