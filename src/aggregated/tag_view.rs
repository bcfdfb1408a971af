//! Renders a stream's tags as OpenShift's ImageStreamTag and Image objects.

use std::collections::BTreeMap;

use chrono::Utc;
use serde_json::{Value, json};

use crate::api::{Labels, STREAM_API_VERSION, StreamName, TagItem, TagSpec, Time};
use crate::observed::Stream;

/// Each tag repeats its stream's labels, so without a limit a list of them could take gigabytes.
const MAX_LABELS: usize = 100;

/// The ImageStreamTag with its current image, or `None` if the tag has no image.
pub fn resolved(stream: &Stream, labels: &Labels, tag: &str) -> Option<Value> {
    let (spec, Some(status)) = stream.tag(tag) else {
        return None;
    };
    let pushed = TagSpec {
        name: tag.to_owned(),
        ..TagSpec::default()
    };
    let item = status.items.first()?;
    let labels: BTreeMap<_, _> = labels.iter().take(MAX_LABELS).collect();
    let details = json!({
        "metadata": {
            "uid": stream.id.uid,
            "resourceVersion": stream.id.version,
            "labels": Some(labels).filter(|labels| !labels.is_empty()),
            "creationTimestamp": item.created,
        },
        "generation": item.generation,
        "conditions": status.conditions,
        "image": image(item),
    });
    let mut view = unresolved(&stream.name(), spec.unwrap_or(&pushed));
    json_patch::merge(&mut view, &details);
    Some(view)
}

/// The ImageStreamTag without an image.
pub fn unresolved(stream: &StreamName, tag: &TagSpec) -> Value {
    let name = format!("{}:{}", stream.name, tag.name);
    let metadata =
        json!({"name": name, "namespace": stream.namespace, "annotations": tag.annotations});
    json!({
        "apiVersion": STREAM_API_VERSION,
        "kind": "ImageStreamTag",
        "metadata": metadata,
        "tag": tag,
    })
}

/// An Image with only its name and digest. Layers and configuration are never fetched.
pub fn image(item: &TagItem) -> Value {
    json!({
        "metadata": {"name": item.image, "creationTimestamp": item.created},
        "dockerImageReference": item.docker_image_reference,
        "dockerImageMetadata": {"apiVersion": "1.0", "kind": "DockerImage", "Id": item.image},
        "dockerImageMetadataVersion": "1.0",
    })
}

/// A table of tags, without its rows and its metadata.
pub fn table_head() -> Value {
    let columns = [("Name", "name"), ("Image reference", ""), ("Updated", "")]
        .map(|(name, format)| json!({"name": name, "type": "string", "format": format}));
    json!({"apiVersion": "meta.k8s.io/v1", "kind": "Table", "columnDefinitions": columns})
}

pub fn row(view: &Value) -> Value {
    let metadata = &view["metadata"];
    json!({
        "cells": [
            metadata["name"],
            view["image"]["dockerImageReference"],
            age(&metadata["creationTimestamp"]),
        ],
        "object": view,
    })
}

/// Such as "5m ago", in the largest unit that fits.
fn age(timestamp: &Value) -> Option<String> {
    let time: Time = timestamp.as_str()?.parse().ok()?;
    let span = Utc::now() - time;
    let units = [
        (span.num_days(), "d"),
        (span.num_hours(), "h"),
        (span.num_minutes(), "m"),
    ];
    let largest = units.into_iter().find(|(count, _)| *count > 0);
    let (count, unit) = largest.unwrap_or((span.num_seconds().max(0), "s"));
    Some(format!("{count}{unit} ago"))
}
