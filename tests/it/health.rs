//! Every surface gives the same answer about how a config stands.

use crate::kit::*;

fn listed(project: &Project, flags: &str) -> Vec<Value> {
    let json = project
        .rolloutd(format!("list -o json {flags}").trim_end())
        .succeeds();
    serde_json::from_str::<Value>(&json)
        .unwrap()
        .list("/items")
        .to_vec()
}

#[test]
fn a_crash_after_complete_is_named_everywhere_and_the_advice_mends_it() {
    let project = Project::new();
    project.deploy(&config("web"));
    project.apply(&config("web").image("2"));
    project.completes("web-2");
    project.replace_pods("web-2", "exit-42");
    let dc = project.await_state("web", "Degraded");

    let cause = r#""main" exited with code 42"#;
    assert_has(dc.condition("Stalled").text("/message"), cause);
    assert_has(&project.kubectl("get dc web -o wide").succeeds(), cause);
    assert_has(&project.rolloutd("list --problems").succeeds(), cause);
    assert_has(&project.await_event("web", "Degraded"), cause);
    let namespace = &project.namespace;
    let labels =
        format!(r#"fault="exit/main/42",name="web",namespace="{namespace}",state="Degraded""#);
    project
        .daemon()
        .await_metric(&format!("rolloutd_config_state{{{labels}}}"), 1.);
    let status = project.rolloutd("status web").exits(7);
    assert_has(&status, cause);
    assert_eq!(dc["status"]["latestVersion"], 2, "nothing is rolled back");

    project.follow_advice(&status, "To put the last good template back");
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-3 is rolled out",
    );
    project
        .kubectl("wait dc/web --for=condition=Ready")
        .succeeds();
    assert!(listed(&project, "--problems").is_empty());
}

#[test]
fn degraded_clears_by_itself_when_the_crashes_stop() {
    let project = Project::new();
    project.deploy(&config("web"));
    project.replace_pods("web-1", "oom");
    assert_has(
        project
            .await_state("web", "Degraded")
            .text("/status/message"),
        "ran out of memory",
    );
    project.replace_pods("web-1", "1");
    let dc = project.await_state("web", "Healthy");
    assert_eq!(dc["status"]["fault"], Value::Null);
    project.await_event("web", "Recovered");
    project.rolloutd("status web").succeeds();
}

#[test]
fn an_autoscaler_beside_a_full_quota_is_progressing_with_the_cause_and_then_healthy() {
    let project = Project::with_executor("controller");
    project.deploy(&config("web"));
    project.limit_pods(1);
    project.patch("dc/web/scale", json!({"spec": {"replicas": 3}}));
    project.await_that("dc/web", "to name the quota", |dc| {
        dc.text("/status/message").contains("exceeded quota")
    });
    assert_has(
        &project.rolloutd("status web --timeout 1s").outcome().1,
        "exceeded quota",
    );
    project.patch("dc/web/scale", json!({"spec": {"replicas": 1}}));
    project.await_state("web", "Healthy");
}

#[test]
fn list_gives_each_state_worst_first() {
    let project = Project::new();
    let mut healthy = config("a-healthy");
    healthy.0["metadata"]["labels"] = json!({"team": "shop"});
    let configs = [
        (
            config("f-failed").rolling(json!({"pre": hook("Abort", &["exit", "1"])})),
            "Failed",
        ),
        (config("e-blocked").triggered(), "Blocked"),
        (config("d-cancelled").holding("ready"), "Cancelled"),
        (config("c-paused").spec(json!({"paused": true})), "Paused"),
        (config("b-progressing").holding("ready"), "Progressing"),
        (healthy, "Healthy"),
    ];
    for (config, _) in &configs {
        project.apply(config);
    }
    project.await_phase("d-cancelled-1", "Running");
    project.rolloutd("cancel d-cancelled").succeeds();
    for (config, state) in &configs {
        project.await_state(config.0.name(), state);
    }

    let states = |flags: &str| -> Vec<(String, String)> {
        let pair = |item: &Value| {
            (
                item.text("/name").to_owned(),
                item.text("/state").to_owned(),
            )
        };
        listed(&project, flags).iter().map(pair).collect()
    };
    let expected = configs.map(|(config, state)| (config.0.name().to_owned(), state.to_owned()));
    assert_eq!(states(""), expected);
    assert_eq!(states("--problems"), expected[..3]);
    assert_eq!(states("-l team=shop"), expected[5..]);
    assert_has(
        listed(&project, "")[0].text("/message"),
        "no revision serves",
    );

    let table = project.rolloutd("list").succeeds();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split_whitespace().take(4).collect())
        .collect();
    assert_eq!(rows[0], ["NAME", "STATE", "REVISION", "PODS"]);
    assert_eq!(rows[6], ["a-healthy", "Healthy", "1", "1/1"]);
    assert_has(
        &project.rolloutd("list -l a==(").exits(1),
        "unable to parse requirement",
    );
}

#[test]
fn list_reads_every_page_and_namespace_and_calls_nothing_healthy_that_no_daemon_has_seen() {
    let project = Project::without_daemon();
    let neighbour = project.neighbour();
    let labelled = |name: &str| {
        let mut config = config(name);
        config.0["metadata"]["labels"] = json!({"test": project.namespace});
        config
    };
    for number in 0..501 {
        project.apply(&labelled(&format!("web{number}")));
    }
    neighbour.apply(&labelled("other"));

    let items = listed(&project, &format!("-A -l test={}", project.namespace));
    assert_eq!(items.len(), 502);
    assert!(items.iter().all(|item| item["state"] == "Progressing"));
    assert_eq!(listed(&neighbour, "").len(), 1);
}

#[test]
fn a_missing_namespace_is_not_taken_for_missing_crds() {
    let project = Project::without_daemon();
    let mut tag = rolloutd();
    tag.env("KUBECONFIG", project.site.cluster.admin_kubeconfig());
    let refusal = tag
        .args([
            "tag",
            "--reference",
            "localhost/app:1",
            "app:latest",
            "-n",
            "nowhere",
        ])
        .exits(1);
    assert_has(&refusal, r#"namespaces "nowhere" not found"#);
    assert!(!refusal.contains("manifests"), "{refusal}");
}
