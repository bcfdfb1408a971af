//! Finds what would stop a config from rolling out after the API server has accepted it.

use serde_json::Value;

use super::finding::{Code, Fault, Severity};
use super::images;
use super::parameters::{Names, Parameters};
use super::streams::Wanted;
use crate::api::{self, HookField, ReferenceKind, Spec};
use crate::plan;
use crate::plan::config::InvalidSpec;
use crate::yaml::{Field, items};

const POD: &str = "spec.template.spec";

/// Checks a config as it would be stored, and returns the tags that its triggers follow. `faults`
/// already holds the faults against the schema.
pub fn check(stored: &Value, parameters: &Parameters, faults: &mut Vec<Fault>) -> Vec<Wanted> {
    let config = Config {
        stored,
        parameters,
        spec: &stored["spec"],
        pod: &stored["spec"]["template"]["spec"],
    };
    faults.extend(config.validate_as_daemon(faults));
    config.images(faults);
    faults.extend(config.fs_group());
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
        let spec: Spec = match api::parse(&without_unknown(self.spec).to_string()) {
            Ok(spec) => spec,
            Err(why) if is_fully_known => {
                return Some(Fault::error(Code::Invalid, Field::of("spec"), why));
            }
            Err(_) => return None,
        };
        let name = self.stored["metadata"]["name"].as_str().unwrap_or_default();
        let invalid = plan::config::check(name, &spec).err()?;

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
        ["initContainers", "containers"]
            .into_iter()
            .flat_map(|key| items(&self.pod[key], Field::of(POD).key(key)))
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

    fn images(&self, faults: &mut Vec<Fault>) {
        if self.pod["containers"].as_array().is_some_and(Vec::is_empty) {
            faults.push(Fault::error(
                Code::Invalid,
                Field::of(POD).key("containers"),
                "needs at least one container",
            ));
        }
        let triggered = self.triggered();
        let is_triggered = |container: &Value| {
            triggered
                .as_ref()
                .is_none_or(|names| names.may_have(&container["name"]))
        };
        for (at, container) in self.containers() {
            // A trigger's image replaces whatever the template says.
            if !container.is_object() || is_triggered(container) {
                continue;
            }
            let is_blank = match container.get("image") {
                Some(image) => image.as_str().is_some_and(|name| name.trim().is_empty()),
                None => true,
            };
            if is_blank {
                let message = "is blank, and no trigger fills it in";
                let advice = "Name an image, or list the container in an ImageChange trigger's \
                              containerNames.";
                faults
                    .push(Fault::error(Code::BlankImage, at.key("image"), message).advise(advice));
            }
            faults.extend(images::check(&container["image"], at.key("image")));
        }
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

    fn fs_group(&self) -> Option<Fault> {
        let context = self.pod.get("securityContext");
        if context.is_some_and(|context| context.is_null() || context.get("fsGroup").is_some()) {
            return None;
        }
        let is_written = |volume: &&Value| {
            volume.get("ephemeral").is_some()
                || volume
                    .get("persistentVolumeClaim")
                    .is_some_and(|claim| claim["readOnly"] != true)
        };
        let volume = self.pod["volumes"].as_array()?.iter().find(is_written)?["name"].as_str()?;
        let message = format!(
            "is not set, so the pod may be unable to write to its persistent volume {volume:?}"
        );
        let fault = Fault::warning(
            Code::NoFsGroup,
            Field::of(POD).keys("securityContext.fsGroup"),
            message,
        );
        let advice = "OpenShift supplied one. \
                      Set it to a group, such as the one that owns the volume's files.";
        Some(fault.advise(advice))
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
fn without_unknown(stored: &Value) -> Value {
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
