//! Puts a gate's numbers into words, for events, `status` and `history`.

use super::judge::{self, GateVerdict};
use super::sequential;
use crate::api::{GateRun, GateTest, GatesRun, StepsRun};
use crate::text;

/// What has been measured, if anything has.
pub fn findings(run: &GateRun) -> Option<String> {
    let (evidence, streak) = (&run.evidence, &run.streak);
    match &run.gate.test {
        GateTest::Compare(_) if evidence.periods == 0 && sequential::mean_harm(evidence) == 0. => {
            None
        }
        GateTest::Compare(_) => Some(format!(
            "{} requests, against {}",
            evidence.new, evidence.old
        )),
        GateTest::Threshold(_) if streak.value.is_none() && streak.bad == 0 => None,
        GateTest::Threshold(threshold) => {
            let value = text::quote(streak.value.as_deref().unwrap_or("no value"));
            let bounds = threshold.bounds();
            Some(match streak.bad {
                0 => format!("{value}, within {bounds}"),
                1 => format!("{value}, outside {bounds}"),
                bad => format!("{value}, outside {bounds} for {bad} checks in a row"),
            })
        }
    }
}

/// The same for every gate that counts.
pub fn all_findings(run: &StepsRun) -> String {
    let of_gate = |it: &GateRun| Some(format!("{}: {}", it.gate.name, findings(it)?));
    let all: Vec<_> = run.counting_gates().filter_map(of_gate).collect();
    all.join("; ")
}

/// What keeps a gate from passing an analysis. `None` if it has passed or failed.
pub fn why_undecided(gates: &GatesRun, run: &GateRun) -> Option<String> {
    if let GateVerdict::Passed | GateVerdict::Failed = judge::verdict(gates, run) {
        return None;
    }
    if let Some(no_data) = &run.no_data {
        return Some(format!("no data: {}", text::quote(&no_data.cause)));
    }
    if let Some(side) = run.quiet {
        return Some(format!(
            "the {side} revision had no requests in the last period"
        ));
    }
    let safety = &run.evidence.safety;
    Some(match &run.gate.test {
        _ if findings(run).is_none() => "nothing has been measured yet".to_owned(),
        GateTest::Threshold(threshold) => needs(
            threshold.failure_limit.saturating_sub(run.streak.good),
            "good check",
        ),
        GateTest::Compare(_) if sequential::has_enough_requests(safety) => {
            needs(sequential::periods_needed(safety), "check")
        }
        GateTest::Compare(compare) => {
            match sequential::requests_needed(&run.evidence, compare.margin.0) {
                Some(requests) => format!(
                    "the new revision needs about {} more requests",
                    text::with_commas(roughly(requests))
                ),
                None if judge::has_seen_no_fault(run) => {
                    "both revisions have too many bad requests to be told apart yet".to_owned()
                }
                None => "at these rates it will not pass".to_owned(),
            }
        }
    })
}

fn needs(more: u32, thing: &str) -> String {
    let plural = if more == 1 { "" } else { "s" };
    format!("it needs {more} more {thing}{plural}")
}

/// Rounded up to two significant digits.
fn roughly(number: u64) -> u64 {
    let unit = 10_u64.pow(number.max(10).ilog10() - 1);
    number.div_ceil(unit).saturating_mul(unit)
}

/// What each gate that counts is waiting for.
pub fn why_analysis_is_open(steps: &StepsRun) -> String {
    let of_gate = |run: &GateRun| {
        let why = why_undecided(steps.gates.as_ref()?, run)?;
        let findings = findings(run).map(|it| format!("{it}, and "));
        Some(format!(
            "{}: {}{why}",
            run.gate.name,
            findings.unwrap_or_default()
        ))
    };
    let reasons: Vec<_> = steps.counting_gates().filter_map(of_gate).collect();
    match steps.counting_gates().next() {
        None => "no gate counts at this weight".to_owned(),
        Some(_) if reasons.is_empty() => "every gate has passed since".to_owned(),
        Some(_) => reasons.join("; "),
    }
}

/// The gates that have measured nothing, once the steps are over.
pub fn blind_gates(steps: &StepsRun) -> impl Iterator<Item = &str> {
    let is_over = steps.current().is_none() && steps.skipped_from.is_none();
    let gates = steps.gates.iter().flat_map(|it| &it.gates);
    let blind = gates.filter(move |run| is_over && findings(run).is_none());
    blind.map(|run| run.gate.name.as_str())
}

/// Names the first gate that has had no data for several checks, and why.
pub fn lack_of_data(steps: &StepsRun) -> Option<String> {
    steps.counting_gates().find_map(|run| {
        let no_data = run.no_data.as_ref()?;
        let (name, cause) = (&run.gate.name, text::quote(&no_data.cause));
        (no_data.checks >= WARN_AFTER_CHECKS)
            .then(|| format!("the gate {name} has no data: {cause}"))
    })
}

/// Why the rollout has to fail, if one of its gates has.
pub fn failure(steps: &StepsRun) -> Option<String> {
    let gates = steps.gates.as_ref()?;
    let mut all = gates.gates.iter();
    let failed = all.find(|run| judge::verdict(gates, run) == GateVerdict::Failed)?;
    let fault = match failed.gate.test {
        GateTest::Compare(_) => "the new revision had more bad requests than the old",
        GateTest::Threshold(_) => "a value stayed out of bounds",
    };
    Some(format!(
        "at {}, {fault}, by the gate {}: {}",
        steps.place(),
        failed.gate.name,
        findings(failed)?
    ))
}

/// A check or two without data are usual, while Prometheus finds the new pods.
pub const WARN_AFTER_CHECKS: u32 = 3;
