//! Sizes between rollouts, and the automatic rollback.

use super::*;

/// `web-1` was good, and `web-2` failed with these many ready pods in each.
fn failed_at(spec: Value, old: u32, new: u32) -> World {
    let mut world = World::new(spec);
    world.add_revision(Complete, old).add_revision(Failed, new);
    world
}

#[test]
fn the_active_revision_follows_the_configs_size_under_every_strategy() {
    let custom = json!({"strategy": {"type": "Custom", "customParams": {"image": "mine"}}});
    for spec in [rolling(json!({})), recreate(json!({})), custom] {
        let mut world = settled(spec);
        for size in [9, 2, 0, 3] {
            world.scale("web", size).reconcile();
            assert_eq!(world.sizes(), [size]);
        }
        let events = world.events(EventReason::RevisionScaled);
        assert_eq!(
            events[0],
            r#"Scaled replication controller "web-1" from 4 to 9"#
        );
    }
}

#[test]
fn a_paused_config_still_scales() {
    let mut world = settled(json!({}));
    world
        .edit_spec(json!({"paused": true, "replicas": 2}))
        .set_image("shop:2")
        .reconcile();
    assert_eq!(world.sizes(), [2]);
}

#[test]
fn a_cache_that_has_missed_a_whole_rollout_does_not_bring_the_old_revision_back() {
    let mut world = settled(json!({}));
    world.lag("web-1").lag("web-2").set_image("shop:2");
    world.add_revision(Complete, 4);
    world.scale("web-1", 0).sync("web-1").reap();
    world
        .edit_spec(json!({"paused": true, "replicas": 5}))
        .reconcile();
    assert_eq!(world.sizes(), [0, 5]);
}

#[test]
fn a_cache_that_has_missed_a_pruned_revision_does_not_bring_the_old_one_back() {
    let mut world = settled(json!({}));
    world.lag("web-1").lag("web-2").lag("web-3");
    world.set_image("shop:2").add_revision(Complete, 0);
    world.set_image("shop:3").add_revision(Complete, 4);
    world.scale("web-1", 0).sync("web-1").reap().remove("web-2");
    world.patch("web", json!({"status": {"latestVersion": 3}}));
    world
        .edit_spec(json!({"paused": true, "replicas": 5}))
        .reconcile();
    assert_eq!(world.sizes(), [0, 5]);
}

#[test]
fn scaling_up_a_settled_config_lists_nothing() {
    let mut world = settled(json!({}));
    world.scale("web", 9).clear_record().reconcile();
    assert_eq!(
        world.requests(),
        ["read web-2", "scale web-1 to 9", "set status", "set status"]
    );
}

#[test]
fn a_rolling_rollback_drops_unready_pods_at_once() {
    let mut world = failed_at(json!({}), 3, 2);
    world.make_unready("web-2").reconcile();
    assert_eq!(world.sizes(), [3, 0]);
    world.sync_all().reconcile();
    assert_eq!(world.sizes(), [4, 0]);
}

#[test]
fn a_rolling_rollback_keeps_its_bounds() {
    let mut world = failed_at(rolling(json!({"maxSurge": 1})), 0, 4);
    let rounds = [(); 8].map(|()| {
        world.reconcile();
        world.sync_all().make_ready("web-1").sizes()
    });
    assert_eq!(
        rounds,
        [
            [1, 4],
            [1, 3],
            [2, 3],
            [2, 2],
            [3, 2],
            [3, 1],
            [4, 1],
            [4, 0]
        ]
    );
}

#[test]
fn a_rollback_does_not_count_on_old_pods_that_only_the_cache_still_has() {
    let mut world = failed_at(json!({"replicas": 1}), 1, 1);
    world
        .lag("web-1")
        .scale("web-1", 0)
        .sync("web-1")
        .reconcile();
    assert_eq!(world.sizes(), [1, 1]);
}

#[test]
fn a_recreate_rollback_starts_nothing_until_the_failed_pods_are_gone() {
    let mut world = failed_at(recreate(json!({})), 0, 4);
    world.reconcile();
    world.sync_all().reconcile();
    assert_eq!(world.sizes(), [0, 0]);
    world.reap().reconcile();
    assert_eq!(world.sizes(), [4, 0]);
}

#[test]
fn a_recreate_rollback_looks_for_pods_that_the_cache_has_missed() {
    let mut world = failed_at(recreate(json!({})), 0, 0);
    world
        .lag("web-2-pod0")
        .scale("web-2", 1)
        .sync("web-2")
        .scale("web-2", 0)
        .sync("web-2")
        .reconcile();
    assert!(world.requests().contains(&"read app pods".to_owned()));
    assert_eq!(world.sizes(), [0, 0]);
}

#[test]
fn the_rollback_goes_to_the_newest_complete_revision() {
    let mut world = World::new(json!({}));
    world
        .add_revision(Complete, 0)
        .add_revision(Complete, 0)
        .add_revision(Failed, 0)
        .reconcile();
    assert_eq!(world.sizes(), [0, 4, 0]);
}

#[test]
fn a_failed_first_rollout_ends_with_no_pods() {
    let mut world = World::new(json!({}));
    world.add_revision(Failed, 4).reconcile();
    assert_eq!(world.sizes(), [0]);
}

#[test]
fn nothing_is_scaled_while_a_deployer_may_still_act() {
    let mut world = World::running(json!({}));
    world.scale("web-1", 2).sync("web-1").reconcile();
    world.set_phase("web-1", Failed).roll();
    world.now = just_before(40);
    assert_eq!((world.reconcile(), world.sizes()), (Some(at(40)), vec![2]));
    world
        .patch("web-1-deploy", kubelet::failed("deployment", 143, ""))
        .reconcile();
    assert_eq!(world.sizes(), [0]);
}

#[test]
fn a_test_config_runs_pods_only_during_its_rollout() {
    for end in [Complete, Failed] {
        let mut world = World::new(json!({"test": true}));
        world
            .add_revision(Complete, 0)
            .add_revision(Running, 4)
            .reconcile();
        assert_eq!(
            (world.sizes(), world.revision("web-2").desired),
            (vec![0, 4], Some(4))
        );
        world.set_phase("web-2", end).reconcile();
        assert_eq!(world.sizes(), [0, 0]);
    }
}
