//! Translates the API versions in `metadata.managedFields`, which records who owns each field.
//!
//! The API server records the version of each write, and ours are `v1direct`. A client that diffs
//! by ownership, as Argo CD does, disregards an entry of any version but the object's.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::route::Group;
use crate::api::DIRECT_VERSION;

const PATH: &str = "/metadata/managedFields";

/// Every entry keeps its place, because a JSON patch may refer to one by its index.
pub fn to_v1(group: Group, object: &mut Value) {
    if let Some(Value::Array(entries)) = object.pointer_mut(PATH) {
        for entry in entries {
            rename(entry, &group.version(DIRECT_VERSION), &group.version("v1"));
        }
    }
}

/// `body` is an object, a merge patch or a JSON patch.
pub fn to_direct(group: Group, body: &mut Value) {
    if let Value::Array(operations) = body {
        for operation in operations {
            operation_to_direct(group, operation);
        }
    } else if let Some(entries) = body.pointer_mut(PATH) {
        entries_to_direct(group, entries);
    }
}

/// kubectl and Argo CD replace the list with a JSON patch when they move from client-side apply to
/// server-side apply. A `test` is left alone, as nothing of it is stored.
fn operation_to_direct(group: Group, operation: &mut Value) {
    if operation["op"] != "add" && operation["op"] != "replace" {
        return;
    }
    // The operation may set the list itself, or something that contains it.
    let path_in_value = operation["path"]
        .as_str()
        .and_then(|path| PATH.strip_prefix(path));
    if let Some(path) = path_in_value
        && let Some(entries) = operation.pointer_mut(&format!("/value{path}"))
    {
        entries_to_direct(group, entries);
    }
}

/// A manager has two entries if it wrote both before and after the daemon took over `v1`. Once they
/// have the same version the API server would keep only the last, so they are joined here.
fn entries_to_direct(group: Group, entries: &mut Value) {
    let Value::Array(entries) = entries else {
        return;
    };
    let mut places: HashMap<String, usize> = HashMap::new();
    for mut entry in std::mem::take(entries) {
        rename(
            &mut entry,
            &group.version("v1"),
            &group.version(DIRECT_VERSION),
        );
        let identity = ["manager", "operation", "subresource", "apiVersion"].map(|key| &entry[key]);
        let place = *places
            .entry(json!(identity).to_string())
            .or_insert(entries.len());
        match entries.get_mut(place) {
            Some(earlier) => join_entries(earlier, entry),
            None => entries.push(entry),
        }
    }
}

fn rename(entry: &mut Value, from: &str, to: &str) {
    if entry["apiVersion"] == from {
        entry["apiVersion"] = json!(to);
    }
}

/// The API server sorts entries by time, so the later entry's time is the one to keep.
fn join_entries(earlier: &mut Value, mut later: Value) {
    if let Some(Value::Object(fields)) = later.get_mut("fieldsV1")
        && let Some(Value::Object(more)) = earlier.get_mut("fieldsV1")
    {
        // The earlier set grows with each entry, so it is the one that is added to.
        std::mem::swap(fields, more);
        join_fields(fields, std::mem::take(more));
    }
    *earlier = later;
}

/// An owned field is written `{}` if nothing inside it is owned, and otherwise has the key `.`.
fn join_fields(fields: &mut Map<String, Value>, more: Map<String, Value>) {
    for (name, addition) in more {
        match (fields.get_mut(&name), addition) {
            (Some(Value::Object(inner)), Value::Object(addition)) => {
                if inner.is_empty() != addition.is_empty() {
                    inner.insert(".".to_owned(), json!({}));
                }
                join_fields(inner, addition);
            }
            (_, addition) => {
                fields.insert(name, addition);
            }
        }
    }
}

/// A conflict in a server-side apply quotes the version of the other manager's entry.
pub fn conflict_to_v1(group: Group, status: &mut Value) {
    let using = |version| format!(" using {}", group.version(version));
    let translate = |holder: &mut Value| {
        if let Some(Value::String(message)) = holder.get_mut("message") {
            *message = message.replace(&using(DIRECT_VERSION), &using("v1"));
        }
    };
    translate(status);
    if let Some(Value::Array(causes)) = status.pointer_mut("/details/causes") {
        causes.iter_mut().for_each(translate);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, version: &str, fields: Value) -> Value {
        json!({
            "manager": manager,
            "operation": "Update",
            "apiVersion": format!("apps.openshift.io/{version}"),
            "fieldsV1": fields,
        })
    }

    fn sent(mut body: Value) -> Value {
        to_direct(Group::Apps, &mut body);
        body
    }

    #[test]
    fn the_entries_of_one_manager_are_joined_and_lose_no_field() {
        let object = |entries| json!({"metadata": {"managedFields": entries}});
        let shown = json!([
            entry("a", "v1", json!({"f:x": {}, "f:y": {"f:1": {}}, "f:z": {}})),
            entry("b", "v1", json!({"f:w": {}})),
            entry("a", "v1", json!({"f:x": {"f:1": {}}, "f:y": {"f:2": {}}})),
        ]);
        let joined = json!({"f:x": {".": {}, "f:1": {}}, "f:y": {"f:1": {}, "f:2": {}}, "f:z": {}});
        let expected = json!([
            entry("a", "v1direct", joined),
            entry("b", "v1direct", json!({"f:w": {}})),
        ]);
        assert_eq!(sent(object(shown)), object(expected));
    }

    #[test]
    fn a_json_patch_is_translated_wherever_it_sets_the_list() {
        let patch = |version| {
            let entries = json!([entry("a", version, json!({}))]);
            let metadata = json!({"managedFields": entries});
            json!([
                {"op": "replace", "path": PATH, "value": entries},
                {"op": "add", "path": "/metadata", "value": metadata},
                {"op": "replace", "path": "", "value": {"metadata": metadata}},
                {"op": "add", "path": "/spec/other", "value": [entry("a", "v1", json!({}))]},
            ])
        };
        assert_eq!(sent(patch("v1")), patch("v1direct"));
    }

    #[test]
    fn what_is_not_an_entry_is_left_for_the_api_server_to_judge() {
        // A list of one empty entry asks the API server to forget every owner.
        for entries in [json!([{}]), json!([7]), json!("text"), Value::Null] {
            let object = json!({"metadata": {"managedFields": entries}});
            assert_eq!(sent(object.clone()), object);
        }
        let patch = json!([7, {"op": "add"}, {"op": "add", "path": PATH}]);
        assert_eq!(sent(patch.clone()), patch);
    }
}
