//! An application that already has a Service and a route, behind real Traefik and under constant
//! load. No request may fail, and every reply has to have passed the route's filter.

use std::fs;

use testbed::Tool;

use super::shop::{FILTERED, HOST, Shop, canary, lingering};
use crate::kit::*;

const TESTER: &str = "x-canary: 1";

fn service(selector: Option<Value>) -> Value {
    let ports = json!([{"name": "http", "port": 80, "targetPort": "http"}]);
    let mut service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": ports}});
    if let Some(selector) = selector {
        service["spec"]["selector"] = selector;
    }
    service
}

fn rule() -> Value {
    let (name, value) = FILTERED;
    let filter = json!({"type": "ResponseHeaderModifier", "responseHeaderModifier": {"add": [{"name": name, "value": value}]}});
    json!({"filters": [filter], "timeouts": {"request": "10s"}})
}

fn route() -> Value {
    let mut rule = rule();
    rule["backendRefs"] = json!([{"name": "web", "port": 80}]);
    json!({
        "apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"name": "web"},
        "spec": {"parentRefs": [{"name": "public"}], "hostnames": [HOST], "rules": [rule]},
    })
}

/// Its pauses are steps 2 and 4.
fn own_policy() -> Value {
    let mut policy = canary(
        json!([{"setWeight": 0, "replicas": 1}, {"pause": {}}, {"setWeight": 50}, {"pause": {}}]),
    );
    let preview = json!({"headers": [{"name": "x-canary", "value": "1"}]});
    let route = json!({"name": "web-rollout", "rules": [rule()], "preview": preview});
    json_patch::merge(
        &mut policy,
        &json!({"traffic": {"service": "web", "ports": null, "route": route}}),
    );
    policy
}

pub fn listening_on(port: u16, app: Config) -> Config {
    app.container(json!({
        "env": [{"name": "PORT", "value": port.to_string()}],
        "ports": [{"name": "http", "containerPort": port}],
        "readinessProbe": {"tcpSocket": null, "httpGet": {"port": port, "path": "/ready"}},
    }))
}

fn apply(project: &Project, objects: &[Value]) {
    let manifests: String = objects.iter().map(|it| format!("{it}\n")).collect();
    project.kubectl("apply -f -").input(&manifests).succeeds();
}

pub fn open(adapt: impl FnOnce(Config) -> Config, more: &[Value]) -> Shop {
    let project = super::project();
    apply(
        &project,
        &[&[service(Some(json!({"app": "web"}))), route()], more].concat(),
    );
    Shop::open_without_policy(project, adapt)
}

/// The steps of "Keep your own Service and route" in `docs/traffic.md`.
fn move_to_a_policy(shop: &Shop) {
    apply(shop, &[policy(own_policy())]);
    shop.apply(&shop.app);
    wait_until("the Service to be found", || {
        shop.rolloutd("status web")
            .succeeds()
            .contains("has a selector of its own")
    });
    apply(shop, &[service(None)]);
    shop.kubectl("wait dc/web --for condition=PolicyReady --timeout 90s")
        .succeeds();
    shop.delete("httproutes/web");
    shop.assert_share("1", 100);
}

/// And those by which that section goes back.
fn remove_the_policy(shop: &Shop, version: &str) {
    shop.kubectl("annotate dc/web rolloutd.dev/policy-")
        .succeeds();
    apply(shop, &[service(Some(json!({"app": "web"}))), route()]);
    shop.await_that("httproutes/web", "to be accepted", |it| {
        !it.list("/status/parents").is_empty()
    });
    shop.kubectl("delete rolloutpolicy/careful httproute/web-rollout")
        .succeeds();
    shop.assert_share(version, 100);
    shop.await_that("services/web", "to be handed back", |it| {
        it["spec"]["selector"] == json!({"app": "web"})
    });
}

/// Releases version 2, cancels version 3, and removes the policy.
fn release_cancel_and_leave(shop: Shop) {
    shop.release_version("2");
    shop.await_pause(2, 2);
    wait_until("the tester to reach the preview", || {
        shop.ask_with(TESTER) == "2"
    });
    shop.assert_share("2", 0);
    assert_eq!(
        [shop.ask_with(TESTER), shop.ask_with("x-canary: 0")],
        ["2", "1"]
    );
    assert!(
        shop.answers()
            .iter()
            .all(|it| it.outcome.as_deref() == Ok("1"))
    );
    shop.run("promote web");
    shop.await_pause(2, 4);
    shop.assert_share("2", 50);
    shop.run("promote web");
    shop.completes("web-2");

    shop.release_version("3");
    shop.await_pause(3, 2);
    shop.run("promote web");
    shop.assert_share("3", 50);
    shop.run("cancel web");
    shop.await_clean_up("web-2");
    assert_eq!(shop.ask_with(TESTER), "2");
    shop.kubectl("diff -f -")
        .input(&service(None).to_string())
        .succeeds();

    remove_the_policy(&shop, "2");
    shop.stop();
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn it_moves_to_a_policy_is_released_is_cancelled_and_leaves_again() {
    let shop = open(|app| listening_on(8080, app), &[]);
    move_to_a_policy(&shop);
    release_cancel_and_leave(shop);
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn it_does_the_same_under_a_backend_tls_policy() {
    let folder = tempfile::tempdir().unwrap();
    let (certificate, key) = testbed::self_signed("web.example.com").unwrap();
    let settings = json!({
        "http": {
            "routers": {"all": {"rule": "PathPrefix(`/`)", "service": "app", "tls": {}}},
            "services": {"app": {"loadBalancer": {"servers": [{"url": "http://127.0.0.1:8080"}]}}},
        },
        "tls": {"certificates": [{"certFile": certificate, "keyFile": key}]},
    });
    fs::write(folder.path().join("settings.yaml"), settings.to_string()).unwrap();
    fs::copy(
        Tool::Traefik.locate().unwrap(),
        folder.path().join("traefik"),
    )
    .unwrap();
    // conda-forge's build needs the loader, which the application's image lacks.
    fs::copy("/usr/bin/ld.so", folder.path().join("ld.so")).unwrap();
    // Busybox serves no TLS, so each pod has a Traefik in front of it.
    let with_tls = |mut app: Config| {
        let pod = &mut app.0["spec"]["template"]["spec"];
        let image = pod["containers"][0]["image"].clone();
        pod["volumes"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "tls", "hostPath": {"path": folder.path()}}));
        pod["initContainers"] = json!([{
            "name": "tls", "image": image, "restartPolicy": "Always",
            "command": [
                "/tls/ld.so", "/tls/traefik", "--entrypoints.tls.address=:8443", "--providers.file.filename=/tls/settings.yaml",
                "--global.checknewversion=false", "--global.sendanonymoususage=false",
            ],
            "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
            "ports": [{"name": "http", "containerPort": 8443}],
        }]);
        let probe = json!({"tcpSocket": null, "httpGet": {"scheme": "HTTPS", "port": 8443, "path": "/ready"}});
        app.container(json!({"readinessProbe": probe}))
    };
    let tls_policy = |services: &[&str]| {
        let targets = Value::from_iter(
            services
                .iter()
                .map(|it| json!({"group": "", "kind": "Service", "name": it})),
        );
        let authority = json!([{"group": "", "kind": "ConfigMap", "name": "authority"}]);
        json!({
            "apiVersion": "gateway.networking.k8s.io/v1", "kind": "BackendTLSPolicy", "metadata": {"name": "web"},
            "spec": {"targetRefs": targets, "validation": {"hostname": "web.example.com", "caCertificateRefs": authority}},
        })
    };
    let authority = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "authority"}, "data": {"ca.crt": certificate}});
    let shop = open(with_tls, &[authority, tls_policy(&["web"])]);
    move_to_a_policy(&shop);

    shop.release_version("2");
    assert_has(
        &shop.rolloutd("status web").exits(5),
        r#"add the Service "web-preview" to its targetRefs"#,
    );
    apply(&shop, &[tls_policy(&["web", "web-preview"])]);
    release_cancel_and_leave(shop);
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_fix_moves_the_named_port_beside_an_unready_pod_and_the_next_release_comes_in_its_drain() {
    let shop = open(|app| lingering(listening_on(8080, app)).replicas(3), &[]);
    move_to_a_policy(&shop);
    shop.release_version("3");
    shop.await_pause(2, 2);
    shop.run("promote web");
    shop.assert_share("3", 50);

    let pod = shop.pods_of("web-1")[0].name().to_owned();
    shop.kubectl(&format!("exec {pod} -- rm /tmp/ready"))
        .succeeds();
    shop.await_that("rc/web-1", "to lose a pod", |it| {
        it["status"]["availableReplicas"] == 2
    });
    let moved = listening_on(9090, shop.app.clone());
    shop.apply(&moved.clone().image("2"));
    shop.await_pause(3, 2);
    shop.assert_share("1", 100);

    shop.run("promote web --full");
    shop.await_message("web", "draining");
    shop.assert_no_failure();
    shop.apply(&moved.image("3"));
    shop.completes("web-3");
    shop.await_pause(4, 2);
    shop.assert_share("2", 100);
    shop.run("cancel web");
    shop.close("web-3", "2");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_target_port_moves_with_its_release_and_comes_back_with_a_cancel() {
    let mut policy =
        canary(json!([{"setWeight": 50}, {"pause": {}}, {"setWeight": 100}, {"pause": {}}]));
    let shop = Shop::open(policy.clone());
    policy["traffic"]["ports"][0]["targetPort"] = json!(9090);
    shop.set_policy(policy);
    shop.apply(&listening_on(9090, shop.app.clone()).image("2"));
    shop.await_pause(2, 2);
    shop.assert_share("2", 50);
    shop.run("promote web");
    shop.await_that("services/web-live", "to switch", |it| {
        it["spec"]["ports"][0]["targetPort"] == 9090
    });
    shop.run("cancel web");
    shop.close("web-1", "1");
}

/// The daemon leaves a route alone while that lacks its label, so Traefik has time to go by it.
#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_services_and_the_route_of_format_2_are_taken_over_in_mid_canary() {
    let shop = Shop::open(canary(json!([{"setWeight": 60}, {"pause": {}}])));
    shop.release_version("2");
    shop.await_pause(2, 2);
    shop.kubectl("label httproute/web rolloutd.dev/traffic-of-")
        .succeeds();
    let fixture = fs::read_to_string(repository("tests/fixtures/format-2/traffic-shifting.yaml"));
    let fixture: Value = serde_saphyr::from_str(&fixture.unwrap()).unwrap();
    let stored = |kind: &str, name: &str| {
        let mut objects = fixture.list("/objects").iter();
        objects
            .find(|it| it["kind"] == kind && it.name() == name)
            .unwrap()
            .clone()
    };
    for name in ["web-1", "web-2"] {
        let service = stored("Service", name);
        let metadata = json!({"name": name, "annotations": service["metadata"]["annotations"]});
        let spec =
            json!({"selector": service["spec"]["selector"], "ports": service["spec"]["ports"]});
        shop.post("services", json!({"metadata": metadata, "spec": spec}));
    }
    // That also outlasts the time that their endpoints take.
    shop.assert_share("2", 60);
    let route = stored("HTTPRoute", "web");
    let metadata = json!({"annotations": route["metadata"]["annotations"]});
    shop.patch(
        "httproutes/web",
        json!({"metadata": metadata, "spec": {"rules": route["spec"]["rules"]}}),
    );
    shop.assert_share("2", 60);

    for (object, stored) in [
        ("httproutes/web", route),
        ("services/web-1", stored("Service", "web-1")),
        ("services/web-2", stored("Service", "web-2")),
    ] {
        shop.patch(
            object,
            json!({"metadata": {"labels": stored["metadata"]["labels"]}}),
        );
    }
    shop.await_gone("services/web-1");
    shop.assert_share("2", 60);
    shop.run("promote web");
    shop.completes("web-2");
    shop.close("web-2", "2");
}
