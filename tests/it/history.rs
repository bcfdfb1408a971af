//! Revisions: when one starts, which are kept, and whose they are.

use crate::kit::*;

#[test]
fn a_restored_application_is_not_rolled_out_again() {
    let source = Project::new();
    let web = config("web")
        .replicas(2)
        .rolling(json!({"pre": hook("Abort", &["true"])}));
    source.deploy(&web);
    source.apply(&web.image("2"));
    source.completes("web-2");
    wait_until("the old pods to go", || source.pods_of("web-1").is_empty());
    assert_eq!(source.pods_of("web-2").len(), 2);

    let target = source.neighbour().with_daemon();
    let history = PodHistory::start(&target);
    for (collection, objects) in [
        ("pods", source.pods_of("web-2")),
        ("rc", source.list("rc")),
        ("dc", source.list("dc")),
    ] {
        for object in objects {
            let meta = &object["metadata"];
            let metadata = json!({
                "name": meta["name"],
                "labels": meta["labels"],
                "annotations": meta["annotations"],
            });
            target.post(
                collection,
                json!({
                    "apiVersion": object["apiVersion"],
                    "kind": object["kind"],
                    "metadata": metadata,
                    "spec": object["spec"],
                }),
            );
        }
    }
    target.completes("web-2");
    let dc = target.reconciled("web");
    assert_eq!(dc["status"]["latestVersion"], 2);
    assert_eq!(target.names("rc"), ["web-1", "web-2"]);
    assert!(
        target
            .list("rc")
            .iter()
            .all(|rc| rc.text("/metadata/ownerReferences/0/uid") == dc.uid())
    );
    assert_eq!(
        (history.most_deployers(), history.runs_of("web-2-hook-pre")),
        (0, 0)
    );
}

#[test]
fn fifty_rollouts_leave_a_bounded_trail_with_the_last_failure_in_it() {
    let project = Project::new();
    let web = config("web")
        .replicas(0)
        .spec(json!({"revisionHistoryLimit": 3}));
    for number in 1..=50 {
        let fails = [10, 20].contains(&number);
        let pre = if fails {
            hook("Abort", &["exit", "1"])
        } else {
            Value::Null
        };
        project.apply(
            &web.clone()
                .image(&number.to_string())
                .rolling(json!({"pre": pre, "timeoutSeconds": 60})),
        );
        project.await_phase(
            &format!("web-{number}"),
            if fails { "Failed" } else { "Complete" },
        );
    }
    wait_until("pruning", || {
        project.names("rc") == ["web-20", "web-48", "web-49", "web-50"]
    });
    wait_until("tidying", || {
        project.names("pods") == ["web-20-deploy", "web-20-hook-pre", "web-50-deploy"]
    });
    assert_has(
        &project.kubectl("logs web-20-hook-pre").succeeds(),
        "exit 1",
    );
}

#[test]
fn another_spelling_of_the_template_starts_nothing() {
    let project = Project::new();
    project.deploy(&config("web").container(json!({"resources": {"requests": {"cpu": 0.5}}})));
    // The API server has spelled out every default in the revision's template, as an export does.
    let spelled_out = project.get("rc/web-1")["spec"]["template"]["spec"].take();
    assert_eq!(spelled_out["dnsPolicy"], "ClusterFirst");
    project.patch(
        "dc/web",
        json!({"spec": {"template": {"spec": spelled_out}}}),
    );
    let dc = project.reconciled("web");
    assert_eq!(dc["status"]["latestVersion"], 1);
    // A template that the daemon cannot read would start nothing either.
    assert_eq!(
        dc.condition("Progressing")["reason"],
        "NewReplicationControllerAvailable"
    );
}

#[test]
fn a_config_that_is_deleted_and_made_again_starts_afresh() {
    let project = Project::new();
    project.deploy(&config("web"));
    project.delete("dc/web");
    let dc = project.try_apply(&config("web").image("2")).unwrap();
    project.await_that("rc/web-1", "to be the new config's", |rc| {
        rc.text("/metadata/ownerReferences/0/uid") == dc.uid()
    });
    assert_eq!(project.completes("web-1").image(), "localhost/app:2");
}

#[test]
fn corrupt_objects_are_reported_and_hold_up_no_other_rollout() {
    let project = Project::without_daemon();
    let annotations = json!({PHASE: "New", FROZEN: "{\"spec\": 7"});
    let metadata = json!({
        "name": "corrupt-1",
        "labels": {"openshift.io/deployment-config.name": "corrupt"},
        "annotations": annotations,
    });
    project.post(
        "rc",
        json!({
            "metadata": metadata,
            "spec": {"replicas": 0, "template": config("corrupt").0["spec"]["template"]},
        }),
    );
    project.apply(&config("shape").pod(json!({"containers": "main"})));
    project.apply(&config("port").container(json!({"ports": [{"containerPort": "http"}]})));
    project.apply(&config("selector").spec(json!({"selector": {"app": "other"}})));
    project.apply(&config("hook").rolling(json!({
        "pre": {
            "failurePolicy": "Abort",
            "execNewPod": {"command": ["a"], "containerName": "db"},
        },
    })));
    project.post(
        "dc",
        config("large")
            .container(json!({"args": ["x".repeat(250 * 1024)]}))
            .0,
    );
    project.apply(&config("blank").container(json!({"image": " "})));

    let project = project.with_daemon();
    project.deploy(&config("web"));
    assert_has(
        project
            .await_phase("corrupt-1", "Failed")
            .annotation(REASON)
            .unwrap(),
        "the frozen config",
    );
    assert_has(
        &project.await_event("corrupt-1", "RolloutFailed"),
        "cannot be read",
    );
    for (name, cause) in [
        ("shape", "spec.containers: invalid type"),
        ("port", "containerPort"),
        ("selector", "lack app=other"),
        ("hook", r#"names the container "db""#),
        ("large", r#"the config "large" takes 251 KiB"#),
    ] {
        assert_eq!(
            project.await_message(name, cause)["reason"],
            "ReplicationControllerCreateError"
        );
        assert_has(
            &project.await_event(name, "DeploymentCreationFailed"),
            cause,
        );
    }
    assert_eq!(
        project.await_message("blank", "has no image")["reason"],
        "AwaitingImage"
    );
}
