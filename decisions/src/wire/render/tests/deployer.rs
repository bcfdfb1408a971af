//! The deployer pod.

use super::*;

fn pod_of(world: &World) -> Value {
    render::deployer(&world.revision("web-1"), "rolloutd:1").unwrap()
}

fn pod(spec: Value) -> Value {
    pod_of(&elaborate(spec))
}

fn container(strategy: Value) -> Value {
    pod(json!({ "strategy": strategy }))["spec"]["containers"][0].clone()
}

#[test]
fn the_pod_has_the_names_and_marks_that_oc_looks_for() {
    let world = elaborate(json!({}));
    let pod = pod_of(&world);
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    assert_eq!(metadata["name"], "web-1-deploy");
    assert_eq!(
        metadata["labels"]["openshift.io/deployer-pod-for.name"],
        "web-1"
    );
    assert_eq!(
        metadata["annotations"]["openshift.io/deployment.name"],
        "web-1"
    );
    let uid = &world.revision("web-1").id.uid;
    assert_eq!(
        metadata["ownerReferences"],
        json!([{"apiVersion": "v1", "kind": "ReplicationController", "name": "web-1", "uid": uid}])
    );
    assert_eq!(
        (&spec["restartPolicy"], &spec["serviceAccountName"]),
        (&json!("Never"), &json!("deployer"))
    );
    assert_eq!(names(&spec["containers"]), ["deployment"]);
    assert_eq!(
        spec["containers"][0]["env"],
        json!([
            {"name": "OPENSHIFT_DEPLOYMENT_NAME", "value": "web-1"},
            {"name": "OPENSHIFT_DEPLOYMENT_NAMESPACE", "value": "shop"},
            {"name": "ROLLOUTD_TICKET", "value": "0.0"},
        ])
    );
}

#[test]
fn it_takes_its_placement_from_the_template_and_its_marks_from_the_strategy() {
    let world = elaborate(json!({}));
    let pod = pod_of(&world);
    assert_inherits(
        &pod["spec"],
        template(&world),
        &["tolerations", "dnsPolicy", "dnsConfig", "imagePullSecrets"],
    );
    assert_lacks(&pod["spec"], &["volumes", "initContainers", "affinity"]);
    assert_lacks(
        &pod["metadata"]["labels"],
        &["app", "deploymentconfig", "deployment"],
    );
    assert_eq!(
        pod["spec"]["nodeSelector"],
        json!({"zone": "a", "kubernetes.io/os": "linux"})
    );
    assert_eq!(pod["spec"]["activeDeadlineSeconds"], 900);
    assert_eq!(pod["metadata"]["labels"]["net"], "db");
    assert_eq!(pod["metadata"]["annotations"]["team"], "a");
}

#[test]
fn the_built_in_deployer_passes_restricted_pod_security_and_declines_sidecars() {
    let pod = pod(json!({}));
    let (outer, inner) = (
        &pod["spec"]["securityContext"],
        &pod["spec"]["containers"][0]["securityContext"],
    );
    assert_eq!(outer["runAsNonRoot"], true);
    assert!(outer["runAsUser"].as_u64().unwrap() > 0);
    assert_eq!(outer["seccompProfile"]["type"], "RuntimeDefault");
    assert_eq!(inner["allowPrivilegeEscalation"], false);
    assert_eq!(inner["capabilities"], json!({"drop": ["ALL"]}));
    assert_eq!(
        pod["metadata"]["labels"]["sidecar.istio.io/inject"],
        "false"
    );
    assert_eq!(
        pod["metadata"]["annotations"]["linkerd.io/inject"],
        "disabled"
    );
}

#[test]
fn the_built_in_deployer_of_a_windows_application_lands_on_linux() {
    for windows in [
        json!({"nodeSelector": {"kubernetes.io/os": "windows"}}),
        json!({"nodeSelector": {"beta.kubernetes.io/os": "windows"}}),
        json!({"nodeSelector": {"node.kubernetes.io/windows-build": "10.0.20348"}}),
        json!({"os": {"name": "windows"}}),
    ] {
        let pod = pod(json!({"template": {"spec": windows}}));
        assert_eq!(
            pod["spec"]["nodeSelector"],
            json!({"kubernetes.io/os": "linux"})
        );
        assert_lacks(&pod["spec"], &["os"]);
    }
}

#[test]
fn default_resources_never_contradict_the_strategys() {
    assert_eq!(
        container(json!({}))["resources"],
        json!({
            "requests": {"cpu": "10m", "memory": "16Mi"},
            "limits": {"cpu": "200m", "memory": "64Mi"},
        })
    );
    assert_eq!(
        container(json!({"resources": {"requests": {"memory": "1Gi"}}}))["resources"],
        json!({"requests": {"cpu": "10m", "memory": "1Gi"}, "limits": {"cpu": "200m"}})
    );
}

#[test]
fn ill_typed_resources_are_passed_on_for_the_api_server_to_name() {
    assert_eq!(
        container(json!({"resources": {"limits": "lots"}}))["resources"]["limits"],
        "lots"
    );
}

#[test]
fn custom_params_replace_the_image_and_the_command() {
    for (custom, image, command) in [
        (
            json!({}),
            "rolloutd:1",
            json!(["/usr/bin/rolloutd", "deploy"]),
        ),
        (json!({"command": ["go"]}), "rolloutd:1", json!(["go"])),
        (json!({"image": "mine"}), "mine", json!(null)),
        (
            json!({"image": "mine", "command": ["go"]}),
            "mine",
            json!(["go"]),
        ),
    ] {
        let container = container(json!({ "customParams": custom }));
        assert_eq!(
            (&container["image"], &container["command"]),
            (&json!(image), &command)
        );
    }
}

#[test]
fn a_custom_image_gets_none_of_the_built_in_deployers_restrictions() {
    let pod = pod(json!({"strategy": {"customParams": {"image": "mine"}}}));
    assert_eq!(pod["spec"]["nodeSelector"], json!({"zone": "a"}));
    assert_eq!(pod["spec"]["containers"][0]["resources"], json!({}));
    assert_lacks(&pod["spec"], &["securityContext"]);
}

#[test]
fn a_config_adds_variables_and_marks_but_cannot_replace_ours() {
    let environment = json!([
        {"name": "MINE", "value": "1"}, {"name": keys::ENV_NAMESPACE, "value": "elsewhere"},
    ]);
    let pod = pod(json!({"strategy": {
        "customParams": {"environment": environment},
        "labels": {keys::DEPLOYER_FOR: "other-1"},
        "annotations": {keys::ATTEMPT_ID: "9.9"},
    }}));
    let env = &pod["spec"]["containers"][0]["env"];
    assert_eq!(
        names(env),
        [
            "MINE",
            keys::ENV_REVISION,
            keys::ENV_NAMESPACE,
            keys::ENV_ATTEMPT_ID
        ]
    );
    assert_eq!(env[2]["value"], "shop");
    assert_eq!(pod["metadata"]["labels"][keys::DEPLOYER_FOR], "web-1");
    assert_eq!(pod["metadata"]["annotations"][keys::ATTEMPT_ID], "0.0");
}
