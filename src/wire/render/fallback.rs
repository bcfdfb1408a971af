//! Other forms of a deployer pod, for a namespace whose rules refuse the usual one.
//!
//! Asking the API server takes no right to read LimitRanges, quotas or policies, and gives its own
//! verdict on all of them together.

use serde_json::{Map, Value, json};

use super::deployer::USER;
use super::{Invalid, frozen_spec, items};
use crate::api::quantity;
use crate::plan::Revision;

/// What a LimitRange or a quota can demand that every container states.
const RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const POD_SECURITY: [&str; 1] = ["violates PodSecurity"];

#[derive(Clone, Debug)]
pub struct Fallback {
    /// It is worth a try only if the last refusal has one of these words. Every kind of admission
    /// refuses with the same code and reason.
    words: &'static [&'static str],
    /// The fields of the pod's spec that it replaces.
    fields: Map<String, Value>,
}

impl Fallback {
    fn new(words: &'static [&'static str], fields: Value) -> Fallback {
        let fields = fields.as_object().cloned().unwrap_or_default();
        Fallback { words, fields }
    }

    pub fn answers(&self, refusal: &str) -> bool {
        self.words.iter().any(|word| refusal.contains(word))
    }

    pub fn apply_to(&self, pod: &mut Value) {
        for (name, value) in &self.fields {
            pod["spec"][name] = value.clone();
        }
    }
}

/// In the order in which they are tried. `pod` is the revision's usual deployer pod.
pub fn fallbacks(revision: &Revision, pod: &Value) -> Result<Vec<Fallback>, Invalid> {
    let spec = frozen_spec(revision)?;
    let application = &spec.template.to_value()["spec"];
    let deployer = &pod["spec"]["containers"][0];
    let custom = spec.strategy.custom_params.as_ref();
    if custom.is_some_and(|custom| !custom.image.is_empty()) {
        return Ok(vec![restricted(deployer, application)]);
    }
    // With no amounts of our own, the LimitRange's defaults apply, as they do on OpenShift.
    let given = json!(spec.strategy.resources);
    let plain = json!({"containers": [with_resources(deployer, given.clone())]});
    let mut fallbacks = vec![Fallback::new(&RESOURCES, plain)];
    if given == json!({}) {
        fallbacks.push(sized_as(application, deployer));
    }
    Ok(fallbacks)
}

/// OpenShift runs a custom deployer as an arbitrary user too, so its image is made for that.
fn restricted(deployer: &Value, application: &Value) -> Fallback {
    let user = application["securityContext"]["runAsUser"].as_u64();
    let mut deployer = deployer.clone();
    deployer["securityContext"] = json!({
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
    });
    let context = json!({
        "runAsNonRoot": true,
        "runAsUser": user.filter(|user| *user > 0).unwrap_or(USER.into()),
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    let fields = json!({"securityContext": context, "containers": [deployer]});
    Fallback::new(&POD_SECURITY, fields)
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
    let mut containers = vec![with_resources(deployer, amounts(largest))];
    for (number, model) in models.iter().enumerate().skip(1) {
        containers.push(stand_in(format!("reserve-{number}"), model));
    }
    let init_containers: Vec<_> = (1..)
        .zip(init_containers)
        .map(|(number, model)| stand_in(format!("reserve-init-{number}"), model))
        .collect();
    let mut fields = json!({"containers": containers, "initContainers": init_containers});
    super::inherit(&mut fields, application, &["resources"]);
    Fallback::new(&RESOURCES, fields)
}

fn with_resources(container: &Value, resources: Value) -> Value {
    let mut container = container.clone();
    container["resources"] = resources;
    container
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
