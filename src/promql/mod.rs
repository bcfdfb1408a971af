//! Turns a tenant's PromQL into queries that can read only the tenant's namespace.
//!
//! The daemon may read every series in Prometheus, and a tenant may not. So a tenant's text is
//! never sent. It is parsed, each selector in the tree gets a matcher for the namespace, and the
//! tree is printed. A [`Confined`] query has been parsed once more after that, to prove it.

mod copies;
mod counter;
mod parse;
mod pattern;
mod ranges;
mod ratio;
pub mod survey;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;

pub use counter::{Counter, Growth};
use parse::{parse, parse_tenants};
use promql_parser::label::{METRIC_NAME, MatchOp, Matcher};
use promql_parser::parser::value::ValueType;
use promql_parser::parser::{Expr, VectorSelector};
use regex::Regex;

/// Where one query asks for several numbers, this label of the reply says which is which.
pub const TAG: &str = "is";
/// In bytes.
pub const MAX_QUERY: usize = 1000;
/// Each metric costs a request at every check, to see how its samples arrive.
const MAX_METRICS: usize = 8;

/// What Prometheus calls the labels that say where a series comes from.
#[derive(Clone, Debug)]
pub struct LabelNames {
    pub namespace: String,
    pub pod: String,
}

/// The series that a query may read.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub labels: &'a LabelNames,
    pub namespace: &'a str,
    /// `None` stands for the whole namespace.
    pub pods: Option<&'a [String]>,
    /// Whether some pod is scraped more than once, so that a query has to leave the copies out.
    pub has_copies: bool,
}

/// A query in which every selector has the matcher for one namespace. Only a [`Scope`] makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confined(String);

impl fmt::Display for Confined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A selector of a tenant's query. It names one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    parsed: VectorSelector,
    pub metric: String,
}

impl Selector {
    fn of(parsed: &VectorSelector) -> Result<Selector, String> {
        let mut matchers = parsed.matchers.matchers.iter();
        let by_label = matchers.find(|it| it.name == METRIC_NAME && it.op == MatchOp::Equal);
        let name = parsed.name.as_ref().or(by_label.map(|it| &it.value));
        let name = name.filter(|name| !name.is_empty());
        Ok(Selector {
            metric: name.ok_or("each selector must name one metric")?.clone(),
            parsed: parsed.clone(),
        })
    }
}

/// The query of a `threshold` gate.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    tree: Expr,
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

impl Scope<'_> {
    pub fn confine(&self, expression: &Expression) -> Result<Confined, String> {
        let mut tree = expression.tree.clone();
        // Series that come from no pod can differ in their job alone, and be no copies.
        if self.has_copies && self.pods.is_some() {
            self.leave_out_copies(&mut tree)?;
        }
        let added = self.matchers()?;
        for selector in selectors_in(&mut tree)? {
            selector.matchers.matchers.extend_from_slice(&added);
        }
        self.prove(tree.to_string())
    }

    fn select(&self, selector: &Selector) -> Result<VectorSelector, String> {
        let mut selector = selector.parsed.clone();
        selector.matchers.matchers.extend(self.matchers()?);
        Ok(selector)
    }

    fn of_namespace(&self) -> Matcher {
        Matcher::new(MatchOp::Equal, &self.labels.namespace, self.namespace)
    }

    /// A series has to satisfy all of a selector's matchers, so a tenant's own cannot undo these.
    fn matchers(&self) -> Result<Vec<Matcher>, String> {
        let mut matchers = vec![self.of_namespace()];
        if let Some(pods) = self.pods {
            // Of the characters in a pod's name, only the dot means something in a pattern.
            let pattern = pods.join("|").replace('.', "[.]");
            let regex = Regex::new(&pattern).map_err(|_| "its pods cannot be named")?;
            let name = &self.labels.pod;
            matchers.push(Matcher::new(MatchOp::Re(regex), name, &pattern));
        }
        Ok(matchers)
    }

    fn prove(&self, query: String) -> Result<Confined, String> {
        let (mut tree, wanted) = (parse(&query)?, self.of_namespace());
        let is_confined = |it: &&mut VectorSelector| it.matchers.matchers.contains(&wanted);
        let selectors = selectors_in(&mut tree)?;
        if !selectors.iter().all(is_confined) {
            return Err("it cannot be confined to the namespace".to_owned());
        }
        // Such a selector would match nothing, and the tenant might take that for a result.
        let excludes_own = |it: &Matcher| it.name == wanted.name && !it.is_match(self.namespace);
        if selectors
            .iter()
            .flat_map(|it| &it.matchers.matchers)
            .any(excludes_own)
        {
            return Err("a gate can read only its own namespace".to_owned());
        }
        Ok(Confined(query))
    }
}

/// `query`, which gives one number, with `tag` in the label [`TAG`].
fn tagged(query: &str, tag: &str) -> String {
    format!(r#"label_replace({query}, "{TAG}", "{tag}", "", "")"#)
}

/// The parser's own visitor is not used, because it skips the first argument of `topk` and its like.
fn children(node: &mut Expr) -> Vec<&mut Expr> {
    match node {
        Expr::Aggregate(aggregate) => {
            let parameter = aggregate.param.as_deref_mut().into_iter();
            parameter.chain([&mut *aggregate.expr]).collect()
        }
        Expr::Unary(unary) => vec![&mut unary.expr],
        Expr::Binary(binary) => vec![&mut binary.lhs, &mut binary.rhs],
        Expr::Paren(paren) => vec![&mut paren.expr],
        Expr::Subquery(subquery) => vec![&mut subquery.expr],
        Expr::Call(call) => call.args.args.iter_mut().map(Box::as_mut).collect(),
        Expr::VectorSelector(_)
        | Expr::MatrixSelector(_)
        | Expr::NumberLiteral(_)
        | Expr::StringLiteral(_)
        | Expr::Extension(_) => vec![],
    }
}

/// Every selector in a tree, or an error if the tree can read series in any other way.
fn selectors_in(tree: &mut Expr) -> Result<Vec<&mut VectorSelector>, String> {
    let (mut selectors, mut unvisited) = (vec![], vec![tree]);
    while let Some(node) = unvisited.pop() {
        if matches!(node, Expr::Call(call) if call.func.name == "info") {
            return Err("info() reads series that the query does not name".to_owned());
        }
        match node {
            Expr::VectorSelector(selector) => selectors.push(selector),
            Expr::MatrixSelector(range) => selectors.push(&mut range.vs),
            Expr::Extension(_) => return Err("it is not plain PromQL".to_owned()),
            _ => unvisited.extend(children(node)),
        }
    }
    // VictoriaMetrics has this, and a matcher that is added would hold for one side only.
    if selectors
        .iter()
        .any(|it| !it.matchers.or_matchers.is_empty())
    {
        return Err("`or` inside a selector's braces is not PromQL".to_owned());
    }
    Ok(selectors)
}
