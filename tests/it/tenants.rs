//! Tenants whose objects would harm the others, or themselves.

use std::sync::{Arc, RwLock};

use testbed::{Proxy, hostile};

use crate::kit::*;

#[test]
fn a_full_stream_goes_on_moving_after_its_history_would_have_outgrown_etcd() {
    let project = Project::new();
    project.post("is", hostile::stream("app", 0, 0));
    for version in 0..7 {
        project.patch(
            "is/app",
            json!({"spec": hostile::stream("app", 1000, version)["spec"]}),
        );
        project.await_that("is/app", "to move", |stream| {
            stream.text("/status/tags/999/items/0/dockerImageReference")
                == hostile::image(999, version)
        });
    }
    let moved = project
        .rolloutd("tag localhost/app:2 app:t0 --reference --wait")
        .succeeds();
    assert_has(&moved, "app:t0 points to localhost/app:2");
}

#[test]
fn a_stream_whose_status_cannot_be_written_says_so() {
    let project = Project::without_daemon();
    let _daemon = project.start_daemon_behind(|call| {
        if call.path.contains("/imagestreams/app/status") {
            Treatment::Refuse(413)
        } else {
            Treatment::Forward
        }
    });
    project.post("is", hostile::stream("app", 1, 0));
    assert_has(
        &project.await_event("app", "ImportFailed"),
        "No tag can move",
    );
}

#[test]
fn a_config_whose_revisions_lose_their_frozen_config_is_held_back_and_says_why() {
    let project = Project::new();
    let path = "/metadata/annotations/openshift.io~1encoded-deployment-config";
    let patch = json!([{"op": "remove", "path": path}]);
    let selector = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": project.namespace}}});
    project
        .site
        .cluster
        .mutate("strip", "replicationcontrollers", selector, &patch)
        .unwrap();
    let probe = json!({
        "metadata": {"name": "probe", "annotations": {FROZEN: "a"}},
        "spec": {"template": config("probe").0["spec"]["template"]},
    });
    wait_until("the webhook", || {
        project
            .post("rc?dryRun=All", probe.clone())
            .annotation(FROZEN)
            .is_none()
    });

    // Kubernetes drops this field from a revision, which then never seems to match its config.
    project.apply(&config("web").pod(json!({"novel": true})));
    let message = project.await_message("web", "looks like a loop");
    assert_has(message.text("/message"), "revisions 1 to 21");
    assert_eq!(
        project.await_state("web", "Blocked")["status"]["latestVersion"],
        21
    );
    assert_has(
        &project.rolloutd("status web").exits(5),
        "looks like a loop",
    );
}

#[test]
fn a_namespace_whose_events_cannot_be_written_delays_no_others() {
    let busy = Project::on(Site::installed);
    let quiet = busy.neighbour();
    let (stuck, gate) = (busy.path("events"), Arc::new(RwLock::new(())));
    let closed = gate.write().unwrap();
    let waiting = gate.clone();
    let judge = move |call: &Call| {
        if call.path.starts_with(&stuck) {
            drop(waiting.read());
        }
        Treatment::Forward
    };
    let kubeconfig = busy
        .site
        .cluster
        .kubeconfig_for("rolloutd-system", "rolloutd")
        .unwrap();
    let proxy = Proxy::start(&kubeconfig, judge).unwrap();
    let daemon = Daemon::start(proxy.kubeconfig(), &[]);
    // In one queue, these would each take 10 s to time out before the other namespace's turn.
    busy.post("is", hostile::stream("app", 20, 0));
    busy.await_that("is/app", "to be resolved", |stream| {
        stream["status"].is_object()
    });

    quiet.deploy(&config("web"));
    quiet.await_event("web", "RolloutComplete");
    drop(closed);
    wait_until("the other events", || {
        busy.events("app", "TagMoved").len() > 10
    });
    assert_eq!(daemon.metric("rolloutd_events_dropped_total"), Some(0.));
}

const HELD_BACK: &str = "would take more than its 1 MiB in the daemon's cache";
const SMALL_CACHE: [&str; 2] = ["--namespace-cache-mib", "1"];

/// Paused configs of 200 KiB each, whose names sort before any other. Returns the last one's name.
fn fill(project: &Project, count: usize) -> String {
    for number in 0..count {
        let bulky = config(&format!("a{number}"))
            .spec(json!({"paused": true}))
            .container(json!({"args": ["a".repeat(200 << 10)]}));
        project.apply(&bulky);
    }
    format!("a{}", count - 1)
}

#[test]
fn a_full_namespace_holds_further_objects_back_and_serves_what_runs_also_after_a_restart() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon_with(&SMALL_CACHE);
    project.deploy(&config("web"));
    let last = fill(&project, 8);
    project.await_message(&last, HELD_BACK);
    assert_has(
        &project.rolloutd(&format!("status {last}")).exits(5),
        HELD_BACK,
    );
    let full = format!(
        r#"rolloutd_namespace_cache_full{{namespace="{}"}}"#,
        project.namespace
    );
    assert_eq!(daemon.metric(&full), Some(1.));
    project.post("is", hostile::stream("careful", 1000, 0));
    assert_has(&project.await_event("careful", "ImportFailed"), HELD_BACK);

    // A policy shares its room with the stream of its name, so this one is left out of the cache.
    project.set_policy(json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
    project.apply(&config("web").careful().replicas(2).image("2"));
    project.await_approval(2, 2);

    // The lists overflow before they come to `web`, and its rollout goes on all the same.
    daemon.stop();
    let daemon = project.start_daemon_with(&SMALL_CACHE);
    project.rolloutd("promote web").succeeds();
    project.completes("web-2");
    project.await_size("web-2", 2);
    assert_has(
        project.get(&format!("dc/{last}")).text("/status/message"),
        HELD_BACK,
    );

    project.delete("is/careful");
    (0..7).for_each(|number| project.delete(&format!("dc/a{number}")));
    project.await_state(&last, "Paused");
    wait_until("the namespace to have room", || {
        daemon.metric(&full).is_none()
    });
}

#[test]
fn an_application_that_is_held_back_keeps_its_pods_and_affects_no_other_namespace() {
    let crowded = Project::on(Site::installed);
    let quiet = crowded.neighbour();
    let kubeconfig = crowded
        .site
        .cluster
        .kubeconfig_for("rolloutd-system", "rolloutd");
    let _daemon = Daemon::start(&kubeconfig.unwrap(), &SMALL_CACHE);
    crowded.deploy(&config("web").replicas(2));
    crowded.deploy(&config("api"));
    let pods = crowded.names("pods?labelSelector=deployment=web-1");

    // These count as the application's own, and it alone then has more than the limit.
    let ports = json!([{"port": 80}]);
    let selector: Value = (0..4000)
        .map(|number| (format!("l{number}"), "v"))
        .collect();
    for number in 0..6 {
        let metadata =
            json!({"name": format!("s{number}"), "labels": {"rolloutd.dev/traffic-of": "web"}});
        let spec = json!({"clusterIP": "None", "ports": ports, "selector": selector});
        crowded.post("services", json!({"metadata": metadata, "spec": spec}));
    }
    crowded.await_message("web", HELD_BACK);
    crowded.apply(&config("web").replicas(2).image("2"));
    crowded.reconciled("web");
    quiet.deploy(&config("web"));
    crowded.apply(&config("api").image("2"));
    crowded.completes("api-2");
    assert_eq!(crowded.names("pods?labelSelector=deployment=web-1"), pods);
    assert_eq!(crowded.find("rc/web-2"), None);

    (0..6).for_each(|number| crowded.delete(&format!("services/s{number}")));
    crowded.completes("web-2");
}
