//! What only a rollout with no deployer pod can do. The strategy and hook tests cover the rest.

use testbed::Recording;

use crate::kit::*;

fn podless() -> Config {
    config("web")
        .replicas(3)
        .strategy(json!({"executor": "Controller"}))
}

/// The phases that a revision has been recorded in so far, in order.
fn phases_of(recording: &Recording, revision: &str) -> Vec<String> {
    let mut phases: Vec<_> = recording
        .changes()
        .iter()
        .filter(|change| change.object.name() == revision)
        .map(|change| change.object.phase().to_owned())
        .collect();
    phases.dedup();
    phases
}

#[test]
fn it_needs_room_for_the_applications_pods_only() {
    let project = Project::new();
    project.limit_pods(3);
    let recording = project.record("rc");
    let web = podless().rolling(json!({"maxSurge": 0, "maxUnavailable": 1}));
    project.deploy(&web);
    project.apply(&web.image("2"));
    project.completes("web-2");
    for revision in ["web-1", "web-2"] {
        let phases = wait_for("the recording to reach Complete", || {
            Some(phases_of(&recording, revision))
                .filter(|phases| phases.iter().any(|it| it == "Complete"))
        });
        // Pending is the wait for a deployer pod.
        assert_eq!(phases, ["New", "Running", "Complete"], "{revision}");
    }
    assert!(project.find("serviceaccounts/deployer").is_none());
}

#[test]
fn a_new_leader_carries_it_on_and_its_log_is_whole() {
    let project = Project::without_daemon();
    let history = PodHistory::start(&project);
    let first = project.start_daemon();
    project.deploy(&podless());
    let second = project.start_daemon();
    let params =
        json!({"maxSurge": 1, "pre": hook("Abort", &["hold"]), "post": hook("Abort", &["notify"])});
    project.apply(&podless().image("2").holding("ready").rolling(params));
    project.await_running("web-2-hook-pre");
    first.stop();
    project.finish("web-2-hook-pre", 0);
    project.release_pods("web-2", 1);
    wait_until("the second step", || project.pods_of("web-2").len() == 2);
    let _third = project.start_daemon();
    second.stop();
    project.release_pods("web-2", 2);
    project.release_pods("web-2", 3);
    project.completes("web-2");
    assert_eq!(
        ["pre", "post"].map(|stage| history.runs_of(&format!("web-2-hook-{stage}"))),
        [1, 1]
    );

    let log = project.rolloutd("logs web").succeeds();
    let beginnings = [
        "--> Started the pre hook",
        "[web-2-hook-pre] simulating localhost/app:2 hold",
        "--> The pre hook of \"web-2\" succeeded",
        "--> Scaling web-2 to 1",
        "--> Scaling web-1 to 0",
        "[web-2-hook-post] simulating",
        "--> Rollout of \"web-2\" completed",
    ];
    let mut lines = log.lines();
    assert!(
        beginnings
            .iter()
            .all(|beginning| lines.any(|line| line.starts_with(beginning))),
        "{log}"
    );
}

#[test]
fn a_frozen_config_that_names_another_namespace_has_no_effect_there() {
    let tenant = Project::on(Site::installed);
    let victim = tenant.neighbour();
    let tag = json!({
        "to": {"kind": "ImageStreamTag", "namespace": victim.namespace, "name": "app:latest"},
    });
    let mut frozen = podless()
        .rolling(json!({
            "pre": hook("Abort", &["true"]),
            "post": {"failurePolicy": "Abort", "tagImages": [tag]},
        }))
        .0;
    frozen["metadata"]["namespace"] = json!(victim.namespace);
    frozen["spec"]["template"]["metadata"]["namespace"] = json!(victim.namespace);
    let annotations = json!({PHASE: "New", FROZEN: frozen.to_string()});
    let metadata = json!({
        "name": "web-1",
        "labels": {"openshift.io/deployment-config.name": "web"},
        "annotations": annotations,
    });
    tenant.post(
        "rc",
        json!({
            "metadata": metadata,
            "spec": {"replicas": 0, "template": podless().0["spec"]["template"]},
        }),
    );

    let daemon = Daemon::start(
        &tenant
            .site
            .cluster
            .kubeconfig_for("rolloutd-system", "rolloutd")
            .unwrap(),
        &[],
    );
    assert_has(
        tenant
            .await_phase("web-1", "Failed")
            .annotation(REASON)
            .unwrap(),
        "only in its own namespace",
    );
    daemon.stop();
    assert!(tenant.find("pods/web-1-hook-pre").is_some());
    assert_eq!(
        ["pods", "is", "events", "rc"].map(|collection| victim.list(collection).len()),
        [0; 4]
    );
}
