//! A tenant's query, once it has been parsed.

use std::collections::BTreeSet;

use promql_parser::label::{METRIC_NAME, MatchOp, Matcher, Matchers};
use promql_parser::parser::value::ValueType;
use promql_parser::parser::{Expr, VectorSelector};

use super::{parse::parse_tenants, tree::selectors_in};

/// Each metric costs a request at every check, to see how its samples arrive.
const MAX_METRICS: usize = 8;

/// A selector of a tenant's query. It names one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub(super) parsed: VectorSelector,
    pub metric: String,
}

impl Selector {
    pub(super) fn of(parsed: &VectorSelector) -> Result<Selector, String> {
        let mut matchers = parsed.matchers.matchers.iter();
        let by_label = matchers.find(|it| it.name == METRIC_NAME && it.op == MatchOp::Equal);
        let name = parsed.name.as_ref().or(by_label.map(|it| &it.value));
        let name = name.filter(|name| !name.is_empty());
        Ok(Selector {
            metric: name.ok_or("each selector must name one metric")?.clone(),
            parsed: parsed.clone(),
        })
    }

    /// All series of a metric.
    pub fn whole(metric: &str) -> Selector {
        let name = Matcher::new(MatchOp::Equal, METRIC_NAME, metric);
        Selector {
            parsed: VectorSelector::new(None, Matchers::one(name)),
            metric: metric.to_owned(),
        }
    }
}

/// The query of a `threshold` gate.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub(super) tree: Expr,
    pub selectors: Vec<Selector>,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Expression, String> {
        let mut tree = parse_tenants(text)?;
        if !matches!(tree.value_type(), ValueType::Vector | ValueType::Scalar) {
            return Err("it must give numbers, and not a range of samples or a string".to_owned());
        }
        let selectors = selectors_in(&mut tree)?.into_iter();
        let selectors = selectors.map(|it| Selector::of(it));
        let selectors = selectors.collect::<Result<_, _>>()?;
        let expression = Expression { tree, selectors };
        match expression.metrics().len() {
            0 => Err("it reads no metric".to_owned()),
            1..=MAX_METRICS => Ok(expression),
            _ => Err(format!("it reads more than {MAX_METRICS} metrics")),
        }
    }

    pub fn metrics(&self) -> BTreeSet<&str> {
        self.selectors.iter().map(|it| it.metric.as_str()).collect()
    }
}
