//! The route's rules, its preview, and the Gateway's answer.

use super::*;
use crate::observed::{Acceptance, Object};

fn with_route(fields: Value) -> Value {
    merged(canary(), json!({"traffic": {"route": fields}}))
}

fn api_rule() -> Value {
    json!({
        "name": "api",
        "matches": [{"path": {"value": "/api"}}],
        "filters": [{"type": "RequestHeaderModifier", "requestHeaderModifier": {"remove": ["x"]}}],
        "timeouts": {"request": "10s"},
    })
}

fn rules(world: &World) -> Vec<Value> {
    let rules = world.json("route/web")["spec"]["rules"].as_array();
    rules.unwrap().clone()
}

fn bodies(world: &World) -> Vec<Value> {
    let without_backends = |rule| merged(rule, json!({"backendRefs": null}));
    rules(world).into_iter().map(without_backends).collect()
}

#[test]
fn each_rule_is_kept_at_every_weight_and_gets_the_backends_unless_it_redirects() {
    let redirect =
        json!({"filters": [{"type": "RequestRedirect", "requestRedirect": {"port": 1}}]});
    let asked = [redirect, api_rule(), json!({})];
    let mut world = World::releasing(with_route(json!({"rules": asked})), json!({}));
    for weights in [json!([90, 10]), json!([0, 100]), json!([100])] {
        assert_eq!(bodies(&world), asked);
        let of_rule = |rule: &Value| {
            Value::from_iter(
                rule["backendRefs"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|it| it["weight"].clone()),
            )
        };
        assert_eq!(
            Vec::from_iter(rules(&world).iter().map(of_rule)),
            [json!([]), weights.clone(), weights]
        );
        let _ = world.try_promote(None);
        world.wait(100);
    }
    assert_eq!(
        bodies(world.annotate("web", keys::POLICY, ()).wait(100)),
        asked
    );
}

#[test]
fn what_is_added_by_hand_stays_and_what_the_policy_drops_goes() {
    let mut world = World::releasing(canary(), json!({}));
    let patched = merged(
        rules(&world).remove(0),
        json!({"timeouts": {"request": "5s"}}),
    );
    world.patch("route/web", json!({"spec": {"rules": [patched]}}));
    assert_eq!(
        rules(world.wait(1).promote().wait(1))[0]["timeouts"]["request"],
        "5s"
    );
    assert_eq!(world.backends(), "web-2=100");

    for rule in [api_rule(), merged(api_rule(), json!({"timeouts": null}))] {
        world
            .set_policy(with_route(json!({"rules": [rule]})))
            .wait(1);
        assert_eq!(bodies(&world), [rule]);
    }
    assert_eq!(
        rules(world.set_policy(canary()).wait(1))[0]["filters"],
        Value::Null
    );
}

#[test]
fn a_route_that_cannot_be_written_is_named_in_the_status() {
    let mut world = World::under(canary(), json!({}));
    world.refuse_patches("route/web", "unknown field \"timeout\"");
    world.set_policy(with_route(json!({"rules": [api_rule()]})));
    assert_held(
        world.set_image("shop:2").wait_with(5, |_| {}),
        "cannot write the HTTPRoute \"web\": unknown field",
    );
}

#[test]
fn the_preview_rule_exists_only_while_the_new_revision_can_answer() {
    let header = json!({"name": "x-canary", "value": "1"});
    let mut policy = with_route(json!({"rules": [api_rule()], "preview": {"headers": [header]}}));
    policy["steps"] = switch()["steps"].take();
    let mut world = World::under(policy, json!({}));
    world.set_image("shop:2").wait_with(10, |world| {
        world.answer_route("True");
    });
    assert_eq!((world.sizes(), rules(&world).len()), (vec![4, 4], 1));

    let [usual, preview] = rules(world.wait(1)).try_into().unwrap();
    assert_eq!(world.backends(), "web-1=100");
    assert_eq!(
        preview["matches"],
        json!([{"path": {"value": "/api"}, "headers": [header]}])
    );
    assert_eq!(
        (&preview["filters"], &preview["name"]),
        (&usual["filters"], &Value::Null)
    );
    assert_eq!(preview["backendRefs"][0]["name"], "web-preview");

    // Testers' requests drain as any others do.
    world.wait(100).cancel("web-2").wait(29);
    assert_eq!((world.sizes(), rules(&world).len()), (vec![4, 4], 1));
    assert_eq!(world.wait(1).sizes(), [4, 0]);
}

#[test]
fn each_implementations_answer_is_read_as_it_is_meant() {
    let entry = |listener: Option<&str>, generation: Option<i64>, accepted, resolved| {
        let condition = |kind, status| json!({"type": kind, "status": status, "reason": "Why", "observedGeneration": generation});
        let conditions = [
            condition("Accepted", accepted),
            condition("ResolvedRefs", resolved),
        ];
        json!({"parentRef": {"name": "public", "sectionName": listener}, "conditions": conditions})
    };
    let why = || "\"public\" says Why".to_owned();
    let world = World::under(canary(), json!({}));
    for (parents, expected) in [
        (
            vec![entry(None, Some(5), "True", "False")],
            Acceptance::Unresolved(why()),
        ),
        (
            vec![entry(None, Some(4), "True", "True")],
            Acceptance::Behind,
        ),
        (vec![entry(None, None, "True", "True")], Acceptance::Current),
        (
            vec![
                entry(Some("https"), Some(5), "True", "True"),
                entry(Some("http"), Some(5), "False", "True"),
            ],
            Acceptance::Current,
        ),
        (
            vec![
                entry(None, Some(1), "True", "True"),
                entry(None, Some(5), "False", "True"),
            ],
            Acceptance::Refused(why()),
        ),
    ] {
        let answered = json!({"metadata": {"generation": 5}, "status": {"parents": parents}});
        let json = merged(world.json("route/web").clone(), answered);
        let Object::Route(route) = entry_of(Kind::Route, &json).unwrap().object else {
            unreachable!()
        };
        assert_eq!(route.acceptance, expected, "{parents:?}");
    }
}

#[test]
fn references_that_a_gateway_cannot_resolve_hold_a_rollout_back() {
    let mut world = World::under(canary(), json!({}));
    let conditions = json!([
        {"type": "Accepted", "status": "True"},
        {"type": "ResolvedRefs", "status": "False", "reason": "BackendNotFound"},
    ]);
    let parents = json!([{"parentRef": {"name": "public"}, "conditions": conditions}]);
    world.patch("route/web", json!({"status": {"parents": parents}}));
    assert_held(
        world.set_image("shop:2").wait_with(5, |_| {}),
        "BackendNotFound",
    );
}
