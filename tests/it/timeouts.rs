//! Rollouts whose deployer pod cannot be made, or cannot start.

use chrono::{DateTime, TimeDelta, Utc};
use testbed::Recording;

use crate::kit::*;

const NO_DEPLOYER: &str = "unable to create deployer pod";

/// The stored creation time is cut to the second, so `due` is up to 1 s after the true timeout.
#[track_caller]
fn assert_fails_on_time(project: &Project, recording: &Recording, revision: &str, timeout: i64) {
    assert_eq!(project.fails(revision), NO_DEPLOYER);
    let is_failure = |rc: &Value| rc.name() == revision && rc.phase() == "Failed";
    let failure = wait_for("the recording", || {
        recording
            .changes()
            .into_iter()
            .find(|it| is_failure(&it.object))
    });
    let due = failure.object.created() + TimeDelta::seconds(timeout + 1);
    let decided: DateTime<Utc> = failure
        .object
        .record("rolloutd.dev/attempt")
        .text("/phaseSince")
        .parse()
        .unwrap();
    assert!(
        failure.seen_at >= due && decided >= due,
        "{revision} failed early, at {decided}"
    );
    assert!(
        decided - due <= TimeDelta::milliseconds(250),
        "{revision} failed {} late",
        decided - due
    );
}

#[test]
fn each_strategy_times_out_on_its_own_clock_whatever_the_daemon_does() {
    let project = Project::alone();
    let first = project.start_daemon();
    project.limit_pods(0);
    let recording = project.record("rc");
    // Each config also has a shorter timeout for the other strategy, which must be ignored.
    project.apply(
        &config("rolling")
            .recreate(json!({"timeoutSeconds": 1}))
            .rolling(json!({"timeoutSeconds": 2})),
    );
    project.apply(
        &config("recreate")
            .rolling(json!({"timeoutSeconds": 1}))
            .recreate(json!({"timeoutSeconds": 7})),
    );
    project.apply(&config("patient").rolling(json!({"timeoutSeconds": 0})));

    assert_fails_on_time(&project, &recording, "rolling-1", 2);
    first.await_metric(r#"rolloutd_timeouts_total{phase="New"}"#, 1.);
    first.stop();
    let second = project.start_daemon();
    assert_fails_on_time(&project, &recording, "recreate-1", 7);
    second.await_metric(
        r#"rolloutd_rollouts_total{reason="deployer_not_created",strategy="recreate"}"#,
        1.,
    );

    for (config, seconds) in [("rolling", 2), ("recreate", 7)] {
        project.await_event(&format!("{config}-1"), "RolloutTimeout");
        for object in [format!("dc/{config}"), format!("rc/{config}-1")] {
            let output = project.kubectl(&format!("describe {object}")).succeeds();
            let event = output
                .lines()
                .find(|line| line.contains("Warning") && line.contains("RolloutTimeout"))
                .unwrap();
            assert_has(
                event,
                &format!("timed out after {seconds}s in phase New: {NO_DEPLOYER}"),
            );
            assert_has(event, "exceeded quota");
        }
    }
    assert_eq!(project.get("rc/patient-1").phase(), "New");
    let refusals = project.events("patient", "FailedCreate");
    assert!(
        refusals
            .iter()
            .any(|event| event["count"].as_u64() > Some(1)),
        "{refusals:?}"
    );
    project.limit_pods(10);
    project.completes("patient-1");
}

#[test]
fn a_third_rollout_starts_by_itself_once_the_quota_has_room() {
    let project = Project::new();
    project.limit_pods(2);
    for name in ["one", "two"] {
        project.apply(&config(name).replicas(0).deployer_holding("start"));
        project.await_phase(&format!("{name}-1"), "Pending");
    }
    project.apply(&config("three").replicas(0));
    assert_has(
        &project.await_event("three", "FailedCreate"),
        "exceeded quota",
    );
    project.await_message("three", "exceeded quota");
    project.release("one-1-deploy");
    project.completes("three-1");
}

#[test]
fn a_deployer_that_cannot_be_scheduled_fails_with_the_schedulers_words() {
    let project = Project::new();
    project.apply(
        &config("web")
            .rolling(json!({"timeoutSeconds": 4}))
            .pod(json!({"nodeSelector": {"simulated/pool": "none"}})),
    );
    let reason = project.fails("web-1");
    assert_has(&reason, "deployer pod did not start within 4s");
    assert_has(&reason, "didn't match Pod's node affinity/selector");
    project.await_gone("pods/web-1-deploy");
}

#[test]
fn a_deployer_that_succeeded_while_the_daemon_was_down_outranks_the_deadline() {
    let project = Project::without_daemon();
    // The write of Pending never lands, so the rollout is still in New when its time is up.
    let judge = |call: &Call| {
        if call.body.contains(r#"phase":"Pending""#) {
            Treatment::Refuse(500)
        } else {
            Treatment::Forward
        }
    };
    let (daemon, _proxy) = project.start_daemon_behind(judge);
    project.apply(
        &config("web")
            .rolling(json!({"timeoutSeconds": 4}))
            .deployer_holding("start"),
    );
    project.await_object("pods/web-1-deploy");
    daemon.stop();
    project.release("web-1-deploy");
    project.await_that("pods/web-1-deploy", "to succeed", |pod| {
        pod["status"]["phase"] == "Succeeded"
    });
    let rc = project.get("rc/web-1");
    assert_eq!(rc.phase(), "New");
    wait_until("the deadline", || {
        Utc::now() > rc.created() + TimeDelta::seconds(5)
    });

    let _daemon = project.start_daemon();
    project.completes("web-1");
}
