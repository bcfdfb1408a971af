//! What a user with only `edit` cannot get past.

use super::*;

for_both_kinds!(
    no_edit_gets_past_an_enforced_approval_or_forges_a_name,
    no_edit_gets_past_a_freeze_and_whoever_may_freeze_lets_one_through,
    a_user_who_may_not_read_a_freeze_is_refused_a_retry_and_keeps_the_outcome
);

/// The images of the application's pods that are not being deleted.
fn images(project: &Project) -> Vec<String> {
    let mut pods = project.list("pods?labelSelector=app=web");
    pods.retain(|it| it["metadata"]["deletionTimestamp"].is_null());
    let mut images = Vec::from_iter(pods.iter().map(|it| {
        it.text("/spec/containers/0/image")
            .replace("localhost/app:", "")
    }));
    images.sort();
    images
}

/// Returns once the daemon has taken the workload on under this policy.
fn serving_under(project: &Project, policy: Value) {
    project.apply(&web());
    wait_until("the first pods", || images(project) == ["1", "1"]);
    project.set_cluster_policy(policy);
    project.await_object(&project.run_of("web-1"));
    project.await_state("web", "Healthy");
}

fn no_edit_gets_past_an_enforced_approval_or_forges_a_name(kind: Workload) {
    let project = Project::without_daemon().of(kind);
    let home = project.neighbour();
    let _daemon = project.start_daemon_from(&home, &[]);
    let (mallory, alice) = (
        project.user("mallory", &[]),
        project.user("alice", &["release-managers"]),
    );
    let (workload, name) = (project.web(), project.argument("web"));
    serving_under(&project, production());
    let set_image = |tag: &str, mut patch: Value| {
        patch["spec"]["template"] = web().image(tag).0["spec"]["template"].take();
        mallory.patch(workload, patch)
    };
    let annotations = |annotations: Value| json!({"metadata": {"annotations": annotations}});

    set_image("2", annotations(json!({"rolloutd.dev/policy": ""}))).succeeds();
    let status = mallory.rolloutd(&format!("status {name}")).exits(5);
    assert_has(&status, "waits for approval by the group release-managers");
    assert_has(
        &status,
        &format!(
            "the enforced ClusterRolloutPolicy {} gives steps",
            project.namespace
        ),
    );

    let run = &project.run_of("web-2");
    project.await_that(run, "to await approval", |it| {
        it["status"]["awaits"].is_object()
    });
    let refusal = "mallory may not approve step 2; its approvers are the group release-managers";
    for flags in ["", " --full", " --step 2"] {
        assert_has(
            &mallory.rolloutd(&format!("promote {name}{flags}")).exits(1),
            refusal,
        );
    }
    let promotion = |by, groups: &[&str], passes: Value| json!({"spec": {"promote": {"retries": 0, "passes": passes, "by": by, "groups": groups}}});
    let managers = &["release-managers"];
    for (patch, refusal) in [
        (promotion("mallory", &[], json!("allSteps")), refusal),
        (
            promotion("alice", managers, json!("allSteps")),
            "your own name, which is mallory",
        ),
        (
            promotion("mallory", managers, json!({"step": 2})),
            "only groups that you are in",
        ),
        (
            promotion("mallory", &[], json!({"step": "2"})),
            "has to be allSteps",
        ),
        (
            json!({"spec": {"notes": [{"asked": "Cancel", "by": "alice"}]}}),
            "only in your own name",
        ),
        (json!({"status": {"approvers": []}}), "only rolloutd writes"),
        (json!({"status": {"timeline": []}}), "only rolloutd writes"),
    ] {
        assert_has(&mallory.patch(run, patch).exits(1), refusal);
    }
    mallory.kubectl(&format!("delete {run}")).exits(1);
    mallory
        .kubectl(&format!(
            "label namespace {} rolloutd.dev/policy-",
            project.namespace
        ))
        .exits(1);
    mallory
        .patch(
            &format!("clusterrolloutpolicy/{}", project.namespace),
            json!({"spec": {"enforce": false}}),
        )
        .exits(1);
    let owner = json!({"apiVersion": "example.com/v1", "kind": "App", "name": "a", "uid": "a", "controller": true});
    assert_has(
        &mallory
            .patch(workload, json!({"metadata": {"ownerReferences": [owner]}}))
            .exits(1),
        "may give it one",
    );
    let mark = annotations(json!({"rolloutd.dev/left-alone": project.get("dc/web").uid()}));
    assert_has(
        &mallory.patch(workload, mark).exits(1),
        "only rolloutd sets",
    );
    assert_eq!(images(&project), ["1", "2"]);

    // A policy of its own has no steps, and Recreate cannot take any.
    mallory
        .kubectl("apply -f -")
        .input(&policy(json!({})).to_string())
        .succeeds();
    set_image("3", annotations(json!({"rolloutd.dev/policy": "careful"}))).succeeds();
    project.await_approval(3, 2);
    set_image(
        "4",
        json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}),
    )
    .succeeds();
    project.await_approval(4, 1);
    wait_until("the pods that serve", || images(&project) == ["1", "1"]);

    // As a first rollout, it is held too.
    mallory
        .kubectl(&format!("delete {workload} --cascade=foreground"))
        .succeeds();
    wait_until("the runs to go", || project.list("rolloutruns").is_empty());
    project.apply(&web().image("5"));
    project.await_approval(1, 1);
    assert_eq!(images(&project), [""; 0]);
    project.await_object(&project.run_of("web-1"));
    alice
        .rolloutd(&format!("promote {name} --reason checked"))
        .succeeds();
    alice.rolloutd(&format!("status {name}")).succeeds();
    assert_eq!(images(&project), ["5", "5"]);
    assert_has(
        &mallory
            .rolloutd(&format!("history {name} --timeline"))
            .succeeds(),
        "alice approved step 1: \"checked\"",
    );
}

fn no_edit_gets_past_a_freeze_and_whoever_may_freeze_lets_one_through(kind: Workload) {
    let project = Project::without_daemon().of(kind);
    let home = project.neighbour();
    let _daemon = project.start_daemon_from(&home, &[]);
    let (mallory, name) = (project.user("mallory", &[]), project.argument("web"));
    serving_under(&project, json!({"enforce": true}));

    project
        .rolloutd("freeze --until 4h --reason incident")
        .succeeds();
    assert_has(
        &mallory.rolloutd("unfreeze").exits(1),
        "takes the ClusterRole rolloutd-freeze",
    );
    let mut release = web().image("2");
    release.0["metadata"]["annotations"] = json!({"rolloutd.dev/policy": ""});
    project.apply(&release);
    assert_has(
        &mallory.rolloutd(&format!("status {name}")).exits(5),
        "(incident, by ",
    );
    mallory
        .rolloutd(&format!("unfreeze {name} --reason mine"))
        .exits(1);
    mallory
        .rolloutd(&format!("unguard --release {name}"))
        .exits(1);
    assert_eq!(images(&project), ["1", "1"]);

    project
        .rolloutd(&format!("unfreeze {name} --reason hotfix"))
        .succeeds();
    project.completes("web-2");
    assert_has(
        &mallory
            .rolloutd(&format!("history {name} --timeline"))
            .succeeds(),
        "let it through the freeze: \"hotfix\"",
    );
    project.apply(&web().image("3"));
    mallory.rolloutd(&format!("status {name}")).exits(5);
    assert_has(&project.rolloutd("unfreeze").succeeds(), "Ended the freeze");
    project.completes("web-3");
}

fn a_user_who_may_not_read_a_freeze_is_refused_a_retry_and_keeps_the_outcome(kind: Workload) {
    let project = Project::without_daemon().of(kind);
    let home = project.neighbour();
    let _daemon = project.start_daemon_from(&home, &[]);
    let (bob, name) = (project.user("bob", &[]), project.argument("web"));
    serving_under(&project, production());
    project.apply(&web().image("2"));
    project.await_approval(2, 2);
    bob.rolloutd(&format!("cancel {name}")).succeeds();

    project
        .rolloutd("freeze --until 4h --reason incident")
        .succeeds();
    bob.kubectl(&format!(
        "wait --for condition=Retryable=False {}",
        project.web()
    ))
    .succeeds();
    assert_has(
        &bob.rolloutd(&format!("retry {name}")).exits(1),
        "a retry cannot begin, as releases are frozen",
    );
    bob.rolloutd(&format!("status {name}")).exits(4);
    if matches!(kind, Workload::Config) {
        project.oc("rollout retry dc/web").succeeds();
        project.await_that("rc/web-2", "to be refused by the daemon", |it| {
            it.annotation(REASON)
                .is_some_and(|why| why.contains("a retry cannot begin"))
        });
    }

    project
        .rolloutd(&format!("unfreeze {name} --reason hotfix"))
        .succeeds();
    project.rolloutd(&format!("retry {name}")).succeeds();
    project.await_approval(2, 2);
}

#[test]
fn a_deployment_that_is_left_alone_is_named_and_rolls_out_without_the_daemon() {
    let project = Project::without_daemon();
    let home = project.neighbour();
    let daemon = project.start_daemon_from(&home, &[]);
    project.set_cluster_policy(json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
    let mut deployment = web().as_deployment(json!({}));
    deployment["metadata"]["annotations"] = json!({"rolloutd.dev/policy": ""});
    project.api.apply(&project.path(WEB), &deployment).unwrap();
    project.await_tags("1=2");
    project.await_that(WEB, "to be marked", |it| {
        it.annotation("rolloutd.dev/left-alone").is_some()
    });
    assert_has(
        &project.rolloutd("list").exits(0),
        "does not apply to deployment/web: its annotation is empty",
    );

    daemon.stop();
    project.set_tag("2");
    project.await_tags("2=2");

    // A daemon that starts finds the Deployment, although no event tells of it.
    project.set_cluster_policy(production());
    let _daemon = Daemon::start(
        &home.daemon_kubeconfig(),
        &["--namespace", &project.namespace],
    );
    let pods = project.pod_uids();
    project.await_guarded("Healthy");
    assert_eq!(project.pod_uids(), pods);
    project.kubectl("rollout restart deployment/web").succeeds();
    project.await_guarded("Paused");
}

#[test]
fn a_wrong_approver_or_receiver_is_refused_at_apply_and_by_check() {
    let project = Project::without_daemon();
    for (spec, refusal) in [
        (
            json!({"steps": [{"pause": {"duration": "1m", "approvers": {"users": ["a"]}}}]}),
            "cannot have approvers",
        ),
        (
            json!({"steps": [{"pause": {"approvers": {}}}]}),
            "at least one of users and groups",
        ),
        (
            json!({"notify": [{"secret": "Chat", "format": "slack"}]}),
            "secret",
        ),
        (
            json!({"notify": [{"secret": "chat", "format": "irc"}]}),
            "format",
        ),
        (
            json!({"notify": [{"secret": "chat", "format": "teams", "events": ["Trial"]}]}),
            "events",
        ),
    ] {
        for kind in ["RolloutPolicy", "ClusterRolloutPolicy"] {
            let mut object = policy(spec.clone());
            object["kind"] = json!(kind);
            assert_has(
                &project
                    .kubectl("apply --dry-run=server -f -")
                    .input(&object.to_string())
                    .exits(1),
                refusal,
            );
            let (code, findings, _) = rolloutd()
                .args(["check", "-"])
                .input(&object.to_string())
                .outcome();
            assert_ne!(code, 0);
            assert_has(&findings, refusal);
        }
    }
}

#[test]
fn naming_a_receiver_takes_the_right_to_read_its_secret() {
    let project = Project::without_daemon();
    project
        .kubectl("create rolebinding writer --clusterrole rolloutd-edit --user writer")
        .succeeds();
    let create = |spec| {
        project
            .kubectl("--as writer create --dry-run=server -f -")
            .input(&policy(spec).to_string())
            .outcome()
    };
    wait_until("the binding", || create(json!({})).0 == 0);
    assert_has(
        &create(json!({"notify": [{"secret": "chat", "format": "slack"}]})).2,
        "the right to get that Secret",
    );
}
