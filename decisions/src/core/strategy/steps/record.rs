//! The writes of the steps' record, and their events.

use crate::api::{Progress, Step, StepsRun};
use crate::core::gates;
use crate::core::strategy::context::StrategyRun;
use crate::core::strategy::cursor;
use crate::observed::Revision;
use crate::plan::{Action, Change, EventReason, Notice, Plan};
use crate::text;

/// Begins the step at `run.position`.
pub fn enter(rollout: &StrategyRun, mut run: StepsRun, mut notices: Vec<Notice>) -> Plan {
    let new = rollout.new;
    // A step that only moves pods adds nothing to what the gates had found before it.
    let has_measured = new
        .steps()
        .and_then(StepsRun::current)
        .is_some_and(Step::is_hold);
    let findings = new
        .steps()
        .filter(|_| has_measured)
        .map(gates::all_findings);
    run.enter(rollout.now, text::quote(&findings.unwrap_or_default()));
    let needs_evidence = matches!(run.current(), Some(Step::Analysis(_) | Step::Wait(_)));
    if let Some(gates) = run.gates.as_mut().filter(|_| needs_evidence) {
        gates::begin_analysis(gates);
    }
    let (name, place) = (&new.id.name, run.place());
    match run.listed().nth(run.position) {
        Some(Step::Approval(_)) => notices.push(event_for_approval(new, &run)),
        Some(step) if run.is_worth_showing() => {
            let message = format!("Rollout of {name:?} is at {place}: {step}");
            notices.push(EventReason::StepStarted.event(new, &message));
        }
        _ => {}
    }
    save_steps(rollout, run, notices)
}

/// Turns a step that has run out of time into a pause for approval.
pub fn leave_it_to_a_person(rollout: &StrategyRun, run: &StepsRun, warning: Notice) -> Plan {
    let notices = vec![warning, event_for_approval(rollout.new, run)];
    let run = StepsRun {
        timed_out_at: Some(rollout.now),
        ..run.clone()
    };
    save_steps(rollout, run, notices)
}

pub fn event_for_approval(new: &Revision, run: &StepsRun) -> Notice {
    let (id, place, weight) = (&new.id, run.place(), run.weight);
    let message = format!(
        "Rollout of {:?} waits for approval{} at {place}, with weight {weight}%; \
         to go on run: rolloutd -n {} promote {}",
        id.name,
        run.by_whom(),
        id.namespace,
        new.workload_kind.argument(&new.workload)
    );
    EventReason::AwaitingApproval.event(new, &message)
}

/// This also restarts the progress clock, because time in a pause does not count.
pub fn save_steps(rollout: &StrategyRun, mut run: StepsRun, notices: Vec<Notice>) -> Plan {
    let new = rollout.new;
    let is_first_weight = run.weight > 0 && new.steps().is_some_and(|it| it.weight == 0);
    if let Some(gates) = run.gates.as_mut().filter(|_| is_first_weight) {
        gates::begin_comparing(gates, rollout.now);
    }
    let progress = Progress {
        at: Some(rollout.now),
        cursor: Some(cursor::while_scaling(rollout)),
        steps: Some(Box::new(run)),
        ..rollout.new.progress.clone()
    };
    Plan::effect(Action::edit(new, vec![Change::Progress(progress)]), notices)
}

/// Stores something that is no progress, so the timeout's clock is left as it is.
pub fn note_steps(rollout: &StrategyRun, run: StepsRun, notices: Vec<Notice>) -> Plan {
    let new = rollout.new;
    let progress = Progress {
        steps: Some(Box::new(run)),
        ..rollout.new.progress.clone()
    };
    Plan::effect(Action::edit(new, vec![Change::Progress(progress)]), notices)
}
