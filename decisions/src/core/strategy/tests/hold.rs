//! `replicas` takes effect while a pause or a hook holds a rollout.

use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, prop_assert, prop_assert_eq, proptest};
use serde_json::Value;

use super::*;
use crate::testing::fixtures::seeded;

/// Scales the config, and lets the deployer and Kubernetes do all that they can about it. New pods
/// do not become ready. Returns the revisions' sizes.
fn scale(world: &mut World, replicas: u32) -> Vec<u32> {
    change(world, json!({"replicas": replicas})).deploy_until_stuck();
    world.make_ready("web-1").reap().deploy_until_stuck();
    world.sizes()
}

fn pause(world: &mut World) -> &mut World {
    change(world, json!({"paused": true})).deploy();
    world
}

/// Three old pods are available, and two new ones have started.
fn paused_midway() -> World {
    let mut world = World::updating(json!({}));
    world.deploy_until_stuck();
    pause(&mut world).make_ready("web-2");
    world
}

fn in_hook(strategy: fn(Value) -> Value, stage: &str) -> World {
    let mut world = World::updating(strategy(json!({stage: hook("Abort")})));
    while !world.has(&format!("web-2-hook-{stage}")) {
        world.deploy_until_stuck();
        world.make_ready("web-2").reap();
    }
    world
}

#[test]
fn a_paused_rollout_keeps_its_shares_however_often_it_is_scaled() {
    let mut world = paused_midway();
    for (replicas, sizes) in [
        (10, [6, 4]),
        (2, [1, 1]),
        (1, [1, 0]),
        (0, [0, 0]),
        (5, [3, 2]),
    ] {
        scale(world.restart(), replicas);
        world.make_ready("web-2").deploy_until_stuck();
        assert_eq!(world.sizes(), sizes, "at {replicas}");
    }
    scale(&mut world, 6);
    assert_eq!(
        change(&mut world, json!({"paused": false})).finish(),
        Exit::Done
    );
    assert_eq!(world.sizes(), [0, 6]);
}

#[test]
fn old_pods_stand_in_for_new_ones_that_are_not_available() {
    let mut world = paused_midway();
    assert_eq!(scale(world.make_unready("web-2"), 20), [15, 8]);
    world.make_ready("web-2").deploy_until_stuck();
    assert_eq!(world.sizes(), [12, 8]);
}

#[test]
fn an_autoscaler_whose_ratio_stays_below_one_does_not_run_away() {
    let mut world = paused_midway();
    for _ in 0..10 {
        let ready_pods: u32 = world.make_ready("web-2").sizes().iter().sum();
        scale(&mut world, (ready_pods * 85).div_ceil(100));
    }
    assert_eq!(world.sizes(), [3, 2]);
}

#[test]
fn one_edit_may_both_pause_and_scale() {
    let mut world = World::updating(json!({}));
    world.deploy_until_stuck();
    change(&mut world, json!({"paused": true, "replicas": 8})).deploy_until_stuck();
    assert_eq!(world.sizes(), [6, 3]);
}

#[test]
fn a_rollout_that_is_paused_before_its_first_step_scales_only_the_old_revision() {
    for strategy in [rolling, recreate] {
        let mut world = World::updating(strategy(json!({})));
        pause(&mut world);
        assert_eq!(scale(&mut world, 7), [7, 0]);
        assert_eq!(scale(&mut world, 2), [2, 0]);
    }
}

#[test]
fn a_first_rollout_that_is_paused_before_its_first_step_starts_no_pod() {
    for strategy in [rolling, recreate] {
        let mut world = World::running(strategy(json!({})));
        assert_eq!(scale(pause(&mut world), 7), [0]);
    }
}

#[test]
fn during_the_pre_hook_the_old_revision_follows_replicas() {
    for strategy in [rolling, recreate] {
        let mut world = in_hook(strategy, "pre");
        for replicas in [9, 0, 2] {
            assert_eq!(scale(world.restart(), replicas), [replicas, 0]);
        }
        assert_eq!(
            world.patch("web-2-hook-pre", kubelet::succeeded()).finish(),
            Exit::Done
        );
        assert_eq!(world.sizes(), [0, 2]);
    }
}

#[test]
fn replicas_that_change_with_the_template_do_not_wait_for_the_pre_hook() {
    let mut world = World::serving(rolling(json!({"pre": hook("Abort")})));
    world
        .edit_spec(json!({"replicas": 6}))
        .add_revision(Running, 0)
        .deploy_until_stuck();
    assert_eq!(world.sizes(), [6, 0]);
}

/// `web-2` replaced every pod of `web-1` and was then superseded. `web-3` is in its pre hook.
fn in_pre_hook_after_a_superseded_rollout(replicas: u32) -> World {
    let mut world = World::serving(rolling(json!({"pre": hook("Abort")})));
    world
        .scale("web-1", 0)
        .sync("web-1")
        .reap()
        .add_revision(Failed, 4);
    world
        .edit_spec(json!({"replicas": replicas}))
        .add_revision(Running, 0)
        .deploy_until_stuck();
    assert!(world.has("web-3-hook-pre"));
    world
}

#[test]
fn scaling_does_not_bring_back_a_revision_that_a_superseded_rollout_replaced() {
    let mut world = in_pre_hook_after_a_superseded_rollout(4);
    for replicas in [8, 2, 5] {
        scale(&mut world, replicas);
        world.make_ready("web-2").deploy_until_stuck();
        assert_eq!(world.sizes(), [0, replicas, 0]);
    }
    assert_eq!(
        world.patch("web-3-hook-pre", kubelet::succeeded()).finish(),
        Exit::Done
    );
    assert_eq!(world.sizes(), [0, 0, 5]);
}

#[test]
fn replicas_that_change_with_the_edit_that_supersedes_a_rollout_take_effect() {
    assert_eq!(in_pre_hook_after_a_superseded_rollout(6).sizes(), [0, 6, 0]);
}

#[test]
fn an_old_revision_that_had_no_pods_when_the_rollout_began_is_not_started() {
    let mut world = World::serving(recreate(json!({"pre": hook("Abort")})));
    world
        .scale("web-1", 0)
        .sync("web-1")
        .reap()
        .add_revision(Running, 0)
        .deploy();
    assert_eq!(scale(&mut world, 6), [0, 0]);
}

#[test]
fn a_config_that_is_scaled_up_from_zero_during_the_pre_hook_gets_old_pods() {
    let spec = merged(
        rolling(json!({"pre": hook("Abort")})),
        json!({"replicas": 0}),
    );
    let mut world = World::updating(spec.clone());
    world.deploy();
    assert_eq!(scale(&mut world, 3), [3, 0]);

    let mut world = World::updating(merged(spec, json!({"test": true})));
    world.deploy();
    assert_eq!(scale(&mut world, 3), [0, 0]);
}

#[test]
fn during_the_mid_hook_no_pod_starts() {
    assert_eq!(scale(&mut in_hook(recreate, "mid"), 9), [0, 0]);
}

#[test]
fn an_old_revision_that_recreate_has_stopped_is_not_started_again() {
    let mut world = World::updating(recreate(json!({})));
    world.deploy_until_stuck();
    assert_eq!(scale(pause(&mut world), 9), [0, 0]);
}

#[test]
fn recreates_first_pod_stays_alone_until_it_has_been_checked() {
    let mut world = World::updating(recreate(json!({})));
    world.deploy_until_stuck();
    world.reap().deploy_until_stuck();
    pause(&mut world);
    for (replicas, sizes) in [(9, [0, 1]), (0, [0, 0]), (4, [0, 1])] {
        assert_eq!(scale(&mut world, replicas), sizes, "at {replicas}");
    }
}

#[test]
fn during_the_post_hook_the_new_revision_follows_replicas_and_its_new_pods_are_waited_for() {
    for mut world in [in_hook(rolling, "post"), in_hook(recreate, "post")] {
        for replicas in [2, 0, 9] {
            assert_eq!(scale(&mut world, replicas), [0, replicas]);
        }
        world
            .patch("web-2-hook-post", kubelet::succeeded())
            .deploy();
        // Its new pods replace available ones, and so have the whole timeout.
        assert_eq!(world.at(1).deploy(), waits_until(601));
        assert_eq!(world.finish(), Exit::Done);
    }
}

#[test]
fn a_scale_down_keeps_available_new_pods_while_the_old_ones_are_not() {
    let mut world = World::updating(json!({"replicas": 8}));
    world.deploy_until_stuck();
    pause(&mut world).make_ready("web-2").make_unready("web-1");
    assert_eq!(world.sizes(), [6, 4]);
    change(&mut world, json!({"replicas": 4})).deploy_until_stuck();
    assert_eq!(world.sizes(), [3, 3]);
}

#[test]
fn scaling_during_a_pause_does_not_start_the_clock() {
    let mut world = paused_midway();
    scale(world.at(100), 8);
    assert_eq!(world.at(100_000).deploy(), waits());
}

#[test]
fn a_hold_writes_nothing_while_replicas_stays_the_same() {
    for (mut world, next) in [
        (paused_midway(), waits()),
        (in_hook(rolling, "pre"), waits_for_hook()),
        (in_hook(recreate, "post"), waits_for_hook()),
    ] {
        assert_eq!(world.clear_record().restart().at(50).deploy(), next);
        assert_eq!(world.requests(), [""; 0]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn a_paused_rollout_has_enough_pods_and_not_too_many_whatever_the_scaling(
        surge in 0..3_u32, unavailable in 0..3_u32, steps in 0..4_usize,
        start in 1..8_u32, scales in vec(0..12_u32, 1..4),
    ) {
        let bounds = rolling(json!({"maxSurge": surge, "maxUnavailable": unavailable}));
        let mut world = World::updating(merged(bounds, json!({"replicas": start})));
        for _ in 0..steps {
            world.deploy();
            world.sync_all().make_ready("web-2").reap();
        }
        let paused_at = pause(&mut world).sizes();
        for replicas in scales {
            scale(&mut world, replicas);
            world.make_ready("web-2").deploy_until_stuck();
            let (sizes, total) = (world.sizes(), world.sizes().iter().sum::<u32>());
            let bounds = world.config().spec.as_ref().unwrap().strategy.bounds(replicas);
            prop_assert!((bounds.floor..=bounds.ceiling).contains(&total), "{sizes:?} {bounds:?}");
            prop_assert!(paused_at[1] > 0 || sizes[1] == 0, "the rollout began: {sizes:?}");
        }
        prop_assert_eq!(change(&mut world, json!({"paused": false})).finish(), Exit::Done);
    }
}
