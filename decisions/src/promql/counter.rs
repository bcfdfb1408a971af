//! The counters of a `compare` gate, and the one query that gives how much each has grown.

use promql_parser::parser::{Expr, VectorSelector};

use super::scope::{Confined, Scope, tagged};
use super::{expression::Selector, parse::parse_tenants};

const NOT_A_COUNTER: &str = "it must be a counter's name and labels, with no range or offset, as in \
    http_requests_total{code=\"500\"}, or histogram_count or histogram_fraction of a native histogram";

/// One field of a `compare` gate, such as `http_requests_total{code=~"5.."}`.
#[derive(Clone, Debug)]
pub struct Counter {
    pub selector: Selector,
    counts: Counts,
}

#[derive(Clone, Debug)]
enum Counts {
    Value,
    /// All observations of a native histogram.
    Observations,
    /// Those between two bounds, which are numbers as PromQL writes them.
    ObservationsBetween(String, String),
}

/// One of the numbers that `growths` asks for.
pub struct Growth<'a> {
    /// The reply has this in its label [`super::TAG`].
    pub tag: String,
    pub scope: Scope<'a>,
    pub counter: &'a Counter,
    pub total: &'a Counter,
}

impl Counter {
    pub fn parse(text: &str) -> Result<Counter, String> {
        let tree = parse_tenants(text)?;
        let (name, arguments) = match &tree {
            Expr::Call(call) => (
                call.func.name,
                call.args.args.iter().map(Box::as_ref).collect(),
            ),
            other => ("", vec![other]),
        };
        let (counts, selector) = match (name, &arguments[..]) {
            ("", [Expr::VectorSelector(it)]) => (Counts::Value, it),
            ("histogram_count", [Expr::VectorSelector(it)]) => (Counts::Observations, it),
            (
                "histogram_fraction",
                [
                    Expr::NumberLiteral(lower),
                    Expr::NumberLiteral(upper),
                    Expr::VectorSelector(it),
                ],
            ) => {
                if lower.val.partial_cmp(&upper.val) != Some(std::cmp::Ordering::Less) {
                    return Err("its first bound must be below its second".to_owned());
                }
                let counts = Counts::ObservationsBetween(lower.to_string(), upper.to_string());
                (counts, it)
            }
            _ => return Err(NOT_A_COUNTER.to_owned()),
        };
        if selector.offset.is_some() || selector.at.is_some() {
            return Err(NOT_A_COUNTER.to_owned());
        }
        let selector = Selector::of(selector)?;
        Ok(Counter { selector, counts })
    }

    /// The count of each of `series`.
    fn value(&self, series: &str) -> String {
        match &self.counts {
            Counts::Value => series.to_owned(),
            Counts::Observations => format!("histogram_count({series})"),
            // The fraction of an empty histogram is NaN, which the comparison leaves out.
            Counts::ObservationsBetween(lower, upper) => format!(
                "(histogram_count({series}) * histogram_fraction({lower}, {upper}, {series}) >= 0)"
            ),
        }
    }

    /// The growth of each series that was there at both times, and has not been reset.
    fn difference(&self, series: &VectorSelector, seconds: i64) -> String {
        let (now, then) = (series.to_string(), format!("{series} offset {seconds}s"));
        let difference = format!("{} - {}", self.value(&now), self.value(&then));
        match self.counts {
            Counts::Value | Counts::Observations => format!("{difference} >= 0"),
            // A fraction is an estimate, which can fall a little although nothing was reset.
            Counts::ObservationsBetween(..) => format!(
                "clamp_min({difference}, 0) and histogram_count({now}) >= histogram_count({then})"
            ),
        }
    }
}

impl Growth<'_> {
    /// `increase()` would extrapolate, and would miss the first count of a new series, which is how
    /// a release's first errors appear. This subtracts one period's last sample from the next
    /// one's, so no request is counted twice. A series that was reset, or is new, counts in full,
    /// but only if its pod had some series of `total` when the period began. Otherwise one failed
    /// scrape would pass a pod's whole life off as one period.
    fn written(&self, seconds: i64) -> Result<String, String> {
        let series = self.scope.select(&self.counter.selector)?;
        let total = self.scope.select(&self.total.selector)?;
        let difference = self.counter.difference(&series, seconds);
        let value = self.counter.value(&series.to_string());
        let scrape = self.scope.labels.labels_of_a_scrape();
        let mut growth =
            format!("({difference}) or ({value} and on ({scrape}) {total} offset {seconds}s)");
        if self.scope.has_copies {
            growth = self.scope.labels.without_copies(growth, &series);
        }
        Ok(tagged(&format!("sum({growth})"), &self.tag))
    }
}

/// By how much each counter has grown in the last so many seconds. It is one query, because two
/// might be answered by two replicas of Prometheus, which have scraped at different moments.
pub fn growths(scope: Scope, growths: &[Growth], seconds: i64) -> Result<Confined, String> {
    let parts = growths.iter().map(|growth| growth.written(seconds));
    scope.prove(parts.collect::<Result<Vec<_>, _>>()?.join(" or "))
}
