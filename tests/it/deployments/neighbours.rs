//! A guarded Deployment beside a quota, a route, a second edit and a restore.

use super::{begin_canary, canary, refuse_release, web};
use crate::kit::*;

#[test]
fn a_second_edit_in_mid_canary_replaces_the_canary() {
    let project = Project::new();
    begin_canary(&project);
    let next = config("web")
        .careful()
        .replicas(4)
        .image("3")
        .as_deployment(json!({}));
    project.api.apply(&project.path(WEB), &next).unwrap();
    project.await_tags("1=3 3=1");
    assert_eq!(
        project.get("rolloutruns/web-2")["status"]["attempt"]["outcome"],
        "superseded"
    );
}

#[test]
fn a_quota_that_refuses_the_new_pods_is_named_and_the_old_pods_stay() {
    let project = Project::new();
    let strategy = json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}});
    project.guard(&web(json!({"strategy": strategy})), json!({}));
    let pods = project.pod_uids();
    project.limit_pods(4);
    project.set_tag("2");
    project.fail_once_diagnosed("exceeded quota");
    assert_has(&project.await_guarded("Failed"), "exceeded quota");
    project.await_tags("1=4");
    assert_eq!(project.pod_uids(), pods);
}

#[test]
fn an_edit_of_the_bounds_frees_a_release_that_a_quota_holds_up() {
    let project = Project::new();
    let bounds = |surge, unavailable| json!({"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}});
    project.guard(&web(bounds(1, 0)), json!({}));
    project.limit_pods(4);
    project.set_tag("2");
    project.await_event("web", "RolloutStalled");
    project.patch(WEB, json!({"spec": bounds(0, 2)}));
    project.await_tags("2=4");
    project.await_guarded("Healthy");
    assert_eq!(project.names("rolloutruns"), ["web-1", "web-2"]);
}

/// Returns the message about a first release that a quota has left with three pods of four.
fn fail_first_release_with_three_pods(project: &Project) -> String {
    project.limit_pods(3);
    let mut deployment = web(json!({}));
    deployment["metadata"]["annotations"] = json!({"rolloutd.dev/policy": "careful"});
    project.post("deployments", deployment);
    project.await_that(WEB, "to have three pods", |it| {
        it["status"]["availableReplicas"] == 3
    });
    project.fail_once_diagnosed("exceeded quota");
    project.await_guarded("Failed")
}

#[test]
fn a_first_rollout_that_a_quota_leaves_short_fails_keeps_its_pods_and_is_healthy_once_they_suffice()
{
    let project = Project::new();
    project.set_policy(json!({}));
    assert_has(
        &fail_first_release_with_three_pods(&project),
        "web-1 keeps its pods",
    );
    project.kubectl("rollout status deployment/web").exits(1);
    let pods = project.pod_uids();

    project.patch(
        WEB,
        json!({"spec": {"replicas": 3, "progressDeadlineSeconds": 600}}),
    );
    project.await_guarded("Healthy");
    project.kubectl("rollout status deployment/web").succeeds();
    assert_eq!((pods.len(), project.pod_uids()), (3, pods));
    assert_has(
        &project.rolloutd("history deploy/web").succeeds(),
        "the pods of revision 1 came up late",
    );
}

#[test]
fn the_release_after_a_first_one_that_kept_its_pods_is_a_canary_and_goes_back_to_those() {
    let project = Project::new();
    project.set_policy(canary());
    fail_first_release_with_three_pods(&project);

    project.patch(WEB, json!({"spec": {"progressDeadlineSeconds": 600}}));
    project.set_tag("2");
    project.await_object("rolloutruns/web-3");
    project.kubectl("delete resourcequota --all").succeeds();
    project.await_guarded("Paused");
    project.await_tags("1=3 2=1");
    project.rolloutd("cancel deploy/web").succeeds();
    project.await_tags("1=4");
}

#[test]
fn a_route_sends_each_weight_to_its_sets_pods_and_is_at_rest_afterwards() {
    let project = Project::new();
    project.guard(
        &web(json!({})),
        routed(json!([{"setWeight": 20}, {"pause": {}}])),
    );
    let hash_of =
        |run: &str| project.get(&format!("rolloutruns/{run}"))["status"]["podTemplateHash"].clone();
    let selector =
        |service: &str| project.get(&format!("services/{service}"))["spec"]["selector"].clone();
    project.set_tag("2");
    project.await_guarded("Paused");
    assert_eq!(project.backends(), "web-live=80 web-preview=20");
    for (service, run) in [("web-live", "web-1"), ("web-preview", "web-2")] {
        assert_eq!(
            selector(service),
            json!({"app": "web", "pod-template-hash": hash_of(run)})
        );
    }
    project.rolloutd("promote web").succeeds();
    project.await_tags("2=4");
    wait_until("the live Service to select every pod", || {
        project.accept_routes();
        selector("web-live") == json!({"app": "web"}) && project.backends() == "web-live=100"
    });
    project.await_guarded("Healthy");
}

#[test]
fn a_restore_from_a_backup_keeps_a_refused_template_out() {
    let source = Project::new();
    refuse_release(&source);
    let target = source.neighbour().with_daemon();
    // This is Velero's order. It drops owners, and statuses that are a subresource.
    for collection in [
        "replicasets",
        "deployments",
        "rolloutpolicies",
        "rolloutruns",
    ] {
        if collection == "rolloutpolicies" {
            target.await_event("web", "DeploymentAwaitingRestore");
        }
        for mut object in source.list(collection) {
            let meta = object["metadata"].take();
            object["metadata"] = json!({"name": meta["name"], "labels": meta["labels"], "annotations": meta["annotations"]});
            target.post(collection, object);
        }
    }
    assert_has(
        &target.await_guarded("Cancelled"),
        "web-2 was cancelled, so web-1 serves",
    );
    target.await_tags("1=4");
    assert_eq!(target.names("rolloutruns"), ["web-1", "web-2"]);
}

#[test]
fn a_disruption_budget_counts_both_revisions_and_an_eviction_fails_no_release() {
    let project = Project::new();
    begin_canary(&project);
    project
        .kubectl("create pdb web --selector app=web --max-unavailable 1")
        .succeeds();
    project
        .kubectl("wait pdb/web --for jsonpath={.status.disruptionsAllowed}=1")
        .succeeds();
    let pods = project.list("pods");
    let canary = pods
        .iter()
        .find(|it| it.text("/spec/containers/0/image").ends_with(":2"));
    project.evict(canary.unwrap().name());
    project.await_gone(&format!("pods/{}", canary.unwrap().name()));
    project.await_tags("1=3 2=1");
    project.rolloutd("promote web").succeeds();
    project.rolloutd("status web").succeeds();
}

/// `helm create` writes the chart that most others begin as, and that has no value for annotations.
#[test]
fn a_chart_that_someone_else_wrote_is_guarded_through_its_upgrades() {
    let project = Project::new();
    let (chart, folder) = (Chart::with(json!({})), tempfile::tempdir().unwrap());
    let helm = |words: &str| {
        let mut helm = chart.helm();
        helm.env("KUBECONFIG", project.site.cluster.admin_kubeconfig());
        helm.current_dir(&folder)
            .args(words.split(' '))
            .args(["-n", &project.namespace]);
        helm
    };
    let upgrade = |tag| {
        helm(&format!(
            "upgrade --install --wait --timeout 2m web ./web --set image.repository=localhost/app --set-string image.tag={tag}"
        ))
    };
    helm("create web").succeeds();
    upgrade("1").succeeds();
    project.set_policy(json!({}));
    project.annotate(WEB, "rolloutd.dev/policy", "careful");
    project.await_guarded("Healthy");

    upgrade("2").succeeds();
    let pods = project.pod_uids();
    let mut failing = upgrade("exit-3");
    let failing = std::thread::spawn(move || failing.arg("--rollback-on-failure").exits(1));
    project.fail_once_diagnosed("code 3");
    failing.join().unwrap();
    project.await_guarded("Healthy");
    project.await_tags("2=1");
    assert_eq!(project.pod_uids(), pods);
    assert_has(&project.rolloutd("history web").succeeds(), "code 3");
}

#[test]
fn a_new_daemon_restarts_no_pod_and_carries_a_canary_on() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon();
    begin_canary(&project);
    let pods = project.pod_uids();
    daemon.stop();
    let _daemon = project.start_daemon();
    project.patch(WEB, json!({"spec": {"replicas": 8}}));
    project.await_tags("1=6 2=2");
    assert!(project.pod_uids().is_superset(&pods));
    project.rolloutd("promote web").succeeds();
    project.await_tags("2=8");
}
