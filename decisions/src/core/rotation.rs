//! Brings a rotated Secret to the pods that run, while a release waits for its [turn](super::turn).
//!
//! A freeze can outlast a password. But the release that waits may also have changed what the running
//! template needs, so that is restarted only where a failure would leave its old pods serving.

use super::Situation;
use super::admission::NextRevision;
use super::refused::Pending;
use super::tracked::{self, TrackedObjects};
use crate::api::{ContentKind, ContentReference, HoldKind, SecretHash, StrategyKind, Tracked};
use crate::observed::{Read, Revision, WorkloadSpec};
use crate::plan::Plan;

pub enum Meanwhile<'a> {
    Nothing,
    /// The plan reads what has yet to be known.
    Read(Plan),
    /// The next revision gets this one's template, and this content.
    Restart(&'a Revision, Tracked),
}

/// `not_yet` is the answer that the release has been given.
pub fn meanwhile<'a>(
    situation: &Situation<'a>,
    pending: Pending,
    not_yet: &NextRevision,
) -> Meanwhile<'a> {
    let seen = situation.seen;
    // One apply often changes the Secret with the template, and its turn then comes in a moment.
    let may_last = matches!(not_yet, NextRevision::Held(hold)
        if !matches!(hold.kind, HoldKind::MoreChanges | HoldKind::AwaitingOrder));
    // A command has been told the next revision's number, and would take the restart for its release.
    let is_asked_for = pending.is_manual || pending.is_undo;
    let track = tracked::track_of(seen, situation.workload.policy);
    let (Some(running), Some(track)) = (running(situation), track) else {
        return Meanwhile::Nothing;
    };
    if !may_last || is_asked_for || !is_rolling(situation.spec) {
        return Meanwhile::Nothing;
    }

    let secrets = track.references_of(running.tracked()).into_iter();
    let secrets = secrets.filter(|it| it.kind == ContentKind::Secret);
    // As optional ones, those that have been deleted are recorded as that.
    let secrets = secrets.map(|it| ContentReference {
        is_optional: true,
        ..it
    });
    let secrets = TrackedObjects::of(seen, secrets.collect());
    if let Some(reads) = secrets.read_unknown(seen) {
        return Meanwhile::Read(reads);
    }
    let mut content = running.tracked().clone();
    secrets.record_secrets(&mut content, running.tracked());
    let mut pairs = running
        .tracked()
        .secrets
        .values()
        .zip(content.secrets.values());
    if awaited(situation, &content).is_none() || pairs.any(has_lost_something) {
        return Meanwhile::Nothing;
    }
    match seen.frozen_spec(running) {
        None => Meanwhile::Read(Plan::read(Read::FrozenSpec(running.id.name.clone()))),
        Some(Ok(frozen)) if is_rolling(frozen) => Meanwhile::Restart(running, content),
        Some(_) => Meanwhile::Nothing,
    }
}

/// A Secret whose value in `content` has yet to be tried with the template that runs.
pub fn awaited<'a>(situation: &Situation<'a>, content: &'a Tracked) -> Option<&'a String> {
    let running = running(situation)?;
    let last_try = (situation.history.latest()).filter(|it| it.is_same_release_as(running));
    let mut changed = content.secrets_changed_since(last_try.unwrap_or(running).tracked());
    changed.find(|name| !content.secrets[*name].hash.is_empty())
}

fn running<'a>(situation: &Situation<'a>) -> Option<&'a Revision> {
    let history = &situation.history;
    history.under_way(situation.now).or(history.serving())
}

fn is_rolling(spec: &WorkloadSpec) -> bool {
    spec.strategy.kind == StrategyKind::Rolling
}

/// Whether the Secret or one of its keys has gone.
fn has_lost_something((before, now): (&SecretHash, &SecretHash)) -> bool {
    let is_deleted = now.hash.is_empty() && !before.hash.is_empty();
    is_deleted || before.keys.keys().any(|key| !now.keys.contains_key(key))
}
