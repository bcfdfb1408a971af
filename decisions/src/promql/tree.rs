//! Walks the tree of a parsed query.

use promql_parser::parser::{Expr, VectorSelector};

/// The parser's own visitor is not used, because it skips the first argument of `topk` and its like.
pub fn children(node: &mut Expr) -> Vec<&mut Expr> {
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
pub fn selectors_in(tree: &mut Expr) -> Result<Vec<&mut VectorSelector>, String> {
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

/// `node` without the parentheses around it.
pub fn bare(mut node: &Expr) -> &Expr {
    while let Expr::Paren(paren) = node {
        node = &paren.expr;
    }
    node
}
