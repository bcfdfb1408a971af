//! Fields that the old cluster wrote, and that an export carries along.

use serde_json::{Map, Value};

use super::conform::conform;
use super::field::Field;
use super::finding::{Code, Fault, Severity};
use super::parameters::Parameters;
use super::shape::Schema;

const IGNORED: (Severity, &str) = (Severity::Warning, "means nothing to another");
const METADATA: [(&str, (Severity, &str)); 9] = [
    ("uid", (Severity::Error, "makes any later apply fail")),
    (
        "resourceVersion",
        (Severity::Error, "makes any later apply fail"),
    ),
    (
        "managedFields",
        (Severity::Error, "makes server-side apply fail"),
    ),
    (
        "ownerReferences",
        (
            Severity::Error,
            "names owners by uids that no other has, so the object would be deleted",
        ),
    ),
    ("creationTimestamp", IGNORED),
    ("deletionTimestamp", IGNORED),
    ("deletionGracePeriodSeconds", IGNORED),
    ("generation", IGNORED),
    ("selfLink", IGNORED),
];

pub fn strip_metadata(object: &mut Value, faults: &mut Vec<Fault>) {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else {
        return;
    };
    // Without a uid of its own it is no export, and its owners are the author's choice.
    let is_export = metadata.get("uid").is_some_and(says_something);
    for (key, (severity, harm)) in METADATA {
        if (is_export || key != "ownerReferences") && take(metadata, key).is_some() {
            faults.push(fault(severity, Field::of("metadata").key(key), harm));
        }
    }
}

/// Only for rolloutd's kinds: someone else's may keep data of the user's in its status.
pub fn strip_status(object: &mut Value, schema: &Schema, faults: &mut Vec<Fault>) {
    let Some(status) = object
        .as_object_mut()
        .and_then(|object| take(object, "status"))
    else {
        return;
    };
    let mut inside = vec![];
    conform(
        &mut serde_json::json!({ "status": status }),
        schema,
        &Parameters::default(),
        &mut inside,
    );
    // The API server discards a status unchecked, but not before it has looked for unknown fields.
    let (severity, harm) = match inside.iter().any(|fault| fault.code == Code::UnknownField) {
        true => (Severity::Error, "has fields that kubectl would refuse"),
        false => IGNORED,
    };
    faults.push(fault(severity, Field::of("status"), harm));
}

/// Generators write `creationTimestamp: null` and `status: {}`, which do no harm and are left.
fn take(fields: &mut Map<String, Value>, key: &str) -> Option<Value> {
    fields
        .get(key)
        .is_some_and(says_something)
        .then(|| fields.remove(key))?
}

fn says_something(value: &Value) -> bool {
    !(value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty))
}

fn fault(severity: Severity, field: Field, harm: &str) -> Fault {
    let message = format!("was written by a cluster, and {harm}");
    Fault::new(severity, Code::ExportedField, field, message)
        .advise("Remove it.")
        .repaired()
}
