//! Another writer gets in between a decision and its write.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use testbed::Proxy;

use crate::kit::*;

const CONFLICTS: &str = r#"rolloutd_conflicts_total{kind="revision"}"#;
const TIMEOUTS: &str = r#"rolloutd_timeouts_total{phase="New"}"#;

/// Holds the timeout's write until `annotations` are on the revision, so that it meets a real 409.
fn race_the_timeout(project: &Project, annotations: Value) -> (Daemon, Proxy) {
    let (api, path, raced) = (
        project.api.clone(),
        project.path("rc/web-1"),
        AtomicBool::new(false),
    );
    let running = project.start_daemon_behind(move |call| {
        if call.body.contains(r#"phase":"Failed""#) && !raced.swap(true, Ordering::SeqCst) {
            api.patch(&path, &json!({"metadata": {"annotations": annotations}}))
                .unwrap();
        }
        Treatment::Forward
    });
    project.limit_pods(0);
    project.apply(
        &config("web")
            .replicas(0)
            .rolling(json!({"timeoutSeconds": 2})),
    );
    running
}

#[test]
fn a_rollout_that_completed_meanwhile_is_not_failed() {
    let project = Project::without_daemon();
    let (daemon, _proxy) = race_the_timeout(&project, json!({PHASE: "Complete"}));
    project.completes("web-1");
    wait_until("the conflict", || daemon.metric(CONFLICTS) >= Some(1.));
    project.reconciled("web");
    assert_eq!(daemon.metric(TIMEOUTS), Some(0.));
    // It writes the events that it has queued before it exits.
    daemon.stop();
    assert_eq!(project.get("rc/web-1").phase(), "Complete");
    assert_eq!(
        project.list("events?fieldSelector=reason=RolloutTimeout"),
        [] as [Value; 0]
    );
}

#[test]
fn an_annotation_added_meanwhile_is_kept_and_the_rollout_fails() {
    let project = Project::without_daemon();
    let (daemon, _proxy) = race_the_timeout(&project, json!({"example.com/note": "kept"}));
    assert_eq!(project.fails("web-1"), "unable to create deployer pod");
    assert_eq!(
        project.get("rc/web-1").annotation("example.com/note"),
        Some("kept")
    );
    assert!(daemon.metric(CONFLICTS) >= Some(1.));
    daemon.await_metric(TIMEOUTS, 1.);
    project.await_event("web", "RolloutTimeout");
}

#[test]
fn lost_replies_make_nothing_twice() {
    let project = Project::without_daemon();
    let lose = |call: &Call| {
        call.method == "POST"
            && ["/pods", "/replicationcontrollers"]
                .iter()
                .any(|it| call.path.contains(it))
    };
    let (_daemon, proxy) = project.start_daemon_behind(move |call| {
        if lose(call) {
            Treatment::LoseReply
        } else {
            Treatment::Forward
        }
    });
    let history = PodHistory::start(&project);
    project.deploy(&config("web"));
    project.reconciled("web");
    assert_eq!(
        proxy.faults().len(),
        2,
        "one reply is lost for the revision, and one for its pod"
    );
    assert_eq!(project.names("rc"), ["web-1"]);
    assert_eq!(history.runs_of("web-1-deploy"), 1);
}

#[test]
fn a_rollout_begins_while_admission_does_not_know_the_kind_of_its_config() {
    let project = Project::without_daemon();
    let (_daemon, _proxy) = project.start_daemon_behind(|call| {
        if call.method == "POST" && call.body.contains(r#""blockOwnerDeletion":true"#) {
            Treatment::Forbid(
                "cannot set blockOwnerDeletion in this case because cannot find RESTMapping",
            )
        } else {
            Treatment::Forward
        }
    });
    project.deploy(&config("web"));
    let owner = &project.get("rc/web-1")["metadata"]["ownerReferences"][0];
    assert_eq!(
        (&owner["controller"], &owner["blockOwnerDeletion"]),
        (&json!(true), &json!(false))
    );
}

#[test]
fn a_deployer_that_the_cache_has_not_seen_is_not_taken_for_lost() {
    let project = Project::without_daemon();
    let is_blind = |call: &Call| {
        call.path.contains("watch=true")
            && call.path.contains("/pods?")
            && call.path.contains("deployer-pod-for")
    };
    let (daemon, proxy) = project.start_daemon_behind(move |call| {
        if is_blind(call) {
            Treatment::Refuse(410)
        } else {
            Treatment::Forward
        }
    });
    let history = PodHistory::start(&project);
    project.deploy(&config("web").replicas(3));
    assert!(
        !proxy.faults().is_empty(),
        "the watch of deployer pods was never refused"
    );
    assert_eq!(history.runs_of("web-1-deploy"), 1);
    daemon.stop();
    assert_eq!(project.events("web", "DeployerReplaced").len(), 0);
}

#[test]
fn a_deployer_that_is_collected_as_it_succeeds_has_still_succeeded() {
    let project = Project::new();
    project.apply(&config("web").replicas(0).strategy(
        json!({"type": "Custom", "customParams": {"image": "mine", "command": ["hold"]}}),
    ));
    project.await_phase("web-1", "Running");
    project.daemon().process.signal("STOP");
    project.finish("web-1-deploy", 0);
    project.await_that("pods/web-1-deploy", "to succeed", |pod| {
        pod["status"]["phase"] == "Succeeded"
    });
    project.delete("pods/web-1-deploy");
    project.await_gone("pods/web-1-deploy");
    project.daemon().process.signal("CONT");
    project.completes("web-1");
}

#[test]
fn a_rollback_that_is_still_on_its_way_cannot_land_on_a_retry() {
    let project = Project::without_daemon();
    let (old, held) = (project.path("rc/web-1"), Arc::new(Mutex::new(None)));
    let (path, holder, was_stopped) = (old.clone(), held.clone(), AtomicBool::new(false));
    let _running = project.start_daemon_behind(move |call| {
        let scales_to = |size| {
            call.path.starts_with(&path) && call.body.contains(&format!(r#""replicas":{size}"#))
        };
        if scales_to(0) {
            was_stopped.store(true, Ordering::SeqCst);
        }
        // Scaling the old revision up after it was stopped is the rollback. The test keeps that
        // request, and sends it late.
        if was_stopped.load(Ordering::SeqCst) && scales_to(2) {
            *holder.lock().unwrap() = serde_json::from_str::<Value>(&call.body).ok();
            return Treatment::Refuse(504);
        }
        Treatment::Forward
    });
    let web = config("web")
        .replicas(2)
        .recreate(json!({}))
        .strategy(json!({"executor": "Controller"}));
    project.deploy(&web);
    project.apply(&web.image("2").holding("ready"));
    project.await_that("rc/web-2", "to grow", |rc| rc["status"]["replicas"] == 1);
    project.rolloutd("cancel web").succeeds();
    let rollback = wait_for("the rollback", || held.lock().unwrap().clone());
    project.rolloutd("retry web").succeeds();
    project.await_that("rc/web-2", "to grow again", |rc| {
        rc["status"]["replicas"] == 1
    });
    assert_eq!(
        project
            .api
            .patch(&old, &rollback)
            .map(drop)
            .map_err(|refusal| refusal.code),
        Err(409)
    );
}
