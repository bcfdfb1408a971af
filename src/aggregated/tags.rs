//! Serves ImageStreamTags, for `oc tag`. They are not stored: each is a view of one tag of a
//! stream.

use std::time::Duration;

use chrono::Utc;
use http::{StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Permission, Verb};
use super::call::Call;
use super::format::Format;
use super::response::{ApiResult, Reason, StatusError, json_response};
use super::route::{self, Group};
use super::stored_stream::{StoredStream, stream_path};
use super::upstream::MAX_CONFLICTS;
use super::{pushed_tags, tag_view};
use crate::api::{Labels, Reference, ReferenceKind, TagName, TagSpec};
use crate::cluster::Retry;

/// How long a write waits for the tag to be resolved, so that a script's next command sees the
/// image.
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(10);

fn not_found(name: &TagName) -> StatusError {
    let name = name.relative_to(&name.stream.namespace);
    StatusError::not_found(format!(
        "imagestreamtags.{} {name:?} not found",
        Group::Image.name()
    ))
}

pub async fn get(call: &Call, name: &TagName) -> ApiResult {
    let stored = StoredStream::find(call, &name.stream).await?;
    let stored = stored.ok_or_else(|| not_found(name))?;
    let current = pushed_tags::refreshed(call, stored, |tag| tag.tag == name.tag).await?;
    let mut view = current.view(&name.tag).ok_or_else(|| not_found(name))?;
    if wants_table(call) {
        let row = tag_view::row(&view);
        view = tag_view::table_head();
        view["rows"] = json!([row]);
        view["metadata"] = json!({});
    }
    Ok(json_response(StatusCode::OK, &view))
}

/// The tag's stream, or a 404 if its spec has no such tag.
async fn find_stream_with(call: &Call, name: &TagName) -> Result<StoredStream, StatusError> {
    match StoredStream::find(call, &name.stream).await? {
        Some(stored) if stored.tag(&name.tag).is_some() => Ok(stored),
        _ => Err(not_found(name)),
    }
}

pub fn wants_table(call: &Call) -> bool {
    call.header(header::ACCEPT).contains("as=Table")
}

#[derive(Deserialize)]
struct Submitted {
    metadata: Metadata,
    tag: Option<TagSpec>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    resource_version: Option<String>,
    annotations: Option<Labels>,
}

pub async fn create(call: &Call, namespace: &str) -> ApiResult {
    let submitted: Submitted = call.parse()?;
    let name = route::tag(&submitted.metadata.name, namespace).map_err(StatusError::bad_request)?;
    match StoredStream::find(call, &name.stream).await? {
        Some(stored) if stored.tag(&name.tag).is_some() => {
            let message = format!("the tag {:?} already exists", submitted.metadata.name);
            return Err(StatusError::new(Reason::AlreadyExists, message));
        }
        Some(_) => {}
        // Setting the tag will create the stream.
        None => {
            let stream = stream_path(&name.stream);
            call.require(Permission::to(Verb::Create, &stream)).await?;
        }
    }
    let view = set(call, &name, submitted, None).await?;
    Ok(json_response(StatusCode::CREATED, &view))
}

/// An update does not create a missing tag. `oc tag` then sends a create, which RBAC checks as one.
pub async fn update(call: &Call, name: &TagName) -> ApiResult {
    let submitted: Submitted = call.parse()?;
    if route::tag(&submitted.metadata.name, &name.stream.namespace).as_ref() != Ok(name) {
        return Err(StatusError::bad_request(
            "the name in the body is not the one in the path",
        ));
    }
    let stored = find_stream_with(call, name).await?;
    if let Some(version) = &submitted.metadata.resource_version
        && !version.is_empty()
        && *version != stored.stream.id.version.0
    {
        return Err(StatusError::conflict(&submitted.metadata.name));
    }
    let view = set(call, name, submitted, stored.tag(&name.tag)).await?;
    Ok(json_response(StatusCode::OK, &view))
}

async fn set(
    call: &Call,
    name: &TagName,
    submitted: Submitted,
    old: Option<&TagSpec>,
) -> Result<Value, StatusError> {
    let mut tag = TagSpec {
        name: name.tag.clone(),
        ..submitted.tag.or(old.cloned()).unwrap_or_default()
    };
    tag.annotations
        .extend(submitted.metadata.annotations.unwrap_or_default());
    if let Some(image) = copied_image(call, name, &tag).await? {
        tag.from = Some(Reference::image(&image));
        tag.reference = true;
    }
    // This is how `oc` asks for the image to be looked up again.
    if tag.generation == Some(0) {
        tag.generation = Some(Utc::now().timestamp_millis());
    }
    if call.is_dry_run() {
        return Ok(tag_view::unresolved(&name.stream, &tag));
    }
    let written = StoredStream::set_tag(call, name, &tag).await?;
    let tag = written.tag(&name.tag).unwrap_or(&tag);
    let tags = std::slice::from_ref(tag);
    let stored = StoredStream::await_resolved(call, &name.stream, tags, RESOLVE_TIMEOUT).await?;
    let view = stored.view(&name.tag);
    Ok(view.unwrap_or_else(|| tag_view::unresolved(&name.stream, tag)))
}

/// `oc tag` names the source of a copy as STREAM@DIGEST. It is resolved here, with the caller's
/// rights, so that promoting an image does not require its stream to be shared with the target's
/// namespace.
async fn copied_image(
    call: &Call,
    to: &TagName,
    tag: &TagSpec,
) -> Result<Option<String>, StatusError> {
    let from = match &tag.from {
        Some(from) if from.kind() == ReferenceKind::ImageStreamImage => from,
        _ => return Ok(None),
    };
    let (stream, digest) = from
        .name()
        .split_once('@')
        .unwrap_or((&to.stream.name, from.name()));
    let source = TagName::parse(stream, from.namespace_or(&to.stream.namespace))
        .map_err(StatusError::bad_request)?
        .stream;
    call.require(Permission::to(Verb::Get, &stream_path(&source)))
        .await?;
    if let Some(stored) = StoredStream::find(call, &source).await?
        && !digest.is_empty()
        && let Some(image) = pushed_tags::find_digest(call, stored, digest).await?
    {
        return Ok(Some(image));
    }
    let digest = crate::text::quote(digest);
    Err(StatusError::bad_request(format!(
        "the stream {:?} has no image {digest}",
        source.name
    )))
}

pub async fn delete(call: &Call, name: &TagName) -> ApiResult {
    let target = stream_path(&name.stream);
    let query = if call.is_dry_run() { "dryRun=All" } else { "" };
    if let Some(stored) = StoredStream::find(call, &name.stream).await?
        && stored.tag(&name.tag).is_none()
        && stored.view(&name.tag).is_some()
    {
        return Err(StatusError::bad_request(
            "the tag was pushed to the registry, so it has to be deleted there",
        ));
    }
    let mut retry = Retry::after_conflicts();
    for _ in 0..MAX_CONFLICTS {
        let stored = find_stream_with(call, name).await?;
        let mut tags = stored.object["spec"]["tags"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        tags.retain(|tag| tag["name"] != name.tag);
        let patch =
            crate::wire::render::guarded(&stored.stream.id, json!({"spec": {"tags": tags}}));
        let written = call
            .patch_on_behalf(&target, query, Format::MergePatch, &patch)
            .await;
        match written {
            Err(error) if error.is_conflict() => tokio::time::sleep(retry.delay()).await,
            Err(error) => return Err(error),
            Ok(_) => {
                let success = json!({
                    "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success",
                });
                return Ok(json_response(StatusCode::OK, &success));
            }
        }
    }
    Err(StatusError::conflict(&name.stream.name))
}
