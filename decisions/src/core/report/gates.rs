//! How each gate of a rollout stands.

use serde::Serialize;

use crate::api::{GateRun, GateTest, GatesRun, StepsRun, Tally};
use crate::core::gates::{self, GateVerdict};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GateReport {
    pub name: String,
    /// Whether it is checked at the rollout's present weight.
    pub counts: bool,
    pub verdict: GateVerdict,
    /// What has been measured, in words.
    pub findings: Option<String>,
    /// For `compare`: the requests that have been counted since the first weight.
    pub new: Option<Tally>,
    pub old: Option<Tally>,
    /// How near it is to failing the rollout, from 0 to 1.
    pub to_failing: f64,
    /// How near it is to passing an analysis, from 0 to 1.
    pub to_passing: f64,
    pub why_undecided: Option<String>,
    /// Whether one of the revisions had no requests in the last period.
    #[serde(skip)]
    pub is_quiet: bool,
    /// The query that has no data.
    pub query: Option<String>,
}

impl GateReport {
    pub fn of_all(steps: &StepsRun) -> Vec<GateReport> {
        let Some(gates) = &steps.gates else {
            return vec![];
        };
        let report = |run| GateReport::of(gates, run, steps);
        gates.gates.iter().map(report).collect()
    }

    fn of(gates: &GatesRun, run: &GateRun, steps: &StepsRun) -> GateReport {
        let (evidence, counts) = (&run.evidence, run.gate.counts_at(steps.weight));
        let (to_failing, to_passing) = match &run.gate.test {
            GateTest::Compare(_) => (
                gates::nearness_to_failing(evidence, gates.comparisons()),
                gates::nearness_to_passing(&evidence.safety),
            ),
            GateTest::Threshold(threshold) => {
                let limit = f64::from(threshold.failure_limit.max(1));
                let share = |checks| (f64::from(checks) / limit).min(1.);
                (share(run.streak.bad), share(run.streak.good))
            }
        };
        let query = run.no_data.as_ref().and_then(|it| it.query.as_ref());
        GateReport {
            name: run.gate.name.clone(),
            counts,
            verdict: gates::verdict(gates, run),
            findings: gates::findings(run),
            new: run.gate.is_comparison().then_some(evidence.new),
            old: run.gate.is_comparison().then_some(evidence.old),
            to_failing,
            to_passing,
            why_undecided: gates::why_undecided(gates, run).filter(|_| counts),
            is_quiet: run.quiet.is_some(),
            query: query
                .filter(|_| counts)
                .map(|query| text::line(query, text::MESSAGE)),
        }
    }
}
