//! What holds while the daemon is down, and what a user with `edit` cannot do.

use super::{begin_canary, refuse_release, web};
use crate::kit::*;

#[test]
fn without_the_daemon_kubernetes_still_scales_at_rest_and_after_a_refusal() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon();
    refuse_release(&project);
    daemon.stop();
    for replicas in [6, 2] {
        project.patch(WEB, json!({"spec": {"replicas": replicas}}));
        project.await_tags(&format!("1={replicas}"));
    }
    assert_eq!(
        project.get(WEB).condition("Progressing")["reason"],
        "ProgressDeadlineExceeded"
    );

    let daemon = project.start_daemon();
    project.set_tag("1");
    project.await_guarded("Healthy");
    daemon.stop();
    for (replicas, tags) in [(0, ""), (3, "1=3")] {
        project.patch(WEB, json!({"spec": {"replicas": replicas}}));
        project.await_tags(tags);
        project
            .kubectl("rollout status deployment/web --timeout 60s")
            .succeeds();
    }
}

#[test]
fn without_the_daemon_a_new_template_moves_nothing() {
    for strategy in ["RollingUpdate", "Recreate"] {
        let project = Project::without_daemon();
        let daemon = project.start_daemon();
        project.guard(&web(json!({"strategy": {"type": strategy}})), json!({}));
        project.await_follows();
        daemon.stop();
        let pods = project.pod_uids();
        project.set_tag("2");
        if strategy == "RollingUpdate" {
            assert_has(
                &project.await_event("web", "ReplicaSetCreateError"),
                "this is expected: the Deployment is guarded",
            );
        }
        // Kubernetes has tried the template by the time that it acts on this later edit.
        project.patch(WEB, json!({"spec": {"replicas": 5}}));
        project.await_tags("1=5");
        assert!(project.pod_uids().is_superset(&pods), "{strategy}");

        let _daemon = project.start_daemon();
        project.await_tags("2=5");
    }
}

#[test]
fn from_0_replicas_the_daemon_starts_the_template_that_served_and_not_the_refused_one() {
    let project = Project::new();
    refuse_release(&project);
    for (replicas, tags) in [(0, ""), (2, "1=2")] {
        project.patch(WEB, json!({"spec": {"replicas": replicas}}));
        project.await_tags(tags);
    }
}

#[test]
fn a_user_with_edit_steers_a_run_and_cannot_write_its_record() {
    let project = Project::new();
    begin_canary(&project);
    project
        .kubectl("create serviceaccount developer")
        .succeeds();
    project
        .kubectl(&format!(
            "create rolebinding developer --clusterrole edit --serviceaccount {}:developer",
            project.namespace
        ))
        .succeeds();
    let kubeconfig = project
        .site
        .cluster
        .kubeconfig_for(&project.namespace, "developer")
        .unwrap();
    let developer = testbed::Api::new(&kubeconfig).unwrap();
    let run = project.path("rolloutruns/web-2");
    wait_until("the role", || developer.get(&run).is_ok());
    for forgery in [
        json!({"status": {"phase": "Complete"}}),
        json!({"metadata": {"labels": null}}),
        json!({"metadata": {"labels": {"rolloutd.dev/deployment": "other"}}}),
    ] {
        assert_has(
            &developer.patch(&run, &forgery).unwrap_err().to_string(),
            "only rolloutd writes",
        );
    }
    assert_eq!(developer.delete(&run).unwrap_err().code, 403);

    // Kubernetes would copy this label to a set of its own.
    let labels = json!({"rolloutd.dev/size": "follow"});
    let mut set = project.list("replicasets").remove(0);
    set["metadata"] = json!({"name": "web-forged", "labels": labels, "ownerReferences": [{
        "apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": project.get(WEB).uid(),
    }]});
    json_patch::merge(&mut set["spec"]["template"]["metadata"]["labels"], &labels);
    assert_has(
        &developer
            .post(&project.path("replicasets"), &set)
            .unwrap_err()
            .to_string(),
        "rolloutd creates its ReplicaSets",
    );

    project
        .rolloutd("promote deploy/web")
        .env("KUBECONFIG", &kubeconfig)
        .succeeds();
    project
        .rolloutd("status deploy/web")
        .env("KUBECONFIG", &kubeconfig)
        .succeeds();
    project.await_tags("2=4");
}

#[test]
fn a_deployment_without_the_annotation_is_neither_refused_nor_written() {
    let project = Project::new();
    project
        .api
        .apply(&project.path(WEB), &web(json!({})))
        .unwrap();
    project.set_tag("2");
    project
        .kubectl("rollout status deployment/web --timeout 60s")
        .succeeds();
    let objects = json!([
        project.get(WEB),
        project.list("replicasets"),
        project.list("events")
    ])
    .to_string();
    assert!(!objects.contains("rolloutd"), "{objects}");
    assert_has(
        &project.rolloutd("status web").exits(1),
        "there is no guarded Deployment",
    );
}

#[test]
fn a_deployment_that_the_fences_do_not_cover_is_left_to_kubernetes_and_says_so() {
    let project = Project::new();
    // The fences leave the daemon's own Deployment out by this label.
    let own = json!({"template": {"metadata": {"labels": {"app.kubernetes.io/name": "rolloutd"}}}});
    project.set_policy(super::canary());
    project
        .api
        .apply(
            &project.path(WEB),
            &config("web").careful().as_deployment(own),
        )
        .unwrap();
    assert_has(
        &project.await_event("web", "NotGuarded"),
        "it is NOT guarded",
    );
    project.set_tag("2");
    project
        .kubectl("rollout status deployment/web --timeout 60s")
        .succeeds();
    assert_eq!(project.get(WEB).condition("Guarded")["status"], "False");
    assert_has(
        &project.rolloutd("status web").exits(5),
        "it is NOT guarded",
    );
    let series = format!(
        "rolloutd_config_held{{name=\"web\",namespace=\"{}\",reason=\"NotGuarded\"}}",
        project.namespace
    );
    project.daemon().await_metric(&series, 1.);
}
