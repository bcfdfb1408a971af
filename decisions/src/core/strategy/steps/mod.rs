//! The steps of a policy, which run between the pre hook and the post hook.
//!
//! A step is decided again after every write and every restart, so what it has to remember goes
//! into `StepsRun`. An arm of `run_steps` that returns `Break` says what to do now, and any other
//! lets the rollout go on. A step that waits outside the timeout is a hold (`Step::is_hold`), and
//! its arm stands after the one for promotions. One that waits until the timeout fails the rollout
//! calls `clock::wait`, and stands before it. Either wraps its plan in `hold::while_waiting`, which
//! keeps the sizes in step with `replicas`.
//!
//! The strategy never shrinks the old revision under `traffic`, because that write could race with
//! a cancel that sends requests back to it. The workload's controller does, after the drain.

mod analysis;
mod begin;
mod crashes;
mod down;
mod outage;
mod pause;
mod record;
mod routed;
mod share;
mod stopped;

pub use analysis::check_gates;
pub use crashes::{check_crashes, crashing_pod};
pub use down::check_readiness;
pub use outage::serving_revision_if_down;
pub use pause::MAX_PROLONGATION;
pub use record::event_for_approval;
pub use routed::drain_old_revision;

use super::context::{Break, Continue, Flow, StrategyRun};
use super::{clock, hold, hooks, weights};
use crate::api::{FULL_WEIGHT, HookStage, Passes, Router, Step, StepsRun, Weight};
use crate::observed::{Read, Revision};
use crate::plan::{EventReason, Notice, Plan};

pub fn run_steps(rollout: &StrategyRun) -> Flow {
    let new = rollout.new;
    let Some(run) = new.steps() else {
        return begin::begin(rollout);
    };
    if rollout.old.is_none() && run.weight < FULL_WEIGHT && !run.steps.is_empty() {
        take_over(rollout, run)?;
    }
    if run.router != Router::Pods {
        weights::size_for_traffic(rollout)?;
    }
    let Some(step) = run.current() else {
        return Continue(());
    };
    let promoted = new.recorded_promotion();
    if promoted == Some(Passes::AllSteps) && run.position < run.steps.len() {
        return Break(skip_the_rest(rollout, run).into());
    }
    stopped::stop_at_zero_replicas(rollout, run)?;
    outage::skip_steps_in_outage(rollout, run)?;
    let mut notices = vec![];
    match step {
        Step::SetWeight { weight, .. } => set_weight(rollout, run, run.weight.max(*weight))?,
        Step::Hook(_) => {
            let number = u8::try_from(run.number()).unwrap_or(u8::MAX);
            hooks::start(rollout, HookStage::Step(number))?;
        }
        _ if promoted == Some(Passes::Step(run.number())) => {
            notices.push(event_of_promotion(new, &format!("past {}", run.place())));
        }
        // A step that has timed out waits for `promote`, even if its gates pass later.
        _ if run.timed_out_at.is_some() => {
            return Break(hold::while_waiting(rollout, Plan::idle()).into());
        }
        Step::Approval(_) => return Break(hold::while_waiting(rollout, Plan::idle()).into()),
        Step::Analysis(analysis) => analysis::analyse(rollout, run, *analysis, &mut notices)?,
        Step::Wait(duration) => pause::wait_out(rollout, run, *duration)?,
    }
    let next = StepsRun {
        position: run.position + 1,
        weight: run.weight.max(step.weight().unwrap_or(0)),
        ..run.clone()
    };
    Break(record::enter(rollout, next, notices).into())
}

fn set_weight(rollout: &StrategyRun, run: &StepsRun, weight: Weight) -> Flow {
    clock::fail_if_faulty_pods_are_scaled_away(rollout.new, rollout.desired)?;
    match run.router {
        Router::Pods => share::move_pods(rollout, weight),
        Router::Service | Router::Route => routed::move_traffic(rollout, run, weight),
    }
}

/// If the last good revision has been deleted, the new one has all the traffic whatever the step
/// says, and needs all the pods. Its pauses and hooks still hold.
fn take_over(rollout: &StrategyRun, run: &StepsRun) -> Flow {
    let new = rollout.new;
    // A restore brings the revisions back one at a time.
    let reported = rollout.workload.map(|it| it.reported);
    if !reported.is_some_and(|it| it.has_all_revisions) {
        return Continue(());
    }
    let message = format!(
        "Rollout of {:?} has no revision to fall back on any more, so it takes all the traffic",
        new.id.name
    );
    let run = StepsRun {
        weight: FULL_WEIGHT,
        ..run.clone()
    };
    let notice = EventReason::TrafficShifted.event(new, &message);
    let plan = record::save_steps(rollout, run, vec![notice]);
    Break(plan.resting_on([Read::Revisions]).into())
}

fn skip_the_rest(rollout: &StrategyRun, run: &StepsRun) -> Plan {
    let last = StepsRun {
        position: run.steps.len(),
        skipped_from: Some(run.position),
        ..run.clone()
    };
    let notice = event_of_promotion(rollout.new, &format!("in full, from {}", run.place()));
    record::enter(rollout, last, vec![notice])
}

fn event_of_promotion(new: &Revision, how_far: &str) -> Notice {
    let message = format!("Promoted {:?} {how_far}", new.id.name);
    EventReason::Promoted.event(new, &message)
}

/// The next time at which pods that stay as they are fail the rollout, or make it skip steps.
pub fn next_alarm(rollout: &StrategyRun) -> Plan {
    let Some(run) = rollout.new.steps() else {
        return Plan::idle();
    };
    let alarms = [
        down::fails_as_down_at(rollout, run),
        crashes::fails_as_crashing_at(rollout.seen, rollout.new),
        outage::outage_at(rollout),
        outage::skips_steps_at(rollout, run),
    ];
    let ahead = alarms.into_iter().flatten().filter(|at| *at > rollout.now);
    Plan::wake(ahead.min())
}
