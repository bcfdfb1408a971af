//! The pod, or Indexed Job, that runs a hook.

use serde_json::{Value, json};

use super::{
    GRACE_SECONDS, Invalid, frozen_spec, inherit, items, marks, owner_reference, rollout_env,
};
use crate::api::{EnvVar, ExecNewPod, FailurePolicy, HookStage, HookStep, keys, names};
use crate::plan::hook::merge_by;
use crate::plan::{Kind, Revision};

const FROM_CONTAINER: [&str; 6] = [
    "image",
    "imagePullPolicy",
    "workingDir",
    "resources",
    "securityContext",
    "envFrom",
];
const FROM_POD: [&str; 14] = [
    "securityContext",
    "nodeSelector",
    "tolerations",
    "imagePullSecrets",
    "serviceAccount",
    "serviceAccountName",
    "automountServiceAccountToken",
    "enableServiceLinks",
    "dnsPolicy",
    "dnsConfig",
    "hostAliases",
    "runtimeClassName",
    "resourceClaims",
    "os",
];

pub fn hook(revision: &Revision, stage: HookStage) -> Result<(Kind, Value), Invalid> {
    let spec = frozen_spec(revision)?;
    let hook = spec
        .strategy
        .hook(stage)
        .and_then(|hook| Some((hook.failure_policy, hook.exec_new_pod.as_ref()?)));
    let (policy, exec) = hook.ok_or_else(|| Invalid("it has no execNewPod".to_owned()))?;
    let mut pod = pod_spec(revision, exec, &spec.template.to_value()["spec"])?;

    let (mut labels, mut annotations) = marks(revision, spec);
    labels.insert(keys::HOOK_TYPE.to_owned(), format!("hook-{stage}"));
    annotations.insert(keys::REVISION_UID.to_owned(), revision.id.uid.0.clone());
    let metadata = |name| json!({"name": name, "labels": labels, "annotations": annotations, "ownerReferences": [owner_reference(revision)]});
    let deadline = spec.strategy.active_deadline_seconds;

    let Some(indexed) = exec.indexed else {
        pod["restartPolicy"] = json!(if policy == FailurePolicy::Retry {
            "OnFailure"
        } else {
            "Never"
        });
        pod["activeDeadlineSeconds"] = json!(deadline);
        let metadata = metadata(names::hook_pod(&revision.id.name, stage));
        return Ok((
            Kind::Pod,
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}),
        ));
    };
    pod["restartPolicy"] = json!("Never");
    let budget = if policy == FailurePolicy::Retry {
        i32::MAX.unsigned_abs()
    } else {
        0
    };
    let job = json!({
        "completionMode": "Indexed",
        "completions": indexed.completions,
        "parallelism": indexed.parallelism.unwrap_or(1),
        "backoffLimitPerIndex": indexed.backoff_limit_per_index.unwrap_or(budget),
        // An index is not started again while its last pod may still be running.
        "podReplacementPolicy": "Failed",
        "activeDeadlineSeconds": deadline,
        "template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod},
    });
    let metadata = metadata(names::hook_job(&revision.id.name, stage));
    Ok((
        Kind::Job,
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": job}),
    ))
}

fn pod_spec(revision: &Revision, exec: &ExecNewPod, template: &Value) -> Result<Value, Invalid> {
    let model = match (items(&template["containers"]), exec.container_name.as_str()) {
        ([sole], "") => Some(sole),
        (containers, name) => containers
            .iter()
            .find(|container| container["name"] == name),
    };
    let model = model.ok_or_else(|| {
        Invalid(format!(
            "the template has no container {:?}",
            exec.container_name
        ))
    })?;
    let listed = |list: &Value| -> Value {
        items(list)
            .iter()
            .filter(|item| exec.volumes.iter().any(|name| item["name"] == **name))
            .cloned()
            .collect()
    };

    let container = |(name, step): (String, HookStep)| {
        let mut container = json!({
            "name": name,
            "command": step.command,
            "env": environment(revision, exec, &step, model),
            "volumeMounts": listed(&model["volumeMounts"]),
            "volumeDevices": listed(&model["volumeDevices"]),
        });
        inherit(&mut container, model, &FROM_CONTAINER);
        if let Some(image) = step.image {
            // The pull policy's default depends on the image, so the model's does not carry over.
            (container["image"], container["imagePullPolicy"]) = (json!(image), Value::Null);
        }
        container
    };
    // Init containers are Kubernetes' way to run in order and stop at the first failure.
    let mut steps: Vec<_> = exec.containers().into_iter().map(container).collect();
    let last = steps.split_off(steps.len().saturating_sub(1));

    let mut pod = json!({
        "initContainers": steps,
        "containers": last,
        "volumes": listed(&template["volumes"]),
        "terminationGracePeriodSeconds": GRACE_SECONDS,
    });
    inherit(&mut pod, template, &FROM_POD);
    // Pod affinity is about the application's replicas, and could keep the hook off every node.
    if !template["affinity"]["nodeAffinity"].is_null() {
        pod["affinity"] = json!({"nodeAffinity": template["affinity"]["nodeAffinity"]});
    }
    Ok(pod)
}

fn environment(
    revision: &Revision,
    exec: &ExecNewPod,
    step: &HookStep,
    model: &Value,
) -> Vec<Value> {
    let values = |variables: &[EnvVar]| variables.iter().map(|variable| json!(variable)).collect();
    // The Job controller would add the index last, where no $(JOB_COMPLETION_INDEX) could see it.
    let field = format!("metadata.annotations['{}']", keys::JOB_INDEX);
    let index =
        exec.indexed.map(|_| json!({"name": "JOB_COMPLETION_INDEX", "valueFrom": {"fieldRef": {"fieldPath": field}}}));
    let layers: [Vec<Value>; 4] = [
        items(&model["env"]).to_vec(),
        values(&exec.env),
        values(&step.env),
        rollout_env(revision),
    ];
    let merge = |base: Vec<Value>, layer: Vec<Value>| {
        merge_by(&base, &layer, |it| it["name"].as_str())
            .into_iter()
            .cloned()
            .collect()
    };
    let mut merged: Vec<Value> = layers.into_iter().fold(index.into_iter().collect(), merge);
    // The model's name means nothing in the hook's pod, whose own container has the same resources.
    for reference in merged.iter_mut().filter_map(|variable| {
        variable
            .pointer_mut("/valueFrom/resourceFieldRef")?
            .as_object_mut()
    }) {
        reference.remove("containerName");
    }
    merged
}
