//! Builds the objects and patches that are sent to the API server.

mod copy;
mod deployer;
mod deployment;
mod fallback;
mod follower;
mod hook;
mod patch;
mod revision;
mod run;
mod tag;
#[cfg(test)]
mod tests;
mod traffic;

pub use copy::{copy, set_owners};
pub use deployer::{add_pull_secrets, deployer};
pub use deployment::{
    deployment_edit, deployment_status, fence_probe, leave_alone, replica_set, set_marks,
};
pub use fallback::{Fallback, fallbacks, is_owner_unknown, unblock_owner};
pub use follower::follow;
pub use hook::hook;
pub use patch::{adoption, amend, edit, guarded, imports, status};
pub use revision::revision;
pub use run::{companion, record_edit, run, run_edit};
use serde_json::{Value, json};
pub use tag::{Apply, tag, tags_of_hook};
pub use traffic::{disown, hand_back, route, route_patch, routing_record, service, service_patch};

use super::Invalid;
use crate::api::{self, Labels, keys, names};
use crate::observed::{Identity, Kind, Revision, WorkloadKind, WorkloadSpec};

/// The grace period of deployer and hook pods. It is short because a cancelled rollout waits for
/// its pods to stop.
const GRACE_SECONDS: u32 = 10;

fn frozen_spec(revision: &Revision) -> Result<&WorkloadSpec, Invalid> {
    revision
        .spec()
        .ok_or_else(|| Invalid("the frozen config cannot be read".to_owned()))
}

fn controller_reference(workload: &Identity) -> Value {
    let (api_version, kind) = match workload.kind {
        Kind::Deployment => ("apps/v1", "Deployment"),
        _ => (api::API_VERSION, api::KIND),
    };
    json!({
        "apiVersion": api_version, "kind": kind, "name": workload.name, "uid": workload.uid,
        "controller": true, "blockOwnerDeletion": true,
    })
}

/// This is not a controller reference, or a ReplicationController would count the pod as a replica.
pub(super) fn owner_reference(revision: &Revision) -> Value {
    let (api_version, kind) = match revision.workload_kind {
        WorkloadKind::Config => ("v1", "ReplicationController"),
        WorkloadKind::Deployment => (api::POLICY_API_VERSION, api::RUN_KIND),
    };
    json!({"apiVersion": api_version, "kind": kind, "name": revision.id.name, "uid": revision.id.uid})
}

/// The labels and annotations of a deployer or hook: the strategy's, with rolloutd's own on top.
fn marks(revision: &Revision, spec: &WorkloadSpec) -> (Labels, Labels) {
    let name = &revision.id.name;
    let labels = with(
        &spec.strategy.labels.unpack(),
        [
            (keys::DEPLOYER_FOR, names::label(name)),
            // A hook's pod that came back from a backup would run its migration again.
            (keys::EXCLUDE_FROM_BACKUP, "true".to_owned()),
        ],
    );
    let attempt = [(keys::ATTEMPT_ID, revision.attempt.id().to_string())];
    let annotations = with(&spec.strategy.annotations.unpack(), attempt);
    let workload = revision.workload.clone();
    let annotations = match revision.workload_kind {
        WorkloadKind::Config => with(
            &annotations,
            [
                (keys::REVISION_NAME, name.clone()),
                (keys::CONFIG_NAME, workload),
            ],
        ),
        WorkloadKind::Deployment => with(&annotations, [(keys::DEPLOYMENT, workload)]),
    };
    (labels, annotations)
}

fn with<const N: usize>(base: &Labels, entries: [(&str, String); N]) -> Labels {
    base.clone()
        .into_iter()
        .chain(entries.map(|(key, value)| (key.to_owned(), value)))
        .collect()
}

fn rollout_env(revision: &Revision) -> Vec<Value> {
    vec![
        json!({"name": keys::ENV_REVISION, "value": revision.id.name}),
        json!({"name": keys::ENV_NAMESPACE, "value": revision.id.namespace}),
    ]
}

/// Copies those of `fields` that `from` has. `to` has to be a JSON object.
fn inherit(to: &mut Value, from: &Value, fields: &[&str]) {
    for field in fields.iter().filter(|field| !from[field].is_null()) {
        to[field] = from[field].clone();
    }
}

/// Trims the names of a pod's images, as OpenShift does. A blank one is left as it is.
fn trim_images(pod: &mut Value) {
    for list in ["initContainers", "containers"] {
        let containers = pod.get_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten() {
            if let Some(Value::String(image)) = container.get_mut("image")
                && !image.trim().is_empty()
            {
                *image = image.trim().to_owned();
            }
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
