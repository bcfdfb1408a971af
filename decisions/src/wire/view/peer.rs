//! Reads how far another workload has come, without parsing its template.

use serde::Deserialize;

use super::{config::config_summary, deployment};
use crate::api::DeploymentCondition::{Guarded, Progressing, StatusFenced};
use crate::api::{ConditionStatus, DeploymentStatus, WorkloadState, keys};
use crate::observed::{Peer, WorkloadKind};
use crate::wire::raw::{Raw, bounded, validated};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: u32,
    paused: bool,
}

/// One that is being deleted counts as gone.
pub fn view(raw: &Raw, kind: WorkloadKind) -> Option<Peer> {
    let meta = &raw.metadata;
    let (state, last_reported) = match kind {
        WorkloadKind::Config => {
            let status = config_summary(raw).status;
            (status.state_at(meta.generation), status.state)
        }
        WorkloadKind::Deployment => {
            let status = bounded(&raw.status);
            (state_of_deployment(raw, &status), last_state_in(&status))
        }
    };
    meta.deletion_timestamp.is_none().then(|| Peer {
        id: meta.identity(kind.peer()),
        after: meta.annotation(keys::AFTER).map(str::to_owned),
        is_ours: kind == WorkloadKind::Config || deployment::is_our_concern(raw),
        state: state.unwrap_or(WorkloadState::Progressing),
        last_problem: last_reported.filter(|it| it.is_problem()),
    })
}

fn is_guarded(status: &DeploymentStatus) -> bool {
    (status.condition(Guarded)).is_some_and(|it| it.status == ConditionStatus::True)
}

/// What a Deployment's conditions say, whichever spec they are about.
fn last_state_in(status: &DeploymentStatus) -> Option<WorkloadState> {
    if is_guarded(status) {
        return status.reason(Guarded).map(|it| it.0);
    }
    let progressing = status.condition(Progressing)?;
    (progressing.reason == DeploymentStatus::FAILED).then_some(WorkloadState::Failed)
}

/// `None` while it has yet to come to a result for its current spec.
fn state_of_deployment(raw: &Raw, status: &DeploymentStatus) -> Option<WorkloadState> {
    let (spec, generation): (Spec, _) = (validated(&raw.spec), raw.metadata.generation);
    let reported = last_state_in(status);
    if status.condition(StatusFenced).is_some() {
        return status
            .fenced_at(generation)
            .and(reported)
            .filter(|_| is_guarded(status));
    }
    // Kubernetes writes this status. Its counts tell of a change that rolloutd has not seen yet.
    if status.observed_generation < generation {
        return None;
    }
    let is_updated =
        status.updated_replicas >= spec.replicas && status.replicas <= status.updated_replicas;
    if is_guarded(status) {
        return reported.filter(|state| is_updated || *state != WorkloadState::Healthy);
    }
    // The rule of `kubectl rollout status`.
    match reported {
        Some(failed) => Some(failed),
        _ if is_updated && status.available_replicas >= status.updated_replicas => {
            Some(WorkloadState::Healthy)
        }
        _ => spec.paused.then_some(WorkloadState::Paused),
    }
}
