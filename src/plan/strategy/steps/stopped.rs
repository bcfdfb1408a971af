//! Steps at 0 replicas. Without pods every step would pass, and a template that nothing has judged
//! would get all the pods at the next scale-up. So the steps and their clocks stop.

use std::ops::ControlFlow::{Break, Continue};

use crate::api::{FULL_WEIGHT, Progress, StepsRun, Time};
use crate::plan::strategy::{Flow, StrategyRun};
use crate::plan::{EventReason, Plan, after};

impl StrategyRun<'_> {
    /// Continues while the config runs pods, or no step is left to judge the release.
    pub(super) fn stop_at_zero_replicas(&self, run: &StepsRun) -> Flow {
        match run.stopped_at {
            None if self.desired > 0 || run.position >= run.steps.len() => Continue(()),
            None => {
                if run.current().is_some_and(|step| step.weight().is_some()) {
                    self.fail_if_faulty_pods_are_scaled_away()?;
                }
                Break(self.stop_steps(run).into())
            }
            Some(stopped_at) if self.runs_again(run) => {
                Break(self.resume_steps(run, stopped_at).into())
            }
            Some(_) => Break(self.hold(Plan::idle()).into()),
        }
    }

    fn stop_steps(&self, run: &StepsRun) -> Plan {
        let message = format!(
            "Rollout of {:?} waits at {} until the config is scaled up from 0 replicas",
            self.new.id.name,
            run.place()
        );
        let run = StepsRun {
            stopped_at: Some(self.now),
            ..run.clone()
        };
        let notice = self.new.event(EventReason::AwaitingScaleUp, &message);
        self.save_steps(run, vec![notice])
    }

    /// The old revision starts first. A new pod that was ready before it would get every request.
    fn runs_again(&self, run: &StepsRun) -> bool {
        let is_old_needed = run.weight < FULL_WEIGHT;
        let awaits_old = is_old_needed && self.old.is_some_and(|old| old.available() == 0);
        self.desired > 0 && (!awaits_old || self.is_in_outage())
    }

    fn resume_steps(&self, run: &StepsRun, stopped_at: Time) -> Plan {
        let later = |time| after(time, self.now - stopped_at);
        let run = StepsRun {
            entered_at: later(run.entered_at),
            prolonged_at: run.prolonged_at.map(later),
            stopped_at: None,
            ..run.clone()
        };
        self.save(Progress {
            at: Some(self.now),
            // The pods that it once had are gone, so each that it gets again is progress.
            best: None,
            cursor: Some(self.cursor_while_scaling()),
            steps: Some(Box::new(run)),
            ..self.new.progress.clone()
        })
    }
}
