//! A timed pause, which lasts for its duration and then until nothing speaks against the release.

use std::ops::ControlFlow::{Break, Continue};

use crate::api::{Span, StepsRun};
use crate::plan::strategy::{Flow, StrategyRun};
use crate::plan::{EventReason, Plan, after};

/// How much longer than its duration a pause waits for its gates, before it waits for a person.
pub const MAX_PROLONGATION: Span = Span(30 * 60);

impl StrategyRun<'_> {
    /// Continues once the pause is over.
    pub(super) fn pause(&self, run: &StepsRun, duration: Span) -> Flow {
        let ends_at = after(run.entered_at, duration.delta());
        if self.now < ends_at {
            return Break(self.hold(Plan::wake(ends_at)).into());
        }
        let Some(objection) = self.new.objection_at(self.now) else {
            return Continue(());
        };
        let (name, place) = (&self.new.id.name, run.place());
        let Some(prolonged_at) = run.prolonged_at else {
            let message = format!("Rollout of {name:?} stays at {place}, because {objection}");
            let notice = self.new.event(EventReason::PauseProlonged, &message);
            let run = StepsRun {
                prolonged_at: Some(self.now),
                ..run.clone()
            };
            return Break(self.save_steps(run, vec![notice]).into());
        };
        let gives_up_at = after(prolonged_at, MAX_PROLONGATION.delta());
        if self.now < gives_up_at {
            return Break(self.hold(Plan::wake(gives_up_at)).into());
        }
        let message = format!(
            "Rollout of {name:?} stops at {place}, because after {MAX_PROLONGATION} more {objection}"
        );
        let warning = self.new.event(EventReason::PauseTimedOut, &message);
        Break(self.leave_it_to_a_person(run, warning).into())
    }
}
