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
    let state = match kind {
        WorkloadKind::Config => config_summary(raw).status.state_at(meta.generation),
        WorkloadKind::Deployment => state_of_deployment(raw),
    };
    meta.deletion_timestamp.is_none().then(|| Peer {
        id: meta.identity(kind.peer()),
        after: meta.annotation(keys::AFTER).map(str::to_owned),
        is_ours: kind == WorkloadKind::Config || deployment::is_our_concern(raw),
        state: state.unwrap_or(WorkloadState::Progressing),
    })
}

/// `None` while it has yet to come to a result for its current spec.
fn state_of_deployment(raw: &Raw) -> Option<WorkloadState> {
    let (spec, status): (Spec, DeploymentStatus) = (validated(&raw.spec), bounded(&raw.status));
    let generation = raw.metadata.generation;
    let is_guarded =
        (status.condition(Guarded)).is_some_and(|it| it.status == ConditionStatus::True);
    let reported = status.reason(Guarded).filter(|_| is_guarded).map(|it| it.0);
    if status.condition(StatusFenced).is_some() {
        return status.fenced_at(generation).and(reported);
    }
    // Kubernetes writes this status. Its counts tell of a change that rolloutd has not seen yet.
    if status.observed_generation < generation {
        return None;
    }
    let is_updated =
        status.updated_replicas >= spec.replicas && status.replicas <= status.updated_replicas;
    if is_guarded {
        return reported.filter(|state| is_updated || *state != WorkloadState::Healthy);
    }
    // The rule of `kubectl rollout status`.
    match status.condition(Progressing) {
        Some(it) if it.reason == DeploymentStatus::FAILED => Some(WorkloadState::Failed),
        _ if is_updated && status.available_replicas >= status.updated_replicas => {
            Some(WorkloadState::Healthy)
        }
        _ => spec.paused.then_some(WorkloadState::Paused),
    }
}
