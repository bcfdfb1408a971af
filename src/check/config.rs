//! Finds what would stop a config from rolling out after the API server has accepted it.

use std::collections::HashSet;

use serde_json::Value;

use super::finding::{Code, Fault, Severity};
use super::inventory::{Inventory, namespace_of};
use super::parameters::{Names, Parameters};
use super::pod::Pod;
use super::streams::Wanted;
use super::{assigned, images, pod_rules};
use crate::api::{self, Extent, HookField, ReferenceKind, Spec};
use crate::config::InvalidSpec;
use crate::yaml::{Field, items};

const POD: &str = "spec.template.spec";
/// All that rolloutd's image holds.
const DEPLOYER_PROGRAMS: [&str; 2] = ["openshift-deploy", "rolloutd"];

/// Removes what OpenShift wrote into a config's spec, and what would be wrong on another cluster.
pub fn repair(object: &mut Value, faults: &mut Vec<Fault>) {
    assigned::strip_pod(object, &Field::of(POD), faults);
    let (mut triggered, mut last_images) = (HashSet::new(), HashSet::new());
    let triggers = object["spec"]["triggers"].as_array().into_iter().flatten();
    for trigger in triggers.filter(|trigger| trigger["type"] != "ConfigChange") {
        let params = &trigger["imageChangeParams"];
        triggered.extend(params["containerNames"].as_array().into_iter().flatten());
        last_images.extend(params["lastTriggeredImage"].as_str());
    }
    // While a tag has no image, the daemon runs the template's if that is more than a placeholder.
    let would_run = |(_, container): &(Field, &Value)| {
        let image = container["image"].as_str().unwrap_or_default();
        triggered.contains(&container["name"])
            && (image.contains('@') || last_images.contains(image))
    };
    let found = containers(Field::of(POD).read(object)).filter(would_run);
    for at in Vec::from_iter(found.map(|(at, _)| at.key("image"))) {
        faults.extend(images::blank_if_unreachable(object, at));
    }
}

fn containers(pod: &Value) -> impl Iterator<Item = (Field, &Value)> {
    ["initContainers", "containers"]
        .into_iter()
        .flat_map(|key| items(&pod[key], Field::of(POD).key(key)))
}

/// Checks a config as it would be stored, and returns the tags that its triggers follow. `faults`
/// already holds the faults against the schema.
pub fn check(
    stored: &Value,
    parameters: &Parameters,
    inventory: &Inventory,
    faults: &mut Vec<Fault>,
) -> Vec<Wanted> {
    let config = Config {
        stored,
        parameters,
        spec: &stored["spec"],
        pod: &stored["spec"]["template"]["spec"],
    };
    faults.extend(config.validate_as_daemon(faults));
    config.pod(inventory, faults);
    config.rollout_images(faults);
    config.hook_targets(faults);
    faults.extend(config.deployer_command());
    config.triggers(faults)
}

struct Config<'a> {
    stored: &'a Value,
    parameters: &'a Parameters,
    spec: &'a Value,
    pod: &'a Value,
}

impl Config<'_> {
    /// Runs the daemon's own validation. Its error is reported only if it is certain: an unknown
    /// value may be a parameter, or a fault that has been reported already.
    fn validate_as_daemon(&self, faults: &[Fault]) -> Option<Fault> {
        let has_errors = faults
            .iter()
            .any(|fault| fault.severity == Severity::Error && !fault.repaired);
        let is_fully_known = !has_errors && !self.parameters.has_unknown(self.spec);
        let json = without_unknown(self.spec).to_string();
        if let Err(too_large) = Extent::of(json.as_bytes()).within(Extent::SPEC) {
            let fault = Fault::error(Code::Invalid, Field::of("spec"), too_large.to_string());
            return Some(fault.advise("Move the bulk into a ConfigMap."));
        }
        let spec: Spec = match api::parse(&json) {
            Ok(spec) => spec,
            Err(why) if is_fully_known => {
                return Some(Fault::error(Code::Invalid, Field::of("spec"), why));
            }
            Err(_) => return None,
        };
        let name = self.stored["metadata"]["name"].as_str().unwrap_or_default();
        let invalid = crate::config::check(name, &spec).err()?;

        let is_certain = match &invalid {
            InvalidSpec::Template(_) => is_fully_known,
            InvalidSpec::Selector { .. } => self.are_labels_known(),
            // The error quotes every name that it depends on, so it shows whether one is a
            // parameter.
            InvalidSpec::Hook(_, why) => {
                self.are_hooks_known() && !self.parameters.occur_in(&why.to_string())
            }
        };
        if !is_certain {
            return None;
        }
        let fault = Fault::error(Code::Invalid, Field::of(invalid.field()), invalid.detail());
        Some(fault.advise("The daemon would start no rollout until this is corrected."))
    }

    /// An absent field counts as known.
    fn is_known(&self, pointer: &str) -> bool {
        self.spec
            .pointer(pointer)
            .is_none_or(|part| !self.parameters.has_unknown(part))
    }

    fn are_labels_known(&self) -> bool {
        self.is_known("/selector")
            && self.is_known("/template/metadata/labels")
            && self.spec["template"].get("metadata") != Some(&Value::Null)
    }

    fn are_hooks_known(&self) -> bool {
        let has_action =
            |hook: &Value| hook["execNewPod"].is_object() || hook["tagImages"].is_array();
        self.is_known("/strategy/type")
            && self.hooks().all(|(_, hook)| has_action(hook))
            && self
                .containers()
                .all(|(_, container)| container["name"].is_string())
    }

    fn containers(&self) -> impl Iterator<Item = (Field, &Value)> {
        containers(self.pod)
    }

    fn hooks(&self) -> impl Iterator<Item = (Field, &Value)> {
        HookField::all().filter_map(|field| {
            let hook = self.stored.pointer(&field.pointer())?;
            Some((Field::of(&field.path()), hook))
        })
    }

    fn image_changes(&self) -> impl Iterator<Item = (Field, &Value)> {
        items(&self.spec["triggers"], Field::of("spec.triggers"))
            .filter(|(_, trigger)| {
                trigger["type"] == "ImageChange" && trigger["imageChangeParams"].is_object()
            })
            .map(|(at, trigger)| (at.key("imageChangeParams"), &trigger["imageChangeParams"]))
    }

    /// The containers whose images a trigger supplies. It is `None` if that may be any of them.
    fn triggered(&self) -> Option<Names<'_>> {
        let mut names = vec![];
        for trigger in self.spec["triggers"].as_array()? {
            if trigger["type"] != "ConfigChange"
                && let Some(listed) = trigger["imageChangeParams"]
                    .as_object()?
                    .get("containerNames")
            {
                names.extend(listed.as_array()?);
            }
        }
        Some(Names::of(names, self.parameters))
    }

    fn pod(&self, inventory: &Inventory, faults: &mut Vec<Fault>) {
        let namespace = namespace_of(self.stored);
        let pod = Pod {
            spec: self.pod,
            at: Field::of(POD),
            claims: &Value::Null,
            namespace: namespace.as_deref(),
            parameters: self.parameters,
            inventory,
        };
        let triggered = self.triggered();
        let is_triggered = |container: &Value| {
            triggered
                .as_ref()
                .is_none_or(|names| names.may_have(&container["name"]))
        };
        pod.check(is_triggered, faults);
        pod_rules::check_long_running(&pod, faults);
    }

    fn rollout_images(&self, faults: &mut Vec<Fault>) {
        faults.extend(images::check(
            &self.spec["strategy"]["customParams"]["image"],
            Field::of("spec.strategy.customParams.image"),
        ));
        for (at, hook) in self.hooks() {
            for (at, step) in items(&hook["execNewPod"]["steps"], at.keys("execNewPod.steps")) {
                faults.extend(images::check(&step["image"], at.key("image")));
            }
        }
    }

    fn hook_targets(&self, faults: &mut Vec<Fault>) {
        let home = namespace_of(self.stored);
        for (at, hook) in self.hooks() {
            for (at, entry) in items(&hook["tagImages"], at.key("tagImages")) {
                let target = entry["to"]["namespace"].as_str().unwrap_or_default();
                if target.is_empty()
                    || self.parameters.occur_in(target)
                    || home.as_deref() == Some(target)
                {
                    continue;
                }
                let severity = match home {
                    Some(_) => Severity::Error,
                    None => Severity::Warning,
                };
                let message =
                    format!("is {target}, but a hook may set tags only in its config's namespace");
                let advice =
                    "Tag in the config's namespace, and have the other's stream follow that tag.";
                let fault = Fault::new(
                    severity,
                    Code::NeedsOpenshift,
                    at.keys("to.namespace"),
                    message,
                );
                faults.push(fault.advise(advice));
            }
        }
    }

    fn deployer_command(&self) -> Option<Fault> {
        let params = &self.spec["strategy"]["customParams"];
        let program = params["command"][0].as_str()?;
        let has_image = params.get("image").is_some_and(|image| image != "");
        let is_ours = DEPLOYER_PROGRAMS.contains(&program.trim_start_matches("/usr/bin/"));
        if has_image || is_ours || self.parameters.occur_in(program) {
            return None;
        }
        let message =
            format!("runs {program}, but the default deployer image has no shell and no oc");
        let advice = "Set customParams.image to one that has what the command needs.";
        let at = Field::of("spec.strategy.customParams.command");
        Some(Fault::error(Code::NeedsOpenshift, at, message).advise(advice))
    }

    fn triggers(&self, faults: &mut Vec<Fault>) -> Vec<Wanted> {
        let mut wanted = vec![];
        let names = self.containers().map(|(_, container)| &container["name"]);
        let containers = Names::of(names, self.parameters);
        for (at, params) in self.image_changes() {
            for (at, name) in items(&params["containerNames"], at.key("containerNames")) {
                if self.pod["containers"].is_array() && !containers.may_have(name) {
                    let fault = Fault::warning(
                        Code::Invalid,
                        at,
                        format!("is {name}, but no container has that name"),
                    );
                    faults.push(fault.advise("Correct the name, or remove it."));
                }
            }
            let from = &params["from"];
            if from.is_object() && from.get("name").is_none_or(|name| name == "") {
                let fault = Fault::error(Code::MissingField, at.keys("from.name"), "is required");
                faults.push(fault.advise("Name the tag to follow, as STREAM:TAG."));
            }
            let kind = from["kind"].as_str().unwrap_or_default();
            if ReferenceKind::of(kind) == ReferenceKind::ImageStreamTag {
                wanted.extend(Wanted::of(from, self.stored, at.keys("from.name")));
            } else {
                let message =
                    format!("is {kind:?}, but a trigger can follow only an ImageStreamTag");
                let advice = "Give the image a tag in an ImageStream, and follow that.";
                faults.push(
                    Fault::error(Code::Invalid, at.keys("from.kind"), message).advise(advice),
                );
            }
        }
        wanted
    }
}

/// Drops the nulls, which stand for unknown values, so that the rest can be parsed.
pub fn without_unknown(stored: &Value) -> Value {
    match stored {
        Value::Array(items) => items
            .iter()
            .filter(|item| !item.is_null())
            .map(without_unknown)
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key.clone(), without_unknown(field)))
            .collect(),
        scalar => scalar.clone(),
    }
}
