//! Serves the writes that have to read the stored object first: a PUT, and most kinds of patch.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::call::Call;
use super::format::Format;
use super::live_config::config_response;
use super::response::{ApiResult, Reason, StatusError};
use super::route::{Group, ResourcePath};
use super::stream_rewrite::Shape;
use super::upstream::MAX_CONFLICTS;
use super::{
    applied_tags, bounded_patch, preserve_fields, proxy, rollback, rollouts, strategic, translate,
};
use crate::cluster::Retry;
use crate::observed::WorkloadKey;

pub async fn put(call: &Call, target: &ResourcePath) -> ApiResult {
    let submitted = call.object()?;
    let Some(config) = config_at(target) else {
        return forward(call, target, Format::Json, submitted).await;
    };
    // `oc rollout undo` does not retry after a conflict, so that is done here.
    let tries = if rollback::is_rollback(&submitted) {
        MAX_CONFLICTS
    } else {
        1
    };
    retry_on_conflict(tries, || async {
        let mut object = submitted.clone();
        let stored = match call.upstream.get(&target.path()).await {
            Err(error) if error.is_too_large() => {
                return forward(call, target, Format::Json, object).await;
            }
            stored => stored?,
        };
        let original = rollback::original(call, &config, &stored, &mut object).await?;
        let is_typed = preserve_fields::is_from_typed_client(&stored, &object);
        translate::without_defaults(&original, &mut object);
        if is_typed {
            preserve_fields::restore(&original, &mut object);
        }
        drop(original);
        replace(call, target, &stored, object).await
    })
    .await
}

/// Whether a patch would not have its effect if it were forwarded. A CRD takes no strategic merge
/// patch, and ignores the status in any patch. A JSON patch names paths in the object as it was
/// shown, which has more fields than the stored one. A client-side apply of a stream would drop tags.
pub fn is_patched_here(
    call: &Call,
    target: &ResourcePath,
    format: Format,
) -> Result<bool, StatusError> {
    Ok(match format {
        Format::StrategicPatch | Format::JsonPatch => true,
        Format::MergePatch if applied_tags::is_apply(call, target) => true,
        Format::MergePatch => !call.object()?["status"]["latestVersion"].is_null(),
        Format::Json | Format::Yaml | Format::Apply => false,
    })
}

pub async fn patch(call: &Call, target: &ResourcePath) -> ApiResult {
    let (format, patch) = (call.format()?, call.object()?);
    // A patch that names a resourceVersion is meant for that version only, so it is not retried.
    let tries = if patch["metadata"]["resourceVersion"].is_string() {
        1
    } else {
        MAX_CONFLICTS
    };
    retry_on_conflict(tries, || async {
        let stored: Value = match call.upstream.get(&target.path()).await {
            Err(error) if error.is_too_large() && format == Format::StrategicPatch => {
                let message =
                    format!("{error}: replace it, or use a patch of the type merge or json");
                return Err(StatusError::new(Reason::RequestEntityTooLarge, message));
            }
            Err(error) if error.is_too_large() => {
                return forward(call, target, format, patch.clone()).await;
            }
            stored => stored?,
        };
        let mut object = patched(target.group, &stored, format, &patch)?;
        if format == Format::MergePatch && applied_tags::is_apply(call, target) {
            applied_tags::keep_others(call, &stored, &mut object)?;
        }
        call.upstream
            .memory
            .reserve_to_parse(object.to_string().as_bytes(), "the patched object")?;
        if config_at(target).is_some() && asks_only_for_distant_revision(&patch, &stored, &object) {
            return Err(StatusError::bad_request(format!(
                "status.latestVersion is {}, and can only be raised by one",
                latest_version(&stored)
            )));
        }
        replace(call, target, &stored, object).await
    })
    .await
}

async fn retry_on_conflict<F: Future<Output = ApiResult>>(
    tries: usize,
    attempt: impl Fn() -> F,
) -> ApiResult {
    let mut retry = Retry::after_conflicts();
    for _ in 1..tries {
        let answer = attempt().await;
        let code = match &answer {
            Ok(response) => response.status(),
            Err(error) => error.code,
        };
        if code != StatusCode::CONFLICT {
            return answer;
        }
        tokio::time::sleep(retry.delay()).await;
    }
    attempt().await
}

fn patched(
    group: Group,
    stored: &Value,
    format: Format,
    patch: &Value,
) -> Result<Value, StatusError> {
    let mut object = stored.clone();
    translate::to_v1(group, &mut object);
    match format {
        Format::JsonPatch => bounded_patch::apply(&mut object, patch)?,
        Format::MergePatch => json_patch::merge(&mut object, patch),
        _ => {
            strategic::apply(&mut object, patch).map_err(StatusError::bad_request)?;
            preserve_fields::drop_replaced_steps(stored, &mut object);
        }
    }
    translate::without_defaults(stored, &mut object);
    // Old manifests have `resourceVersion: null`, and a CRD refuses a PUT without a version.
    if !object["metadata"]["resourceVersion"].is_string() {
        let version = &stored["metadata"]["resourceVersion"];
        json_patch::merge(
            &mut object,
            &json!({"metadata": {"resourceVersion": version}}),
        );
    }
    Ok(object)
}

/// Leaves a write to the CRD. That is how an object that is too large to parse can be mended.
async fn forward(call: &Call, target: &ResourcePath, format: Format, body: Value) -> ApiResult {
    let reply = proxy::write(call, call.method.clone(), target, format, body).await?;
    Ok(proxy::relay(call, reply, target, Shape::Objects))
}

/// The config at this path, unless the path is that of a stream or a subresource.
fn config_at(target: &ResourcePath) -> Option<WorkloadKey> {
    if target.group != Group::Apps || target.subresource.is_some() {
        return None;
    }
    Some(WorkloadKey::config(
        target.namespace.clone()?,
        target.name.clone()?,
    ))
}

/// Writes the object. OpenShift's clients ask for a rollout by raising `status.latestVersion` in
/// the same PUT. A CRD ignores the status there, so that takes a second write.
async fn replace(call: &Call, target: &ResourcePath, stored: &Value, object: Value) -> ApiResult {
    let (Some(config), Some(number)) = (config_at(target), raised_version(stored, &object)) else {
        let reply = proxy::write(call, Method::PUT, target, Format::Json, object).await?;
        return Ok(proxy::relay(call, reply, target, Shape::Objects));
    };
    rollouts::admit(call, &config, stored, &object).await?;
    let reply = proxy::write(call, Method::PUT, target, Format::Json, object).await?;
    if !reply.status().is_success() {
        return Ok(proxy::relay(call, reply, target, Shape::Objects));
    }
    let headers = proxy::relayed_headers(reply.headers());
    let mut written: Value = call.upstream.read_written(reply).await?;
    if call.is_dry_run() {
        json_patch::merge(&mut written, &json!({"status": {"latestVersion": number}}));
    } else {
        written = rollouts::request_revision(call, &config, number).await?;
    }
    let mut response = config_response(StatusCode::OK, written);
    *response.headers_mut() = headers;
    Ok(response)
}

/// The new `status.latestVersion`, if `object` is the stored config with that raised by one.
fn raised_version(stored: &Value, object: &Value) -> Option<u64> {
    if stored["metadata"]["resourceVersion"] != object["metadata"]["resourceVersion"] {
        return None;
    }
    let next = latest_version(stored).checked_add(1)?;
    (latest_version(object) == next).then_some(next)
}

/// Such a patch would have no effect at all. One that has more in it is let through, because that
/// is what applying an exported manifest sends, with the status that it had on another cluster.
fn asks_only_for_distant_revision(patch: &Value, stored: &Value, object: &Value) -> bool {
    let number = latest_version(object);
    let has_one_change = match patch {
        Value::Array(operations) => operations.len() == 1,
        _ => *patch == json!({"status": {"latestVersion": number}}),
    };
    has_one_change && number > latest_version(stored).saturating_add(1)
}

fn latest_version(config: &Value) -> u64 {
    config["status"]["latestVersion"].as_u64().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_that_drops_the_version_applies_to_the_one_that_was_read() {
        let stored = json!({"metadata": {"resourceVersion": "7"}});
        assert_eq!(
            patched(
                Group::Apps,
                &stored,
                Format::StrategicPatch,
                &json!({"metadata": {"resourceVersion": null}})
            )
            .unwrap(),
            stored
        );
    }

    #[test]
    fn only_the_next_version_on_the_current_object_asks_for_a_rollout() {
        let config = |at: &str, latest: u64| {
            json!({
                "metadata": {"resourceVersion": at},
                "status": {"latestVersion": latest},
            })
        };
        let raised = [("7", 2), ("7", 3), ("7", 4), ("6", 3)]
            .map(|(at, to)| raised_version(&config("7", 2), &config(at, to)));
        assert_eq!(raised, [None, Some(3), None, None]);
        assert_eq!(
            raised_version(&config("7", u64::MAX), &config("7", 0)),
            None
        );
    }
}
