//! Keeps what is stored on a stream within what the API server accepts.

use std::cmp::Reverse;

use serde::Serialize;

use crate::api::{Import, Imports, StreamStatus};
use crate::observed::{Stream, TagSource};

/// etcd takes 1.5 MiB for an object, and the spec and the metadata of a full stream need about 1.
const MAX_STATUS: usize = 512 * 1024;
const MAX_IMPORTS: usize = 64 * 1024;
/// The API server's limit on all of an object's annotations.
const MAX_ANNOTATIONS: usize = 256 * 1024;

fn size(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.len())
}

/// Drops the oldest images of all tags until the status fits. No tag loses its current image.
pub fn trim_histories(status: &mut StreamStatus) {
    let mut excess = size(status).saturating_sub(MAX_STATUS);
    if excess == 0 {
        return;
    }
    let mut earlier = vec![];
    for (position, tag) in status.tags.iter().enumerate() {
        let items = tag.items.iter().skip(1);
        earlier.extend(items.map(|item| (item.created, position)));
    }
    earlier.sort();
    for (_, position) in earlier {
        if excess == 0 {
            return;
        }
        let dropped = status.tags[position].items.pop();
        excess = excess.saturating_sub(size(&dropped));
    }
}

/// The images that could not be worked out again from the spec. If they do not all fit in their
/// annotation, those that were imported last are kept.
pub fn imports(stream: &Stream) -> Imports {
    let mut candidates = vec![];
    for spec in &stream.spec.tags {
        let is_resolved_once = match TagSource::of(spec, &stream.id) {
            TagSource::Image(_) | TagSource::Digest(..) => true,
            TagSource::Tag(name) => name.stream != stream.name(),
            TagSource::Pushed | TagSource::Reference(_) | TagSource::Invalid(_) => false,
        };
        if let (_, Some(status)) = stream.tag(&spec.name)
            && let Some(current) = status.items.first()
            && is_resolved_once
            && !spec.import_policy.scheduled
            && status.conditions.is_empty()
        {
            let import = Import {
                source: status.observed_source.clone(),
                image: current.docker_image_reference.clone(),
            };
            candidates.push((current.created, (spec.name.clone(), import)));
        }
    }
    candidates.sort_by_key(|(created, _)| Reverse(*created));

    // Half of the room is left for kubectl's copy of the stream to grow into.
    let room = MAX_IMPORTS.min(MAX_ANNOTATIONS.saturating_sub(stream.annotation_bytes) / 2);
    let mut used = 0;
    let entries = candidates.into_iter().map(|(_, entry)| entry);
    entries
        .take_while(|entry| {
            used += size(entry);
            used <= room
        })
        .collect()
}
