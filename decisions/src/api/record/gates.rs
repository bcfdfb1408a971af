//! What is recorded about a policy's gates. It is all that a new leader needs to carry on.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::api::{Gate, GateTest, MAX_GATES, Real, Span, ThresholdScope, Time, Weight, is_default};
use crate::text;

/// The gates as they were when an attempt's first step began, and what each has found since.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GatesRun {
    pub interval: Span,
    pub warm_up: Span,
    /// When the last check ended. The next is due an interval later.
    pub checked_at: Time,
    /// The end of the warm-up that follows the first weight. A comparison judges no earlier sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compared_from: Option<Time>,
    #[serde(deserialize_with = "at_most_max_gates")]
    pub gates: Vec<GateRun>,
}

/// Each gate costs queries, and anyone who may edit the revision can write this record.
fn at_most_max_gates<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<GateRun>, D::Error> {
    let gates = Vec::deserialize(from)?;
    if gates.len() > MAX_GATES {
        return Err(serde::de::Error::custom("there are too many gates"));
    }
    Ok(gates)
}

impl GatesRun {
    pub fn counting_at(&self, weight: Weight) -> impl Iterator<Item = &GateRun> {
        self.gates
            .iter()
            .filter(move |run| run.gate.counts_at(weight))
    }

    pub fn comparisons(&self) -> usize {
        let gates = self.gates.iter();
        gates.filter(|run| run.gate.is_comparison()).count()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GateRun {
    pub gate: Gate,
    /// Where the next period begins. It is written together with the result of the period before,
    /// so that no sample is lost or judged twice.
    pub counted_until: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub evidence: Evidence,
    /// For `compare`: a revision that had no requests in the last period.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quiet: Option<Side>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub streak: CheckStreak,
    /// Present while the last check has told nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_data: Option<NoData>,
}

impl GateRun {
    pub fn is_about_pods(&self) -> bool {
        match &self.gate.test {
            GateTest::Compare(_) => true,
            GateTest::Threshold(threshold) => threshold.scope == ThresholdScope::NewPods,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    New,
    Old,
}

/// The state of a `compare` gate's sequential test. See [`crate::core::gates::sequential`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Evidence {
    /// The periods in which both revisions had requests.
    pub periods: u32,
    pub new: Tally,
    pub old: Tally,
    /// For each of several ratios, the evidence that the new revision is so many times as bad.
    pub harm: [Real; 5],
    /// It starts again at each analysis and each timed pause.
    pub safety: Safety,
}

/// The evidence that the new revision is within the margin.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Safety {
    pub periods: u32,
    pub new: Tally,
    pub old: Tally,
    /// For each of several stakes, the logarithm of the evidence.
    pub logs: [Real; 4],
    pub is_shown: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tally {
    pub bad: u64,
    pub total: u64,
}

impl Tally {
    pub fn percent_bad(self) -> f64 {
        100. * self.bad as f64 / self.total.max(1) as f64
    }

    pub fn plus(self, other: Tally) -> Tally {
        Tally {
            bad: self.bad.saturating_add(other.bad),
            total: self.total.saturating_add(other.total),
        }
    }
}

/// The latest checks of a `threshold` gate. At most one of the counts is above 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckStreak {
    pub good: u32,
    pub bad: u32,
    /// The last result. It is text, as Prometheus gives it, because JSON has no infinity.
    pub value: Option<String>,
    /// While `bad` is above 0: the end of the last period that added to it.
    #[serde(rename = "lastBad", skip_serializing_if = "Option::is_none")]
    pub last_bad: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NoData {
    pub cause: String,
    /// Absent if Prometheus was not asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// How many checks in a row have told nothing.
    #[serde(default)]
    pub checks: u32,
    /// The cause was found in a period's samples, so it stands until the next period has ended.
    #[serde(default, rename = "isOfPeriod", skip_serializing_if = "is_default")]
    pub is_of_period: bool,
}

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

/// The daemon's answer to `rolloutd gates`: the annotation `rolloutd.dev/gate-trial`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// Why no gate was tried.
    pub refusal: Option<String>,
    pub gates: Vec<TriedGate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriedGate {
    pub name: String,
    pub result: TrialResult,
    pub message: String,
    pub queries: Vec<Exchange>,
    /// What may be mistaken in the gate, or could be done better.
    #[serde(default)]
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "camelCase")]
pub enum TrialResult {
    #[strum(to_string = "works")]
    Works,
    #[strum(to_string = "is out of bounds")]
    OutOfBounds,
    #[strum(to_string = "has no data")]
    NoData,
}

/// A query as it was sent to Prometheus, and the reply in a few words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub purpose: String,
    pub query: String,
    pub reply: String,
}

/// How much of a query is kept in a revision's record, in bytes.
const KEPT_OF_QUERY: usize = 600;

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
        write!(f, " of {}", text::with_commas(self.total))
    }
}
