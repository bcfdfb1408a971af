//! The deployer pod.

use serde_json::{Value, json};

use super::{GRACE_SECONDS, Invalid, frozen_spec, inherit, marks, owner_reference, rollout_env};
use crate::api::{Strategy, keys, names};
use crate::plan::Revision;
use crate::plan::hook::merge_by;

const OS: &str = "kubernetes.io/os";
/// The user of rolloutd's image.
const USER: u32 = 65532;

pub fn deployer(revision: &Revision, own_image: &str) -> Result<Value, Invalid> {
    let spec = frozen_spec(revision)?;
    let (strategy, template) = (&spec.strategy, spec.template.to_value());
    let custom = strategy.custom_params.clone().unwrap_or_default();
    let (mut labels, mut annotations) = marks(revision, spec);

    let mut ours = rollout_env(revision);
    ours.push(json!({"name": keys::ENV_ATTEMPT_ID, "value": revision.attempt.id().to_string()}));
    let theirs: Vec<_> = custom
        .environment
        .iter()
        .map(|variable| json!(variable))
        .collect();
    let mut container = json!({
        "name": names::DEPLOYER_CONTAINER,
        "image": if custom.image.is_empty() { own_image } else { &custom.image },
        "env": merge_by(&theirs, &ours, |variable| variable["name"].as_str()),
        "resources": strategy.resources,
    });
    if !custom.command.is_empty() {
        container["command"] = json!(custom.command);
    } else if custom.image.is_empty() {
        container["command"] = json!(["/usr/bin/rolloutd", "deploy"]);
    }
    let mut pod = json!({
        "restartPolicy": "Never",
        "serviceAccountName": names::DEPLOYER_ACCOUNT,
        // An account that someone else made may have this turned off.
        "automountServiceAccountToken": true,
        "activeDeadlineSeconds": strategy.active_deadline_seconds,
        "terminationGracePeriodSeconds": GRACE_SECONDS,
    });
    inherit(
        &mut pod,
        &template["spec"],
        &[
            "nodeSelector",
            "tolerations",
            "dnsPolicy",
            "dnsConfig",
            "imagePullSecrets",
        ],
    );

    if custom.image.is_empty() {
        pod["nodeSelector"] = linux_nodes(&template["spec"]);
        pod["enableServiceLinks"] = json!(false);
        pod["securityContext"] = json!({"runAsNonRoot": true, "runAsUser": USER, "seccompProfile": {"type": "RuntimeDefault"}});
        container["securityContext"] = json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}});
        container["resources"] = resources(strategy);
        // A sidecar would outlive the deployer, and might not be up when it calls the API server.
        labels
            .entry("sidecar.istio.io/inject".to_owned())
            .or_insert("false".to_owned());
        annotations
            .entry("linkerd.io/inject".to_owned())
            .or_insert("disabled".to_owned());
        annotations
            .entry("consul.hashicorp.com/connect-inject".to_owned())
            .or_insert("false".to_owned());
        labels
            .entry("kuma.io/sidecar-injection".to_owned())
            .or_insert("disabled".to_owned());
    }
    pod["containers"] = json!([container]);
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": names::deployer(&revision.id.name),
            "labels": labels,
            "annotations": annotations,
            "ownerReferences": [owner_reference(revision)],
        },
        "spec": pod,
    }))
}

/// The rest of a Windows application's selector names Windows nodes too, so none of it is kept.
fn linux_nodes(template: &Value) -> Value {
    let selector = template["nodeSelector"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    let os = [
        &template["nodeSelector"][OS],
        &template["nodeSelector"]["beta.kubernetes.io/os"],
        &template["os"]["name"],
    ];
    let is_windows = os.iter().any(|os| *os == "windows")
        || selector.contains_key("node.kubernetes.io/windows-build");
    selector
        .into_iter()
        .filter(|_| !is_windows)
        .chain([(OS.to_owned(), json!("linux"))])
        .collect()
}

/// A quota on a resource refuses pods that do not state it. A default is used only for a resource
/// that the strategy does not mention, as it could contradict the figure that is given.
fn resources(strategy: &Strategy) -> Value {
    let given = json!(strategy.resources);
    let mut resources = given.clone();
    for (resource, request, limit) in [("cpu", "10m", "200m"), ("memory", "16Mi", "64Mi")] {
        if given["requests"][resource].is_null() && given["limits"][resource].is_null() {
            for (section, amount) in [("requests", request), ("limits", limit)] {
                // Indexing anything else would panic, and the API server names the fault well enough.
                if resources[section].is_null() || resources[section].is_object() {
                    resources[section][resource] = json!(amount);
                }
            }
        }
    }
    resources
}
