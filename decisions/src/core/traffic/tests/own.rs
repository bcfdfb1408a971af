//! The Services, routes and rules that a team already has.

use super::*;

fn own_policy() -> Value {
    let mut policy = canary();
    policy["traffic"]["service"] = json!("web");
    policy["traffic"].as_object_mut().unwrap().remove("ports");
    policy
}

fn service(name: &str, spec: Value) -> Value {
    let ports = json!([{"port": 80, "targetPort": 8080}]);
    let spec = merged(json!({"selector": {"app": "web"}, "ports": ports}), spec);
    json!({"metadata": {"name": name}, "spec": spec})
}

fn route(name: &str, spec: Value) -> Value {
    let usual = json!({"parentRefs": [{"name": "public", "namespace": "shop"}], "hostnames": ["shop.test"]});
    json!({"metadata": {"name": name}, "spec": merged(usual, spec)})
}

/// Why `web-2` is not made beside this object, if it is not.
fn hold_beside(kind: Kind, object: Value, policy: Value) -> Option<String> {
    let mut world = World::serving(json!({}));
    world.create(kind, object).wait(1);
    world.set_policy(policy).set_image("shop:2").wait(10);
    (!world.has("web-2")).then(|| world.status().message)
}

#[test]
fn a_service_without_a_selector_gets_one_and_keeps_the_rest_of_its_spec() {
    let mut world = World::serving(json!({}));
    let mut own = service("web", json!({"type": "NodePort"}));
    own["metadata"]["labels"] = json!({"team": "shop", "app.kubernetes.io/managed-by": "Helm"});
    world.create(Kind::Service, own).set_policy(own_policy());
    assert_held(
        world.set_image("shop:2").wait(10),
        "has a selector of its own",
    );

    world
        .patch("service/web", json!({"spec": {"selector": null}}))
        .wait(10);
    assert_eq!(world.backends(), "web-1=90 web-2=10");
    assert_eq!(world.services(), ["web", "web-preview"]);
    let (own, preview) = (world.json("service/web"), world.json("service/web-preview"));
    let selector = json!({"app": null, "deploymentconfig": "web", "deployment": "web-1"});
    assert_eq!(
        own["spec"],
        service("web", json!({"type": "NodePort", "selector": selector}))["spec"]
    );
    assert_eq!(own["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(preview["spec"]["ports"][0]["targetPort"], 8080);
    let labels = json!({"team": "shop", "rolloutd.dev/service": "preview", "rolloutd.dev/traffic-of": "web"});
    assert_eq!(preview["metadata"]["labels"], labels);

    // Once both Services lead to the same pods, a ServiceMonitor must find only one of them.
    world.promote().wait(30);
    assert_eq!(world.behind("web"), [2]);
    assert_eq!(
        world.json("service/web-preview")["metadata"]["labels"]["team"],
        Value::Null
    );
}

#[test]
fn a_selector_that_the_user_applies_again_is_not_fought_over() {
    let mut world = World::serving(json!({}));
    world.create(Kind::Service, service("web", json!({"selector": null})));
    world.set_policy(own_policy()).wait(10);
    let managers = json!([{"manager": "argocd", "fieldsV1": {"f:spec": {"f:selector": {}}}}]);
    let applied =
        json!({"metadata": {"managedFields": managers}, "spec": {"selector": {"app": "web"}}});
    let before = world
        .patch("service/web", applied)
        .json("service/web")
        .clone();
    assert_held(
        world.set_image("shop:2").wait(100),
        "has a selector of its own",
    );
    assert_eq!(*world.json("service/web"), before);
}

fn canary_behind_own_service() -> World {
    let mut world = World::serving(json!({}));
    world.create(Kind::Service, service("web", json!({"selector": null})));
    world
        .set_policy(own_policy())
        .wait(10)
        .set_image("shop:2")
        .wait(10);
    assert_eq!(world.backends(), "web-1=90 web-2=10");
    world
}

#[test]
fn a_selector_that_is_merged_in_during_a_drain_loses_its_revision_and_is_then_handed_back() {
    let mut world = canary_behind_own_service();
    world
        .cancel("web-2")
        .wait(2)
        .annotate("web", keys::POLICY, ());
    let applied = json!({keys::LAST_APPLIED: service("web", json!({})).to_string()});
    world.patch(
        "service/web",
        json!({"metadata": {"annotations": applied}, "spec": {"selector": {"app": "web"}}}),
    );
    assert_eq!(world.wait(10).behind("web"), [1]);
    assert_eq!(world.wait(30).sizes(), [4, 0]);

    let own = world.remove("route/web").wait(1).json("service/web");
    assert_eq!(own["spec"]["selector"], json!({"app": "web"}));
    assert_eq!(
        (&own["metadata"]["labels"], &own["metadata"]["annotations"]),
        (&json!({}), &applied)
    );
    assert!(world.set_image("shop:3").wait(1).has("web-3"));
}

#[test]
fn a_selector_that_replaces_rolloutds_in_mid_canary_fails_the_next_step_and_keeps_no_refused_pod() {
    let mut world = canary_behind_own_service();
    let selector = json!({"app": "web", "deployment": null, "deploymentconfig": null});
    world.patch("service/web", json!({"spec": {"selector": selector}}));
    world.annotate("web", keys::POLICY, ()).promote().wait(700);
    assert_says(&world.revision("web-2").reason, "has a selector of its own");
    assert_eq!(world.sizes(), [4, 0]);
}

#[test]
fn a_port_that_the_service_lacks_is_not_written_to_the_route() {
    let mut world = canary_behind_own_service();
    world
        .set_policy(merged(
            own_policy(),
            json!({"traffic": {"route": {"port": 8080}}}),
        ))
        .wait(1);
    assert_says(world.status().policy_fault().unwrap(), "has no port 8080");
    let route = world.cancel("web-2").wait(100).json("route/web");
    assert_eq!(route["spec"]["rules"][0]["backendRefs"][0]["port"], 80);
}

#[test]
fn a_service_that_serves_another_config_is_named_as_that() {
    let mut own = service("web", json!({}));
    own["metadata"]["labels"] = json!({keys::TRAFFIC_OF: "blog", keys::SERVICE_ROLE: "own"});
    let why = hold_beside(Kind::Service, own, own_policy());
    assert_says(&why.unwrap(), "serves the config \"blog\"");
}

#[test]
fn a_tls_policy_that_comes_in_mid_canary_holds_the_next_weight_back() {
    let mut world = canary_behind_own_service();
    let targets = json!([{"group": "", "kind": "Service", "name": "web"}]);
    world.create(
        Kind::TlsPolicy,
        json!({"metadata": {"name": "tls"}, "spec": {"targetRefs": targets}}),
    );
    assert_eq!(world.promote().wait(100).backends(), "web-1=90 web-2=10");
    assert_says(
        &world.wait(600).revision("web-2").reason,
        "to its targetRefs",
    );
}

#[test]
fn a_service_that_is_named_and_absent_needs_ports() {
    let why = hold_beside(
        Kind::Service,
        service("db", json!({"selector": null})),
        own_policy(),
    );
    assert_says(
        &why.unwrap(),
        "\"web\" does not exist; create it, or give traffic.ports",
    );
}

#[test]
fn only_a_service_that_would_reach_the_new_pods_on_a_port_of_traffic_holds_a_split_back() {
    let hold = |spec, policy| hold_beside(Kind::Service, service("shop", spec), policy);
    for policy in [canary(), switch()] {
        assert_says(
            &hold(json!({}), policy).unwrap(),
            "remove its selector and name it in traffic.service, or list it in traffic.ignoreServices",
        );
    }
    let ignoring = merged(canary(), json!({"traffic": {"ignoreServices": ["shop"]}}));
    for (spec, policy) in [
        (json!({}), ignoring),
        (json!({}), routed(json!([]))),
        (json!({"clusterIP": "None"}), canary()),
        (json!({"ports": [{"port": 9100}]}), canary()),
        (json!({"selector": {"app": "db"}}), canary()),
    ] {
        assert_eq!(hold(spec.clone(), policy), None, "{spec}");
    }
}

#[test]
fn a_port_is_recognised_by_its_name_in_the_template() {
    let container = json!({"name": "main", "image": "shop:2", "ports": [{"name": "http", "containerPort": 8080}]});
    let mut world = World::under(canary(), json!({}));
    world.create(
        Kind::Service,
        service(
            "shop",
            json!({"ports": [{"port": 8000, "targetPort": "http"}]}),
        ),
    );
    world.edit_spec(json!({"template": {"spec": {"containers": [container]}}}));
    assert_held(
        world.wait(10),
        "the Service \"shop\" selects the pods of every revision",
    );
    assert!(world.remove("service/shop").wait(5).has("web-2"));
}

#[test]
fn such_a_service_holds_back_neither_an_undo_nor_the_cure_for_an_outage() {
    let mut world = World::under(canary(), json!({}));
    world
        .set_image("shop:2")
        .wait(3)
        .try_promote(Some(Passes::AllSteps))
        .unwrap();
    world
        .wait(100)
        .create(Kind::Service, service("shop", json!({})));
    world.undo(None);
    world.wait(200);
    assert_eq!(world.sizes(), [0, 0, 4]);

    world
        .make_unready("web-3")
        .set_image("shop:4")
        .wait_with(5, |_| {});
    assert!(world.revision("web-4").steps().is_some());
}

#[test]
fn a_policy_that_comes_after_its_revision_still_waits_for_the_service_to_go() {
    let mut world = World::under(json!({}), json!({}));
    world.create(Kind::Service, service("shop", json!({})));
    world.set_image("shop:2").wait(1).at(2).reconcile();
    world.set_policy(canary()).wait(60);
    assert_eq!(world.sizes(), [4, 0]);
    assert_eq!(world.remove("service/shop").wait(5).sizes(), [4, 1]);
}

#[test]
fn only_a_route_that_wins_requests_for_this_application_holds_a_split_back() {
    let hold = |spec| hold_beside(Kind::Route, route("shop", spec), canary());
    let admin = |service: &str| json!({"rules": [{"matches": [{"path": {"value": "/admin"}}], "backendRefs": [{"name": service}]}]});
    for spec in [json!({}), admin("web-live")] {
        assert_says(
            &hold(spec).unwrap(),
            "the HTTPRoute \"shop\" wins over \"web\"",
        );
    }
    for spec in [
        admin("other"),
        json!({"hostnames": ["blog.test"]}),
        json!({"parentRefs": [{"name": "inner"}]}),
    ] {
        assert_eq!(hold(spec.clone()), None, "{spec}");
    }
}

#[test]
fn a_route_with_the_configs_name_stays_beside_one_that_the_policy_names() {
    let mut world = World::serving(json!({}));
    world.create(Kind::Route, route("web", json!({}))).wait(1);
    let theirs = world.json("route/web").clone();
    world
        .set_policy(canary())
        .set_image("shop:2")
        .wait_with(10, |_| {});
    assert_held(&world, "give rolloutd's another name in traffic.route.name");
    world.set_policy(merged(
        canary(),
        json!({"traffic": {"route": {"name": "web-rollout"}}}),
    ));
    world.wait_with(10, |_| {});
    assert_eq!(*world.json("route/web"), theirs);
    assert!(world.has("route/web-rollout"));
}

#[test]
fn a_second_config_gets_no_route_for_a_host_that_is_taken() {
    let mut theirs = route("blog", json!({}));
    theirs["metadata"]["labels"] = json!({keys::TRAFFIC_OF: "blog"});
    let why = hold_beside(Kind::Route, theirs, routed(json!([])));
    assert_says(
        &why.unwrap(),
        "of the config \"blog\" already serves this host",
    );
}

#[test]
fn tls_to_the_live_service_alone_holds_any_rollout_back() {
    let tls = |services: &[&str]| {
        let targets = Value::from_iter(
            services
                .iter()
                .map(|it| json!({"kind": "Service", "name": it})),
        );
        json!({"metadata": {"name": "tls"}, "spec": {"targetRefs": targets}})
    };
    let hold = |services, policy| hold_beside(Kind::TlsPolicy, tls(services), policy);
    let why = hold(&["web-live"], routed(json!([]))).unwrap();
    assert_says(&why, "add the Service \"web-preview\" to its targetRefs");
    assert_eq!(hold(&["web-live", "web-preview"], canary()), None);
    assert_eq!(hold(&["web-live"], switch()), None);
}
