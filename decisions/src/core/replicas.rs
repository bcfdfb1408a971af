//! Passes `replicas` on to a rollout, and keeps an autoscaler from taking capacity away meanwhile.
//!
//! An autoscaler multiplies its ratio by the number of pods that it sees. With the pods of both
//! revisions in sight, a target on memory would scale up without end, so it is shown one revision.
//! That has only a part of the load, and so the autoscaler lowers `replicas` although no pod is
//! spare.

use super::traffic::{self, TrafficState};
use super::{history::History, situation::Situation};
use crate::api::{FULL_WEIGHT, Router, StepsRun};
use crate::observed::{Revision, RolloutState, Workload};
use crate::plan::{Action, Change, Plan};

/// Copies `replicas` and `paused` onto the revision that is rolling out. Its deployer reads them
/// there, and so needs no access to the workload.
pub fn pass_on(workload: &Workload, history: &History) -> Plan {
    let Some(latest) = history.latest() else {
        return Plan::idle();
    };
    let before = latest
        .desired
        .filter(|_| may_have_misled_autoscaler(workload, latest));
    let desired = Some(workload.spec.replicas.max(before.unwrap_or(0)));
    let paused = workload.spec.paused;
    let is_current = latest.desired == desired && latest.paused == paused;
    if is_current || latest.state() != RolloutState::InProgress {
        return Plan::idle();
    }
    let changes = vec![Change::Desired(desired), Change::Paused(paused)];
    Plan::act(Action::edit(latest, changes))
}

/// The one revision that an autoscaler should see, while a policy runs more pods than `replicas`.
pub fn revision_for_autoscalers(situation: &Situation) -> Option<u64> {
    let is_split = |run: &StepsRun| {
        run.router == Router::Pods && !run.steps.is_empty() && run.weight < FULL_WEIGHT
    };
    if situation.spec.replicas == 1 && situation.running_steps().is_some_and(is_split) {
        return Some(situation.history.serving()?.number);
    }
    traffic::busiest(&situation.routing)
}

/// Once one revision has all the load again, the autoscaler finds its pods at their target, and
/// would leave `replicas` too low until they had gone. This is the value to put back.
pub fn to_restore(situation: &Situation) -> Option<u32> {
    let TrafficState::Draining { serving } = TrafficState::of(&situation.routing) else {
        return None;
    };
    let is_due = may_have_misled_autoscaler(situation.workload, situation.history.latest()?)
        && !serving.phase.is_in_progress()
        && serving.replicas > situation.spec.replicas;
    is_due.then_some(serving.replicas)
}

fn may_have_misled_autoscaler(workload: &Workload, rollout: &Revision) -> bool {
    let has_split = |run: &StepsRun| run.router == Router::Route && run.weight > 0;
    workload.is_autoscaled && workload.spec.replicas > 0 && rollout.steps().is_some_and(has_split)
}
