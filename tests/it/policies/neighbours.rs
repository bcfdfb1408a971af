//! A rollout in steps, beside repeated applies, quotas, the user's own objects and a restore.

use super::*;
use crate::restore::back_up;

/// The version of everything that the user applies or that rolloutd makes, apart from the route's
/// status.
fn versions(project: &Project) -> Vec<(String, Value)> {
    let collections = ["rc", "services", "httproutes", "pods"].into_iter();
    let objects = collections.flat_map(|collection| project.list(collection));
    let mut versions: Vec<_> = objects
        .map(|it| {
            (
                it.name().to_owned(),
                it["metadata"]["resourceVersion"].clone(),
            )
        })
        .collect();
    for applied in ["dc/web", "rolloutpolicies/careful"] {
        versions.push((
            applied.to_owned(),
            project.get(applied)["metadata"]["generation"].clone(),
        ));
    }
    versions
}

#[test]
fn applying_the_same_manifests_again_changes_nothing_at_any_step() {
    for apply in ["apply -f -", "apply --server-side -f -"] {
        let project = Project::new();
        let apply = |image| {
            let manifests = format!("{}\n{}", web().image(image).0, policy(routed(two_pauses())));
            project.kubectl(apply).input(&manifests).succeeds();
        };
        let apply_again = || {
            let before = testbed::wait_for("the drain's clock to start", || {
                project.accept_routes();
                let settled = |it: &str| {
                    project.get(it).record("rolloutd.dev/routing")["settledAt"].is_string()
                };
                (settled("httproutes/web") && settled("services/web-live"))
                    .then(|| versions(&project))
            });
            apply("2");
            // Once the daemon has acted on a later change, it has seen the apply too.
            project.deploy(&config("later"));
            project
                .kubectl("delete dc later --cascade=foreground")
                .succeeds();
            assert_eq!(versions(&project), before);
        };
        apply("1");
        project.completes("web-1");
        apply("2");
        for (step, backends, live) in [(2, "web-1=75 web-2=25", "web-1"), (4, "web-2=100", "web-2")]
        {
            project.await_approval(2, step);
            project.await_that("services/web-live", "to have drained", |it| {
                it["spec"]["selector"]["deployment"] == live
            });
            apply_again();
            assert_eq!(project.backends(), backends);
            project.rolloutd("promote web").succeeds();
        }
        project.await_rest("web-2");
    }
}

#[test]
fn a_quota_with_no_room_for_both_revisions_is_named_and_the_old_one_serves_on() {
    let project = Project::new();
    project.set_policy(switched(json!([])));
    project.deploy(&web());
    project.limit_pods(6);
    let live = project.record("services");
    project.apply(&web().rolling(json!({"timeoutSeconds": 5})).image("2"));
    assert_has(&project.rolloutd("status web").exits(3), "exceeded quota");
    project.await_rest("web-1");
    let changes = live.changes();
    let selected = changes
        .iter()
        .filter(|change| change.object.name() == "web-live");
    let selected: Vec<_> = selected
        .map(|it| it.object.text("/spec/selector/deployment"))
        .collect();
    assert!(
        selected.contains(&"web-1") && !selected.contains(&"web-2"),
        "{selected:?}"
    );
}

#[test]
fn a_service_that_ignores_the_weights_holds_a_canary_back_and_is_never_written() {
    let project = Project::new();
    let service = |name| json!({"metadata": {"name": name}, "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}});
    let theirs = ["web", "web-live"].map(|name| project.post("services", service(name)));
    project.set_policy(switched(json!([])));
    project.apply(&web());
    assert_has(
        &project.rolloutd("status web").exits(5),
        "services \"web-live\" already exists",
    );
    assert_eq!(project.get("services/web-live"), theirs[1]);

    let mut renamed = switched(json!([]));
    renamed["traffic"]["service"] = json!("shop");
    project.delete("services/web-live");
    project.set_policy(renamed.clone());
    project.completes("web-1");
    let warning = "the Service \"web\" selects the pods of every revision";
    assert_has(&project.rolloutd("status web").succeeds(), warning);
    wait_until("the Warning", || {
        let events = project.events("web", "TrafficBypassed");
        events
            .iter()
            .any(|it| it["type"] == "Warning" && it.text("/message").contains(warning))
    });

    // Only a rollout with a weight below 100 makes a promise that the Service would break.
    renamed["steps"] = json!([{"setWeight": 0, "replicas": 1}, {"pause": {}}]);
    project.set_policy(renamed.clone());
    project.apply(&web().image("2"));
    assert_has(
        &project.rolloutd("status web").exits(5),
        "list it in traffic.ignoreServices",
    );
    assert_eq!(project.names("rc"), ["web-1"]);
    renamed["traffic"]["ignoreServices"] = json!(["web"]);
    project.set_policy(renamed);
    project.await_approval(2, 2);
    assert_eq!(project.get("services/web"), theirs[0]);
}

#[test]
fn a_server_side_apply_gets_its_selector_back_without_a_conflict() {
    let project = Project::new();
    let apply = |spec: Value| {
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec});
        project
            .kubectl("apply --server-side --field-manager helm -f -")
            .input(&service.to_string())
            .succeeds();
    };
    apply(json!({"ports": [{"port": 80}]}));
    project.set_policy(json!({"traffic": {"service": "web", "drain": "1s"}}));
    project.deploy(&web());
    project.apply(&web().image("2"));
    project.await_rest("web-2");
    project.await_that("services/web", "to be let go of", |it| {
        it.list("/metadata/managedFields").len() == 1
    });
    apply(json!({"ports": [{"port": 80}]}));
    assert_eq!(
        project.get("services/web")["spec"]["selector"],
        json!({"deploymentconfig": "web"})
    );

    apply(json!({"ports": [{"port": 80}], "selector": {"app": "web"}}));
    project
        .kubectl("annotate dc/web rolloutd.dev/policy-")
        .succeeds();
    let own = project.await_that("services/web", "to be handed back", |it| {
        it["metadata"]["labels"].is_null()
    });
    assert_eq!(own["spec"]["selector"], json!({"app": "web"}));
}

#[test]
fn a_canary_that_comes_back_from_a_backup_keeps_its_weights_and_can_be_promoted() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon();
    hold_second_revision(&project, routed(two_pauses()));
    let veleros_order = [
        "pods",
        "dc",
        "httproutes",
        "rc",
        "rolloutpolicies",
        "services",
    ];
    let backup = veleros_order.map(|collection| (collection, back_up(&project, collection)));
    daemon.stop();
    project
        .kubectl("delete dc,rolloutpolicies,httproutes,services --all")
        .succeeds();
    wait_until("everything to go", || {
        veleros_order.iter().all(|it| project.list(it).is_empty())
    });

    let _daemon = project.start_daemon();
    let routes = project.record("httproutes");
    for (collection, objects) in backup {
        for mut object in objects {
            json_patch::merge(
                &mut object,
                &json!({"spec": {"clusterIP": null, "clusterIPs": null}}),
            );
            project.post(collection, object);
        }
    }
    let config = project.await_approval(2, 2);
    for name in [
        "httproutes/web",
        "services/web-live",
        "services/web-preview",
    ] {
        project.await_that(name, "to be adopted", |it| {
            it.text("/metadata/ownerReferences/0/uid") == config.uid()
        });
    }
    let changes = routes.changes();
    assert!(!changes.is_empty());
    assert!(
        changes
            .iter()
            .all(|change| change.object["metadata"]["generation"] == 1)
    );
    assert_eq!(project.backends(), "web-1=75 web-2=25");
    project.rolloutd("promote web --full").succeeds();
    project.await_rest("web-2");
}
