//! Delays a status that only reports progress, so that one write covers many pods.
//!
//! Each write of a config costs the API server a validation, and wakes everyone who watches it.

use chrono::TimeDelta;

use crate::api::{Condition, ConditionKind, Phase, Status, Time, after};
use crate::observed::Observed;
use crate::plan::{Action, Effect, Plan};

const MAX_DELAY: TimeDelta = TimeDelta::seconds(1);

#[derive(Clone, Default, PartialEq, Hash)]
pub struct StatusDebounce {
    delayed_since: Option<Time>,
}

impl StatusDebounce {
    /// Removes a status write from `plan` if it can wait, and wakes when it no longer can.
    pub fn apply(&mut self, mut plan: Plan, seen: &Observed, now: Time) -> Plan {
        let can_wait = |effect: &Effect| match (&effect.action, &seen.config) {
            (Action::SetStatus { status, .. }, Some(config)) => {
                is_only_progress(&config.status, status)
            }
            _ => false,
        };
        if !plan.effects.iter().any(can_wait) {
            self.delayed_since = None;
            return plan;
        }
        let write_at = after(*self.delayed_since.get_or_insert(now), MAX_DELAY);
        if now >= write_at {
            return plan;
        }
        plan.effects.retain(|effect| !can_wait(effect));
        plan.and(Plan::wake(write_at))
    }
}

/// Whether `new` has nothing that a user or a tool may be waiting for, and more changes will
/// follow.
fn is_only_progress(old: &Status, new: &Status) -> bool {
    let is_rolling_out = |status: &Status| status.phase.is_some_and(Phase::is_in_progress);
    let keeps_rolling_out = is_rolling_out(old) && is_rolling_out(new);
    if !keeps_rolling_out && new.unavailable_replicas == 0 {
        return false;
    }
    // During a rollout, the message of Progressing changes with each phase and hook.
    let matters = |condition: &&Condition| {
        !keeps_rolling_out || condition.kind != ConditionKind::Progressing.as_ref()
    };
    old.latest_version == new.latest_version
        && old.state == new.state
        && old.observed_generation == new.observed_generation
        && old.images == new.images
        && old.selector == new.selector
        && old.due_since == new.due_since
        && old.policy == new.policy
        && old.tracked == new.tracked
        && old.held_back() == new.held_back()
        && Iterator::eq(
            old.conditions.iter().filter(matters),
            new.conditions.iter().filter(matters),
        )
}
