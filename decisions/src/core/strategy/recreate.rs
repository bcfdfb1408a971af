//! Recreate: stops every old pod, then starts the new ones. Two versions never run at once.

use super::context::{Continue, Flow, StrategyRun};
use super::{clock, hooks, resize};
use crate::api::{HookStage, names};
use crate::core::scaling::Target;
use crate::observed::{OwnerRevision, Pod, Read, Revision, Role};

pub fn stop_other_revisions(rollout: &StrategyRun) -> Flow {
    resize::step_to(
        rollout,
        rollout.other_revisions.iter().copied().map(Target::empty),
    )
}

pub fn stop_old_pods(rollout: &StrategyRun) -> Flow {
    let mut stopping: Vec<&Revision> = rollout.older().collect();
    // After a retry the new revision may have pods, and no pod may run beside the mid hook.
    let stops_new = hooks::is_due(rollout.new, HookStage::Mid);
    if stops_new {
        stopping.push(rollout.new);
    }
    resize::step_to(rollout, stopping.iter().copied().map(Target::empty))?;

    let mut pods = running_pods(rollout);
    if let Some(pod) = pods.find(|pod| stops_new || !pod.owner.is(rollout.new)) {
        return clock::wait(
            rollout,
            &format!("the old pod {:?} has not stopped", pod.id.name),
        );
    }
    if !stopping.iter().all(|revision| revision.is_empty()) {
        return clock::wait(rollout, "old pods have not stopped");
    }
    // The cache of pods can be behind that of revisions, so list the pods before any starts.
    let is_about_to_start = rollout.new.replicas == 0 && !stopping.is_empty();
    rollout.read_first(is_about_to_start.then_some(Read::AppPods))
}

/// One pod goes first, so that a broken revision fails without starting all of them. As on
/// OpenShift, a workload's first rollout skips this.
pub fn checks_first_pod(rollout: &StrategyRun) -> bool {
    rollout.new.workload_kind.checks_first_pod() && rollout.old.is_some() && rollout.desired > 0
}

pub fn start_first_pod(rollout: &StrategyRun) -> Flow {
    if !checks_first_pod(rollout) || rollout.new.replicas > 1 {
        return Continue(());
    }
    start_pods(rollout, 1)
}

pub fn start_all_pods(rollout: &StrategyRun) -> Flow {
    start_pods(rollout, rollout.desired)
}

fn start_pods(rollout: &StrategyRun, size: u32) -> Flow {
    // Someone may have scaled an old revision up since it was stopped.
    stop_old_pods(rollout)?;
    resize::step_to(rollout, [Target::new(rollout.new, size)])?;
    clock::await_available(rollout, size)
}

/// The pods of every revision of the workload, deleted revisions included. A terminating pod
/// counts however long it takes to stop, and one that has finished or was evicted does not.
pub fn running_pods<'a>(rollout: &'a StrategyRun) -> impl Iterator<Item = &'a Pod> {
    let is_of_workload = |pod: &Pod| match &pod.owner {
        OwnerRevision::Revision { name, .. } => {
            names::split_revision(name).is_some_and(|(name, _)| name == rollout.new.workload)
        }
        OwnerRevision::ReplicaSet(_) | OwnerRevision::Other => false,
    };
    let pods = rollout.seen.pods.iter().map(AsRef::as_ref);
    pods.filter(move |pod: &&Pod| {
        pod.role == Role::App && !pod.is_terminal() && is_of_workload(pod)
    })
}
