//! One workload with all of its revisions, for decisions that are not about just one of them.

use super::{history::History, traffic::Routing};
use crate::api::{StepsRun, Time};
use crate::observed::{Observed, RolloutState, Workload, WorkloadSpec};

pub struct Situation<'a> {
    pub seen: &'a Observed,
    pub workload: &'a Workload<'a>,
    pub spec: &'a WorkloadSpec,
    pub history: History<'a>,
    pub routing: Routing<'a>,
    pub now: Time,
}

impl<'a> Situation<'a> {
    pub fn of(seen: &'a Observed, workload: &'a Workload, now: Time) -> Situation<'a> {
        Situation {
            seen,
            workload,
            spec: &workload.spec,
            history: History::of(seen, workload.id),
            routing: Routing::of(seen, workload, now),
            now,
        }
    }

    /// The steps of the latest rollout, while it runs and has any worth showing.
    pub fn running_steps(&self) -> Option<&'a StepsRun> {
        let latest = self.history.latest()?;
        let is_running = latest.state() == RolloutState::InProgress;
        latest
            .steps()
            .filter(|run| is_running && run.is_worth_showing())
    }
}
