//! Getting back to a release that works, when the hooks stand in the way.

use crate::kit::*;

under_both_executors!(
    an_undo_whose_migration_fails_is_finished_without_hooks,
    each_request_can_skip_hooks_for_its_own_rollout,
    a_failed_hook_is_told_once,
);

fn with_migration(tag: &str, code: &str) -> Config {
    let hooks = json!({"pre": hook("Abort", &["exit", code]), "post": hook("Abort", &["notify"])});
    config("web").image(tag).rolling(hooks)
}

fn an_undo_whose_migration_fails_is_finished_without_hooks(project: Project) {
    project.deploy(&config("web"));
    let mut second = config("web").image("2");
    second.0["metadata"]["annotations"] = json!({"kubernetes.io/change-cause": "new\u{1b} basket"});
    project.apply(&second);
    project.completes("web-2");
    project.patch(
        "dc/web",
        json!({"spec": {"strategy": with_migration("2", "1").0["spec"]["strategy"]}}),
    );

    let notice = "These hooks will run, with the old template: pre, post.";
    assert_has(&project.rolloutd("undo web --dry-run").succeeds(), notice);
    assert!(project.rolloutd("undo web").succeeds().starts_with(notice));
    let status = project.rolloutd("status web").exits(3);
    project.follow_advice(&status, "To finish the undo without hooks");
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "pre hook skipped",
    );
    project.await_state("web", "Healthy");
    assert_eq!(project.get("rc/web-3").image(), "localhost/app:1");

    let history = project.rolloutd("history web").succeeds();
    assert_has(&history, "config change: new basket ");
    assert_has(&history, "undo to revision 1, hooks skipped ");
    assert_eq!(history.matches("basket").count(), 1, "{history}");
}

fn each_request_can_skip_hooks_for_its_own_rollout(project: Project) {
    project.deploy(&config("web"));
    project.apply(&with_migration("2", "1"));
    project.fails("web-2");
    let pods = PodHistory::start(&project);
    for (words, revision) in [
        ("retry", "web-2"),
        ("latest", "web-3"),
        ("undo --to-revision 1", "web-4"),
    ] {
        let output = project
            .rolloutd(&format!("{words} web --skip-hooks"))
            .succeeds();
        assert_has(&output, "without its hooks");
        assert!(!output.contains("will run"), "{output}");
        assert_has(
            &project.rolloutd("status web").succeeds(),
            &format!("{revision} is rolled out"),
        );
        assert_eq!(pods.runs_of(&format!("{revision}-hook-pre")), 0);
        assert_eq!(pods.runs_of(&format!("{revision}-hook-post")), 0);
    }
    project.apply(&with_migration("5", "1"));
    assert_has(&project.fails("web-5"), "pre hook");
}

fn a_failed_hook_is_told_once(project: Project) {
    project.apply(&with_migration("1", "7"));
    project.fails("web-1");
    for about in ["web", "web-1"] {
        assert_has(
            &project.await_event(about, "RolloutFailed"),
            "exited with code 7",
        );
        let selector = format!("events?fieldSelector=involvedObject.name={about},type=Warning");
        assert_eq!(project.list(&selector).len(), 1, "{about}");
    }
}
