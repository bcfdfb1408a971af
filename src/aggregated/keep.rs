//! `oc` reads a config into OpenShift's types, and what it writes back lacks whatever they do.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::{Value, json};

use super::strategic::Key;
use crate::api::{STEPS_PLACEHOLDER, Template};

const HOOKS: [&str; 5] = [
    "rollingParams/pre",
    "rollingParams/post",
    "recreateParams/pre",
    "recreateParams/mid",
    "recreateParams/post",
];

/// Such a client sends this very object back with a status, less `selector`, which only ours has.
/// Anyone else who leaves a field out means to remove it.
pub fn is_from_typed_client(stored: &Value, object: &Value) -> bool {
    let status = object["status"].as_object();
    object["metadata"]["uid"] == stored["metadata"]["uid"]
        && status.is_some_and(|it| !it.contains_key("selector"))
}

/// Puts back what the client was given in `basis` and could not have known.
pub fn restore(basis: &Value, object: &mut Value) {
    copy(basis, object, "/spec/strategy", "executor");
    for hook in hooks() {
        copy(basis, object, &hook, "indexed");
        if object.pointer(&hook).is_some_and(|it| !has_command(it)) {
            copy(basis, object, &hook, "steps");
        }
    }
    let (old, Some(new)) = (
        &basis["spec"]["template"],
        object.pointer_mut("/spec/template"),
    ) else {
        return;
    };
    let schema = schemars::schema_for!(PodTemplateSpec).to_value();
    restore_unknown(&schema, &schema, "", old, new);
    // Its own spelling would take the template's fields from whoever applies them.
    let meaning = |it: &Value| {
        let metadata = ["labels", "annotations"]
            .map(|map| it["metadata"][map].as_object().cloned().unwrap_or_default());
        (Template::from(it.clone()).fingerprint, metadata)
    };
    if meaning(old) == meaning(new) {
        *new = old.clone();
    }
}

/// A patch from `oc set deployment-hook` gives a command, and cannot name the steps that it replaces.
pub fn drop_replaced_steps(stored: &Value, object: &mut Value) {
    for hook in hooks() {
        let steps = stored.pointer(&hook).and_then(|it| it.get("steps"));
        if let Some(Value::Object(new)) = object
            .pointer_mut(&hook)
            .filter(|it| has_command(it) && it.get("steps") == steps)
        {
            new.remove("steps");
        }
    }
}

fn hooks() -> impl Iterator<Item = String> {
    HOOKS
        .iter()
        .map(|hook| format!("/spec/strategy/{hook}/execNewPod"))
}

fn has_command(hook: &Value) -> bool {
    !hook["command"].is_null() && hook["command"] != json!([STEPS_PLACEHOLDER])
}

fn copy(from: &Value, to: &mut Value, parent: &str, field: &str) {
    if let (Some(value), Some(Value::Object(fields))) = (
        from.pointer(&format!("{parent}/{field}")),
        to.pointer_mut(parent),
    ) {
        fields.entry(field).or_insert_with(|| value.clone());
    }
}

/// Restores the fields that `schema` lacks. It is that of the oldest Kubernetes that we support, so
/// any recent `oc` knows the others, and has left one out on purpose.
fn restore_unknown(root: &Value, schema: &Value, name: &str, old: &Value, new: &mut Value) {
    let reference = schema["$ref"]
        .as_str()
        .and_then(|it| root.pointer(it.trim_start_matches('#')));
    let known = reference.unwrap_or(schema)["properties"].as_object();
    let (Some(known), Some(old), Some(new)) = (known, old.as_object(), new.as_object_mut()) else {
        return;
    };
    for (field, old) in old {
        match (known.get(field), old, new.get_mut(field)) {
            (None, _, None) => drop(new.insert(field.clone(), old.clone())),
            (Some(schema), Value::Array(old), Some(Value::Array(new))) => {
                let (key, is_same_length) = (Key::of_list(name, field), old.len() == new.len());
                for (index, item) in new.iter_mut().enumerate() {
                    let twin = match key {
                        Some(key) => old.iter().find(|old| key.of(old) == key.of(item)),
                        None => old.get(index).filter(|_| is_same_length),
                    };
                    twin.into_iter().for_each(|twin| {
                        restore_unknown(root, &schema["items"], field, twin, item)
                    });
                }
            }
            (Some(schema), _, Some(new)) => restore_unknown(root, schema, field, old, new),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(basis: Value, spec: Value) -> Value {
        let mut object = json!({ "spec": spec });
        restore(&json!({ "spec": basis }), &mut object);
        object["spec"].take()
    }

    #[test]
    fn our_own_fields_come_back_unless_a_command_replaces_the_steps() {
        let with =
            |hook: Value| json!({"strategy": {"rollingParams": {"pre": {"execNewPod": hook}}}});
        let mut ours = with(
            json!({"command": [STEPS_PLACEHOLDER], "steps": [{}], "indexed": {"completions": 2}}),
        );
        ours["strategy"]["executor"] = json!("Any");
        assert_eq!(
            restored(ours.clone(), with(json!({"command": [STEPS_PLACEHOLDER]}))),
            ours
        );
        let replaced = restored(ours, with(json!({"command": ["a"]})));
        let hook = &replaced["strategy"]["rollingParams"]["pre"]["execNewPod"];
        assert_eq!(
            *hook,
            json!({"command": ["a"], "indexed": {"completions": 2}})
        );
    }

    #[test]
    fn a_newer_field_of_a_pod_comes_back_and_a_removed_one_does_not() {
        let pod = |spec: Value| json!({"template": {"spec": spec}});
        let old = pod(
            json!({"novel": 1, "nodeSelector": {"a": "b", "c": "d"}, "containers": [{"name": "a", "novel": 2, "args": ["x"]}]}),
        );
        let new =
            pod(json!({"nodeSelector": {"a": "b"}, "containers": [{"name": "b"}, {"name": "a"}]}));
        let expected = json!({"novel": 1, "nodeSelector": {"a": "b"}, "containers": [{"name": "b"}, {"name": "a", "novel": 2}]});
        assert_eq!(restored(old, new), pod(expected));
    }

    #[test]
    fn a_template_that_is_only_respelled_is_left_as_it_was() {
        let with = |resources: Value| json!({"template": {"spec": {"containers": [{"name": "a", "resources": resources}]}}});
        let written = with(json!({"limits": {"cpu": 0.5}}));
        assert_eq!(
            restored(written.clone(), with(json!({"limits": {"cpu": "500m"}}))),
            written
        );
    }
}
