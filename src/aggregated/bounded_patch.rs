//! Applies a JSON patch within limits. A short one can otherwise build an object of any size.

use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::Value;

use super::response::{Reason, StatusError};
use crate::api::Extent;
use crate::text;

/// The API server has the same limit.
const MAX_OPERATIONS: usize = 10_000;
const MAX_COPIED: Extent = Extent {
    bytes: 1024 * 1024,
    depth: MAX_DEPTH,
    ..Extent::SPEC
};
/// An object that is nested deeper could not be read back.
const MAX_DEPTH: usize = Extent::OBJECT.depth;

pub fn apply(object: &mut Value, patch: &Value) -> Result<(), StatusError> {
    let operations = Vec::<PatchOperation>::deserialize(patch)
        .map_err(|error| StatusError::bad_request(text::quote(&error.to_string())))?;
    if operations.len() > MAX_OPERATIONS {
        return Err(past_limit(format!("{MAX_OPERATIONS} operations")));
    }
    let mut copied = Extent::default();
    for operation in &operations {
        let (placed, is_copy) = match operation {
            PatchOperation::Add(add) => (Some(&add.value), false),
            PatchOperation::Replace(replace) => (Some(&replace.value), false),
            PatchOperation::Copy(copy) => (object.pointer(copy.from.as_str()), true),
            PatchOperation::Move(moved) => (object.pointer(moved.from.as_str()), true),
            PatchOperation::Remove(_) | PatchOperation::Test(_) => (None, false),
        };
        if let Some(value) = placed {
            let extent = Extent::of(value.to_string().as_bytes());
            if is_copy {
                copied += extent;
            }
            if let Err(too_large) = copied.within(MAX_COPIED) {
                let message = format!("what the patch copies or moves {too_large}");
                return Err(StatusError::new(Reason::RequestEntityTooLarge, message));
            }
            if operation.path().count() + extent.depth > MAX_DEPTH {
                return Err(past_limit(format!("{MAX_DEPTH} levels of nesting")));
            }
        }
        json_patch::patch(object, std::slice::from_ref(operation))
            .map_err(|error| invalid(&format!("{}: {}", error.path, error.kind)))?;
    }
    if !object.is_object() {
        return Err(invalid("it leaves no object"));
    }
    Ok(())
}

fn past_limit(limit: String) -> StatusError {
    let message = format!("the patch is past the limit of {limit}");
    StatusError::new(Reason::RequestEntityTooLarge, message)
}

fn invalid(why: &str) -> StatusError {
    let message = format!("the patch cannot be applied: {}", text::quote(why));
    StatusError::new(Reason::Invalid, message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_that_fails_or_would_grow_without_bound_is_refused_with_the_cause() {
        let copy = |path: String| json!({"op": "copy", "from": "/a", "path": path});
        let wider: Vec<_> = (0..60).map(|key| copy(format!("/a/{key}"))).collect();
        let deeper = (0..9).map(|power| copy("/a".repeat(1 + (1 << power))));
        let test = json!({"op": "test", "path": "/a", "value": {}});
        for (patch, cause) in [
            (json!(wider), "copies or moves has"),
            (deeper.collect(), "levels of nesting"),
            (json!(vec![test; MAX_OPERATIONS + 1]), "operations"),
            (
                json!([{"op": "remove", "path": "/b"}]),
                "/b: path is invalid",
            ),
            (
                json!([{"op": "replace", "path": "", "value": 7}]),
                "no object",
            ),
            (json!([{"op": "rename"}]), "unknown variant"),
        ] {
            let refusal = apply(&mut json!({"a": {}}), &patch).unwrap_err();
            assert!(refusal.to_string().contains(cause), "{refusal}");
        }
    }
}
