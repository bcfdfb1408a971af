//! A weight with `traffic`: the step waits for the pods, records the weight, and waits until the
//! Services and the route have it.

use super::{begin, record};
use crate::api::{Progress, StepsRun, Time, Weight};
use crate::core::strategy::context::{Break, Continue, Flow, StrategyRun};
use crate::core::strategy::{clock, cursor, weights};
use crate::core::traffic;
use crate::plan::Plan;

/// The step's pods have been asked for by now. The workload's controller writes the weight.
pub fn move_traffic(rollout: &StrategyRun, run: &StepsRun, weight: Weight) -> Flow {
    let Some(routing) = &rollout.routing else {
        return clock::wait(rollout, &rollout.why_there_is_no_workload());
    };
    if let Some(why) = traffic::why_not_fenced(routing) {
        return await_routing(rollout, &why);
    }
    clock::await_available(rollout, weights::size_of_step(rollout, run))?;
    if let Some((why, drained_at)) = traffic::why_not_previewed(routing, rollout.new) {
        if let Some(drained_at) = drained_at.filter(|at| rollout.now < *at) {
            await_drain(rollout, drained_at)?;
        }
        return await_routing(rollout, &why);
    }
    if run.weight != weight {
        // A BackendTLSPolicy may have come since the steps began.
        if let Some(reads) = traffic::read_conflicts(routing) {
            return Break(reads.into());
        }
        if let Some(conflict) = traffic::conflict_for(routing, false) {
            return begin::await_policy(rollout, &conflict.to_string());
        }
        let run = StepsRun {
            weight,
            ..run.clone()
        };
        return Break(record::save_steps(rollout, run, vec![]).into());
    }
    match traffic::why_not_shifted(routing, weight) {
        Some(why) => await_routing(rollout, &why),
        None => Continue(()),
    }
}

/// Only the workload's controller learns why a Service is refused, and it says so in the status.
fn await_routing(rollout: &StrategyRun, why: &str) -> Flow {
    let fault = rollout.workload.and_then(|it| it.reported.policy_fault);
    clock::wait(rollout, fault.unwrap_or(why))
}

/// The rollout is Complete once the old revision has drained, and the workload's controller then
/// removes its pods. Removing them here could race with a cancel that sends requests back.
pub fn drain_old_revision(rollout: &StrategyRun) -> Flow {
    let (Some(routing), Some(run)) = (&rollout.routing, rollout.new.steps()) else {
        return clock::wait(rollout, &rollout.why_there_is_no_workload());
    };
    weights::size_for_traffic(rollout)?;
    if let Some(why) = traffic::why_not_shifted(routing, run.weight) {
        return await_routing(rollout, &why);
    }
    let Some(drained_at) = traffic::drained_at(routing) else {
        return clock::wait(rollout, "the drain has not begun");
    };
    await_drain(rollout, drained_at)?;
    clock::await_available(rollout, rollout.desired)
}

/// A drain does not count against the timeout.
fn await_drain(rollout: &StrategyRun, drained_at: Time) -> Flow {
    if rollout.new.progress.at < Some(drained_at) {
        let progress = Progress {
            at: Some(drained_at),
            cursor: Some(cursor::while_scaling(rollout)),
            ..rollout.new.progress.clone()
        };
        return Break(clock::save(rollout.new, progress).into());
    }
    if rollout.now < drained_at {
        return Break(Plan::wake(drained_at).into());
    }
    Continue(())
}
