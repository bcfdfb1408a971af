//! Draws a policy's steps.

use chrono::Utc;
use console::style;

use crate::cli::values::seconds;
use crate::core::report::{Awaited, StepState, StepsReport};

/// For plain output: a line for each step that has begun, by the step's place in the list.
pub fn lines(report: &StepsReport, is_final: bool) -> Vec<(usize, String)> {
    let count = report.steps.len();
    let mut lines = vec![];
    for (number, step) in (1..).zip(&report.steps) {
        let ending = match (step.state, report.awaits) {
            (StepState::Waiting, _) if !is_final => continue,
            (StepState::Waiting, _) => "not begun".to_owned(),
            (StepState::Current, Some(awaited)) => match &report.objection {
                Some(objection) => format!("waiting for {awaited}, as {objection}"),
                None => format!("waiting for {awaited}"),
            },
            (state, _) => state.to_string(),
        };
        lines.push((
            number,
            format!("  step {number} of {count}, {}: {ending}", step.description),
        ));
    }
    lines
}

/// For the live view: the labels and values.
pub fn rows(report: &StepsReport) -> Vec<(String, String)> {
    let mut rows = vec![("policy".to_owned(), report.policy.clone())];
    for (number, step) in (1..).zip(&report.steps) {
        let draw = |mark: &str| style(format!("{mark} {}", step.description));
        let drawn = match step.state {
            StepState::Done => draw("✔").green(),
            StepState::Current => draw("▶").cyan(),
            StepState::Waiting => draw("·").dim(),
            StepState::Skipped | StepState::NotRun => draw("-").dim(),
            StepState::Stopped => draw("✘").red(),
        };
        rows.push((format!("step {number}"), drawn.to_string()));
    }
    if let Some(awaited) = report.awaits {
        let left = report
            .until
            .map(|until| seconds((until - Utc::now()).num_seconds()));
        let left = match (left, awaited) {
            (Some(left), Awaited::Gates) => format!(", for up to {left}"),
            (Some(left), _) => format!(", in {left}"),
            (None, _) => String::new(),
        };
        rows.push(("awaits".to_owned(), format!("{awaited}{left}")));
    }
    rows.extend(report.objection.clone().map(|why| (String::new(), why)));
    rows
}
