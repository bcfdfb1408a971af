//! Renders a config's standing as its state, and as the conditions that Helm and Flux wait on.

use chrono::{SubsecRound, TimeDelta};

use crate::api::ConditionKind::{Progressing, Ready, Reconciling, Stalled};
use crate::api::ConditionStatus::{False, True};
use crate::api::{SECOND, Status, Time, WorkloadState, after};
use crate::core::standing::conditions::{self, ConditionUpdate};
use crate::core::standing::{Patience, Standing, words};
use crate::observed::WorkloadSpec;
use crate::text;

/// How long tools wait for a hold that often ends by itself.
const STALLED_AFTER: TimeDelta = TimeDelta::seconds(30);

/// `status` already has its Progressing condition, and `ending` goes after the summary in its
/// message. Returns when tools will be told to stop waiting, if only time has to pass for that.
pub fn record(
    status: &mut Status,
    standing: &Standing,
    spec: Option<&WorkloadSpec>,
    ending: &str,
    now: Time,
) -> Option<Time> {
    let (state, summary) = (standing.state(), words::summary(standing, spec));
    if status.state != Some(state) {
        status.state_since = Some(now.trunc_subsecs(0));
    }
    status.state = Some(state);
    status.message = text::line(&format!("{summary}{ending}"), text::MESSAGE);
    status.fault = standing.outage.iter().map(|it| it.fault.as_str()).collect();

    let progressing = status.condition(Progressing);
    let held_since = progressing.and_then(|it| it.last_update_time);
    // The stored time is rounded down to the second.
    let stalls_at = Some(after(held_since.unwrap_or(now), STALLED_AFTER + SECOND))
        .filter(|at| standing.patience() == Patience::WaitBriefly && now < *at);
    let is_worth_waiting = standing.patience() == Patience::Wait || stalls_at.is_some();

    // Helm waits while Ready is not True, and gives up at Stalled. Neither is right for a config
    // that waits for a person, so it has none of the three conditions.
    let is_waited_for = !spec.is_some_and(|spec| spec.paused)
        && (state != WorkloadState::Paused || is_worth_waiting);
    let is_ready = state == WorkloadState::Healthy;
    for (kind, value, is_present) in [
        (Ready, if is_ready { True } else { False }, true),
        (Reconciling, True, is_worth_waiting),
        (Stalled, True, !is_ready && !is_worth_waiting),
    ] {
        let update = || ConditionUpdate::new(value, &summary).because(state);
        let update = (is_waited_for && is_present).then(update);
        conditions::set(&mut status.conditions, kind, update, now);
    }
    stalls_at
}
