//! Where a guarded Deployment must fare no worse than a plain one.

use super::*;
use crate::core::request::Rejected;

#[test]
fn recreate_starts_all_its_pods_together() {
    let mut world = World::guarded(json!({}), recreate());
    assert_eq!(
        world.set_image("shop:2").wait_with(10, |_| ()).sizes(),
        [0, 4]
    );
}

#[test]
fn no_old_pod_starts_for_the_moment_before_a_release() {
    let no_old_pod = |world: &mut World| assert_eq!(world.sizes()[0], 0);
    let at_zero = json!({"replicas": 0});
    for mut world in [
        World::guarded(json!({}), at_zero.clone()),
        World::under(json!({}), at_zero),
    ] {
        world.set_image("shop:2").edit_spec(json!({"replicas": 4}));
        assert_eq!(world.wait_with(10, no_old_pod).wait(10).sizes(), [0, 4]);
    }

    let mut world = World::guarded(json!({}), recreate());
    world.set_image("shop:2").wait_with(10, |_| ());
    assert_eq!(
        world.set_image("shop:3").wait_with(10, no_old_pod).sizes(),
        [0, 0, 4]
    );
}

#[test]
fn an_edit_of_the_bounds_or_the_deadline_applies_to_the_release_that_is_under_way() {
    let bounds = |surge, unavailable| json!({"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}});
    let mut world = World::guarded(json!({}), bounds(1, 0));
    assert_eq!(
        world.set_image("shop:2").wait_with(60, |_| ()).sizes(),
        [4, 1]
    );
    assert_eq!(
        world.edit_spec(bounds(0, 2)).wait_with(1, |_| ()).sizes(),
        [2, 2]
    );

    for mut world in [world, World::guarded(json!({}), recreate())] {
        world.set_image("shop:2").wait_with(10, |_| ());
        world.edit_spec(json!({"progressDeadlineSeconds": 900}));
        assert_eq!(
            world.wait_with(800, |_| ()).revision("web-2").phase,
            Phase::Running
        );
        assert_eq!(
            world.wait_with(200, |_| ()).revision("web-2").phase,
            Phase::Failed
        );
    }
}

#[test]
fn a_retry_is_refused_once_the_strategy_is_of_another_type() {
    let mut world = cancelled();
    let retry = |world: &World| request::retry(&*controls(&world.joined()), Hooks::Run).err();
    assert_eq!(
        retry(world.edit_spec(json!({"progressDeadlineSeconds": 900}))),
        None
    );
    assert_eq!(
        retry(world.edit_spec(recreate())),
        Some(Rejected::OtherStrategy(2))
    );
}
