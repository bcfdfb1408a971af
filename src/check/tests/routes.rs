//! What becomes of a Route.

use super::*;

/// A Route with this spec, and then the Services `web` and `next`.
fn input(spec: Value) -> String {
    let mut route = json!({
        "apiVersion": "route.openshift.io/v1", "kind": "Route", "metadata": {"name": "web"},
        "spec": {"host": "shop.example.com", "to": {"name": "web"}, "port": {"targetPort": "http"}},
    });
    json_patch::merge(&mut route["spec"], &spec);
    let service = |name: &str, port: u16| {
        let ports = json!([{"name": "metrics", "port": 9090}, {"name": "http", "port": port, "targetPort": 8080}]);
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"ports": ports}})
    };
    format!(
        "{route}\n---\n{}\n---\n{}",
        service("web", 80),
        service("next", 81)
    )
}

fn converted(text: &str, gateway: Option<&str>) -> (Report, Vec<Value>) {
    let source = Source {
        name: "in.yaml".into(),
        origin: Origin::Named,
        bytes: Ok(text.into()),
    };
    let gateway = gateway.map(|name| name.parse().unwrap());
    let (report, printed) = run([source], Mode::Fix, gateway.as_ref()).unwrap();
    (report, values(&printed))
}

#[test]
fn an_ingress_has_the_host_the_path_and_the_services_own_port() {
    for (target, number) in [(json!("http"), 80), (json!(8080), 80), (json!(9090), 9090)] {
        let (report, objects) = converted(
            &input(json!({"path": "/api", "port": {"targetPort": target}})),
            None,
        );
        let backend = json!({"service": {"name": "web", "port": {"number": number}}});
        let paths = json!([{"path": "/api", "pathType": "Prefix", "backend": backend}]);
        assert_eq!(
            objects[0]["spec"],
            json!({"rules": [{"host": "shop.example.com", "http": {"paths": paths}}]})
        );
        assert_eq!((report.findings, report.fixed.len()), (vec![], 1));
    }
}

#[test]
fn an_http_route_keeps_the_weights_and_a_wildcard() {
    let spec = json!({"wildcardPolicy": "Subdomain", "alternateBackends": [{"name": "next", "weight": 5}]});
    let (_, objects) = converted(&input(spec), Some("edge/public"));
    let expected = json!({
        "parentRefs": [{"namespace": "edge", "name": "public"}],
        "hostnames": ["*.example.com"],
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": "/"}}],
            "backendRefs": [{"name": "web", "port": 80, "weight": 100}, {"name": "next", "port": 81, "weight": 5}],
        }],
    });
    assert_eq!(
        (&objects[0]["kind"], &objects[0]["spec"]),
        (&json!("HTTPRoute"), &expected)
    );
}

#[test]
fn a_certificate_moves_into_a_secret_and_into_no_finding() {
    let tls = json!({"termination": "edge", "certificate": "LEAF", "caCertificate": "ISSUER", "key": "PRIVATE",
        "insecureEdgeTerminationPolicy": "Allow"});
    let text = input(json!({"tls": tls}));
    let (report, objects) = converted(&text, None);
    assert_eq!(
        objects[0]["spec"]["tls"],
        json!([{"hosts": ["shop.example.com"], "secretName": "web-tls"}])
    );
    assert_eq!(
        objects[1]["stringData"],
        json!({"tls.crt": "LEAF\nISSUER\n", "tls.key": "PRIVATE\n"})
    );
    assert!(!json!(report).to_string().contains("PRIVATE"));

    let (report, objects) = converted(&text, Some("public"));
    assert_eq!(objects[1]["kind"], "Secret");
    assert!(
        report
            .to_string()
            .contains("HTTPS listener with the Secret web-tls"),
        "{report}"
    );
}

#[test]
fn plain_http_reaches_the_application_only_if_the_route_let_it() {
    let policy =
        |policy: &str| json!({"termination": "edge", "insecureEdgeTerminationPolicy": policy});
    let (https, http) = (
        json!({"name": "public", "port": 443}),
        json!({"name": "public", "port": 80}),
    );
    for (tls, parents) in [
        (policy("Redirect"), vec![&https, &http]),
        (policy("None"), vec![&https]),
        (policy("allow"), vec![&https]),
        (json!({"termination": "edge"}), vec![&https]),
        (
            json!({"insecureEdgeTerminationPolicy": "Redirect"}),
            vec![&https, &http],
        ),
        (json!({}), vec![&https]),
    ] {
        let text = input(json!({"tls": tls, "path": "/api"}));
        let (report, objects) = converted(&text, None);
        assert_eq!((report.passes(), objects), (false, values(&text)));
        assert!(
            report.findings[0].message.contains("plain HTTP"),
            "{report}"
        );

        let (report, mut routes) = converted(&text, Some("public"));
        routes.retain(|object| object["kind"] == "HTTPRoute");
        let attached = routes
            .iter()
            .flat_map(|it| it["spec"]["parentRefs"].as_array().unwrap());
        assert_eq!((report.passes(), attached.collect()), (true, parents));
        if let Some(redirect) = routes.get(1) {
            let filter = json!({"type": "RequestRedirect", "requestRedirect": {"scheme": "https", "statusCode": 302}});
            let matches = json!([{"path": {"type": "PathPrefix", "value": "/api"}}]);
            assert_eq!(
                redirect["spec"]["rules"],
                json!([{"matches": matches, "filters": [filter]}])
            );
            assert_eq!(redirect["metadata"]["name"], "web-redirect");
        }
    }
    let (_, objects) = converted(&input(json!({"tls": policy("Allow")})), Some("public"));
    assert_eq!(
        objects[0]["spec"]["parentRefs"],
        json!([{"name": "public"}])
    );
}

#[test]
fn a_route_stays_if_its_successor_would_let_other_requests_through() {
    let restricted =
        r#""metadata":{"annotations":{"haproxy.router.openshift.io/ip_whitelist":"10.0.0.1"},"#;
    let taken =
        r#"{"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"}}"#;
    for (text, why) in [
        (input(json!({"host": null})), "no valid host"),
        (input(json!({"port": null})), r#"of ["metrics", "http"]"#),
        (input(json!({"path": "/a//b"})), "empty segment"),
        (input(json!({"path": "/a/.."})), "dot segment"),
        (input(json!({"to": {"weight": 0}})), "weights are 0"),
        (
            input(json!({"to": {"name": "absent"}, "port": null})),
            "not in the input",
        ),
        (
            input(json!({"alternateBackends": [{"name": "next"}]})),
            "by weight",
        ),
        (
            input(json!({"tls": {"termination": "passthrough"}, "port": null})),
            "speak TLS",
        ),
        (
            input(json!({"tls": {"termination": "reencrypt"}})),
            "speak TLS",
        ),
        (
            input(json!({})).replacen(r#""metadata":{"#, restricted, 1),
            "every address",
        ),
        (
            format!("{}\n---\n{taken}", input(json!({}))),
            "already has the Ingress",
        ),
    ] {
        let (report, objects) = converted(&text, None);
        assert_eq!(objects, values(&text));
        assert!(
            !report.passes() && report.findings[0].message.contains(why),
            "{report}"
        );
    }
}

#[test]
fn a_route_with_a_parameter_waits_until_its_template_is_processed() {
    let route = values(&input(json!({"host": "${P}"}))).remove(0);
    let template = json!({
        "apiVersion": "template.openshift.io/v1", "kind": "Template",
        "parameters": [{"name": "P"}], "objects": [route],
    });
    let (report, objects) = converted(&template.to_string(), None);
    assert_eq!((report.passes(), objects), (true, vec![template]));
}
