//! ImageStreamTags, for `oc tag`. Each is a view of one tag of a stream.

use std::time::Duration;

use chrono::Utc;
use http::{Method, StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Right, Verb};
use super::call::{Call, Format};
use super::refusal::{Answer, Refusal, reply};
use super::route::{self, Group, Place};
use super::upstream::MAX_CONFLICTS;
use crate::api::{Labels, Reference, STREAM_API_VERSION, StreamName, TagItem, TagName, TagSpec};
use crate::cluster::{Retry, tags};
use crate::plan::Stream;
use crate::plan::stream::signature;
use crate::wire::view::Raw;

/// How long a write waits for the tag to move, so that the next command in a script finds it moved.
const PATIENCE: Duration = Duration::from_secs(10);

/// A stream, as it is stored and as decisions see it.
pub struct Stored {
    pub object: Value,
    pub stream: Stream,
}

impl Stored {
    fn of(object: Value) -> Result<Stored, Refusal> {
        let raw: Raw = crate::api::parse(&object.to_string()).map_err(Refusal::unavailable)?;
        Ok(Stored {
            stream: raw.stream(),
            object,
        })
    }

    pub async fn find(call: &Call, name: &StreamName) -> Result<Option<Stored>, Refusal> {
        call.upstream
            .find(&place(name).path())
            .await?
            .map(Stored::of)
            .transpose()
    }

    /// The stream once its status answers these tags, or as it is after `limit`.
    pub async fn answering(
        call: &Call,
        name: &StreamName,
        tags: &[TagSpec],
        limit: Duration,
    ) -> Result<Stored, Refusal> {
        let streams = Place::collection(Group::Image, Some(&name.namespace)).path();
        let has_answers = |object: &Value| {
            Stored::of(object.clone()).is_ok_and(|it| tags.iter().all(|tag| it.answers(tag)))
        };
        match call
            .upstream
            .await_object(&streams, &name.name, limit, has_answers)
            .await
        {
            Ok(Some(object)) => Stored::of(object),
            // The tags are set, whatever has become of the watch.
            Ok(None) | Err(_) => Stored::of(call.upstream.get(&place(name).path()).await?),
        }
    }

    pub fn answers(&self, tag: &TagSpec) -> bool {
        self.stream
            .tag(&tag.name)
            .1
            .is_some_and(|status| status.observed_source == signature(tag))
    }

    fn has(&self, tag: &str) -> bool {
        self.stream.tag(tag).0.is_some()
    }

    /// `None` if the tag has no image.
    fn view(&self, tag: &str) -> Option<Value> {
        let (spec, status) = self.stream.tag(tag);
        let (spec, status) = spec.zip(status)?;
        let (item, mut view) = (status.items.first()?, bare_view(&self.stream.name(), spec));
        json_patch::merge(
            &mut view,
            &json!({
                "metadata": {
                    "uid": self.stream.id.uid, "resourceVersion": self.stream.id.version,
                    "labels": self.object["metadata"]["labels"], "creationTimestamp": item.created,
                },
                "generation": item.generation, "conditions": status.conditions, "image": image(item),
            }),
        );
        Some(view)
    }
}

pub fn place(name: &StreamName) -> Place {
    Place::object(Group::Image, &name.namespace, &name.name)
}

fn bare_view(stream: &StreamName, tag: &TagSpec) -> Value {
    let name = format!("{}:{}", stream.name, tag.name);
    let metadata =
        json!({"name": name, "namespace": stream.namespace, "annotations": tag.annotations});
    json!({"apiVersion": STREAM_API_VERSION, "kind": "ImageStreamTag", "metadata": metadata, "tag": tag})
}

/// Only an image's name and digest are known: its layers and its configuration are never fetched.
pub fn image(item: &TagItem) -> Value {
    json!({
        "metadata": {"name": item.image, "creationTimestamp": item.created},
        "dockerImageReference": item.docker_image_reference,
        "dockerImageMetadata": {"apiVersion": "1.0", "kind": "DockerImage", "Id": item.image},
        "dockerImageMetadataVersion": "1.0",
    })
}

fn missing(name: &TagName) -> Refusal {
    let name = name.relative_to(&name.stream.namespace);
    Refusal::not_found(format!(
        "imagestreamtags.{} {name:?} not found",
        Group::Image.name()
    ))
}

pub async fn get(call: &Call, name: &TagName) -> Answer {
    let view = Stored::find(call, &name.stream)
        .await?
        .and_then(|stored| stored.view(&name.tag));
    let view = view.ok_or_else(|| missing(name))?;
    Ok(reply(
        StatusCode::OK,
        &if wants_table(call) {
            table(&json!({}), &[view])
        } else {
            view
        },
    ))
}

/// A page has the tags of as many streams as the limit says.
pub async fn list(call: &Call, namespace: Option<&str>) -> Answer {
    if call.flag("watch") {
        return Err(Refusal::unsupported("watch"));
    }
    let selector = call.parameter("fieldSelector").unwrap_or_default();
    // The API server may have authorized the list for this name alone.
    let only = match selector.strip_prefix("metadata.name=") {
        Some(name) if !name.contains(',') => Some(name.trim_start_matches('=')),
        None if selector.is_empty() => None,
        _ => {
            return Err(Refusal::bad_request(
                "the only field selector for tags is metadata.name=STREAM:TAG",
            ));
        }
    };
    let query = call.query_of(&["labelSelector", "limit", "continue"]);
    #[derive(Deserialize)]
    struct Streams {
        metadata: Value,
        items: Vec<Box<serde_json::value::RawValue>>,
    }
    let page: Streams = call
        .upstream
        .get(&format!(
            "{}?{query}",
            Place::collection(Group::Image, namespace).path()
        ))
        .await?;
    let mut items = vec![];
    for stored in page
        .items
        .into_iter()
        .filter_map(|raw| Stored::of(serde_json::from_str(raw.get()).ok()?).ok())
    {
        let views = stored
            .stream
            .spec
            .tags
            .iter()
            .filter_map(|tag| stored.view(&tag.name));
        items.extend(views.filter(|view| only.is_none_or(|name| view["metadata"]["name"] == name)));
    }
    let metadata = json!({"resourceVersion": page.metadata["resourceVersion"], "continue": page.metadata["continue"]});
    let list = match wants_table(call) {
        true => table(&metadata, &items),
        false => {
            json!({"apiVersion": STREAM_API_VERSION, "kind": "ImageStreamTagList", "metadata": metadata, "items": items})
        }
    };
    Ok(reply(StatusCode::OK, &list))
}

fn wants_table(call: &Call) -> bool {
    call.header(header::ACCEPT).contains("as=Table")
}

fn table(metadata: &Value, views: &[Value]) -> Value {
    let columns = [("Name", "name"), ("Image reference", ""), ("Updated", "")]
        .map(|(name, format)| json!({"name": name, "type": "string", "format": format}));
    let row = |view: &Value| {
        let metadata = &view["metadata"];
        json!({"cells": [metadata["name"], view["image"]["dockerImageReference"], metadata["creationTimestamp"]], "object": view})
    };
    let rows: Vec<_> = views.iter().map(row).collect();
    json!({"apiVersion": "meta.k8s.io/v1", "kind": "Table", "metadata": metadata, "columnDefinitions": columns, "rows": rows})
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

pub async fn create(call: &Call, namespace: &str) -> Answer {
    let submitted: Submitted = call.parse()?;
    let name = route::tag(&submitted.metadata.name, namespace).map_err(Refusal::bad_request)?;
    match Stored::find(call, &name.stream).await? {
        Some(stored) if stored.has(&name.tag) => {
            let message = format!("the tag {:?} already exists", submitted.metadata.name);
            return Err(Refusal::new(StatusCode::CONFLICT, "AlreadyExists", message));
        }
        Some(_) => {}
        None => {
            call.require(Right::to(Verb::Create, &place(&name.stream)))
                .await?
        }
    }
    Ok(reply(
        StatusCode::CREATED,
        &set(call, &name, submitted, None).await?,
    ))
}

/// A tag that does not exist is not made: `oc tag` then asks to create it, which takes that right.
pub async fn update(call: &Call, name: &TagName) -> Answer {
    let submitted: Submitted = call.parse()?;
    if route::tag(&submitted.metadata.name, &name.stream.namespace).as_ref() != Ok(name) {
        return Err(Refusal::bad_request(
            "the name in the body is not the one in the path",
        ));
    }
    let stored = Stored::find(call, &name.stream)
        .await?
        .filter(|it| it.has(&name.tag))
        .ok_or_else(|| missing(name))?;
    let version = submitted.metadata.resource_version.as_ref();
    if version.is_some_and(|version| !version.is_empty() && *version != stored.stream.id.version.0)
    {
        return Err(Refusal::conflict(&submitted.metadata.name));
    }
    Ok(reply(
        StatusCode::OK,
        &set(call, name, submitted, stored.stream.tag(&name.tag).0).await?,
    ))
}

async fn set(
    call: &Call,
    name: &TagName,
    submitted: Submitted,
    old: Option<&TagSpec>,
) -> Result<Value, Refusal> {
    let mut tag = TagSpec {
        name: name.tag.clone(),
        ..submitted.tag.or(old.cloned()).unwrap_or_default()
    };
    tag.annotations
        .extend(submitted.metadata.annotations.unwrap_or_default());
    if let Some(image) = copied_image(call, name, &tag).await? {
        (tag.from, tag.reference) = (Some(Reference::image(&image)), true);
    }
    // This is how `oc` asks for the image to be looked up again.
    if tag.generation == Some(0) {
        tag.generation = Some(Utc::now().timestamp_millis());
    }
    if call.is_dry_run() {
        return Ok(bare_view(&name.stream, &tag));
    }
    let written = tags::set(&call.upstream.requests, name, &tag).await?;
    let tag = written.tag(&name.tag).0.unwrap_or(&tag);
    let stored = Stored::answering(call, &name.stream, std::slice::from_ref(tag), PATIENCE).await?;
    Ok(stored
        .view(&name.tag)
        .unwrap_or_else(|| bare_view(&name.stream, tag)))
}

/// `oc tag` names a copy's source as STREAM@DIGEST. It is resolved here, with the caller's rights,
/// so that a promotion between namespaces needs no standing permission on the source.
async fn copied_image(call: &Call, to: &TagName, tag: &TagSpec) -> Result<Option<String>, Refusal> {
    let Some(from) = tag
        .from
        .as_ref()
        .filter(|from| from.kind.as_deref() == Some("ImageStreamImage"))
    else {
        return Ok(None);
    };
    let (stream, digest) = from
        .name()
        .split_once('@')
        .unwrap_or((&to.stream.name, from.name()));
    let source = TagName::parse(stream, from.namespace_or(&to.stream.namespace))
        .map_err(Refusal::bad_request)?
        .stream;
    call.require(Right::to(Verb::Get, &place(&source))).await?;
    let found = Stored::find(call, &source).await?;
    let mut items = found
        .iter()
        .flat_map(|it| &it.stream.status.tags)
        .flat_map(|tag| &tag.items);
    let item = items
        .find(|item| item.image == digest && !digest.is_empty())
        .ok_or_else(|| {
            Refusal::bad_request(format!(
                "the stream {:?} has no image {}",
                source.name,
                crate::text::quote(digest)
            ))
        })?;
    Ok(Some(item.docker_image_reference.clone()))
}

pub async fn delete(call: &Call, name: &TagName) -> Answer {
    let path = place(&name.stream).path() + if call.is_dry_run() { "?dryRun=All" } else { "" };
    let mut retry = Retry::after_conflicts();
    for _ in 0..MAX_CONFLICTS {
        let stored = Stored::find(call, &name.stream)
            .await?
            .filter(|it| it.has(&name.tag))
            .ok_or_else(|| missing(name))?;
        let others = stored.object["spec"]["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|tag| tag["name"] != name.tag);
        let patch = crate::wire::render::guarded(
            &stored.stream.id,
            json!({"spec": {"tags": others.collect::<Vec<_>>()}}),
        );
        match call
            .upstream
            .write(Method::PATCH, &path, Format::MergePatch, &patch)
            .await
        {
            Err(refusal) if refusal.is_conflict() => tokio::time::sleep(retry.delay()).await,
            written => {
                let done = json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success"});
                return written.map(|_| reply(StatusCode::OK, &done));
            }
        }
    }
    Err(Refusal::conflict(&name.stream.name))
}
