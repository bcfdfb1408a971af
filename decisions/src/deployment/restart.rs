//! Restarts a Deployment's pods when a ConfigMap or a Secret that its policy tracks has changed.
//!
//! Kubernetes compares a ReplicaSet's template with the Deployment's, so the pods cannot be given
//! copies. One annotation of the template starts the release instead, as `kubectl rollout restart` does.

use std::sync::Arc;

use chrono::TimeDelta;

use super::guard::Guard;
use super::status;
use super::tracking::Tracking;
use crate::api::{Time, Tracked, after};
use crate::core::History;
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{Deployment, Observed, Read, Revision};
use crate::plan::{Action, Change, DeploymentEdit, Plan};

/// So many restarts within a minute show content that never stops changing. The next waits a minute.
const RESTLESS_RESTARTS: usize = 6;
const RESTLESS_PERIOD: TimeDelta = TimeDelta::minutes(1);
/// So many in a row that were replaced before they could end show the same.
const MAX_REPLACED: usize = 3;

/// What the tracked objects call for.
pub enum Next {
    /// The hold is what the status says until the template has been edited.
    Restart(Hold, Plan),
    Record(Plan),
    /// There is a hold if a restart is due and cannot begin. The plan only says when to look again.
    Wait(Option<Hold>, Plan),
}

pub fn next(guard: &Guard) -> Next {
    let (situation, tracking, now) = (guard.situation, &guard.tracking, guard.situation.now);
    let wait = |hold| Next::Wait(hold, Plan::wake(tracking.objects.read_again_at(now)));
    let unready = guard.unready_policy().map(|it| it.hold);
    if guard.is_restart_due() {
        if let Some(hold) = unready {
            // Tools already wait for a rollout that is under way, and it must not seem to have failed.
            return wait(Some(hold).filter(|_| !guard.is_rolling_out()));
        }
        return match hold(guard) {
            Some(hold) => wait(Some(hold)),
            None => Next::Restart(
                hold_until_edited(guard),
                edit_template(guard.deployment, now),
            ),
        };
    }
    let is_held = guard.asked.is_due || unready.is_some() || guard.has_nothing_to_restart();
    let Some(latest) = situation.history.latest().filter(|_| !is_held) else {
        return wait(None);
    };
    match changed_record(situation.seen, guard.deployment, latest, tracking) {
        Some(record) => Next::Record(
            Plan::change(latest, Change::Tracked(record)).resting_on([Read::Revisions]),
        ),
        None => wait(None),
    }
}

/// Why the pods cannot be restarted just now.
pub fn hold(guard: &Guard) -> Option<Hold> {
    let situation = guard.situation;
    hold_if_refused(guard)
        .or_else(|| hold_if_restless(&situation.history, &guard.tracking, situation.now))
}

/// Present if the API server has refused [`edit_template`] in this pass.
fn hold_if_refused(guard: &Guard) -> Option<Hold> {
    let why = (guard.situation.seen).refusal_to_write(&guard.deployment.id)?;
    let changed = guard.tracking.changed().join(", ");
    let message = format!("the pods cannot be restarted for the change of {changed}: {why}");
    Some(Hold::new(HoldKind::CreationRefused, message))
}

fn hold_until_edited(guard: &Guard) -> Hold {
    // A refusal stays in the status while the edit is tried again.
    let refusal =
        status::held_for(guard.deployment).filter(|it| it.kind == HoldKind::CreationRefused);
    refusal.unwrap_or_else(|| {
        let changed = guard.tracking.changed().join(", ");
        let message = format!("a release is about to begin, since these have changed: {changed}");
        Hold::new(HoldKind::MoreChanges, message)
    })
}

/// Kubernetes has one ReplicaSet for each template, so new pods need a template that differs.
pub fn edit_template(deployment: &Arc<Deployment>, now: Time) -> Plan {
    let edit = Action::EditDeployment {
        deployment: deployment.clone(),
        edits: vec![DeploymentEdit::ContentChanged(now)],
    };
    Plan::act(edit).resting_on([Read::Revisions])
}

/// Notes an object that has come to be tracked or no longer is, or a hash under a new key. None of
/// these restarts a pod.
fn changed_record(
    seen: &Observed,
    deployment: &Deployment,
    latest: &Revision,
    tracking: &Tracking,
) -> Option<Tracked> {
    let (stored, mut record) = (latest.tracked(), tracking.present.clone());
    let of_spec = tracking.record_for(seen, &deployment.spec.template);
    record.config_maps.retain(|name, _| {
        stored.config_maps.contains_key(name) || of_spec.config_maps.contains_key(name)
    });
    (record.secrets)
        .retain(|name, _| stored.secrets.contains_key(name) || of_spec.secrets.contains_key(name));
    (record != *stored).then_some(record)
}

/// If each change replaced the rollout under way, none would ever end.
fn hold_if_restless(history: &History, tracking: &Tracking, now: Time) -> Option<Hold> {
    let latest = history.latest()?;
    let restarts = history
        .iter()
        .rev()
        .skip(1)
        .take_while(|it| it.template == latest.template);
    let restarts = Vec::from_iter(restarts.take(RESTLESS_RESTARTS));
    let are_frequent = (restarts.get(RESTLESS_RESTARTS - 1))
        .is_some_and(|it| latest.created < after(it.created, RESTLESS_PERIOD));
    let replaced = restarts.iter().take_while(|it| it.is_superseded()).count();
    // One that waits for a person, or is in trouble, would not end by itself if it were left alone.
    let would_end = !latest.awaits_approval() && latest.attempt.trouble.is_none();
    let is_restless = are_frequent || (replaced >= MAX_REPLACED && would_end);
    let calm_at = after(latest.created, RESTLESS_PERIOD);
    let changed = tracking.changed().join(", ");
    if !is_restless || changed.is_empty() || (now >= calm_at && !latest.phase.is_in_progress()) {
        return None;
    }
    let message = format!(
        "{changed} keeps changing, so the next release waits a minute, and for {} to end",
        latest.id.name
    );
    let hold = Hold::new(HoldKind::MoreChanges, message);
    Some(if now < calm_at {
        hold.until(calm_at)
    } else {
        hold
    })
}
