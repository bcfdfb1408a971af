//! Sets conditions so that their times change only when something else about them does.
//! Otherwise every pass of the controller would be a write.

use chrono::SubsecRound;

use crate::api::{Condition, ConditionStatus, Time};
use crate::core::hold::Hold;
use crate::text;

/// A condition, without its type and its times.
pub struct ConditionUpdate {
    pub status: ConditionStatus,
    pub reason: String,
    pub message: String,
}

impl ConditionUpdate {
    pub fn new(status: ConditionStatus, message: impl Into<String>) -> ConditionUpdate {
        ConditionUpdate {
            status,
            reason: String::new(),
            message: message.into(),
        }
    }

    pub fn false_for(hold: &Hold) -> ConditionUpdate {
        ConditionUpdate::new(ConditionStatus::False, &hold.message).because(hold.kind)
    }

    pub fn because(self, reason: impl ToString) -> ConditionUpdate {
        ConditionUpdate {
            reason: reason.to_string(),
            ..self
        }
    }
}

/// `None` removes the condition.
pub fn set(
    conditions: &mut Vec<Condition>,
    kind: impl AsRef<str>,
    update: Option<ConditionUpdate>,
    now: Time,
) {
    let Some(update) = update else {
        return conditions.retain(|it| it.kind != kind.as_ref());
    };
    let now = Some(now.trunc_subsecs(0));
    let mut new = Condition {
        kind: kind.as_ref().to_owned(),
        status: update.status,
        reason: update.reason,
        message: text::line(&update.message, text::MESSAGE),
        last_update_time: now,
        last_transition_time: now,
    };
    let Some(old) = conditions.iter_mut().find(|it| it.kind == new.kind) else {
        conditions.push(new);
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
