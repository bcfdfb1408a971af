use promql_parser::parser::token::T_STRING;
use proptest::prelude::*;

use super::*;
use crate::testing::fixtures::{assert_says, seeded};

fn confined(text: &str, namespace_label: &str) -> Result<String, String> {
    confined_with(text, namespace_label, false)
}

fn confined_with(text: &str, namespace_label: &str, has_copies: bool) -> Result<String, String> {
    let labels = LabelNames {
        namespace: namespace_label.to_owned(),
        pod: "pod".to_owned(),
    };
    let scope = Scope {
        labels: &labels,
        namespace: "shop",
        pods: Some(&["web.a-2-x".to_owned(), "web.a-2-y".to_owned()]),
        has_copies,
    };
    let query = match Counter::parse(text) {
        Ok(counter) => {
            let growth = Growth {
                tag: "total".to_owned(),
                scope,
                counter: &counter,
                total: &counter,
            };
            growths(scope, &[growth], 20)?
        }
        Err(_) => scope.confine(&Expression::parse(text)?)?,
    };
    Ok(query.to_string())
}

#[test]
fn every_selector_gets_the_namespace_and_the_pods() {
    let ours = r#"pod=~"web[.]a-2-x|web[.]a-2-y",project="shop""#;
    assert_eq!(
        confined("topk(scalar(a), rate(b[1m])) # c", "project").unwrap(),
        format!("topk(scalar(a{{{ours}}}), rate(b{{{ours}}}[1m]))")
    );
}

#[test]
fn what_cannot_be_confined_or_checked_is_refused_with_the_reason() {
    let many_metrics = (0..9)
        .map(|it| format!("m{it}"))
        .collect::<Vec<_>>()
        .join("+");
    for (text, why) in [
        (r#"sum({a="b" or namespace="bank"})"#, "`or` inside"),
        ("info(up)", "info()"),
        (r#"sum({__name__=~".+"})"#, "name one metric"),
        ("vector(1)", "reads no metric"),
        ("up[5m]", "must give numbers"),
        ("sum(up", "not valid PromQL"),
        ("", "not valid PromQL"),
        (r#"sum(up{a=~"\\pL{999}"})"#, "too complex"),
        (r#"sum(up{a=~"\\pL\x7b999}"})"#, "too complex"),
        (r#"sum(up{a=~"a)|(b"})"#, "not a valid regular expression"),
        ("rate(up[1e300])", "must be finite"),
        ("up offset inf", "must be finite"),
        ("up offset -inf", "must be finite"),
        ("max_over_time(up[1m:1e300])", "must be finite"),
        (r#"sum(up{a=~`[a`})"#, "not a valid regular expression"),
        (r#"sum(up{a=~`(a)\1`})"#, "not a valid regular expression"),
        (&many_metrics, "more than 8 metrics"),
        (&"up+".repeat(400), "longer than 1000 bytes"),
    ] {
        assert_says(&Expression::parse(text).unwrap_err(), why);
    }
    for text in ["rate(up[1m])", "up offset 1m", "up @ 5", "up + up", "(up)"] {
        assert_says(
            &Counter::parse(text).unwrap_err(),
            "a counter's name and labels",
        );
    }
}

#[test]
fn the_deepest_query_that_fits_the_limit_fits_the_stack() {
    let depth = (MAX_QUERY - 2) / 2;
    let nested = format!("{}up{}", "(".repeat(depth), ")".repeat(depth));
    for text in [
        nested,
        format!("{}up", "-".repeat(2 * depth)),
        format!("{}u", "u^".repeat(depth)),
    ] {
        let spacing = chrono::TimeDelta::seconds(30);
        let expression = Expression::parse(&text).unwrap();
        assert_eq!(ranges::least_reach(&expression, spacing), spacing);
        assert!(ratio::as_ratio(&expression).is_none());
        assert_says(
            &confined(&text, "namespace").unwrap(),
            r#"namespace="shop""#,
        );
    }
}

#[test]
fn a_range_is_shortened_to_its_room_but_keeps_two_samples() {
    let seconds = chrono::TimeDelta::seconds;
    for (text, least, within_100s) in [
        ("a", 30, "a"),
        ("a - a offset 1m", 90, "a - a offset 1m"),
        ("rate(a[5m])", 60, "rate(a[1m40s])"),
        ("rate(a[90s])", 60, "rate(a[1m30s])"),
        ("max_over_time(a[5m])", 60, "max_over_time(a[1m10s])"),
        ("rate(a[5m] offset 30s)", 90, "rate(a[1m10s] offset 30s)"),
        (
            "max_over_time(a[1h:10s])",
            90,
            "max_over_time(a[1m10s:10s])",
        ),
        (
            "max_over_time(rate(a[5m])[1h:10s])",
            120,
            "max_over_time(rate(a[1m])[1m:10s])",
        ),
    ] {
        let expression = Expression::parse(text).unwrap();
        assert_eq!(
            ranges::least_reach(&expression, seconds(30)),
            seconds(least),
            "{text}"
        );
        let shortened = ranges::within(&expression, seconds(100), seconds(30));
        assert_eq!(shortened.tree.to_string(), within_100s);
    }
}

/// Strings that try to end early, or to bring a selector of their own.
fn string() -> impl Strategy<Value = String> {
    let piece = prop::sample::select(
        &[
            "bank",
            ".*",
            "\\\"",
            "\\\\",
            "} or up{a=",
            "\\n",
            "#",
            "'",
            "`",
            "\\x22",
            "é",
            "\\u0022",
            ",",
        ][..],
    );
    let quote = prop::sample::select(&["\"", "\"", "\"", "'", "`"][..]);
    (quote, prop::collection::vec(piece, 0..4))
        .prop_map(|(quote, pieces)| format!("{quote}{}{quote}", pieces.concat()))
}

fn label() -> impl Strategy<Value = String> {
    let plain = prop::sample::select(&["namespace", "pod", "code", "__name__"][..]);
    prop_oneof![5 => plain.prop_map(String::from), 1 => string()]
}

fn selector() -> impl Strategy<Value = String> {
    let operator = prop::sample::select(&["=", "=", "!=", "=~", "!~"][..]);
    let matcher = (label(), operator, string()).prop_map(|(a, b, c)| format!("{a}{b}{c}"));
    let name = prop::sample::select(&["up", "up", "up", "a:b", "sum", "offset", ""][..]);
    let separator = prop_oneof![9 => Just(","), 1 => Just(" or ")];
    prop_oneof![
        Just("up".to_owned()),
        string().prop_map(|name| format!("{{{name}}}")),
        (name, prop::collection::vec(matcher, 0..3), separator)
            .prop_map(|(name, matchers, by)| format!("{name}{{{}}}", matchers.join(by))),
    ]
}

/// Each form has a place for a subquery, and may have places for a second one, a selector, a label
/// and a string.
const FORMS: [&str; 20] = [
    "sum(Q)",
    "sum by (L) (Q)",
    "sum without (L) (Q)",
    "topk(scalar(R), Q)",
    "quantile(scalar(Q), R)",
    "count_values(T, Q)",
    "-Q",
    "(Q)",
    "Q or R",
    "Q unless on (L) R",
    "Q / on (L) group_left (code) R",
    "Q > bool 1",
    "rate(S[1m] offset 1m) + Q",
    "max_over_time((Q)[5m:1m] @ 100)",
    "label_replace(Q, 'namespace', T, 'a', '')",
    "absent(Q)",
    "clamp(Q, scalar(R), scalar(S))",
    "Q # T\n+ R",
    "info(Q)",
    "vector(scalar(Q))",
];

fn query() -> impl Strategy<Value = String> {
    selector().prop_recursive(3, 8, 2, |inner| {
        let parts = (inner.clone(), inner, selector(), label(), string());
        (prop::sample::select(&FORMS[..]), parts).prop_map(|(form, (q, r, s, l, t))| {
            let fill = |c| match c {
                'Q' => q.clone(),
                'R' => r.clone(),
                'S' => s.clone(),
                'L' => l.clone(),
                'T' => t.clone(),
                _ => c.to_string(),
            };
            form.chars().map(fill).collect()
        })
    })
}

/// Finds the selectors in the parser's own dump of the tree, so that it shares no walk with the code
/// under test. Returns whether one of them could match a series of another namespace.
fn can_leave_namespace(query: &str) -> bool {
    use lrpar::{Lexeme, Lexer, NonStreamingLexer};
    // With every other string blanked, no string can imitate a part of the dump.
    let lexer = promql_parser::parser::lexer(query).unwrap();
    let tokens = lexer
        .iter()
        .flatten()
        .map(|token| match lexer.span_str(token.span()) {
            "shop" | "\"shop\"" => "\"shop\"",
            _ if token.tok_id() == T_STRING => "\"x\"",
            other => other,
        });
    let blanked = tokens.collect::<Vec<_>>().join(" ");
    let dump = format!("{:?}", promql_parser::parser::parse(&blanked).unwrap());
    let selectors: Vec<_> = dump.split("VectorSelector {").skip(1).collect();
    assert!(!selectors.is_empty());
    let is_confined = |selector: &&str| {
        let (matchers, alternatives) = selector.split_once("or_matchers: ").unwrap();
        matchers.contains(r#"op: Equal, name: "namespace", value: "shop""#)
            && alternatives.starts_with("[]")
    };
    dump.contains(r#"name: "info""#) || !selectors.iter().all(is_confined)
}

#[test]
fn the_judge_of_the_property_sees_a_way_out() {
    let ours = r#"up{namespace="shop"}"#;
    assert!(!can_leave_namespace(ours));
    for query in [
        format!("topk(scalar(up), {ours})"),
        format!("info({ours})"),
        r#"up{namespace="shop" or a="b"}"#.to_owned(),
        r#"up{a="namespace=\"shop\""}"#.to_owned(),
    ] {
        assert!(can_leave_namespace(&query), "{query}");
    }
}

#[test]
fn no_accepted_query_can_select_a_series_of_another_namespace() {
    let accepted = std::cell::Cell::new(0);
    let mut runner = proptest::test_runner::TestRunner::new(ProptestConfig {
        cases: 2000,
        ..seeded()
    });
    let check = |(text, has_copies): (String, bool)| {
        if let Ok(query) = confined_with(&text, "namespace", has_copies) {
            accepted.set(accepted.get() + 1);
            prop_assert!(!can_leave_namespace(&query), "{query}");
        }
        Ok(())
    };
    let cases = (query(), prop::bool::weighted(0.2));
    runner.run(&cases, check).unwrap();
    assert!(accepted.get() > 500, "only {accepted:?} were accepted");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_text_is_refused_or_confined_without_a_panic(
        text in query(),
        place in any::<prop::sample::Index>(),
        junk in "[\\[\\]{}()@:.eE0-9\"'\\\\ é\u{202e}-]{1,4}",
    ) {
        let mut damaged: Vec<_> = text.chars().collect();
        let at = place.index(damaged.len());
        damaged.splice(at..at, junk.chars());
        match confined(&String::from_iter(damaged), "namespace") {
            Ok(query) => prop_assert!(!can_leave_namespace(&query)),
            Err(why) => prop_assert_ne!(why, "it cannot be parsed"),
        }
    }
}
