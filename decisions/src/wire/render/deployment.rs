//! A Deployment's ReplicaSets and its status, and a user's edits of it.

use chrono::SecondsFormat;
use serde_json::{Value, json};

use super::controller_reference;
use super::patch::{guarded, replacing};
use crate::api::{DeploymentStatus, Template, Time, keys, names};
use crate::observed::{Deployment, Identity, Marks};
use crate::plan::DeploymentEdit;

/// Kubernetes takes it for the Deployment's current one whenever their templates are equal.
pub fn replica_set(
    deployment: &Deployment,
    template: &Template,
    hash: &str,
    number: u64,
    marks: &Marks,
) -> Value {
    let with_hash = json!({"metadata": {"labels": {keys::POD_TEMPLATE_HASH: hash}}});
    let mut template = template.to_value();
    json_patch::merge(&mut template, &with_hash);
    let mut selector = json!(deployment.selector);
    selector["matchLabels"][keys::POD_TEMPLATE_HASH] = json!(hash);
    let mut set = json!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {
            "name": names::replica_set(&deployment.id.name, hash),
            "labels": template["metadata"]["labels"],
            "annotations": {keys::SET_REVISION: number.to_string()},
            "ownerReferences": [controller_reference(&deployment.id)],
        },
        "spec": {
            "replicas": 0,
            "minReadySeconds": deployment.spec.min_ready_seconds,
            "selector": selector,
            "template": template,
        },
    });
    json_patch::merge(&mut set, &marks_patch(marks));
    set
}

/// A ReplicaSet such as Kubernetes would create for the Deployment. It is only ever a dry run.
pub fn fence_probe(deployment: &Deployment) -> Value {
    let marks = Marks {
        policy: deployment.policy.clone(),
        ..Marks::default()
    };
    replica_set(deployment, &deployment.spec.template, "probe", 0, &marks)
}

pub fn set_marks(set: &Identity, marks: &Marks, replicas: Option<u32>) -> Value {
    let mut patch = marks_patch(marks);
    if let Some(replicas) = replicas {
        patch["spec"]["replicas"] = json!(replicas);
        // Kubernetes scales a set that may follow the Deployment only when this is out of date.
        patch["metadata"]["annotations"][keys::SET_DESIRED_REPLICAS] = json!(replicas.to_string());
    }
    guarded(set, patch)
}

fn marks_patch(marks: &Marks) -> Value {
    json!({"metadata": {
        "labels": {
            keys::DEPLOYMENT: marks.deployment,
            keys::SIZE: marks.fence.map(|it| it.to_string()),
            keys::SIZE_TICKET: marks.ticket,
            keys::RUN: marks.run.map(|it| it.to_string()),
        },
        "annotations": {keys::POLICY: marks.policy},
    }})
}

pub fn deployment_status(deployment: &Identity, status: &DeploymentStatus) -> Value {
    guarded(deployment, json!({"status": status}))
}

pub fn leave_alone(deployment: &Identity, is_left_alone: bool) -> Value {
    let annotations = json!({keys::LEFT_ALONE: is_left_alone.then_some(&deployment.uid)});
    guarded(
        deployment,
        json!({"metadata": {"annotations": annotations}}),
    )
}

pub fn deployment_edit(deployment: &Deployment, edits: &[DeploymentEdit]) -> Value {
    let mut patch = json!({});
    for edit in edits {
        match edit {
            DeploymentEdit::Paused(paused) => patch["spec"]["paused"] = json!(paused),
            DeploymentEdit::Template(template) => {
                let old = deployment.spec.template.to_value();
                patch["spec"]["template"] = replacing(&old, template.to_value());
            }
            DeploymentEdit::Restart(at) => restart(&mut patch, keys::RESTARTED_AT, at),
            DeploymentEdit::ContentChanged(at) => restart(&mut patch, keys::CONTENT_CHANGED_AT, at),
            DeploymentEdit::Request(request) => {
                patch["metadata"]["annotations"][keys::REQUEST] = json!(json!(request).to_string());
            }
            DeploymentEdit::Unguard => {
                // An empty annotation keeps the namespace's policy away, so it stays.
                let policy = deployment.independence.has_opted_out.then_some("");
                patch["metadata"]["annotations"] =
                    json!({keys::POLICY: policy, keys::REQUEST: null});
            }
        }
    }
    guarded(&deployment.id, patch)
}

fn restart(patch: &mut Value, annotation: &str, at: &Time) {
    // It has fractions of a second, so that two requests never give the same template.
    let at = at.to_rfc3339_opts(SecondsFormat::Millis, true);
    patch["spec"]["template"]["metadata"]["annotations"][annotation] = json!(at);
}
