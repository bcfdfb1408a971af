//! The stream controller: resolves each tag's source to an image, and keeps the tag's history.

pub mod reading;
mod storage;
mod tag;
#[cfg(test)]
mod tests;
mod unlisted;
pub mod unresolved;

use tag::Tag;
pub use unlisted::for_trigger;

use crate::api::{StreamStatus, Time};
use crate::observed::{Observed, Stream};
use crate::plan::{Action, EventReason, Notice, Plan};

/// The most events that one write of a stream's status gives. The status itself has the rest.
const MAX_EVENTS: usize = 20;

pub fn next(seen: &Observed, now: Time) -> Plan {
    let Some(stream) = &seen.stream else {
        return Plan::idle();
    };
    let repository = seen.registries.repository_of(&stream.name());
    let mut status = StreamStatus {
        docker_image_repository: repository.unwrap_or_default(),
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
    let (pushed, polls) = unlisted::poll(seen, stream, now, &mut notices);
    status.tags.extend(pushed);
    plan = plan.and(polls);
    storage::trim_histories(&mut status);
    if status == stream.status {
        return plan.and(record_imports(stream));
    }
    let notices = abridged(stream, notices);
    let stream = stream.id.clone();
    plan.and(Plan::effect(Action::SetTags { stream, status }, notices))
}

/// This waits until the status is current, because two writes of one version would conflict.
fn record_imports(stream: &Stream) -> Plan {
    let imports = storage::imports(stream);
    if imports == stream.imports {
        return Plan::idle();
    }
    Plan::act(Action::RecordImports {
        stream: stream.id.clone(),
        imports,
    })
}

fn abridged(stream: &Stream, mut notices: Vec<Notice>) -> Vec<Notice> {
    if notices.len() > MAX_EVENTS {
        let others = notices.split_off(MAX_EVENTS - 1).len();
        let message = format!("{others} more tags have changed, as the stream's status shows");
        notices.push(EventReason::TagMoved.event_on(&stream.id, &message));
    }
    notices
}
