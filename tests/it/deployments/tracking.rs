//! A Deployment whose policy tracks a ConfigMap.

use crate::kit::*;

#[test]
fn an_edit_is_a_release_that_helm_waits_for_and_a_failed_one_is_said_not_to_be_rolled_back() {
    // The daemon has to see the edit before Helm looks, and so must get the processor at once.
    let project = Project::alone().with_daemon();
    let from = json!({"envFrom": [{"configMapRef": {"name": "settings"}}]});
    let web = Config(
        config("web")
            .careful()
            .container(from)
            .as_deployment(json!({})),
    );
    let release = Release::of(&project);
    let upgrade = |mode, command: &[&str]| {
        let hooks = json!({"post": hook("Abort", command)});
        release.add_policy(json!({"track": {"configMaps": ["*"]}, "hooks": hooks}));
        release.add("settings", &settings(mode));
        release.upgrade(&web)
    };
    upgrade("first", &["true"]).succeeds();
    upgrade("second", &["true"]).succeeds();
    let run = project.get("rolloutruns/web-2")["status"].take();
    assert_eq!(
        (run.text("/phase"), run.text("/cause/message")),
        ("Complete", "content change: ConfigMap settings")
    );

    upgrade("third", &["exit", "1"]).exits(1);
    assert_has(
        &project.rolloutd("status deploy/web").exits(3),
        "the content of the ConfigMap settings was not rolled back",
    );
    assert_eq!(project.names("rolloutruns"), ["web-1", "web-2", "web-3"]);
}

#[test]
fn status_does_not_report_on_the_last_release_until_the_daemon_has_seen_an_edit() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon();
    project.post("configmaps", settings("first"));
    let from = json!({"envFrom": [{"configMapRef": {"name": "settings"}}]});
    let web = config("web").container(from).as_deployment(json!({}));
    project.guard(&web, json!({"track": {"configMaps": ["*"]}}));
    project.annotate("configmaps/settings", "note", "no change of content");
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-1 is rolled out",
    );
    daemon.stop();

    project.patch("configmaps/settings", json!({"data": {"MODE": "second"}}));
    project.rolloutd("status web --timeout 1s").exits(6);
    let _daemon = project.start_daemon();
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-2 is rolled out",
    );
    assert_has(
        &project.rolloutd("undo web").exits(1),
        "an undo reverts no edit of a ConfigMap",
    );
}
