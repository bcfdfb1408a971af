//! The commands that change a config with a strategic merge patch.

use super::{idle, project, settles_at, stored};
use crate::kit::*;

const MAIN: &str = "/spec/template/spec/containers/0";

/// One variable for each letter of `names`.
fn env(names: &str) -> Value {
    let variable = |name| json!({"name": name, "value": "1"});
    json!({"env": names.chars().map(variable).collect::<Vec<_>>()})
}

#[test]
fn apply_adds_removes_and_orders_and_leaves_what_others_added() {
    let project = project();
    let apply = |config: Config| {
        project
            .oc("apply -f -")
            .input(&config.0.to_string())
            .succeeds()
    };
    apply(config("web").container(env("ABC")));
    project.completes("web-1");
    assert_has(&apply(config("web").container(env("ABC"))), "unchanged");
    project.oc("set env dc/web X=1").succeeds();
    project.completes("web-2");
    apply(config("web").image("2").container(env("CDA")));
    let revision = settles_at(&project, 3);
    assert_eq!(revision.image(), "localhost/app:2");
    assert_eq!(revision.names(&format!("{MAIN}/env")), ["C", "X", "D", "A"]);
}

#[test]
fn a_processed_template_is_applied_and_applied_again() {
    let project = project();
    let template = json!({
        "apiVersion": "template.openshift.io/v1", "kind": "Template", "metadata": {"name": "shop"},
        "parameters": [{"name": "TAG"}], "objects": [config("web").image("${TAG}").0],
    });
    for tag in [1, 2] {
        let objects = project
            .oc(&format!("process --local -f - -p TAG={tag}"))
            .input(&template.to_string())
            .succeeds();
        project.oc("apply -f -").input(&objects).succeeds();
        assert_eq!(
            settles_at(&project, tag).image(),
            format!("localhost/app:{tag}")
        );
    }
}

#[test]
fn each_set_command_changes_its_field() {
    let project = project();
    project.apply(&idle("web"));
    let (hook, volumes) = (
        "/spec/strategy/rollingParams/pre",
        "/spec/template/spec/volumes",
    );
    let main = |field: &str| format!("{MAIN}/{field}");
    for (command, pointer, expected) in [
        (
            r#"patch dc/web -p {"spec":{"minReadySeconds":3}}"#,
            "/spec/minReadySeconds".into(),
            json!(3),
        ),
        (
            "set image dc/web main=localhost/app:2",
            main("image"),
            json!("localhost/app:2"),
        ),
        (
            "set env dc/web A=1 B=1",
            main("env"),
            env("AB")["env"].take(),
        ),
        ("set env dc/web A-", main("env"), env("B")["env"].take()),
        (
            "set resources dc/web --limits cpu=200m",
            main("resources/limits"),
            json!({"cpu": "200m"}),
        ),
        (
            "set probe dc/web --readiness --open-tcp 80",
            main("readinessProbe/tcpSocket/port"),
            json!(80),
        ),
        (
            "set volume dc/web --add --name a -m /a",
            main("volumeMounts"),
            json!([{"name": "a", "mountPath": "/a"}]),
        ),
        (
            "set volume dc/web --add --overwrite --name a --secret-name keys",
            volumes.into(),
            json!([{"name": "a", "secret": {"secretName": "keys", "defaultMode": 420}}]),
        ),
        (
            "set volume dc/web --remove --name a",
            volumes.into(),
            Value::Null,
        ),
        (
            "set deployment-hook dc/web --pre -- migrate",
            format!("{hook}/execNewPod/command"),
            json!(["migrate"]),
        ),
        (
            "set deployment-hook dc/web --pre --remove",
            hook.into(),
            Value::Null,
        ),
        (
            "set triggers dc/web --from-image app:1 -c main",
            "/spec/triggers/0/imageChangeParams/from/name".into(),
            json!("app:1"),
        ),
        (
            "set triggers dc/web --remove-all",
            "/spec/triggers".into(),
            json!([]),
        ),
    ] {
        project.oc(command).succeeds();
        assert_eq!(
            *stored(&project, "web")
                .pointer(&pointer)
                .unwrap_or(&Value::Null),
            expected,
            "{command}"
        );
    }
}

#[test]
fn a_patch_does_to_a_config_what_the_api_server_does_to_a_replication_controller() {
    let project = project();
    let ports = json!({
        "ports": [
            {"containerPort": 80, "protocol": "TCP"},
            {"containerPort": 81, "protocol": "TCP"},
        ],
    });
    let web = idle("web").container(env("ABCD")).container(ports);
    project.apply(&web);
    let spec = json!({"replicas": 0, "template": web.0["spec"]["template"]});
    project.post("rc", json!({"metadata": {"name": "twin"}, "spec": spec}));
    let order = |names: &str| {
        names
            .chars()
            .map(|name| json!({ "name": name }))
            .collect::<Vec<_>>()
    };
    for mut change in [
        env("EB"),
        json!({"$setElementOrder/env": order("DA")}),
        json!({
            "$setElementOrder/env": order("CEA"),
            "env": [{"name": "E", "value": "2"}, {"name": "B", "$patch": "delete"}],
        }),
        json!({
            "$setElementOrder/env": order("EFA"),
            "env": [{"name": "E"}, {"name": "F"}, {"name": "C", "$patch": "delete"}],
        }),
        json!({"$setElementOrder/env": order("BE"), "env": [{"name": "E"}]}),
        json!({"env": [{"name": "E"}, {"name": "A", "$patch": "delete"}]}),
        json!({"env": [{"$patch": "replace"}, {"name": "Z"}]}),
        json!({
            "env": [{"name": "A", "value": null}],
            "ports": [{"containerPort": 81, "name": "b"}],
        }),
    ] {
        change["name"] = json!("main");
        let patch = json!({"spec": {"template": {"spec": {"containers": [change]}}}}).to_string();
        let printed = project
            .kubectl("patch dc/web rc/twin --dry-run=server -o json -p")
            .arg(&patch)
            .succeeds();
        let objects = serde_json::Deserializer::from_str(&printed)
            .into_iter::<Value>()
            .map(Result::unwrap);
        let lists: Vec<_> = objects
            .map(|it| ["env", "ports"].map(|list| it.list(&format!("{MAIN}/{list}")).to_vec()))
            .collect();
        assert!(lists[1].iter().all(|list| !list.is_empty()), "{printed}");
        assert_eq!(lists[0], lists[1], "{patch}");
    }
    assert_eq!(
        stored(&project, "web")["spec"]["template"],
        web.0["spec"]["template"]
    );
    let keyless =
        r#"patch dc/web -p {"spec":{"template":{"spec":{"containers":[{"image":"a"}]}}}}"#;
    assert_has(&project.oc(keyless).exits(1), "lacks its merge key");
}

#[test]
fn describe_gets_the_defaults_that_it_needs_and_they_are_not_stored() {
    let project = project();
    let volumes = json!([
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
    ]);
    project.deploy(&config("web").pod(json!({ "volumes": volumes })));
    assert_has(
        &project.oc("describe dc/web").succeeds(),
        "TokenExpirationSeconds:\t3600",
    );
    project
        .oc("set image dc/web main=localhost/app:2")
        .succeeds();
    let spec = &stored(&project, "web")["spec"];
    assert_eq!(
        (
            &spec["template"]["spec"]["volumes"],
            &spec["strategy"]["rollingParams"]
        ),
        (&volumes, &Value::Null)
    );
}

#[test]
fn replicas_left_to_an_autoscaler_start_at_one_and_an_explicit_zero_stays() {
    let project = project();
    let apply = |config: Config| {
        let manifest = config.0.to_string();
        project.oc("apply -f -").input(&manifest).succeeds();
    };
    let without_replicas = || config("web").spec(json!({"replicas": null}));
    apply(without_replicas());
    project.await_size("web-1", 1);
    project.oc("autoscale dc/web --min 2 --max 4").succeeds();
    project.await_size("web-1", 2);
    project.delete("hpa/web");
    project.completes("web-1");

    // These send a Scale, a strategic patch, and a whole config in OpenShift's Go types.
    project.oc("scale dc/web --replicas 0").succeeds();
    project.oc("set env dc/web A=1").succeeds();
    project.completes("web-2");
    project.oc("rollout undo dc/web").succeeds();
    assert_eq!(settles_at(&project, 3)["spec"]["replicas"], 0);

    apply(config("web").replicas(2));
    project.await_size("web-3", 2);
    apply(without_replicas());
    project.await_size("web-3", 1);

    // With a precondition, `oc scale` sends a whole Scale, which leaves a zero out.
    wait_until("the scale to meet no conflict", || {
        let mut scale = project.oc("scale dc/web --current-replicas 1 --replicas 0");
        scale.outcome().0 == 0
    });
    assert_eq!(stored(&project, "web")["spec"]["replicas"], 0);
}
