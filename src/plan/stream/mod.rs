//! The stream controller: resolves each tag's source to an image, and keeps the tag's history.

pub mod reading;
mod source;
mod tag;
#[cfg(test)]
mod tests;
pub mod unresolved;

pub use source::signature;
use tag::Tag;

use super::{Action, Observed, Plan};
use crate::api::{StreamStatus, Time};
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
    let mut plan = Plan::idle();
    let mut notices = vec![];
    for spec in &stream.spec.tags {
        let tag = Tag::of(seen, stream, spec, now);
        // A tag that follows another in this stream is read from the end of the chain. Both then
        // move in one write, and nobody sees them disagree.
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
