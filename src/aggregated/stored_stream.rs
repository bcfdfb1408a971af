//! Reads an ImageStream from the API server, sets its tags, and waits for them to be resolved.

use std::time::Duration;

use serde_json::Value;

use super::call::Call;
use super::format::Format;
use super::response::StatusError;
use super::route::{Group, ResourcePath};
use super::tag_view;
use crate::api::{Labels, StreamName, TagName, TagSpec, TagStatus};
use crate::observed::{Stream, signature};
use crate::wire::raw::Raw;
use crate::wire::{render, view};

/// The same stream as JSON and parsed.
pub struct StoredStream {
    pub object: Value,
    pub stream: Stream,
    labels: Labels,
}

impl StoredStream {
    pub fn of(object: Value) -> Result<StoredStream, StatusError> {
        let raw: Raw = crate::api::parse(&object.to_string()).map_err(StatusError::unavailable)?;
        Ok(StoredStream {
            stream: view::stream(&raw),
            labels: raw.metadata.labels,
            object,
        })
    }

    pub async fn find(call: &Call, name: &StreamName) -> Result<Option<StoredStream>, StatusError> {
        let found = call.upstream.find(&stream_path(name).path()).await?;
        found.map(StoredStream::of).transpose()
    }

    /// Creates the stream if there is none, and returns it as it is afterwards.
    pub async fn set_tag(
        call: &Call,
        name: &TagName,
        tag: &TagSpec,
    ) -> Result<StoredStream, StatusError> {
        let apply = render::tag(name, tag);
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("fieldManager", &apply.field_manager)
            .append_pair("force", "true")
            .finish();
        let target = stream_path(&name.stream);
        let written = call.patch_on_behalf(&target, &query, Format::Apply, &apply.object);
        StoredStream::of(written.await?)
    }

    /// The stream once the controller has resolved these tags, or as it is after `timeout`.
    pub async fn await_resolved(
        call: &Call,
        name: &StreamName,
        tags: &[TagSpec],
        timeout: Duration,
    ) -> Result<StoredStream, StatusError> {
        let streams = ResourcePath::collection(Group::Image, Some(&name.namespace)).path();
        let is_resolved = |object: &Value| {
            let Ok(stored) = StoredStream::of(object.clone()) else {
                return false;
            };
            tags.iter().all(|tag| stored.resolved_status(tag).is_some())
        };
        let awaited = call
            .upstream
            .await_object(&streams, &name.name, timeout, is_resolved)
            .await;
        match awaited {
            Ok(Some(object)) => StoredStream::of(object),
            // The tags have been written, so a watch that fails must not fail the request.
            Ok(None) | Err(_) => {
                StoredStream::of(call.upstream.get(&stream_path(name).path()).await?)
            }
        }
    }

    /// The ImageStreamTag, if the tag has an image.
    pub fn view(&self, tag: &str) -> Option<Value> {
        tag_view::resolved(&self.stream, &self.labels, tag)
    }

    pub fn tag(&self, name: &str) -> Option<&TagSpec> {
        self.stream.tag(name).0
    }

    /// The tag's status, once it describes this version of the tag. It may report a failure.
    pub fn resolved_status(&self, tag: &TagSpec) -> Option<&TagStatus> {
        let (_, status) = self.stream.tag(&tag.name);
        status.filter(|status| status.observed_source == signature(tag))
    }
}

pub fn stream_path(name: &StreamName) -> ResourcePath {
    ResourcePath::object(Group::Image, &name.namespace, &name.name)
}
