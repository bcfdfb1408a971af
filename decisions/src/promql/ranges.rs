//! How far into the past a threshold's query reads, and how to keep it from reading further.

use chrono::TimeDelta;
use promql_parser::parser::{Expr, Offset, SubqueryExpr};

use super::{expression::Expression, tree::children};

/// A subquery without a step has Prometheus' `evaluation_interval`, and this is its default.
const DEFAULT_STEP: TimeDelta = TimeDelta::minutes(1);
/// Longer times are taken for this one, so that no sum of them overflows.
const LONGEST: TimeDelta = TimeDelta::days(36_500);

/// How much of the past it needs to give a result, if samples are `spacing` apart.
pub fn least_reach(expression: &Expression, spacing: TimeDelta) -> TimeDelta {
    let mut tree = expression.tree.clone();
    shorten(&mut tree, TimeDelta::zero(), spacing, false)
}

/// The same query with its ranges shortened, so that it reads only the last `reach`. No range
/// becomes too short to give a result.
pub fn within(expression: &Expression, reach: TimeDelta, spacing: TimeDelta) -> Expression {
    let mut shortened = expression.clone();
    shorten(&mut shortened.tree, reach, spacing, false);
    shortened
}

pub fn shortest_range(expression: &Expression) -> Option<TimeDelta> {
    let mut tree = expression.tree.clone();
    let (mut ranges, mut unvisited) = (vec![], vec![&mut tree]);
    while let Some(node) = unvisited.pop() {
        if let Expr::MatrixSelector(selector) = node {
            ranges.push(delta(TimeDelta::from_std(selector.range)));
        }
        unvisited.extend(children(node));
    }
    ranges.into_iter().min()
}

/// Returns how far `node` then reads.
///
/// `rate()` and its like judge the differences between samples, so their first sample is only a
/// starting point. `max_over_time()` and its like judge each sample, and get one sample less.
fn shorten(node: &mut Expr, reach: TimeDelta, spacing: TimeDelta, judges_each: bool) -> TimeDelta {
    match node {
        Expr::VectorSelector(selector) => offset(&selector.offset) + spacing,
        Expr::MatrixSelector(selector) => {
            let offset = offset(&selector.vs.offset);
            let spare = if judges_each {
                spacing
            } else {
                TimeDelta::zero()
            };
            let room = (reach - offset).max(spacing * 2) - spare;
            let range = delta(TimeDelta::from_std(selector.range)).min(room);
            selector.range = range.to_std().unwrap_or(selector.range);
            offset + range + spare
        }
        Expr::Subquery(subquery) => shorten_subquery(subquery, reach, spacing),
        _ => {
            let judges_each = match node {
                Expr::Call(call) => call.func.name.ends_with("_over_time"),
                _ => judges_each,
            };
            let mut furthest = TimeDelta::zero();
            for child in children(node) {
                furthest = furthest.max(shorten(child, reach, spacing, judges_each));
            }
            furthest
        }
    }
}

/// The ranges inside it come first, and its own range gets the room that they leave.
fn shorten_subquery(
    subquery: &mut SubqueryExpr,
    reach: TimeDelta,
    spacing: TimeDelta,
) -> TimeDelta {
    let written = delta(TimeDelta::from_std(subquery.range));
    let step = subquery.step.map(|step| delta(TimeDelta::from_std(step)));
    let least = written.min(step.unwrap_or(DEFAULT_STEP).max(spacing) * 2);
    let offset = offset(&subquery.offset);
    let inside = shorten(&mut subquery.expr, reach - offset - least, spacing, false);
    let range = (reach - offset - inside).clamp(least, written);
    subquery.range = range.to_std().unwrap_or(subquery.range);
    offset + range + inside
}

fn offset(offset: &Option<Offset>) -> TimeDelta {
    match offset {
        Some(Offset::Pos(time)) => delta(TimeDelta::from_std(*time)),
        Some(Offset::Neg(_)) | None => TimeDelta::zero(),
    }
}

fn delta<E>(converted: Result<TimeDelta, E>) -> TimeDelta {
    converted.unwrap_or(LONGEST).min(LONGEST)
}
