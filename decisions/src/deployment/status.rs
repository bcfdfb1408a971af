//! A Deployment's status, which `kubectl rollout status`, Helm and Argo CD act on.
//!
//! At rest Kubernetes writes it, and rolloutd only adds conditions. From a change of the template, or
//! of tracked content, until that change serves alone, rolloutd writes all of it, and the fence
//! refuses Kubernetes.

use chrono::TimeDelta;

use super::guard::Guard;
use crate::api::ConditionStatus::{False, True, Unknown};
use crate::api::DeploymentCondition::{self, *};
use crate::api::{DeploymentStatus, SECOND, Time, WorkloadState, after, earliest, total};
use crate::core::admission::Unready;
use crate::core::standing::conditions::{self, ConditionUpdate};
use crate::core::standing::{self, Hold, HoldKind, Patience, Release, Standing, health, words};
use crate::core::{record, steady_state, tracked, turn};
use crate::observed::{Deployment, Read, ReplicaSet, RolloutState};
use crate::plan::{Action, EventReason, Notice, Plan};

/// How long tools wait for a hold that often ends by itself.
const STALLED_AFTER: TimeDelta = TimeDelta::seconds(30);

/// What tools that wait for the Deployment are told.
#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Wait,
    Done,
    Failed,
    Paused,
}

/// The hold that the stored status reports.
pub fn held_for(deployment: &Deployment) -> Option<Hold> {
    let (kind, _) = deployment.status.reason(ReleaseHeld)?;
    Some(Hold::new(
        kind,
        &deployment.status.condition(ReleaseHeld)?.message,
    ))
}

/// `next` is the hold on the run that is due, if one is due.
pub fn update(guard: &Guard, next: Option<Hold>) -> Plan {
    let (deployment, now) = (guard.deployment, guard.situation.now);
    let standing = standing_of(guard, next);
    let is_left_to_kubernetes = matches!(
        standing.hold.as_ref().map(|it| it.kind),
        Some(HoldKind::Adoption | HoldKind::Unguarded)
    );
    let unready = (guard.unready_policy())
        .or_else(|| turn::wrong_freeze(guard.situation))
        .filter(|_| !is_left_to_kubernetes);
    let message = message(guard, &standing, unready.as_ref());
    let is_fenced = !is_left_to_kubernetes && !guard.is_at_rest();

    let mut status = deployment.status.clone();
    report_standing(&mut status, &standing, &message, now);
    report_policy(&mut status, unready.as_ref(), now);
    let undelivered = record::why_undelivered(guard.situation);
    let undelivered =
        undelivered.map(|why| ConditionUpdate::new(False, why).because("Undelivered"));
    set_own(&mut status, Notified, undelivered, now);
    let no_retry = turn::hold_on_retry(guard.situation);
    let retryable = no_retry.as_ref().map(ConditionUpdate::false_for);
    set_own(&mut status, Retryable, retryable, now);
    let fence = ConditionUpdate::new(
        True,
        "rolloutd writes this status until the spec's template serves alone",
    );
    let fence =
        is_fenced.then(|| fence.because(DeploymentStatus::reason_for(deployment.generation)));
    set_own(&mut status, StatusFenced, fence, now);

    let held_since = status
        .reason::<HoldKind>(ReleaseHeld)
        .map_or(now, |(_, since)| since);
    // The stored time is rounded down to the second.
    let stalls_at = Some(after(held_since, STALLED_AFTER + SECOND))
        .filter(|at| standing.patience() == Patience::WaitBriefly && now < *at);
    // The write that lifts the fence is the last that reports on the rollout.
    let was_fenced = deployment.status.condition(StatusFenced).is_some();
    if is_fenced || (was_fenced && !is_left_to_kubernetes) {
        report_pods(
            guard,
            &mut status,
            answer(guard, &standing, stalls_at),
            &message,
        );
    }
    let policy_changes_at = unready.and_then(|it| it.hold.until);
    let wake = Plan::wake(earliest(
        earliest(standing.changes_at(), stalls_at),
        earliest(policy_changes_at, no_retry.and_then(|it| it.until)),
    ));
    if status == deployment.status {
        return wake;
    }
    let notices = events(deployment, &status);
    let action = Action::SetDeploymentStatus {
        deployment: deployment.id.clone(),
        status: Box::new(status),
    };
    // If an edit has been reverted, a stale list could miss the run that it started.
    Plan::effect(action, notices)
        .resting_on((was_fenced && !is_fenced).then_some(Read::Revisions))
        .and(wake)
}

/// For a Deployment of which the daemon has read nothing else yet.
pub fn first_report(deployment: &Deployment, now: Time) -> Plan {
    let message = "its namespace names a ClusterRolloutPolicy, so rolloutd is about to guard it";
    let mut status = Box::new(deployment.status.clone());
    report_standing(
        &mut status,
        &Standing::held(Hold::new(HoldKind::Adoption, message)),
        message,
        now,
    );
    Plan::act(Action::SetDeploymentStatus {
        deployment: deployment.id.clone(),
        status,
    })
}

fn standing_of<'a>(guard: &Guard<'a>, next: Option<Hold>) -> Standing<'a> {
    let situation = guard.situation;
    let Some(latest) = situation.history.latest() else {
        return Standing {
            hold: next,
            ..Standing::default()
        };
    };
    let mut standing = standing::of_rollout(situation, latest);
    standing.hold = next.or(standing.hold);
    match latest.state() {
        RolloutState::InProgress => health::during_rollout(situation, latest, &mut standing),
        RolloutState::Complete if standing.hold.is_none() => {
            standing = health::after_rollout(situation, latest);
            if let Some(refused) = &guard.asked.refused {
                // `latest` has only restarted what served, so the outcome is still the refused release's.
                standing.rollout = Some(refused.release(latest));
            }
        }
        RolloutState::Cancelling => {}
        _ => health::between_rollouts(situation, &mut standing),
    }
    standing
}

fn message(guard: &Guard, standing: &Standing, unready: Option<&Unready>) -> String {
    let mut message = words::summary(standing, None);
    // Such a message already has all that follows.
    if standing
        .outage
        .as_ref()
        .is_some_and(|it| it.is_carried_over)
    {
        return message;
    }
    let activity = words::activity(guard.situation, unready.map(|it| &it.hold));
    if let Some(detail) = words::detail(standing, activity) {
        message += &format!(": {detail}");
    }
    if let Some(warning) = tracked::not_rolled_back(&guard.situation.history) {
        message += &format!("; {warning}");
    }
    let id = &guard.deployment.id;
    if !guard.has_policy() {
        message += &format!(
            "; the annotation is gone, and rolloutd hands the Deployment back once its template serves; \
             to do so now run: rolloutd -n {} unguard --release deploy/{}",
            id.namespace, id.name
        );
    }
    message
}

/// The time of one of rolloutd's own conditions says since when it has had its reason.
fn set_own(
    status: &mut DeploymentStatus,
    kind: DeploymentCondition,
    update: Option<ConditionUpdate>,
    now: Time,
) {
    let reason = update.as_ref().map(|it| &it.reason);
    if status.condition(kind).map(|it| &it.reason) != reason {
        conditions::set(&mut status.conditions, kind, None, now);
    }
    conditions::set(&mut status.conditions, kind, update, now);
}

fn report_standing(status: &mut DeploymentStatus, standing: &Standing, message: &str, now: Time) {
    let hold = standing.hold.as_ref();
    let is_guarded = match hold.map(|it| it.kind) {
        Some(HoldKind::Unguarded) => False,
        Some(HoldKind::Adoption) => Unknown,
        _ => True,
    };
    set_own(
        status,
        Guarded,
        Some(ConditionUpdate::new(is_guarded, message).because(standing.state())),
        now,
    );
    set_own(
        status,
        ReleaseHeld,
        hold.map(|it| ConditionUpdate::new(True, &it.message).because(it.kind)),
        now,
    );
    let outage = standing.outage.as_ref();
    set_own(
        status,
        Degraded,
        outage.map(|it| ConditionUpdate::new(True, &it.message).because(&it.fault)),
        now,
    );
}

fn report_policy(status: &mut DeploymentStatus, unready: Option<&Unready>, now: Time) {
    let since = unready.and_then(|it| it.wait).map(|it| it.since);
    let update = unready.map(|Unready { hold, wait }| {
        let value = if hold.kind == HoldKind::Policy {
            False
        } else {
            Unknown
        };
        let reason = wait.map_or("Unusable".to_owned(), |it| it.what.to_string());
        ConditionUpdate::new(value, &hold.message).because(reason)
    });
    set_own(status, PolicyReady, update, now);
    // The wait does not begin again when it outlasts rolloutd's patience, and the condition turns False.
    let mut conditions = status.conditions.iter_mut();
    if let Some(condition) = conditions.find(|it| it.kind == PolicyReady.as_ref()) {
        condition.last_transition_time = since.or(condition.last_transition_time);
    }
}

fn answer(guard: &Guard, standing: &Standing, stalls_at: Option<Time>) -> Answer {
    let hold = standing.hold.as_ref().map(|it| it.kind);
    let answer = match (hold, &standing.rollout) {
        // As for any Deployment at 0 replicas, there is no pod to wait for.
        (Some(HoldKind::ScaleUp), _) | (None, Some((_, Release::Complete(_)))) => Answer::Done,
        (Some(HoldKind::SpecPaused | HoldKind::RolloutPaused), _) => Answer::Paused,
        _ if standing.patience() == Patience::Wait || stalls_at.is_some() => Answer::Wait,
        _ => return Answer::Failed,
    };
    // Unless it finds this reason, Kubernetes tries to write it, is refused, and then scales nothing.
    if guard.situation.spec.paused {
        Answer::Paused
    } else {
        answer
    }
}

fn report_pods(guard: &Guard, status: &mut DeploymentStatus, answer: Answer, message: &str) {
    let (situation, deployment, now) = (guard.situation, guard.deployment, guard.situation.now);
    let sum = |count: fn(&ReplicaSet) -> u32| total(guard.sets().map(count));
    status.replicas = sum(|set| set.counts.pods);
    status.updated_replicas = guard.current_set().map_or(0, |set| set.counts.pods);
    status.ready_replicas = sum(|set| set.counts.ready);
    status.available_replicas = sum(|set| set.counts.available);
    status.unavailable_replicas = sum(|set| set.replicas).saturating_sub(status.available_replicas);
    status.observed_generation =
        deployment.generation - i64::from(could_pass_for_success(guard, answer));

    let floor = situation
        .spec
        .strategy
        .bounds(situation.spec.replicas)
        .floor;
    let available = if floor == 0 || health::is_available(situation) {
        ConditionUpdate::new(True, "Deployment has minimum availability.")
            .because("MinimumReplicasAvailable")
    } else {
        ConditionUpdate::new(False, "Deployment does not have minimum availability.")
            .because("MinimumReplicasUnavailable")
    };
    // Tools know only one reason for a failure, so the true cause is in the message.
    let (value, reason) = match answer {
        Answer::Wait => (True, "ReplicaSetUpdated"),
        Answer::Done => (True, DeploymentStatus::ROLLED_OUT),
        Answer::Failed => (False, DeploymentStatus::FAILED),
        Answer::Paused => (Unknown, "DeploymentPaused"),
    };
    let progressing = ConditionUpdate::new(value, message).because(reason);
    let refusal = guard.sets().find_map(|set| set.pod_refusal.as_ref());
    let refusal = refusal.map(|why| ConditionUpdate::new(True, why).because("FailedCreate"));
    for (kind, update) in [
        (Available, Some(available)),
        (Progressing, Some(progressing)),
        (ReplicaFailure, refusal),
    ] {
        conditions::set(&mut status.conditions, kind, update, now);
    }
}

/// Helm 3 reports success as soon as the current set has all but `maxUnavailable` of its pods ready,
/// and kubectl goes by counts too. Every tool waits while `observedGeneration` is behind.
fn could_pass_for_success(guard: &Guard, answer: Answer) -> bool {
    let spec = &guard.deployment.spec;
    let floor = spec.strategy.bounds(spec.replicas).floor;
    // A tool may see the set's pods before rolloutd does, so this goes by the size that it will have.
    let size_of = |set: &ReplicaSet| {
        set.counts
            .ready
            .max(guard.run_of(set).map_or(set.replicas, |run| run.replicas))
    };
    let size = guard.current_set().map_or(0, size_of);
    match answer {
        Answer::Done => false,
        Answer::Wait | Answer::Paused => size >= floor,
        Answer::Failed
            if steady_state::partly_serving(guard.situation.history.iter()).is_some() =>
        {
            false
        }
        // The failure is shown once the rollback has taken those pods away.
        Answer::Failed => size >= floor.max(1),
    }
}

/// What has no write of its own gets its event from the status that first reports it.
fn events(deployment: &Deployment, status: &DeploymentStatus) -> Vec<Notice> {
    let stored = &deployment.status;
    let news = |kind| {
        let now = status.condition(kind)?;
        let is_told = stored
            .condition(kind)
            .is_some_and(|it| (it.status, &it.reason) == (now.status, &now.reason));
        (!is_told).then_some(now)
    };
    let of_hold = news(ReleaseHeld).and_then(|it| {
        let reason = match it.reason.parse().ok()? {
            HoldKind::Unguarded => EventReason::NotGuarded,
            HoldKind::Invalid | HoldKind::CreationRefused => EventReason::DeploymentCreationFailed,
            HoldKind::Restore => EventReason::DeploymentAwaitingRestore,
            HoldKind::Freeze | HoldKind::AwaitingOrder => EventReason::RolloutHeld,
            HoldKind::OrderBlocked => EventReason::OrderBlocked,
            _ => return None,
        };
        Some((reason, it))
    });
    let of_policy = news(PolicyReady).filter(|it| it.status == False);
    let is_available = status
        .condition(Available)
        .is_some_and(|it| it.status == True);
    let state = status
        .reason(Guarded)
        .filter(|_| stored.condition(Degraded).is_some());
    let recovery = state.and_then(|(state, _)| match state {
        WorkloadState::Healthy => Some(status.condition(Guarded)?.message.as_str()),
        _ => health::has_recovered_beside(state, is_available).then_some(health::RECOVERED),
    });
    let events = [
        of_hold,
        of_policy.map(|it| (EventReason::PolicyNotReady, it)),
        news(Degraded).map(|it| (EventReason::Degraded, it)),
    ];
    let events = events.into_iter().flatten();
    events
        .map(|(reason, it)| (reason, it.message.as_str()))
        .chain(recovery.map(|message| (EventReason::Recovered, message)))
        .map(|(reason, message)| reason.event_on(&deployment.id, message))
        .collect()
}
