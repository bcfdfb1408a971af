//! Translates objects between `v1`, which callers see, and `v1direct`, which the CRDs serve.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value, json};

use super::managed_fields;
use super::route::Group;
use crate::api::{DIRECT_VERSION, Extent, ParamsField, keys};

/// `oc describe` crashes on a projected token that lacks this field.
const EXPIRY: &str = "expirationSeconds";
const DEFAULT_EXPIRY: u32 = 3600;
const VOLUMES: &str = "/spec/template/spec/volumes";

/// Also fills in the defaults that `oc` relies on.
pub fn to_v1(group: Group, object: &mut Value) {
    set_api_version(object, &group.version(DIRECT_VERSION), &group.version("v1"));
    managed_fields::to_v1(group, object);
    for (_, token) in tokens(object.pointer_mut(VOLUMES)) {
        token.entry(EXPIRY).or_insert(json!(DEFAULT_EXPIRY));
    }
    if let Some(field) = absent_params(object) {
        json_patch::merge(object, &json!({"spec": {"strategy": {field: {}}}}));
    }
}

/// The name of the strategy's parameters field, if the config leaves it out. `oc set
/// deployment-hook` needs the field to be there.
fn absent_params(config: &Value) -> Option<&'static str> {
    let strategy = &config["spec"]["strategy"];
    let params = ParamsField::ALL
        .into_iter()
        .find(|params| params.is_selected_by(strategy))?;
    strategy[params.name].is_null().then_some(params.name)
}

/// `object` may also be a patch.
pub fn to_direct(group: Group, object: &mut Value) {
    set_api_version(object, &group.version("v1"), &group.version(DIRECT_VERSION));
    managed_fields::to_direct(group, object);
}

/// Removes from `object` the defaults that [`to_v1`] added to `stored`. Storing them would change
/// the list of volumes, and the next server-side apply would conflict over it.
pub fn without_defaults(stored: &Value, object: &mut Value) {
    if let Some(field) = absent_params(stored)
        && object["spec"]["strategy"][field] == json!({})
    {
        json_patch::merge(object, &json!({"spec": {"strategy": {field: null}}}));
    }
    let mut defaulted = HashSet::new();
    for (id, token) in tokens(stored.pointer(VOLUMES).cloned().as_mut()) {
        if !token.contains_key(EXPIRY) {
            defaulted.insert(id);
        }
    }
    for (id, token) in tokens(object.pointer_mut(VOLUMES)) {
        if defaulted.contains(&id) && token.get(EXPIRY) == Some(&json!(DEFAULT_EXPIRY)) {
            token.remove(EXPIRY);
        }
    }
}

/// Translates the bytes of an object, a watch event, a table's row or a conflict to `v1`.
pub fn item(group: Group, bytes: &[u8]) -> Vec<u8> {
    if Extent::of(bytes).within(Extent::OBJECT).is_err() {
        return fragment(group, bytes);
    }
    let Ok(mut item) = serde_json::from_slice::<Value>(bytes) else {
        return fragment(group, bytes);
    };
    if item["kind"] == "Status" {
        managed_fields::conflict_to_v1(group, &mut item);
    }
    nested_to_v1(group, &mut item);
    item.to_string().into_bytes()
}

fn nested_to_v1(group: Group, item: &mut Value) {
    to_v1(group, item);
    if let Some(object) = item.get_mut("object") {
        nested_to_v1(group, object);
    }
    for row in items(item.get_mut("rows")) {
        nested_to_v1(group, row);
    }
}

/// Translates JSON that is not parsed, such as the start of a list or an object that is past the
/// limits. Only the first mention of the version is replaced, which is its `apiVersion`.
pub fn fragment(group: Group, bytes: &[u8]) -> Vec<u8> {
    let quoted = |version| format!("{:?}", group.version(version));
    String::from_utf8_lossy(bytes)
        .replacen(&quoted(DIRECT_VERSION), &quoted("v1"), 1)
        .into_bytes()
}

/// The version in the last-applied annotation is changed too. Server-side apply takes over from
/// client-side apply only if that version is the request's.
fn set_api_version(object: &mut Value, from: &str, to: &str) {
    if object["apiVersion"] == from {
        object["apiVersion"] = json!(to);
    }
    let opening = |version| format!(r#"{{"apiVersion":"{version}""#);
    let applied = object
        .pointer_mut("/metadata/annotations")
        .and_then(|all| all.get_mut(keys::LAST_APPLIED));
    if let Some(Value::String(applied)) = applied
        && let Some(rest) = applied.strip_prefix(&opening(from))
    {
        *applied = opening(to) + rest;
    }
}

fn items(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}

/// Each projected service account token, identified by a hash of its volume's name and its path.
/// A copy of the name for each token could take far more memory than the config.
fn tokens(volumes: Option<&mut Value>) -> impl Iterator<Item = (u64, &mut Map<String, Value>)> {
    items(volumes).flat_map(|volume| {
        let mut of_name = DefaultHasher::new();
        volume["name"].hash(&mut of_name);
        let sources = items(volume.pointer_mut("/projected/sources"));
        let tokens =
            sources.filter_map(|source| source.get_mut("serviceAccountToken")?.as_object_mut());
        tokens.map(move |token| {
            let mut id = of_name.clone();
            token.get("path").hash(&mut id);
            (id.finish(), token)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_read_and_written_back_is_what_was_stored() {
        let sources = json!([
            {"serviceAccountToken": {"path": "a"}},
            {"serviceAccountToken": {"path": "b", "expirationSeconds": 3600}},
        ]);
        let stored = json!({
            "apiVersion": "apps.openshift.io/v1direct",
            "metadata": {
                "annotations": {
                    keys::LAST_APPLIED: r#"{"apiVersion":"apps.openshift.io/v1direct","spec":{}}"#,
                },
            },
            "spec": {
                "strategy": {"type": "Recreate"},
                "template": {
                    "spec": {"volumes": [{"name": "v", "projected": {"sources": sources}}, 7]},
                },
            },
        });
        let mut object = stored.clone();
        to_v1(Group::Apps, &mut object);
        assert!(!object.to_string().contains(DIRECT_VERSION));
        assert_eq!(object.to_string().matches("expirationSeconds").count(), 2);
        assert_eq!(object["spec"]["strategy"]["recreateParams"], json!({}));
        without_defaults(&stored, &mut object);
        to_direct(Group::Apps, &mut object);
        assert_eq!(object, stored);
    }
}
