//! The chart's whole life under load. These install rolloutd, so each needs a sandbox of its own.

use std::sync::Arc;

use super::shop::{Shop, canary};
use crate::kit::*;

fn open(project: Project) -> Shop {
    project.site.await_crds();
    project.site.await_daemon();
    let steps = json!([{"setWeight": 50}, {"pause": {}}]);
    Shop::open_in(project, canary(steps), |app| app)
}

fn daemon_pods(site: &Site) -> Vec<Value> {
    let pods = site.api.get(&format!("/api/v1/namespaces/{HOME}/pods"));
    pods.unwrap().list("/items").to_vec()
}

fn uninstall(shop: &Shop) {
    Chart::with(json!({})).uninstall(&shop.site);
    wait_until("the daemon and its APIServices to go", || {
        let registered = shop
            .api
            .get("/apis/apiregistration.k8s.io/v1/apiservices")
            .unwrap();
        let is_local = |it: &Value| it["spec"]["service"].is_null();
        daemon_pods(&shop.site).is_empty() && registered.list("/items").iter().all(is_local)
    });
    wait_until("the CRD to serve v1", || {
        shop.api.get(&shop.path("dc/web")).is_ok()
    });
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn an_application_serves_through_install_upgrade_and_uninstall() {
    let project = Project::on(|| Arc::new(Site::bare_real()));
    Chart::with(json!({}))
        .upgrade(&project.site)
        .arg("--wait")
        .succeeds();
    let shop = open(project);

    shop.hold("start");
    shop.release_version("2");
    shop.await_step(2, 1);
    let changed = Chart::with(json!({"logFormat": "text"}));
    changed.upgrade(&shop.site).arg("--wait").succeeds();
    wait_until("only new daemons to be left", || {
        let pods = daemon_pods(&shop.site);
        let is_new = |pod: &Value| pod.list("/spec/containers/0/args").contains(&json!("text"));
        pods.len() == 2 && pods.iter().all(is_new)
    });
    assert_eq!(shop.get("rc/web-2").phase(), "Running");
    shop.let_go("start");
    shop.await_pause(2, 2);
    shop.run("promote web");
    shop.await_clean_up("web-2");

    uninstall(&shop);
    assert_eq!(shop.names("rc"), ["web-1", "web-2"]);
    shop.close("web-2", "2");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn taking_over_from_the_manifests_starts_no_rollout() {
    let project = Project::on(|| Arc::new(Site::bare_real()));
    project.site.install();
    let shop = open(project);
    let pods = shop.names("pods");

    let chart = Chart::with(json!({"logFormat": "text"}));
    assert_has(&chart.upgrade(&shop.site).exits(1), "ownership");
    let flags = ["--take-ownership", "--server-side=false", "--wait"];
    chart.upgrade(&shop.site).args(flags).succeeds();
    // From then on it is a release like any other.
    Chart::with(json!({"executor": "controller"}))
        .upgrade(&shop.site)
        .arg("--wait")
        .succeeds();
    shop.site.await_daemon();
    assert_eq!(shop.reconciled("web")["status"]["latestVersion"], 1);

    uninstall(&shop);
    assert_eq!(shop.names("pods"), pods);
    shop.close("web-1", "1");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_guides_commands_install_upgrade_and_remove_everything() {
    let project = Project::on(|| Arc::new(Site::bare_real()));
    let cluster = &project.site.cluster;
    cluster
        .name_image("localhost/rolloutd:dev", "localhost/rolloutd:0.2.0")
        .unwrap();
    let run = |guide: Guide| guide.with("REGISTRY", "localhost").run(&project);

    run(Guide::sections("docs/install.md", &["Install with Helm"]));
    project.site.await_daemon();
    assert_has(
        &run(Guide::page("docs/alerts.md")),
        "lease.coordination.k8s.io/rolloutd",
    );
    run(Guide::sections("docs/install.md", &["Upgrade", "Remove\n"]));
    wait_until("the daemon to go", || daemon_pods(&project.site).is_empty());

    run(Guide::sections(
        "docs/install.md",
        &["Install without Helm"],
    ));
    project.site.await_daemon();
    project.site.await_garbage_collector();
    project.deploy(&super::app(super::READY));
    let pods = project.pods_of("web-1");
    run(Guide::sections(
        "docs/install.md",
        &["Purge an install with"],
    ));
    let left = project
        .kubectl("get crd,validatingadmissionpolicy -o name")
        .succeeds();
    assert!(
        !left.contains("rolloutd") && !left.contains("openshift"),
        "{left}"
    );
    assert_eq!(project.pods_of("web-1")[0].name(), pods[0].name());
}
