//! The events that follow a write of a config's status.

use crate::api::{ConditionKind, Reason, Status, WorkloadState, names};
use crate::core::standing::health;
use crate::observed::Config;
use crate::plan::{EventReason, Notice};

pub fn of_change(config: &Config, status: &Status) -> Vec<Notice> {
    let events = [
        event_for_hold(config, status),
        event_for_health(config, status),
        event_for_warnings(config, status),
        event_for_policy(config, status),
        event_for_lost_copy(config, status),
    ];
    let events = events.into_iter().flatten();
    events.chain(events_for_bypasses(config, status)).collect()
}

/// An event always follows a write. A revision that is held back has no write of its own, so its
/// event follows the status that first reports it.
fn event_for_hold(config: &Config, status: &Status) -> Option<Notice> {
    let condition = status.condition(ConditionKind::Progressing)?;
    let before = config.status.condition(ConditionKind::Progressing);
    if before.is_some_and(|before| before.message == condition.message) {
        return None;
    }
    let reason = match condition.reason()? {
        Reason::ReplicationControllerCreateError => EventReason::DeploymentCreationFailed,
        Reason::AwaitingCancellation => EventReason::DeploymentAwaitingCancellation,
        Reason::AwaitingRestore => EventReason::DeploymentAwaitingRestore,
        Reason::Freeze | Reason::AwaitingOrder => EventReason::RolloutHeld,
        Reason::OrderBlocked => EventReason::OrderBlocked,
        _ => return None,
    };
    Some(reason.event_on(&config.id, &condition.message))
}

fn event_for_warnings(config: &Config, status: &Status) -> Option<Notice> {
    let is_told = config.status.latest_version == status.latest_version
        && config.status.warnings == status.warnings;
    if is_told || status.warnings.is_empty() {
        return None;
    }
    let message = format!(
        "The API server warns about the template of {:?}: {}",
        names::revision(&config.id.name, status.latest_version),
        status.warnings.join("; ")
    );
    Some(EventReason::TemplateWarning.event_on(&config.id, &message))
}

fn event_for_policy(config: &Config, status: &Status) -> Option<Notice> {
    let fault = status.policy_fault();
    let message = fault.filter(|_| fault != config.status.policy_fault())?;
    Some(EventReason::PolicyNotReady.event_on(&config.id, message))
}

fn event_for_lost_copy(config: &Config, status: &Status) -> Option<Notice> {
    let loss = status.lost_copy();
    let message = loss.filter(|_| loss != config.status.lost_copy())?;
    Some(EventReason::CopyLost.event_on(&config.id, message))
}

/// Each is told when it is found, and again at each rollout, since that is when it matters.
fn events_for_bypasses(config: &Config, status: &Status) -> Vec<Notice> {
    let stored = &config.status;
    let is_told = |bypass: &&String| {
        stored.latest_version == status.latest_version && stored.bypasses().contains(bypass)
    };
    let untold = status.bypasses().iter().filter(|bypass| !is_told(bypass));
    untold
        .map(|bypass| EventReason::TrafficBypassed.event_on(&config.id, bypass))
        .collect()
}

/// Each cause of Degraded is told once, and so is the recovery.
fn event_for_health(config: &Config, status: &Status) -> Option<Notice> {
    let was_degraded = config.status.state == Some(WorkloadState::Degraded);
    let reason = match status.state? {
        WorkloadState::Degraded if !was_degraded || config.status.fault != status.fault => {
            EventReason::Degraded
        }
        WorkloadState::Healthy if was_degraded => EventReason::Recovered,
        state
            if was_degraded
                && health::has_recovered_beside(
                    state,
                    status.is_true(ConditionKind::Available),
                ) =>
        {
            return Some(EventReason::Recovered.event_on(&config.id, health::RECOVERED));
        }
        _ => return None,
    };
    Some(reason.event_on(&config.id, &status.message))
}
