//! The built-in strategies, which a deployer pod or the daemon itself runs.
//!
//! A strategy is a list of [stages](stages). Each decision starts at the stage that the revision's
//! cursor names, and goes on until one has something to do or to wait for. Nothing is kept in
//! memory, so any process can take a rollout over at any point.

mod clock;
mod context;
mod cursor;
mod hold;
mod hooks;

mod paused;
mod recreate;
mod resize;
mod rolling;
mod stages;
mod steps;
#[cfg(test)]
mod tests;
mod until;
mod weights;

use std::sync::Arc;

pub use context::{Assignment, Exit, Next};
use context::{Break, Flow, StrategyRun};
pub use steps::{MAX_PROLONGATION, crashing_pod, event_for_approval, serving_revision_if_down};
pub use until::Until;

use super::hook;
use super::traffic::Routing;
use crate::api::{Stage, Time};
use crate::observed::{Frozen, Observed, Revision, RolloutState, WorkloadSpec, last_good};

pub fn next(seen: &Observed, assignment: &Assignment, now: Time) -> Next {
    let (new, spec) = match assigned_revision(seen, assignment) {
        Ok(assigned) => assigned,
        Err(exit) => return Next::Exit(exit),
    };
    let Some(stages) = stages::of(spec.strategy.kind, new) else {
        let why = "a Custom strategy needs a deployer of its own: set customParams.image";
        return Next::Exit(Exit::StoodDown(why.to_owned()));
    };
    let old = last_good(seen.siblings(new));
    let is_old = |other: &Revision| old.is_some_and(|old| old.number == other.number);
    let others = seen.siblings(new).filter(|it| !it.deleting && !is_old(it));
    let workload = new.policy.as_ref().and_then(|_| seen.workload().ok());
    let rollout = StrategyRun {
        seen,
        spec,
        stages,
        stage: Stage::Prepare,
        until: assignment.until,
        desired: new.desired.unwrap_or(spec.replicas),
        new,
        old,
        other_revisions: others.collect(),
        workload: workload.as_ref(),
        routing: workload.as_ref().map(|it| Routing::of(seen, it, now)),
        now,
    };
    let timers = weights::next_drain(&rollout).and(steps::next_alarm(&rollout));
    match decide(rollout) {
        Next::Do(plan) => Next::Do(plan.and(timers)),
        exit => exit,
    }
}

fn decide(mut rollout: StrategyRun) -> Next {
    if let Some(why) = hook::fatal_failure(rollout.new) {
        return Next::Exit(Exit::HookFailed(why.to_owned()));
    }
    if let Break(next) = check_for_harm(&rollout) {
        return next;
    }
    // A hook that has started is followed to its end, even if the rollout is paused.
    if let Some((stage, run)) = rollout.new.progress.hooks.running() {
        rollout.stage = Stage::of_hook(stage);
        if let Some(context) = hooks::context_of(&rollout, stage) {
            return Next::Do(hold::while_waiting(&rollout, hook::follow(&context, run)));
        }
    }
    // Under Ignore the rollout goes on after a timeout, but not beside the hook.
    for (stage, run) in rollout.new.progress.hooks.iter() {
        if let Some(stopping) = hooks::context_of(&rollout, stage)
            .and_then(|context| hook::stop_if_abandoned(&context, run))
        {
            rollout.stage = Stage::of_hook(stage);
            return Next::Do(hold::while_waiting(&rollout, stopping));
        }
    }
    if rollout.new.paused {
        return Next::Do(paused::hold(rollout));
    }
    if let Some(paused_at) = rollout.new.progress.paused_at {
        return Next::Do(clock::resume(rollout.new, rollout.now, paused_at));
    }
    stages::run(&mut rollout)
        .break_value()
        .unwrap_or(Next::Exit(Exit::Done))
}

/// Under a policy, these fail a rollout wherever it is held, even while the workload is paused.
fn check_for_harm(rollout: &StrategyRun) -> Flow {
    steps::check_crashes(rollout)?;
    steps::check_readiness(rollout)?;
    steps::check_gates(rollout)
}

/// The revision and its frozen spec, or the reason why this deployer must not act on it.
fn assigned_revision<'a>(
    seen: &'a Observed,
    assignment: &Assignment,
) -> Result<(&'a Arc<Revision>, &'a WorkloadSpec), Exit> {
    let name = &assignment.revision;
    let stand_down = |why: &str| Err(Exit::StoodDown(format!("the rollout of {name:?} {why}")));
    let Some(revision) = seen.revision(name).filter(|revision| !revision.deleting) else {
        return stand_down("does not exist");
    };
    match revision.state() {
        RolloutState::Complete => return Err(Exit::Done),
        RolloutState::Cancelling | RolloutState::Cancelled => return stand_down("was cancelled"),
        RolloutState::Failed => return stand_down("has failed"),
        RolloutState::InProgress if revision.is_reopening() => return stand_down("has failed"),
        RolloutState::InProgress => {}
    }
    if revision.attempt.id() != assignment.attempt_id {
        return stand_down("has another deployer");
    }
    if seen
        .siblings(revision)
        .any(|it| it.number > revision.number)
    {
        return stand_down("has a newer revision");
    }
    match &revision.frozen {
        Frozen::Spec(spec) => Ok((revision, spec)),
        Frozen::Unreadable(why) => stand_down(&format!("cannot go on: {why}")),
        Frozen::NotLoaded => stand_down("has ended"),
    }
}
