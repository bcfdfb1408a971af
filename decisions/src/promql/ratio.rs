//! Recognises a threshold's query that divides one counter's rate by another's.

use promql_parser::parser::token::{T_DIV, T_LOR, T_MUL, T_SUB, T_SUM};
use promql_parser::parser::{Expr, VectorSelector};

use super::{expression::Expression, tree::bare};

pub struct Ratio {
    /// The selectors of the two counters.
    pub part: String,
    pub total: String,
    /// Whether the query gives the share that is not `part`, as `1 - part / total` does.
    pub is_inverted: bool,
}

pub fn as_ratio(expression: &Expression) -> Option<Ratio> {
    ratio(&expression.tree)
}

fn ratio(node: &Expr) -> Option<Ratio> {
    let Expr::Binary(binary) = bare(node) else {
        return None;
    };
    match (bare(&binary.lhs), binary.op.id(), bare(&binary.rhs)) {
        (Expr::NumberLiteral(_), T_MUL, other)
        | (other, T_MUL, Expr::NumberLiteral(_))
        | (other, T_LOR, _) => ratio(other),
        (Expr::NumberLiteral(_), T_SUB, other) => ratio(other).map(|inner| Ratio {
            is_inverted: !inner.is_inverted,
            ..inner
        }),
        (part, T_DIV, total) => {
            let (part, total) = (counter(part)?, counter(total)?);
            // A histogram's sum over its count is a mean, and no share of the requests.
            let is_mean = part.name.as_ref().is_some_and(|it| it.ends_with("_sum"));
            (!is_mean).then(|| Ratio {
                part: part.to_string(),
                total: total.to_string(),
                is_inverted: false,
            })
        }
        _ => None,
    }
}

/// The selector in `sum(rate(selector[5m]))` and its like.
fn counter(node: &Expr) -> Option<&VectorSelector> {
    match bare(node) {
        Expr::Aggregate(sum) if sum.op.id() == T_SUM => counter(&sum.expr),
        Expr::Binary(binary) => match (bare(&binary.lhs), binary.op.id(), bare(&binary.rhs)) {
            (Expr::NumberLiteral(_), T_MUL, other) | (other, T_LOR, _) => counter(other),
            _ => None,
        },
        Expr::Call(call) if matches!(call.func.name, "rate" | "irate" | "increase") => {
            match bare(call.args.args.first()?) {
                Expr::MatrixSelector(range) if range.vs.offset.is_none() => Some(&range.vs),
                _ => None,
            }
        }
        _ => None,
    }
}
