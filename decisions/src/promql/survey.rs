//! Queries about series rather than their values: which exist, and when their samples have come.

use promql_parser::label::{Labels, METRIC_NAME, MatchOp, Matcher};

use super::expression::Selector;
use super::scope::{Confined, Scope, tagged};

/// In the reply to `arrivals`, the label that holds the second of some series' newest sample.
pub const NEWEST: &str = "newest";
/// In the same reply, the tag of the seconds between samples.
pub const SPACING: &str = "spacing";
/// In the same reply, the tag of how often one pod may be scraped.
pub const COPIES: &str = "copies";
/// This many series are enough to show a metric's labels, or a label's values.
pub const EXAMPLES: usize = 20;

/// Something that a selector takes for granted: a metric, or one of its labels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub metric: String,
    pub label: Option<String>,
    /// For a label: the selector asks only whether it is there, as `error_type!=""` does.
    pub may_be_absent: bool,
}

/// A matcher that names some values of a label, to pick them or to leave them out.
pub struct Choice<'a> {
    metric: &'a str,
    matcher: &'a Matcher,
}

impl Choice<'_> {
    pub fn label(&self) -> &str {
        &self.matcher.name
    }

    /// Such as `code=~"5.."`, also for a matcher that leaves those values out.
    pub fn named(&self) -> Matcher {
        let op = match &self.matcher.op {
            MatchOp::Equal | MatchOp::NotEqual => MatchOp::Equal,
            MatchOp::Re(regex) | MatchOp::NotRe(regex) => MatchOp::Re(regex.clone()),
        };
        Matcher::new(op, &self.matcher.name, &self.matcher.value)
    }
}

pub fn needs(selector: &Selector) -> impl Iterator<Item = Need> {
    let need = |matcher: Option<&Matcher>| Need {
        metric: selector.metric.clone(),
        label: matcher.map(|it| it.name.clone()),
        may_be_absent: matcher.is_some_and(|it| matches!(&*it.value, "" | ".+")),
    };
    let matchers = [None].into_iter().chain(label_matchers(selector).map(Some));
    matchers.map(need)
}

pub fn choices(selector: &Selector) -> impl Iterator<Item = Choice<'_>> {
    let matchers = label_matchers(selector).filter(|it| !it.value.is_empty());
    matchers.map(|matcher| Choice {
        metric: &selector.metric,
        matcher,
    })
}

fn label_matchers(selector: &Selector) -> impl Iterator<Item = &Matcher> {
    let matchers = selector.parsed.matchers.matchers.iter();
    matchers.filter(|it| it.name != METRIC_NAME)
}

/// Gives a series for each need that is met. Its tag is the need's position in `needs`.
pub fn inventory(scope: &Scope, needs: &[Need]) -> Result<Confined, String> {
    let mut parts = vec![];
    for (position, need) in needs.iter().enumerate() {
        let mut series = scope.select(&Selector::whole(&need.metric))?;
        let is_present = |label: &String| Matcher::new(MatchOp::NotEqual, label, "");
        let matchers = &mut series.matchers.matchers;
        matchers.extend(need.label.as_ref().map(is_present));
        parts.push(tagged(&format!("count({series})"), &position.to_string()));
    }
    scope.prove(parts.join(" or "))
}

/// A few series of a metric, with all their labels.
pub fn examples(scope: &Scope, metric: &str) -> Result<Confined, String> {
    let series = scope.select(&Selector::whole(metric))?;
    scope.prove(format!("topk({EXAMPLES}, timestamp({series}))"))
}

/// Empty if some series has a value that the choice names. Otherwise, a series for each of the
/// commonest values that its label does have.
pub fn values_unless_named(scope: &Scope, choice: &Choice) -> Result<Confined, String> {
    let all = scope.select(&Selector::whole(choice.metric))?;
    let mut named = all.clone();
    named.matchers.matchers.push(choice.named());
    let label = Labels::new(vec![choice.label()]);
    scope.prove(format!(
        "topk({EXAMPLES}, count by ({label}) ({all})) unless on () count({named})"
    ))
}

/// Gives [`NEWEST`], [`SPACING`] and [`COPIES`], or nothing if the selector has no series.
pub fn arrivals(scope: &Scope, selector: &Selector) -> Result<Confined, String> {
    let series = scope.select(selector)?;
    // A failed scrape makes one gap longer, so the shortest gap is the scrape interval.
    let shortest_gap = |range: &str, step: &str| {
        let gap = format!("timestamp({series}) - timestamp({series} offset {step}) > 0");
        format!("min_over_time(({gap})[{range}:{step}])")
    };
    // Small steps are costly, so they are taken only as far as large ones would skip samples.
    let gaps = [shortest_gap("10s", "1s"), shortest_gap("5m", "10s")].join(" or ");
    scope.prove(format!(
        "count_values(\"{NEWEST}\", ceil(timestamp({series}))) or {} or {}",
        tagged(&format!("max(({gaps}) and {series})"), SPACING),
        tagged(&scope.labels.most_copies(&series), COPIES),
    ))
}
