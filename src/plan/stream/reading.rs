//! What a tag points to, as a trigger or another tag reads it.

use crate::api::{TagName, Time};
use crate::plan::{Action, Observed, Plan, Query, SHARED_NAMESPACE, Stream, after};

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The last good image.
    pub image: Option<String>,
    pub moved_at: Option<Time>,
    /// An answer is on its way.
    pub pending: bool,
    pub problem: Option<Problem>,
    /// What keeps the reading current.
    pub plan: Plan,
}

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

    pub fn failed(reason: &str, message: String) -> Reading {
        Reading {
            problem: Some(Problem {
                reason: reason.to_owned(),
                message,
            }),
            ..Reading::default()
        }
    }
}

/// The stream of a tag, or `None` if it does not exist, for a reader in the namespace `home`.
pub fn stream_of<'a>(
    seen: &'a Observed,
    name: &TagName,
    home: &str,
) -> Result<Option<&'a Stream>, Box<Reading>> {
    match seen.source(&name.stream) {
        Some(stream) if stream.admits(home) => Ok(Some(stream)),
        None if [home, SHARED_NAMESPACE].contains(&name.stream.namespace.as_str()) => Ok(None),
        // The same words for both, so that they tell nobody which streams another namespace has.
        _ => Err(Box::new(Reading::failed(
            "Forbidden",
            format!(
                "the namespace {:?} has no stream {:?} whose annotation {} admits {home:?}",
                name.stream.namespace,
                name.stream.name,
                crate::api::keys::READABLE_FROM
            ),
        ))),
    }
}

pub fn of_tag(seen: &Observed, name: &TagName, home: &str, purpose: &str, now: Time) -> Reading {
    let stream = match stream_of(seen, name, home) {
        Ok(stream) => stream,
        Err(forbidden) => return *forbidden,
    };
    let Some((stream, (Some(_), status))) = stream.map(|stream| (stream, stream.tag(&name.tag)))
    else {
        return of_pushed(seen, name, purpose.to_owned(), now);
    };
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

/// A tag with no source. Nothing says when an image is pushed, so its repository is polled.
pub fn of_pushed(seen: &Observed, name: &TagName, purpose: String, now: Time) -> Reading {
    let stream = seen.source(&name.stream);
    let own = stream
        .map(|stream| stream.spec.docker_image_repository.clone())
        .filter(|it| !it.is_empty());
    let Some(repository) = own.or_else(|| seen.registries.repository_of(&name.stream)) else {
        let what = if stream.is_some() {
            "the tag has no source"
        } else {
            "there is no such stream"
        };
        let (namespace, tag) = (
            &name.stream.namespace,
            name.relative_to(&name.stream.namespace),
        );
        return Reading::failed(
            "NoSource",
            format!("{what}; to set it run: rolloutd -n {namespace} tag IMAGE {tag}"),
        );
    };
    of_registry(
        seen,
        Query::image(format!("{repository}:{}", name.tag), purpose),
        Cadence::Polled,
        now,
    )
}

pub fn of_registry(seen: &Observed, query: Query, cadence: Cadence, now: Time) -> Reading {
    let answer = seen.answer(&query);
    let failure = answer.and_then(|answer| answer.failure.as_ref());
    let found = answer.and_then(|answer| answer.found.as_ref());
    let poll_at = answer
        .filter(|_| cadence == Cadence::Polled)
        .map(|answer| after(answer.at, seen.registries.poll_interval));
    let ask_at = failure
        .map(|failure| failure.retry_at)
        .into_iter()
        .chain(poll_at)
        .min();
    let is_due = answer.is_none() || ask_at.is_some_and(|at| now >= at);
    Reading {
        image: found.map(|found| found.image().to_owned()),
        moved_at: found.map(|found| found.since),
        pending: answer.is_none(),
        problem: failure.map(|failure| Problem {
            reason: failure.reason.to_owned(),
            message: failure.message.clone(),
        }),
        plan: if is_due {
            Plan::act(Action::Ask(query))
        } else {
            Plan::wake(ask_at)
        },
    }
}
