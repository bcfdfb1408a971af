//! Turning the guard off, and removing rolloutd.

use std::sync::Arc;

use super::{refuse_release, web};
use crate::kit::*;

#[test]
fn guarding_and_unguarding_restart_no_pod_and_leave_kubernetes_able_to_roll_out() {
    let project = Project::new();
    project
        .api
        .apply(&project.path(WEB), &web(json!({})))
        .unwrap();
    project.await_tags("1=4");
    let pods = project.pod_uids();
    project.guard(&web(json!({})), super::canary());
    project
        .kubectl("annotate deployment web rolloutd.dev/policy-")
        .succeeds();
    project.await_handed_back();
    assert_eq!(project.pod_uids(), pods);

    project.set_tag("2");
    project.await_tags("2=4");
    project.kubectl("rollout undo deployment/web").succeeds();
    project.await_tags("1=4");
    assert_eq!(project.get(WEB).annotation("rolloutd.dev/policy"), None);
}

#[test]
fn removing_the_annotation_releases_no_refused_template_and_the_next_template_is_kubernetes_own() {
    let project = Project::new();
    refuse_release(&project);
    project
        .kubectl("annotate deployment web rolloutd.dev/policy-")
        .succeeds();
    assert_has(
        &project.await_guarded("Cancelled"),
        "the annotation is gone",
    );
    project.patch(WEB, json!({"spec": {"replicas": 5}}));
    project.await_tags("1=5");
    assert_has(
        &project.kubectl("rollout restart deployment/web").exits(1),
        "a restart would have Kubernetes release",
    );
    project.set_tag("3");
    project.await_handed_back();
    project
        .kubectl("rollout status deployment/web --timeout 60s")
        .succeeds();
    project.await_tags("3=5");
}

#[test]
fn unguard_needs_no_daemon_and_releases_a_refused_template_only_when_told_to() {
    let project = Project::without_daemon();
    let daemon = project.start_daemon();
    refuse_release(&project);
    daemon.stop();
    let refusal = project.rolloutd("unguard web").exits(1);
    assert_has(&refusal, "its template is that of web-2");
    assert_eq!(project.tags(), "1=4");
    project.follow_advice(&refusal, "to have Kubernetes roll it out");
    project.await_handed_back();
    project
        .kubectl("rollout status deployment/web --timeout 60s")
        .succeeds();
    project.await_tags("2=4");
}

/// This install has none of OpenShift's kinds, so it also shows that nothing needs them.
#[test]
fn uninstall_names_each_refused_template_and_then_leaves_no_deployment_frozen() {
    let manifests = rolloutd()
        .args([
            "manifests",
            "--image",
            "localhost/rolloutd:dev",
            "--no-deployment-configs",
        ])
        .succeeds();
    let project = Project::on(|| {
        let site = Site::bare();
        site.apply(&manifests);
        site.cluster
            .kubectl()
            .args("wait --for condition=Established crd --all".split(' '))
            .succeeds();
        Arc::new(site)
    });
    let cluster = &project.site.cluster;
    assert!(
        !cluster
            .kubectl()
            .args(["get", "crd"])
            .succeeds()
            .contains("openshift")
    );
    let account = cluster
        .kubeconfig_for("rolloutd-system", "rolloutd")
        .unwrap();
    let daemon = Daemon::start(&account, &["--no-deployment-configs"]);
    refuse_release(&project);
    assert_has(&project.rolloutd("list").succeeds(), "deploy/web");
    assert!(!daemon.log().contains("WARN"), "{}", daemon.log());

    // Deleting the fences by hand leaves them in force.
    let fences = "validatingadmissionpolicy/rolloutd-fences validatingadmissionpolicybinding/rolloutd-fences.rolloutd-system";
    project
        .kubectl(&format!("delete --wait=false {fences}"))
        .succeeds();
    let uninstall = || {
        let mut command = rolloutd();
        command
            .env("KUBECONFIG", cluster.admin_kubeconfig())
            .arg("uninstall");
        command
    };
    assert_has(
        &uninstall().exits(1),
        &format!("{}/web: its template is that of web-2", project.namespace),
    );
    let pods = project.pod_uids();
    project.set_tag("1");
    project.await_guarded("Healthy");
    uninstall().succeeds();
    daemon.stop();
    assert_eq!(
        project
            .kubectl(&format!("get --ignore-not-found {fences}"))
            .succeeds(),
        ""
    );
    assert_eq!(project.pod_uids(), pods);
    project.set_tag("3");
    project.await_tags("3=4");
    project
        .kubectl("rollout status deployment/web --timeout 60s")
        .succeeds();

    let pods = project.pod_uids();
    Guide::sections("docs/install.md", &["Purge an install for"]).run(&project);
    let left = project
        .kubectl("get crd,validatingadmissionpolicy,clusterrole -o name")
        .succeeds();
    assert!(!left.contains("rolloutd"), "{left}");
    assert_eq!(project.pod_uids(), pods);
}
