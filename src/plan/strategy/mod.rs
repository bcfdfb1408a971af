//! What a deployer does next. It keeps nothing in memory, so any process can take over at any point.

mod clock;
mod recreate;
mod rolling;
#[cfg(test)]
mod tests;
mod until;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

pub use until::Until;

use super::{Frozen, Observed, Plan, Revision, hook};
use crate::api::{AttemptId, HookStage, Phase, Strategy, StrategyKind, Time};

/// Who is deploying what.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub revision: String,
    pub attempt_id: AttemptId,
    pub until: Option<Until>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Do(Plan),
    Exit(Exit),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    Done,
    Reached(Until),
    NoProgress(String),
    HookFailed(String),
    /// The rollout is no longer this deployer's to act on, or never could be.
    StoodDown(String),
}

/// A stage either has something to do, or lets the next one have its turn.
pub(super) type Flow = ControlFlow<Next>;

pub fn next(seen: &Observed, assignment: &Assignment, now: Time) -> Next {
    match StrategyRun::of(seen, assignment, now) {
        Ok(rollout) => rollout
            .run()
            .break_value()
            .unwrap_or(Next::Exit(Exit::Done)),
        Err(exit) => Next::Exit(exit),
    }
}

pub(super) struct StrategyRun<'a> {
    pub seen: &'a Observed,
    pub assignment: &'a Assignment,
    pub new: &'a Arc<Revision>,
    pub strategy: &'a Strategy,
    desired: u32,
    /// The last Complete revision.
    old: Option<&'a Revision>,
    /// Every other revision.
    other_revisions: Vec<&'a Revision>,
    pub now: Time,
}

impl<'a> StrategyRun<'a> {
    fn of(seen: &'a Observed, assignment: &'a Assignment, now: Time) -> Result<Self, Exit> {
        let name = &assignment.revision;
        let stand_down = |why: &str| Exit::StoodDown(format!("the rollout of {name:?} {why}"));
        let new = seen
            .revision(name)
            .filter(|new| !new.deleting)
            .ok_or_else(|| stand_down("does not exist"))?;
        let spec = match &new.frozen {
            _ if new.phase == Phase::Complete => return Err(Exit::Done),
            _ if new.cancelled => return Err(stand_down("was cancelled")),
            _ if new.phase == Phase::Failed || new.attempt.closed => {
                return Err(stand_down("has failed"));
            }
            _ if new.attempt.id() != assignment.attempt_id => {
                return Err(stand_down("has another deployer"));
            }
            _ if seen.siblings(new).any(|other| other.number > new.number) => {
                return Err(stand_down("has a newer revision"));
            }
            Frozen::Spec(spec) => spec,
            Frozen::Unreadable(why) => return Err(stand_down(&format!("cannot go on: {why}"))),
            Frozen::NotLoaded => return Err(stand_down("has ended")),
        };
        let others = seen.siblings(new).filter(|other| !other.deleting);
        let old = others.clone().rfind(|other| other.phase == Phase::Complete);
        let other_revisions = others
            .filter(|other| old.is_none_or(|old| old.number != other.number))
            .collect();
        let desired = new.desired.unwrap_or(spec.replicas);
        Ok(StrategyRun {
            seen,
            assignment,
            new,
            strategy: &spec.strategy,
            desired,
            old,
            other_revisions,
            now,
        })
    }

    fn run(&self) -> Flow {
        // A hook that has started is seen through first: neither a pause nor a resize may cut into it.
        hook::follow(self)?;
        self.hold_while_paused()?;
        match self.strategy.kind {
            StrategyKind::Rolling => self.rolling()?,
            StrategyKind::Recreate => self.recreate()?,
            StrategyKind::Custom => {
                let why = "a Custom strategy needs a deployer of its own: set customParams.image";
                return Break(Next::Exit(Exit::StoodDown(why.to_owned())));
            }
        }
        self.checkpoint(Until::Percent(100))?;
        hook::run(self, HookStage::Post)?;
        self.leave_a_mark()
    }

    fn checkpoint(&self, reached: Until) -> Flow {
        match self.assignment.until {
            Some(until) if until.is_met_by(reached) => Break(Next::Exit(Exit::Reached(until))),
            _ => Continue(()),
        }
    }

    fn others(&self) -> impl Iterator<Item = &'a Revision> {
        self.other_revisions.iter().copied().chain(self.old)
    }

    /// Waits until `size` new pods are available.
    fn await_available(&self, size: u32) -> Flow {
        if self.new.counts.current && self.new.available() >= size {
            return Continue(());
        }
        self.wait(&format!(
            "{} of {} new pods are available",
            self.new.available(),
            self.desired
        ))
    }
}
