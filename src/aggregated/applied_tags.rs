//! Keeps a client-side apply of a stream from dropping the tags that a command or a hook has set.
//!
//! kubectl does not know that a stream's tags merge by name. So it sends the manifest's list in a
//! merge patch, which replaces the stored one. This merges the two lists as a strategic patch would.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::call::Call;
use super::response::StatusError;
use super::route::{Group, ResourcePath};
use crate::api::keys;

/// The field managers of client-side apply. Whoever else replaces the list means to remove tags.
const APPLIERS: [&str; 2] = ["kubectl-client-side-apply", "argocd-controller"];
/// The fields of a tag that say which image it has.
const SOURCE: [&str; 3] = ["from", "reference", "generation"];

pub fn is_apply(call: &Call, target: &ResourcePath) -> bool {
    let manager = call.parameter("fieldManager").unwrap_or_default();
    target.group == Group::Image
        && target.subresource.is_none()
        && APPLIERS.contains(&manager.as_str())
}

/// Puts back what `applied` has lost of the `stored` stream, unless the previous manifest had it.
/// That is how a tag is removed from a manifest.
pub fn keep_others(call: &Call, stored: &Value, applied: &mut Value) -> Result<(), StatusError> {
    let previous = stored["metadata"]["annotations"][keys::LAST_APPLIED].as_str();
    let previous = previous.unwrap_or_default();
    let memory = &call.upstream.memory;
    memory.reserve_to_parse(previous.as_bytes(), "the last applied manifest")?;
    let previous = serde_json::from_str(previous).unwrap_or_default();
    let tags = merged(&previous, stored, applied);
    if tags != tags_of(applied) {
        json_patch::merge(applied, &json!({"spec": {"tags": tags}}));
    }
    Ok(())
}

fn merged(previous: &Value, stored: &Value, applied: &Value) -> Vec<Value> {
    let (previous, wanted) = (by_name(previous), by_name(applied));
    let current = by_name(stored);
    let mut tags = tags_of(applied).to_vec();
    for tag in &mut tags {
        // A manifest may list a tag only by name, and leave its image to a command.
        let name = &tag["name"];
        let had_source = previous.get(name).is_some_and(|old| has_source(old));
        if let Some(current) = current.get(name)
            && !has_source(tag)
            && !had_source
        {
            copy_source(current, tag);
        }
    }
    let is_someone_elses =
        |tag: &&Value| !wanted.contains_key(&tag["name"]) && !previous.contains_key(&tag["name"]);
    tags.extend(tags_of(stored).iter().filter(is_someone_elses).cloned());
    tags
}

fn has_source(tag: &Value) -> bool {
    !tag["from"].is_null()
}

fn copy_source(from: &Value, to: &mut Value) {
    if !has_source(from) {
        return;
    }
    for field in SOURCE {
        json_patch::merge(to, &json!({field: from[field]}));
    }
    if from["importPolicy"]["scheduled"] == true {
        json_patch::merge(to, &json!({"importPolicy": {"scheduled": true}}));
    }
}

fn tags_of(stream: &Value) -> &[Value] {
    stream["spec"]["tags"].as_array().map_or(&[], Vec::as_slice)
}

fn by_name(stream: &Value) -> HashMap<&Value, &Value> {
    let tags = tags_of(stream).iter();
    tags.map(|tag| (&tag["name"], tag)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merge(previous: Value, stored: Value, applied: Value) -> Value {
        let stream = |tags| json!({"spec": {"tags": tags}});
        merged(&stream(previous), &stream(stored), &stream(applied)).into()
    }

    fn tag(name: &str, image: &str) -> Value {
        json!({"name": name, "from": {"kind": "DockerImage", "name": image}})
    }

    #[test]
    fn only_a_tag_that_has_left_the_manifest_is_removed() {
        let (listed, removed, set) = (tag("a", "1"), tag("b", "1"), tag("c", "1"));
        assert_eq!(
            merge(
                json!([listed, removed]),
                json!([listed, removed, set]),
                json!([tag("a", "2")])
            ),
            json!([tag("a", "2"), set])
        );
        assert_eq!(
            merge(json!([listed]), json!([listed, set]), Value::Null),
            json!([set])
        );
    }

    #[test]
    fn a_tag_that_is_listed_only_by_name_keeps_the_image_that_a_command_gave_it() {
        let (bare, set) = (json!([{"name": "a"}]), json!([tag("a", "1")]));
        assert_eq!(merge(bare.clone(), set.clone(), bare.clone()), set);
        // Here the manifest itself has dropped the source.
        assert_eq!(merge(set.clone(), set, bare.clone()), bare);
    }
}
