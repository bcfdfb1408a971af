//! Says whether a manual rollout would find its images.
//!
//! Only the daemon can ask registries, so this rests on the config's status, and on the streams
//! where those are newer.

use chrono::TimeDelta;

use super::context::Request;
use crate::api::{StreamName, TagName, TriggeredImage};
use crate::core::request::Rejected;

/// How long a manual rollout waits while `is_status_awaited` holds.
pub const STATUS_TIMEOUT: TimeDelta = TimeDelta::seconds(3);

/// Whether the daemon has yet to say which images the triggers give the current spec.
pub fn is_status_awaited(request: &Request) -> bool {
    request.config.status.observed_generation != request.config.generation
        && request.spec.image_triggers().next().is_some()
}

/// The streams to read before `latest`, because a tag may just have been set.
pub fn streams_to_read(request: &Request) -> Vec<StreamName> {
    let config = request.config;
    if !config.status.images.iter().any(|entry| entry.missing) {
        return vec![];
    }
    config.sources()
}

/// Without this, the request would wait unseen, and start a rollout whenever a tag is next set.
pub fn has_every_image(request: &Request) -> Result<(), Rejected> {
    let outlines = request.spec.template.outline.iter();
    for container in outlines.flat_map(|outline| outline.all_containers()) {
        let name = &container.name;
        if container.image.trim().is_empty() && !request.config.gets_image(name) {
            let why = format!("the container {name:?} names none, and has no image trigger");
            return Err(Rejected::NoImage(why));
        }
    }
    let mut entries = request.config.status.images.iter();
    match entries.find(|entry| entry.missing && !is_behind_its_tag(request, entry)) {
        Some(entry) if !is_status_awaited(request) => Err(Rejected::NoImage(entry.message.clone())),
        _ => Ok(()),
    }
}

/// Whether a tag has changed since the daemon wrote this entry of the config's status.
pub fn is_behind_its_tag(request: &Request, entry: &TriggeredImage) -> bool {
    let home = &request.config.id.namespace;
    let Ok(name) = TagName::parse(&entry.tag, home) else {
        return false;
    };
    let stream = request.seen.source(&name.stream);
    let Some(stream) = stream.filter(|stream| stream.admits(home)) else {
        return false;
    };
    let (Some(_), status) = stream.tag(&name.tag) else {
        return entry.missing && !stream.spec.docker_image_repository.is_empty();
    };
    let newest = status.and_then(|status| status.items.first());
    let image = newest.map(|item| &item.docker_image_reference);
    stream.is_resolving(&name.tag) || image != entry.tag_image.as_ref()
}
