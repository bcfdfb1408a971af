//! Reads an ImageStream.

use crate::api::{self, MAX_IMAGE_NAME, StreamSpec, StreamStatus, keys};
use crate::observed::{Kind, Stream, TagIndex};
use crate::wire::raw::{Raw, validated};

pub fn stream(raw: &Raw) -> Stream {
    let meta = &raw.metadata;
    let readers = meta.annotation(keys::READABLE_FROM).into_iter();
    let readers = readers.flat_map(|list| list.split(','));
    let spec: StreamSpec = validated(&raw.spec);
    let mut status: StreamStatus = validated(&raw.status);
    // Format version 1 had no limit on a name, and each tag that follows this one would copy it.
    for tag in &mut status.tags {
        tag.items
            .retain(|item| item.docker_image_reference.len() <= MAX_IMAGE_NAME);
    }
    let imports = meta.annotation(keys::IMPORTED);
    let others = meta.annotations.iter();
    let others = others.filter(|(key, _)| *key != keys::IMPORTED);
    Stream {
        id: meta.identity(Kind::Stream),
        generation: meta.generation,
        readers: readers.map(|reader| reader.trim().to_owned()).collect(),
        imports: imports
            .and_then(|json| api::parse(json).ok())
            .unwrap_or_default(),
        annotation_bytes: others.map(|(key, value)| key.len() + value.len()).sum(),
        index: TagIndex::of(&spec, &status),
        spec,
        status,
    }
}
