//! Serves ImageStreamImports, for `oc import-image`. An import sets tags on the stream, and then
//! waits for the stream controller to resolve them.

use std::time::Duration;

use chrono::Utc;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Permission, Verb};
use super::call::Call;
use super::response::{ApiResult, StatusError, json_response};
use super::route::{self, Group};
use super::stored_stream::{StoredStream, stream_path};
use super::tags::Metadata;
use super::{tag_view, translate};
use crate::api::{ImportPolicy, Reference, ReferenceKind, ReferencePolicy, StreamName, TagSpec};

/// Less than the minute after which the API server gives up on us.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(45);
/// As many tags as a stream can hold.
const MAX_IMAGES: usize = 1000;

#[derive(Deserialize)]
struct Import {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    import: bool,
    repository: Option<Value>,
    images: Vec<Image>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Image {
    from: Reference,
    to: Reference,
    import_policy: ImportPolicy,
    reference_policy: Option<ReferencePolicy>,
}

pub async fn create(call: &Call, namespace: &str) -> ApiResult {
    let Import { metadata, spec } = call.parse()?;
    if let Some(why) = why_unsupported(&spec, call.is_dry_run()) {
        return Err(StatusError::bad_request(why));
    }
    let mut names = Vec::new();
    for image in &spec.images {
        let name = format!("{}:{}", metadata.name, image.to.name());
        names.push(route::tag(&name, namespace).map_err(StatusError::bad_request)?);
    }
    let stream = StreamName {
        namespace: namespace.to_owned(),
        name: metadata.name,
    };
    let old = StoredStream::find(call, &stream).await?;
    let verb = if old.is_some() {
        Verb::Update
    } else {
        Verb::Create
    };
    call.require(Permission::to(verb, &stream_path(&stream)))
        .await?;
    let mut wanted = vec![];
    for (name, image) in names.iter().zip(spec.images) {
        let old_tag = old.as_ref().and_then(|old| old.tag(&name.tag));
        let tag = TagSpec {
            name: name.tag.clone(),
            from: Some(Reference::image(image.from.name())),
            reference: false,
            generation: Some(Utc::now().timestamp_millis()),
            import_policy: image.import_policy,
            reference_policy: image.reference_policy,
            ..old_tag.cloned().unwrap_or_default()
        };
        StoredStream::set_tag(call, name, &tag).await?;
        wanted.push(tag);
    }
    let mut stored = StoredStream::await_resolved(call, &stream, &wanted, IMPORT_TIMEOUT).await?;
    let images: Vec<_> = wanted.iter().map(|tag| outcome(&stored, tag)).collect();
    translate::to_v1(Group::Image, &mut stored.object);
    let mut import = call.object()?;
    import["status"] = json!({"import": stored.object, "images": images});
    Ok(json_response(StatusCode::CREATED, &import))
}

fn why_unsupported(spec: &Spec, is_dry_run: bool) -> Option<&'static str> {
    if spec.repository.is_some() {
        Some("a whole repository cannot be imported: import each tag by its name")
    } else if !spec.import || is_dry_run {
        Some("an import cannot be a dry run, because only a stream's own tags are looked up")
    } else if !(1..=MAX_IMAGES).contains(&spec.images.len()) {
        Some("spec.images is empty, or names more tags than a stream can hold")
    } else if !spec.images.iter().all(is_docker_image) {
        Some("only a DockerImage can be imported")
    } else {
        None
    }
}

fn is_docker_image(image: &Image) -> bool {
    image.from.kind() == ReferenceKind::DockerImage && !image.from.name().is_empty()
}

/// One entry of the import's `status.images`.
fn outcome(stored: &StoredStream, tag: &TagSpec) -> Value {
    let failure = |reason: &str, message: &str| {
        let status = json!({"status": "Failure", "reason": reason, "message": message});
        json!({"tag": tag.name, "status": status})
    };
    if let Some(status) = stored.resolved_status(tag) {
        if let Some(condition) = status.conditions.first() {
            return failure(&condition.reason, &condition.message);
        }
        if let Some(item) = status.items.first() {
            let image = tag_view::image(item);
            return json!({"tag": tag.name, "status": {"status": "Success"}, "image": image});
        }
    }
    failure(
        "Timeout",
        "the tag is set, and its image has not been looked up yet",
    )
}
