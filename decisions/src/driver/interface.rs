//! The values that pass between a driver and the loop around it.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::api::Time;
use crate::core::strategy::Exit;
use crate::observed::{Identity, Query, Read};
use crate::plan::{Action, Effect, Notice};
use crate::wire::Invalid;
use crate::wire::request::Request;

pub enum Output {
    /// Send the request, and pass its result to [`super::Driver::replied`].
    Send(Arc<Call>),
    /// Wait this long, and then pass a new snapshot of the cache to [`super::Driver::observed`].
    Observe(TimeDelta),
    Report(Report),
    Done(PassEnd),
}

/// An effect of a plan, and the request that carries it out.
#[derive(Debug)]
pub struct Call {
    pub effect: Effect,
    pub request: Request,
}

/// Something to log, count or write an event about. It needs no answer.
#[derive(Clone, Debug)]
pub enum Report {
    Performed(Arc<Call>),
    Notice(Notice),
    Conflict(Identity),
    Failed(Option<Target>, Failure),
}

#[derive(Clone, Debug, Default)]
pub struct PassEnd {
    /// When to begin the next pass, if no object changes before then.
    pub wake_at: Option<Time>,
    /// Whether the pass left something undone because of an error.
    pub failed: bool,
    /// Present once a deployer has nothing more to do.
    pub exit: Option<Exit>,
}

/// What an action is about.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Target {
    /// The objects that this read fetches.
    Objects(Read),
    Query(Query),
}

impl Target {
    pub(super) fn of(action: &Action, request: Option<&Request>) -> Option<Target> {
        match (action, request) {
            (Action::Read(read), _) => Some(Target::Objects(read.clone())),
            (Action::ProbeFences(_), _) => Some(Target::Objects(Read::ReplicaSets)),
            (Action::Create(creation), _) => Some(Target::Objects(creation.read())),
            (_, Some(Request::Patch { object, .. } | Request::Delete { object, .. })) => {
                Some(Target::Objects(object.read()))
            }
            (_, Some(Request::Ask(query))) => Some(Target::Query(query.clone())),
            _ => None,
        }
    }
}

/// Why a request did not succeed.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The object has changed since the version that the request named.
    Conflict,
    AlreadyExists,
    NotFound,
    /// Sending the same request again is pointless.
    Invalid,
    /// Such as a quota, an outage or a timeout. A write may have had its effect all the same.
    Other,
}

impl From<Invalid> for Failure {
    fn from(Invalid(message): Invalid) -> Failure {
        Failure {
            kind: FailureKind::Invalid,
            message,
        }
    }
}

/// Says how long to wait before trying again. Real delays have random jitter, so they come from
/// outside the driver.
pub trait Backoff {
    fn delay(&mut self, after: Setback) -> TimeDelta;
    /// The next delay after this kind of setback is the shortest one again.
    fn reset(&mut self, after: Setback);
}

#[derive(Clone, Copy, Debug)]
pub enum Setback {
    Conflict,
    /// The API server did not create an object.
    Refusal,
    /// Any other request failed.
    Error,
}
