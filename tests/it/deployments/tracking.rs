//! A Deployment whose policy tracks a ConfigMap.

use testbed::Proxy;

use crate::kit::*;

fn reading_settings() -> Config {
    let from = json!({"envFrom": [{"configMapRef": {"name": "settings"}}]});
    config("web").careful().container(from)
}

/// Lets Helm begin to wait only once the daemon has written to the Deployment. Which of the two is
/// quicker depends on the machine's load, and is left to the slow test.
fn after_the_daemon(project: &Project) -> Proxy {
    let (api, path) = (project.api.clone(), project.path(WEB));
    let generation = |it: &Value| it["metadata"]["generation"].clone();
    let before = generation(&project.get(WEB));
    let judge = move |call: &Call| {
        if call.path.contains("/deployments?") {
            wait_until("the daemon to see the edit", || {
                let web = api.get(&path).unwrap();
                generation(&web) != before
                    || web.condition("ReleaseHeld")["reason"] == "MoreChanges"
            });
        }
        Treatment::Forward
    };
    Proxy::start(&project.site.cluster.admin_kubeconfig(), judge).unwrap()
}

#[test]
fn an_edit_is_a_release_that_helm_waits_for_and_a_failed_one_is_said_not_to_be_rolled_back() {
    let project = Project::new();
    let web = Config(reading_settings().as_deployment(json!({})));
    let release = Release::of(&project);
    let upgrade = |mode, command: &[&str]| {
        let hooks = json!({"post": hook("Abort", command)});
        release.add_policy(json!({"track": {"configMaps": ["*"]}, "hooks": hooks}));
        release.add("settings", &settings(mode));
        release.upgrade(&web)
    };
    upgrade("first", &["true"]).succeeds();
    let proxy = after_the_daemon(&project);
    (upgrade("second", &["true"]).env("KUBECONFIG", proxy.kubeconfig())).succeeds();
    let run = project.get("rolloutruns/web-2")["status"].take();
    assert_eq!(
        (run.text("/phase"), run.text("/cause/message")),
        ("Complete", "content change: ConfigMap settings")
    );

    let proxy = after_the_daemon(&project);
    (upgrade("third", &["exit", "1"]).env("KUBECONFIG", proxy.kubeconfig())).exits(1);
    assert_has(
        &project.rolloutd("status deploy/web").exits(3),
        "the content of the ConfigMap settings was not rolled back",
    );
    assert_eq!(project.names("rolloutruns"), ["web-1", "web-2", "web-3"]);
}

#[test]
#[ignore = "takes a quarter of an hour"]
fn slowly_helm_waits_for_each_of_a_hundred_changes_of_a_config_map_alone() {
    let project = Project::new();
    let release = Release::of(&project);
    release.add_policy(json!({"track": {"configMaps": ["*"]}}));
    let mut early = vec![];
    for number in 1..=125 {
        release.add("settings", &settings(&number.to_string()));
        // Every fifth has a new image too, or the run of restarts would be taken for a loop.
        let web = reading_settings().image(&(100 + (number - 1) / 5).to_string());
        (release.upgrade(&Config(web.as_deployment(json!({}))))).succeeds();
        let run = project.find(&format!("rolloutruns/web-{number}"));
        if run.is_none_or(|it| it["status"]["phase"] != "Complete") {
            early.push(number);
            project.rolloutd("status web").succeeds();
        }
    }
    assert_eq!(
        early, [0; 0],
        "Helm returned before these runs were Complete"
    );
}

#[test]
fn an_edit_that_is_held_back_is_no_success_for_any_tool_until_its_cause_is_mended() {
    let project = Project::new();
    project.post("configmaps", settings("first"));
    let track = json!({"track": {"configMaps": ["*"]}});
    project.guard(&reading_settings().as_deployment(json!({})), track);
    let hooks = |mid| json!({"spec": {"hooks": {"mid": mid}}});
    project.patch("rolloutpolicies/careful", hooks(hook("Abort", &["true"])));
    project.await_that(WEB, "to name the policy's mistake", |it| {
        it.condition("PolicyReady")["status"] == "False"
    });

    project.patch("configmaps/settings", json!({"data": {"MODE": "second"}}));
    project.await_guarded("Blocked");
    assert_has(
        &project.rolloutd("status web").exits(5),
        "needs the strategy Recreate",
    );
    let web = project.get(WEB);
    assert_ne!(
        web["status"]["observedGeneration"], web["metadata"]["generation"],
        "kubectl and Helm would not wait"
    );

    project.patch("rolloutpolicies/careful", hooks(Value::Null));
    project.await_object("rolloutruns/web-2");
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-2 is rolled out",
    );
}

#[test]
fn status_does_not_report_on_the_last_release_until_the_daemon_has_seen_an_edit() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon();
    project.post("configmaps", settings("first"));
    let web = reading_settings().as_deployment(json!({}));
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
