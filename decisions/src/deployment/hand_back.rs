//! Gives a Deployment back to Kubernetes, which then rolls out whatever its spec has.

use std::sync::Arc;

use chrono::TimeDelta;

use super::guard::Guard;
use super::{join, sets, status};
use crate::api::{DeploymentCondition, RoutingRecord, Time, after, keys};
use crate::core::removal::still_acting;
use crate::core::standing::{Hold, HoldKind};
use crate::core::{Situation, traffic};
use crate::observed::{
    Deployment, Marks, Observed, Read, ReplicaSet, RolloutState, Service, ServiceRole, SizeFence,
};
use crate::plan::{Action, EventReason, Grace, Plan, WantedService};

const PROBE_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(30);

/// `None` while rolloutd goes on guarding the Deployment.
pub(super) fn if_unguarded(guard: &Guard) -> Option<Plan> {
    let (situation, deployment) = (guard.situation, guard.deployment);
    if !guard.has_policy() {
        let plan = may_let_go(guard)
            .then(|| remove_marks(guard).unwrap_or_else(|| remove_conditions(deployment)))?;
        return Some(plan.resting_on([Read::Deployment, Read::Revisions]));
    }
    let is_reported_unguarded =
        status::held_for(deployment).is_some_and(|it| it.kind == HoldKind::Unguarded);
    let is_in_doubt =
        guard.asked.is_due || is_reported_unguarded || guard.sets().any(has_passed_fence);
    match situation.seen.has_fences {
        None if is_in_doubt => Some(Plan::act(Action::ProbeFences(deployment.clone()))),
        None | Some(true) => None,
        // Two controllers would fight over the sets, so Kubernetes is left to it.
        Some(false) => Some(remove_marks(guard).unwrap_or_else(|| {
            let message = format!(
                "it is NOT guarded, and Kubernetes rolls it out by itself: the admission policy {} is not in force for it; \
                 unless rolloutd is being removed, install its manifests again, with this namespace among those that it serves",
                crate::api::names::FENCES
            );
            let hold = Hold::new(HoldKind::Unguarded, message);
            status::update(guard, Some(hold.until(after(situation.now, PROBE_AGAIN_AFTER))))
        })),
    }
}

fn has_passed_fence(set: &ReplicaSet) -> bool {
    matches!(set.marks.fence, Some(SizeFence::Exactly(size)) if size != set.replicas)
}

/// Removing the annotation releases no refused template, and cuts short no rollout or drain.
fn may_let_go(guard: &Guard) -> bool {
    let situation = guard.situation;
    let is_acting = |run| still_acting(situation.seen, run, situation.now).is_some();
    guard.asked.refused.is_none()
        && !guard.is_rolling_out()
        && !situation.history.iter().any(is_acting)
        && traffic::is_at_rest(&situation.routing)
}

/// Why Kubernetes would release something that rolloutd has not passed, if it would.
pub fn what_would_be_released(seen: &Observed, now: Time) -> Option<String> {
    with_guard(seen, now, |guard| {
        let history = &guard.situation.history;
        if let Some(refused) = &guard.asked.refused {
            let name = &refused.revision().id.name;
            let fate = match refused.revision().state() {
                _ if refused.is_undone => "was undone",
                RolloutState::Cancelled => "was cancelled",
                _ => "has failed",
            };
            return Some(format!("its template is that of {name}, which {fate}"));
        }
        match history.latest() {
            Some(latest) if latest.phase.is_in_progress() => {
                Some(format!("the rollout of {} has not ended", latest.id.name))
            }
            Some(_) if guard.asked.is_due => {
                Some("its template has changed, and has not been rolled out".to_owned())
            }
            Some(latest) if latest.is_refused() => Some(format!(
                "its template is that of {}, which has failed",
                latest.id.name
            )),
            _ => None,
        }
    })?
}

/// For a command, which hands the Deployment back whatever its spec has, and needs no daemon.
pub fn at_once(seen: &Observed, now: Time) -> Plan {
    let plan = with_guard(seen, now, |guard| {
        remove_marks(guard).unwrap_or_else(|| remove_conditions(guard.deployment))
    });
    plan.unwrap_or_default()
}

fn with_guard<T>(seen: &Observed, now: Time, decide: impl FnOnce(&Guard) -> T) -> Option<T> {
    let seen = &join::with_sets(seen);
    let (deployment, workload) = (seen.deployment.as_ref()?, seen.workload().ok()?);
    Some(decide(&Guard::of(
        &Situation::of(seen, &workload, now),
        deployment,
    )))
}

/// Each kind of object is done before the next is begun. It is `None` once nothing is left.
fn remove_marks(guard: &Guard) -> Option<Plan> {
    let situation = guard.situation;
    // Kubernetes is about to take the pods away from a set that a Service may still name.
    let services = situation
        .routing
        .services
        .iter()
        .filter_map(|it| select_every_pod(guard.deployment, it));
    let marked = guard.sets().filter(|set| set.marks != Marks::default());
    let runs = situation.history.iter().filter(|run| !run.deleting);
    services
        .reduce(Plan::and)
        .or_else(|| {
            marked
                .map(|set| sets::mark(set, Marks::default()))
                .reduce(Plan::and)
        })
        .or_else(|| {
            runs.map(|run| Plan::delete(&run.id, Grace::Usual))
                .reduce(Plan::and)
        })
}

fn select_every_pod(deployment: &Deployment, service: &Arc<Service>) -> Option<Plan> {
    let mut selector = service.selector.clone();
    selector.retain(|(key, _)| key != keys::POD_TEMPLATE_HASH);
    let wanted = WantedService {
        name: service.id.name.clone(),
        workload: deployment.id.subject(),
        revision: None,
        role: service.role.unwrap_or(ServiceRole::Live),
        selector,
        ports: service.ports.clone(),
        earlier_ports: service.earlier_ports.clone(),
        labels: service.labels.unpack(),
        record: RoutingRecord::default(),
    };
    (wanted.selector != service.selector).then(|| {
        Plan::act(Action::SetService {
            service: service.clone(),
            wanted: Box::new(wanted),
        })
    })
}

fn remove_conditions(deployment: &Deployment) -> Plan {
    let mut status = deployment.status.clone();
    if !status.has_our_conditions() {
        return Plan::idle();
    }
    // Kubernetes would keep a failure that rolloutd has reported, until its own rollout has ended.
    let is_fenced = status
        .condition(DeploymentCondition::StatusFenced)
        .is_some();
    let is_stale = |kind: &str| is_fenced && kind == DeploymentCondition::Progressing.as_ref();
    status
        .conditions
        .retain(|it| !DeploymentCondition::is_ours(&it.kind) && !is_stale(&it.kind));
    let message = "Handed back to Kubernetes, which rolls the Deployment out from now on";
    let action = Action::SetDeploymentStatus {
        deployment: deployment.id.clone(),
        status: Box::new(status),
    };
    Plan::effect(
        action,
        vec![EventReason::HandedBack.event_on(&deployment.id, message)],
    )
}
