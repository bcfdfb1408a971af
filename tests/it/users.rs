//! Cancelling, retrying and overtaking a rollout.

use crate::kit::*;

#[test]
fn oc_cancels_a_rollout_and_retries_it() {
    let project = Project::new();
    project.deploy(&config("web"));
    project.apply(&config("web").image("2").holding("ready"));
    project.await_phase("web-2", "Running");
    let first = project.get("pods/web-2-deploy");

    project.oc("rollout cancel dc/web").succeeds();
    assert_eq!(project.fails("web-2"), "cancelled by the user");
    assert_eq!(
        project.get("dc/web").condition("Progressing")["reason"],
        "RolloutCancelled"
    );
    project.await_event("web", "RolloutCancelled");
    wait_until("the rollback", || project.pods_of("web-2").is_empty());
    project.await_size("web-1", 1);

    project.oc("rollout retry dc/web").succeeds();
    project.release_pods("web-2", 1);
    project.completes("web-2");
    assert_ne!(project.get("pods/web-2-deploy").uid(), first.uid());
    project.await_size("web-1", 0);
}

#[test]
fn a_retry_after_a_timeout_has_a_deadline_of_its_own() {
    let project = Project::new();
    project.limit_pods(0);
    project.apply(&config("web").rolling(json!({"timeoutSeconds": 5})));
    project.fails("web-1");
    project.limit_pods(5);
    project.oc("rollout retry dc/web").succeeds();
    assert_eq!(
        project.completes("web-1").record("rolloutd.dev/attempt")["retries"],
        1
    );
}

#[test]
fn a_deployer_that_cannot_start_is_cancelled_and_makes_way() {
    let project = Project::new();
    project.apply(&config("web").pod(json!({"nodeSelector": {"simulated/pool": "none"}})));
    project.await_message("web", "cannot be scheduled");
    project.oc("rollout cancel dc/web").succeeds();
    // Its timeout is ten minutes, far beyond any wait here.
    assert_eq!(project.fails("web-1"), "cancelled by the user");
    project.apply(&config("web"));
    project.completes("web-2");
}

#[test]
fn a_newer_revision_waits_until_the_older_deployer_has_stopped() {
    let project = Project::new();
    project.apply(
        &config("web")
            .strategy(json!({"customParams": {"command": ["hold"]}}))
            .deployer_holding("stop"),
    );
    project.await_phase("web-1", "Running");
    project.apply(&config("web").image("2"));
    project.await_event("web", "DeploymentAwaitingCancellation");
    project.await_that("pods/web-1-deploy", "to be deleted", |pod| {
        pod["metadata"]["deletionTimestamp"].is_string()
    });
    project.reconciled("web");
    assert_eq!(project.names("rc"), ["web-1"]);
    project.release("web-1-deploy");
    project.completes("web-2");
    assert_eq!(project.fails("web-1"), "newer deployment was found running");
}

#[test]
fn after_a_burst_of_changes_and_a_restart_the_last_template_wins() {
    let project = Project::without_daemon();
    let (history, revisions) = (PodHistory::start(&project), project.record("rc"));
    let daemon = project.start_daemon();
    let version = |number: u32| config("web").replicas(3).image(&number.to_string());
    project.deploy(&version(1));
    for number in 2..=5 {
        project.apply(&version(number));
        project.await_object(&format!("pods/web-{number}-deploy"));
    }
    project.apply(&version(6));
    daemon.stop();
    let _daemon = project.start_daemon();

    assert_eq!(project.completes("web-6").image(), "localhost/app:6");
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 6);
    assert_eq!(history.most_deployers(), 1);
    wait_for("the recording to catch up", || {
        revisions.find(0, |rc| rc.name() == "web-6" && rc.phase() == "Complete")
    });
    for revision in (1..=6).map(|number| format!("web-{number}")) {
        assert_eq!(
            history.runs_of(&format!("{revision}-deploy")),
            1,
            "{revision}"
        );
        let changes = revisions.changes();
        let phases = changes
            .iter()
            .filter(|change| change.object.name() == revision)
            .map(|change| change.object.phase());
        let mut ended: Vec<_> = phases
            .skip_while(|phase| !matches!(*phase, "Complete" | "Failed"))
            .collect();
        ended.dedup();
        assert_eq!(ended.len(), 1, "{revision} went through {ended:?}");
    }
}

#[test]
fn a_config_without_triggers_rolls_out_only_when_asked() {
    let project = Project::new();
    project.apply(&config("web").spec(json!({"triggers": []})));
    assert_eq!(
        project.reconciled("web").condition("Progressing")["reason"],
        "AwaitingManualRollout"
    );
    assert_eq!(project.names("rc").len(), 0);
    project.patch("dc/web/status", json!({"status": {"latestVersion": 1}}));
    project.completes("web-1");
    assert_eq!(
        project.get("dc/web")["status"]["details"]["message"],
        "manual change"
    );
}
