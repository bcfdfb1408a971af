//! The gate on readiness. Pods that hang fail their probes without crashing, and would otherwise
//! sit through a pause with all of their requests unanswered.

use std::ops::ControlFlow::{Break, Continue};

use chrono::TimeDelta;

use super::crashes;
use super::outage::{DOWN_FOR, startup_allowance};
use crate::api::{StepsRun, Time};
use crate::plan::strategy::{Exit, Flow, Next, StrategyRun};
use crate::plan::{Action, Plan, Read, after};

impl StrategyRun<'_> {
    pub(in crate::plan::strategy) fn check_readiness(&self) -> Flow {
        let Some(run) = self.new.steps().filter(|run| !run.steps.is_empty()) else {
            return Continue(());
        };
        // After a resize the counts are briefly out of date, which must not restart the clock.
        if !self.new.counts.current {
            return Continue(());
        }
        let is_down = self.new.is_down() && self.new.counts.ready == 0 && self.can_old_serve(run);
        if is_down != run.down_since.is_some() {
            let run = StepsRun {
                down_since: is_down.then_some(self.now),
                ..run.clone()
            };
            return Break(self.note_steps(run, vec![]).into());
        }
        if self.fails_as_down_at(run).is_none_or(|at| self.now < at) {
            return Continue(());
        }
        // The cache may have missed a pod that has recovered, or one that was evicted.
        for read in [Read::Revisions, Read::AppPods] {
            if !self.seen.confirmed.contains(&read) {
                return Break(Plan::act(Action::Read(read)).into());
            }
        }
        Break(Next::Exit(Exit::NoProgress(format!(
            "at {}, with weight {}%, no new pod has been ready for {}s",
            run.place(),
            run.weight,
            self.time_to_recover(run).num_seconds()
        ))))
    }

    pub(super) fn fails_as_down_at(&self, run: &StepsRun) -> Option<Time> {
        Some(after(run.down_since?, self.time_to_recover(run)))
    }

    /// An old revision without pods is taken to work, unless it was down when it last had some.
    fn can_old_serve(&self, run: &StepsRun) -> bool {
        self.old.is_some_and(|old| {
            old.available() > 0 || (old.replicas == 0 && run.skipped_in_outage.is_empty())
        })
    }

    /// A pod that replaces an evicted one gets as long to start as the first one did.
    fn time_to_recover(&self, run: &StepsRun) -> TimeDelta {
        let allowance = startup_allowance(self.spec);
        let pods = self.seen.live_pods(self.new);
        let left = pods
            .filter(|pod| crashes::has_been_available(run, pod))
            .count();
        let is_replacing = left < run.restarts_before.len() && left < self.new.replicas as usize;
        if is_replacing || left == 0 {
            return allowance;
        }
        allowance.min(DOWN_FOR)
    }
}
