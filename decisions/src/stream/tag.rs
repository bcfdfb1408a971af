//! Resolves one tag of a stream, and works out its next status.

use chrono::SubsecRound;

use super::reading::{self, Cadence, Reading};
use super::unresolved::Unresolved;
use crate::api::{
    ConditionStatus, MAX_IMAGE_NAME, TagCondition, TagItem, TagName, TagSpec, TagStatus, Time,
};
use crate::observed::{Observed, Query, Stream, TagSource, signature};
use crate::plan::{EventReason, Notice, Plan};
use crate::text;

/// How many images a tag's history keeps.
const MAX_HISTORY: usize = 10;

pub struct Tag<'a> {
    seen: &'a Observed,
    stream: &'a Stream,
    spec: &'a TagSpec,
    /// The status as it is stored.
    old: TagStatus,
    now: Time,
}

impl<'a> Tag<'a> {
    pub fn of(seen: &'a Observed, stream: &'a Stream, spec: &'a TagSpec, now: Time) -> Tag<'a> {
        let (_, status) = stream.tag(&spec.name);
        let old = status.cloned().unwrap_or(TagStatus {
            tag: spec.name.clone(),
            ..Default::default()
        });
        Tag {
            seen,
            stream,
            spec,
            old,
            now,
        }
    }

    /// Ties a registry's answer to this stream and source, so that a changed tag is looked up
    /// again.
    fn purpose(&self) -> String {
        format!("{} {}", self.stream.id.uid.0, signature(self.spec))
    }

    fn namespace(&self) -> &str {
        &self.stream.id.namespace
    }

    fn current_image(&self) -> Option<&String> {
        Some(&self.old.items.first()?.docker_image_reference)
    }

    /// The reading for another tag that follows this one. It plans no lookup, because this tag's
    /// own reading does.
    pub fn read_for_follower(&self) -> Reading {
        let reading = self.read();
        Reading {
            image: reading.image.or_else(|| self.current_image().cloned()),
            plan: Plan::idle(),
            ..reading
        }
    }

    /// A reading without an image leaves the tag where it is.
    pub fn read(&self) -> Reading {
        let cadence = if self.spec.import_policy.scheduled {
            Cadence::Polled
        } else {
            Cadence::Once
        };
        let is_imported = self.old.observed_source == signature(self.spec)
            && self.old.conditions.is_empty()
            && !self.old.items.is_empty();
        let is_final = is_imported && cadence == Cadence::Once;

        match TagSource::of(self.spec, &self.stream.id) {
            TagSource::Invalid(why) => Unresolved::InvalidSource(why).into(),
            TagSource::Reference(image) => Reading::of_image(image),
            TagSource::Pushed => {
                let name = TagName {
                    stream: self.stream.name(),
                    tag: self.spec.name.clone(),
                };
                reading::of_pushed(self.seen, &name, self.purpose(), self.now)
            }
            TagSource::Tag(name) if name.stream == self.stream.name() => {
                // The caller has followed the chain to its end, so a further link means a cycle.
                if self.stream.tag(&name.tag).0.is_some() {
                    return Unresolved::Cycle.into();
                }
                self.copy_tag(&name)
            }
            TagSource::Image(_) | TagSource::Tag(_) | TagSource::Digest(..) if is_final => {
                Reading::default()
            }
            TagSource::Image(_) | TagSource::Tag(_) | TagSource::Digest(..)
                if let Some(image) = self.image_before_restore() =>
            {
                Reading::of_image(image.to_owned())
            }
            TagSource::Image(image) => {
                let query = Query::image(image, self.purpose());
                reading::of_registry(self.seen, query, cadence, self.now)
            }
            TagSource::Tag(name) => self.copy_tag(&name),
            TagSource::Digest(name, digest) => self.copy_digest(name, digest),
        }
    }

    /// The image that the tag had when its status was lost. Its source may have moved since.
    fn image_before_restore(&self) -> Option<&str> {
        let import = self.stream.imports.get(&self.spec.name)?;
        let applies = self.old.observed_source.is_empty()
            && !self.spec.import_policy.scheduled
            && import.source == signature(self.spec)
            && import.image.len() <= MAX_IMAGE_NAME;
        applies.then_some(&import.image)
    }

    /// The source tag's own error is not passed on, since it may belong to another namespace.
    fn copy_tag(&self, name: &TagName) -> Reading {
        let reading = reading::of_tag(self.seen, name, self.namespace(), &self.purpose(), self.now);
        let Ok(Some(source_stream)) = reading::stream_of(self.seen, name, self.namespace()) else {
            return reading;
        };
        let (Some(source_tag), _) = source_stream.tag(&name.tag) else {
            return reading;
        };
        let mut copy = match reading.image {
            Some(image) => Reading::of_image(image),
            None => Unresolved::EmptyTag {
                tag: name.clone(),
                reader: self.namespace().to_owned(),
            }
            .into(),
        };
        // Do not wait for a source that is itself a copy: tags in a cycle would wait for ever.
        let source_is_copy = matches!(
            TagSource::of(source_tag, &source_stream.id),
            TagSource::Tag(_)
        );
        copy.pending = reading.pending && !source_is_copy;
        copy
    }

    fn copy_digest(&self, name: TagName, digest: String) -> Reading {
        let source_stream = match reading::stream_of(self.seen, &name, self.namespace()) {
            Ok(stream) => stream,
            Err(forbidden) => return forbidden.into(),
        };
        match source_stream.and_then(|stream| stream.find_digest(&digest)) {
            Some(item) => Reading::of_image(item.docker_image_reference.clone()),
            None => Unresolved::DigestNotFound {
                stream: name.stream.name,
                digest,
            }
            .into(),
        }
    }

    /// The tag's status after this reading. The events for what has changed go into `notices`.
    pub fn status(&self, reading: &Reading, notices: &mut Vec<Notice>) -> TagStatus {
        let mut status = self.old.clone();
        if reading.pending {
            return status;
        }
        let name = format!("{}:{}", self.stream.id.name, self.spec.name);
        status.observed_source = signature(self.spec);

        if let Some(image) = &reading.image
            && Some(image) != self.current_image()
        {
            status.items.insert(0, self.history_item(image));
            status.items.truncate(MAX_HISTORY);
            let message = format!("{name} points to {image}");
            notices.push(EventReason::TagMoved.event_on(&self.stream.id, &message));
        }

        // An import that finds the same image is an import too. One that is over stays as it was
        // stored.
        let is_new_import =
            self.old.observed_source != status.observed_source || !self.old.conditions.is_empty();
        if let (Some(newest), Some(asked), None) = (
            status.items.first_mut(),
            self.spec.generation,
            &reading.problem,
        ) && is_new_import
        {
            newest.generation = newest.generation.max(asked);
        }

        status.conditions.clear();
        if let Some(problem) = &reading.problem {
            let previous = self.old.conditions.first();
            let failing_since = previous.and_then(|previous| previous.last_transition_time);
            let condition = TagCondition {
                kind: "ImportSuccess".to_owned(),
                status: ConditionStatus::False,
                last_transition_time: Some(failing_since.unwrap_or(self.now.trunc_subsecs(0))),
                reason: problem.reason.clone(),
                message: text::line(&problem.message, text::MESSAGE),
                generation: self.generation(),
            };
            if previous.is_none_or(|previous| previous.message != condition.message) {
                let message = format!("Cannot import {name}: {}", condition.message);
                notices.push(EventReason::ImportFailed.event_on(&self.stream.id, &message));
            }
            status.conditions.push(condition);
        }
        status
    }

    fn history_item(&self, image: &str) -> TagItem {
        let (_, digest) = image.split_once('@').unwrap_or_default();
        TagItem {
            created: Some(self.now),
            docker_image_reference: image.to_owned(),
            image: digest.to_owned(),
            generation: self.generation(),
        }
    }

    /// `oc` takes a tag to be importing until its status has reached the generation in its spec.
    fn generation(&self) -> i64 {
        let asked = self.spec.generation.unwrap_or_default();
        self.stream.generation.max(asked)
    }
}
