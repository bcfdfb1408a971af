//! What would stop a config after the API server has accepted it.

use serde_json::Value;

use super::field::{Field, items};
use super::finding::{Code, Fault, Severity};
use super::images;
use super::parameters::Parameters;
use super::streams::Wanted;
use crate::api::{self, Spec};
use crate::plan;

const POD: &str = "spec.template.spec";

/// Checks a config as it would be stored, given the faults so far, and returns the tags that it follows.
pub fn check(stored: &Value, parameters: &Parameters, faults: &mut Vec<Fault>) -> Vec<Wanted> {
    let config = Config {
        stored,
        parameters,
        spec: &stored["spec"],
        pod: &stored["spec"]["template"]["spec"],
    };
    faults.extend(config.daemons_verdict(faults));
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
    fn daemons_verdict(&self, faults: &[Fault]) -> Option<Fault> {
        // With a part missing, the daemon would only repeat a fault, or blame a parameter.
        let is_whole = !self.parameters.leave_open(self.spec)
            && !faults
                .iter()
                .any(|fault| fault.severity == Severity::Error && !fault.repaired);
        let spec: Spec = match api::parse(&known(self.spec).to_string()) {
            Ok(spec) => spec,
            Err(why) => {
                return is_whole.then(|| Fault::error(Code::Invalid, Field::of("spec"), why));
            }
        };
        let name = self.stored["metadata"]["name"].as_str().unwrap_or_default();
        let why = plan::config::check(name, &spec).err()?;

        // The daemon's messages open with the field, or else are about a hook.
        let (field, message) = why
            .split_once(' ')
            .filter(|_| why.starts_with("spec."))
            .unwrap_or(("spec.strategy", &why));
        let is_open = |pointer| {
            self.spec
                .pointer(pointer)
                .is_some_and(|part| self.parameters.leave_open(part))
        };
        let is_sure = match field {
            "spec.selector" => {
                !["/selector", "/template/metadata/labels"]
                    .into_iter()
                    .any(is_open)
                    && self.spec["template"].get("metadata") != Some(&Value::Null)
            }
            "spec.strategy" => {
                !is_open("/strategy/type")
                    && !self.parameters.occur_in(message)
                    && self.hooks().all(|(_, hook)| {
                        hook["execNewPod"].is_object() || hook["tagImages"].is_array()
                    })
                    && self
                        .containers()
                        .all(|(_, container)| container["name"].is_string())
            }
            _ => is_whole,
        };
        is_sure.then(|| {
            Fault::error(Code::Invalid, Field::of(field), message)
                .advise("The daemon would start no rollout until this is corrected.")
        })
    }

    fn containers(&self) -> impl Iterator<Item = (Field, &Value)> {
        ["initContainers", "containers"]
            .into_iter()
            .flat_map(|key| items(&self.pod[key], Field::of(POD).key(key)))
    }

    fn hooks(&self) -> impl Iterator<Item = (Field, &Value)> {
        let hook = |params, stage| {
            Some((
                Field::of("spec.strategy").key(params).key(stage),
                self.spec["strategy"][params].get(stage)?,
            ))
        };
        let of = move |params| {
            api::HookStage::ALL
                .into_iter()
                .filter_map(move |stage| hook(params, <&str>::from(stage)))
        };
        ["rollingParams", "recreateParams"].into_iter().flat_map(of)
    }

    fn image_changes(&self) -> impl Iterator<Item = (Field, &Value)> {
        items(&self.spec["triggers"], Field::of("spec.triggers"))
            .filter(|(_, trigger)| {
                trigger["type"] == "ImageChange" && trigger["imageChangeParams"].is_object()
            })
            .map(|(at, trigger)| (at.key("imageChangeParams"), &trigger["imageChangeParams"]))
    }

    /// Whether a trigger gives, or may give, the container its image.
    fn is_triggered(&self, container: &Value) -> bool {
        let may_name = |names: &Value| match names.as_array() {
            Some(names) => names
                .iter()
                .any(|name| self.may_equal(name, &container["name"])),
            None => true,
        };
        let may_cover = |trigger: &Value| match trigger.get("imageChangeParams") {
            _ if trigger["type"] == "ConfigChange" => false,
            Some(params) if params.is_object() => {
                params.get("containerNames").is_some_and(may_name)
            }
            _ => true,
        };
        self.spec["triggers"]
            .as_array()
            .is_none_or(|triggers| triggers.iter().any(may_cover))
    }

    fn may_equal(&self, left: &Value, right: &Value) -> bool {
        left == right || self.parameters.leave_open(left) || self.parameters.leave_open(right)
    }

    fn images(&self, faults: &mut Vec<Fault>) {
        if self.pod["containers"].as_array().is_some_and(Vec::is_empty) {
            faults.push(Fault::error(
                Code::Invalid,
                Field::of(POD).key("containers"),
                "needs at least one container",
            ));
        }
        // A trigger's image replaces whatever the template says.
        for (at, container) in self
            .containers()
            .filter(|(_, it)| it.is_object() && !self.is_triggered(it))
        {
            if container
                .get("image")
                .is_none_or(|image| image.as_str().is_some_and(|name| name.trim().is_empty()))
            {
                let fault = Fault::error(
                    Code::BlankImage,
                    at.key("image"),
                    "is blank, and no trigger fills it in",
                );
                faults.push(
                    fault.advise("Name an image, or list the container in an ImageChange trigger's containerNames."),
                );
            }
            faults.extend(images::check(&container["image"], at.key("image")));
        }
        let (strategy, at) = (&self.spec["strategy"], Field::of("spec.strategy"));
        faults.extend(images::check(
            &strategy["customParams"]["image"],
            at.keys("customParams.image"),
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
        Some(fault.advise("OpenShift supplied one. Set it to a group, such as the one that owns the volume's files."))
    }

    fn triggers(&self, faults: &mut Vec<Fault>) -> Vec<Wanted> {
        let mut wanted = vec![];
        for (at, params) in self.image_changes() {
            let knows = |name| {
                self.containers()
                    .any(|(_, container)| self.may_equal(name, &container["name"]))
            };
            for (at, name) in items(&params["containerNames"], at.key("containerNames")) {
                if self.pod["containers"].is_array() && !knows(name) {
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
            // OpenShift reads the two older kinds as the stream's tag `latest`.
            match from["kind"].as_str() {
                None | Some("" | "ImageStreamTag" | "ImageStream" | "ImageRepository") => {
                    wanted.extend(Wanted::of(from, self.stored, at.keys("from.name")));
                }
                Some(kind) => {
                    let message =
                        format!("is {kind:?}, but a trigger can follow only an ImageStreamTag");
                    let fault = Fault::error(Code::Invalid, at.keys("from.kind"), message);
                    faults.push(
                        fault.advise("Give the image a tag in an ImageStream, and follow that."),
                    );
                }
            }
        }
        wanted
    }
}

/// A stored value without the parts that are unknown.
fn known(stored: &Value) -> Value {
    match stored {
        Value::Array(items) => items
            .iter()
            .filter(|item| !item.is_null())
            .map(known)
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key.clone(), known(field)))
            .collect(),
        scalar => scalar.clone(),
    }
}
