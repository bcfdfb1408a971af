//! An API server that cannot reach the daemon's port. This takes one more cluster.

use super::switch::await_plain_crds;
use super::{HOME, start_daemon};
use crate::kit::*;

const UNREACHABLE: &str = "rolloutd_oc_api_unreachable";

#[test]
fn the_crds_serve_v1_for_as_long_as_the_daemon_cannot_be_reached() {
    let project = Project::on(Site::installed);
    let site = &project.site;
    let address = site.route_oc_api_to_loopback();
    let route_to = |host: &str| {
        let service = format!("/api/v1/namespaces/{HOME}/services/rolloutd-api");
        site.api
            .patch(&service, &json!({"spec": {"externalName": host}}))
            .unwrap();
    };
    let deletes_a_namespace = || {
        let namespace = project.neighbour().namespace.clone();
        project
            .kubectl(&format!("delete namespace {namespace} --timeout 90s"))
            .succeeds();
    };
    let await_event = |reason: &str| {
        let events = format!("/api/v1/namespaces/{HOME}/events?fieldSelector=reason={reason}");
        wait_for(reason, || {
            site.api.get(&events).unwrap()["items"].get(0).cloned()
        })
    };

    // Nothing listens there.
    route_to("127.0.0.2");
    let daemon = start_daemon(site, &["--oc-api", &address]);
    project.deploy(&config("web"));
    daemon.await_metric(UNREACHABLE, 1.);
    let event = await_event("APIUnreachable");
    assert_has(event.text("/message"), "connection refused");
    assert_has(
        &daemon.log(),
        "The API server cannot reach rolloutd on port",
    );
    await_plain_crds(&project);
    deletes_a_namespace();

    route_to("127.0.0.1");
    site.await_oc_api();
    daemon.await_metric(UNREACHABLE, 0.);
    await_event("APIReachable");
    project.oc("rollout latest dc/web").succeeds();
    project.completes("web-2");

    route_to("127.0.0.2");
    daemon.await_metric(UNREACHABLE, 1.);
    await_plain_crds(&project);
    deletes_a_namespace();
    assert_eq!(project.get("dc/web")["status"]["latestVersion"], 2);
}
