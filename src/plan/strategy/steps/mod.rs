//! The steps of a policy, which run between the pre hook and the post hook.

mod analysis;
mod begin;
mod crashes;
mod down;
mod outage;
mod pause;
mod routed;
mod share;
mod stopped;

use std::ops::ControlFlow::{Break, Continue};

pub use crashes::crashing_pod;
pub use outage::serving_revision_if_down;
pub use pause::MAX_PROLONGATION;
#[cfg(test)]
pub(super) use share::share;

use super::{Flow, StrategyRun};
use crate::api::{
    ConditionKind, FULL_WEIGHT, HookStage, Passes, Progress, Reason, Router, Stage, Step, StepsRun,
    Weight,
};
use crate::plan::{Change, EventReason, Notice, Plan, Read};

impl StrategyRun<'_> {
    pub(super) fn run_steps(&self) -> Flow {
        let Some(run) = self.new.steps() else {
            return self.begin_steps();
        };
        if self.old.is_none() && run.weight < FULL_WEIGHT && !run.steps.is_empty() {
            self.take_over(run)?;
        }
        if run.router != Router::Pods {
            self.size_for_traffic()?;
        }
        let Some(step) = run.current() else {
            return Continue(());
        };
        let promoted = self.new.promoted();
        if promoted == Some(Passes::AllSteps) && run.position < run.steps.len() {
            return Break(self.skip_the_rest(run).into());
        }
        self.stop_at_zero_replicas(run)?;
        self.skip_steps_in_outage(run)?;
        let mut notices = vec![];
        match step {
            Step::SetWeight { weight, .. } => self.set_weight(run, run.weight.max(*weight))?,
            Step::Hook(_) => {
                let number = u8::try_from(run.number()).unwrap_or(u8::MAX);
                self.start_hook(HookStage::Step(number))?;
            }
            _ if promoted == Some(Passes::Step(run.number())) => {
                notices.push(self.promoted(&format!("past {}", run.place())));
            }
            // Once a person has been asked to decide, they would not expect it to go on without them.
            _ if run.timed_out_at.is_some() => return Break(self.hold(Plan::idle()).into()),
            Step::Approval => return Break(self.hold(Plan::idle()).into()),
            Step::Analysis(analysis) => self.analyse(run, *analysis, &mut notices)?,
            Step::Wait(duration) => self.pause(run, *duration)?,
        }
        let next = StepsRun {
            position: run.position + 1,
            weight: run.weight.max(step.weight().unwrap_or(0)),
            ..run.clone()
        };
        Break(self.enter(next, notices).into())
    }

    fn set_weight(&self, run: &StepsRun, weight: Weight) -> Flow {
        self.fail_if_faulty_pods_are_scaled_away()?;
        match run.router {
            Router::Pods => self.move_pods(weight),
            Router::Service | Router::Route => self.move_traffic(run, weight),
        }
    }

    /// If the last good revision has been deleted, the new one has all the traffic whatever the step
    /// says, and needs all the pods. Its pauses and hooks still hold.
    fn take_over(&self, run: &StepsRun) -> Flow {
        // A restore brings the revisions back one at a time.
        let status = self.seen.config.as_ref().map(|config| &config.status);
        let progressing = status.and_then(|status| status.condition(ConditionKind::Progressing));
        if progressing.is_none_or(|it| it.reason() == Some(Reason::AwaitingRestore)) {
            return Continue(());
        }
        let message = format!(
            "Rollout of {:?} has no revision to fall back on any more, so it takes all the traffic",
            self.new.id.name
        );
        let run = StepsRun {
            weight: FULL_WEIGHT,
            ..run.clone()
        };
        let plan = self.save_steps(
            run,
            vec![self.new.event(EventReason::TrafficShifted, &message)],
        );
        Break(self.seen.confirm(Read::Revisions, plan).into())
    }

    fn skip_the_rest(&self, run: &StepsRun) -> Plan {
        let last = StepsRun {
            position: run.steps.len(),
            skipped_from: Some(run.position),
            ..run.clone()
        };
        let notice = self.promoted(&format!("in full, from {}", run.place()));
        self.enter(last, vec![notice])
    }

    fn promoted(&self, how_far: &str) -> Notice {
        let message = format!("Promoted {:?} {how_far}", self.new.id.name);
        self.new.event(EventReason::Promoted, &message)
    }

    /// Begins the step at `run.position`.
    fn enter(&self, mut run: StepsRun, mut notices: Vec<Notice>) -> Plan {
        run.entered_at = self.now;
        run.prolonged_at = None;
        run.timed_out_at = None;
        run.stopped_at = None;
        let needs_evidence = matches!(run.current(), Some(Step::Analysis(_) | Step::Wait(_)));
        if let Some(gates) = run.gates.as_mut().filter(|_| needs_evidence) {
            gates.begin_analysis();
        }
        let (name, place) = (&self.new.id.name, run.place());
        match run.listed().nth(run.position) {
            Some(Step::Approval) => notices.push(self.awaits_approval(&run)),
            Some(step) if run.is_worth_showing() => {
                let message = format!("Rollout of {name:?} is at {place}: {step}");
                notices.push(self.new.event(EventReason::StepStarted, &message));
            }
            _ => {}
        }
        self.save_steps(run, notices)
    }

    /// Turns a step that has run out of time into a pause for approval.
    fn leave_it_to_a_person(&self, run: &StepsRun, warning: Notice) -> Plan {
        let notices = vec![warning, self.awaits_approval(run)];
        let run = StepsRun {
            timed_out_at: Some(self.now),
            ..run.clone()
        };
        self.save_steps(run, notices)
    }

    fn awaits_approval(&self, run: &StepsRun) -> Notice {
        let (id, place, weight) = (&self.new.id, run.place(), run.weight);
        let message = format!(
            "Rollout of {:?} waits for approval at {place}, with weight {weight}%; \
             to go on run: rolloutd -n {} promote {}",
            id.name, id.namespace, self.new.config
        );
        self.new.event(EventReason::AwaitingApproval, &message)
    }

    /// This also restarts the progress clock, because time in a pause does not count.
    fn save_steps(&self, mut run: StepsRun, notices: Vec<Notice>) -> Plan {
        let is_first_weight = run.weight > 0 && self.new.steps().is_some_and(|it| it.weight == 0);
        if let Some(gates) = run.gates.as_mut().filter(|_| is_first_weight) {
            gates.begin_comparing(self.now);
        }
        let progress = Progress {
            at: Some(self.now),
            cursor: Some(self.cursor_while_scaling()),
            steps: Some(Box::new(run)),
            ..self.new.progress.clone()
        };
        Plan::effect(self.new.edit(vec![Change::Progress(progress)]), notices)
    }

    /// Stores something that is no progress, so the timeout's clock is left as it is.
    fn note_steps(&self, run: StepsRun, notices: Vec<Notice>) -> Plan {
        let progress = Progress {
            steps: Some(Box::new(run)),
            ..self.new.progress.clone()
        };
        Plan::effect(self.new.edit(vec![Change::Progress(progress)]), notices)
    }

    /// The next time at which pods that stay as they are fail the rollout, or make it skip steps.
    pub(super) fn next_alarm(&self) -> Plan {
        let Some(run) = self.new.steps() else {
            return Plan::idle();
        };
        let alarms = [
            self.fails_as_down_at(run),
            self.fails_as_crashing_at(),
            self.outage_at(),
            self.skips_steps_at(run),
        ];
        let ahead = alarms.into_iter().flatten().filter(|at| *at > self.now);
        Plan::wake(ahead.min())
    }

    /// How a rollout that is held follows `replicas`, where its policy decides that.
    pub(super) fn follow_replicas_by_policy(&self) -> Option<Plan> {
        if self.is_steered() {
            return Some(self.sizes_for_traffic());
        }
        let run = self.new.steps().filter(|_| self.stage == Stage::Steps)?;
        // Part-way to a weight, the revisions keep the proportions that they have.
        let is_between_moves = run.current()?.weight().is_none();
        (is_between_moves || run.stopped_at.is_some()).then(|| self.keep_share(run.weight))
    }
}
