//! Steps at 0 replicas. Without pods every step would pass, and a template that nothing has judged
//! would get all the pods at the next scale-up. So the steps and their clocks stop.

use super::{outage, record};
use crate::api::{FULL_WEIGHT, Progress, StepsRun, Time, after};
use crate::core::strategy::context::{Break, Continue, Flow, StrategyRun};
use crate::core::strategy::{clock, cursor, hold};
use crate::plan::{EventReason, Plan};

/// Continues while the workload runs pods, or no step is left to judge the release.
pub fn stop_at_zero_replicas(rollout: &StrategyRun, run: &StepsRun) -> Flow {
    match run.stopped_at {
        None if rollout.desired > 0 || run.position >= run.steps.len() => Continue(()),
        None => {
            if run.current().is_some_and(|step| step.weight().is_some()) {
                clock::fail_if_faulty_pods_are_scaled_away(rollout.new, rollout.desired)?;
            }
            Break(stop_steps(rollout, run).into())
        }
        Some(stopped_at) if runs_again(rollout, run) => {
            Break(resume_steps(rollout, run, stopped_at).into())
        }
        Some(_) => Break(hold::while_waiting(rollout, Plan::idle()).into()),
    }
}

fn stop_steps(rollout: &StrategyRun, run: &StepsRun) -> Plan {
    let message = format!(
        "Rollout of {:?} waits at {} until the {} is scaled up from 0 replicas",
        rollout.new.id.name,
        run.place(),
        rollout.new.workload_kind.noun()
    );
    let run = StepsRun {
        stopped_at: Some(rollout.now),
        ..run.clone()
    };
    let notice = EventReason::AwaitingScaleUp.event(rollout.new, &message);
    record::save_steps(rollout, run, vec![notice])
}

/// The old revision starts first. A new pod that was ready before it would get every request.
fn runs_again(rollout: &StrategyRun, run: &StepsRun) -> bool {
    let is_old_needed = run.weight < FULL_WEIGHT;
    let awaits_old = is_old_needed && rollout.old.is_some_and(|old| old.available() == 0);
    rollout.desired > 0 && (!awaits_old || outage::is_in_outage(rollout))
}

fn resume_steps(rollout: &StrategyRun, run: &StepsRun, stopped_at: Time) -> Plan {
    let later = |time| after(time, rollout.now - stopped_at);
    let run = StepsRun {
        entered_at: later(run.entered_at),
        prolonged_at: run.prolonged_at.map(later),
        stopped_at: None,
        ..run.clone()
    };
    let progress = Progress {
        at: Some(rollout.now),
        // The pods that it once had are gone, so each that it gets again is progress.
        best: None,
        cursor: Some(cursor::while_scaling(rollout)),
        steps: Some(Box::new(run)),
        ..rollout.new.progress.clone()
    };
    clock::save(rollout.new, progress)
}
