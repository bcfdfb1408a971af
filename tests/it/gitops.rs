//! A real Argo CD, with self-heal and pruning, beside a release in steps.

use testbed::ArgoCd;

use crate::kit::*;

fn manifests(image: &str) -> [Value; 3] {
    let service = json!({
        "apiVersion": "v1", "kind": "Service",
        "metadata": {"name": "web", "labels": {"team": "shop"}},
        "spec": {"ports": [{"name": "http", "port": 80, "targetPort": 8080}]},
    });
    let route = json!({
        "name": "web-rollout", "parentRefs": [{"name": "public"}], "hostnames": ["shop.test"],
        "rules": [{"matches": [{"path": {"value": "/api"}}], "timeouts": {"request": "10s"}}],
        "preview": {"headers": [{"name": "x-canary", "value": "1"}]},
    });
    // Each list has an item that leaves a default out.
    let hook = json!({"failurePolicy": "Abort", "execNewPod": {"steps": [{"command": ["true"]}]}});
    let spec = json!({
        "steps": [{"setWeight": 25}, {"pause": {}}, {"hook": hook}, {"setWeight": 100}, {"pause": {}}],
        "gates": [{"name": "backlog", "threshold": {"query": "max(queue_depth)", "max": 100}}],
        "traffic": {"service": "web", "ports": [{"port": 80}], "route": route, "drain": "1s"},
    });
    [
        service,
        policy(spec),
        config("web").replicas(2).careful().image(image).0,
    ]
}

#[test]
#[ignore = "needs git and Redis: run by `make test-gitops`"]
fn the_application_is_synced_at_every_step_and_nothing_is_healed_or_pruned() {
    let project = Project::without_daemon();
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    let patch = std::fs::read_to_string(repository("deploy/argocd/health-check.yaml")).unwrap();
    let mut settings = serde_saphyr::from_str::<Value>(&patch).unwrap()["data"].take();
    // The preview gets this label from the application's Service, and still must not be pruned.
    settings["application.resourceTrackingMethod"] = json!("label");
    let argo = ArgoCd::start(&project.site.cluster, &project.namespace, &settings).unwrap();
    let release = |image| project.sync(&argo, &manifests(image));

    let sync = release("1");
    project.await_rest("web-1");
    project.assert_synced(&sync, "Healthy");
    let preview = project.get("services/web-preview");

    let sync = release("2");
    for step in [2, 5] {
        project.await_approval(2, step);
        project.assert_synced(&sync, "Suspended");
        if step == 2 {
            let labels = &project.get("services/web-preview")["metadata"]["labels"];
            assert_eq!(
                (&labels["team"], &labels["app.kubernetes.io/instance"]),
                (&json!("shop"), &json!("shop"))
            );
        }
        project.rolloutd("promote web").succeeds();
    }
    project.await_rest("web-2");
    project.assert_synced(&sync, "Healthy");

    let sync = release("3");
    project.await_approval(3, 2);
    project.rolloutd("cancel web").succeeds();
    project.await_rest("web-2");
    project.assert_synced(&sync, "Degraded");
    assert_eq!(project.get("services/web-preview").uid(), preview.uid());
}

for_both_kinds!(
    #[ignore = "needs git and Redis: run by `make test-gitops`"]
    promote_and_cancel_are_actions_and_a_revert_is_served_at_once_in_a_freeze
);

fn promote_and_cancel_are_actions_and_a_revert_is_served_at_once_in_a_freeze(kind: Workload) {
    // Two Argo CDs on one cluster would prune each other's objects.
    let project = Project::on(Site::installed).with_daemon().of(kind);
    let account = project
        .kubectl("auth whoami -o jsonpath={.status.userInfo.username}")
        .succeeds();
    let patch = std::fs::read_to_string(repository("deploy/argocd/actions.yaml")).unwrap();
    let patch = patch.replace("system:serviceaccount:argocd:argocd-server", &account);
    let settings = serde_saphyr::from_str::<Value>(&patch).unwrap()["data"].take();
    let argo = ArgoCd::start(&project.site.cluster, &project.namespace, &settings).unwrap();
    let release = |image| {
        let web = config("web").replicas(2).careful().image(image);
        let web = if kind == Workload::Config {
            web.0
        } else {
            web.as_deployment(json!({}))
        };
        let steps = json!([{"setWeight": 50}, {"pause": {"approvers": {"users": [account]}}}]);
        project.sync(&argo, &[policy(json!({"steps": steps})), web]);
    };
    let act = |revision, action| {
        let run = project.run_of(revision);
        project.await_that(&run, "to await approval", |it| {
            it["status"]["awaits"].is_object()
        });
        // The run has to be in the application's tree first.
        wait_until("the action", || {
            project.refreshed();
            let result = argo.run_action(
                "shop",
                &project.namespace,
                &run.replace("rolloutruns/", ""),
                action,
            );
            result.inspect_err(|error| eprintln!("{error:#}")).is_ok()
        });
    };

    release("1");
    project.completes("web-1");
    release("2");
    act("web-2", "promote");
    project.completes("web-2");
    let history = project
        .rolloutd(&format!("history {} --timeline", project.argument("web")))
        .succeeds();
    assert_has(
        &history,
        &format!("{account} approved step 2: \"in Argo CD\""),
    );

    project
        .rolloutd("freeze --until 1h --reason incident")
        .succeeds();
    let began = std::time::Instant::now();
    release("1");
    project.completes("web-3");
    eprintln!(
        "From the commit of the revert until it served alone: {:?}",
        began.elapsed()
    );
    assert_has(&project.await_event("web", "StepsSkipped"), "because");

    project.rolloutd("unfreeze").succeeds();
    release("2");
    act("web-4", "cancel");
    assert_eq!(project.fails("web-4"), "cancelled by the user");
}
