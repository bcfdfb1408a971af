//! Holds back a status that only tells of progress, so that one write tells of many pods.
//!
//! Each write of a config costs the API server a validation, and wakes everyone who watches it.

use chrono::TimeDelta;

use super::super::{Action, Effect, Observed, Plan, after};
use crate::api::{ConditionKind, Phase, Status, Time};

const MAX_HOLD: TimeDelta = TimeDelta::seconds(1);

#[derive(Default)]
pub struct StatusDebounce {
    held_since: Option<Time>,
}

impl StatusDebounce {
    pub fn apply(&mut self, mut plan: Plan, seen: &Observed, now: Time) -> Plan {
        let can_wait = |effect: &Effect| match (&effect.action, &seen.config) {
            (Action::SetStatus { status, .. }, Some(config)) => {
                is_on_the_way(&config.status, status)
            }
            _ => false,
        };
        self.held_since = plan
            .effects
            .iter()
            .any(can_wait)
            .then(|| self.held_since.unwrap_or(now));
        let Some(due) = self
            .held_since
            .map(|since| after(since, MAX_HOLD))
            .filter(|due| now < *due)
        else {
            return plan;
        };
        plan.effects.retain(|effect| !can_wait(effect));
        plan.and(Plan::wake(due))
    }
}

/// Whether `new` is neither news that someone may wait for, nor where the config comes to rest.
fn is_on_the_way(old: &Status, new: &Status) -> bool {
    let is_rolling = |status: &Status| status.phase.is_some_and(Phase::is_in_progress);
    let rolls_on = is_rolling(old) && is_rolling(new);
    let news = |status: &Status| {
        let conditions = status
            .conditions
            .iter()
            .filter(|it| !(rolls_on && it.kind == ConditionKind::Progressing.as_ref()));
        let conditions: Vec<_> = conditions.cloned().collect();
        (
            status.latest_version,
            status.observed_generation,
            status.images.clone(),
            status.held_back(),
            conditions,
        )
    };
    (rolls_on || new.unavailable_replicas > 0) && news(old) == news(new)
}
