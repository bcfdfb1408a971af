//! Draws a policy's gates.

use console::style;

use crate::core::gates::GateVerdict;
use crate::core::report::{Awaited, GateReport, StepsReport};

/// For plain output: the line of a gate, if it has something to say.
pub fn line(gate: &GateReport, report: &StepsReport) -> Option<String> {
    let mut line = format!("  gate {}: {}", gate.name, summary(gate));
    for note in notes(gate, report) {
        line += &format!("; {note}");
    }
    (gate.counts || gate.findings.is_some()).then_some(line)
}

/// The query that has no data, for as long as that matters.
pub fn query(gate: &GateReport, report: &StepsReport) -> Option<String> {
    report
        .awaits
        .and(gate.query.as_ref())
        .map(|query| format!("query: {query}"))
}

/// For the live view: the labels and values.
pub fn rows(report: &StepsReport) -> Vec<(String, String)> {
    let mut rows = vec![];
    for gate in &report.gates {
        let draw = |mark: &str| style(format!("{mark} {}: {}", gate.name, summary(gate)));
        let drawn = match gate.verdict {
            GateVerdict::Failed => draw("✘").red(),
            _ if !gate.counts => draw("·").dim(),
            GateVerdict::Passed => draw("✔").green(),
            GateVerdict::NoData => draw("!").yellow(),
            GateVerdict::Undecided => draw("▶").cyan(),
        };
        rows.push(("gate".to_owned(), drawn.to_string()));
        for note in notes(gate, report).into_iter().chain(query(gate, report)) {
            rows.push((String::new(), format!("  {note}")));
        }
    }
    rows
}

fn summary(gate: &GateReport) -> &str {
    match &gate.findings {
        Some(findings) => findings,
        None if gate.counts => "nothing measured yet",
        None => "not checked at this weight",
    }
}

fn notes(gate: &GateReport, report: &StepsReport) -> Vec<String> {
    let way_to =
        |nearness: f64, verdict| format!("{}% of the way to {verdict}", (nearness * 100.).floor());
    // Outside an analysis a gate has nothing to pass, and only watches for harm.
    let is_analysing = report.awaits == Some(Awaited::Gates) && report.objection.is_none();
    let is_awaited = is_analysing || report.analysis_timed_out;
    let mut notes = vec![];
    match gate.verdict {
        GateVerdict::Failed => return vec!["failed".to_owned()],
        _ if report.awaits.is_none() => return vec![],
        _ if !gate.counts && gate.findings.is_some() => {
            return vec!["no longer checked".to_owned()];
        }
        _ if !gate.counts => return vec![],
        GateVerdict::NoData => notes.extend(gate.why_undecided.clone()),
        GateVerdict::Passed if is_awaited => notes.push("passed".to_owned()),
        GateVerdict::Undecided if is_awaited && gate.findings.is_some() => {
            notes.push(way_to(gate.to_passing, "passing"));
            notes.extend(gate.why_undecided.clone());
        }
        GateVerdict::Undecided if gate.is_quiet => notes.extend(gate.why_undecided.clone()),
        GateVerdict::Passed | GateVerdict::Undecided => {}
    }
    if gate.to_failing > 0. {
        notes.push(way_to(gate.to_failing, "failing"));
    }
    notes
}
