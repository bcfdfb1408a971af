//! What the CRD refuses and what it fills in.

use crate::kit::*;

#[test]
fn a_bad_config_is_refused_by_field() {
    let project = Project::without_daemon();
    let web = || config("web");
    let pre = |hook: Value| web().rolling(json!({ "pre": hook }));
    let tag = json!([{"to": {"kind": "ImageStreamTag", "name": "web:live"}}]);
    for (bad, field) in [
        (web().spec(json!({"template": null})), "spec.template"),
        (web().spec(json!({"replicas": -1})), "spec.replicas"),
        (
            web().spec(json!({"revisionHistoryLimit": -1})),
            "spec.revisionHistoryLimit",
        ),
        (
            web().strategy(json!({"type": "BlueGreen"})),
            "spec.strategy.type",
        ),
        (
            web().strategy(json!({"type": "Custom"})),
            "spec.strategy.customParams",
        ),
        (
            web().rolling(json!({"maxSurge": "0%", "maxUnavailable": 0})),
            "rollingParams.maxUnavailable",
        ),
        (
            web().rolling(json!({"maxSurge": "ten"})),
            "rollingParams.maxSurge",
        ),
        (
            web().rolling(json!({"maxSurge": -1})),
            "rollingParams.maxSurge",
        ),
        (
            web().rolling(json!({"maxUnavailable": "101%"})),
            "rollingParams.maxUnavailable",
        ),
        (
            web().rolling(json!({"timeoutSeconds": -1})),
            "rollingParams.timeoutSeconds",
        ),
        (
            web().spec(json!({"minReadySeconds": 600})),
            "spec.minReadySeconds",
        ),
        (
            web()
                .spec(json!({"minReadySeconds": 9}))
                .recreate(json!({"timeoutSeconds": 9})),
            "spec.minReadySeconds",
        ),
        (pre(json!({"failurePolicy": "Abort"})), "rollingParams.pre"),
        (
            pre(json!({
                "failurePolicy": "Abort",
                "execNewPod": {"command": ["a"]},
                "tagImages": tag,
            })),
            "rollingParams.pre",
        ),
        (
            pre(json!({"failurePolicy": "Abort", "execNewPod": {}})),
            "pre.execNewPod",
        ),
        (
            pre(json!({
                "failurePolicy": "Abort",
                "execNewPod": {"command": ["a"], "steps": [{"command": ["b"]}]},
            })),
            "pre.execNewPod",
        ),
        (pre(hook("Sometimes", &["a"])), "pre.failurePolicy"),
        (
            web().spec(json!({"triggers": [{"type": "ImageChange"}]})),
            "imageChangeParams",
        ),
        (config(&"a".repeat(59)), "metadata.name"),
    ] {
        let refusal = project.try_apply(&bad).expect_err(field);
        assert_eq!(refusal.code, 422, "{refusal}");
        assert_has(&refusal.message, field);
    }
}

#[test]
fn defaults_are_openshifts_except_for_one_replica() {
    let project = Project::without_daemon();
    let mut bare = config("web").spec(json!({"replicas": null})).0;
    bare["spec"]["triggers"] = Value::Null;
    let spec = &project.post("dc", bare)["spec"];
    assert_eq!(
        (&spec["replicas"], &spec["revisionHistoryLimit"]),
        (&json!(1), &json!(10))
    );
    assert_eq!(spec["triggers"], json!([{"type": "ConfigChange"}]));
    assert_eq!(
        spec["strategy"],
        json!({"type": "Rolling", "activeDeadlineSeconds": 21600})
    );
    assert_has(
        &project.kubectl("get all").succeeds(),
        "REVISION   DESIRED   CURRENT   READY   PHASE",
    );
}

#[test]
fn server_side_apply_keeps_the_order_that_was_submitted() {
    let project = Project::new();
    let with = |names: &[&str]| {
        let containers: Vec<_> = names
            .iter()
            .map(|name| json!({"name": name, "image": "localhost/app:1"}))
            .collect();
        config("web").pod(json!({ "initContainers": containers }))
    };
    project.deploy(&with(&["original"]));
    project.apply(&with(&["first", "original", "last"]));
    project.completes("web-2");
    assert_eq!(
        project.pods_of("web-2")[0].names("/spec/initContainers"),
        ["first", "original", "last"]
    );
}

#[test]
fn the_usual_roles_cover_configs() {
    let project = Project::without_daemon();
    for (role, may_write) in [("view", false), ("edit", true), ("admin", true)] {
        project
            .kubectl(&format!(
                "create rolebinding {role} --clusterrole {role} --user {role}"
            ))
            .succeeds();
        let may = |verb: &str| {
            project
                .kubectl(&format!("auth can-i {verb} dc --as {role}"))
                .outcome()
                .0
                == 0
        };
        wait_until("the binding", || may("list"));
        assert_eq!(may("patch"), may_write, "{role}");
    }
}
