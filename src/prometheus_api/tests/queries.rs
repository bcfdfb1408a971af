//! The queries of one check, on a known history.

use super::*;

/// Each has samples 10 s apart, from the second 0. `_` stands for none.
const HISTORY: [(&str, &str); 14] = [
    (
        "requests namespace=shop pod=old code=200",
        "9000 9100 9200 9300 9400 9500 9600",
    ),
    (
        "requests namespace=shop pod=old code=500",
        "70 70 71 71 71 73 73",
    ),
    (
        "requests namespace=shop pod=new code=200",
        "0 10 20 30 4 14 24",
    ),
    ("requests namespace=shop pod=new code=500", "_ _ 3 5 1 1 2"),
    (
        "requests namespace=shop pod=clean code=200",
        "0 10 20 30 40 50 60",
    ),
    (
        "requests namespace=shop pod=late code=200",
        "_ _ _ 5000 5010 5020 5030",
    ),
    (
        "requests namespace=shop pod=renamed result=500",
        "0 10 20 30 40 50 60",
    ),
    (
        "requests namespace=bank pod=new code=500 status=500",
        "0 999 1999 2999 3999 4999 5999",
    ),
    (
        "queue namespace=shop pod=new path=/users/{id}",
        "7 7 7 7 7 7 7",
    ),
    (
        "queue namespace=shop pod=worker path=a.b",
        "40 40 40 40 40 40 40",
    ),
    (
        "queue namespace=bank pod=new",
        "666 666 666 666 666 666 666",
    ),
    (
        "secret namespace=bank pod=new",
        "666 666 666 666 666 666 666",
    ),
    ("queue project=shop instance=new", "3 3 3 3 3 3 3"),
    ("up namespace=shop pod=clean", "1 1 1 1 1 1 1"),
];

fn real(flags: &str) -> Client {
    static WRITTEN: Once = Once::new();
    WRITTEN.call_once(|| {
        for (series, values) in HISTORY {
            let values = (0..).step_by(10_000).zip(values.split(' '));
            let samples = values.filter_map(|(at, it)| Some((at, Number(it.parse().ok()?))));
            write(&SERVER, series, samples);
        }
    });
    client(&format!("--prometheus {}/ {flags}", SERVER.url())).unwrap()
}

async fn compare(gate: serde_json::Value, new: &[&str], from: i64, to: i64) -> Measured {
    let probe = Probe::Compare {
        compare: serde_json::from_value(gate).unwrap(),
        period: Period::Since(second(from)),
        new_pods: pods(new),
        old_pods: pods(&["old"]),
    };
    real("")
        .measure_at("shop", &probe, second(to))
        .await
        .measured
}

/// The bad and all requests of `new`, and then those of the old pod.
async fn errors(new: &[&str], from: i64, to: i64) -> [u64; 4] {
    let gate = json!({"bad": "requests{code=~'5..'}", "total": "requests"});
    match compare(gate, new, from, to).await {
        Measured::Counts { new, old } => [new.bad, new.total, old.bad, old.total],
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn periods_add_up_exactly_through_a_first_error_and_a_reset() {
    assert_eq!(errors(&["new"], 0, 27).await, [3, 23, 1, 201]);
    assert_eq!(errors(&["new"], 20, 30).await, [2, 12, 0, 100]);
    assert_eq!(errors(&["new"], 30, 61).await, [2, 26, 2, 302]);
}

#[tokio::test]
async fn a_pod_that_was_not_scraped_when_the_period_began_is_left_out_of_it() {
    assert_eq!(
        errors(&["clean", "late", "gone"], 20, 40).await,
        [0, 20, 0, 200]
    );
    assert_eq!(
        errors(&["clean", "late", "gone"], 40, 60).await,
        [0, 40, 2, 202]
    );
}

#[tokio::test]
async fn good_counts_the_rest_as_bad() {
    let gate = json!({"good": "requests{code='200'}", "total": "requests"});
    let (new, old) = (Tally { bad: 5, total: 35 }, Tally { bad: 1, total: 301 });
    assert_eq!(
        compare(gate, &["new"], 0, 30).await,
        Measured::Counts { new, old }
    );
}

#[tokio::test]
async fn a_mistake_in_either_selector_is_no_data_and_is_named() {
    let unknown = "the metric reqests has no series in this namespace";
    for (gate, why) in [
        (
            json!({"bad": "reqests{code='500'}", "total": "requests"}),
            unknown,
        ),
        (
            json!({"good": "reqests{code='200'}", "total": "requests"}),
            unknown,
        ),
        (
            json!({"bad": "requests{code='500'}", "total": "reqests"}),
            unknown,
        ),
        (
            json!({"bad": "secret", "total": "requests"}),
            "secret has no series",
        ),
        (
            json!({"good": "requests{code='2000'}", "total": "requests"}),
            "good matches no series",
        ),
        (
            json!({"bad": "queue", "total": "requests{code='b'}"}),
            "total matches no series",
        ),
        (
            json!({"good": "requests", "total": "requests{code='500'}"}),
            "and total only 1",
        ),
        (
            json!({"bad": "sum(requests)", "total": "requests"}),
            "the query is refused",
        ),
    ] {
        assert_says(&cause_of_nothing(compare(gate, &["new"], 0, 30).await), why);
    }
}

#[tokio::test]
async fn a_threshold_sees_its_pods_or_its_namespace_and_nothing_else() {
    let client = real("");
    for (query, pod, value) in [
        ("max(queue)", Some("new"), 7.),
        ("max(queue)", None, 40.),
        ("scalar(max(queue{namespace=~'.+'}))", None, 40.),
        ("max(queue{namespace=~'bank|shop'})", None, 40.),
        ("count(topk(scalar(count(queue)), requests))", None, 2.),
        (r#"max(queue{path!="\"} or queue{b=\""})"#, None, 40.),
        (
            "max(max_over_time(queue[1m:10s] offset 10s)) / 0",
            None,
            f64::INFINITY,
        ),
    ] {
        assert_eq!(
            threshold(&client, query, pod).await,
            Measured::Values(vec![value]),
            "{query}"
        );
    }
    let renamed = real("--prometheus-namespace-label project --prometheus-pod-label instance");
    assert_eq!(
        threshold(&renamed, "queue", Some("new")).await,
        Measured::Values(vec![3.])
    );
}

#[tokio::test]
async fn a_misspelt_metric_is_no_data_even_where_the_query_has_a_result() {
    let client = real("");
    for (query, why) in [
        ("sum(qeue) or vector(0)", "the metric qeue has no series"),
        ("queue unless qeue", "the metric qeue has no series"),
        ("absent(secret)", "the metric secret has no series"),
        (
            "queue{namespace='bank'} or vector(0)",
            "only its own namespace",
        ),
        ("queue > 100", "result is empty"),
        (
            "queue + on () queue",
            "Prometheus refuses the query: found duplicate series",
        ),
    ] {
        assert_says(
            &cause_of_nothing(threshold(&client, query, None).await),
            why,
        );
    }
}

#[tokio::test]
async fn a_label_that_no_series_has_is_no_data_and_the_labels_that_exist_are_named() {
    let why = "no series of requests on these pods has the label status; \
               they have code, namespace, pod";
    for gate in [
        json!({"bad": "requests{status='500'}", "total": "requests"}),
        json!({"bad": "requests{status!='200'}", "total": "requests"}),
        json!({"good": "requests{status!~'5..'}", "total": "requests"}),
        json!({"bad": "requests{code='500'}", "total": "requests{status!='404'}"}),
    ] {
        assert_eq!(cause_of_nothing(compare(gate, &["new"], 0, 30).await), why);
    }
    let query = "sum(rate(requests{status='500'}[1m])) or vector(0)";
    assert_eq!(
        cause_of_nothing(threshold(&real(""), query, Some("new")).await),
        why
    );
    assert_says(
        &cause_of_nothing(threshold(&real(""), query, None).await),
        "in this namespace has the label status",
    );
}

#[tokio::test]
async fn a_release_that_renames_the_label_is_not_taken_for_one_without_errors() {
    let gate = json!({"bad": "requests{code='500'}", "total": "requests"});
    assert_says(
        &cause_of_nothing(compare(gate, &["renamed"], 0, 30).await),
        "has the label code; they have result",
    );
    // A label that only failed requests have is needed only somewhere in the namespace.
    let gate = json!({"bad": "requests{result!=''}", "total": "requests"});
    let (new, old) = (Tally { bad: 0, total: 30 }, Tally { bad: 0, total: 301 });
    assert_eq!(
        compare(gate, &["clean"], 0, 30).await,
        Measured::Counts { new, old }
    );
}

#[tokio::test]
async fn a_trial_shows_the_values_that_exist_for_one_that_matches_nothing() {
    for (bad, remarks) in [
        (
            "requests{code='5xx'}",
            &[r#"No series has code="5xx": the values of code are "200", "500""#][..],
        ),
        (
            "requests{code!~'2..x'}",
            &[r#"No series has code=~"2..x": the values of code are "200", "500""#],
        ),
        ("requests{code=~'5..'}", &[]),
    ] {
        let probe = trial(json!({"bad": bad, "total": "requests"}), "old");
        let reading = real("").measure_at("shop", &probe, second(60)).await;
        assert_eq!(reading.remarks, remarks);
    }
}

#[tokio::test]
async fn a_missing_series_stands_for_zero_only_on_pods_that_are_scraped() {
    let (client, query) = (real(""), "sum(queue) or vector(0)");
    assert_eq!(
        threshold(&client, query, Some("clean")).await,
        Measured::Values(vec![0.])
    );
    assert_says(
        &cause_of_nothing(threshold(&client, query, Some("unknown")).await),
        "Prometheus has no series of these pods",
    );
}

/// Prometheus itself is the judge: it is asked each query directly as well.
#[tokio::test]
async fn what_prometheus_accepts_is_accepted_and_means_the_same() {
    let client = real("");
    let patterns = [
        r"/users/{id}",
        r"/users/\{id\}",
        r"/users/{.*}",
        r"a\.b",
        r"\Qa.b\E",
        r"[\w-.]+",
        r"[[a].b",
        r"[]a].b",
        r"[a&&b.]+",
        r"[a~~.b]+",
        r"[+--a].b",
        r"[^\d\s]{3}",
        r"\w{1,64}\W\w{1,64}",
        r"\141\x2e\x{62}",
        r"a\.b\_?\<?",
        r"\p{^Greek}+",
        r"(?i)A.B",
        r"[[:alpha:].]+",
        r"a.b{,2}|a.b",
        r"a.b|{",
        r"(?P<name>a).b\b",
        // These are not valid.
        r"(a",
        r"[a",
        r"a\",
        r"(a)\1",
        r"[b-a]",
        r"\e",
        r"a{2,1}",
        r"(?=a)",
        r"\p{Nope}",
    ];
    let of_pattern = |pattern| format!("sum(queue{{namespace='shop',path=~`{pattern}`}})");
    let others = [
        r"sum(queue{namespace='shop',path!=`\`}) # it's a ` alone",
        r#"sum(queue{namespace="shop",path!="\"`",path!='`'})"#,
        r"sum(label_replace(queue{namespace='shop'}, `a`, `$1`, `path`, `(\w)\..*`))",
        "sum(clamp(queue{namespace='shop'}, -Inf, +Inf) < 1e300)",
        "sum(holt_winters(queue{namespace='shop'}[1m], 0.5, 0.5))",
    ];
    let mut accepted = 0;
    for query in patterns
        .map(of_pattern)
        .into_iter()
        .chain(others.map(String::from))
    {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("query", &query)
            .append_pair("time", &second(60).timestamp().to_string())
            .finish();
        let ask = move || testbed::http_get(&SERVER.address, &format!("/api/v1/query?{form}"));
        let Ok(reply) = std::thread::spawn(ask).join().unwrap() else {
            assert!(crate::promql::Expression::parse(&query).is_err(), "{query}");
            continue;
        };
        let reply: Value = serde_json::from_str(&reply).unwrap();
        let value = reply["data"]["result"][0]["value"][1]
            .as_str()
            .expect(&query);
        let expected = Measured::Values(vec![value.parse().unwrap()]);
        assert_eq!(threshold(&client, &query, None).await, expected, "{query}");
        accepted += 1;
    }
    assert_eq!(accepted, 26);
}
