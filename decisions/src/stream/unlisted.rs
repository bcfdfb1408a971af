//! Tags that are pushed to a stream's repository, and that its spec does not list.
//!
//! A registry does not announce a push, so such a tag becomes known when a trigger follows it. The
//! trigger enters it in the stream's status before anyone can see its rollout end. From then on the
//! stream's own controller polls it too, so that it stays current if the trigger goes.

use super::reading::{self, Reading};
use super::tag::Tag;
use crate::api::{TagName, TagSpec, TagStatus, Time, after};
use crate::observed::{Observed, Stream};
use crate::plan::{Action, Notice, Plan};

/// The `observedSource` of such a tag. It differs from that of any listed tag, whose status has to
/// go when the tag is removed from the spec.
const SOURCE: &str = "a push, and not the spec";
const MAX_UNLISTED: usize = 100;

/// Enters what a trigger in the stream's own namespace has just read.
fn record(seen: &Observed, stream: &Stream, tag: &str, reading: &Reading, now: Time) -> Plan {
    let mut notices = vec![];
    let Some(entry) = moved(seen, stream, tag, reading, now, &mut notices) else {
        return Plan::idle();
    };
    let mut status = stream.status.clone();
    match status.tags.iter_mut().find(|other| other.tag == tag) {
        Some(old) => *old = entry,
        None if entries(stream).count() < MAX_UNLISTED => status.tags.push(entry),
        None => return Plan::idle(),
    }
    super::storage::trim_histories(&mut status);
    let stream = stream.id.clone();
    Plan::effect(Action::SetTags { stream, status }, notices)
}

/// The next status of each such tag, and the plan that polls them.
pub fn poll(
    seen: &Observed,
    stream: &Stream,
    now: Time,
    notices: &mut Vec<Notice>,
) -> (Vec<TagStatus>, Plan) {
    let (mut statuses, mut plan) = (vec![], Plan::idle());
    for old in entries(stream).take(MAX_UNLISTED) {
        let name = TagName {
            stream: stream.name(),
            tag: old.tag.clone(),
        };
        // An answer from before the tag last moved says nothing about it.
        let moved_at = old.items.first().and_then(|item| item.created);
        let purpose = format!("{} {moved_at:?}", stream.id.uid.0);
        let reading = reading::of_pushed(seen, &name, purpose, now);
        // A trigger's last answer may be one poll old, and would bring a deleted tag straight back.
        let is_settled = moved_at.is_none_or(|at| now >= after(at, seen.registries.poll_interval));
        let reason = reading.problem.as_ref().map(|it| it.reason.as_str());
        if reason == Some("NoSource") || reason == Some("NotFound") && is_settled {
            continue;
        }
        let new = moved(seen, stream, &old.tag, &reading, now, notices);
        statuses.push(new.unwrap_or_else(|| old.clone()));
        plan = plan.and(reading.plan);
    }
    (statuses, plan)
}

fn entries(stream: &Stream) -> impl Iterator<Item = &TagStatus> {
    let statuses = stream.status.tags.iter();
    statuses.filter(|it| it.observed_source == SOURCE && stream.tag(&it.tag).0.is_none())
}

/// The tag's status, if the reading moves it. Several readers poll at different times, so one whose
/// answer is older than the status must not move the tag back.
fn moved(
    seen: &Observed,
    stream: &Stream,
    tag: &str,
    reading: &Reading,
    now: Time,
    notices: &mut Vec<Notice>,
) -> Option<TagStatus> {
    let (image, answered_at) = (reading.image.as_ref()?, reading.answered_at?);
    let current = stream.tag(tag).1.and_then(|status| status.items.first());
    if current
        .is_some_and(|it| it.docker_image_reference == *image || it.created >= Some(answered_at))
    {
        return None;
    }
    let spec = TagSpec {
        name: tag.to_owned(),
        ..TagSpec::default()
    };
    Some(TagStatus {
        observed_source: SOURCE.to_owned(),
        ..Tag::of(seen, stream, &spec, now).status(reading, notices)
    })
}

/// As [`reading::of_tag`], and also enters a pushed tag in its stream. That is done only for the
/// trigger's own namespace, since the lookup uses that namespace's credentials.
pub fn for_trigger(
    seen: &Observed,
    name: &TagName,
    reader: &str,
    purpose: &str,
    now: Time,
) -> Reading {
    let mut reading = reading::of_tag(seen, name, reader, purpose, now);
    if let Some(stream) = seen.source(&name.stream)
        && stream.id.namespace == reader
    {
        let entry = record(seen, stream, &name.tag, &reading, now);
        reading.plan = reading.plan.and(entry);
    }
    reading
}
