//! Where a guarded Deployment must fare no worse than a plain one.

use super::*;
use crate::core::request::Rejected;

/// All but one of the ten pods of a first rollout turn ready.
fn short_of_one_pod(seconds: i64) -> World {
    let mut world = World::with_deployment(json!({"replicas": 10}));
    world.set_policy(json!({})).wait_with(seconds, |world| {
        if world.has("web-1") {
            let set = world.holder("web-1");
            for pod in world.replicas(&set).iter().skip(1) {
                world.set_ready(&pod.id.name, true);
            }
        }
    });
    world
}

#[test]
fn a_first_rollout_that_fails_keeps_its_pods_and_they_still_scale() {
    let mut world = short_of_one_pod(700);
    assert_eq!(
        (world.sizes(), world.reason(Progressing)),
        (vec![10], FAILED.into())
    );
    assert!(is_observed(&world), "kubectl has to see the failure");
    assert_says(&message(&world), "web-1 keeps its pods");
    assert_eq!(
        world.edit_spec(json!({"replicas": 9})).wait(60).sizes(),
        [9]
    );
    world.command(|it| request::retry(it, Hooks::Run)).wait(60);
    assert_eq!(world.reason(Guarded), "Healthy");
}

#[test]
fn a_second_edit_during_a_first_rollout_keeps_enough_pods_and_a_cancel_keeps_none() {
    let mut world = short_of_one_pod(60);
    world.set_image("shop:2").wait_with(700, |world| {
        assert!(world.sizes()[0] >= 8, "{:?}", world.sizes());
    });
    assert_eq!(world.sizes(), [10, 0]);

    assert_eq!(
        short_of_one_pod(60)
            .command(request::cancel)
            .wait(60)
            .sizes(),
        [0]
    );
}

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
fn an_edit_of_the_strategy_replaces_a_release_that_is_stuck_and_no_other() {
    let mut healthy = in_canary();
    assert_eq!(
        healthy
            .edit_spec(json!({"progressDeadlineSeconds": 900}))
            .wait(60)
            .sizes(),
        [3, 1]
    );

    let mut world = World::guarded(json!({}), json!({}));
    world.set_image("shop:2").wait_with(5, |_| ());
    for pod in world.replicas(&world.holder("web-2")) {
        world.patch(&pod.id.name, kubelet::unschedulable("no room"));
    }
    assert_eq!(world.wait_with(60, |_| ()).revisions().len(), 2);
    world.edit_spec(recreate()).wait_with(60, |_| ());
    assert_eq!(world.running_images(), "shop:2=4");
    assert_eq!(world.wait(5).revision("web-3").phase, Phase::Complete);
}

#[test]
fn a_retry_is_refused_once_the_strategy_is_another() {
    let mut world = cancelled();
    let retry = |world: &World| request::retry(&*controls(&world.joined()), Hooks::Run).err();
    assert_eq!(retry(&world), None);
    world.edit_spec(json!({"progressDeadlineSeconds": 900}));
    assert_eq!(retry(&world), Some(Rejected::OtherStrategy(2)));
}
