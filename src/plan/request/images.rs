//! Says whether a manual rollout would find its images.
//!
//! Only the daemon can ask registries, so this rests on the config's status, and on the streams
//! where those are newer.

use chrono::TimeDelta;

use super::{Accepted, Hooks, Rejected, Request};
use crate::api::{StreamName, TagName, Time, TriggeredImage};

impl Request<'_> {
    /// How long a manual rollout waits while [`Request::is_status_awaited`] holds.
    pub const STATUS_TIMEOUT: TimeDelta = TimeDelta::seconds(3);

    /// Whether the daemon has yet to say which images the triggers give the current spec.
    pub fn is_status_awaited(&self) -> bool {
        self.config.status.observed_generation != self.config.generation
            && self.spec.image_triggers().next().is_some()
    }

    /// The streams to read before [`Request::latest`], because a tag may just have been set.
    pub fn streams_to_read(&self) -> Vec<StreamName> {
        if !self.config.status.images.iter().any(|entry| entry.missing) {
            return vec![];
        }
        self.config.sources()
    }

    /// Without this, the request would wait unseen, and start a rollout whenever a tag is next set.
    pub(super) fn has_every_image(&self) -> Result<(), Rejected> {
        let outlines = self.spec.template.outline.iter();
        for container in outlines.flat_map(|outline| outline.all_containers()) {
            let name = &container.name;
            if container.image.trim().is_empty() && !self.config.gets_image(name) {
                let why = format!("the container {name:?} names none, and has no image trigger");
                return Err(Rejected::NoImage(why));
            }
        }
        let mut entries = self.config.status.images.iter();
        match entries.find(|entry| entry.missing && !self.is_behind_its_tag(entry)) {
            Some(entry) if !self.is_status_awaited() => {
                Err(Rejected::NoImage(entry.message.clone()))
            }
            _ => Ok(()),
        }
    }

    /// Whether a tag has changed since the daemon wrote this entry of the config's status.
    pub fn is_behind_its_tag(&self, entry: &TriggeredImage) -> bool {
        let home = &self.config.id.namespace;
        let Ok(name) = TagName::parse(&entry.tag, home) else {
            return false;
        };
        let stream = self.seen.source(&name.stream);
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

    /// As [`Request::latest`], for a user who wants no image to change.
    pub fn again(&self, now: Time) -> Result<Accepted, Rejected> {
        let latest = self.history.latest();
        for entry in &self.config.status.images {
            let running = latest.and_then(|latest| latest.trigger_image(&entry.container));
            if let (Some(tag_image), Some(running)) = (&entry.tag_image, running)
                && *tag_image != running.image
            {
                return Err(Rejected::Invalid(format!(
                    "the tag {} has moved, and a manual rollout would take its new image",
                    entry.tag
                )));
            }
        }
        self.latest(Hooks::Run, now)
    }
}
