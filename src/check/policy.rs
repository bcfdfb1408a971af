//! Checks RolloutPolicies with the daemon's own code, alone and against the workloads that name them.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::finding::{Code, Fault, Severity};
use super::inventory::{Inventory, Listed, namespace_of};
use super::parameters::Parameters;
use crate::api::{CLUSTER_POLICY_KIND, MAX_TRACKED, POLICY_KIND, PolicySpec, Traffic, keys};
use crate::core::tracked;
use crate::observed::{Kind, Object, Observed, Policy, WorkloadKind};
use crate::text;
use crate::wire::raw::Raw;
use crate::wire::view;
use crate::yaml::Field;

/// The policies in the input, by name. Each has its namespace, and its view unless it has a fault
/// of its own or depends on a parameter.
#[derive(Default)]
pub struct Policies {
    by_name: HashMap<String, HashMap<Option<String>, Option<Arc<Policy>>>>,
    /// Whether one has a Template's parameter in its name.
    has_unknown_name: bool,
}

/// A workload that names a policy. It is judged once the whole input has been read.
pub struct Named {
    pub field: Field,
    name: String,
    namespace: Option<String>,
    /// Absent if the workload has a fault of its own.
    workload: Option<Object>,
}

impl Policies {
    /// Checks a policy as it would be stored. `faults` already holds the faults against the schema.
    pub fn add(
        &mut self,
        object: &Value,
        stored: &Value,
        parameters: &Parameters,
        inventory: &Inventory,
        faults: &mut Vec<Fault>,
    ) {
        let is_known = !has_errors(faults) && !parameters.has_unknown(&stored["spec"]);
        let is_of_cluster = object["kind"] == CLUSTER_POLICY_KIND;
        let mut usable = None;
        if is_known && let Some(Object::Policy(policy)) = view(Kind::Policy, stored) {
            match &policy.spec {
                Ok(spec) => {
                    faults.extend(better_gates(spec));
                    faults.extend(policy.freeze_fault.as_deref().map(wrong_freeze));
                    let namespace = namespace_of(object);
                    let traffic = spec.traffic.as_ref();
                    faults.extend(
                        traffic.and_then(|it| own_objects(it, namespace.as_deref(), inventory)),
                    );
                    faults.extend(
                        missing_secrets(spec, namespace.as_deref(), inventory)
                            .filter(|_| !is_of_cluster),
                    );
                    usable = Some(policy);
                }
                Err(why) => faults.push(
                    Fault::error(
                        Code::Invalid,
                        Field::of("spec"),
                        format!("cannot be used: {why}"),
                    )
                    .advise("No workload that names it would roll out until this is corrected."),
                ),
            }
        }
        // No annotation can name it.
        if is_of_cluster {
            return;
        }
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        self.has_unknown_name |= parameters.occur_in(name);
        let namesakes = self.by_name.entry(name.to_owned()).or_default();
        namesakes.insert(namespace_of(object), usable);
    }

    /// An object with no namespace may be applied to any.
    fn find(&self, namespace: &Option<String>, name: &str) -> Option<&Option<Arc<Policy>>> {
        let namesakes = self.by_name.get(name)?;
        let found = namesakes.get(namespace).or_else(|| namesakes.get(&None));
        match (found, namespace) {
            (None, None) if namesakes.len() == 1 => namesakes.values().next(),
            // It is not known which of them the workload would get.
            (None, None) => Some(&None),
            _ => found,
        }
    }
}

impl Named {
    /// `None` if the workload names no policy, or one that depends on a parameter.
    pub fn of(
        kind: WorkloadKind,
        stored: &Value,
        parameters: &Parameters,
        faults: &[Fault],
    ) -> Option<Named> {
        let name = annotation().read(stored).as_str()?.trim();
        if name.is_empty() || parameters.occur_in(name) {
            return None;
        }
        // A hook of the policy may name a container, so those names have to be known.
        let pod = &stored["spec"]["template"]["spec"];
        let lists = ["initContainers", "containers"].map(|key| pod[key].as_array());
        let mut containers = lists.into_iter().flatten().flatten();
        let is_known = !has_errors(faults)
            && !parameters.has_unknown(&stored["spec"]["strategy"]["type"])
            && !containers.any(|container| parameters.has_unknown(&container["name"]));
        let stored = &match kind {
            WorkloadKind::Config => super::config::without_unknown(stored),
            WorkloadKind::Deployment => as_far_as_a_policy_cares(stored),
        };
        Some(Named {
            field: annotation(),
            name: name.to_owned(),
            namespace: namespace_of(stored),
            workload: view(kind.object(), stored).filter(|_| is_known),
        })
    }

    pub fn check_against(self, policies: &Policies) -> Option<Fault> {
        let Some(policy) = policies.find(&self.namespace, &self.name) else {
            let name = text::quote(&self.name);
            let message = format!("names the {POLICY_KIND} {name}, which is not in the input");
            let fault = Fault::warning(Code::MissingReference, self.field, message);
            let advice =
                "Add it, or make sure that the cluster has it. No rollout starts without it.";
            return (!policies.has_unknown_name).then(|| fault.advise(advice));
        };
        // What depends on the cluster, such as its rights and its Prometheus, is taken to be there.
        let mut seen = Observed {
            policy: Some(policy.clone()?),
            has_prometheus: true,
            ..Observed::default()
        };
        seen.insert(self.workload?);
        let workload = seen.workload().ok()?;
        let tracked = tracked::track_of(&seen, workload.policy).map_or(0, |it| {
            tracked::references_in(it, &workload.spec.template).len()
        });
        let why = match crate::core::policy::of(&seen, &workload, &workload.spec) {
            Err(unusable) => unusable.to_string(),
            Ok(_) if tracked > MAX_TRACKED => {
                format!("the policy tracks more than {MAX_TRACKED} objects of the template")
            }
            Ok(_) => return None,
        };
        let fault = Fault::error(Code::Invalid, self.field, why);
        Some(fault.advise("The daemon would start no rollout until this is corrected."))
    }
}

/// A Deployment with the API server's default strategy, and without the counts, which may depend on
/// a parameter.
fn as_far_as_a_policy_cares(deployment: &Value) -> Value {
    let spec = &deployment["spec"];
    let rolling_update = (spec["strategy"]["type"] != "Recreate").then(|| json!({}));
    json!({
        "metadata": deployment["metadata"],
        "spec": {
            "selector": spec["selector"],
            "strategy": {"rollingUpdate": rolling_update},
            "template": spec["template"],
        },
    })
}

/// Reports the annotation where nothing reads it, so that the pods would roll out unguarded.
pub fn has_no_effect(object: &Value, kind: &str) -> Option<Fault> {
    let is_at = |field: &Field| {
        field
            .read(object)
            .as_str()
            .is_some_and(|it| !it.trim().is_empty())
    };
    if kind != "Deployment" {
        let fault = Fault::warning(
            Code::Invalid,
            annotation(),
            format!("has no effect on a {kind}"),
        );
        let advice = "Only a Deployment and a DeploymentConfig go by a policy.";
        return is_at(&annotation()).then(|| fault.advise(advice));
    }
    let annotations = object["metadata"]["annotations"]
        .as_object()
        .into_iter()
        .flatten();
    let is_misspelt = |key: &&String| {
        key.to_lowercase().starts_with("rollout")
            && key.to_lowercase().ends_with("/policy")
            && *key != keys::POLICY
    };
    if let Some(key) = annotations.map(|(key, _)| key).find(is_misspelt) {
        let fault = Fault::warning(
            Code::Invalid,
            Field::of("metadata.annotations").key(key),
            "has no effect",
        );
        return Some(fault.advise(format!(
            "The annotation that names a policy is {}.",
            keys::POLICY
        )));
    }
    let in_template = Field::of("spec.template.metadata.annotations").key(keys::POLICY);
    (is_at(&in_template) && !is_at(&annotation())).then(|| {
        let fault = Fault::warning(Code::Invalid, in_template, "has no effect in the template");
        fault.advise("Move it to the Deployment's own metadata.annotations.")
    })
}

/// What keeps `traffic` from working with the Service that it names.
fn own_objects(traffic: &Traffic, namespace: Option<&str>, inventory: &Inventory) -> Option<Fault> {
    let (name, field) = (traffic.service.as_ref()?, Field::of("spec.traffic.service"));
    let Some(service) = inventory.find(Listed::Service, namespace, name) else {
        let is_needed =
            traffic.ports.is_empty() && !inventory.may_have(Listed::Service, namespace, name);
        let message = format!("names the Service {name}, which is not in the input");
        let fault = Fault::warning(Code::MissingReference, field, message);
        return is_needed
            .then(|| fault.advise("Correct the name, or make sure that the cluster has it."));
    };
    if service.has_selector {
        let fault = Fault::error(
            Code::Invalid,
            field,
            format!("names the Service {name}, which has a selector"),
        );
        return Some(fault.advise("Remove that from its manifest, so that rolloutd can set it."));
    }
    let port = traffic.route.as_ref()?.port?;
    let is_another = |it: &Value| it["port"].is_number() && it["port"] != port;
    service.ports.iter().all(is_another).then(|| {
        let message = format!("is not a port of the Service {name}");
        Fault::error(Code::Invalid, Field::of("spec.traffic.route.port"), message)
    })
}

fn missing_secrets(
    spec: &PolicySpec,
    namespace: Option<&str>,
    inventory: &Inventory,
) -> impl Iterator<Item = Fault> {
    let receivers = spec.notify.iter().enumerate();
    let missing =
        receivers.filter(move |(_, it)| !inventory.may_have(Listed::Secret, namespace, &it.secret));
    missing.map(|(index, it)| {
        let field = Field::of("spec.notify").index(index).key("secret");
        let message = format!("names the Secret {}, which is not in the input", it.secret);
        Fault::warning(Code::MissingReference, field, message)
            .advise("Make sure that the cluster has it, and try it with `rolloutd notify`.")
    })
}

fn wrong_freeze(why: &str) -> Fault {
    let fault = Fault::error(
        Code::Invalid,
        Field::of("spec.freeze"),
        format!("cannot be used: {why}"),
    );
    fault.advise("The daemon would start no release until this is corrected.")
}

fn better_gates(spec: &PolicySpec) -> impl Iterator<Item = Fault> {
    spec.gates.iter().enumerate().filter_map(|(index, gate)| {
        let field = Field::of("spec.gates").index(index).key("threshold");
        let fault = Fault::warning(
            Code::RatioThreshold,
            field,
            "bounds a ratio of two counters",
        );
        Some(fault.advise(&gate.advice()?))
    })
}

fn annotation() -> Field {
    Field::of("metadata.annotations").key(keys::POLICY)
}

fn has_errors(faults: &[Fault]) -> bool {
    let mut left = faults.iter().filter(|fault| !fault.repaired);
    left.any(|fault| fault.severity == Severity::Error)
}

/// The object as the daemon would see it.
fn view(kind: Kind, stored: &Value) -> Option<Object> {
    let metadata = &stored["metadata"];
    let annotations = metadata["annotations"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    let metadata =
        json!({"name": metadata["name"].as_str().unwrap_or_default(), "annotations": annotations});
    let json = json!({"metadata": metadata, "spec": stored["spec"]}).to_string();
    let raw: Raw = serde_json::from_str(&json).ok()?;
    Some(view::of(&raw, kind)?.object)
}
