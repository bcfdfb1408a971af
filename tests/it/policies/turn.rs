//! Freezes, and the order of several workloads.

use super::*;

for_both_kinds!(
    status_names_an_outage_while_a_change_waits,
    a_freeze_holds_a_release_and_a_retry_but_no_revert,
    a_rotated_secret_reaches_the_pods_while_a_freeze_holds_a_release
);

fn a_freeze_holds_a_release_and_a_retry_but_no_revert(kind: Workload) {
    let project = Project::new().of(kind);
    let (web, name) = (web().replicas(1), project.argument("web"));
    let steps = json!([{"setWeight": 50}, {"pause": {}}]);
    project.set_policy(json!({}));
    project.deploy(&web);
    project.apply(&web.clone().image("2"));
    project.completes("web-2");
    project.set_policy(json!({"steps": steps}));
    project.apply(&web.clone().image("3"));
    project.await_approval(3, 2);

    let freeze = json!([{"until": "2999-01-01T00:00:00Z", "reason": "stocktaking"}]);
    project.set_policy(json!({"steps": steps, "freeze": freeze}));
    project.rolloutd(&format!("cancel {name}")).succeeds();
    project.rolloutd(&format!("status {name}")).exits(4);
    let frozen = "releases are frozen until Tue 2999-01-01 00:00 UTC (stocktaking)";
    assert_has(&project.rolloutd(&format!("retry {name}")).exits(1), frozen);

    project.apply(&web);
    project.completes("web-4");
    project.apply(&web.image("2"));
    assert_has(
        &project.rolloutd(&format!("status {name}")).exits(5),
        frozen,
    );
    assert_has(&project.await_event("web", "RolloutHeld"), frozen);
    project.set_policy(json!({"steps": steps}));
    project.await_approval(5, 2);
}

fn a_rotated_secret_reaches_the_pods_while_a_freeze_holds_a_release(kind: Workload) {
    let project = Project::new().of(kind);
    let from = json!({"envFrom": [{"secretRef": {"name": "database"}}]});
    let (web, name) = (web().replicas(1).container(from), project.argument("web"));
    let status = || project.rolloutd(&format!("status {name}"));
    let image_of = |revision| {
        let revision = project.get(&format!("rc/{revision}"));
        revision
            .text("/spec/template/spec/containers/0/image")
            .to_owned()
    };
    let track = json!({"secrets": ["*"]});
    project.post(
        "secrets",
        json!({"metadata": {"name": "database"}, "stringData": {"a": "old"}}),
    );
    project.set_policy(json!({"track": track}));
    project.deploy(&web);

    project.set_policy(json!({"track": track, "freeze": [{"until": "2999-01-01T00:00:00Z"}]}));
    project.apply(&web.image("2"));
    status().exits(5);
    project.patch("secrets/database", json!({"stringData": {"a": "new"}}));
    project.await_phase("web-2", "Complete");
    project.await_size("web-1", 0);
    assert_eq!(image_of("web-2"), "localhost/app:1");
    assert_has(&status().exits(5), "releases are frozen");

    project.patch("secrets/database", json!({"stringData": {"a": "newer"}}));
    project.await_phase("web-3", "Complete");

    project.set_policy(json!({"track": track}));
    project.completes("web-4");
    let timeline = project
        .rolloutd(&format!("history {name} --timeline --revision 4"))
        .succeeds();
    assert!(!timeline.contains("tool \"rolloutd\""), "{timeline}");
    assert_eq!(image_of("web-4"), "localhost/app:2");
}

fn status_names_an_outage_while_a_change_waits(kind: Workload) {
    let project = Project::new().of(kind);
    let web = web().replicas(1);
    project.set_policy(json!({}));
    project.deploy(&web);
    project.set_policy(json!({"freeze": [{"until": "2999-01-01T00:00:00Z"}]}));
    project.apply(&web.image("2"));
    project.await_state("web", "Paused");

    project
        .kubectl("create quota none --hard=pods=0")
        .succeeds();
    project.await_that("resourcequotas/none", "to count", |it| {
        it["status"]["used"].is_object()
    });
    project
        .kubectl("delete pods -l app=web --wait=false")
        .succeeds();
    project.await_state("web", "Degraded");
    let status = project
        .rolloutd(&format!("status {}", project.argument("web")))
        .exits(5);
    assert_has(&status, "warning: web-1 is not available");
}

#[test]
fn one_apply_releases_a_chain_in_order_and_a_failure_stops_it() {
    let project = Project::new();
    project.set_policy(json!({}));
    let workload = |name: &str, after: &str, tag: &str| {
        let mut workload = config(name).replicas(1).image(tag);
        workload.0["metadata"]["annotations"]["rolloutd.dev/after"] = json!(after);
        workload
    };
    // The last of the chain is applied first.
    let apply = |tag: &str, first_tag: &str| {
        let guarded = |it: Config| {
            it.careful()
                .as_deployment(json!({"progressDeadlineSeconds": 600}))
        };
        let web = guarded(workload("web", "dc/auth", tag));
        project
            .api
            .apply(&project.path("deployments/web"), &web)
            .unwrap();
        project.apply(&workload("auth", "deployment/backend", tag));
        let mut backend = guarded(workload("backend", "", first_tag));
        if first_tag != tag {
            backend["spec"]["progressDeadlineSeconds"] = json!(2);
        }
        project
            .api
            .apply(&project.path("deployments/backend"), &backend)
            .unwrap();
    };
    for tag in ["1", "2"] {
        apply(tag, tag);
        project.rolloutd("status deploy/web").succeeds();
    }
    let time_of = |name: &str, reason: &str| {
        let events = wait_for(reason, || {
            Some(project.events(name, reason)).filter(|it| it.len() == 2)
        });
        let times = events
            .iter()
            .map(|it| it.annotation("rolloutd.dev/occurred-at").unwrap());
        let mut times =
            Vec::from_iter(times.map(|it| chrono::DateTime::parse_from_rfc3339(it).unwrap()));
        times.sort();
        times
    };
    for (earlier, later) in [("backend", "auth"), ("auth", "web")] {
        let (ended, began) = (
            time_of(earlier, "RolloutComplete"),
            time_of(later, "DeploymentCreated"),
        );
        assert!(
            ended[0] < began[0] && ended[1] < began[1],
            "{earlier}: {ended:?}, {later}: {began:?}"
        );
    }

    apply("3", "never-ready");
    assert_has(
        &project.rolloutd("status deploy/web").exits(5),
        "dc/auth, which is Blocked, as deployment/backend is Failed",
    );
    assert_has(
        &project.rolloutd("status dc/auth").exits(5),
        "deployment/backend, which is Failed",
    );
    assert!(project.find("rc/auth-3").is_none() && project.find("rolloutruns/web-3").is_none());
}
