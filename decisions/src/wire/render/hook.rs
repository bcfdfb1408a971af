//! Renders the pod or Indexed Job that runs a hook. It is modelled on one of the application's
//! containers.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::deployer::{NO_EVICTION_ANNOTATIONS, add_defaults};
use super::{
    GRACE_SECONDS, frozen_spec, inherit, items, marks, owner_reference, rollout_env, trim_images,
};
use crate::api::{
    EnvVar, ExecNewPod, Extent, FailurePolicy, Hook, HookStage, HookStep, keys, names,
};
use crate::core::hook::merge_by;
use crate::observed::{Kind, Revision};
use crate::wire::Invalid;

/// The fields that a hook inherits from the container that it is modelled on.
const FROM_CONTAINER: [&str; 6] = [
    "image",
    "imagePullPolicy",
    "workingDir",
    "resources",
    "securityContext",
    "envFrom",
];
/// The fields that a hook inherits from the application's pod.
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
    let Some(Hook {
        failure_policy,
        exec_new_pod: Some(exec),
        ..
    }) = revision.hook(stage)
    else {
        return Err(Invalid("it has no execNewPod".to_owned()));
    };
    let retries = *failure_policy == FailurePolicy::Retry;
    let mut pod = pod_spec(revision, exec, &spec.template.to_value()["spec"])?;
    super::copy::use_copies(&mut pod, revision.tracked());

    let (mut labels, mut annotations) = marks(revision, spec);
    labels.insert(keys::HOOK_TYPE.to_owned(), format!("hook-{stage}"));
    annotations.insert(keys::REVISION_UID.to_owned(), revision.id.uid.0.clone());
    add_defaults(&mut annotations, &NO_EVICTION_ANNOTATIONS);
    let metadata = |name| {
        json!({
            "name": name,
            "labels": labels,
            "annotations": annotations,
            "ownerReferences": [owner_reference(revision)],
        })
    };
    let deadline = spec.strategy.active_deadline_seconds;

    let Some(indexed) = exec.indexed else {
        pod["restartPolicy"] = json!(if retries { "OnFailure" } else { "Never" });
        pod["activeDeadlineSeconds"] = json!(deadline);
        let metadata = metadata(names::hook_pod(&revision.id.name, stage));
        return Ok((
            Kind::Pod,
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}),
        ));
    };
    pod["restartPolicy"] = json!("Never");
    let default_backoff_limit = if retries { i32::MAX.unsigned_abs() } else { 0 };
    let job = json!({
        "completionMode": "Indexed",
        "completions": indexed.completions,
        "parallelism": indexed.parallelism.unwrap_or(1),
        "backoffLimitPerIndex": indexed.backoff_limit_per_index.unwrap_or(default_backoff_limit),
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
    check_size(exec, model)?;
    let volumes: HashSet<&str> = exec.volumes.iter().collect();
    let sidecars = exec.sidecars.iter().collect();
    let mut init_containers = named(&template["initContainers"], &sidecars);
    // A sidecar keeps all of its mounts, so the pod needs their volumes as well as the hook's.
    let mut pod_volumes = volumes.clone();
    for sidecar in &init_containers {
        let mounts = items(&sidecar["volumeMounts"]).iter();
        let mounts = mounts.chain(items(&sidecar["volumeDevices"]));
        pod_volumes.extend(mounts.filter_map(|mount| mount["name"].as_str()));
    }

    let container = |(name, step): (String, HookStep)| {
        let mut container = json!({
            "name": name,
            "command": step.command,
            "env": environment(revision, exec, &step, model),
            "volumeMounts": named(&model["volumeMounts"], &volumes),
            "volumeDevices": named(&model["volumeDevices"], &volumes),
        });
        inherit(&mut container, model, &FROM_CONTAINER);
        if let Some(image) = step.image {
            // The default pull policy depends on the image, so the model's policy is not inherited.
            container["image"] = json!(image);
            container["imagePullPolicy"] = Value::Null;
        }
        container
    };
    // Init containers are Kubernetes' way to run in order and stop at the first failure.
    let mut steps: Vec<_> = exec.containers().into_iter().map(container).collect();
    let last = steps.split_off(steps.len().saturating_sub(1));
    init_containers.extend(&steps);

    let mut pod = json!({
        "initContainers": init_containers,
        "containers": last,
        "volumes": named(&template["volumes"], &pod_volumes),
        "terminationGracePeriodSeconds": GRACE_SECONDS,
    });
    inherit(&mut pod, template, &FROM_POD);
    // Pod affinity is about the application's replicas, and could keep the hook off every node.
    if !template["affinity"]["nodeAffinity"].is_null() {
        pod["affinity"] = json!({"nodeAffinity": template["affinity"]["nodeAffinity"]});
    }
    trim_images(&mut pod);
    Ok(pod)
}

/// The containers, volumes, mounts or devices in `list` that have one of `names`.
fn named<'a>(list: &'a Value, names: &HashSet<&str>) -> Vec<&'a Value> {
    let is_named = |item: &&Value| item["name"].as_str().is_some_and(|it| names.contains(it));
    items(list).iter().filter(is_named).collect()
}

/// Each step gets a copy of the model and of the hook's environment, so a config within the limits
/// could make a pod that is far past them.
fn check_size(exec: &ExecNewPod, model: &Value) -> Result<(), Invalid> {
    let one_step = Extent::of(json!([model, exec.env]).to_string().as_bytes());
    let mut all_steps = Extent::default();
    for _ in exec.steps.unpack() {
        all_steps += one_step;
    }
    match all_steps.within(Extent::OBJECT) {
        Ok(_) => Ok(()),
        Err(too_large) => Err(Invalid(format!("its pod {too_large}"))),
    }
}

/// The model's environment, overridden by the hook's, then by the step's, and then by our own.
fn environment(
    revision: &Revision,
    exec: &ExecNewPod,
    step: &HookStep,
    model: &Value,
) -> Vec<Value> {
    let mut merged = Vec::new();
    if exec.indexed.is_some() {
        // The Job controller would add this last, where no $(JOB_COMPLETION_INDEX) could see it.
        let field = format!("metadata.annotations['{}']", keys::JOB_INDEX);
        merged.push(json!({
            "name": "JOB_COMPLETION_INDEX",
            "valueFrom": {"fieldRef": {"fieldPath": field}},
        }));
    }
    let values = |variables: &[EnvVar]| variables.iter().map(|variable| json!(variable)).collect();
    let layers: [Vec<Value>; 4] = [
        items(&model["env"]).to_vec(),
        values(&exec.env.unpack()),
        values(&step.env),
        rollout_env(revision),
    ];
    for layer in layers {
        let variables = merge_by(&merged, &layer, |variable| variable["name"].as_str());
        merged = variables.into_iter().cloned().collect();
    }
    // The hook's pod has no container with the model's name. Without a name, a reference means the
    // hook's own container, which has the same resources.
    for variable in &mut merged {
        if let Some(Value::Object(reference)) = variable.pointer_mut("/valueFrom/resourceFieldRef")
        {
            reference.remove("containerName");
        }
    }
    merged
}
