//! Renders a stream's tags as OpenShift's ImageStreamTag and Image objects.

use serde_json::{Value, json};

use super::stored_stream::StoredStream;
use crate::api::{STREAM_API_VERSION, StreamName, TagItem, TagSpec};

/// The ImageStreamTag with its current image, or `None` if the tag has no image.
pub fn resolved(stored: &StoredStream, tag: &str) -> Option<Value> {
    let (Some(spec), Some(status)) = stored.stream.tag(tag) else {
        return None;
    };
    let item = status.items.first()?;
    let details = json!({
        "metadata": {
            "uid": stored.stream.id.uid,
            "resourceVersion": stored.stream.id.version,
            "labels": stored.object["metadata"]["labels"],
            "creationTimestamp": item.created,
        },
        "generation": item.generation,
        "conditions": status.conditions,
        "image": image(item),
    });
    let mut view = unresolved(&stored.stream.name(), spec);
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

pub fn table(metadata: &Value, views: &[Value]) -> Value {
    let columns = [("Name", "name"), ("Image reference", ""), ("Updated", "")]
        .map(|(name, format)| json!({"name": name, "type": "string", "format": format}));
    let row = |view: &Value| {
        let metadata = &view["metadata"];
        json!({
            "cells": [
                metadata["name"],
                view["image"]["dockerImageReference"],
                metadata["creationTimestamp"],
            ],
            "object": view,
        })
    };
    let rows: Vec<_> = views.iter().map(row).collect();
    json!({
        "apiVersion": "meta.k8s.io/v1",
        "kind": "Table",
        "metadata": metadata,
        "columnDefinitions": columns,
        "rows": rows,
    })
}
