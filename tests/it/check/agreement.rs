//! `rolloutd check` refuses what the API server refuses, and nothing else.

use super::{check, project_with_streams};
use crate::kit::*;

/// Of `spec.triggers[0]`, this is `triggers`.
fn last_key(field: &str) -> &str {
    let last_part = field.rsplit('.').next().unwrap();
    last_part.split('[').next().unwrap()
}

/// Asserts that the check refuses each object exactly when the API server does, and for the same
/// field.
fn assert_agreement(objects: &[(Value, bool)], refusal: impl Fn(&Value) -> Option<String>) {
    let input: String = objects
        .iter()
        .map(|(object, _)| format!("--- {object}\n"))
        .collect();
    let report: Value =
        serde_json::from_str(&check("- -o json").input(&input).outcome().1).unwrap();
    for ((object, is_good), line) in objects.iter().zip(1..) {
        let errors: Vec<_> = report
            .list("/findings")
            .iter()
            .filter(|it| it["line"] == line && it["severity"] == "error")
            .collect();
        let refusal = refusal(object);
        assert_eq!(
            (errors.is_empty(), refusal.is_none()),
            (*is_good, *is_good),
            "{object}\n{errors:?}\n{refusal:?}"
        );
        for error in errors {
            let expected = match error["field"].as_str() {
                Some(field) => last_key(field),
                // A rule about the whole object blames no field, so its words must agree.
                None => error.text("/message"),
            };
            assert!(!expected.is_empty(), "{error}");
            assert_has(refusal.as_ref().unwrap(), expected);
        }
    }
}

#[test]
fn the_check_and_the_crds_agree() {
    let project = project_with_streams();
    let web = || config("web");
    let pre = |hook: Value| web().rolling(json!({ "pre": hook }));
    let exec = |exec: Value| pre(json!({"failurePolicy": "Abort", "execNewPod": exec}));
    let tag = json!([{"to": {"kind": "ImageStreamTag", "name": "web:live"}}]);
    let ready = |seconds: u32| web().spec(json!({ "minReadySeconds": seconds }));
    let good = [
        web(),
        config(&"a".repeat(58)),
        ready(599),
        ready(600).rolling(json!({"timeoutSeconds": 0})),
        ready(600).recreate(json!({"timeoutSeconds": 601})),
        ready(600).strategy(json!({"type": "Custom", "customParams": {}})),
        web().rolling(json!({"maxSurge": 0})),
        web().rolling(json!({"maxSurge": "200%", "maxUnavailable": "0100%"})),
        web()
            .rolling(json!({"maxSurge": 0, "maxUnavailable": 0}))
            .recreate(json!({})),
        pre(hook("iGNORE", &["a"])),
        pre(json!({"failurePolicy": "Abort", "execNewPod": {"command": ["a"]}, "tagImages": []})),
        exec(json!({"steps": [{"command": ["a"]}]})),
        web().spec(json!({"triggers": [{"type": "ConfigChange", "imageChangeParams": {}}]})),
    ];
    let bad = [
        config(&"a".repeat(59)),
        config("Web_1"),
        ready(600),
        ready(9).recreate(json!({"timeoutSeconds": 9})),
        web().spec(json!({"template": null})),
        web().spec(json!({"replicas": -1})),
        web().spec(json!({"replicas": 1_u64 << 31})),
        web().spec(json!({"replicas": "1"})),
        web().spec(json!({"replicas": 1.5})),
        web().spec(json!({"volumes": []})),
        web().spec(json!({"selector": {"matchLabels": {"app": "web"}}})),
        web().spec(json!({"triggers": [{"type": "ImageChange"}]})),
        web().spec(json!({"triggers": [{"type": "ImageChange", "imageChangeParams": {}}]})),
        web().spec(json!({"triggers": [{}]})),
        web().spec(json!({"triggers": [null]})),
        web().strategy(json!({"type": ""})),
        web().strategy(json!({"type": "BlueGreen"})),
        web().strategy(json!({"type": "Custom"})),
        web().strategy(json!({"activeDeadlineSeconds": 0})),
        web().rolling(json!({"maxSurge": "00%", "maxUnavailable": 0})),
        web().rolling(json!({"maxSurge": "1"})),
        web().rolling(json!({"maxSurge": -1})),
        web().rolling(json!({"maxUnavailable": "101%"})),
        pre(hook("Sometimes", &["a"])),
        pre(hook("Abort", &[])),
        pre(json!({"failurePolicy": "Abort", "execNewPod": {"command": ["a"]}, "tagImages": tag})),
        web().strategy(json!({"recreateParams": {"mid": {"failurePolicy": "Abort"}}})),
        exec(json!({})),
        exec(json!({"command": ["a"], "steps": [{"command": ["b"]}]})),
        exec(json!({"steps": [{"name": "A", "command": ["b"]}]})),
        exec(json!({"command": ["a"], "env": [{"name": "A", "value": 1}]})),
    ];
    let mut objects: Vec<_> = good
        .map(|it| (it.0, true))
        .into_iter()
        .chain(bad.map(|it| (it.0, false)))
        .collect();
    for (tags, is_good) in [
        (json!(null), true),
        (
            json!([{"name": "a", "annotations": null, "from": {"name": "b"}}]),
            true,
        ),
        (
            json!([{"name": "a", "from": {"kind": "Image", "name": "b"}}]),
            false,
        ),
        (json!([{"name": "a"}, {"name": "a"}]), false),
        (json!([{"name": "-a"}]), false),
        (json!([{"name": 1.0}]), false),
    ] {
        let mut stream = json!({"apiVersion": "image.openshift.io/v1", "kind": "ImageStream"});
        stream["metadata"] = json!({"name": "web"});
        stream["spec"] = json!({ "tags": tags });
        objects.push((stream, is_good));
    }
    let step = |step: Value| json!({"steps": [step]});
    let route = routed(json!([{"setWeight": 10}, {"pause": {"duration": "1m"}}]));
    for (spec, is_good) in [
        (json!(null), true),
        (route, true),
        (
            gated(
                json!([{"setWeight": 10}, {"analysis": {}}]),
                &[errors_gate()],
            ),
            true,
        ),
        (step(json!({"hook": hook("Abort", &["a"])})), true),
        (step(json!({"hook": {"failurePolicy": "Abort"}})), false),
        (step(json!({"setWeight": "10"})), false),
        (step(json!({"pause": {"duration": "1 minute"}})), false),
        (step(json!({"pause": {"duration": "60"}})), false),
        (step(json!({"wait": {}})), false),
        (step(json!({"analysis": {}})), false),
        (switched(json!([{"setWeight": 10}])), false),
        (json!({"maxRestarts": 0}), false),
    ] {
        objects.push((policy(spec), is_good));
    }
    assert_agreement(&objects, |object| {
        let (version, plural) = (
            object.text("/apiVersion"),
            object
                .text("/kind")
                .to_lowercase()
                .replace("policy", "policie")
                + "s",
        );
        let path = format!(
            "/apis/{version}/namespaces/{}/{plural}?dryRun=All&fieldValidation=Strict",
            project.namespace
        );
        project
            .api
            .post(&path, object)
            .err()
            .map(|refusal| refusal.message)
    });
}

#[test]
fn a_config_change_trigger_with_params_left_over_rolls_out() {
    let project = Project::new();
    let leftover = json!({"automatic": true, "containerNames": ["main"]});
    let triggers = json!([{"type": "ConfigChange", "imageChangeParams": leftover}]);
    project.deploy(&config("web").spec(json!({"triggers": triggers})));
    project.await_state("web", "Healthy");
}

#[test]
fn the_check_and_the_api_server_agree_on_a_templates_types() {
    let project = Project::without_daemon();
    let with = |fields: Value| config("web").container(fields).0;
    let limit = |memory: Value| with(json!({"resources": {"limits": {"memory": memory}}}));
    let field = json!({"fieldRef": {"fieldPath": "metadata.name"}});
    let objects = [
        (with(json!({"unheardOf": 1})), true),
        (
            config("web")
                .pod(json!({"hostname": "a", "subdomain": "b"}))
                .0,
            true,
        ),
        (config("web").pod(json!({"hostname": "A"})).0, false),
        (config("web").pod(json!({"subdomain": "b.com"})).0, false),
        (with(json!({"args": ["a", null]})), true),
        (
            with(json!({
                "livenessProbe": {"httpGet": {"port": "http", "httpHeaders": [{"name": "A"}]}},
            })),
            true,
        ),
        (limit(json!(0.5)), true),
        (limit(json!("1.5Gi")), true),
        (limit(json!("1e3")), true),
        (with(json!({"name": null})), false),
        (with(json!({"command": "run"})), false),
        (with(json!({"env": [{"name": "A", "value": true}]})), false),
        (with(json!({"ports": [{"containerPort": "80"}]})), false),
        (
            with(json!({"ports": [{"containerPort": 1_u64 << 31}]})),
            false,
        ),
        (with(json!({"ports": [{"name": "http"}]})), false),
        (config("web").pod(json!({"containers": []})).0, false),
        (
            config("web")
                .spec(json!({"template": {"metadata": {"labels": {"labels": "a b"}}}}))
                .0,
            false,
        ),
        (with(json!({"name": "Main"})), false),
        (
            with(json!({"volumeMounts": [{"name": "absent", "mountPath": "/a"}]})),
            false,
        ),
        (
            with(json!({"ports": [{"containerPort": 80, "name": "sixteen-letters-"}]})),
            false,
        ),
        (
            with(json!({"ports": [{"containerPort": 80, "protocol": "tcp"}]})),
            false,
        ),
        (with(json!({"ports": [{"containerPort": 65536}]})), false),
        (with(json!({"imagePullPolicy": "always"})), false),
        (
            with(json!({"env": [{"name": "A", "value": "", "valueFrom": field}]})),
            true,
        ),
        (
            with(json!({"env": [{"name": "A", "value": "a", "valueFrom": field}]})),
            false,
        ),
        (with(json!({"readinessProbe": {"periodSeconds": 1}})), false),
        (
            with(json!({"livenessProbe": {"tcpSocket": {"port": 1}, "successThreshold": 2}})),
            false,
        ),
        (
            with(json!({"resources": {"requests": {"cpu": "1000m"}, "limits": {"cpu": 1}}})),
            true,
        ),
        (
            with(json!({"resources": {"requests": {"cpu": "1001m"}, "limits": {"cpu": 1}}})),
            false,
        ),
        (
            config("web").pod(json!({"restartPolicy": "Never"})).0,
            false,
        ),
        (
            config("web").pod(json!({"activeDeadlineSeconds": 9})).0,
            false,
        ),
        (limit(json!("1GB")), false),
        (limit(json!("1K")), false),
        (limit(json!("")), false),
    ];
    assert_agreement(&objects, |config| {
        let revision = json!({
            "metadata": {"name": "web-1"},
            "spec": {"template": config["spec"]["template"]},
        });
        // The API server does not say which quantity it could not read.
        let refusal = project
            .api
            .post(&project.path("rc?dryRun=All"), &revision)
            .err()?;
        Some(refusal.message.replace("quantit", "memory"))
    });
}
