//! The API server's rules for writes, which the fixtures and the model checker share.

use serde_json::{Value, json};

use crate::driver::{Failure, FailureKind};
use crate::plan::{Identity, Kind};
use crate::wire::request::Request;
use crate::wire::view::{Entry, Raw};

/// What a watch makes of an object.
pub fn entry(kind: Kind, object: &Value) -> Option<Entry> {
    serde_json::from_str::<Raw>(&object.to_string())
        .unwrap()
        .view(kind)
}

/// `base` after a JSON merge patch.
pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

/// The object after a merge patch. A change to its spec gives it a new generation.
pub fn patched(old: &Value, patch: &Value) -> Value {
    let mut new = old.clone();
    json_patch::merge(&mut new, patch);
    if new["spec"] != old["spec"] {
        new["metadata"]["generation"] = json!(old["metadata"]["generation"].as_i64().unwrap() + 1);
    }
    new
}

pub fn failure(kind: FailureKind, message: &str) -> Failure {
    Failure {
        kind,
        message: message.to_owned(),
    }
}

/// Checks a patch or a deletion against the object that is stored under its name. A patch is
/// judged by the version in its body, so one that names no version always applies.
pub fn check_preconditions(request: &Request, stored: Option<&Identity>) -> Result<(), Failure> {
    let version = match request {
        Request::Patch { patch, .. } => patch["metadata"]["resourceVersion"].as_str(),
        Request::Delete { object, .. } => Some(object.version.0.as_str()),
        _ => return Ok(()),
    };
    let Some(stored) = stored else {
        return Err(failure(FailureKind::NotFound, "not found"));
    };
    if version.is_some_and(|version| version != stored.version.0) {
        return Err(failure(FailureKind::Conflict, "conflict"));
    }
    Ok(())
}
