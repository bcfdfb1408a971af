//! The gate on readiness. Pods that hang fail their probes without crashing, and would otherwise
//! sit through a pause with all of their requests unanswered.

use chrono::TimeDelta;

use super::{crashes, outage::DOWN_FOR, record};
use crate::api::{StepsRun, Time, after};
use crate::core::strategy::context::{Break, Continue, Exit, Flow, Next, StrategyRun};
use crate::observed::Read;

pub fn check_readiness(rollout: &StrategyRun) -> Flow {
    let Some(run) = rollout.new.steps().filter(|run| !run.steps.is_empty()) else {
        return Continue(());
    };
    // After a resize the counts are briefly out of date, which must not restart the clock.
    if !rollout.new.counts.current {
        return Continue(());
    }
    let is_down =
        rollout.new.is_down() && rollout.new.counts.ready == 0 && can_old_serve(rollout, run);
    if is_down != run.down_since.is_some() {
        let run = StepsRun {
            down_since: is_down.then_some(rollout.now),
            ..run.clone()
        };
        return Break(record::note_steps(rollout, run, vec![]).into());
    }
    if fails_as_down_at(rollout, run).is_none_or(|at| rollout.now < at) {
        return Continue(());
    }
    // The cache may have missed a pod that has recovered, or one that was evicted.
    rollout.read_first([Read::Revisions, Read::AppPods])?;
    Break(Next::Exit(Exit::NoProgress(format!(
        "at {}, with weight {}%, no new pod has been ready for {}s",
        run.place(),
        run.weight,
        time_to_recover(rollout, run).num_seconds()
    ))))
}

pub fn fails_as_down_at(rollout: &StrategyRun, run: &StepsRun) -> Option<Time> {
    Some(after(run.down_since?, time_to_recover(rollout, run)))
}

/// An old revision without pods is taken to work, unless it was down when it last had some.
fn can_old_serve(rollout: &StrategyRun, run: &StepsRun) -> bool {
    rollout.old.is_some_and(|old| {
        old.available() > 0 || (old.replicas == 0 && run.skipped_in_outage.is_empty())
    })
}

/// A pod that replaces an evicted one gets as long to start as the first one did.
fn time_to_recover(rollout: &StrategyRun, run: &StepsRun) -> TimeDelta {
    let allowance = rollout.spec.strategy.startup_allowance();
    let pods = rollout.seen.live_pods(rollout.new);
    let left = pods
        .filter(|pod| crashes::has_been_available(run, pod))
        .count();
    let is_replacing = left < run.restarts_before.len() && left < rollout.new.replicas as usize;
    if is_replacing || left == 0 {
        return allowance;
    }
    allowance.min(DOWN_FOR)
}
