//! `oc rollout`, `oc rollback` and `oc logs`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{idle, project, settles_at, stored};
use crate::kit::*;

/// Carries the state of an undo from its first request to its second, and is never stored.
const RESTORED: &str = "rolloutd.dev/restored";

#[test]
fn latest_undo_and_rollback_each_make_one_revision() {
    let project = project();
    project.apply(&idle("web"));
    project.reconciled("web");
    project.oc("rollout latest dc/web").succeeds();
    project.oc("rollout status dc/web").succeeds();
    assert_eq!(project.get("rc/web-1").phase(), "Complete");
    settles_at(&project, 1);

    project
        .oc("set image dc/web main=localhost/app:2")
        .succeeds();
    assert_eq!(
        project
            .oc("rollout latest dc/web -o revision")
            .succeeds()
            .trim(),
        "2"
    );
    assert_eq!(settles_at(&project, 2).image(), "localhost/app:2");
    project.oc("rollout undo dc/web").succeeds();
    assert_eq!(settles_at(&project, 3).image(), "localhost/app:1");
    // The template is the same, and as on OpenShift it is rolled out all the same.
    project.oc("rollout undo dc/web --to-revision 1").succeeds();
    settles_at(&project, 4);
    project.oc("rollback web --to-version 2").succeeds();
    assert_eq!(settles_at(&project, 5).image(), "localhost/app:2");

    let history = project.oc("rollout history dc/web").succeeds();
    assert_eq!(
        (
            history.matches("Complete").count(),
            history.matches("manual change").count()
        ),
        (5, 2),
        "{history}"
    );
    assert_has(
        &project.oc("rollout undo dc/web --to-revision 9").exits(1),
        "there is no revision 9",
    );
}

#[test]
fn an_undo_outlasts_a_change_of_the_status_and_overwrites_no_other() {
    let project = project();
    project.deploy(&config("web"));
    project.apply(&config("web").image("2").holding("ready"));
    project.await_phase("web-2", "Running");
    project.await_that("dc/web", "to be observed", |dc| {
        dc["status"]["latestVersion"] == 2
    });
    // These are the two requests of `oc rollout undo`.
    let ask = || {
        project.post(
            "dc/web/rollback",
            json!({"spec": {"includeTemplate": true}}),
        )
    };
    let stale = ask();
    assert!(stale.annotation(RESTORED).is_some());
    project.annotate("dc/web", "note", "kept");
    assert_eq!(
        project
            .api
            .put(&project.path("dc/web"), &stale)
            .unwrap_err()
            .code,
        409
    );

    let undone = ask();
    project.release_pods("web-2", 1);
    project.completes("web-2");
    project.api.put(&project.path("dc/web"), &undone).unwrap();
    assert_eq!(settles_at(&project, 3).image(), "localhost/app:1");
    assert_eq!(project.get("dc/web").annotation("note"), Some("kept"));
}

#[test]
fn an_undo_keeps_the_fields_that_oc_does_not_know() {
    let project = project();
    let exec = |fields: Value| json!({"failurePolicy": "Abort", "execNewPod": fields});
    let hooks = json!({
        "pre": exec(json!({"steps": [{"command": ["a"]}, {"command": ["b"]}]})),
        "post": exec(json!({"command": ["c"], "indexed": {"completions": 1}})),
    });
    let web = config("web")
        .rolling(hooks)
        .strategy(json!({"executor": "Controller"}));
    project.deploy(&web);
    project.apply(&web.image("2"));
    settles_at(&project, 2);
    let before = stored(&project, "web");
    project.oc("rollout undo dc/web").succeeds();
    assert_eq!(settles_at(&project, 3).image(), "localhost/app:1");

    let after = stored(&project, "web");
    for field in [
        "executor",
        "rollingParams/pre/execNewPod/steps",
        "rollingParams/post/execNewPod/indexed",
    ] {
        let [before, after] =
            [&before, &after].map(|it| it["spec"]["strategy"].pointer(&format!("/{field}")));
        assert_eq!(after, Some(before.unwrap()), "{field}");
    }
    assert_eq!(after.annotation(RESTORED), None);

    project.oc("rollout pause dc/web").succeeds();
    project
        .oc("set deployment-hook dc/web --pre -- migrate")
        .succeeds();
    let pre = &stored(&project, "web")["spec"]["strategy"]["rollingParams"]["pre"]["execNewPod"];
    assert_eq!(
        (&pre["command"], &pre["steps"]),
        (&json!(["migrate"]), &Value::Null)
    );
}

#[test]
fn a_rollout_is_paused_resumed_cancelled_and_retried() {
    let project = project();
    project.deploy(&config("web"));
    project.oc("rollout pause dc/web").succeeds();
    project.apply(&config("web").image("2").holding("ready"));
    assert_eq!(
        project.reconciled("web").condition("Progressing")["reason"],
        "DeploymentConfigPaused"
    );
    let request =
        json!({"kind": "DeploymentRequest", "name": "web", "latest": true, "force": true});
    let instantiate = || {
        project
            .api
            .post(&project.path("dc/web/instantiate"), &request)
            .unwrap_err()
            .message
    };
    assert_has(&instantiate(), "paused");

    project.oc("rollout resume dc/web").succeeds();
    project.await_phase("web-2", "Running");
    assert_has(&instantiate(), "revision 2 has not ended");
    project.oc("rollout cancel dc/web").succeeds();
    assert_eq!(project.fails("web-2"), "cancelled by the user");
    wait_until("the rollback", || project.pods_of("web-2").is_empty());
    project.oc("rollout retry dc/web").succeeds();
    project.release_pods("web-2", 1);
    settles_at(&project, 2);
}

#[test]
fn a_put_that_raises_the_version_by_one_is_a_manual_rollout() {
    let project = project();
    project.deploy(&config("web"));
    let put = |version: u64, config: Config| {
        let mut object = project.get("dc/web");
        object["status"]["latestVersion"] = json!(version);
        object["spec"]["template"] = config.0["spec"]["template"].clone();
        project.api.put(&project.path("dc/web"), &object).unwrap();
    };
    settles_at(&project, 1);
    put(7, config("web"));
    settles_at(&project, 1);
    put(2, config("web"));
    assert_eq!(
        settles_at(&project, 2).annotation(REASON),
        Some("manual change")
    );
    put(3, config("web").image("2"));
    assert_eq!(settles_at(&project, 3).image(), "localhost/app:2");
}

/// Follows the log of a rollout whose pre hook holds, ends the hook once the log shows it, and
/// returns all of it.
fn follow_past_the_hook(project: &Project) -> String {
    let mut oc = project
        .oc("logs -f dc/web")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = String::new();
    for line in BufReader::new(oc.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
    {
        if line.ends_with("simulating localhost/app:1 hold") {
            assert_has(&project.oc("logs dc/web").succeeds(), &line);
            project.finish("web-1-hook-pre", 0);
        }
        log += &(line + "\n");
    }
    assert!(oc.wait().unwrap().success(), "{log}");
    log
}

#[test]
fn the_log_is_the_rollouts_until_it_is_complete_and_then_the_applications() {
    let project = project();
    project.apply(
        &config("web")
            .container(json!({"command": ["serve"]}))
            .rolling(json!({"pre": hook("Abort", &["hold"])})),
    );
    let log = follow_past_the_hook(&project);
    project.completes("web-1");
    assert_eq!(log, project.kubectl("logs web-1-deploy").succeeds());
    assert_eq!(
        project.oc("logs dc/web").succeeds(),
        "simulating localhost/app:1 serve\n"
    );
    assert_has(
        &project.oc("logs dc/web --version 4").exits(1),
        "there is no revision 4",
    );
}

#[test]
fn the_log_of_a_rollout_without_a_deployer_is_what_the_command_line_tells() {
    let project = project();
    let web = config("web").strategy(json!({"executor": "Controller"}));
    project.apply(&web.rolling(json!({"pre": hook("Abort", &["hold"])})));
    let log = follow_past_the_hook(&project);
    assert_has(&log, "[web-1-hook-pre] simulating");
    assert_has(&log, "--> Rollout of \"web-1\" completed");
    assert_eq!(log, project.rolloutd("logs web").succeeds());
}
