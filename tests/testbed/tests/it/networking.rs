//! What tests of traffic need from a simulated cluster.

use std::path::Path;

use serde_json::json;
use testbed::{Api, Binaries, Cluster};

use crate::eventually;

#[test]
fn a_service_gets_ready_endpoints_and_a_route_gets_its_defaults() {
    let binaries = Binaries::locate().unwrap();
    let cluster = Cluster::with_simulated_node(&binaries, Path::new("/bin/false")).unwrap();
    let api = Api::new(&cluster.admin_kubeconfig()).unwrap();

    let pod = json!({
        "metadata": {"name": "web", "labels": {"app": "web"}},
        "spec": {"containers": [{"name": "main", "image": "localhost/app:1"}]},
    });
    api.post("/api/v1/namespaces/default/pods", &pod).unwrap();
    let service = json!({
        "metadata": {"name": "web"},
        "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]},
    });
    api.post("/api/v1/namespaces/default/services", &service)
        .unwrap();
    eventually("the Service has a ready endpoint", || {
        let slices = "/apis/discovery.k8s.io/v1/endpointslices";
        let found = api.get(&format!(
            "{slices}?labelSelector=kubernetes.io/service-name=web"
        ));
        found.unwrap()["items"][0]["endpoints"][0]["conditions"]["ready"] == true
    });

    cluster.install_gateway_api().unwrap();
    cluster.install_gateway_api().unwrap();
    let route = json!({
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "HTTPRoute",
        "metadata": {"name": "web"},
        "spec": {
            "parentRefs": [{"name": "public"}],
            "rules": [{"backendRefs": [{"name": "web", "port": 80}]}],
        },
    });
    let routes = "/apis/gateway.networking.k8s.io/v1/namespaces/default/httproutes";
    let defaulted = json!({
        "parentRefs": [{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "public"}],
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": "/"}}],
            "backendRefs": [{"group": "", "kind": "Service", "name": "web", "port": 80, "weight": 1}],
        }],
    });
    assert_eq!(api.post(routes, &route).unwrap()["spec"], defaulted);
}
