//! Checks the pods and the trigger annotations of Kubernetes' own workloads.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::conform::conform_pod;
use super::finding::{Code, Fault};
use super::inventory::{Inventory, namespace_of};
use super::parameters::Parameters;
use super::pod::Pod;
use super::schema::Schema;
use super::streams::Wanted;
use super::{assigned, images, pod_rules, policy};
use crate::api::{FieldTrigger, FollowerKind, keys};
use crate::yaml::Field;

/// Stands for the namespace of an object that names none. No tag in an annotation can have it.
const UNKNOWN_NAMESPACE: &str = "the.same.namespace";

/// Returns the tags that the object's triggers follow.
pub fn check(
    object: &mut Value,
    kind: &str,
    pod_schema: &Schema,
    parameters: &Parameters,
    inventory: &Inventory,
    faults: &mut Vec<Fault>,
) -> Vec<Wanted> {
    let at = Field::of(match kind {
        "Pod" => "spec",
        "CronJob" => FollowerKind::CronJob.pod_path(),
        "DaemonSet"
        | "Deployment"
        | "Job"
        | "ReplicaSet"
        | "ReplicationController"
        | "StatefulSet" => "spec.template.spec",
        _ => return vec![],
    });
    assigned::strip_pod(object, &at, faults);
    faults.extend(policy::has_no_effect(object, kind));
    let mut triggers = Triggers::default();
    if let Err(fault) = triggers.read(object, kind, parameters, faults) {
        faults.push(fault);
    }
    let spec = conform_pod(object, &at, pod_schema, parameters, faults);
    let namespace = namespace_of(object);
    let pod = Pod {
        spec: &spec,
        at,
        claims: &object["spec"]["volumeClaimTemplates"],
        namespace: namespace.as_deref(),
        parameters,
        inventory,
    };
    // A revision is a record of the past, and only its images can be what is wrong with it.
    if object["metadata"]["labels"]
        .get(keys::CONFIG_NAME)
        .is_some()
        && kind == "ReplicationController"
    {
        let images = pod
            .containers()
            .filter_map(|(at, it)| images::check(&it["image"], at.key("image")));
        faults.extend(images);
        return vec![];
    }
    let is_triggered = |container: &Value| {
        triggers.are_unknown || triggers.containers.contains(&container["name"])
    };
    pod.check(is_triggered, faults);
    faults.extend(triggers.blocked_schedule(object, &pod));
    if !["CronJob", "Job", "Pod"].contains(&kind) {
        pod_rules::check_long_running(&pod, faults);
    }
    triggers.wanted
}

#[derive(Default)]
struct Triggers {
    /// The names of the containers that get their images from a trigger.
    containers: HashSet<Value>,
    /// The annotation depends on a parameter, or has a fault that has been reported.
    are_unknown: bool,
    wanted: Vec<Wanted>,
}

impl Triggers {
    /// A Job keeps the blank image that it was made with, and so never ends.
    fn blocked_schedule(&self, object: &Value, pod: &Pod) -> Option<Fault> {
        let is_blank = |(_, container): (Field, &Value)| {
            self.containers.contains(&container["name"])
                && container["image"]
                    .as_str()
                    .is_some_and(|it| it.trim().is_empty())
        };
        if object["spec"]["concurrencyPolicy"] != "Forbid" || !pod.containers().any(is_blank) {
            return None;
        }
        let message = "is Forbid, so a Job that starts before the trigger's tag has an image holds up all later ones";
        let fault = Fault::warning(
            Code::BlankImage,
            Field::of("spec.concurrencyPolicy"),
            message,
        );
        Some(fault.advise("Once the tag is set, delete any Job of it that has no pod."))
    }

    fn read(
        &mut self,
        object: &mut Value,
        kind: &str,
        parameters: &Parameters,
        faults: &mut Vec<Fault>,
    ) -> Result<(), Fault> {
        let at = Field::of("metadata.annotations").key(keys::TRIGGERS);
        let Some(annotation) = at.read(object).as_str() else {
            return Ok(());
        };
        let Ok(kind) = kind.parse::<FollowerKind>() else {
            let fault = Fault::warning(
                Code::NeedsOpenshift,
                at,
                format!("has no effect on a {kind}"),
            );
            return Err(
                fault.advise("It works on a Deployment, a StatefulSet, a DaemonSet and a CronJob.")
            );
        };
        self.are_unknown = true;
        if parameters.occur_in(annotation) {
            return Ok(());
        }
        let invalid = |why| {
            let fault = Fault::error(Code::Invalid, at.clone(), why);
            fault.advise("The daemon would set no image until this is corrected.")
        };
        let triggers =
            FieldTrigger::parse_all(annotation, kind, UNKNOWN_NAMESPACE).map_err(invalid)?;
        for trigger in triggers.into_iter().filter(|trigger| !trigger.paused) {
            let list = Field::of(kind.pod_path()).key(trigger.list.into());
            let containers = list.read(object).as_array().into_iter().flatten();
            let names: Vec<_> = containers
                .map(|it| it["name"].as_str().unwrap_or_default())
                .collect();
            if names.iter().any(|name| parameters.occur_in(name)) {
                return Ok(());
            }
            let position = trigger
                .position_in(names.iter().copied())
                .map_err(invalid)?;
            if !self.containers.insert(names[position].into()) {
                return Err(invalid(FieldTrigger::twice(names[position])));
            }
            faults.extend(images::blank_if_unreachable(
                object,
                list.index(position).key("image"),
            ));

            let stream = &trigger.tag.stream;
            let namespace = Some(&stream.namespace).filter(|it| *it != UNKNOWN_NAMESPACE);
            let from =
                json!({"name": trigger.tag.relative_to(&stream.namespace), "namespace": namespace});
            self.wanted.extend(Wanted::of(&from, object, at.clone()));
        }
        self.are_unknown = false;
        Ok(())
    }
}
