//! Creates the revision that a config is due, or says what holds it back.

use std::sync::Arc;

use chrono::TimeDelta;

use super::images::Images;
use super::reconcile::Reconcile;
use super::stand_in::{self, NoSource, Source};
use super::tracking::{self, Copies};
use super::validate::{self, InvalidSpec};
use super::{deleted, due, housekeeping, streak};
use crate::api::{Cause, Outline, after, names};
use crate::core::admission::{self, NextRevision};
use crate::core::rotation::{self, Meanwhile};
use crate::core::standing::{Hold, HoldKind};
use crate::core::turn::{self, Candidate};
use crate::core::{policy, traffic};
use crate::observed::{Read, Revision};
use crate::plan::{Action, Creation, EventReason, NextContent, Origin, Plan};

/// A revision that the API server calls invalid is still tried again, though seldom, because the
/// admission policy that refuses it may change.
const RETRY_INVALID: TimeDelta = TimeDelta::minutes(5);

pub fn decide(reconcile: &Reconcile) -> NextRevision {
    let Some((number, cause)) = reconcile.due() else {
        return NextRevision::NotDue;
    };
    let name = &names::revision(&reconcile.config.id.name, number);
    // These come before anything is cancelled, so that the latest rollout can end.
    if let Some(hold) = hold_for_spec(reconcile, name, cause) {
        return NextRevision::Held(hold);
    }
    let (situation, obstacle) = (reconcile.situation, reconcile.tracking.obstacle());
    let candidate = candidate(reconcile, number, origin(reconcile, number, cause));
    let is_way_back = candidate.is_way_back(reconcile.history);
    if let Some(hold) = admission::hold_for_policy(situation, obstacle, is_way_back) {
        return NextRevision::Held(hold);
    }
    if let Some(not_yet) = turn::wait(situation, &candidate) {
        return restart_meanwhile(reconcile, name, number, &not_yet).unwrap_or(not_yet);
    }
    make_way_and_create(reconcile, name, number, cause)
}

/// Brings a rotated Secret to the pods that run, while the spec's release waits for its turn.
fn restart_meanwhile(
    reconcile: &Reconcile,
    name: &str,
    number: u64,
    not_yet: &NextRevision,
) -> Option<NextRevision> {
    let history = reconcile.history;
    let pending = due::pending(reconcile.config, history);
    let (running, content) = match rotation::meanwhile(reconcile.situation, pending, not_yet) {
        Meanwhile::Nothing => return None,
        Meanwhile::Read(reads) => return not_yet.after(reads),
        Meanwhile::Restart(running, content) => (running, content),
    };
    let restart = Reconcile {
        tracking: &tracking::for_restart(reconcile.tracking, history, running, content),
        ..*reconcile
    };
    Some(make_way_and_create(
        &restart,
        name,
        number,
        Cause::ConfigChange,
    ))
}

fn make_way_and_create(
    reconcile: &Reconcile,
    name: &str,
    number: u64,
    cause: Cause,
) -> NextRevision {
    let routing = &reconcile.situation.routing;
    if let Some(reads) = traffic::read_conflicts(routing) {
        return NextRevision::Create(reads);
    }
    if let Some(hold) = hold_for_traffic_or_content(reconcile, cause) {
        return NextRevision::Held(hold);
    }
    for revision in reconcile.history.iter() {
        if let Some(plan) = stop(reconcile, revision) {
            return NextRevision::Replaces(admission::hold_for_stop(revision, name), plan);
        }
    }
    if let Some(hold) = admission::hold_for_drain(routing) {
        return NextRevision::Held(hold);
    }
    if let Some(hold) = hold_for_policy_edit(reconcile, cause) {
        return NextRevision::Held(hold);
    }
    match tracking::copies_for_next_revision(reconcile.tracking, reconcile.now) {
        Copies::Ready => create(reconcile, name, number, cause),
        Copies::Prepare(plan) => NextRevision::Create(plan.resting_on(reconcile.reads_of_spec())),
        Copies::Refused(hold) => NextRevision::Held(hold),
    }
}

fn cannot_create(kind: HoldKind, name: &str, why: &str) -> Hold {
    Hold::new(
        kind,
        format!("cannot create replication controller {name:?}: {why}"),
    )
}

fn hold_for_spec(reconcile: &Reconcile, name: &str, cause: Cause) -> Option<Hold> {
    if reconcile.spec.paused {
        let message = "the config is paused, so its new revision waits";
        return Some(Hold::new(HoldKind::SpecPaused, message));
    }
    if let Some(hold) = deleted::hold(reconcile) {
        return Some(hold);
    }
    let invalid = |why: &str| cannot_create(HoldKind::Invalid, name, why);
    let outline = match validate::check(&reconcile.config.id.name, reconcile.spec) {
        Ok(outline) => outline,
        Err(InvalidSpec::Selector { .. })
            if let Some(why) = housekeeping::why_not_amended(reconcile) =>
        {
            return Some(cannot_create(HoldKind::CreationRefused, name, &why));
        }
        Err(why) => return Some(invalid(&why.to_string())),
    };
    let images = reconcile.images;
    if let Some(hold) = reconcile.moving_tag().or(hold_for_image(images, outline)) {
        return Some(hold);
    }
    if reconcile.seen.revision(name).is_some() {
        return Some(invalid(
            "one of that name exists, and belongs to something else",
        ));
    }
    let (why, until) = streak::loop_hold(reconcile).filter(|_| cause != Cause::Manual)?;
    Some(invalid(&why).until(until))
}

fn hold_for_image(images: &Images, outline: &Outline) -> Option<Hold> {
    let triggered = images.chosen();
    let blank = outline.all_containers().find(|container| {
        container.image.trim().is_empty() && !triggered.contains_key(&container.name)
    });
    let blank = blank.map(|it| format!("the container {:?} has no image", it.name));
    let is_trigger_off = images.first_note().is_some() && !images.has_failing_tag();
    let kind = if is_trigger_off {
        HoldKind::ImageTriggerOff
    } else {
        HoldKind::ImageMissing
    };
    Some(Hold::new(kind, images.awaited().or(blank)?))
}

fn candidate<'a>(reconcile: &Reconcile<'a>, number: u64, origin: Origin) -> Candidate<'a> {
    let is_manual = origin.cause == Cause::Manual;
    Candidate {
        number,
        template: reconcile.next_template(),
        content: &reconcile.tracking.next.tracked,
        is_undo: origin.undo_to.is_some() || reverted_to(reconcile, origin.cause).is_some(),
        is_asked_restart: is_manual,
        changed_at: reconcile.due_since().filter(|_| !is_manual),
    }
}

/// The revision that an edit of the spec has gone back to, with no command's help.
fn reverted_to<'a>(reconcile: &Reconcile<'a>, cause: Cause) -> Option<&'a Revision> {
    let history = reconcile.history;
    if cause == Cause::Manual || reconcile.config.has_undone(history.latest()?) {
        return None;
    }
    history.reverted_to(reconcile.next_template(), &reconcile.tracking.next.tracked)
}

fn hold_for_traffic_or_content(reconcile: &Reconcile, cause: Cause) -> Option<Hold> {
    let (history, tracking) = (reconcile.history, reconcile.tracking);
    let latest = history.latest()?;
    let (is_undo, is_manual) = (reconcile.config.has_undone(latest), cause == Cause::Manual);
    let returns_to = history.serving().filter(|serving| {
        reconcile.next_template() == serving.template
            && tracking.next.tracked.has_content_of(serving.tracked())
    });
    let is_revert = reverted_to(reconcile, cause).is_some();
    let skips_steps = is_undo
        || is_revert
        || (returns_to.is_some_and(|it| it.number < latest.number) && !is_manual);
    // A user who asks for a rollout or an undo has finished editing.
    let may_edit_more = !is_manual && !is_undo;
    let is_way_back = is_undo || is_revert || returns_to.is_some();
    admission::hold_for_conflict(reconcile.situation, skips_steps)
        .or_else(|| tracking::wait(tracking, reconcile.now).filter(|_| may_edit_more))
        .or_else(|| admission::hold_for_last_drain(history).filter(|_| !is_way_back))
}

/// A return to the template that serves skips the steps, so only the policy's hooks matter to it.
fn hold_for_policy_edit(reconcile: &Reconcile, cause: Cause) -> Option<Hold> {
    let (history, situation) = (reconcile.history, reconcile.situation);
    let is_asked_for = cause == Cause::Manual || reconcile.config.has_undone(history.latest()?);
    let is_return = history
        .serving()
        .is_some_and(|it| it.template == reconcile.next_template());
    if is_asked_for
        || !reconcile.awaits_policy_edit()
        || (is_return && policy::hooks_of(situation.seen, situation.workload).is_empty())
    {
        return None;
    }
    admission::hold_for_policy_edit(reconcile.due_since()?, reconcile.now)
}

/// The plan that brings a rollout to a stop, or `None` if it has stopped.
fn stop(reconcile: &Reconcile, revision: &Revision) -> Option<Plan> {
    // The status counts revisions towards a loop, so one that fails at once must not skip it.
    if revision.is_failure() && reconcile.config.status.latest_version < revision.number {
        return Some(Plan::idle());
    }
    // A stale copy of the config must not cancel the rollout of a newer spec.
    let plan = admission::stop(reconcile.situation, revision)?;
    Some(plan.resting_on(reconcile.reads_of_spec()))
}

fn create(reconcile: &Reconcile, name: &str, number: u64, cause: Cause) -> NextRevision {
    let origin = origin(reconcile, number, cause);
    let Source { config, images } = match stand_in::source(reconcile) {
        Ok(source) => source,
        Err(NoSource::Read(plan)) => return NextRevision::Create(plan),
        Err(NoSource::Unusable(why)) => {
            return NextRevision::Held(cannot_create(HoldKind::Invalid, name, &why));
        }
    };
    let content = NextContent {
        held_back: stand_in::next_held_back(reconcile, origin),
        hooks: policy::hooks_of(reconcile.seen, reconcile.situation.workload),
        policy: policy_of_rollout(reconcile),
        ..reconcile.tracking.next.clone()
    };
    let cause = content.describe(origin);
    let creation = Creation::Revision {
        config,
        number,
        origin,
        images,
        content: Arc::new(content),
        default_executor: reconcile.seen.default_executor,
    };
    if let Some(refusal) = reconcile.seen.refusal_of(&creation.key()) {
        let (kind, retry_at) = if refusal.invalid {
            (HoldKind::Invalid, after(refusal.at, RETRY_INVALID))
        } else {
            (HoldKind::CreationRefused, refusal.retry_at)
        };
        if reconcile.now < retry_at {
            return NextRevision::Held(cannot_create(kind, name, &refusal.message).until(retry_at));
        }
    }
    let mut message =
        format!("Created new replication controller {name:?} for version {number} ({cause})");
    if origin.skips_hooks {
        message += ", without its hooks";
    }
    let event = EventReason::DeploymentCreated.event_on(&reconcile.config.id, &message);
    let routing = &reconcile.situation.routing;
    let mut reads = reconcile.reads_of_spec();
    if !routing.is_asked_for() {
        reads.extend(routing.reads());
    }
    // A stale list could miss a revision that has just been restored from a backup.
    reads.push(Read::Revisions);
    // The revision freezes the policy's hooks.
    reads.extend(policy::reads(reconcile.seen));
    NextRevision::Create(Plan::effect(Action::Create(creation), vec![event]).resting_on(reads))
}

/// Under a policy that does nothing but track, the strategy runs as it would without one.
fn policy_of_rollout(reconcile: &Reconcile) -> Option<String> {
    let (seen, workload) = (reconcile.seen, reconcile.situation.workload);
    let only_tracks = policy::of(seen, workload, &workload.spec)
        .is_ok_and(|it| it.is_some_and(|it| it.only_tracks()));
    policy::for_next_rollout(seen, workload)
        .filter(|_| !only_tracks || !workload.spec.strategy.takes_steps())
}

fn origin(reconcile: &Reconcile, number: u64, cause: Cause) -> Origin {
    let (config, history) = (reconcile.config, reconcile.history);
    // If another template has been applied since the undo, or its content is lost, this revision is
    // not the undo. The user's choice to skip hooks was not about it either.
    let is_brought_back = |target: &Revision| {
        let content = &reconcile.tracking.next.tracked;
        target.template == reconcile.next_template() && content.has_config_maps_of(target.tracked())
    };
    let undo = history.latest().and_then(|latest| config.undo_of(latest));
    let undo = undo.filter(|undo| history.numbered(undo.to).is_none_or(is_brought_back));
    // Without a policy there are no steps to skip, and the cause keeps OpenShift's words.
    let revert = reverted_to(reconcile, cause).filter(|_| reconcile.policy_name().is_some());
    Origin {
        cause,
        undo_to: (undo.as_ref().map(|undo| undo.to)).or(revert.map(|it| it.number)),
        skips_hooks: match undo {
            Some(undo) => undo.skip_hooks,
            None => config.status.skip_hooks_of == Some(number),
        },
    }
}
