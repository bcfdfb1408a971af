//! Which Services and routes are made, and what happens when one cannot be.

use super::*;

fn users_service(name: &str, selector: Value) -> Value {
    json!({"metadata": {"name": name}, "spec": {"selector": selector, "ports": [{"port": 80, "targetPort": 8080}]}})
}

#[test]
fn they_are_made_as_soon_as_the_policy_applies_and_start_no_rollout() {
    let mut world = World::under(canary(), json!({}));
    assert_eq!(world.sizes(), [4]);
    assert!(world.status().is_true(ConditionKind::PolicyReady));
    let route = world.json("route/web");
    assert_eq!(route["spec"]["hostnames"], json!(["shop.test"]));
    assert_eq!(route["metadata"]["ownerReferences"][0]["name"], "web");
    assert_eq!(
        world.json("service/web-live")["spec"]["ports"],
        json!([{"port": 80, "targetPort": 8080, "protocol": "TCP"}])
    );
    assert_eq!((world.settle(), world.requests()), (None, vec![]));
}

#[test]
fn a_held_step_sends_no_request_and_sets_no_timer() {
    let mut world = World::releasing(canary(), json!({}));
    world.wait(60).clear_record();
    assert_eq!((world.settle(), world.requests()), (None, vec![]));
}

#[test]
fn a_name_that_is_taken_holds_the_revision_back_and_the_users_object_is_not_written() {
    for (kind, name) in [
        (Kind::Service, "web-live"),
        (Kind::Service, "web-preview"),
        (Kind::Route, "web"),
    ] {
        let mut world = World::serving(json!({}));
        world.create(kind, users_service(name, json!({"app": "other"})));
        let key = key(kind, name);
        let before = world.json(&key).clone();
        world
            .set_policy(canary())
            .set_image("shop:2")
            .wait_with(100, |world| {
                if kind != Kind::Route {
                    world.answer_route("True");
                }
            });
        assert_held(&world, "already exists");
        assert_says(&world.status().message, &format!("{name:?}"));
        assert_eq!(*world.json(&key), before);
        assert!(world.remove(&key).wait(40).has("web-2"));
    }
}

#[test]
fn a_quota_or_a_missing_right_holds_back_only_a_policy_that_needs_it() {
    let mut world = World::serving(json!({}));
    world
        .refuse(QUOTA)
        .set_policy(switch())
        .set_image("shop:2")
        .wait(5);
    assert_held(
        &world,
        "cannot create the Service \"web-live\": exceeded quota",
    );

    for (hidden, policy, why) in [
        (Kind::Route, canary(), Some("needs Gateway API")),
        (Kind::Route, switch(), None),
        (Kind::Service, switch(), Some("rolloutd-services")),
        (Kind::Service, json!({"steps": [{"pause": {}}]}), None),
        (Kind::Policy, json!({}), Some("manifests")),
    ] {
        let mut world = World::serving(json!({}));
        world
            .hide(hidden)
            .set_policy(policy)
            .set_image("shop:2")
            .wait(5);
        match why {
            Some(why) => assert_held(&world, why),
            None => assert!(world.revision("web-2").awaits_approval()),
        }
    }
}

#[test]
fn a_route_that_no_gateway_accepts_holds_the_revision_back() {
    let mut world = World::serving(json!({}));
    world
        .set_policy(canary())
        .set_image("shop:2")
        .wait_with(30, |_| {});
    assert_eq!(world.status().state, Some(WorkloadState::Progressing));
    assert_held(
        world.wait_with(1, |_| {}),
        "no controller of the Gateway \"public\"",
    );
    assert_held(
        world.answer_route("False").wait_with(0, |_| {}),
        "NotAllowedByListeners",
    );
    assert_eq!(world.events(EventReason::PolicyNotReady).len(), 2);
    assert!(world.wait(0).has("web-2"));
}

#[test]
fn a_first_rollout_gets_its_route_with_its_first_pod() {
    let mut world = World::new(json!({}));
    world.set_policy(canary()).wait_with(5, |_| {});
    assert_eq!((world.sizes(), world.has("route/web")), (vec![4], false));
    assert_at_rest(world.wait(0), 1);
}

#[test]
fn a_change_by_hand_is_undone_and_a_deleted_object_comes_back() {
    let mut world = World::releasing(canary(), json!({}));
    let spec =
        json!({"spec": {"selector": {"deployment": "web-2", "tier": "x"}, "type": "NodePort"}});
    world
        .patch("service/web-live", spec)
        .remove("service/web-preview");
    world
        .patch(
            "route/web",
            json!({"spec": {"hostnames": ["other.test"], "rules": []}}),
        )
        .wait(0);
    let live = &world.json("service/web-live")["spec"];
    assert_eq!(
        live["selector"],
        json!({"deploymentconfig": "web", "deployment": "web-1"})
    );
    assert_eq!(live["type"], "NodePort");
    assert_eq!(
        world.json("route/web")["spec"]["hostnames"],
        json!(["shop.test"])
    );
    assert_eq!(
        (world.backends().as_str(), world.behind("web-preview")),
        ("web-1=90 web-2=10", vec![2])
    );
}

#[test]
fn a_live_service_that_has_been_renamed_goes_on_serving() {
    let mut world = World::under(switch(), json!({}));
    let mut renamed = switch();
    renamed["traffic"]["service"] = json!("shop");
    world.set_policy(renamed).set_image("shop:2").wait(3);
    assert_eq!([world.behind("shop"), world.behind("web-live")], [[1], [1]]);
    world.promote().wait(0);
    assert_eq!([world.behind("shop"), world.behind("web-live")], [[2], [2]]);
}

#[test]
fn restored_objects_are_adopted_by_their_labels() {
    let mut world = World::releasing(canary(), json!({}));
    let objects = ["service/web-live", "service/web-preview", "route/web"];
    for name in objects {
        world.patch(
            name,
            json!({"metadata": {"ownerReferences": null}, "status": null}),
        );
    }
    world.wait(0);
    for name in objects {
        assert_eq!(
            world.json(name)["metadata"]["ownerReferences"][0]["uid"],
            json!(world.config().id.uid)
        );
    }
    assert_eq!(world.backends(), "web-1=90 web-2=10");
}

#[test]
fn a_forged_record_on_a_revision_makes_no_service_and_no_route() {
    let forged = json!({"steps": {
        "router": "route", "drain": 0, "maxRestarts": 1, "position": 0, "weight": 50,
        "enteredAt": "2027-01-01T00:00:00Z", "steps": [{"pause": {}}],
        "traffic": canary()["traffic"],
    }});
    for (policy, services) in [(json!({"steps": [{"pause": {}}]}), 0), (switch(), 2)] {
        let mut world = World::releasing(policy, json!({}));
        world
            .annotate("web-2", keys::PROGRESS, forged.to_string())
            .wait(100);
        assert!(world.revision("web-2").is_routed());
        assert_eq!(
            (world.services().len(), world.has("route/web")),
            (services, false)
        );
    }
}

#[test]
fn the_users_service_and_older_route_are_named_until_they_go() {
    let mut world = World::serving(json!({}));
    world.create(Kind::Service, users_service("web", json!({"app": "web"})));
    world.create(Kind::Service, users_service("db", json!({"app": "db"})));
    for (name, host) in [("shop", "shop.test"), ("blog", "blog.test")] {
        let spec =
            json!({"parentRefs": [{"name": "public", "namespace": "shop"}], "hostnames": [host]});
        world.create(
            Kind::Route,
            json!({"metadata": {"name": name}, "spec": spec}),
        );
    }
    world.wait(1).set_policy(canary()).wait(100);
    let status = world.status();
    let [route, service] = status.bypasses() else {
        panic!("{:?}", status.bypasses())
    };
    assert_says(route, "the HTTPRoute \"shop\" wins over");
    assert_says(
        service,
        "the Service \"web\" selects the pods of every revision",
    );
    // A route can only win over rolloutd's once that one exists.
    assert_eq!(world.events(EventReason::TrafficBypassed), [service, route]);
    world.remove("service/web").remove("route/shop").wait(30);
    assert_eq!(world.status().bypasses().len(), 0);
}

#[test]
fn the_services_of_format_2_go_a_drain_after_the_route_has_left_them() {
    let mut world = World::releasing(canary(), json!({}));
    let backends = [("web-1", "1", 90), ("web-2", "2", 10)].map(|(name, role, weight)| {
        let mut service =
            users_service(name, json!({"deploymentconfig": "web", "deployment": name}));
        service["metadata"]["labels"] = json!({keys::TRAFFIC_OF: "web", keys::SERVICE_ROLE: role});
        world.create(Kind::Service, service);
        json!({"name": name, "port": 80, "weight": weight})
    });
    world.wait_with(0, |_| {}).patch(
        "route/web",
        json!({"spec": {"rules": [{"backendRefs": backends}]}}),
    );
    assert_eq!(world.wait(29).services().len(), 4);
    assert_eq!(world.backends(), "web-1=90 web-2=10");
    assert_eq!(world.wait(1).services(), ["web-live", "web-preview"]);
}

#[test]
fn a_gateway_that_does_not_answer_a_cancel_is_warned_of() {
    let mut world = World::releasing(canary(), json!({}));
    world.cancel("web-2").wait_with(40, |_| {});
    assert_says(
        &world.events(EventReason::PolicyNotReady).concat(),
        "has not accepted the latest change",
    );
    assert!(world.wait(0).status().is_true(ConditionKind::PolicyReady));
}
