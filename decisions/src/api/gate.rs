//! A gate of a policy. Doc comments on the types that end in `Fields`, and on [`Threshold`], are
//! what `kubectl explain` prints.

use ordered_float::OrderedFloat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FULL_WEIGHT, Weight, is_default};
use crate::promql::{Counter, Expression, MAX_QUERY};

pub const GATE_HAS_ONE_TEST: &str = "needs exactly one of compare and threshold";
pub const COMPARE_HAS_ONE_PART: &str = "needs exactly one of bad and good";
pub const THRESHOLD_HAS_BOUNDS: &str = "needs a min or a max, and min may not be above max";
pub const MARGIN_IN_RANGE: &str = "margin must be from 0.01 to 50";

pub const MAX_GATES: usize = 10;
const DEFAULT_FAILURE_LIMIT: u32 = 3;

/// A number that can be compared and hashed, as the records that hold it are.
pub type Real = OrderedFloat<f64>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "GateFields", into = "GateFields")]
#[schemars(with = "GateFields")]
pub struct Gate {
    pub name: String,
    pub test: GateTest,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GateTest {
    Compare(Compare),
    Threshold(Threshold),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "CompareFields", into = "CompareFields")]
#[schemars(with = "CompareFields")]
pub struct Compare {
    /// The selector of some of the requests that `total` counts.
    pub part: String,
    pub part_is: Part,
    pub total: String,
    /// In percentage points.
    pub margin: Real,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Bad,
    Good,
}

/// Fails when a query's result stays out of bounds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Threshold {
    /// PromQL. If it gives several series, each has to be within bounds.
    #[schemars(length(min = 1, max = MAX_QUERY))]
    pub query: String,
    /// The lowest value that is good.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>")]
    pub min: Option<Real>,
    /// The highest value that is good.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>")]
    pub max: Option<Real>,
    /// So many bad checks in a row fail the rollout, and so many good ones pass an analysis.
    /// Defaults to 3.
    #[serde(default = "default_failure_limit")]
    #[schemars(range(min = 1))]
    pub failure_limit: u32,
    /// Whose series the query sees: NewPods, which is the default, or the whole Namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scope: ThresholdScope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum ThresholdScope {
    #[default]
    NewPods,
    Namespace,
}

fn default_failure_limit() -> u32 {
    DEFAULT_FAILURE_LIMIT
}

fn default_margin() -> Real {
    OrderedFloat(1.)
}

impl Gate {
    /// Whether it is checked at this weight. A comparison needs requests on both sides.
    pub fn counts_at(&self, weight: Weight) -> bool {
        !self.is_comparison() || (1..FULL_WEIGHT).contains(&weight)
    }

    pub fn is_comparison(&self) -> bool {
        matches!(self.test, GateTest::Compare(_))
    }

    /// Says what is wrong with its PromQL, which the API server cannot judge.
    pub fn check(&self) -> Result<(), String> {
        let name = crate::text::quote(&self.name);
        let fault = |field: &str, why| format!("{field} in the gate {name:?} is refused: {why}");
        match &self.test {
            GateTest::Compare(compare) => {
                let field = format!("compare.{}", compare.part_is);
                Counter::parse(&compare.part).map_err(|why| fault(&field, why))?;
                Counter::parse(&compare.total).map_err(|why| fault("compare.total", why))?;
            }
            GateTest::Threshold(threshold) => {
                Expression::parse(&threshold.query).map_err(|why| fault("threshold.query", why))?;
            }
        }
        Ok(())
    }

    /// For a threshold on a ratio of two counters: a sentence that offers the same as a `compare`.
    pub fn advice(&self) -> Option<String> {
        let GateTest::Threshold(threshold) = &self.test else {
            return None;
        };
        // A comparison reads only series of the two revisions' pods.
        if threshold.scope != ThresholdScope::NewPods {
            return None;
        }
        let ratio = crate::promql::ratio::as_ratio(&Expression::parse(&threshold.query).ok()?)?;
        let part_is = match (threshold.min, threshold.max, ratio.is_inverted) {
            (None, Some(_), false) | (Some(_), None, true) => Part::Bad,
            (Some(_), None, false) | (None, Some(_), true) => Part::Good,
            _ => return None,
        };
        let quoted = |selector: &str| format!("'{}'", selector.replace('\'', "''"));
        Some(format!(
            "A comparison judges this ratio better, as it allows for chance and for faults that \
             the old revision has too: compare: {{{part_is}: {}, total: {}}}",
            quoted(&ratio.part),
            quoted(&ratio.total)
        ))
    }
}

impl Threshold {
    /// How far `value` is outside the bounds. It is 0 or less for a value within them.
    pub fn excess(&self, value: f64) -> f64 {
        let below = self.min.map_or(f64::MIN, |min| min.0 - value);
        let above = self.max.map_or(f64::MIN, |max| value - max.0);
        below.max(above)
    }

    fn has_bounds(&self) -> bool {
        match (self.min, self.max) {
            (Some(min), Some(max)) => min <= max,
            (min, max) => min.or(max).is_some(),
        }
    }

    /// Such as `max 100`.
    pub fn bounds(&self) -> String {
        let min = self.min.map(|min| format!("min {min}"));
        let max = self.max.map(|max| format!("max {max}"));
        min.into_iter().chain(max).collect::<Vec<_>>().join(" and ")
    }
}

/// A name, and one of compare and threshold.
#[derive(Serialize, Deserialize, JsonSchema)]
struct GateFields {
    /// What status, events and metrics call the gate.
    #[schemars(length(max = 40), regex(pattern = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    compare: Option<Compare>,
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold: Option<Threshold>,
}

/// Fails when the new revision has a clearly larger share of bad requests than the old one.
#[derive(Serialize, Deserialize, JsonSchema)]
struct CompareFields {
    /// A counter of the bad requests, such as http_requests_total{code=~"5.."}.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_QUERY))]
    bad: Option<String>,
    /// In place of bad: a counter of the good requests, such as a histogram's bucket, or
    /// histogram_fraction(0, 0.5, NAME) for a native histogram.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_QUERY))]
    good: Option<String>,
    /// A counter of all the requests. rolloutd adds the matchers for the namespace and the pods.
    /// For a native histogram, write histogram_count(NAME).
    #[schemars(length(min = 1, max = MAX_QUERY))]
    total: String,
    /// An analysis passes once the new revision is shown to be worse by less than this many
    /// percentage points. A wider margin needs fewer requests. Defaults to 1.
    #[serde(default = "default_margin")]
    #[schemars(with = "f64", range(min = 0.01, max = 50))]
    margin: Real,
}

impl TryFrom<GateFields> for Gate {
    type Error = &'static str;

    fn try_from(fields: GateFields) -> Result<Gate, Self::Error> {
        let test = match (fields.compare, fields.threshold) {
            (Some(compare), None) => GateTest::Compare(compare),
            (None, Some(threshold)) if threshold.has_bounds() => GateTest::Threshold(threshold),
            (None, Some(_)) => return Err(THRESHOLD_HAS_BOUNDS),
            _ => return Err(GATE_HAS_ONE_TEST),
        };
        // A revision's copy of a gate has not been through the CRD's schema.
        let name = crate::text::line(&fields.name, 40);
        Ok(Gate { name, test })
    }
}

impl From<Gate> for GateFields {
    fn from(Gate { name, test }: Gate) -> GateFields {
        let (compare, threshold) = match test {
            GateTest::Compare(compare) => (Some(compare), None),
            GateTest::Threshold(threshold) => (None, Some(threshold)),
        };
        GateFields {
            name,
            compare,
            threshold,
        }
    }
}

impl TryFrom<CompareFields> for Compare {
    type Error = &'static str;

    fn try_from(fields: CompareFields) -> Result<Compare, Self::Error> {
        let (part, part_is) = match (fields.bad, fields.good) {
            (Some(bad), None) => (bad, Part::Bad),
            (None, Some(good)) => (good, Part::Good),
            _ => return Err(COMPARE_HAS_ONE_PART),
        };
        if !(0.01..=50.).contains(&fields.margin.0) {
            return Err(MARGIN_IN_RANGE);
        }
        Ok(Compare {
            part,
            part_is,
            total: fields.total,
            margin: fields.margin,
        })
    }
}

impl From<Compare> for CompareFields {
    fn from(compare: Compare) -> CompareFields {
        let (bad, good) = match compare.part_is {
            Part::Bad => (Some(compare.part), None),
            Part::Good => (None, Some(compare.part)),
        };
        CompareFields {
            bad,
            good,
            total: compare.total,
            margin: compare.margin,
        }
    }
}
