//! Puts a gate's numbers into words, for events, `status` and `history`.

use std::fmt;

use super::{Verdict, WARN_AFTER_CHECKS};
use crate::api::{GateRun, GateTest, GatesRun, NoData, StepsRun, Tally, Threshold};
use crate::text;

/// How much of a query is kept in a revision's record, in bytes.
const KEPT_OF_QUERY: usize = 600;

impl NoData {
    pub fn new(cause: &str, query: Option<&str>) -> NoData {
        NoData {
            cause: text::quote(cause),
            query: query.map(|query| text::line(query, KEPT_OF_QUERY)),
            checks: 0,
            is_of_period: false,
        }
    }
}

/// Such as `5.1% of 1,204`.
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = self.percent_bad();
        match percent {
            0. => write!(f, "0%")?,
            // One bad request in many must not read as none.
            ..0.01 => write!(f, "under 0.01%")?,
            ..0.095 => write!(f, "{percent:.2}%")?,
            _ => write!(f, "{percent:.1}%")?,
        }
        write!(f, " of {}", count(self.total))
    }
}

impl Threshold {
    /// Such as `max 100`.
    pub(super) fn bounds(&self) -> String {
        let min = self.min.map(|min| format!("min {min}"));
        let max = self.max.map(|max| format!("max {max}"));
        min.into_iter().chain(max).collect::<Vec<_>>().join(" and ")
    }
}

impl GateRun {
    /// What has been measured, if anything has.
    pub fn findings(&self) -> Option<String> {
        let (evidence, streak) = (&self.evidence, &self.streak);
        match &self.gate.test {
            GateTest::Compare(_) if evidence.periods == 0 && evidence.mean_harm() == 0. => None,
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
}

impl GatesRun {
    /// What keeps a gate from passing an analysis. `None` if it has passed or failed.
    pub fn why_undecided(&self, run: &GateRun) -> Option<String> {
        if let Verdict::Passed | Verdict::Failed = self.verdict(run) {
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
            _ if run.findings().is_none() => "nothing has been measured yet".to_owned(),
            GateTest::Threshold(threshold) => needs(
                threshold.failure_limit.saturating_sub(run.streak.good),
                "good check",
            ),
            GateTest::Compare(_) if safety.has_enough_requests() => {
                needs(safety.periods_needed(), "check")
            }
            GateTest::Compare(compare) => match run.evidence.requests_needed(compare.margin.0) {
                Some(requests) => format!(
                    "the new revision needs about {} more requests",
                    count(roughly(requests))
                ),
                None if run.has_seen_no_fault() => {
                    "both revisions have too many bad requests to be told apart yet".to_owned()
                }
                None => "at these rates it will not pass".to_owned(),
            },
        })
    }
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

/// Such as `10,870`.
fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// A value with at most six significant digits.
pub(super) fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    format!("{rounded:?}").trim_end_matches(".0").to_owned()
}

impl StepsRun {
    /// What each gate that counts is waiting for.
    pub fn why_analysis_is_open(&self) -> String {
        let of_gate = |run: &GateRun| {
            let why = self.gates.as_ref()?.why_undecided(run)?;
            let findings = run.findings().map(|it| format!("{it}, and "));
            Some(format!(
                "{}: {}{why}",
                run.gate.name,
                findings.unwrap_or_default()
            ))
        };
        let reasons: Vec<_> = self.counting_gates().filter_map(of_gate).collect();
        match self.counting_gates().next() {
            None => "no gate counts at this weight".to_owned(),
            Some(_) if reasons.is_empty() => "every gate has passed since".to_owned(),
            Some(_) => reasons.join("; "),
        }
    }

    /// The gates that have measured nothing, once the steps are over.
    pub fn blind_gates(&self) -> impl Iterator<Item = &str> {
        let is_over = self.current().is_none() && self.skipped_from.is_none();
        let gates = self
            .gates
            .iter()
            .filter(move |_| is_over)
            .flat_map(|it| &it.gates);
        gates
            .filter(|run| run.findings().is_none())
            .map(|run| run.gate.name.as_str())
    }

    /// Names the first gate that has had no data for several checks, and why.
    pub fn lack_of_data(&self) -> Option<String> {
        self.counting_gates().find_map(|run| {
            let no_data = run.no_data.as_ref()?;
            let (name, cause) = (&run.gate.name, text::quote(&no_data.cause));
            (no_data.checks >= WARN_AFTER_CHECKS)
                .then(|| format!("the gate {name} has no data: {cause}"))
        })
    }
}
