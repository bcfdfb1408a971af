//! Renders the pod that carries out a rollout, with rolloutd's image or a custom one.

use serde_json::{Value, json};

use super::{
    GRACE_SECONDS, frozen_spec, inherit, items, marks, owner_reference, rollout_env, trim_images,
};
use crate::api::{Labels, Strategy, keys, names};
use crate::core::hook::merge_by;
use crate::observed::Revision;
use crate::wire::Invalid;

const OS: &str = "kubernetes.io/os";
/// The user of rolloutd's image.
pub(super) const USER: u32 = 65532;

/// A service mesh's sidecar would outlive the deployer, and might not be up when the deployer calls
/// the API server. These keep the common ones out, unless the strategy says otherwise.
const NO_SIDECAR_LABELS: [(&str, &str); 2] = [
    ("sidecar.istio.io/inject", "false"),
    ("kuma.io/sidecar-injection", "disabled"),
];
const NO_SIDECAR_ANNOTATIONS: [(&str, &str); 2] = [
    ("linkerd.io/inject", "disabled"),
    ("consul.hashicorp.com/connect-inject", "false"),
];

/// A hook or a custom deployer is never run twice, so evicting one fails its rollout. These ask
/// Karpenter and the cluster autoscaler to leave its node alone until the pod has ended.
pub(super) const NO_EVICTION_ANNOTATIONS: [(&str, &str); 2] = [
    ("karpenter.sh/do-not-disrupt", "true"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
];

pub fn deployer(revision: &Revision, own_image: &str) -> Result<Value, Invalid> {
    let spec = frozen_spec(revision)?;
    let strategy = &spec.strategy;
    let template = spec.template.to_value();
    let custom = strategy.custom_params.clone().unwrap_or_default();
    let (mut labels, mut annotations) = marks(revision, spec);
    let mut own_env = rollout_env(revision);
    own_env.push(json!({"name": keys::ENV_ATTEMPT_ID, "value": revision.attempt.id().to_string()}));
    let custom_env = Vec::from_iter(custom.environment.unpack().iter().map(|it| json!(it)));
    let mut container = json!({
        "name": names::DEPLOYER_CONTAINER,
        "image": if custom.image.is_empty() { own_image } else { &custom.image },
        "env": merge_by(&custom_env, &own_env, |variable| variable["name"].as_str()),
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
        pod["securityContext"] = json!({
            "runAsNonRoot": true,
            "runAsUser": USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        });
        container["securityContext"] = json!({
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        });
        container["resources"] = resources(strategy);
        add_defaults(&mut labels, &NO_SIDECAR_LABELS);
        add_defaults(&mut annotations, &NO_SIDECAR_ANNOTATIONS);
    }
    if !strategy.is_built_in() {
        add_defaults(&mut annotations, &NO_EVICTION_ANNOTATIONS);
    }
    pod["containers"] = json!([container]);
    trim_images(&mut pod);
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

/// Adds the pull secrets of the deployer's account to its pod. Kubernetes does that only for a pod
/// that has none of its own, so the template's would hide them.
pub fn add_pull_secrets(pod: &mut Value, secrets: &[String]) {
    let own = items(&pod["spec"]["imagePullSecrets"]);
    if own.is_empty() {
        return;
    }
    let more: Vec<_> = secrets.iter().map(|name| json!({"name": name})).collect();
    pod["spec"]["imagePullSecrets"] = json!(merge_by(own, &more, |secret| secret["name"].as_str()));
}

pub(super) fn add_defaults(map: &mut Labels, defaults: &[(&str, &str)]) {
    for &(key, value) in defaults {
        map.entry(key.to_owned()).or_insert(value.to_owned());
    }
}

/// The application's node selector, narrowed to Linux. A Windows application's selector is dropped
/// altogether, because its other labels select Windows nodes too.
fn linux_nodes(pod: &Value) -> Value {
    let given = &pod["nodeSelector"];
    let is_windows = given[OS] == "windows"
        || given["beta.kubernetes.io/os"] == "windows"
        || given.get("node.kubernetes.io/windows-build").is_some()
        || pod["os"]["name"] == "windows";
    let mut selector = given.as_object().cloned().unwrap_or_default();
    if is_windows {
        selector.clear();
    }
    selector.insert(OS.to_owned(), json!("linux"));
    selector.into()
}

/// The strategy's resources, with defaults, because a ResourceQuota refuses pods that state none.
fn resources(strategy: &Strategy) -> Value {
    let given = json!(strategy.resources);
    let mut resources = given.clone();
    for (resource, request, limit) in [("cpu", "10m", "200m"), ("memory", "16Mi", "64Mi")] {
        // A default limit could be below a request that is given, and the other way round.
        if !given["requests"][resource].is_null() || !given["limits"][resource].is_null() {
            continue;
        }
        for (section, amount) in [("requests", request), ("limits", limit)] {
            // Indexing any other type would panic. It is left for the API server to refuse.
            if resources[section].is_null() || resources[section].is_object() {
                resources[section][resource] = json!(amount);
            }
        }
    }
    resources
}
