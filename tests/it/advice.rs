//! Each piece of advice is followed just as it is printed, and reaches what it promises.
//!
//! The advice for Degraded is followed in `health`, that about tags in `triggers`, and that for a
//! failed undo in `recovery`.

use crate::kit::*;

const ONCE_MENDED: &str = "Once a cause outside the config is mended, to try it again";

#[test]
fn after_a_crash_the_logs_show_why_and_an_undo_ends_healthy() {
    let project = Project::new();
    let web = config("web").rolling(json!({"timeoutSeconds": 8}));
    project.deploy(&config("web"));
    project.apply(&web.image("exit-42"));
    let message = project.await_message("web", "for logs run");
    let output = "simulating localhost/app:exit-42";
    assert_has(
        &project.follow_advice(message.text("/message"), "for logs"),
        output,
    );

    let status = project.rolloutd("status web").exits(3);
    assert_has(&status, "It is rolled back to web-1");
    assert!(!status.contains(" retry web"), "{status}");
    assert_has(&project.follow_advice(&status, "To read its logs"), output);
    project.apply(&config("web").image("exit-42"));
    let undo = project.follow_advice(&status, "To put the last good template back");
    assert_has(
        &project.follow_advice(&undo, "to follow it"),
        "web-3 is rolled out",
    );
    project.await_state("web", "Healthy");
}

#[test]
fn after_a_quota_is_raised_a_retry_completes() {
    let project = Project::with_executor("controller");
    project.limit_pods(0);
    project.apply(&config("web").rolling(json!({"timeoutSeconds": 8})));
    let message = project.await_message("web", "describe quota");
    assert_has(
        &project.follow_advice(message.text("/message"), "for details"),
        "Hard",
    );
    let status = project.rolloutd("status web").exits(3);
    project.limit_pods(5);
    project.follow_advice(&status, ONCE_MENDED);
    project.rolloutd("status web").succeeds();
}

#[test]
fn a_mended_hook_is_rolled_out_by_latest_and_a_retry_is_no_longer_advised() {
    let project = Project::new();
    let with_hook = |code| config("web").rolling(json!({"pre": hook("Abort", &["exit", code])}));
    project.apply(&with_hook("7"));
    let failed = project.rolloutd("status web").exits(3);
    assert_has(&failed, ONCE_MENDED);

    project.apply(&with_hook("0"));
    let mended = project.rolloutd("status web").exits(3);
    assert!(!mended.contains(" retry web"), "{mended}");
    assert_has(&mended, "To start a rollout run:");
    project.follow_advice(&failed, "Once the hook is mended, to roll it out");
    project.rolloutd("status web").succeeds();

    // The history advises the hook's log for as long as its pod is there.
    let history = project.rolloutd("history web").succeeds();
    assert_has(&project.follow_advice(&history, "for logs"), "simulating");
    project.delete("pods/web-1-hook-pre");
    project.await_gone("pods/web-1-hook-pre");
    for words in ["history web", "history web --revision 1"] {
        let history = project.rolloutd(words).succeeds();
        assert_has(&history, "exited with code 7");
        assert!(!history.contains("kubectl"), "{history}");
    }
}

#[test]
fn a_pod_in_the_deployers_way_is_passed_by_a_new_revision() {
    let project = Project::new();
    let spec = json!({"containers": [{"name": "a", "image": "localhost/app:1"}]});
    project.post(
        "pods",
        json!({"metadata": {"name": "web-1-deploy"}, "spec": spec}),
    );
    project.apply(&config("web"));
    project.follow_advice(
        &project.rolloutd("status web").exits(3),
        "To start a rollout",
    );
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-2 is rolled out",
    );
}

#[test]
fn each_refused_request_names_one_that_is_not() {
    let project = Project::new();
    let refusal = |words: &str| project.rolloutd(words).exits(1);
    let web = config("web").spec(json!({"triggers": []}));
    project.apply(&web.rolling(json!({"pre": hook("Abort", &["hold"])})));
    project.follow_advice(&refusal("retry web"), "to start a new rollout");
    project.await_running("web-1-hook-pre");
    assert_has(
        &project.follow_advice(&refusal("undo web"), "to list the revisions"),
        "Running",
    );

    project.rolloutd("pause web").succeeds();
    project.follow_advice(&refusal("latest web"), "to end the pause");
    project.rolloutd("pause web").succeeds();
    project.follow_advice(&project.rolloutd("status web").exits(5), "To go on");

    project.follow_advice(&refusal("latest web"), "to stop it");
    project.follow_advice(&project.rolloutd("status web").exits(4), "To try it again");
    let under_way = refusal("retry web");
    project.await_that("pods/web-1-hook-pre", "to be retried", |pod| {
        pod.annotation("rolloutd.dev/ticket") == Some("1.0")
    });
    project.finish("web-1-hook-pre", 0);
    assert_has(
        &project.follow_advice(&under_way, "to follow it"),
        "web-1 is rolled out",
    );

    assert_has(
        &project.follow_advice(&refusal("status wbe"), "to list what rolloutd looks after"),
        "web",
    );
    project.delete("pods/web-1-deploy");
    project.delete("pods/web-1-hook-pre");
    project.await_gone("pods/web-1-deploy");
    project.await_gone("pods/web-1-hook-pre");
    assert_has(
        &project.follow_advice(&refusal("logs web"), "for its outcome"),
        "Complete",
    );
}

#[test]
fn a_missing_tag_is_set_as_advised_and_a_pod_that_cannot_start_is_described() {
    let project = Project::new();
    project.apply(&config("web").triggered());
    let blocked = project.rolloutd("status web").exits(5);
    // The flag keeps the test from asking a registry.
    let filled_in = blocked.replace("IMAGE", "--reference localhost/app:no-pull");
    project.follow_advice(&filled_in, "to set it");
    let message = project.await_message("web", "cannot pull");
    assert_has(
        &project.follow_advice(message.text("/message"), "for details"),
        "ImagePullBackOff",
    );
}

#[test]
fn errors_about_the_cluster_lead_to_what_is_there() {
    let project = Project::without_daemon();
    let admin = project.site.cluster.admin_kubeconfig();
    let mut tag = rolloutd();
    tag.env("KUBECONFIG", &admin)
        .args("tag --reference a:1 app:latest -n nowhere".split(' '));
    let namespaces = project.follow_advice(&tag.exits(1), "to list the namespaces");
    assert_has(&namespaces, &project.namespace);

    let proxy = testbed::Proxy::start(&admin, |_: &Call| Treatment::Forward).unwrap();
    let mut status = project.rolloutd("status web");
    let stale = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(proxy.kubeconfig(), &stale).unwrap();
    drop(proxy);
    let unreachable = status.env("KUBECONFIG", stale.path()).exits(1);
    assert_ne!(
        project
            .follow_advice(&unreachable, "to see which cluster is meant")
            .trim(),
        ""
    );
}

#[test]
fn status_gives_up_on_a_podless_rollout_whose_daemon_has_died() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon_with(&["--executor", "controller"]);
    project.apply(&config("web").holding("ready"));
    project.await_that("rc/web-1", "to have a pod", |rc| {
        rc["status"]["replicas"] == 1
    });
    project.await_state("web", "Progressing");
    daemon.process.signal("KILL");
    project.release_pods("web-1", 1);
    let output = project.rolloutd("status web").exits(1);
    // The shared cluster has the daemon's Deployment, whose pods only pretend to run.
    let pods = project.follow_advice(&output, "to see whether it is running");
    assert_has(&pods, "rolloutd-system");
}

#[test]
fn a_config_that_a_quota_degrades_is_not_advised_to_undo_and_fewer_replicas_mend_it() {
    let project = Project::with_executor("controller");
    project.deploy(&config("web"));
    project.apply(&config("web").image("2"));
    project.completes("web-2");
    project.limit_pods(2);
    project.apply(&config("web").image("2").replicas(8));
    let status = project.rolloutd("status web").exits(7);
    assert_has(&status, "mend the cause or lower replicas");
    assert!(!status.contains(" undo web"), "{status}");
    project.apply(&config("web").image("2").replicas(2));
    project.await_state("web", "Healthy");
}

#[test]
fn a_paused_rollout_whose_pods_crash_says_so_and_a_cancel_brings_the_old_ones_back() {
    let project = Project::new();
    let web = config("web").recreate(json!({}));
    project.deploy(&web);
    project.apply(&web.image("exit-42"));
    project.await_message("web", "code 42");
    project.rolloutd("pause web").succeeds();
    assert_has(
        project.await_state("web", "Paused").text("/status/message"),
        "code 42",
    );
    let status = project.rolloutd("status web").exits(5);
    project.follow_advice(&status, "To stop it, and return to the last good revision");
    project.await_size("web-1", 1);
}

#[test]
fn a_strategy_that_makes_an_invalid_deployer_pod_is_mended_and_rolled_out_by_latest() {
    let project = Project::new();
    let invalid = config("web").strategy(json!({"labels": {"bad key": "a"}}));
    project.apply(&invalid.rolling(json!({"timeoutSeconds": 5})));
    let status = project.rolloutd("status web").exits(3);
    assert!(!status.contains(" retry web"), "{status}");
    project.apply(&config("web"));
    project.follow_advice(&status, "Once the strategy is mended, to roll it out");
    project.completes("web-2");
}
