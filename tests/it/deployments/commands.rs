//! The command line, on a Deployment.

use super::{begin_canary, web};
use crate::kit::*;

#[test]
fn a_release_is_followed_cancelled_retried_promoted_and_undone() {
    let project = Project::new();
    begin_canary(&project);
    let waiting = project.rolloutd("status deploy/web --timeout 1s").exits(5);
    assert_has(&waiting, "promote deploy/web --revision 2 --step 2");
    let list: Value = serde_json::from_str(&project.rolloutd("list -o json").succeeds()).unwrap();
    let item = &list["items"][0];
    assert_eq!(
        json!([
            item["kind"],
            item["state"],
            item["revision"],
            item["policy"]["weight"]
        ]),
        json!(["Deployment", "Paused", 2, 25])
    );

    project.rolloutd("cancel deploy/web").succeeds();
    let cancelled = project.rolloutd("status deploy/web").exits(4);
    project.await_tags("1=4");
    project.follow_advice(&cancelled, "To try it again");
    project.await_tags("1=3 2=1");
    project
        .rolloutd("promote deployment.apps/web --full")
        .succeeds();
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-2 is rolled out",
    );
    assert_has(
        &project.rolloutd("logs web").succeeds(),
        "Scaling web-2 to 4",
    );
    assert_has(
        &project.rolloutd("history web --revision 2").succeeds(),
        "+    - image: localhost/app:2",
    );

    assert_has(
        &project.rolloutd("undo web --dry-run").succeeds(),
        "+    - image: localhost/app:1",
    );
    project.rolloutd("undo web").succeeds();
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-3 is rolled out",
    );
    project.await_tags("1=4");
    assert_has(
        &project.rolloutd("history web").succeeds(),
        "undo to revision 1",
    );
}

#[test]
fn a_failure_keeps_its_log_and_a_manual_rollout_can_skip_the_hook() {
    let project = Project::new();
    project.guard(
        &web(json!({})),
        json!({"hooks": {"pre": hook("Abort", &["exit", "3"])}}),
    );
    project.set_tag("2");
    assert_has(&project.rolloutd("status deploy/web").exits(3), "pre hook");
    assert_eq!(
        project.await_object("failurelogs/web-2-failure-log")["pod"],
        "web-2-hook-pre"
    );
    project
        .rolloutd("latest deploy/web --skip-hooks")
        .succeeds();
    project.rolloutd("status deploy/web").succeeds();
    project.await_tags("2=4");
    assert_eq!(project.find("pods/web-3-hook-pre"), None);
}

#[test]
fn a_config_and_a_deployment_of_one_name_do_not_touch_each_other() {
    let project = Project::new();
    project
        .deploy(&config("web").spec(json!({"template": {"metadata": {"labels": {"app": "old"}}}})));
    begin_canary(&project);
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-1 is rolled out",
    );
    assert_eq!(
        project.rolloutd("cancel web").succeeds().trim(),
        "No rollout is running"
    );
    let list = project.rolloutd("list").succeeds();
    assert_eq!(
        Vec::from_iter(list.lines().skip(1).filter_map(|it| it.split(' ').next())),
        ["deploy/web", "web"]
    );
    project.await_size("web-1", 1);
}

#[test]
fn a_name_that_is_too_long_for_a_label_is_guarded_all_the_same() {
    let project = Project::new();
    let name = "a".repeat(70);
    let mut deployment = config("web").careful().as_deployment(json!({}));
    deployment["metadata"]["name"] = json!(name);
    project.set_policy(json!({"hooks": {"pre": hook("Abort", &["true"])}}));
    project.post("deployments", deployment);
    assert_has(
        &project
            .rolloutd(&format!("status deploy/{name}"))
            .succeeds(),
        "pre hook succeeded",
    );
}
