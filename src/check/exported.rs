//! Removes the fields that the old cluster wrote, and that an export carries along.

use serde_json::{Map, Value};

use super::conform::{Reader, conform};
use super::finding::{Code, Fault, Severity};
use super::parameters::Parameters;
use super::schema::Schema;
use crate::yaml::Field;

/// What an exported field does to the next cluster.
#[derive(Clone, Copy)]
struct Harm {
    severity: Severity,
    effect: &'static str,
}

impl Harm {
    const NONE: Harm = Harm {
        severity: Severity::Warning,
        effect: "means nothing to another",
    };

    const fn error(effect: &'static str) -> Harm {
        Harm {
            severity: Severity::Error,
            effect,
        }
    }
}

const METADATA: [(&str, Harm); 9] = [
    ("uid", Harm::error("makes any later apply fail")),
    ("resourceVersion", Harm::error("makes any later apply fail")),
    ("managedFields", Harm::error("makes server-side apply fail")),
    (
        "ownerReferences",
        Harm::error("names owners by uids that no other has, so the object would be deleted"),
    ),
    ("creationTimestamp", Harm::NONE),
    ("deletionTimestamp", Harm::NONE),
    ("deletionGracePeriodSeconds", Harm::NONE),
    ("generation", Harm::NONE),
    ("selfLink", Harm::NONE),
];

pub fn is_export(object: &Value) -> bool {
    is_set(&object["metadata"]["uid"])
}

pub fn strip_metadata(object: &mut Value, faults: &mut Vec<Fault>) {
    let is_export = is_export(object);
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else {
        return;
    };
    for (key, harm) in METADATA {
        // An object without a uid was not exported, so its author chose its owners on purpose.
        if key == "ownerReferences" && !is_export {
            continue;
        }
        if take_if_set(metadata, key).is_some() {
            faults.push(fault(Field::of("metadata").key(key), harm));
        }
    }
}

/// This is not for other operators' kinds, which may keep a user's data in their status.
pub fn drop_status(object: &mut Value) -> Option<Fault> {
    take_if_set(object.as_object_mut()?, "status")?;
    Some(fault(Field::of("status"), Harm::NONE))
}

/// As [`drop_status`], for a kind whose schema says whether the status would be refused.
pub fn strip_status(object: &mut Value, schema: &Schema, faults: &mut Vec<Fault>) {
    let Some(fields) = object.as_object_mut() else {
        return;
    };
    let Some(status) = take_if_set(fields, "status") else {
        return;
    };
    let mut status_faults = vec![];
    conform(
        &mut serde_json::json!({ "status": status }),
        schema,
        &Parameters::default(),
        Reader::Crd,
        &mut status_faults,
    );
    // The API server does not validate a status that it discards, but it does refuse unknown
    // fields.
    let harm = if status_faults
        .iter()
        .any(|fault| fault.code == Code::UnknownField)
    {
        Harm::error("has fields that kubectl would refuse")
    } else {
        Harm::NONE
    };
    faults.push(fault(Field::of("status"), harm));
}

/// Generators write `creationTimestamp: null` and `status: {}`, which do no harm and are left.
fn take_if_set(fields: &mut Map<String, Value>, key: &str) -> Option<Value> {
    if !is_set(fields.get(key)?) {
        return None;
    }
    fields.remove(key)
}

fn is_set(value: &Value) -> bool {
    !(value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty))
}

fn fault(field: Field, harm: Harm) -> Fault {
    let message = format!("was written by a cluster, and {}", harm.effect);
    Fault::new(harm.severity, Code::ExportedField, field, message)
        .advise("Remove it.")
        .repaired()
}
