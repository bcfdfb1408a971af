//! The metrics, the dashboard and the alerts, as a real Prometheus sees them.

use std::process::Command;

use testbed::{Tool, http_get};

use crate::kit::*;

fn program(tool: Tool) -> Command {
    Command::new(tool.locate().unwrap())
}

fn yaml(path: &str) -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(repository(path)).unwrap()).unwrap()
}

struct Prometheus(testbed::Prometheus);

impl Prometheus {
    fn scraping(daemon: &Daemon) -> Prometheus {
        Prometheus(testbed::Prometheus::scraping(&daemon.address).unwrap())
    }

    #[track_caller]
    fn await_data(&self, query: &str) {
        let path = format!(
            "/api/v1/query?{}",
            form_urlencoded::Serializer::new(String::new())
                .append_pair("query", query)
                .finish()
        );
        wait_until(&format!("data for {query}"), || {
            let reply: Value = http_get(&self.0.address, &path)
                .map_or(Value::Null, |body| serde_json::from_str(&body).unwrap());
            reply.list("/data/result").iter().any(|series| {
                series["value"][1]
                    .as_str()
                    .is_some_and(|value| value != "NaN")
            })
        });
    }
}

fn queries(panels: &[Value]) -> Vec<&str> {
    let own = panels
        .iter()
        .flat_map(|panel| panel.list("/targets"))
        .map(|target| target.text("/expr"));
    own.chain(
        panels
            .iter()
            .flat_map(|panel| queries(panel.list("/panels"))),
    )
    .collect()
}

fn under_policy(name: &str, policy: &str) -> Config {
    let mut config = config(name);
    config.0["metadata"]["annotations"] = json!({"rolloutd.dev/policy": policy});
    config
}

/// Takes the config `name` to the second of its three steps, which is `pause`.
fn hold_canary(project: &Project, name: &str, pause: Value, gates: &[Value]) {
    let policy = json!({
        "apiVersion": "rolloutd.dev/v1",
        "kind": "RolloutPolicy",
        "metadata": {"name": name},
        "spec": gated(json!([{"setWeight": 25}, {"pause": pause}]), gates),
    });
    project.post("rolloutpolicies", policy);
    let canary = under_policy(name, name);
    project.deploy(&canary);
    project.apply(&canary.image("2"));
    project.await_that(&format!("dc/{name}"), "to pause", |dc| {
        dc["status"]["policy"]["step"] == 2
    });
}

#[test]
fn a_pause_shows_its_step_and_feeds_no_alert_but_that_for_approvals() {
    let project = Project::new();
    let prometheus = Prometheus::scraping(project.daemon());
    hold_canary(&project, "manual", json!({}), &[]);
    hold_canary(&project, "timed", json!({"duration": "2h"}), &[]);
    project.await_state("manual", "Paused");
    prometheus.await_data(r#"rolloutd_approval_wait_seconds{name="manual"} > 0"#);

    for name in ["manual", "timed"] {
        let labels = format!(r#"namespace="{}",name="{name}""#, project.namespace);
        let at_pause = format!("rolloutd_rollout_step{{{labels}}} == 2");
        prometheus.await_data(&at_pause);
        prometheus.await_data(&format!("rolloutd_rollout_steps{{{labels}}} == 3"));
        prometheus.await_data(&format!(
            "rolloutd_rollout_weight_ratio{{{labels}}} == 0.25"
        ));
        let alarming = [
            "rolloutd_active_rollout_age_seconds",
            "rolloutd_rollout_stalled",
            "rolloutd_rollout_failed",
            "rolloutd_config_held",
            r#"rolloutd_config_state{state="Degraded"}"#,
            r#"rolloutd_approval_wait_seconds{name="timed"}"#,
        ]
        .join(" or ");
        prometheus.await_data(&format!(
            "({at_pause}) unless on (namespace, name) ({alarming})"
        ));
    }

    project.rolloutd("promote manual").succeeds();
    project.completes("manual-2");
    prometheus.await_data(r#"absent({name="manual"}) and on () up == 1"#);
}

#[test]
fn every_dashboard_query_has_data_after_good_failed_held_and_timed_out_rollouts() {
    let project = Project::without_daemon();
    let of_application = project.start_prometheus();
    let daemon = project.start_daemon_asking(&of_application);
    let prometheus = Prometheus::scraping(&daemon);
    prometheus.await_data("rolloutd_leader == 1");

    project.deploy(&config("good").rolling(json!({"pre": hook("Abort", &["true"])})));
    project.apply(&config("failed").recreate(json!({"pre": hook("Abort", &["exit", "1"])})));
    project.fails("failed-1");
    project.apply(&config("stalled").image("no-pull"));
    project.await_message("stalled", "cannot pull");
    project.apply(&config("held").spec(json!({"selector": {"app": "other"}})));
    project.apply(&under_policy("unguarded", "missing"));
    let blind = json!({"name": "blind", "threshold": {"query": "missing", "max": 1}});
    hold_canary(&project, "canary", json!({}), &[errors_gate(), blind]);
    let notify = json!([{"secret": "absent", "format": "slack", "events": ["Complete"]}]);
    project.set_policy(json!({"notify": notify}));
    project.deploy(&config("unheard").careful());
    prometheus.await_data(r#"rolloutd_notifications_undelivered{name="unheard"} == 1"#);
    project.limit_pods(0);
    project.apply(&config("late").rolling(json!({"timeoutSeconds": 1})));
    project.fails("late-1");

    let dashboard: Value = serde_json::from_str(
        &std::fs::read_to_string(repository("dashboards/rolloutd.json")).unwrap(),
    )
    .unwrap();
    let queries = queries(dashboard.list("/panels"));
    assert!(!queries.is_empty());
    for query in queries {
        prometheus.await_data(
            &query
                .replace("$__rate_interval", "5m")
                .replace("$__range", "5m")
                .replace("$namespace", ".*"),
        );
    }
    for query in [
        r#"complete_rollouts_total{phase="failed"} == 2"#,
        r#"active_rollouts_duration_seconds{name="stalled",phase="running",latest_version="1"}"#,
        r#"last_failed_rollout_time{name="late",latest_version="1"} > time() - 600"#,
        r#"strategy_total{type="recreate"} == 1"#,
    ] {
        prometheus.await_data(&format!("openshift_apps_deploymentconfigs_{query}"));
    }
    prometheus.await_data(r#"rolloutd_config_held{name="unguarded",reason="PolicyNotReady"}"#);

    // OpenShift's four keep their names, two of which break Prometheus's rules for gauges.
    let metrics = daemon.metrics();
    let ours: String = metrics
        .lines()
        .filter(|line| !line.contains("openshift_apps_"))
        .flat_map(|line| [line, "\n"])
        .collect();
    program(Tool::Promtool)
        .args(["check", "metrics"])
        .input(&ours)
        .succeeds();
    let documented = std::fs::read_to_string(repository("docs/metrics.md")).unwrap();
    let names: Vec<_> = ours
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next())
        .collect();
    assert!(!names.is_empty(), "{metrics}");
    names.iter().for_each(|name| assert_has(&documented, name));
    let rules = yaml("deploy/monitoring/alerts.yaml");
    let alerted_on: Vec<_> = rules
        .list("/spec/groups")
        .iter()
        .flat_map(|group| group.list("/rules"))
        .flat_map(|rule| {
            rule.text("/expr")
                .split(|c: char| !c.is_alphanumeric() && c != '_')
        })
        .filter(|word| word.starts_with("rolloutd_"))
        .collect();
    assert!(!alerted_on.is_empty());
    for series in alerted_on {
        assert_has(&ours, &format!("\n{series}"));
    }

    assert_has(&metrics, r#"name="stalled""#);
    project.delete("dc/stalled");
    wait_until("the deleted config's series to go", || {
        !daemon.metrics().contains(r#"name="stalled""#)
    });
}

#[test]
fn every_alert_is_seen_to_fire_and_to_stay_quiet_and_has_a_runbook() {
    let (rules, cases) = (
        yaml("deploy/monitoring/alerts.yaml"),
        yaml("tests/monitoring/alerts-test.yaml"),
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rules.yaml"), rules["spec"].to_string()).unwrap();
    std::fs::copy(
        repository("tests/monitoring/alerts-test.yaml"),
        folder.path().join("cases.yaml"),
    )
    .unwrap();
    program(Tool::Promtool)
        .args(["test", "rules", "cases.yaml"])
        .current_dir(folder.path())
        .succeeds();

    let runbook = std::fs::read_to_string(repository("docs/alerts.md")).unwrap();
    let checks: Vec<_> = cases
        .list("/tests")
        .iter()
        .flat_map(|test| test.list("/alert_rule_test"))
        .collect();
    let alerts: Vec<_> = rules
        .list("/spec/groups")
        .iter()
        .flat_map(|group| group.list("/rules"))
        .collect();
    assert!(!alerts.is_empty());
    for name in alerts.iter().map(|rule| rule.text("/alert")) {
        for fires in [true, false] {
            let is_case = |check: &&Value| {
                check["alertname"] == name && check.list("/exp_alerts").is_empty() != fires
            };
            assert!(
                checks.iter().any(is_case),
                "{name} has no case in which firing is {fires}"
            );
        }
        assert_has(&runbook, &format!("## {name}\n"));
    }
}
