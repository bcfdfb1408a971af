//! A first release has nothing to go back to, so it keeps its pods when it runs out of time.

use super::*;
use crate::testing::fixtures::merged;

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
    for (replicas, in_canary) in [(10, [0, 7, 3]), (20, [0, 15, 5])] {
        let mut world = short_of_one_pod(700);
        world.set_policy(canary()).set_image("shop:2");
        assert_eq!(
            world
                .edit_spec(json!({"replicas": replicas}))
                .wait(60)
                .sizes(),
            in_canary
        );
        assert_eq!(
            world.command(request::cancel).wait(60).sizes(),
            [0, replicas, 0]
        );
    }
}

/// Half of the pods of a first rollout turn ready, and it runs out of time.
fn half_up() -> World {
    let mut world = World::with_deployment(json!({"replicas": 10}));
    world.set_policy(canary()).wait_with(10, |_| ());
    set_ready(&mut world, "web-1", 5).wait_with(700, |_| ());
    world
}

fn set_ready<'a>(world: &'a mut World, run: &str, count: usize) -> &'a mut World {
    for pod in world.replicas(&world.holder(run)).iter().take(count) {
        world.set_ready(&pod.id.name, true);
    }
    world
}

#[test]
fn pods_that_come_up_after_a_second_release_has_failed_do_not_let_that_one_in() {
    let mut world = half_up();
    world.set_image("shop:2").wait_with(700, |_| ());
    assert_eq!(world.wait(600).sizes(), [0, 0, 10]);
    assert_eq!(
        (world.running_images(), outlook(&world)),
        ("shop:1=10".into(), Outlook::Failed)
    );

    let now = world.now;
    world.command(|it| it.roll_out(Hooks::Run, now)).wait(60);
    assert_eq!(world.running_images(), "shop:1=7 shop:2=3");
}

#[test]
fn pods_that_come_up_while_a_release_waits_for_approval_get_it_its_steps() {
    let mut world = half_up();
    world.set_cluster_policy(merged(canary(), json!({"enforce": true})));
    world.set_image("shop:2").wait_with(60, |_| ());
    assert!(world.revision("web-2").awaits_approval());
    assert_eq!(world.wait(60).running_images(), "shop:1=7 shop:2=3");
}

#[test]
fn a_revert_that_waits_for_approval_does_not_start_the_template_that_failed() {
    let mut world = half_up();
    world.set_image("shop:2").wait_with(10, |_| ());
    let second = world.holder("web-2");
    set_ready(&mut world, "web-2", 1)
        .wait_with(10, |_| ())
        .make_unready(&second);
    assert_eq!(world.wait_with(700, |_| ()).sizes(), [10, 0]);

    world.set_cluster_policy(json!({"enforce": true, "steps": [{"pause": {}}]}));
    world.set_image("shop:1").wait_with(60, |_| ());
    assert!(world.revision("web-3").awaits_approval());
    assert_eq!(world.sizes(), [0, 0, 10]);
    for (replicas, size) in [(12, 12), (0, 0), (10, 0)] {
        world.edit_spec(json!({"replicas": replicas}));
        assert_eq!(world.wait_with(60, |_| ()).sizes(), [0, 0, size]);
    }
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
fn a_retry_that_waits_for_approval_gets_no_more_pods_than_it_was_left_with() {
    let mut world = half_up();
    world.set_image("shop:2").wait_with(10, |_| ());
    set_ready(&mut world, "web-2", 2).wait_with(10, |_| ());
    let left = world.command(request::cancel).wait_with(60, |_| ()).sizes();
    assert_eq!(left, [10, 2]);

    world.set_cluster_policy(json!({"enforce": true, "steps": [{"pause": {}}]}));
    world
        .command(|it| request::retry(it, Hooks::Run))
        .wait_with(60, |_| ());
    assert!(world.revision("web-2").awaits_approval());
    assert_eq!(world.sizes(), left);
}

#[test]
fn pods_that_come_up_late_do_not_bring_back_a_restart_that_was_cancelled() {
    let mut world = half_up();
    world.restart_pods().wait_with(10, |_| ());
    world.command(request::cancel).wait_with(10, |_| ());
    assert_eq!(world.wait(600).sizes(), [10, 0]);
    assert_eq!(
        world.set_image("shop:2").wait(60).running_images(),
        "shop:1=7 shop:2=3"
    );
}
