//! What ordinary clusters demand of a deployer or a hook, and edits that ordinary users make.

use crate::kit::*;

fn amounts(cpu: &str, memory: &str) -> Value {
    json!({"cpu": cpu, "memory": memory})
}

fn sized(name: &str, cpu: &str, memory: &str) -> Value {
    let amounts = amounts(cpu, memory);
    let resources = json!({"requests": amounts, "limits": amounts});
    json!({"name": name, "image": "localhost/app:1", "resources": resources})
}

/// Returns once the API server refuses a pod with the deployer's usual amounts.
fn await_refusal_of_usual_deployer(project: &Project) {
    let resources = json!({"requests": amounts("10m", "16Mi"), "limits": amounts("200m", "64Mi")});
    let container = json!({"name": "a", "image": "a", "resources": resources});
    let pod = json!({"metadata": {"name": "probe"}, "spec": {"containers": [container]}});
    wait_until("the rule to apply", || {
        let tried = project.api.post(&project.path("pods?dryRun=All"), &pod);
        tried.is_err_and(|refusal| {
            refusal.code == 403 && !refusal.message.contains("status unknown")
        })
    });
}

#[test]
fn the_deployer_is_admitted_under_any_limit_range_that_admits_the_application() {
    let first = Project::without_daemon();
    let house_rules = json!({
        "type": "Container",
        "min": {"memory": "128Mi"}, "max": {"cpu": "100m"}, "maxLimitRequestRatio": {"cpu": "10"},
        "defaultRequest": amounts("20m", "128Mi"), "default": amounts("100m", "256Mi"),
    });
    // Its own defaults break its ratio, so only a pod that gives its amounts is admitted.
    let useless_defaults = json!({
        "type": "Container", "maxLimitRequestRatio": {"memory": "2"},
        "defaultRequest": amounts("10m", "64Mi"), "default": amounts("100m", "512Mi"),
    });
    // No single container can satisfy both.
    let several_containers = [
        json!({"type": "Pod", "min": {"memory": "300Mi"}}),
        json!({"type": "Container", "max": {"memory": "200Mi"}}),
    ];
    for (limits, containers) in [
        (
            json!([house_rules]),
            json!([{"name": "main", "image": "localhost/app:1"}]),
        ),
        (
            json!([useless_defaults]),
            json!([sized("main", "50m", "128Mi")]),
        ),
        (
            json!(several_containers),
            json!([
                sized("main", "50m", "200Mi"),
                sized("proxy", "50m", "100Mi")
            ]),
        ),
    ] {
        let project = first.neighbour().with_daemon();
        project.post(
            "limitranges",
            json!({"metadata": {"name": "a"}, "spec": {"limits": limits}}),
        );
        await_refusal_of_usual_deployer(&project);
        project.deploy(&config("web").pod(json!({"containers": containers})));
        assert_eq!(project.events("web", "FailedCreate"), [Value::Null; 0]);
    }
}

#[test]
fn the_deployer_fits_a_quota_that_has_room_for_one_more_of_the_applications_pods() {
    let project = Project::new();
    let hard = json!({"limits.cpu": "100m", "limits.memory": "96Mi"});
    project.post(
        "resourcequotas",
        json!({"metadata": {"name": "a"}, "spec": {"hard": hard}}),
    );
    await_refusal_of_usual_deployer(&project);
    project.deploy(&config("web").pod(json!({"containers": [sized("main", "50m", "48Mi")]})));
}

#[test]
fn the_deployer_has_the_pull_secrets_of_both_the_template_and_its_account() {
    let project = Project::new();
    let secrets = |name| json!([{"name": name}]);
    project.post(
        "serviceaccounts",
        json!({"metadata": {"name": "deployer"}, "imagePullSecrets": secrets("operators")}),
    );
    project.deploy(&config("web").pod(json!({"imagePullSecrets": secrets("teams")})));
    let deployer = project.get("pods/web-1-deploy");
    assert_eq!(
        deployer.names("/spec/imagePullSecrets"),
        ["teams", "operators"]
    );
}

#[test]
fn a_custom_deployer_passes_restricted_pod_security_and_a_limit_range_and_its_failure_is_named() {
    let project = Project::new();
    let label = "pod-security.kubernetes.io/enforce=restricted";
    project
        .kubectl(&format!("label namespace {} {label}", project.namespace))
        .succeeds();
    await_refusal_of_usual_deployer(&project);
    let ratio = json!({"type": "Container", "maxLimitRequestRatio": {"cpu": "2"}});
    project.post(
        "limitranges",
        json!({"metadata": {"name": "a"}, "spec": {"limits": [ratio]}}),
    );
    let custom = |code| {
        let params = json!({"image": "localhost/mine:1", "command": ["exit", code]});
        config("web")
            .replicas(0)
            .container(sized("main", "50m", "64Mi"))
            .strategy(json!({"type": "Custom", "customParams": params}))
    };
    project.deploy(&custom("0"));
    project.apply(&custom("9").image("2"));
    let reason = project.fails("web-2");
    assert_has(&reason, "exited with code 9");
    assert_has(&project.follow_advice(&reason, "for logs"), "exit 9");
}

#[test]
fn a_mid_hook_that_finds_no_node_times_out_and_the_old_pods_come_back() {
    let project = Project::new();
    project.deploy(&config("web"));
    let stuck = config("web")
        .pod(json!({"nodeSelector": {"simulated/pool": "none"}}))
        .recreate(json!({"mid": hook("Retry", &["true"])}))
        .strategy(json!({"activeDeadlineSeconds": 5, "executor": "Controller"}));
    project.apply(&stuck);
    let reason = project.fails("web-2");
    assert_has(
        &reason,
        "mid hook: ran past activeDeadlineSeconds (5s): cannot be scheduled",
    );
    project.await_size("web-1", 1);
    project.await_gone("pods/web-2-hook-mid");
}

#[test]
fn a_hook_runs_with_the_native_sidecars_that_it_names_and_their_volumes() {
    let project = Project::new();
    let sidecar = |name| {
        let mounts = json!([{"name": name, "mountPath": "/data"}]);
        json!({"name": name, "image": "localhost/app:1", "restartPolicy": "Always", "volumeMounts": mounts})
    };
    let with = |name| {
        let mut pre = hook("Abort", &["true"]);
        pre["execNewPod"]["sidecars"] = json!([name]);
        config("web").rolling(json!({"pre": pre})).pod(json!({
            "initContainers": [sidecar("proxy"), sidecar("logger")],
            "volumes": [{"name": "proxy", "emptyDir": {}}, {"name": "logger", "emptyDir": {}}],
        }))
    };
    project.apply(&with("main"));
    project.await_message("web", r#"names the sidecar "main""#);
    project.deploy(&with("proxy"));
    let pod = project.get("pods/web-1-hook-pre");
    assert_eq!(pod.names("/spec/initContainers"), ["proxy"]);
    let volumes = pod.names("/spec/volumes");
    assert!(
        volumes.contains(&"proxy") && !volumes.contains(&"logger"),
        "{volumes:?}"
    );
}

#[test]
fn an_image_with_a_trailing_space_runs() {
    let project = Project::new();
    project.deploy(
        &config("web")
            .image("1 ")
            .rolling(json!({"pre": hook("Abort", &["true"])})),
    );
    assert_eq!(project.get("rc/web-1").image(), "localhost/app:1");
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 1);
}

#[test]
fn removing_a_trigger_leaves_the_application_as_it_runs() {
    let project = Project::new();
    let placeholder = config("web").image("no-pull").recreate(json!({}));
    project
        .rolloutd("tag localhost/app:2 app --reference")
        .succeeds();
    project.deploy(&placeholder.clone().trigger("app:latest", "main", true));
    project.apply(&placeholder);
    assert_eq!(project.reconciled("web")["status"]["latestVersion"], 1);
    project.rolloutd("latest web").succeeds();
    assert_eq!(project.completes("web-2").image(), "localhost/app:2");
}

#[test]
fn a_paused_rollout_outlasts_the_timeout_of_a_deployer_that_a_quota_refuses() {
    let project = Project::new();
    project.limit_pods(0);
    let with_timeout = |name, seconds| config(name).rolling(json!({"timeoutSeconds": seconds}));
    project.apply(&with_timeout("web", 10));
    project.await_object("rc/web-1");
    project.rolloutd("pause web").succeeds();
    // This one's failure shows that the other's timeout has passed.
    project.apply(&with_timeout("clock", 11));
    project.fails("clock-1");
    assert_eq!(project.get("rc/web-1").phase(), "New");
    project.limit_pods(10);
    project.rolloutd("resume web").succeeds();
    project.completes("web-1");
}
