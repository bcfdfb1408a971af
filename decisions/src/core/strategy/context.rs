//! What one decision about a rollout's pods looks at, and what it comes to.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::until::Until;
use crate::api::{AttemptId, Stage, StrategyKind, Time};
use crate::core::traffic::Routing;
use crate::observed::{Observed, Read, Revision, Workload, WorkloadSpec};
use crate::plan::Plan;

pub use std::ops::ControlFlow::{Break, Continue};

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
pub type Flow = ControlFlow<Next>;

#[derive(Clone)]
pub struct StrategyRun<'a> {
    pub seen: &'a Observed,
    /// The spec that is frozen on the new revision.
    pub spec: &'a WorkloadSpec,
    pub stages: &'static [Stage],
    /// The stage that is being decided.
    pub stage: Stage,
    pub until: Option<Until>,
    /// The workload's `replicas` as it is now.
    pub desired: u32,
    pub new: &'a Arc<Revision>,
    /// The last good revision.
    pub old: Option<&'a Revision>,
    pub other_revisions: Vec<&'a Revision>,
    /// These two are present under a policy, unless the workload is gone or cannot be read.
    pub workload: Option<&'a Workload<'a>>,
    pub routing: Option<Routing<'a>>,
    pub now: Time,
}

impl<'a> StrategyRun<'a> {
    /// The revisions that failed and cancelled rollouts have left with pods.
    pub fn leftovers(&self) -> impl Iterator<Item = &'a Revision> {
        let others = self.other_revisions.iter().copied();
        others.filter(|other| other.replicas > 0)
    }

    /// Every revision except the new one.
    pub fn older(&self) -> impl Iterator<Item = &'a Revision> {
        self.other_revisions.iter().copied().chain(self.old)
    }

    /// Continues once these reads have been made.
    pub fn read_first(&self, reads: impl IntoIterator<Item = Read>) -> Flow {
        Plan::reading(self.seen, reads).map_or(Continue(()), |plan| Break(plan.into()))
    }

    pub fn why_there_is_no_workload(&self) -> String {
        let noun = self.new.workload_kind.noun();
        format!("its {noun} is gone, or cannot be read")
    }

    /// Ends the run if `--until` asks for no more than `reached`.
    pub fn stop_if_asked(&self, reached: Until) -> Flow {
        match self.until {
            Some(until) if until.is_met_by(reached) => Break(Next::Exit(Exit::Reached(until))),
            _ => Continue(()),
        }
    }

    pub fn is_rolling(&self) -> bool {
        self.spec.strategy.kind == StrategyKind::Rolling
    }
}
