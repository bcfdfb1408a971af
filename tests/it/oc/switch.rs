//! Turning the API on and off, and removing it. This takes one more cluster.

use super::{HOME, settles_at, start_daemon, stored};
use crate::kit::*;

const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";

pub fn await_plain_crds(project: &Project) {
    wait_until("the CRDs to serve v1", || {
        let all = project.api.get(API_SERVICES).unwrap();
        let is_served = |collection| project.api.get(&project.path(collection)).is_ok();
        let services = all.list("/items");
        assert!(!services.is_empty());
        services.iter().all(|it| it["spec"]["service"].is_null())
            && is_served("dc")
            && is_served("is")
    });
}

#[test]
fn it_comes_and_goes_on_a_live_cluster_and_leaves_nothing_behind() {
    let project = Project::on(Site::installed);
    let site = &project.site;
    let address = site.route_oc_api_to_loopback();
    let turn_on = || {
        let daemon = start_daemon(site, &["--oc-api", &address]);
        // It is ready, so it has registered.
        let registered = site
            .api
            .get(&format!("{API_SERVICES}/v1.image.openshift.io"))
            .unwrap();
        assert_eq!(registered.text("/spec/service/name"), "rolloutd-api");
        site.await_oc_api();
        daemon
    };
    let apply = || {
        project
            .kubectl("apply -f -")
            .input(&config("web").replicas(2).0.to_string())
            .succeeds()
    };
    let plain = start_daemon(site, &[]);
    apply();
    project
        .rolloutd("tag localhost/app:1 app --reference --wait")
        .succeeds();
    settles_at(&project, 1);
    let data = || {
        let (config, stream) = (stored(&project, "web"), project.get("is/app"));
        assert_eq!(stream["status"]["tags"][0]["tag"], "latest");
        json!([
            config.uid(),
            config["spec"]["template"],
            stream["spec"],
            stream["status"],
            project.pods_of("web-1")
        ])
    };
    let before = data();
    let is_undisturbed = || {
        apply();
        settles_at(&project, 1);
        assert_eq!(data(), before);
    };

    // As in a rolling update, the new replica starts before the old one stops.
    let serving = turn_on();
    plain.stop();
    is_undisturbed();
    let plain = start_daemon(site, &[]);
    serving.stop();
    await_plain_crds(&project);
    is_undisturbed();

    // With no replica to serve it, v1 answers 503 and never 404. The controllers keep working,
    // because they use the CRDs directly.
    turn_on().stop();
    assert_eq!(
        project.api.get(&project.path("dc/web")).unwrap_err().code,
        503
    );
    // This creates nothing. With OwnerReferencesPermissionEnforcement, the API server refuses a new
    // revision if it happens to refresh its list of kinds while v1 is away.
    let fewer = json!({"spec": {"replicas": 1}});
    project
        .api
        .patch(&project.direct_path("dc/web"), &fewer)
        .unwrap();
    project.rolloutd("status web").succeeds();
    assert_eq!(project.get("rc/web-1")["spec"]["replicas"], 1);
    project
        .kubectl("delete apiservice v1.apps.openshift.io v1.image.openshift.io --wait=false")
        .succeeds();
    await_plain_crds(&project);
    project.rolloutd("latest web").succeeds();
    settles_at(&project, 2);
    plain.stop();

    // Deleting the manifests needs no daemon.
    turn_on().stop();
    project
        .kubectl("delete clusterrole rolloutd-api")
        .succeeds();
    await_plain_crds(&project);

    site.cluster
        .kubectl()
        .args(["apply", "-k"])
        .arg(repository("deploy"))
        .succeeds();
    let _serving = turn_on();
    site.api
        .delete(&format!("/api/v1/namespaces/{HOME}"))
        .unwrap();
    await_plain_crds(&project);
    assert_eq!(project.get("dc/web")["status"]["latestVersion"], 2);
}
