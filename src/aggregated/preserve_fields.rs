//! Keeps `oc` from erasing the fields that it does not know.
//!
//! `oc` decodes a config into OpenShift's Go types and writes the result back. That drops
//! rolloutd's own fields, and any pod fields that are newer than that `oc`.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::{Value, json};

use super::strategic::Key;
use crate::api::{HookField, STEPS_PLACEHOLDER, Template};

/// Whether the update comes from a client with OpenShift's types. Such a client returns the stored
/// object's uid and its status, but without `status.selector`, which OpenShift lacks. Any other
/// client that leaves a field out means to remove it.
pub fn is_from_typed_client(stored: &Value, object: &Value) -> bool {
    let status = object["status"].as_object();
    object["metadata"]["uid"] == stored["metadata"]["uid"]
        && status.is_some_and(|status| !status.contains_key("selector"))
}

/// Copies the fields that a typed client has dropped from `original`, which it read, to `object`.
pub fn restore(original: &Value, object: &mut Value) {
    copy_if_absent(original, object, "/spec/strategy", "executor");
    for hook in hooks() {
        copy_if_absent(original, object, &hook, "indexed");
        copy_if_absent(original, object, &hook, "sidecars");
        if object.pointer(&hook).is_some_and(|exec| !has_command(exec)) {
            copy_if_absent(original, object, &hook, "steps");
        }
    }
    let old = &original["spec"]["template"];
    let Some(new) = object.pointer_mut("/spec/template") else {
        return;
    };
    let schema = schemars::schema_for!(PodTemplateSpec).to_value();
    restore_unknown(&schema, &schema, "", old, new);
    // Storing an equivalent template in the client's form would make it the manager of those
    // fields, and the next server-side apply would conflict.
    if is_equivalent(old, new) {
        *new = old.clone();
    }
}

fn is_equivalent(old: &Value, new: &Value) -> bool {
    let fingerprint = |template: &Value| Template::from(template.clone()).fingerprint;
    let metadata = |template: &Value, key: &str| {
        template["metadata"][key]
            .as_object()
            .cloned()
            .unwrap_or_default()
    };
    // The fingerprint ignores the labels and annotations that each revision overwrites.
    fingerprint(old) == fingerprint(new)
        && metadata(old, "labels") == metadata(new, "labels")
        && metadata(old, "annotations") == metadata(new, "annotations")
}

/// Removes a hook's steps when a patch gives it a command. `oc set deployment-hook` sends such a
/// patch, and cannot remove the steps itself because it does not know the field.
pub fn drop_replaced_steps(stored: &Value, object: &mut Value) {
    for hook in hooks() {
        let old_steps = stored.pointer(&format!("{hook}/steps"));
        let Some(exec) = object.pointer_mut(&hook) else {
            continue;
        };
        if has_command(exec)
            && exec.get("steps") == old_steps
            && let Some(fields) = exec.as_object_mut()
        {
            fields.remove("steps");
        }
    }
}

/// The JSON pointer to each hook's `execNewPod`.
fn hooks() -> impl Iterator<Item = String> {
    HookField::all().map(|hook| hook.pointer() + "/execNewPod")
}

fn has_command(hook: &Value) -> bool {
    !hook["command"].is_null() && hook["command"] != json!([STEPS_PLACEHOLDER])
}

fn copy_if_absent(from: &Value, to: &mut Value, parent: &str, field: &str) {
    if let Some(value) = from.pointer(&format!("{parent}/{field}"))
        && let Some(Value::Object(fields)) = to.pointer_mut(parent)
    {
        fields.entry(field).or_insert_with(|| value.clone());
    }
}

/// Restores the fields of `old` that are not in `schema`, which is that of the oldest supported
/// Kubernetes. Any recent `oc` knows the fields that are in it, so it drops those only on purpose.
fn restore_unknown(root: &Value, schema: &Value, name: &str, old: &Value, new: &mut Value) {
    let Some(known) = dereference(root, schema)["properties"].as_object() else {
        return;
    };
    let (Value::Object(old), Value::Object(new)) = (old, new) else {
        return;
    };
    for (field, old) in old {
        let Some(schema) = known.get(field) else {
            new.entry(field).or_insert_with(|| old.clone());
            continue;
        };
        match (old, new.get_mut(field)) {
            (Value::Array(old), Some(Value::Array(new))) => {
                let key = Key::of_list(name, field);
                let mut positions = key.map(|key| key.positions(old)).unwrap_or_default();
                let is_same_length = old.len() == new.len();
                for (index, item) in new.iter_mut().enumerate() {
                    // An old item is used once, or its fields could be copied without end. With no
                    // merge key, items can be matched only by position.
                    let old_item = match key {
                        Some(key) => positions.remove(key.of(item)).map(|at| &old[at]),
                        None if is_same_length => old.get(index),
                        None => None,
                    };
                    if let Some(old_item) = old_item {
                        restore_unknown(root, &schema["items"], field, old_item, item);
                    }
                }
            }
            (_, Some(new)) => restore_unknown(root, schema, field, old, new),
            (_, None) => {}
        }
    }
}

fn dereference<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let Some(reference) = schema["$ref"].as_str() else {
        return schema;
    };
    root.pointer(reference.trim_start_matches('#'))
        .unwrap_or(schema)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(original: Value, spec: Value) -> Value {
        let mut object = json!({ "spec": spec });
        restore(&json!({ "spec": original }), &mut object);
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
        let old = pod(json!({
            "novel": 1,
            "nodeSelector": {"a": "b", "c": "d"},
            "containers": [{"name": "a", "novel": 2, "args": ["x"]}],
        }));
        let new =
            pod(json!({"nodeSelector": {"a": "b"}, "containers": [{"name": "b"}, {"name": "a"}]}));
        let expected = json!({
            "novel": 1,
            "nodeSelector": {"a": "b"},
            "containers": [{"name": "b"}, {"name": "a", "novel": 2}],
        });
        assert_eq!(restored(old, new), pod(expected));
    }

    #[test]
    fn a_template_that_is_only_respelled_is_left_as_it_was() {
        let with = |resources: Value| {
            json!({
                "template": {"spec": {"containers": [{"name": "a", "resources": resources}]}},
            })
        };
        let written = with(json!({"limits": {"cpu": 0.5}}));
        assert_eq!(
            restored(written.clone(), with(json!({"limits": {"cpu": "500m"}}))),
            written
        );
    }
}
