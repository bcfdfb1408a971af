//! The built-in strategies, which a deployer pod or the daemon itself runs.
//!
//! A strategy is a list of [`Stage`]s. Each decision starts at the stage that the revision's
//! cursor names, and goes on until one has something to do or to wait for. Nothing is kept in
//! memory, so any process can take a rollout over at any point.

mod clock;
mod cursor;
mod hold;
mod recreate;
mod resize;
mod rolling;
mod stages;
mod steps;
#[cfg(test)]
mod tests;
mod until;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

pub use steps::{MAX_PROLONGATION, crashing_pod, serving_revision_if_down};
pub use until::Until;

use super::hook::{self, HookContext};
use super::traffic::Routing;
use super::{Frozen, Observed, Plan, Revision, RolloutState, last_good};
use crate::api::{AttemptId, HookStage, Spec, Stage, Time};

/// The rollout that a deployer is to run.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Assignment {
    pub revision: String,
    /// The deployer acts only while this is the revision's current attempt.
    pub attempt_id: AttemptId,
    pub until: Option<Until>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Do(Plan),
    Exit(Exit),
}

impl From<Plan> for Next {
    fn from(plan: Plan) -> Next {
        Next::Do(plan)
    }
}

/// Why a deployer has nothing more to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Done,
    Reached(Until),
    NoProgress(String),
    HookFailed(String),
    /// Only under a policy, and so never in a deployer pod.
    GateFailed(String),
    /// The rollout is no longer this deployer's to act on, or never was.
    StoodDown(String),
}

/// `Break` says what to do now. `Continue` means that this part is done, and the next may run.
type Flow = ControlFlow<Next>;

pub fn next(seen: &Observed, assignment: &Assignment, now: Time) -> Next {
    match StrategyRun::of(seen, assignment, now) {
        Ok(run) => {
            let timers = run.next_drain().and(run.next_alarm());
            match run.next() {
                Next::Do(plan) => Next::Do(plan.and(timers)),
                exit => exit,
            }
        }
        Err(exit) => Next::Exit(exit),
    }
}

/// Everything that one decision about a rollout looks at.
#[derive(Clone)]
struct StrategyRun<'a> {
    seen: &'a Observed,
    /// The spec that is frozen on the new revision.
    spec: &'a Spec,
    stages: &'static [Stage],
    /// The stage that is being decided.
    stage: Stage,
    until: Option<Until>,
    /// The config's `replicas` as it is now.
    desired: u32,
    new: &'a Arc<Revision>,
    /// The last good revision.
    old: Option<&'a Revision>,
    other_revisions: Vec<&'a Revision>,
    /// Present under a policy, unless the config is gone or cannot be read.
    routing: Option<Routing<'a>>,
    now: Time,
}

impl<'a> StrategyRun<'a> {
    fn of(seen: &'a Observed, assignment: &Assignment, now: Time) -> Result<Self, Exit> {
        let (new, spec) = assigned_revision(seen, assignment)?;
        let Some(stages) = stages::of(spec.strategy.kind, new) else {
            let why = "a Custom strategy needs a deployer of its own: set customParams.image";
            return Err(Exit::StoodDown(why.to_owned()));
        };
        let old = last_good(seen.siblings(new));
        let is_old = |other: &Revision| old.is_some_and(|old| old.number == other.number);
        let other_revisions = seen
            .siblings(new)
            .filter(|other| !other.deleting && !is_old(other));
        let config = seen.config.as_ref().filter(|_| new.policy.is_some());
        let routing = config
            .and_then(|config| Some(Routing::of(seen, config, config.spec.as_ref().ok()?, now)));
        Ok(StrategyRun {
            routing,
            seen,
            spec,
            stages,
            stage: Stage::Prepare,
            until: assignment.until,
            desired: new.desired.unwrap_or(spec.replicas),
            new,
            old,
            other_revisions: other_revisions.collect(),
            now,
        })
    }

    fn next(mut self) -> Next {
        if let Some(why) = hook::fatal_failure(self.new) {
            return Next::Exit(Exit::HookFailed(why.to_owned()));
        }
        if let Break(next) = self.check_for_harm() {
            return next;
        }
        // A hook that has started is followed to its end, even if the rollout is paused.
        if let Some((stage, run)) = self.new.progress.hooks.running() {
            self.stage = Stage::of_hook(stage);
            if let Some(hook) = self.hook(stage) {
                return Next::Do(self.hold(hook.follow(run)));
            }
        }
        // Under Ignore the rollout goes on after a timeout, but not beside the hook.
        for (stage, run) in self.new.progress.hooks.iter() {
            if let Some(stopping) = self
                .hook(stage)
                .and_then(|hook| hook.stop_if_abandoned(run))
            {
                self.stage = Stage::of_hook(stage);
                return Next::Do(self.hold(stopping));
            }
        }
        if self.new.paused {
            return Next::Do(self.hold_paused());
        }
        if let Some(paused_at) = self.new.progress.paused_at {
            return Next::Do(self.resume(paused_at));
        }
        self.run_stages()
            .break_value()
            .unwrap_or(Next::Exit(Exit::Done))
    }

    /// Under a policy, these fail a rollout wherever it is held, even while the config is paused.
    fn check_for_harm(&self) -> Flow {
        self.check_crashes()?;
        self.check_readiness()?;
        self.check_gates()
    }

    /// Leaves `self.stage` at the first stage that is not done.
    fn run_stages(&mut self) -> Flow {
        let first = self.stored_position().unwrap_or(0);
        for (position, stage) in self.stages.iter().enumerate() {
            self.stage = *stage;
            if position >= first {
                self.run_stage()?;
            }
            if let Some(point) = self.point_after_stage() {
                self.stop_if_asked(point)?;
            }
        }
        self.write_at_least_once()
    }

    /// Ends the run if `--until` asks for no more than `reached`.
    fn stop_if_asked(&self, reached: Until) -> Flow {
        match self.until {
            Some(until) if until.is_met_by(reached) => Break(Next::Exit(Exit::Reached(until))),
            _ => Continue(()),
        }
    }

    /// `None` if the strategy has no hook at `stage`.
    fn hook(&self, stage: HookStage) -> Option<HookContext<'a>> {
        Some(HookContext {
            hook: self.new.hook(stage)?,
            stage,
            seen: self.seen,
            revision: self.new,
            timeout: self.spec.strategy.timeout(),
            active_deadline: self.spec.strategy.active_deadline(),
            cursor: self.cursor(),
            now: self.now,
        })
    }

    /// Every revision except the new one.
    fn older(&self) -> impl Iterator<Item = &'a Revision> {
        self.other_revisions.iter().copied().chain(self.old)
    }
}

/// The revision and its frozen spec, or the reason why this deployer must not act on it.
fn assigned_revision<'a>(
    seen: &'a Observed,
    assignment: &Assignment,
) -> Result<(&'a Arc<Revision>, &'a Spec), Exit> {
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
        .any(|other| other.number > revision.number)
    {
        return stand_down("has a newer revision");
    }
    match &revision.frozen {
        Frozen::Spec(spec) => Ok((revision, spec)),
        Frozen::Unreadable(why) => stand_down(&format!("cannot go on: {why}")),
        Frozen::NotLoaded => stand_down("has ended"),
    }
}
