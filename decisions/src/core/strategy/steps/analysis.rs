//! What a rollout does about its gates: it fails with any of them, and an analysis waits for all.

use super::record;
use crate::api::{Analysis, GateRun, OnTimeout, StepsRun, after};
use crate::core::gates::{self, Check, GateVerdict};
use crate::core::strategy::context::{Break, Continue, Exit, Flow, Next, StrategyRun};
use crate::core::strategy::hold;
use crate::plan::{EventReason, Notice, Plan};

/// A failure is stored before it is acted on, and nothing else is decided while it stands.
pub fn check_gates(rollout: &StrategyRun) -> Flow {
    let Some(run) = rollout.new.steps() else {
        return Continue(());
    };
    if let Some(why) = gates::failure(run) {
        return Break(Next::Exit(Exit::GateFailed(why)));
    }
    let check = Check::of(rollout.seen, rollout.new);
    let Some((gates, notices)) = check.and_then(|check| check.take_in(rollout.now)) else {
        return Continue(());
    };
    let run = StepsRun {
        gates: Some(Box::new(gates)),
        ..run.clone()
    };
    Break(record::note_steps(rollout, run, notices).into())
}

/// Continues once the analysis is over, and adds to `notices` how it has ended.
pub fn analyse(
    rollout: &StrategyRun,
    run: &StepsRun,
    analysis: Analysis,
    notices: &mut Vec<Notice>,
) -> Flow {
    let new = rollout.new;
    let (name, place) = (&new.id.name, run.place());
    let has_passed = |gate: &GateRun| {
        let verdict = run.gates.as_ref().map(|gates| gates::verdict(gates, gate));
        verdict == Some(GateVerdict::Passed)
    };
    if holds_for_every_gate(run, has_passed) && !new.is_down() {
        let message = format!(
            "Rollout of {name:?} passed the analysis at {place}: {}",
            gates::all_findings(run)
        );
        notices.push(EventReason::AnalysisPassed.event(new, &message));
        return Continue(());
    }
    let ends_at = after(run.entered_at, analysis.timeout.delta());
    if rollout.now < ends_at {
        return Break(hold::while_waiting(rollout, Plan::wake(ends_at)).into());
    }

    let (timeout, why) = (analysis.timeout, gates::why_analysis_is_open(run));
    let undecided = format!("the analysis was undecided after {timeout}: {why}");
    let warning = |outcome: &str| {
        let message = format!("Rollout of {name:?} {outcome} {place}, as {undecided}");
        EventReason::AnalysisTimedOut.event(new, &message)
    };
    let is_up_to_date = |it| gates::is_up_to_date(it, rollout.now);
    let is_watched = run.gates.as_deref().is_some_and(is_up_to_date);
    match analysis.on_timeout {
        OnTimeout::Fail => Break(Next::Exit(Exit::GateFailed(format!(
            "at {place}, {undecided}"
        )))),
        // `Pass` is for too few requests. It does not let out a release that no gate could see.
        OnTimeout::Pass
            if is_watched
                && !new.is_down()
                && holds_for_every_gate(run, gates::has_seen_no_fault) =>
        {
            notices.push(warning("goes on from"));
            Continue(())
        }
        OnTimeout::Pass | OnTimeout::Pause => {
            Break(record::leave_it_to_a_person(rollout, run, warning("stops at")).into())
        }
    }
}

/// False if no gate counts, as when the old revision has been deleted.
fn holds_for_every_gate(run: &StepsRun, holds: impl Fn(&GateRun) -> bool) -> bool {
    run.counting_gates().next().is_some() && run.counting_gates().all(holds)
}
