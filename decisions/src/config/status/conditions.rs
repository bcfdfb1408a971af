//! Sets conditions so that their times change only when something else about them does.
//! Otherwise every pass of the controller would be a write.

use chrono::SubsecRound;

use crate::api::{Condition, ConditionKind, ConditionStatus, Reason, Status, Time};
use crate::text;

/// A condition, without its type and its times.
pub struct ConditionUpdate {
    pub status: ConditionStatus,
    pub reason: &'static str,
    pub message: String,
}

impl ConditionUpdate {
    pub fn new(status: ConditionStatus, message: impl Into<String>) -> ConditionUpdate {
        ConditionUpdate {
            status,
            reason: "",
            message: message.into(),
        }
    }

    pub fn because(self, reason: impl Into<&'static str>) -> ConditionUpdate {
        ConditionUpdate {
            reason: reason.into(),
            ..self
        }
    }

    /// For something that has to wait. As on OpenShift, only a refusal makes that False.
    pub fn held(reason: Reason, message: impl Into<String>) -> ConditionUpdate {
        let status = match reason {
            Reason::ReplicationControllerCreateError => ConditionStatus::False,
            _ => ConditionStatus::Unknown,
        };
        ConditionUpdate::new(status, message).because(reason)
    }
}

/// `None` removes the condition.
pub fn set(status: &mut Status, kind: ConditionKind, update: Option<ConditionUpdate>, now: Time) {
    let Some(update) = update else {
        return status.conditions.retain(|it| it.kind != kind.as_ref());
    };
    let now = Some(now.trunc_subsecs(0));
    let mut new = Condition {
        kind: kind.as_ref().to_owned(),
        status: update.status,
        reason: update.reason.to_owned(),
        message: text::line(&update.message, text::MESSAGE),
        last_update_time: now,
        last_transition_time: now,
    };
    let Some(old) = status.conditions.iter_mut().find(|it| it.kind == new.kind) else {
        status.conditions.push(new);
        return;
    };
    if old.status == new.status {
        if old.reason == new.reason && old.message == new.message {
            return;
        }
        new.last_transition_time = old.last_transition_time;
    }
    *old = new;
}
