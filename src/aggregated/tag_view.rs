//! Renders a stream's tags as OpenShift's ImageStreamTag and Image objects.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::api::{Labels, STREAM_API_VERSION, StreamName, TagItem, TagSpec};
use crate::plan::Stream;

/// Each tag repeats its stream's labels, so without a limit a list of them could take gigabytes.
const MAX_LABELS: usize = 100;

/// The ImageStreamTag with its current image, or `None` if the tag has no image.
pub fn resolved(stream: &Stream, labels: &Labels, tag: &str) -> Option<Value> {
    let (Some(spec), Some(status)) = stream.tag(tag) else {
        return None;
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
    let mut view = unresolved(&stream.name(), spec);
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
            metadata["creationTimestamp"],
        ],
        "object": view,
    })
}
