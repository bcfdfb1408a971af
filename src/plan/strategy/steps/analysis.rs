//! What a rollout does about its gates: it fails with any of them, and an analysis waits for all.

use std::ops::ControlFlow::{Break, Continue};

use crate::api::{Analysis, GateRun, OnTimeout, StepsRun};
use crate::plan::gates::{self, Check, Verdict};
use crate::plan::strategy::{Exit, Flow, Next, StrategyRun};
use crate::plan::{EventReason, Notice, Plan, after};

impl StrategyRun<'_> {
    /// A failure is stored before it is acted on, and nothing else is decided while it stands.
    pub(in crate::plan::strategy) fn check_gates(&self) -> Flow {
        let Some(run) = self.new.steps() else {
            return Continue(());
        };
        if let Some(why) = gates::failure(run) {
            return Break(Next::Exit(Exit::GateFailed(why)));
        }
        let check = Check::of(self.seen, self.new);
        let Some((gates, notices)) = check.and_then(|check| check.take_in(self.now)) else {
            return Continue(());
        };
        let run = StepsRun {
            gates: Some(Box::new(gates)),
            ..run.clone()
        };
        Break(self.note_steps(run, notices).into())
    }

    /// Continues once the analysis is over, and adds to `notices` how it has ended.
    pub(super) fn analyse(
        &self,
        run: &StepsRun,
        analysis: Analysis,
        notices: &mut Vec<Notice>,
    ) -> Flow {
        let (name, place) = (&self.new.id.name, run.place());
        let has_passed = |gate: &GateRun| {
            let verdict = run.gates.as_ref().map(|gates| gates.verdict(gate));
            verdict == Some(Verdict::Passed)
        };
        if holds_for_every_gate(run, has_passed) && !self.new.is_down() {
            let message = format!(
                "Rollout of {name:?} passed the analysis at {place}: {}",
                findings(run)
            );
            notices.push(self.new.event(EventReason::AnalysisPassed, &message));
            return Continue(());
        }
        let ends_at = after(run.entered_at, analysis.timeout.delta());
        if self.now < ends_at {
            return Break(self.hold(Plan::wake(ends_at)).into());
        }

        let (timeout, why) = (analysis.timeout, run.why_analysis_is_open());
        let undecided = format!("the analysis was undecided after {timeout}: {why}");
        let warning = |outcome: &str| {
            let message = format!("Rollout of {name:?} {outcome} {place}, as {undecided}");
            self.new.event(EventReason::AnalysisTimedOut, &message)
        };
        let is_watched = run
            .gates
            .as_ref()
            .is_some_and(|it| it.is_up_to_date(self.now));
        match analysis.on_timeout {
            OnTimeout::Fail => Break(Next::Exit(Exit::GateFailed(format!(
                "at {place}, {undecided}"
            )))),
            // `Pass` is for too few requests. It does not let out a release that no gate could see.
            OnTimeout::Pass
                if is_watched
                    && !self.new.is_down()
                    && holds_for_every_gate(run, GateRun::has_seen_no_fault) =>
            {
                notices.push(warning("goes on from"));
                Continue(())
            }
            OnTimeout::Pass | OnTimeout::Pause => {
                Break(self.leave_it_to_a_person(run, warning("stops at")).into())
            }
        }
    }
}

/// False if no gate counts, as when the old revision has been deleted.
fn holds_for_every_gate(run: &StepsRun, holds: impl Fn(&GateRun) -> bool) -> bool {
    run.counting_gates().next().is_some() && run.counting_gates().all(holds)
}

fn findings(run: &StepsRun) -> String {
    let of_gate = |it: &GateRun| Some(format!("{}: {}", it.gate.name, it.findings()?));
    let all: Vec<_> = run.counting_gates().filter_map(of_gate).collect();
    all.join("; ")
}
