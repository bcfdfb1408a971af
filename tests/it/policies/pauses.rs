//! What a timed pause waits for, on a real Prometheus.

use super::*;

for_both_kinds!(
    a_misspelt_metric_holds_it_until_a_promotion,
    a_threshold_that_is_out_of_bounds_holds_it_until_the_gate_fails,
);

fn pausing(duration: &str) -> Value {
    json!([{"setWeight": 50}, {"pause": {"duration": duration}}])
}

#[test]
fn with_every_default_and_a_30_s_scrape_a_faulty_release_does_not_outrun_its_gate() {
    let project = Project::without_daemon();
    let prometheus = project.start_prometheus_scraping_every(30);
    let _daemon = project.start_daemon_asking(&prometheus);
    project.set_policy(json!({"steps": pausing("1m"), "gates": [errors_gate()]}));
    let healthy = config("api").replicas(2).careful();
    project.deploy(&web());
    project.deploy(&healthy);
    project.apply(&web().image(FAULTY));
    project.apply(&healthy.image("2"));

    let printed = project.rolloutd("status web --timeout 6m").exits(3);
    assert_has(&printed, "the gate errors: 20.0% of ");
    project.await_size("web-1", 4);
    assert_has(
        &project.await_event("web", "PauseProlonged"),
        "the gate errors",
    );
    project.rolloutd("status api --timeout 1m").succeeds();
    assert_has(&project.rolloutd("gates api").succeeds(), "the last 30s");
    let events = project.get("events").to_string();
    assert!(!events.contains("GateHasNoData"), "{events}");
}

fn a_misspelt_metric_holds_it_until_a_promotion(workload: Workload) {
    let project = Project::without_daemon().of(workload);
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    let mut gate = errors_gate();
    gate["compare"]["total"] = json!("http_reqests_total");
    project.set_policy(gated(pausing("1s"), &[gate]));
    project.deploy(&web());
    project.apply(&web().image("2"));
    let cause = "the metric http_reqests_total has no series";
    project.await_event("web", "PauseProlonged");
    project.await_event("web", "GateHasNoData");
    assert_has(
        &project.rolloutd("status web --timeout 1ms").exits(6),
        cause,
    );
    assert_eq!(sizes(&project), [2, 2]);
    project.rolloutd("promote web").succeeds();
    project.completes("web-2");
}

#[test]
fn a_prometheus_that_is_down_holds_it_until_it_is_back() {
    let project = Project::without_daemon();
    let mut prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    project.set_policy(gated(pausing("1s"), &[errors_gate()]));
    project.deploy(&web());
    prometheus.stop();
    project.apply(&web().image("2"));
    project.await_event("web", "PauseProlonged");
    assert_has(&project.await_event("web", "GateHasNoData"), "is down");
    assert_eq!(sizes(&project), [2, 2]);
    prometheus.start().unwrap();
    project.completes("web-2");
}

fn a_threshold_that_is_out_of_bounds_holds_it_until_the_gate_fails(workload: Workload) {
    let project = Project::without_daemon().of(workload);
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    let threshold = json!({"query": "max(queue_depth)", "max": 0.25, "failureLimit": 8});
    let gate = json!({"name": "backlog", "threshold": threshold});
    project.set_policy(gated(pausing("1s"), &[gate]));
    project.deploy(&web());
    project.apply(&web().image("2"));
    let printed = project.rolloutd("status web --timeout 90s").exits(3);
    assert_has(&printed, "a value stayed out of bounds");
}
