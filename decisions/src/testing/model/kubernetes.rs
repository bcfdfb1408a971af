//! Kubernetes' Deployment controller, the fences that stand in its way, and the tools that read a
//! Deployment's status.

use serde_json::json;

use super::audit::Promise;
use super::world::World;
use crate::api::DeploymentCondition::{Progressing, StatusFenced};
use crate::api::{DeploymentStatus, Phase, names};
use crate::observed::{Deployment, Kind, ReplicaSet, SizeFence};
use crate::testing::api_server::key;

impl World {
    /// Each size that the controller could try to give a ReplicaSet, and that the fences admit. It
    /// is never let create one, as the integration tests of the fences show.
    ///
    /// It tries more than the real one: whatever the strategy's bounds, any set may lose a pod or
    /// all of them, and the one with the spec's template or with pods may get `replicas`.
    pub fn scalings_by_kubernetes(&self) -> Vec<(String, u32)> {
        let objects = &self.server.objects;
        let Some(deployment) = objects.deployment() else {
            return vec![];
        };
        let replicas = deployment.spec.replicas;
        let mut scalings = vec![];
        for set in objects.sets() {
            let is_current = set.prints == deployment.prints;
            let mut sizes = Vec::from_iter((is_current || set.replicas > 0).then_some(replicas));
            if !is_current {
                sizes.extend([set.replicas.saturating_sub(1), 0]);
            }
            sizes.retain(|size| *size != set.replicas && is_admitted(set, *size, replicas));
            scalings.extend(sizes.into_iter().map(|size| (set.hash.clone(), size)));
        }
        scalings
    }

    pub fn scale_as_kubernetes(&mut self, hash: &str, size: u32) {
        let objects = &self.server.objects;
        let set = objects.sets().find(|it| it.hash == hash).unwrap();
        let is_admitted = objects
            .revisions()
            .any(|it| it.pod_label() == hash && it.phase == Phase::Complete);
        let holds = is_admitted || size < set.replicas;
        self.require(Promise::OnlyAdmittedTemplatesRun, holds);
        if holds {
            let name = key(Kind::ReplicaSet, &names::replica_set("web", hash));
            self.server
                .patch(&name, &json!({"spec": {"replicas": size}}));
        }
    }
}

/// The rule of `deploy/fences.yaml`.
fn is_admitted(set: &ReplicaSet, size: u32, replicas: u32) -> bool {
    match set.marks.fence {
        None => true,
        Some(SizeFence::Exactly(allowed)) => size == allowed,
        Some(SizeFence::Follow) => size == replicas,
    }
}

fn progress(status: &DeploymentStatus) -> &str {
    status.condition(Progressing).map_or("", |it| &it.reason)
}

/// Whether `kubectl rollout status` would exit 0 on this status.
pub fn tools_see_success(deployment: &Deployment, status: &DeploymentStatus) -> bool {
    status.observed_generation >= deployment.generation
        && progress(status) != "ProgressDeadlineExceeded"
        && status.updated_replicas >= deployment.spec.replicas
        && status.replicas <= status.updated_replicas
        && status.available_replicas >= status.updated_replicas
}

/// Whether a new status affects another write, or a promise. Writing the rest of it in every
/// possible order would multiply the states, so that is left until the end.
pub fn matters(deployment: &Deployment, new: &DeploymentStatus) -> bool {
    let effect = |status: &DeploymentStatus| {
        let fenced_at = status.fenced_at(deployment.generation);
        (fenced_at, tools_see_success(deployment, status))
    };
    effect(&deployment.status) != effect(new)
}

/// For a state in which nothing is left to do.
pub fn judge_status(deployment: &Deployment, is_rolled_out: bool) -> Result<(), Promise> {
    let status = &deployment.status;
    let is_fenced = status.condition(StatusFenced).is_some();
    let expected = match is_rolled_out {
        true => (false, DeploymentStatus::ROLLED_OUT),
        false => (true, "ProgressDeadlineExceeded"),
    };
    if (is_fenced, progress(status)) != expected {
        return Err(Promise::StatusCatchesUp);
    }
    Ok(())
}
