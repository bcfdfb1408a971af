//! A timed pause, which lasts for its duration and then until no gate objects to the release.

use super::record;
use crate::api::{Span, StepsRun, after};
use crate::core::strategy::context::{Break, Continue, Flow, StrategyRun};
use crate::core::{gates, strategy::hold};
use crate::plan::{EventReason, Plan};

/// How much longer than its duration a pause waits for its gates, before it waits for a person.
pub const MAX_PROLONGATION: Span = Span(30 * 60);

/// Continues once the pause is over.
pub fn wait_out(rollout: &StrategyRun, run: &StepsRun, duration: Span) -> Flow {
    let ends_at = after(run.entered_at, duration.delta());
    if rollout.now < ends_at {
        return Break(hold::while_waiting(rollout, Plan::wake(ends_at)).into());
    }
    let Some(objection) = gates::objection::to_pause_at(rollout.new, rollout.now) else {
        return Continue(());
    };
    let (name, place) = (&rollout.new.id.name, run.place());
    let Some(prolonged_at) = run.prolonged_at else {
        let message = format!("Rollout of {name:?} stays at {place}, because {objection}");
        let notice = EventReason::PauseProlonged.event(rollout.new, &message);
        let run = StepsRun {
            prolonged_at: Some(rollout.now),
            ..run.clone()
        };
        return Break(record::save_steps(rollout, run, vec![notice]).into());
    };
    let gives_up_at = after(prolonged_at, MAX_PROLONGATION.delta());
    if rollout.now < gives_up_at {
        return Break(hold::while_waiting(rollout, Plan::wake(gives_up_at)).into());
    }
    let message = format!(
        "Rollout of {name:?} stops at {place}, because after {MAX_PROLONGATION} more {objection}"
    );
    let warning = EventReason::PauseTimedOut.event(rollout.new, &message);
    Break(record::leave_it_to_a_person(rollout, run, warning).into())
}
