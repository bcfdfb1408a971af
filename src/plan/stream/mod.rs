//! The stream controller: resolves each tag's source to an image, and keeps the tag's history.

pub mod reading;
mod source;
#[cfg(test)]
mod tests;

use chrono::SubsecRound;
use reading::{Cadence, Reading};
pub use source::signature;
use source::{MAX_CHAIN, Source};

use super::{Action, EventReason, Notice, Observed, Plan, Query, Stream};
use crate::api::{
    ConditionStatus, StreamStatus, TagCondition, TagItem, TagName, TagSpec, TagStatus, Time,
};
use crate::text;

/// How many images a tag remembers.
const HISTORY: usize = 10;

pub fn next(seen: &Observed, now: Time) -> Plan {
    let Some(stream) = &seen.stream else {
        return Plan::idle();
    };
    let repository = seen
        .registries
        .repository_of(&stream.name())
        .unwrap_or_default();
    let mut status = StreamStatus {
        docker_image_repository: repository,
        ..StreamStatus::default()
    };
    let (mut plan, mut notices) = (Plan::idle(), vec![]);
    for spec in &stream.spec.tags {
        let tag = Tag::of(seen, stream, spec, now);
        // A tag moves in the same write as the one that it follows, so no reader sees them apart.
        let reading = match stream.chain(&spec.name).last() {
            Some(end) if end.name != spec.name => {
                Tag::of(seen, stream, end, now).read_for_follower()
            }
            _ => tag.read(),
        };
        status.tags.push(tag.status(&reading, &mut notices));
        plan = plan.and(reading.plan);
    }
    if status == stream.status {
        return plan;
    }
    plan.and(Plan::effect(
        Action::SetTags {
            stream: stream.id.clone(),
            status,
        },
        notices,
    ))
}

struct Tag<'a> {
    seen: &'a Observed,
    stream: &'a Stream,
    spec: &'a TagSpec,
    old: TagStatus,
    now: Time,
}

impl<'a> Tag<'a> {
    fn of(seen: &'a Observed, stream: &'a Stream, spec: &'a TagSpec, now: Time) -> Tag<'a> {
        let old = stream.tag(&spec.name).1.cloned().unwrap_or(TagStatus {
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

    fn purpose(&self) -> String {
        format!("{} {}", self.stream.id.uid.0, signature(self.spec))
    }

    fn read_for_follower(&self) -> Reading {
        let reading = self.read();
        let last = self
            .old
            .items
            .first()
            .map(|item| item.docker_image_reference.clone());
        Reading {
            image: reading.image.or(last),
            plan: Plan::idle(),
            ..reading
        }
    }

    fn read(&self) -> Reading {
        let Tag {
            seen,
            stream,
            spec,
            old,
            now,
        } = self;
        let (home, purpose) = (&stream.id.namespace, self.purpose());
        let is_done = old.observed_source == signature(spec)
            && old.conditions.is_empty()
            && !old.items.is_empty();
        let cadence = if spec.import_policy.scheduled {
            Cadence::Polled
        } else {
            Cadence::Once
        };
        match Source::of(spec, stream) {
            Source::Invalid(why) => Reading::failed("InvalidSource", why),
            Source::Reference(image) => Reading::of_image(image),
            Source::Pushed => reading::of_pushed(
                seen,
                &TagName {
                    stream: stream.name(),
                    tag: spec.name.clone(),
                },
                purpose,
                *now,
            ),
            Source::Tag(name)
                if name.stream == stream.name() && stream.tag(&name.tag).0.is_some() =>
            {
                Reading::failed(
                    "InvalidSource",
                    format!(
                        "the tags follow each other in a circle, or more than {MAX_CHAIN} deep"
                    ),
                )
            }
            Source::Tag(name) if name.stream == stream.name() => self.copy(&name),
            _ if is_done && cadence == Cadence::Once => Reading::default(),
            Source::Image(image) => {
                reading::of_registry(seen, Query::image(image, purpose), cadence, *now)
            }
            Source::Tag(name) => self.copy(&name),
            Source::Digest(name, digest) => match reading::stream_of(seen, &name, home) {
                Err(forbidden) => *forbidden,
                Ok(other) => {
                    let mut items = other
                        .iter()
                        .flat_map(|other| &other.status.tags)
                        .flat_map(|tag| &tag.items);
                    let image = items
                        .find(|item| item.image == digest)
                        .map(|item| item.docker_image_reference.clone());
                    let missing = || {
                        format!(
                            "the stream {:?} has no image {}",
                            name.stream.name,
                            text::quote(&digest)
                        )
                    };
                    image.map_or_else(|| Reading::failed("NotFound", missing()), Reading::of_image)
                }
            },
        }
    }

    /// The other tag's own words are not repeated: they may be of another namespace's concerns.
    fn copy(&self, name: &TagName) -> Reading {
        let home = &self.stream.id.namespace;
        let reading = reading::of_tag(self.seen, name, home, &self.purpose(), self.now);
        let other = reading::stream_of(self.seen, name, home).ok().flatten();
        let Some((other, spec)) = other.and_then(|other| Some((other, other.tag(&name.tag).0?)))
        else {
            return reading;
        };
        // Only an import is sure to answer. Tags in a circle would wait for each other.
        let pending = reading.pending && !matches!(Source::of(spec, other), Source::Tag(_));
        match reading.image {
            Some(image) => Reading {
                pending,
                ..Reading::of_image(image)
            },
            None => Reading {
                pending,
                ..Reading::failed(
                    "NotFound",
                    format!("{} has no image", name.relative_to(home)),
                )
            },
        }
    }

    fn status(&self, reading: &Reading, notices: &mut Vec<Notice>) -> TagStatus {
        let mut status = self.old.clone();
        if reading.pending {
            return status;
        }
        let (name, generation) = (
            format!("{}:{}", self.stream.id.name, self.spec.name),
            self.stream.generation,
        );
        status.observed_source = signature(self.spec);
        let newest = status
            .items
            .first()
            .map(|item| &item.docker_image_reference);
        if let Some(image) = reading
            .image
            .as_ref()
            .filter(|image| Some(*image) != newest)
        {
            let digest = image
                .split_once('@')
                .map(|(_, digest)| digest.to_owned())
                .unwrap_or_default();
            let item = TagItem {
                created: Some(self.now),
                docker_image_reference: image.clone(),
                image: digest,
                generation,
            };
            status.items.insert(0, item);
            status.items.truncate(HISTORY);
            notices.push(
                self.stream
                    .event(EventReason::TagMoved, &format!("{name} points to {image}")),
            );
        }

        let known = self.old.conditions.first();
        let failure = reading.problem.iter().map(|problem| TagCondition {
            kind: "ImportSuccess".to_owned(),
            status: ConditionStatus::False,
            last_transition_time: known
                .and_then(|known| known.last_transition_time)
                .or(Some(self.now.trunc_subsecs(0))),
            reason: problem.reason.clone(),
            message: text::line(&problem.message, text::MESSAGE),
            generation,
        });
        status.conditions = failure.collect();
        if let Some(news) = status
            .conditions
            .first()
            .filter(|new| known.is_none_or(|known| known.message != new.message))
        {
            notices.push(self.stream.event(
                EventReason::ImportFailed,
                &format!("Cannot import {name}: {}", news.message),
            ));
        }
        status
    }
}
