//! With the API for `oc`, the API server's verdict on a template comes at the apply.

use super::{idle, project, settles_at, stored};
use crate::kit::*;

const WAYS_TO_APPLY: [&str; 4] = [
    "apply -f -",
    "apply --server-side --force-conflicts -f -",
    "apply --dry-run=server -f -",
    "replace -f -",
];

fn submit(project: &Project, words: &str, config: &Config, code: i32) -> String {
    project
        .kubectl(words)
        .input(&config.0.to_string())
        .exits(code)
}

#[test]
fn a_template_that_can_never_run_is_refused_however_it_is_written() {
    let project = project();
    let web = || idle("web");
    let sometimes = web().container(json!({"imagePullPolicy": "Sometimes"}));
    let mut unknown_container = hook("Abort", &["migrate"]);
    unknown_container["execNewPod"]["containerName"] = json!("mian");
    for (bad, cause) in [
        (
            sometimes.clone(),
            r#"imagePullPolicy: Unsupported value: "Sometimes""#,
        ),
        (
            web().container(json!({"ports": [{"containerPort": "80"}]})),
            "containerPort",
        ),
        (
            web().container(json!({"image": ""})),
            "image: Required value",
        ),
        (
            web().pod(json!({"restartPolicy": "Never"})),
            "restartPolicy",
        ),
        (
            web().spec(json!({"selector": {"app": "other"}})),
            "lack app=other",
        ),
        (web().rolling(json!({ "pre": unknown_container })), "mian"),
    ] {
        assert_has(&submit(&project, "create -f -", &bad, 1), cause);
    }
    assert!(project.names("dc").is_empty());

    submit(&project, "apply -f -", &web(), 0);
    let before = project.reconciled("web")["spec"].clone();
    for words in WAYS_TO_APPLY {
        assert_has(&submit(&project, words, &sometimes, 1), "Sometimes");
    }
    for (kind, patch) in [
        (
            "merge",
            r#"{"spec":{"template":{"spec":{"dnsPolicy":"Sometimes"}}}}"#,
        ),
        (
            "strategic",
            r#"{"spec":{"template":{"spec":{"dnsPolicy":"Sometimes"}}}}"#,
        ),
        (
            "json",
            r#"[{"op":"add","path":"/spec/template/spec/dnsPolicy","value":"Sometimes"}]"#,
        ),
    ] {
        assert_has(
            &project
                .oc(&format!("patch dc/web --type {kind} -p {patch}"))
                .exits(1),
            "Sometimes",
        );
    }
    assert_eq!(project.get("dc/web")["spec"], before);
}

#[test]
fn unknown_fields_and_pod_security_are_warnings_even_under_strict_validation() {
    let project = project();
    project.warn_of_pod_security();
    let typo = idle("web").container(json!({"readynessProbe": {}}));
    let output = submit(&project, "create --validate=strict -f -", &typo, 0);
    assert_has(
        &output,
        r#"Warning: unknown field "spec.template.spec.containers[0].readynessProbe""#,
    );
    assert_has(&output, "Warning: would violate PodSecurity");
    assert!(!submit(&project, "replace --validate=false -f -", &typo, 0).contains("unknown field"));
    assert!(project.names("rc").is_empty());
}

#[test]
fn what_may_yet_come_to_exist_is_no_reason_to_refuse() {
    let project = project();
    project
        .kubectl("create quota none --hard pods=0,replicationcontrollers=0")
        .succeeds();
    project.await_that("resourcequotas/none", "to bite", |quota| {
        quota["status"]["hard"].is_object()
    });
    let absent = json!({"serviceAccountName": "absent", "priorityClassName": "absent"});
    project.apply(&idle("absent").pod(absent));
    for (name, image) in [
        ("null", json!(null)),
        ("empty", json!("")),
        ("blank", json!(" ")),
    ] {
        project.apply(
            &config(name)
                .triggered()
                .container(json!({ "image": image })),
        );
    }
    assert_eq!(project.names("dc").len(), 4);
}

#[test]
fn a_config_that_was_stored_with_faults_is_scaled_mended_one_fault_at_a_time_and_deleted() {
    let project = project();
    let faults = json!({"dnsPolicy": "Sometimes", "restartPolicy": "Never"});
    for name in ["web", "doomed"] {
        let mut bad = config(name).pod(faults.clone()).0;
        bad["apiVersion"] = json!("apps.openshift.io/v1direct");
        project
            .api
            .post(&project.path("dc").replace("/v1/", "/v1direct/"), &bad)
            .unwrap();
    }
    project.oc("scale dc/web --replicas 2").succeeds();
    project.oc("label dc/web tier=front").succeeds();
    project.oc("rollout pause dc/web").succeeds();
    project.oc("rollout resume dc/web").succeeds();
    let patch = |fields: &str| {
        project.oc(&format!(
            r#"patch dc/web -p {{"spec":{{"template":{{"spec":{fields}}}}}}}"#
        ))
    };
    assert_has(&patch(r#"{"hostname":"_"}"#).exits(1), "hostname");
    let half_mended = patch(r#"{"dnsPolicy":null}"#).exits(0);
    assert_has(
        &half_mended,
        "Warning: no revision can be made: spec.template.spec.restartPolicy",
    );
    patch(r#"{"restartPolicy":null}"#).succeeds();
    assert_eq!(project.completes("web-1")["spec"]["replicas"], 2);
    project.oc("delete dc/doomed").succeeds();
}

#[test]
fn a_label_that_changes_under_the_daemons_own_selector_is_accepted() {
    let project = project();
    for (number, words) in [(1, "apply -f -"), (2, "apply -f -"), (3, "replace -f -")] {
        let labels =
            json!({"template": {"metadata": {"labels": {format!("since-{number}"): "a"}}}});
        submit(&project, words, &config("web").spec(labels), 0);
        settles_at(&project, number);
    }
}

#[test]
fn every_kind_of_patch_can_ask_for_a_rollout_and_applies_to_the_object_as_it_was_shown() {
    let project = project();
    project.deploy(&config("web"));
    for (number, kind, patch) in [
        (2, "merge", r#"{"status":{"latestVersion":2}}"#),
        (
            3,
            "json",
            r#"[{"op":"replace","path":"/status/latestVersion","value":3}]"#,
        ),
    ] {
        project
            .oc(&format!("patch dc/web --type {kind} -p {patch}"))
            .succeeds();
        settles_at(&project, number);
    }
    let too_far = r#"patch dc/web --type merge -p {"status":{"latestVersion":9}}"#;
    assert_has(&project.oc(too_far).exits(1), "can only be raised by one");

    let patch = json!([
        {"op": "test", "path": "/apiVersion", "value": "apps.openshift.io/v1"},
        {"op": "add", "path": "/spec/strategy/rollingParams/timeoutSeconds", "value": 30},
    ]);
    project
        .oc(&format!("patch dc/web --type json -p {patch}"))
        .succeeds();
    assert_eq!(
        stored(&project, "web")["spec"]["strategy"]["rollingParams"],
        json!({"timeoutSeconds": 30})
    );
}

#[test]
fn rollout_latest_is_refused_until_the_tag_has_an_image() {
    let project = project();
    project.apply(
        &config("web")
            .container(json!({"image": " "}))
            .trigger("app:live", "main", false),
    );
    assert_has(
        &project.oc("rollout latest dc/web").exits(1),
        "awaits the tag app:live",
    );
    project
        .oc("tag --source=docker --reference localhost/app:1 app:live")
        .succeeds();
    project.oc("rollout latest dc/web").succeeds();
    settles_at(&project, 1);
}
