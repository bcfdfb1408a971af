//! Reads which image a tag points to, on behalf of a trigger or of another tag.

use super::unresolved::Unresolved;
use crate::api::{MAX_IMAGE_NAME, TagName, Time, after};
use crate::observed::{Observed, Query, SHARED_NAMESPACE, Stream, too_long};
use crate::plan::{Action, Plan};

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The last image that was resolved. A later failure does not clear it.
    pub image: Option<String>,
    pub moved_at: Option<Time>,
    /// When a registry gave the image, unless a later lookup has failed.
    pub answered_at: Option<Time>,
    /// The tag is being resolved, so the image may be about to change.
    pub pending: bool,
    /// The image is read straight from a registry, again and again.
    pub is_polled: bool,
    pub problem: Option<Problem>,
    /// The registry lookup or the timer that keeps this reading current.
    pub plan: Plan,
}

/// The reason is a string because it may come from a registry lookup or from a stored condition.
#[derive(Clone, Debug)]
pub struct Problem {
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cadence {
    Once,
    Polled,
}

impl Reading {
    pub fn of_image(image: String) -> Reading {
        Reading {
            image: Some(image),
            ..Reading::default()
        }
    }
}

impl From<Unresolved> for Reading {
    fn from(unresolved: Unresolved) -> Reading {
        Reading {
            problem: Some(Problem {
                reason: unresolved.reason().to_owned(),
                message: unresolved.to_string(),
            }),
            ..Reading::default()
        }
    }
}

/// The tag's stream, if the namespace `reader` may read it. It is `None` if the stream does not
/// exist and the reader is entitled to know that.
pub fn stream_of<'a>(
    seen: &'a Observed,
    name: &TagName,
    reader: &str,
) -> Result<Option<&'a Stream>, Unresolved> {
    match seen.source(&name.stream) {
        Some(stream) if stream.admits(reader) => Ok(Some(stream)),
        None if [reader, SHARED_NAMESPACE].contains(&name.stream.namespace.as_str()) => Ok(None),
        _ => Err(Unresolved::Forbidden {
            stream: name.stream.clone(),
            reader: reader.to_owned(),
        }),
    }
}

/// Reads a tag from its stream's status. A tag that no stream lists is looked up in the registry.
pub fn of_tag(seen: &Observed, name: &TagName, reader: &str, purpose: &str, now: Time) -> Reading {
    let stream = match stream_of(seen, name, reader) {
        Ok(Some(stream)) if stream.tag(&name.tag).0.is_some() => stream,
        Ok(_) => return of_pushed(seen, name, purpose.to_owned(), now),
        Err(forbidden) => return forbidden.into(),
    };
    let (_, status) = stream.tag(&name.tag);
    let newest = status.and_then(|status| status.items.first());
    let failure = status.and_then(|status| status.conditions.first());
    Reading {
        image: newest.map(|item| item.docker_image_reference.clone()),
        moved_at: newest.and_then(|item| item.created),
        pending: stream.is_resolving(&name.tag),
        problem: failure.map(|failure| Problem {
            reason: failure.reason.clone(),
            message: failure.message.clone(),
        }),
        ..Reading::default()
    }
}

/// Reads a tag that has no source. Registries do not announce a push, so its repository is polled.
pub fn of_pushed(seen: &Observed, name: &TagName, purpose: String, now: Time) -> Reading {
    let stream = seen.source(&name.stream);
    let repository = match stream {
        Some(stream) if stream.spec.docker_image_repository.len() > MAX_IMAGE_NAME => {
            return Unresolved::InvalidSource(too_long()).into();
        }
        Some(stream) if !stream.spec.docker_image_repository.is_empty() => {
            Some(stream.spec.docker_image_repository.clone())
        }
        _ => seen.registries.repository_of(&name.stream),
    };
    let Some(repository) = repository else {
        return match stream {
            Some(_) => Unresolved::NoSource(name.clone()).into(),
            None => Unresolved::NoStream(name.clone()).into(),
        };
    };
    let image = format!("{repository}:{}", name.tag);
    of_registry(seen, Query::image(image, purpose), Cadence::Polled, now)
}

/// Reads the registry's last answer, and plans the next lookup.
pub fn of_registry(seen: &Observed, query: Query, cadence: Cadence, now: Time) -> Reading {
    let Some(answer) = seen.answer(&query) else {
        return Reading {
            pending: true,
            plan: Plan::act(Action::Ask(query)),
            ..Reading::default()
        };
    };
    let found = answer.found.as_ref();
    let failure = answer.failure.as_ref();
    let retry_at = failure.map(|failure| failure.retry_at);
    let poll_at = match cadence {
        Cadence::Polled => Some(after(answer.at, seen.registries.poll_interval)),
        Cadence::Once => None,
    };
    // After a failure the next try may be later than a poll would be, so that polls back off.
    let plan = match retry_at.or(poll_at) {
        Some(due) if now >= due => Plan::act(Action::Ask(query)),
        due => Plan::wake(due),
    };
    Reading {
        image: found.map(|found| found.image().to_owned()),
        moved_at: found.map(|found| found.since),
        answered_at: failure.is_none().then_some(answer.at),
        pending: false,
        is_polled: cadence == Cadence::Polled,
        problem: failure.map(|failure| Problem {
            reason: failure.reason.to_owned(),
            message: failure.message.clone(),
        }),
        plan,
    }
}
