//! The status of a config, which `oc rollout status`, Helm and Argo CD act on.

mod debounce;
mod events;
mod policy;
mod progressing;
mod state;

pub use debounce::StatusDebounce;
pub use progressing::reported_hold;

use super::reconcile::Reconcile;
use super::{deleted, due, housekeeping, restore, selector, standing, streak};
use crate::api::ConditionKind::{Available, ImageTriggers, Progressing, Retryable};
use crate::api::ConditionStatus::{False, True};
use crate::api::{Cause, Labels, Reason, Status, Time, earliest, total};
use crate::core::standing::conditions::{self, ConditionUpdate};
use crate::core::standing::{Hold, HoldKind, Standing, health, words};
use crate::core::{Situation, replicas, turn};
use crate::observed::{Config, Observed, Read, Revision, Tried};
use crate::plan::{Action, Plan};

/// `next` is the hold on the revision that is due, if one is due.
pub fn update(reconcile: &Reconcile, next: Option<Hold>) -> Plan {
    let (situation, config, now) = (reconcile.situation, reconcile.config, reconcile.now);
    let standing = standing::of(reconcile, next);
    let unready = reconcile
        .unready_policy()
        .or_else(|| turn::wrong_freeze(situation));
    let activity = words::activity(situation, unready.as_ref().map(|it| &it.hold));

    let mut status = counts_and_records(reconcile);
    let progressing = progressing::of(&standing, reconcile.spec.paused, activity.as_deref());
    conditions::set(
        &mut status.conditions,
        Available,
        Some(availability(situation)),
        now,
    );
    conditions::set(&mut status.conditions, Progressing, Some(progressing), now);
    conditions::set(
        &mut status.conditions,
        ImageTriggers,
        image_triggers(reconcile),
        now,
    );
    let no_retry = turn::hold_on_retry(situation);
    let retryable = no_retry.as_ref().map(ConditionUpdate::false_for);
    conditions::set(&mut status.conditions, Retryable, retryable, now);
    let of_policy = policy::report(reconcile, unready, &mut status)
        .and(policy::report_content(reconcile, &mut status));
    if !of_policy.only_waits() {
        return of_policy;
    }

    let mut ending =
        words::detail(&standing, activity).map_or(String::new(), |it| format!(": {it}"));
    if let Some(refusal) =
        housekeeping::first_refusal(reconcile).filter(|_| !may_name_refusal(&standing))
    {
        ending += &format!("; {refusal}");
    }
    let stalls_at = state::record(&mut status, &standing, Some(situation.spec), &ending, now);

    let is_new_edit =
        config.generation > 1 && config.status.observed_generation != config.generation;
    // If an edit has been reverted, a stale list could miss the revision that it started.
    let is_ready_at_once = is_new_edit && status.ready_generation().is_some();
    write(config, status)
        .resting_on(is_ready_at_once.then_some(Read::Revisions))
        .and(of_policy)
        .and(Plan::wake(no_retry.and_then(|it| it.until)))
        .and(Plan::wake(earliest(standing.changes_at(), stalls_at)))
}

/// Whether the summary is itself about a refused write, or was stored with any such refusal in it.
fn may_name_refusal(standing: &Standing) -> bool {
    let kind = standing.hold.as_ref().map(|hold| hold.kind);
    matches!(kind, Some(HoldKind::CreationRefused | HoldKind::Restore))
        || standing
            .outage
            .as_ref()
            .is_some_and(|it| it.is_carried_over)
}

fn counts_and_records(reconcile: &Reconcile) -> Status {
    let (config, history) = (reconcile.config, reconcile.history);
    // Until a manual rollout's revision exists, the latest one is not the one to report on.
    let is_requested = due::requested(config, history.latest()).is_some();
    let current = history.latest().filter(|_| !is_requested);
    let is_own = restore::has_own_status(config);
    let sum = |count: fn(&Revision) -> u32| total(history.iter().map(count));
    let available = sum(|revision| revision.counts.available);
    let details = current.and_then(|current| current.details.as_ref());
    Status {
        latest_version: current.map_or(config.status.latest_version, |current| current.number),
        observed_generation: config.generation,
        phase: current.map(|current| current.phase),
        selector: selector_for_autoscalers(reconcile),
        replicas: sum(|revision| revision.counts.pods),
        updated_replicas: current.map_or(0, |current| current.counts.pods),
        ready_replicas: sum(|revision| revision.counts.ready),
        available_replicas: available,
        unavailable_replicas: sum(|revision| revision.replicas).saturating_sub(available),
        details: details.or(config.status.details.as_ref()).cloned(),
        images: reconcile.images.report(),
        warnings: current.map_or(vec![], |it| warnings(reconcile.seen, config, it)),
        skip_hooks_of: config.status.skip_hooks_of.filter(|_| current.is_none()),
        due_since: reconcile.due_since(),
        streak: streak::streak(reconcile),
        refused_template: deleted::refused_template(reconcile).map(Box::new),
        // A state that came back from a backup has not lasted since the time that it gives.
        state: config.status.state.filter(|_| is_own),
        ..config.status.clone()
    }
}

fn selector_for_autoscalers(reconcile: &Reconcile) -> String {
    let name = &reconcile.config.id.name;
    let labels = match replicas::revision_for_autoscalers(reconcile.situation) {
        // The config's selector may have changed since that revision was made.
        Some(number) => Labels::from(
            selector::pod_labels(name, number).map(|(key, value)| (key.to_owned(), value)),
        ),
        None => selector::of_running_pods(name, reconcile.spec, reconcile.history),
    };
    let pairs = labels.iter().map(|(key, value)| format!("{key}={value}"));
    Vec::from_iter(pairs).join(",")
}

/// The API server gives its warnings only in the reply that creates a revision.
fn warnings(seen: &Observed, config: &Config, current: &Revision) -> Vec<String> {
    let is_of_current =
        |it: &&Tried| it.key.object == current.id.read() && it.key.owner == config.id.uid;
    match seen.tried.iter().find(is_of_current) {
        Some(tried) => tried.warnings.clone(),
        None if config.status.latest_version == current.number => config.status.warnings.clone(),
        None => vec![],
    }
}

fn availability(situation: &Situation) -> ConditionUpdate {
    let (value, has) = if health::is_available(situation) {
        (True, "has")
    } else {
        (False, "does not have")
    };
    let message = format!("Deployment config {has} minimum availability.");
    ConditionUpdate::new(value, message)
}

fn image_triggers(reconcile: &Reconcile) -> Option<ConditionUpdate> {
    let images = Some(reconcile.images).filter(|it| it.has_triggers())?;
    if let Some(hold) = reconcile.moving_tag() {
        return Some(progressing::held(Reason::TagMoving, hold.message));
    }
    let reason = if images.has_failing_tag() {
        Reason::AwaitingImage
    } else {
        Reason::AwaitingManualRollout
    };
    Some(match images.first_note() {
        Some(note) => ConditionUpdate::new(False, note).because(reason),
        None => ConditionUpdate::new(True, "Each container has its tag's image."),
    })
}

/// The status that asks for a manual rollout. The same write resets the conditions. Otherwise a
/// tool that waits would take the last revision's success for this one's.
pub fn requesting(config: &Config, number: u64, skips_hooks: bool, now: Time) -> Status {
    let message = format!("a manual rollout has asked for revision {number}");
    Status {
        latest_version: number,
        observed_generation: config.status.observed_generation,
        skip_hooks_of: skips_hooks.then_some(number),
        warnings: vec![],
        phase: None,
        refused_template: None,
        details: Some(Cause::Manual.into()),
        ..with_hold(config, Hold::new(HoldKind::Requested, message), now)
    }
}

/// Reports that the config's spec cannot be read.
pub fn unreadable(config: &Config, why: &str, now: Time) -> Plan {
    let hold = Hold::new(HoldKind::Invalid, format!("the spec cannot be read: {why}"));
    write(config, with_hold(config, hold, now))
}

/// For a config for which its namespace has no room in the daemon's cache. Its revisions and pods
/// have not been seen, so this only says why nothing is done.
pub fn over_limit(config: &Config, why: &str, now: Time) -> Plan {
    let message = format!("the config is held back, and its pods are left as they are: {why}");
    let mut status = with_hold(config, Hold::new(HoldKind::Invalid, message), now);
    // A config that has come from a backup must still wait for its revisions once there is room.
    // It does so if it has no `stateSince` of its own, or was waiting already.
    if config.status.awaits_restore() || config.status.state_since < Some(config.created) {
        status.state_since = None;
    }
    write(config, status)
}

/// The stored status, with nothing new in it but this hold on the current spec.
fn with_hold(config: &Config, hold: Hold, now: Time) -> Status {
    let mut status = Status {
        observed_generation: config.generation,
        ..config.status.clone()
    };
    let standing = Standing::held(hold);
    let progressing = progressing::of(&standing, false, None);
    conditions::set(&mut status.conditions, Progressing, Some(progressing), now);
    state::record(&mut status, &standing, None, "", now);
    status
}

fn write(config: &Config, status: Status) -> Plan {
    if status == config.status {
        return Plan::idle();
    }
    let notices = events::of_change(config, &status);
    let action = Action::SetStatus {
        config: config.id.clone(),
        status: Box::new(status),
    };
    Plan::effect(action, notices)
}
