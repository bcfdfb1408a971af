//! Calls the PromQL parser, and makes up for where it differs from that of Prometheus.
//!
//! It also refuses what would make the parser slow, or make it panic.

use std::sync::Once;

use lrpar::{Lexeme, Lexer, NonStreamingLexer};
use promql_parser::label::MatchOp;
use promql_parser::parser::token::{
    T_ADD, T_AT, T_COLON, T_EQL_REGEX, T_LEFT_BRACKET, T_NEQ_REGEX, T_NUMBER, T_OFFSET, T_STRING,
    T_SUB,
};
use promql_parser::parser::value::ValueType::{Matrix, Scalar, Vector};
use promql_parser::parser::{self, Expr, Function};
use promql_parser::util::{escape_string, parse_str_radix, unquote_string};

use super::{pattern, tree::selectors_in};
use crate::text;

/// What the patterns of a tenant's query may take together once compiled, in bytes. A few
/// characters, such as `\pL{999}`, could otherwise keep the daemon busy for a long time.
const PATTERN_BUDGET: usize = 512 * 1024;
/// The parser panics if a number that stands for a time does not fit.
const MAX_SECONDS: f64 = 1e18;

pub(super) fn parse_tenants(query: &str) -> Result<Expr, String> {
    if query.len() > MAX_QUERY {
        return Err(format!("it is longer than {MAX_QUERY} bytes"));
    }
    without_panic(|| parse_within(&without_backticks(query), Some(PATTERN_BUDGET)))
}

/// For a query that was printed here, whose patterns have been through [`parse_tenants`] or name pods.
pub(super) fn parse(query: &str) -> Result<Expr, String> {
    without_panic(|| parse_within(query, None))
}

/// The parser is not written for hostile input, and the daemon serves every tenant.
fn without_panic<T>(
    work: impl FnOnce() -> Result<T, String> + std::panic::UnwindSafe,
) -> Result<T, String> {
    std::panic::catch_unwind(work).unwrap_or_else(|_| Err("it cannot be parsed".to_owned()))
}

fn not_promql(why: String) -> String {
    format!("it is not valid PromQL: {}", text::quote(&why))
}

/// The parser would read each pattern in Rust's syntax, where Prometheus uses that of Go. So it is
/// given a number in each pattern's place, and the patterns are put back into the tree.
fn parse_within(query: &str, budget: Option<usize>) -> Result<Expr, String> {
    add_functions_of_prometheus_2();
    let (numbered, patterns) = take_out_patterns(query)?;
    let compile = |it: &String| pattern::compile(it, budget.map(|all| all / patterns.len()));
    let compiled: Vec<_> = patterns.iter().map(compile).collect::<Result<_, _>>()?;
    let mut tree = parser::parse(&numbered).map_err(not_promql)?;
    for selector in selectors_in(&mut tree)? {
        for matcher in &mut selector.matchers.matchers {
            if let MatchOp::Re(regex) | MatchOp::NotRe(regex) = &mut matcher.op {
                let number = matcher.value.parse().ok();
                let number = number.filter(|number| *number < patterns.len());
                let number: usize = number.ok_or("it cannot be parsed")?;
                *regex = compiled[number].clone();
                matcher.value = patterns[number].clone();
            }
        }
    }
    Ok(tree)
}

/// The query with each pattern replaced by its position in the list of patterns, and that list.
fn take_out_patterns(query: &str) -> Result<(String, Vec<String>), String> {
    let lexer = parser::lexer(query).map_err(not_promql)?;
    let (mut numbered, mut copied_until) = (String::new(), 0);
    let mut patterns = vec![];
    let mut previous = None;
    for token in lexer.iter().flatten() {
        let written = lexer.span_str(token.span());
        match (previous, token.tok_id()) {
            (Some(T_EQL_REGEX | T_NEQ_REGEX), T_STRING) => {
                let pattern = unquote_string(written).map_err(not_promql)?;
                let known = patterns.iter().position(|it| *it == pattern);
                let number = known.unwrap_or_else(|| {
                    patterns.push(pattern);
                    patterns.len() - 1
                });
                numbered += &query[copied_until..token.span().start()];
                numbered += &format!("\"{number}\"");
                copied_until = token.span().end();
            }
            (Some(T_LEFT_BRACKET | T_COLON | T_OFFSET | T_AT), T_NUMBER)
                if parse_str_radix(written).is_ok_and(|it| !(0.0..=MAX_SECONDS).contains(&it)) =>
            {
                return Err(format!(
                    "its times must be finite, and at most {MAX_SECONDS:e} seconds"
                ));
            }
            // A sign may stand between `offset` and its number.
            (_, T_ADD | T_SUB) => continue,
            _ => {}
        }
        previous = Some(token.tok_id());
    }
    Ok((numbered + &query[copied_until..], patterns))
}

/// Writes each string that is in backticks with double quotes. Between backticks a backslash is an
/// ordinary character, but the parser takes it for the start of an escape.
fn without_backticks(query: &str) -> String {
    let mut written = String::new();
    let mut rest = query;
    while let Some(start) = rest.find(['`', '"', '\'', '#']) {
        let (before, opened) = rest.split_at(start);
        let (piece, after) = opened.split_at(length_of_string_or_comment(opened));
        written += before;
        match piece.strip_prefix('`').and_then(|it| it.strip_suffix('`')) {
            Some(raw) => written += &format!("\"{}\"", escape_string(raw)),
            None => written += piece,
        }
        rest = after;
    }
    written + rest
}

/// In bytes. `text` begins with a quote or with `#`. A piece that is never closed takes all of it.
fn length_of_string_or_comment(text: &str) -> usize {
    let mut characters = text.char_indices();
    let opening = characters.next().map_or('#', |(_, opening)| opening);
    while let Some((position, character)) = characters.next() {
        match (opening, character) {
            ('"' | '\'', '\\') => drop(characters.next()),
            ('#', '\n' | '\r') => return position + 1,
            ('#', _) => {}
            _ if character == opening => return position + 1,
            _ => {}
        }
    }
    text.len()
}

/// The parser knows the functions of Prometheus 3, which has renamed this one.
fn add_functions_of_prometheus_2() {
    static ADDED: Once = Once::new();
    ADDED.call_once(|| {
        let arguments = vec![Matrix, Scalar, Scalar];
        let function = Function::new("holt_winters", arguments, 0, Vector, false);
        // This fails only if the parser has come to know the function.
        let _ = parser::register_extra_functions(vec![function]);
    });
}

/// In bytes.
pub const MAX_QUERY: usize = 1000;
