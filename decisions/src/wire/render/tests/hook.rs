//! Hook pods and Jobs.

use super::*;
use crate::api::HookStage;
use crate::observed::Kind;
use crate::testing::fixtures::hook;

fn with_hook(policy: &str, exec: Value) -> World {
    elaborate(recreate(
        json!({"mid": merged(hook(policy), json!({ "execNewPod": exec }))}),
    ))
}

fn object(world: &World) -> Value {
    render::hook(&world.revision("web-1"), HookStage::Mid)
        .unwrap()
        .1
}

#[test]
fn the_pod_is_marked_as_a_hook_and_not_as_the_application() {
    let pod = object(&with_hook("Abort", json!({})));
    assert_eq!(pod["metadata"]["name"], "web-1-hook-mid");
    assert_eq!(
        pod["metadata"]["labels"],
        json!({
            "net": "db",
            "openshift.io/deployer-pod-for.name": "web-1",
            "openshift.io/deployer-pod.type": "hook-mid",
            "velero.io/exclude-from-backup": "true",
        })
    );
    assert_eq!(pod["metadata"]["annotations"]["team"], "a");
    assert_eq!(pod["spec"]["activeDeadlineSeconds"], 900);
    assert_eq!(names(&pod["spec"]["containers"]), ["lifecycle"]);
}

#[test]
fn it_inherits_what_a_command_needs_and_not_what_a_server_does() {
    let world = with_hook("Abort", json!({}));
    let (pod, template) = (&object(&world)["spec"], template(&world));
    let (container, model) = (&pod["containers"][0], &template["containers"][0]);
    assert_inherits(
        container,
        model,
        &[
            "image",
            "workingDir",
            "resources",
            "securityContext",
            "envFrom",
        ],
    );
    assert_lacks(container, &["args", "ports", "readinessProbe"]);
    assert_eq!(container["command"], json!(["migrate"]));

    let fields = [
        "securityContext",
        "nodeSelector",
        "tolerations",
        "imagePullSecrets",
        "serviceAccountName",
    ];
    assert_inherits(pod, template, &fields);
    assert_eq!(pod["affinity"], json!({"nodeAffinity": {"some": "rule"}}));
    assert!(names(&pod["initContainers"]).is_empty());
}

#[test]
fn only_the_listed_volumes_are_mounted() {
    for (listed, expected) in [
        (json!([]), vec![]),
        (json!(["cache", "unknown"]), vec!["cache"]),
    ] {
        let pod = object(&with_hook("Abort", json!({ "volumes": listed })));
        assert_eq!(names(&pod["spec"]["volumes"]), expected);
        assert_eq!(
            names(&pod["spec"]["containers"][0]["volumeMounts"]),
            expected
        );
    }
}

#[test]
fn the_named_container_is_the_model() {
    let limit = json!({
        "name": "CPU", "valueFrom": {"resourceFieldRef": {"containerName": "b", "resource": "cpu"}},
    });
    let containers =
        json!([{"name": "a", "image": "a:1"}, {"name": "b", "image": "b:1", "env": [limit]}]);
    let named = |name: &str| {
        let strategy = rolling(
            json!({"pre": merged(hook("Abort"), json!({"execNewPod": {"containerName": name}}))}),
        );
        let world = World::first_rollout(merged(
            strategy,
            json!({"template": {"spec": {"containers": containers}}}),
        ));
        render::hook(&world.revision("web-1"), HookStage::Pre)
            .map(|(_, pod)| pod["spec"]["containers"][0].clone())
    };
    let container = named("b").unwrap();
    assert_eq!(container["image"], "b:1");
    assert_eq!(
        container["env"][0]["valueFrom"],
        json!({"resourceFieldRef": {"resource": "cpu"}})
    );
    assert_says(&named("c").unwrap_err().to_string(), r#"no container "c""#);
}

#[test]
fn the_hooks_variables_win_and_keep_their_place_in_a_chain() {
    let host =
        json!({"name": "HOST", "valueFrom": {"secretKeyRef": {"name": "admin", "key": "host"}}});
    let pod = object(&with_hook(
        "Abort",
        json!({"env": [{"name": "FIRST"}, host, {"name": "LAST"}]}),
    ));
    let env = &pod["spec"]["containers"][0]["env"];
    assert_eq!(
        names(env),
        [
            "FIRST",
            "HOST",
            "URL",
            "LAST",
            keys::ENV_REVISION,
            keys::ENV_NAMESPACE
        ]
    );
    assert_eq!(env[1], host);
}

#[test]
fn only_retry_restarts_the_pod() {
    for (policy, restart) in [
        ("Abort", "Never"),
        ("Ignore", "Never"),
        ("Retry", "OnFailure"),
    ] {
        assert_eq!(
            object(&with_hook(policy, json!({})))["spec"]["restartPolicy"],
            restart
        );
    }
}

#[test]
fn steps_run_in_order_each_with_its_own_image_and_variables() {
    let steps = json!([
        {"command": ["one"]},
        {
            "name": "a-named",
            "command": ["two"],
            "image": "tools:2",
            "env": [{"name": "HOST", "value": "other"}],
        },
        {"command": ["three"]},
    ]);
    let pod = object(&with_hook(
        "Abort",
        json!({"command": null, "steps": steps}),
    ));
    let (first, last) = (&pod["spec"]["initContainers"], &pod["spec"]["containers"]);
    assert_eq!(
        (names(first), names(last)),
        (
            vec!["step-unnamed-0", "step-a-named"],
            vec!["step-unnamed-2"]
        )
    );
    let told = |step: &Value| {
        json!([
            step["command"],
            step["image"],
            step["imagePullPolicy"],
            step["env"][0]["value"]
        ])
    };
    assert_eq!(told(&first[1]), json!([["two"], "tools:2", null, "other"]));
    assert_eq!(told(&last[0]), json!([["three"], "shop:1", "Always", "db"]));
}

#[test]
fn an_indexed_hook_is_a_job_whose_pods_see_their_index_first() {
    let world = with_hook(
        "Retry",
        json!({"indexed": {"completions": 6, "parallelism": 2}}),
    );
    let (kind, job) = render::hook(&world.revision("web-1"), HookStage::Mid).unwrap();
    let (spec, pod) = (&job["spec"], &job["spec"]["template"]);
    assert_eq!(
        (kind, &job["metadata"]["name"]),
        (Kind::Job, &json!("web-1-hook-mid"))
    );
    assert_eq!(
        json!([
            spec["completionMode"],
            spec["completions"],
            spec["parallelism"]
        ]),
        json!(["Indexed", 6, 2])
    );
    assert_eq!(spec["activeDeadlineSeconds"], 900);
    assert_inherits(
        &pod["metadata"],
        &job["metadata"],
        &["labels", "annotations"],
    );
    assert_eq!(pod["spec"]["restartPolicy"], "Never");
    assert_eq!(
        names(&pod["spec"]["containers"][0]["env"])[0],
        "JOB_COMPLETION_INDEX"
    );
}

#[test]
fn an_index_is_run_again_only_under_retry_or_a_budget() {
    for (policy, budget, expected) in [
        ("Abort", None, 0),
        ("Retry", None, i32::MAX),
        ("Abort", Some(2), 2),
        ("Retry", Some(2), 2),
    ] {
        let job = object(&with_hook(
            policy,
            json!({"indexed": {"completions": 6, "backoffLimitPerIndex": budget}}),
        ));
        assert_eq!(job["spec"]["backoffLimitPerIndex"], expected);
    }
}

#[test]
fn a_pod_that_is_never_run_twice_asks_node_autoscalers_not_to_evict_it() {
    const KARPENTER: &str = "karpenter.sh/do-not-disrupt";
    const AUTOSCALER: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
    let asks = |pod: &Value| {
        let annotations = &pod["metadata"]["annotations"];
        json!([annotations[KARPENTER], annotations[AUTOSCALER]])
    };
    let deployer = |strategy: Value| {
        let world = elaborate(json!({ "strategy": strategy }));
        render::deployer(&world.revision("web-1"), "rolloutd:1").unwrap()
    };
    let job = object(&with_hook("Abort", json!({"indexed": {"completions": 2}})));
    for pod in [
        &object(&with_hook("Abort", json!({}))),
        &job["spec"]["template"],
        &deployer(json!({"customParams": {"image": "mine"}})),
    ] {
        assert_eq!(asks(pod), json!(["true", "false"]));
    }
    // The built-in deployer is replaced, and resumes.
    assert_eq!(asks(&deployer(json!({}))), json!([null, null]));

    let overruled = merged(
        recreate(json!({"mid": hook("Abort")})),
        json!({"strategy": {"annotations": {KARPENTER: "false"}}}),
    );
    assert_eq!(
        asks(&object(&elaborate(overruled))),
        json!(["false", "false"])
    );
}
