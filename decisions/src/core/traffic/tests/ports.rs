//! A release that moves the port on which its pods listen.

use super::*;

fn moved(policy: Value) -> Value {
    merged(
        policy,
        json!({"traffic": {"ports": [{"port": 80, "targetPort": 9090}]}}),
    )
}

/// Of the live Service and the preview: the revision behind it, and the port on which it is reached.
fn reached(world: &World) -> [(u64, u64); 2] {
    ["web-live", "web-preview"].map(|name| {
        let port = &world.json(&format!("service/{name}"))["spec"]["ports"][0]["targetPort"];
        (world.behind(name)[0], port.as_u64().unwrap())
    })
}

#[test]
fn each_revision_is_reached_on_its_own_port_whichever_is_applied_first() {
    for is_policy_first in [true, false] {
        let mut world = World::under(canary(), json!({}));
        if is_policy_first {
            world.set_policy(moved(canary())).wait(1);
            assert_eq!(reached(&world), [(1, 8080), (1, 8080)]);
            assert_says(
                world.status().policy_remark().unwrap(),
                "applies from the next rollout",
            );
        }
        world
            .set_image("shop:2")
            .wait(1)
            .set_policy(moved(canary()))
            .wait(5);
        assert_eq!(reached(&world), [(1, 8080), (2, 9090)]);
        assert_eq!(reached(world.promote().wait(30)), [(2, 9090), (2, 9090)]);
        assert_eq!(
            reached(world.cancel("web-2").wait(1)),
            [(1, 8080), (2, 9090)]
        );
        assert_at_rest(world.wait(100), 1);
        assert_eq!(
            world.json("service/web-live")["spec"]["ports"][0]["targetPort"],
            8080
        );
    }
}

#[test]
fn an_undo_is_reached_where_its_template_was_although_the_policy_has_moved_on() {
    let mut world = World::under(switch(), json!({}));
    world
        .set_policy(moved(switch()))
        .set_image("shop:2")
        .wait(5);
    assert_eq!(reached(world.promote().wait(100)), [(2, 9090), (2, 9090)]);
    assert_eq!(world.status().policy_remark(), None);
    world.undo(None);
    assert_eq!(reached(world.wait(100)), [(3, 8080), (3, 8080)]);
    world.undo(Some(2));
    assert_eq!(reached(world.wait(100)), [(3, 8080), (4, 9090)]);
    assert_eq!(reached(world.promote().wait(100)), [(4, 9090), (4, 9090)]);
}

#[test]
fn a_canary_that_has_requests_keeps_its_port_until_it_has_drained() {
    let mut world = World::releasing(canary(), json!({}));
    world
        .set_policy(moved(canary()))
        .wait(1)
        .set_image("shop:3")
        .wait(10);
    assert_eq!(reached(&world), [(1, 8080), (2, 8080)]);
    assert_eq!(reached(world.wait(30)), [(1, 8080), (3, 9090)]);
}
