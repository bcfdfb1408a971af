//! The image and the manifests on a real kubelet and containerd, as a user installs them.

mod chart;
mod convert;
mod deployments;
mod gates;
mod migration;
mod own_objects;
mod shop;
mod timeline;
mod tracking;
mod traffic;
mod tutorial;

use crate::kit::*;

const READY: &str = "touch /tmp/ready; trap 'exit 0' TERM; sleep 9999 & wait";

fn project() -> Project {
    Project::on(Site::real)
}

/// An application that runs `script`, and is ready once that has made `/tmp/ready`.
fn app(script: &str) -> Config {
    let probe = json!({"exec": {"command": ["test", "-e", "/tmp/ready"]}, "periodSeconds": 1});
    config("web").container(json!({"command": ["sh", "-c", script], "readinessProbe": probe}))
}

fn shell(policy: &str, script: &str) -> Value {
    hook(policy, &["sh", "-c", script])
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn rolling_keeps_its_bounds() {
    let project = project();
    let web = app(READY).replicas(4);
    project.deploy(&web);
    let history = PodHistory::start(&project);
    project.apply(&web.image("2"));
    project.await_that("dc/web", "to be observed", |dc| {
        dc["status"]["latestVersion"] == 2
    });
    project.oc("rollout status dc/web").succeeds();
    assert_eq!(project.get("rc/web-2")["status"]["availableReplicas"], 4);
    assert_eq!(history.extremes(), (3, 5));
    project.await_that("dc/web", "to have only new pods", |_| {
        project.pods_of("web-1").is_empty()
    });
    assert_eq!(
        project
            .oc("exec dc/web -- sh -c")
            .arg("echo $APP_VERSION")
            .succeeds(),
        "2\n"
    );
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_default_install_serves_oc() {
    let project = project();
    project.deploy(&app(READY));
    project.oc("rollout latest dc/web").succeeds();
    assert_eq!(
        project.completes("web-2").annotation(REASON),
        Some("manual change")
    );
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn recreate_waits_for_slow_pods_and_runs_its_mid_hook_alone() {
    let project = project();
    project.deploy(
        &app("touch /tmp/ready; trap 'sleep 20; exit 0' TERM; sleep 9999 & wait")
            .replicas(4)
            .recreate(json!({})),
    );
    let history = PodHistory::start(&project);
    project.apply(
        &app(READY)
            .replicas(4)
            .recreate(json!({"mid": shell("Abort", "echo migrated")})),
    );
    project.await_that("dc/web", "to be observed", |dc| {
        dc["status"]["latestVersion"] == 2
    });
    project.oc("rollout status dc/web").succeeds();
    assert_eq!((history.most_revisions(), history.extremes().1), (1, 4));
    assert_eq!(history.most_beside("web-2-hook-mid"), Some(0));
    assert_has(&project.kubectl("logs web-2-deploy").succeeds(), "migrated");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_revision_that_is_never_ready_fails_and_the_last_good_one_returns() {
    let project = project();
    project.deploy(&app(READY).replicas(4));
    project.apply(
        &app("trap 'exit 0' TERM; sleep 9999 & wait")
            .replicas(4)
            .rolling(json!({"timeoutSeconds": 20})),
    );
    project.await_message("web", "has not passed its readiness probe");
    assert_has(
        &project.oc("rollout status dc/web").exits(1),
        "no progress for 20s",
    );
    project.await_size("web-1", 4);
    project.await_size("web-2", 0);
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn an_application_that_crashes_after_complete_is_degraded_until_the_crashes_stop() {
    let project = project();
    // The second container can be entered while the first is down.
    let container = |name: &str, script: &str| {
        json!({
            "name": name, "image": "localhost/app:1", "command": ["sh", "-c", script],
            "volumeMounts": [{"name": "switch", "mountPath": "/switch"}],
        })
    };
    project.deploy(&config("web").pod(json!({
        "terminationGracePeriodSeconds": 1,
        "volumes": [{"name": "switch", "emptyDir": {}}],
        "containers": [
            container("main", "until test -e /switch/crash; do sleep 0.2; done; exit 42"),
            container("door", "sleep 9999"),
        ],
    })));
    project.await_state("web", "Healthy");

    project
        .oc("exec dc/web -c door -- touch /switch/crash")
        .succeeds();
    let crashed_at = chrono::Utc::now();
    let dc = project.await_state("web", "Degraded");
    let degraded_at: chrono::DateTime<chrono::Utc> = dc.text("/status/stateSince").parse().unwrap();
    assert!((degraded_at - crashed_at).num_seconds() <= 30);
    let cause = r#""main" exited with code 42"#;
    assert_has(&project.rolloutd("status web").exits(7), cause);
    assert_has(&project.rolloutd("list --problems").succeeds(), cause);
    assert_has(&project.kubectl("describe dc web").succeeds(), cause);
    assert_eq!(dc["status"]["fault"], "exit/main/42");

    let pod = project.pods_of("web-1").remove(0);
    project
        .kubectl(&format!("exec {} -c door -- rm /switch/crash", pod.name()))
        .succeeds();
    project.await_state("web", "Healthy");
    assert_eq!(project.events("web", "Degraded").len(), 1);
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_real_kubelets_words_are_understood() {
    let project = project();
    let secret = json!({
        "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "database", "key": "a"}}}],
    });
    let volume = json!({"volumes": [{"name": "a", "secret": {"secretName": "keys"}}]});
    let mount = json!({"volumeMounts": [{"name": "a", "mountPath": "/a"}]});
    let faults = [
        (
            config("exit").container(json!({
                "command": ["sh", "-c", "exit 42"],
                "readinessProbe": {"tcpSocket": {"port": 1}},
            })),
            r#""main" exited with code 42"#,
        ),
        (
            config("pull").image("missing"),
            r#""main" cannot pull its image localhost/app:missing"#,
        ),
        (
            config("secret").container(secret),
            r#"secret "database" not found"#,
        ),
        (
            config("volume").pod(volume).container(mount),
            r#"it mounts Secret "keys""#,
        ),
        (
            config("huge").container(json!({
                "resources": {"requests": {"cpu": "9999"}},
            })),
            "Insufficient cpu",
        ),
    ];
    faults.iter().for_each(|(config, _)| project.apply(config));
    for (config, cause) in faults {
        assert_eq!(
            project.await_message(config.0.name(), cause)["reason"],
            "ReplicationControllerUpdated"
        );
    }
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_pre_hook_that_fails_leaves_the_old_revision_untouched() {
    let project = project();
    project.deploy(&app(READY).replicas(2));
    let history = PodHistory::start(&project);
    let steps = json!([
        {"command": ["true"]},
        {"command": ["sh", "-c", "exit 7"]},
        {"name": "a-named", "command": ["true"]},
        {"command": ["true"]},
    ]);
    project.apply(
        &app(READY)
            .replicas(2)
            .image("2")
            .rolling(json!({"pre": {"failurePolicy": "Abort", "execNewPod": {"steps": steps}}})),
    );
    assert_has(
        &project.fails("web-2"),
        r#""step-unnamed-1" exited with code 7"#,
    );
    assert_eq!((history.extremes(), history.most_revisions()), ((2, 2), 1));
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn variables_reach_a_hook_from_every_source_and_in_order() {
    let project = project();
    project.post(
        "configmaps",
        json!({"metadata": {"name": "settings"}, "data": {"HOST": "db"}}),
    );
    project.post(
        "secrets",
        json!({"metadata": {"name": "migration"}, "stringData": {"user": "admin"}}),
    );
    let container = json!({
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "env": [{"name": "PORT", "value": "1"}, {"name": "ADDRESS", "value": "$(HOST):$(PORT)"}],
    });
    let mut pre = shell("Abort", "echo \"$URL $OPENSHIFT_DEPLOYMENT_NAME\"");
    pre["execNewPod"]["env"] = json!([
        {"name": "PORT", "value": "5432"},
        {"name": "USER", "valueFrom": {"secretKeyRef": {"name": "migration", "key": "user"}}},
        {"name": "URL", "value": "$(USER)@$(ADDRESS)"},
    ]);
    project.deploy(
        &app(READY)
            .container(container)
            .rolling(json!({ "pre": pre })),
    );
    assert_eq!(
        project.kubectl("logs web-1-hook-pre").succeeds(),
        "admin@db:5432 web-1\n"
    );
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn an_evicted_deployer_resumes_with_the_same_hook_pod() {
    let project = project();
    let history = PodHistory::start(&project);
    project.apply(
        &app(READY)
            .rolling(json!({"pre": shell("Abort", "until test -e /tmp/go; do sleep 0.1; done")})),
    );
    project.await_running("web-1-hook-pre");
    let first = project.await_running("web-1-deploy");
    project.evict("web-1-deploy");
    project.await_that("pods/web-1-deploy", "to be replaced", |pod| {
        pod.uid() != first.uid()
    });
    // The container may end before the command that ends it has been answered.
    project
        .kubectl("exec web-1-hook-pre -- touch /tmp/go")
        .outcome();
    project.completes("web-1");
    assert_eq!(history.runs_of("web-1-hook-pre"), 1);
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn openshifts_own_deployer_completes_our_rollouts() {
    let project = project();
    let web = app(READY)
        .replicas(2)
        .strategy(json!({"customParams": {"image": "localhost/openshift-deployer:1"}}));
    project.deploy(&web);
    project.apply(
        &web.image("2")
            .rolling(json!({"pre": shell("Abort", "echo migrated")})),
    );
    assert_eq!(project.completes("web-2")["spec"]["replicas"], 2);
    assert_has(
        &project.kubectl("logs web-2-deploy").succeeds(),
        "Scaling up web-2 from 0 to 2",
    );
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_last_lines_of_a_crashed_pod_outlast_the_rollback() {
    let project = project();
    let script = "seq 1000; echo cannot reach the database; exit 3";
    let web = app(script).strategy(json!({"executor": "Controller"}));
    project.apply(&web.rolling(json!({"timeoutSeconds": 20})));
    project.fails("web-1");
    wait_until("the rollback", || project.pods_of("web-1").is_empty());
    let logs = project.rolloutd("logs web").succeeds();
    assert!(
        logs.ends_with("\n1000\ncannot reach the database\n"),
        "{logs}"
    );
    assert_has(&logs, ":\n952\n");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_failed_hook_gives_one_warning() {
    let project = project();
    project.apply(&app(READY).rolling(json!({"pre": shell("Abort", "sleep 2; exit 7")})));
    project.fails("web-1");
    project.await_event("web", "RolloutFailed");
    let warnings = project.list("events?fieldSelector=involvedObject.name=web,type=Warning");
    assert_eq!(warnings.len(), 1, "{warnings:?}");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_hook_reaches_the_native_sidecar_that_it_names() {
    let project = project();
    let proxy = json!({
        "name": "proxy", "image": "localhost/app:1", "restartPolicy": "Always",
        "command": ["sh", "-c", "trap 'exit 0' TERM; httpd -f -p 5432 & wait"],
        "startupProbe": {"exec": {"command": ["grep", "-q", ":1538 ", "/proc/net/tcp", "/proc/net/tcp6"]}, "periodSeconds": 1},
    });
    let mut pre = shell("Abort", "grep -q ':1538 ' /proc/net/tcp /proc/net/tcp6");
    pre["execNewPod"]["sidecars"] = json!(["proxy"]);
    project.deploy(
        &app(READY)
            .pod(json!({"initContainers": [proxy]}))
            .rolling(json!({"pre": pre})),
    );
    project.await_that("pods/web-1-hook-pre", "to end", |pod| {
        pod["status"]["phase"] == "Succeeded"
    });
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_kubelet_ends_a_hooks_injected_sidecar_and_keeps_the_hooks_log() {
    let project = project();
    project
        .site
        .add_mesh(json!({"name": "mesh", "image": "localhost/app:1"}));
    let web = app(READY).rolling(json!({"pre": shell("Abort", "echo migrated")}));
    project.deploy(&web.strategy(json!({"labels": {"mesh": "on"}, "executor": "Controller"})));
    project.await_that("pods/web-1-hook-pre", "to be ended", |pod| {
        pod["status"]["reason"] == "DeadlineExceeded"
    });
    assert_has(&project.rolloutd("logs web").succeeds(), "] migrated");
}
