//! Releases that were cancelled or undone, and writes that an admission policy refuses.

use super::*;

fn database(password: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "database"}, "stringData": {"password": password}})
}

fn reading(config_map: &str) -> Config {
    let from = json!([{"configMapRef": {"name": config_map}}, {"secretRef": {"name": "database"}}]);
    web().replicas(2).container(json!({ "envFrom": from }))
}

fn tracking_project(steps: Value) -> Project {
    let project = Project::with_executor("controller");
    project.post("secrets", database("first"));
    project.post("configmaps", settings("first"));
    project.set_policy(json!({"steps": steps, "track": {"configMaps": ["*"], "secrets": ["*"]}}));
    project.deploy(&reading("settings"));
    project
}

#[test]
fn after_a_cancel_a_rotated_secret_restarts_the_serving_template_and_scale_selects_its_pods() {
    let project = tracking_project(json!([{"setWeight": 50}, {"pause": {}}]));
    let labels = json!({"app": "web", "track": "new"});
    let relabelled = json!({"selector": labels, "template": {"metadata": {"labels": labels}}});
    project.apply(&reading("settings").image("2").spec(relabelled));
    project.await_approval(2, 2);
    project.rolloutd("cancel web").succeeds();
    project.await_state("web", "Cancelled");
    let scale = project.get("dc/web/scale");
    let selected = format!("pods?labelSelector={}", scale.text("/status/selector"));
    wait_until("scale to select the serving pods", || {
        let pods = project.names(&selected);
        pods.len() == 2 && pods.iter().all(|pod| pod.starts_with("web-1-"))
    });

    project.patch("secrets/database", database("second"));
    let status = project.rolloutd("status web").exits(5);
    assert_has(&status, "the old value of the Secret database");
    project.rolloutd("promote web").succeeds();
    let status = project.rolloutd("status web").exits(4);
    assert_has(&status, "web-3 serves in its place");
    assert_eq!(project.completes("web-3").image(), "localhost/app:1");
    assert_eq!(sizes(&project), [0, 0, 2]);

    project.follow_advice(&status, "To start a rollout");
    project.await_approval(4, 2);
    assert_eq!(project.get("rc/web-4").image(), "localhost/app:2");
}

#[test]
fn an_undo_runs_from_the_copy_of_a_pruned_config_map_and_outlasts_a_self_heal() {
    let project = tracking_project(json!([]));
    let mut generated = settings("second");
    generated["metadata"]["name"] = json!("settings-7f9c");
    project.post("configmaps", generated);
    let in_git = reading("settings-7f9c").image("2");
    project.apply(&in_git);
    project.rolloutd("status web").succeeds();
    project.delete("configmaps/settings");

    project.delete("secrets/database");
    assert_has(
        &project.rolloutd("undo web").exits(1),
        "its pods need the Secret database",
    );
    project.post("secrets", database("first"));

    project.rolloutd("undo web").succeeds();
    project.apply(&in_git);
    let status = project.rolloutd("status web").exits(5);
    assert_has(&status, "the template of web-2 was undone");
    let undo = project.completes("web-3");
    let copy = undo.text("/spec/template/spec/containers/0/envFrom/0/configMapRef/name");
    assert_eq!(
        project.get(&format!("configmaps/{copy}"))["data"]["MODE"],
        "first"
    );
    assert_eq!(undo.image(), "localhost/app:1");

    project.follow_advice(&status, "To start a rollout");
    assert_has(
        &project.rolloutd("status web").succeeds(),
        "web-4 is rolled out",
    );
    assert_eq!(project.get("rc/web-4").image(), "localhost/app:2");
}

#[test]
fn the_status_names_a_refused_default_and_a_refused_adoption_and_both_are_made_later() {
    let project = Project::without_daemon();
    let name = &project.namespace;
    let rule = json!({
        "apiGroups": ["", "apps.openshift.io"], "apiVersions": ["*"], "operations": ["UPDATE"],
        "resources": ["deploymentconfigs", "replicationcontrollers"],
    });
    let changes_neither = "has(object.metadata.ownerReferences) == has(oldObject.metadata.ownerReferences) \
        && has(object.spec.selector) == has(oldObject.spec.selector)";
    let policy = json!({
        "matchConstraints": {
            "resourceRules": [rule],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
        },
        "matchConditions": [{"name": "daemon", "expression": "request.userInfo.username.endsWith(':rolloutd')"}],
        "validations": [{"expression": changes_neither, "message": "only git may change this"}],
    });
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    for (kind, spec) in [("", policy), ("Binding", binding)] {
        let object = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": format!("ValidatingAdmissionPolicy{kind}"),
            "metadata": {"name": name}, "spec": spec,
        });
        project
            .kubectl("create -f -")
            .input(&object.to_string())
            .succeeds();
    }
    let mut unselected = config("web").strategy(json!({"executor": "Controller"}));
    unselected.0["spec"]
        .as_object_mut()
        .unwrap()
        .remove("selector");
    project.apply(&unselected);
    let kubeconfig = project.daemon_kubeconfig();
    wait_until("the admission policy to take effect", || {
        let patch =
            r#"patch dc web --dry-run=server --type merge -p {"spec":{"selector":{"app":"web"}}}"#;
        let (_, _, printed) = project
            .kubectl(patch)
            .arg("--kubeconfig")
            .arg(&kubeconfig)
            .outcome();
        printed.contains("only git")
    });

    let _daemon = project.start_daemon();
    project.completes("web-1");
    let await_message = |part| {
        project.await_that("dc/web", part, |dc| {
            dc.text("/status/message").contains(part)
        })
    };
    let dc = await_message("cannot write the default of spec.selector");
    assert_has(dc.text("/status/message"), "only git may change this");
    project.patch("rc/web-1", json!({"metadata": {"ownerReferences": null}}));
    await_message("cannot adopt web-1");
    project.rolloutd("status web").exits(5);

    project
        .kubectl(&format!(
            "delete validatingadmissionpolicybinding,validatingadmissionpolicy {name}"
        ))
        .succeeds();
    let dc = project.await_that("dc/web", "to go on", |dc| {
        dc["status"]["message"] == "web-1 is rolled out"
    });
    assert_eq!(dc["spec"]["selector"], json!({"app": "web"}));
    assert_eq!(project.names("rc"), ["web-1"]);
}

#[test]
fn a_cancelled_canary_gives_up_the_quota_that_the_old_revision_needs() {
    let project = Project::new();
    project.set_policy(json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
    project.deploy(&web().replicas(2));
    project.apply(&web().replicas(2).image("2"));
    project.await_approval(2, 2);
    project
        .kubectl("create quota full --hard pods=3")
        .succeeds();
    project.await_that("resourcequotas/full", "to count", |it| {
        it["status"]["used"]["pods"] == "2"
    });
    project.patch("dc/web/scale", json!({"spec": {"replicas": 3}}));
    project.await_size("web-2", 2);
    project.await_size("web-1", 1);

    project.rolloutd("cancel web").succeeds();
    project.await_size("web-2", 0);
    project.await_that("rc/web-1", "to be whole", |it| {
        it["status"]["readyReplicas"] == 3
    });
}
