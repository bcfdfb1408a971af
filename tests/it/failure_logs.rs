//! The last lines of the culprit's log outlast its pod.

use crate::kit::*;

under_both_executors!(a_crashed_pods_output_outlasts_the_rollback_and_is_only_in_its_failure_log);

const OUTPUT: &str = "simulating localhost/app:exit-42";

fn crashing() -> Config {
    config("web")
        .image("exit-42")
        .rolling(json!({"timeoutSeconds": 8}))
}

fn a_crashed_pods_output_outlasts_the_rollback_and_is_only_in_its_failure_log(project: Project) {
    project.apply(&crashing());
    project.fails("web-1");
    wait_until("the rollback", || project.pods_of("web-1").is_empty());

    let namespace = &project.namespace;
    let binding =
        format!("create rolebinding view --clusterrole view --serviceaccount {namespace}:default");
    project.kubectl(&binding).succeeds();
    let viewer = project
        .site
        .cluster
        .kubeconfig_for(namespace, "default")
        .unwrap();
    let logs = wait_for("the binding", || {
        let (code, logs, _) = project
            .rolloutd("logs web")
            .env("KUBECONFIG", &viewer)
            .outcome();
        (code == 0).then_some(logs)
    });
    assert_has(
        &logs,
        r#"--> The last lines of the container "main" in the pod "web-1-"#,
    );
    assert_has(&logs, OUTPUT);
    for collection in ["dc", "rc", "events", "configmaps"] {
        assert!(
            !project.get(collection).to_string().contains(OUTPUT),
            "{collection}"
        );
    }
    assert!(!project.daemon().log().contains(OUTPUT));

    project.get("failurelogs/web-1-failure-log");
    project.delete("dc/web");
    project.await_gone("failurelogs/web-1-failure-log");
}

#[test]
fn the_latest_run_is_kept_if_the_kubelet_has_deleted_the_previous_one() {
    let project = Project::with_executor("controller");
    project.apply(&crashing().image("no-previous-log"));
    project.fails("web-1");
    let kept = project.get("failurelogs/web-1-failure-log");
    assert_eq!(kept["log"], "simulating localhost/app:no-previous-log \n");
}

#[test]
fn a_hooks_output_is_shown_once_and_outlasts_its_pod_in_each_attempt() {
    let project = Project::with_executor("controller");
    project.apply(&config("web").rolling(json!({"pre": hook("Abort", &["exit", "7"])})));
    project.fails("web-1");
    project.rolloutd("retry web").succeeds();
    project.rolloutd("status web").exits(3);
    project.get("failurelogs/web-1-failure-log-1");

    let times_shown = || {
        project
            .rolloutd("logs web")
            .succeeds()
            .matches("app:1 exit 7")
            .count()
    };
    assert_eq!(times_shown(), 1);
    project.delete("pods/web-1-hook-pre");
    project.await_gone("pods/web-1-hook-pre");
    assert_eq!(times_shown(), 1);
}

#[test]
fn a_users_config_map_of_the_same_name_is_neither_changed_nor_shown() {
    let project = Project::new();
    let own = json!({"metadata": {"name": "web-1-failure-log"}, "data": {"log": "mine"}});
    let own = project.post("configmaps", own);
    project.apply(&crashing());
    project.fails("web-1");
    assert_eq!(project.get("configmaps/web-1-failure-log"), own);
    assert!(!project.rolloutd("logs web").succeeds().contains("mine"));
}

#[test]
fn a_log_that_was_kept_in_a_config_map_is_shown_and_is_moved_out_of_applications_reach() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon_with(&["--no-failure-logs"]);
    project.apply(&config("web").rolling(json!({"pre": hook("Abort", &["exit", "7"])})));
    project.fails("web-1");
    daemon.stop();
    let uid = &project.get("rc/web-1")["metadata"]["uid"];
    let owner =
        json!({"apiVersion": "v1", "kind": "ReplicationController", "name": "web-1", "uid": uid});
    let keep = |name: &str| {
        let labels = json!({"openshift.io/deployment-config.name": "web"});
        let metadata = json!({"name": name, "labels": labels, "ownerReferences": [owner]});
        let data =
            json!({"pod": "web-1-gone", "container": "main", "log": "the password is wrong"});
        project.post("configmaps", json!({"metadata": metadata, "data": data}))
    };
    let users_own = keep("web-1-failure-log-notes");
    keep("web-1-failure-log");
    keep("web-1-failure-log-1");
    assert_has(
        &project.rolloutd("logs web").succeeds(),
        "the password is wrong",
    );

    let _daemon = project.start_daemon();
    project.await_gone("configmaps/web-1-failure-log");
    project.await_gone("configmaps/web-1-failure-log-1");
    assert_has(
        &project.rolloutd("logs web").succeeds(),
        "the password is wrong",
    );
    assert_eq!(
        project.names("failurelogs"),
        ["web-1-failure-log", "web-1-failure-log-1"]
    );
    assert_eq!(project.get("configmaps/web-1-failure-log-notes"), users_own);

    let namespace = &project.namespace;
    project
        .kubectl("create role app --verb get,list --resource configmaps,pods")
        .succeeds();
    let binding = format!("create rolebinding app --role app --serviceaccount {namespace}:default");
    project.kubectl(&binding).succeeds();
    let as_app = |kind| {
        project.kubectl(&format!(
            "get {kind} --as system:serviceaccount:{namespace}:default"
        ))
    };
    wait_until("the binding", || as_app("configmaps").outcome().0 == 0);
    assert_has(&as_app("failurelogs").outcome().2, "Forbidden");
}

#[test]
fn a_node_that_does_not_give_the_log_holds_no_failure_up() {
    let project = Project::without_daemon();
    let (daemon, _proxy) = project.start_daemon_behind(|call| {
        if call.path.contains("/log?") {
            Treatment::Refuse(500)
        } else {
            Treatment::Forward
        }
    });
    project.apply(&crashing());
    assert_has(&project.fails("web-1"), "exited with code 42");
    assert_has(&daemon.log(), "cannot keep a failure's log");
}

#[test]
fn the_operator_can_turn_it_off() {
    let project = Project::without_daemon();
    let _daemon = project.start_daemon_with(&["--no-failure-logs"]);
    project.apply(&crashing());
    assert_has(&project.fails("web-1"), "exited with code 42");
    assert_eq!(project.find("failurelogs/web-1-failure-log"), None);

    let manifests = |flags: &[&str]| {
        let yaml = rolloutd()
            .args(["manifests", "--image", "a"])
            .args(flags)
            .succeeds();
        let objects: Vec<Value> = serde_saphyr::from_multiple(&yaml).unwrap();
        let is_bound = objects
            .iter()
            .any(|it| it["roleRef"]["name"] == "rolloutd-failure-logs");
        (is_bound, yaml.contains("--no-failure-logs"))
    };
    assert_eq!(manifests(&[]), (true, false));
    assert_eq!(manifests(&["--no-failure-logs"]), (false, true));
}
