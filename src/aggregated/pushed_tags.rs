//! Asks the registry about a stream's pushed tags, which the controller polls only at intervals.
//!
//! `oc tag app:latest app:prod` reads the stream, and then asks for the digest that it saw there to
//! be copied. A pipeline does that just after its push. So what `oc` reads has to show what the
//! registry has now. Nothing is stored here: the stream's status follows at the next poll.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::Utc;
use futures::StreamExt;
use http::header;
use serde_json::json;

use super::call::Call;
use super::response::{Reason, StatusError};
use super::route::{Group, ResourcePath};
use super::stored_stream::StoredStream;
use crate::api::{TagItem, TagStatus};
use crate::observed::Stream;
use crate::text;

/// For all the lookups of one request.
const TIMEOUT: Duration = Duration::from_secs(10);
const CONCURRENT_LOOKUPS: usize = 4;

/// For each tag: its image by digest, `None` if the registry has no such tag, or why that is not known.
type Answers = BTreeMap<String, Result<Option<String>, String>>;

/// Whether this may be the read that `oc tag` starts with. Other clients get the stream as it is
/// stored, so that a controller's reads cost the registry nothing.
pub fn is_read_by_oc(call: &Call, target: &ResourcePath) -> bool {
    let program = call.header(header::USER_AGENT).split('/').next();
    matches!(program, Some("oc" | "oc.exe"))
        && target.group == Group::Image
        && target.name.is_some()
        && target.subresource.is_none()
        && !target.watch
        && !call.flag("watch")
        && !call.header(header::ACCEPT).contains("as=")
}

/// The stream, with the registry's current image first in the history of each chosen tag. A tag
/// whose lookup fails is left as it is.
pub async fn refreshed(
    call: &Call,
    stored: StoredStream,
    is_chosen: impl Fn(&TagStatus) -> bool,
) -> Result<StoredStream, StatusError> {
    let answers = look_up(call, &stored.stream, is_chosen).await;
    let mut status = stored.stream.status.clone();
    for tag in &mut status.tags {
        let newest = tag.items.first();
        if let Some(Ok(Some(image))) = answers.get(&tag.tag)
            && newest.is_none_or(|item| item.docker_image_reference != *image)
        {
            let (_, digest) = image.split_once('@').unwrap_or_default();
            let item = TagItem {
                created: Some(Utc::now()),
                docker_image_reference: image.clone(),
                image: digest.to_owned(),
                generation: stored.stream.generation,
            };
            tag.items.insert(0, item);
            tag.conditions.clear();
        }
    }
    if status == stored.stream.status {
        return Ok(stored);
    }
    let mut object = stored.object;
    object["status"] = json!(status);
    StoredStream::of(object)
}

/// The image with this digest, which `oc tag` may have seen in a refreshed stream.
pub async fn find_digest(
    call: &Call,
    stored: StoredStream,
    digest: &str,
) -> Result<Option<String>, StatusError> {
    let image_in = |stream: &Stream| {
        let item = stream.find_digest(digest)?;
        Some(item.docker_image_reference.clone())
    };
    let Some(image) = image_in(&stored.stream) else {
        return Ok(image_in(&refreshed(call, stored, |_| true).await?.stream));
    };
    // If the registry did not answer when `oc` read the stream, this may be an outdated digest.
    let has_it_now = |tag: &TagStatus| tag.items.first().is_some_and(|it| it.image == digest);
    let stream = &stored.stream;
    for (tag, answer) in look_up(call, stream, has_it_now).await {
        if let Err(why) = answer {
            let name = &stream.id.name;
            let message = format!(
                "cannot tell whether {name}:{tag} has been pushed since it was last polled: {why}; \
                 to take the image of that poll, tag {image} with --source docker --reference"
            );
            let message = text::line(&message, 2 * text::MESSAGE);
            return Err(StatusError::new(Reason::ServiceUnavailable, message));
        }
    }
    Ok(Some(image))
}

async fn look_up(call: &Call, stream: &Stream, is_chosen: impl Fn(&TagStatus) -> bool) -> Answers {
    let chosen = stream.status.tags.iter().filter(|tag| is_chosen(tag));
    let pushed: Vec<_> = chosen
        .filter_map(|tag| Some((tag.tag.clone(), stream.pushed_image(&tag.tag)?)))
        .collect();
    let no_answer = || Err("the registry has not answered".to_owned());
    let mut answers: Answers = pushed
        .iter()
        .map(|(tag, _)| (tag.clone(), no_answer()))
        .collect();
    let (requests, namespace) = (&call.upstream.requests, &stream.id.namespace);
    let lookups = futures::stream::iter(pushed)
        .map(|(tag, image)| async move {
            let answer = call.queries.resolve_now(requests, namespace, &image).await;
            (tag, answer)
        })
        .buffer_unordered(CONCURRENT_LOOKUPS)
        .take_until(tokio::time::sleep(TIMEOUT));
    answers.extend(lookups.collect::<Vec<_>>().await);
    answers
}
