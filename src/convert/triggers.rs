//! Turns a config's image triggers into the annotation by which a Deployment follows a tag.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::config::{depends_on_parameter, note, refusal};
use crate::api::keys;
use crate::check::finding::Fault;
use crate::check::parameters::Parameters;
use crate::text;
use crate::yaml::{Field, items};

const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

pub fn convert(
    object: &mut Value,
    parameters: &Parameters,
    notes: &mut Vec<Fault>,
) -> Result<(), Vec<Fault>> {
    let at = Field::of("spec.triggers");
    let triggers = at.take_from(object).unwrap_or_default();
    if triggers.is_string() {
        return Err(depends_on_parameter(at));
    }
    if triggers
        .as_array()
        .is_some_and(|all| all.iter().all(|it| it["type"] != "ConfigChange"))
    {
        let message =
            "had no ConfigChange, and a Deployment rolls every change of its template out";
        notes.push(
            note(at.clone(), message)
                .advise("To release by hand, give its policy a first step of pause: {}."),
        );
    }
    let lists = lists_by_container(&object["spec"]["template"]["spec"]);
    // Of two triggers on one container, the later one counts.
    let mut entries = BTreeMap::new();
    for (at, trigger) in items(&triggers, at) {
        let (params, at_params) = (&trigger["imageChangeParams"], at.key("imageChangeParams"));
        if trigger["type"] == "ConfigChange" {
            let message = "has been dropped, because a ConfigChange trigger has no use for it";
            notes.extend((!params.is_null()).then(|| note(at_params, message)));
            continue;
        }
        if trigger["type"] != "ImageChange" || params.is_string() {
            return Err(depends_on_parameter(at));
        }
        for key in ["automatic", "from", "containerNames"] {
            if params[key].is_string() {
                return Err(depends_on_parameter(at_params.key(key)));
            }
        }
        notes.extend(remarks(params, &at_params));
        for (at, name) in items(&params["containerNames"], at_params.key("containerNames")) {
            let name = name.as_str().unwrap_or_default();
            let list = lists.get(name).copied();
            let Some(list) = list.or(parameters.occur_in(name).then_some("containers")) else {
                notes.push(note(
                    at,
                    "has been dropped, because the template has no such container",
                ));
                continue;
            };
            if entries
                .insert(name, entry(params, list, name, parameters))
                .is_some()
            {
                notes.push(note(
                    at,
                    format!(
                        "takes the place of an earlier trigger for {}",
                        text::quote(name)
                    ),
                ));
            }
        }
    }
    let annotation = Field::of("metadata.annotations").key(keys::TRIGGERS);
    if !entries.is_empty() && !annotation.read(object).is_null() {
        return Err(refusal(
            annotation,
            "is there beside image triggers in the spec; keep one of the two",
        ));
    }
    tidy_images(&mut object["spec"]["template"]["spec"], |name| {
        entries.contains_key(name)
    });
    if !entries.is_empty() {
        let all = Value::from_iter(entries.into_values());
        object["metadata"]["annotations"][keys::TRIGGERS] = json!(format!("{all:#}\n"));
    }
    Ok(())
}

fn lists_by_container(pod: &Value) -> HashMap<String, &'static str> {
    let names_in = |list: &'static str| {
        let containers = pod[list].as_array().into_iter().flatten();
        containers.filter_map(move |it| Some((it["name"].as_str()?.to_owned(), list)))
    };
    CONTAINER_LISTS.into_iter().flat_map(names_in).collect()
}

fn remarks(params: &Value, at: &Field) -> Vec<Fault> {
    let mut remarks = vec![];
    if params["automatic"] != true {
        let message = "is not automatic, so it has become a paused trigger, which sets no image";
        remarks
            .push(note(at.clone(), message).advise(
                "Write the image into the manifest, and edit it there to release another.",
            ));
    }
    if params["lastTriggeredImage"]
        .as_str()
        .is_some_and(|it| !it.is_empty())
    {
        let message = "has been dropped, because it is a record about the config";
        remarks.push(note(at.key("lastTriggeredImage"), message));
    }
    remarks
}

fn entry(params: &Value, list: &str, container: &str, parameters: &Parameters) -> Value {
    let from = &params["from"];
    let mut tag = from["name"].as_str().unwrap_or_default().to_owned();
    if !tag.contains(':') && !parameters.occur_in(&tag) {
        tag += ":latest";
    }
    let mut entry = json!({
        "from": {"kind": "ImageStreamTag", "name": tag},
        "fieldPath": format!("spec.template.spec.{list}[?(@.name==\"{container}\")].image"),
    });
    if from["namespace"].as_str().is_some_and(|it| !it.is_empty()) {
        entry["from"]["namespace"] = from["namespace"].clone();
    }
    if params["automatic"] != true {
        entry["paused"] = json!(true);
    }
    entry
}

/// A config's images are trimmed, and may be absent where a trigger sets them. A Deployment's are
/// not, and need at least a space.
fn tidy_images(pod: &mut Value, is_triggered: impl Fn(&str) -> bool) {
    for list in CONTAINER_LISTS {
        let containers = pod.get_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten().filter(|it| it.is_object()) {
            let image = container["image"]
                .as_str()
                .unwrap_or_default()
                .trim()
                .to_owned();
            if !image.is_empty() {
                container["image"] = json!(image);
            } else if is_triggered(container["name"].as_str().unwrap_or_default()) {
                container["image"] = json!(" ");
            }
        }
    }
}
