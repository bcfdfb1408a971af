//! Gates on a real Prometheus. `in_cluster::gates` has real pods and requests as well.

use super::*;

for_both_kinds!(
    a_faulty_release_is_undone_with_its_numbers_and_the_next_one_passes,
    without_prometheus_nothing_is_decided_and_a_new_leader_carries_on_once_it_is_back,
    a_misspelt_metric_in_any_one_selector_is_named_before_and_during_a_release,
    a_daemon_without_prometheus_holds_a_gated_release_back,
);

fn backlog_gate(query: &str) -> Value {
    json!({"name": "backlog", "threshold": {"query": query, "max": 100}})
}

fn analysed(gates: &[Value]) -> Value {
    gated(json!([{"setWeight": 25}, {"analysis": {}}]), gates)
}

/// The gates of the latest revision, as `status` reports them at this moment.
fn gates_in_status(project: &Project) -> Vec<Value> {
    // With so short a timeout, there is no report if the API server is slow.
    let report: Value = wait_for("a report", || {
        let (_, report, _) = project
            .rolloutd("status web --timeout 1ms -o json")
            .outcome();
        serde_json::from_str(&report).ok()
    });
    report.list("/rollout/policy/gates").to_vec()
}

#[track_caller]
fn await_gates(project: &Project, what: &str, holds: impl Fn(&Value) -> bool) -> Vec<Value> {
    wait_for(what, || {
        let gates = gates_in_status(project);
        (!gates.is_empty() && gates.iter().all(&holds)).then_some(gates)
    })
}

/// How many checks in a row have told the first gate of `web-2` nothing.
fn checks_in_vain(project: &Project) -> u64 {
    let progress = project.get("rc/web-2").record("rolloutd.dev/progress");
    progress["steps"]["gates"]["gates"][0]["noData"]["checks"]
        .as_u64()
        .unwrap_or(0)
}

fn a_faulty_release_is_undone_with_its_numbers_and_the_next_one_passes(workload: Workload) {
    let project = Project::without_daemon().of(workload);
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    project.set_policy(analysed(&[errors_gate()]));
    project.deploy(&web());
    project.apply(&web().image(FAULTY));
    let printed = project.rolloutd("status web --timeout 90s").exits(3);
    let numbers = "the gate errors: 20.0% of ";
    assert_has(&printed, numbers);
    assert_has(&printed, "requests, against 0% of ");
    assert_has(&project.await_event("web", "RolloutFailed"), numbers);
    assert_has(&project.rolloutd("history web").succeeds(), numbers);
    project.await_size("web-1", 4);
    project.await_size("web-2", 0);

    project.set_policy(analysed(&[errors_gate(), backlog_gate("max(queue_depth)")]));
    project.apply(&web().image("2"));
    let printed = project.rolloutd("status web --timeout 90s").succeeds();
    assert_has(&printed, "gate errors: 0% of ");
    assert_has(&printed, "of the way to passing");
    assert_has(
        &project.await_event("web", "AnalysisPassed"),
        "backlog: 5, within max 100",
    );
}

fn without_prometheus_nothing_is_decided_and_a_new_leader_carries_on_once_it_is_back(
    workload: Workload,
) {
    let project = Project::without_daemon().of(workload);
    let mut prometheus = project.start_prometheus();
    let daemon = project.start_daemon_asking(&prometheus);
    project.set_policy(gated(
        json!([{"setWeight": 25}, {"pause": {}}, {"analysis": {}}]),
        &[errors_gate()],
    ));
    project.deploy(&web());
    project.apply(&web().image("2"));
    await_gates(&project, "some requests", |gate| {
        gate["new"]["total"].as_u64() > Some(0)
    });

    prometheus.stop();
    project.rolloutd("promote web").succeeds();
    // That is more than an analysis needs.
    wait_until("checks to come and go", || checks_in_vain(&project) > 8);
    let cause = format!("no data: Prometheus at {} is down", prometheus.address);
    let printed = project.rolloutd("status web --timeout 1ms").exits(6);
    assert_has(&printed, &cause);
    assert_has(&printed, "query: label_replace(count(");
    project.await_message("web", &cause);
    assert_has(&project.await_event("web", "GateHasNoData"), &cause);
    assert_eq!(sizes(&project), [3, 1]);
    let series = format!(
        r#"rolloutd_gate_no_data{{gate="errors",name="web",namespace="{}"}}"#,
        project.namespace
    );
    daemon.await_metric(&series, 1.);

    let counted = gates_in_status(&project)[0]["new"]["total"]
        .as_u64()
        .unwrap();
    daemon.stop();
    let _daemon = project.start_daemon_asking(&prometheus);
    assert_eq!(gates_in_status(&project)[0]["new"]["total"], counted);
    prometheus.start().unwrap();
    project.completes("web-2");
}

fn a_misspelt_metric_in_any_one_selector_is_named_before_and_during_a_release(workload: Workload) {
    let project = Project::without_daemon().of(workload);
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    let working = [errors_gate(), backlog_gate("max(queue_depth)")];
    project.set_policy(analysed(&working));
    project.deploy(&web());
    let printed = wait_for("the gates to work", || {
        let (code, printed, _) = project.rolloutd("gates web").outcome();
        (code == 0).then_some(printed)
    });
    assert_has(&printed, "The gate backlog works: 5, within max 100");
    let (namespace, pod) = (&project.namespace, project.pods_of("web-1").remove(0));
    assert_has(
        &printed,
        &format!(
            r#"max(queue_depth{{namespace="{namespace}",pod=~"{}|"#,
            pod.name()
        ),
    );

    let (right, wrong) = ("http_requests_total", "http_reqests_total");
    let compare = |name, compare| json!({"name": name, "compare": compare});
    let errors = |metric| format!("{metric}{{code=\"500\"}}");
    project.set_policy(analysed(&[
        compare("bad", json!({"bad": errors(wrong), "total": right})),
        compare("good", json!({"good": wrong, "total": right})),
        compare("total", json!({"bad": errors(right), "total": wrong})),
        backlog_gate(&format!("max(queue_depth) or max({wrong})")),
    ]));
    let cause = "the metric http_reqests_total has no series in this namespace";
    let trial: Value =
        serde_json::from_str(&project.rolloutd("gates web -o json").exits(3)).unwrap();
    let messages: Vec<_> = trial
        .list("/gates")
        .iter()
        .map(|gate| gate.text("/message"))
        .collect();
    assert_eq!(messages, [cause; 4]);
    assert_eq!(project.names("rc"), ["web-1"]);

    // Spelt rightly, each of these gates would fail this release within three checks.
    project.apply(&web().image(FAULTY));
    let is_named = |gate: &Value| gate["whyUndecided"] == format!("no data: {cause}");
    await_gates(&project, "each gate to name the metric", is_named);
    let so_far = checks_in_vain(&project);
    wait_until("checks to come and go", || {
        checks_in_vain(&project) > so_far + 8
    });
    assert_has(
        &project.rolloutd("status web --timeout 1ms").exits(6),
        cause,
    );
    assert_eq!(sizes(&project), [3, 1]);
}

#[test]
fn a_label_that_no_series_has_passes_no_analysis_and_gates_shows_what_exists() {
    let project = Project::without_daemon();
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    let set_bad = |matcher: &str| {
        let mut gate = errors_gate();
        gate["compare"]["bad"] = json!(format!("http_requests_total{{{matcher}}}"));
        project.set_policy(analysed(&[gate]));
    };
    set_bad("code='5xx'");
    project.deploy(&web());
    let printed = wait_for("the gate to work", || {
        let (code, printed, _) = project.rolloutd("gates web").outcome();
        (code == 0).then_some(printed)
    });
    assert_has(
        &printed,
        r#"No series has code="5xx": the values of code are "200""#,
    );

    set_bad("status='500'");
    let cause = "has the label status; they have code, ";
    assert_has(&project.rolloutd("gates web").exits(3), cause);
    project.apply(&web().image(FAULTY));
    assert_has(&project.await_event("web", "GateHasNoData"), cause);
    // That is more than an analysis needs.
    wait_until("checks to come and go", || checks_in_vain(&project) > 8);
    assert_eq!(sizes(&project), [3, 1]);
}

#[test]
fn a_prometheus_that_hangs_delays_no_rollout_and_no_scaling() {
    let project = Project::without_daemon();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    silent.set_nonblocking(true).unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let daemon = project.start_daemon_with(&["--prometheus", &url]);
    // That is more gates than the namespace has places for.
    let gate = |number| json!({"name": format!("g{number}"), "threshold": {"query": "queue_depth", "max": 1, "scope": "Namespace"}});
    project.set_policy(analysed(&Vec::from_iter((0..10).map(gate))));
    project.deploy(&web());
    project.apply(&web().image("2"));
    let _unanswered = [(); 4].map(|()| wait_for("a query", || silent.accept().ok()));

    project.deploy(&config("other"));
    project.patch("dc/web", json!({"spec": {"replicas": 8}}));
    project.await_size("web-2", 2);
    project.rolloutd("cancel web").succeeds();
    project.await_size("web-1", 8);
    let checks = daemon.metric(r#"rolloutd_gate_checks_total{result="error"}"#);
    assert_eq!(
        checks,
        Some(0.),
        "all this was done before the first check gave up"
    );
}

fn a_daemon_without_prometheus_holds_a_gated_release_back(workload: Workload) {
    let project = Project::new().of(workload);
    project.set_policy(json!({}));
    project.deploy(&web());
    project.set_policy(analysed(&[errors_gate()]));
    let why = "the daemon runs without --prometheus";
    assert_has(&project.rolloutd("gates web").exits(1), why);
    project.apply(&web().image("2"));
    assert_has(&project.rolloutd("status web").exits(5), why);
}

#[test]
fn gates_that_cannot_work_are_refused_at_apply() {
    let project = Project::without_daemon();
    let with = |fields: Value| {
        let mut gate = errors_gate();
        json_patch::merge(&mut gate, &fields);
        analysed(&[gate])
    };
    let threshold = |bounds: Value| with(json!({"compare": null, "threshold": bounds}));
    let mut hasty = analysed(&[errors_gate()]);
    hasty["interval"] = json!("0s");
    for (spec, why) in [
        (json!({"gates": [errors_gate()]}), "gates need steps"),
        (analysed(&[]), "an analysis needs gates"),
        (
            analysed(&[errors_gate(), errors_gate()]),
            "a name of its own",
        ),
        (with(json!({"name": "My gate"})), "name"),
        (
            with(json!({"compare": null})),
            "exactly one of compare and threshold",
        ),
        (
            with(json!({"compare": {"good": "a"}})),
            "exactly one of bad and good",
        ),
        (with(json!({"compare": {"margin": 0}})), "margin"),
        (threshold(json!({"query": "a"})), "needs a min or a max"),
        (
            threshold(json!({"query": "a", "min": 2, "max": 1.5})),
            "may not be above max",
        ),
        (hasty, "at least 1s"),
    ] {
        let refusal = project
            .try_policy(spec.clone())
            .expect_err(&spec.to_string());
        assert_has(&refusal.message, why);
    }
    project.set_policy(threshold(json!({"query": "a", "min": 1, "max": 1.5})));
}
