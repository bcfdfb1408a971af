//! An object as `v1` shows it, and as `v1direct` takes it.

use serde_json::{Map, Value, json};

use super::route::Group;
use crate::api::{DIRECT_VERSION, keys};

/// `oc describe` crashes on a projected token that lacks this. It is the API server's default.
const EXPIRY: (&str, u32) = ("expirationSeconds", 3600);

pub fn outward(group: Group, object: &mut Value) {
    rename(object, &group.version(DIRECT_VERSION), &group.version("v1"));
    for (_, token) in tokens(object) {
        token.entry(EXPIRY.0).or_insert(json!(EXPIRY.1));
    }
    if let Some(field) = absent_params(object) {
        json_patch::merge(object, &json!({"spec": {"strategy": {field: {}}}}));
    }
}

/// The field for the strategy's parameters, if it is left out. `oc set deployment-hook` needs it.
fn absent_params(config: &Value) -> Option<&'static str> {
    let strategy = &config["spec"]["strategy"];
    let field = match strategy["type"].as_str()? {
        "Rolling" => "rollingParams",
        "Recreate" => "recreateParams",
        _ => return None,
    };
    strategy[field].is_null().then_some(field)
}

/// For an object, or a patch that looks like one.
pub fn inward(group: Group, object: &mut Value) {
    rename(object, &group.version("v1"), &group.version(DIRECT_VERSION));
}

/// Takes back the defaults that [`outward`] added to `stored`. Written, they would change the
/// list of volumes, and the next server-side apply would conflict over it.
pub fn without_defaults(stored: &Value, object: &mut Value) {
    if let Some(field) =
        absent_params(stored).filter(|field| object["spec"]["strategy"][field] == json!({}))
    {
        json_patch::merge(object, &json!({"spec": {"strategy": {field: null}}}));
    }
    let mut stored = stored.clone();
    let bare: Vec<_> = tokens(&mut stored)
        .filter(|(_, it)| !it.contains_key(EXPIRY.0))
        .map(|(at, _)| at)
        .collect();
    for (_, token) in tokens(object)
        .filter(|(at, it)| bare.contains(at) && it.get(EXPIRY.0) == Some(&json!(EXPIRY.1)))
    {
        token.remove(EXPIRY.0);
    }
}

/// The bytes of an object, a watch event, or a table's row.
pub fn piece(group: Group, bytes: &[u8]) -> Vec<u8> {
    let Ok(mut piece) = serde_json::from_slice::<Value>(bytes) else {
        return envelope(group, bytes);
    };
    unwrap(group, &mut piece);
    piece.to_string().into_bytes()
}

fn unwrap(group: Group, piece: &mut Value) {
    outward(group, piece);
    if let Some(object) = piece.get_mut("object") {
        unwrap(group, object);
    }
    items(piece.get_mut("rows")).for_each(|row| unwrap(group, row));
}

/// For text in which the first mention of the version is its own `apiVersion`.
pub fn envelope(group: Group, bytes: &[u8]) -> Vec<u8> {
    let quoted = |version| format!("{:?}", group.version(version));
    String::from_utf8_lossy(bytes)
        .replacen(&quoted(DIRECT_VERSION), &quoted("v1"), 1)
        .into_bytes()
}

/// The last-applied annotation is renamed too: server-side apply takes over from client-side apply
/// only if the annotation has the version of the request.
fn rename(object: &mut Value, from: &str, to: &str) {
    if let Some(version) = object
        .get_mut("apiVersion")
        .filter(|version| *version == from)
    {
        *version = json!(to);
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

/// Each projected token, with its volume's name and its path.
fn tokens(config: &mut Value) -> impl Iterator<Item = (Value, &mut Map<String, Value>)> {
    items(config.pointer_mut("/spec/template/spec/volumes")).flat_map(|volume| {
        let name = volume["name"].clone();
        let sources = items(volume.pointer_mut("/projected/sources"));
        let tokens =
            sources.filter_map(|source| source.get_mut("serviceAccountToken")?.as_object_mut());
        tokens.map(move |token| (json!([name, token.get("path")]), token))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_read_and_written_back_is_what_was_stored() {
        let sources = json!([{"serviceAccountToken": {"path": "a"}}, {"serviceAccountToken": {"path": "b", "expirationSeconds": 3600}}]);
        let stored = json!({
            "apiVersion": "apps.openshift.io/v1direct",
            "metadata": {"annotations": {keys::LAST_APPLIED: r#"{"apiVersion":"apps.openshift.io/v1direct","spec":{}}"#}},
            "spec": {"strategy": {"type": "Recreate"}, "template": {"spec": {"volumes": [{"name": "v", "projected": {"sources": sources}}, 7]}}},
        });
        let mut object = stored.clone();
        outward(Group::Apps, &mut object);
        assert!(!object.to_string().contains(DIRECT_VERSION));
        assert_eq!(object.to_string().matches("expirationSeconds").count(), 2);
        assert_eq!(object["spec"]["strategy"]["recreateParams"], json!({}));
        without_defaults(&stored, &mut object);
        inward(Group::Apps, &mut object);
        assert_eq!(object, stored);
    }
}
