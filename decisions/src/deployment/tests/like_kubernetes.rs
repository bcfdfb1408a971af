//! Where a guarded Deployment must fare no worse than a plain one.

use super::*;
use crate::core::request::Rejected;

/// All but one of the ten pods of a first rollout turn ready.
fn short_of_one_pod(seconds: i64) -> World {
    let mut world = World::with_deployment(json!({"replicas": 10}));
    world.set_policy(json!({})).wait_with(seconds, all_but_one);
    world
}

fn all_but_one(world: &mut World) {
    if world.has("web-1") {
        let set = world.holder("web-1");
        for pod in world.replicas(&set).iter().skip(1) {
            world.set_ready(&pod.id.name, true);
        }
    }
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
    for replicas in [0, 9] {
        assert_eq!(
            world
                .edit_spec(json!({"replicas": replicas}))
                .wait_with(60, all_but_one)
                .sizes(),
            [replicas]
        );
    }
    world.command(|it| request::retry(it, Hooks::Run)).wait(60);
    assert_eq!(world.reason(Guarded), "Healthy");
}

#[test]
fn a_first_rollout_whose_pods_come_up_late_is_healthy_unless_a_post_hook_has_yet_to_run() {
    let mut world = short_of_one_pod(700);
    let pods = world.names(Kind::Pod);
    assert_eq!(world.wait(60).reason(Guarded), "Healthy");
    assert_eq!((world.sizes(), world.names(Kind::Pod)), (vec![0, 10], pods));

    let mut world = short_of_one_pod(700);
    world.set_policy(json!({"hooks": {"post": hook("Abort")}}));
    assert_eq!(world.wait(60).reason(Guarded), "Failed");
}

#[test]
fn the_release_after_a_first_one_that_serves_although_it_failed_takes_its_steps() {
    let mut world = short_of_one_pod(700);
    world.set_policy(canary()).set_image("shop:2").wait(60);
    assert_eq!(world.running_images(), "shop:1=7 shop:2=3");
    world.command(request::cancel).wait(60);
    assert_eq!(world.running_images(), "shop:1=10");
}

#[test]
fn a_revert_that_waits_for_approval_does_not_start_the_template_that_failed() {
    let mut world = World::with_deployment(json!({"replicas": 10}));
    let first_pods = |run: &'static str, count| {
        move |world: &mut World| {
            for pod in world.replicas(&world.holder(run)).iter().take(count) {
                world.set_ready(&pod.id.name, true);
            }
        }
    };
    world.set_policy(json!({})).wait_with(10, |_| ());
    world.wait_with(700, first_pods("web-1", 5));
    world.set_image("shop:2").wait_with(10, |_| ());
    let second = world.holder("web-2");
    world
        .wait_with(10, first_pods("web-2", 1))
        .make_unready(&second);
    assert_eq!(world.wait_with(700, |_| ()).sizes(), [10, 0]);

    world.set_cluster_policy(json!({"enforce": true, "steps": [{"pause": {}}]}));
    world.set_image("shop:1").wait_with(60, |_| ());
    assert!(world.revision("web-3").awaits_approval());
    assert_eq!(world.sizes(), [0, 0, 10]);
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
