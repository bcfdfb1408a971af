//! Other forms of an object, above all of a deployer pod, for when admission refuses the usual one.
//!
//! Asking the API server takes no right to read LimitRanges, quotas or policies, and gives its own
//! verdict on all of them together.

use serde_json::{Value, json};

use super::{deployer::USER, frozen_spec, items};
use crate::api::quantity;
use crate::observed::Revision;
use crate::wire::Invalid;

/// What a LimitRange or a quota can demand that every container states.
const RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const POD_SECURITY: [&str; 1] = ["violates PodSecurity"];

#[derive(Clone, Debug)]
pub struct Fallback {
    /// It is worth a try only if the last refusal has one of these words. Every kind of admission
    /// refuses with the same code and reason.
    words: &'static [&'static str],
    /// The fields that it replaces in the pod's spec.
    of_pod: Value,
    /// The fields that it replaces in the deployer's container.
    of_deployer: Value,
    /// Containers that only hold resources.
    stand_ins: Vec<Value>,
}

impl Fallback {
    pub fn answers(&self, refusal: &str) -> bool {
        self.words.iter().any(|word| refusal.contains(word))
    }

    pub fn apply_to(&self, pod: &mut Value) {
        replace_fields(&mut pod["spec"], &self.of_pod);
        replace_fields(&mut pod["spec"]["containers"][0], &self.of_deployer);
        if let Some(containers) = pod["spec"]["containers"].as_array_mut() {
            containers.extend(self.stand_ins.iter().cloned());
        }
    }

    fn with_resources(resources: Value) -> Fallback {
        Fallback {
            words: &RESOURCES,
            of_pod: json!({}),
            of_deployer: json!({"resources": resources}),
            stand_ins: vec![],
        }
    }
}

/// The admission plugin OwnerReferencesPermissionEnforcement looks the owner's kind up in a table that
/// it renews every 30 s. That lacks DeploymentConfig after an install, or a restart of the API for `oc`.
pub fn is_owner_unknown(object: &Value, refusal: &str) -> bool {
    refusal.contains("cannot find RESTMapping")
        && object["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] == true
}

/// The object is still deleted with its owner. Only a foreground deletion no longer waits for it.
pub fn unblock_owner(object: &mut Value) {
    object["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = json!(false);
}

fn replace_fields(object: &mut Value, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
}

/// After each refusal, the first that answers it and has not been used is added to the pod. `pod`
/// is the revision's usual deployer pod.
pub fn fallbacks(revision: &Revision, pod: &Value) -> Result<Vec<Fallback>, Invalid> {
    let spec = frozen_spec(revision)?;
    let application = &spec.template.to_value()["spec"];
    let custom = spec.strategy.custom_params.as_ref();
    let is_custom = custom.is_some_and(|custom| !custom.image.is_empty());
    let given = json!(spec.strategy.resources);
    let has_amounts = given != json!({});

    let mut fallbacks = vec![];
    if is_custom {
        fallbacks.push(restricted(application));
    } else {
        // With no amounts of our own, the LimitRange's defaults apply, as they do on OpenShift.
        fallbacks.push(Fallback::with_resources(given));
    }
    if !has_amounts {
        let sized = sized_as(application, &pod["spec"]["containers"][0]);
        // A custom image has no command that is known to exit at once.
        fallbacks.push(if is_custom {
            Fallback {
                of_pod: json!({}),
                stand_ins: vec![],
                ..sized
            }
        } else {
            sized
        });
    }
    Ok(fallbacks)
}

/// OpenShift runs a custom deployer as an arbitrary user too, so its image is made for that.
fn restricted(application: &Value) -> Fallback {
    let user = application["securityContext"]["runAsUser"].as_u64();
    Fallback {
        words: &POD_SECURITY,
        of_pod: json!({"securityContext": {
            "runAsNonRoot": true,
            "runAsUser": user.filter(|user| *user > 0).unwrap_or(USER.into()),
            "seccompProfile": {"type": "RuntimeDefault"},
        }}),
        of_deployer: json!({"securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
        }}),
        stand_ins: vec![],
    }
}

/// A pod with the same amounts as the application's, container by container, which every LimitRange
/// and quota therefore judges alike. The deployer takes the place of the container with the most
/// memory, and the others exit at once.
fn sized_as(application: &Value, deployer: &Value) -> Fallback {
    let (sidecars, init_containers): (Vec<_>, Vec<_>) = items(&application["initContainers"])
        .iter()
        .partition(|container| container["restartPolicy"] == "Always");
    let mut models: Vec<_> = items(&application["containers"]).iter().collect();
    models.extend(sidecars);
    models.sort_by_key(|model| std::cmp::Reverse(memory_limit(model)));

    let stand_in = |name: String, model: &Value| {
        json!({
            "name": name,
            "image": deployer["image"],
            "command": ["/usr/bin/rolloutd", "--version"],
            "securityContext": deployer["securityContext"],
            "resources": amounts(model),
        })
    };
    let largest = models.first().copied().unwrap_or(&Value::Null);
    let mut fallback = Fallback::with_resources(amounts(largest));
    for (number, model) in models.iter().enumerate().skip(1) {
        fallback
            .stand_ins
            .push(stand_in(format!("reserve-{number}"), model));
    }
    fallback.of_pod["initContainers"] = (1..)
        .zip(init_containers)
        .map(|(number, model)| stand_in(format!("reserve-init-{number}"), model))
        .collect();
    super::inherit(&mut fallback.of_pod, application, &["resources"]);
    fallback
}

/// A container's resources, without devices such as GPUs.
fn amounts(container: &Value) -> Value {
    let mut amounts = json!({});
    for section in ["requests", "limits"] {
        for resource in RESOURCES {
            if let Some(amount) = container["resources"][section].get(resource) {
                amounts[section][resource] = amount.clone();
            }
        }
    }
    amounts
}

fn memory_limit(container: &Value) -> u128 {
    let limit = container["resources"]["limits"]["memory"].as_str();
    limit.and_then(quantity::nanos).unwrap_or(u128::MAX)
}
