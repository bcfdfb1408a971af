//! The steps of a rolling update.

use super::*;

#[test]
fn a_first_rollout_goes_straight_to_full_size() {
    let mut world = World::running(json!({}));
    assert_eq!(world.finish(), Exit::Done);
    assert_eq!(world.resizes(), ["web-1 to 4"]);
}

#[test]
fn with_surge_alone_a_new_pod_is_available_before_an_old_one_goes() {
    let mut world = World::updating(merged(
        rolling(json!({"maxSurge": 1})),
        json!({"replicas": 2}),
    ));
    assert_eq!(world.finish(), Exit::Done);
    assert_eq!(
        world.resizes(),
        ["web-2 to 1", "web-1 to 1", "web-2 to 2", "web-1 to 0"]
    );
}

#[test]
fn with_no_surge_an_old_pod_goes_before_a_new_one_comes() {
    let mut world = World::updating(merged(
        rolling(json!({"maxUnavailable": 1})),
        json!({"replicas": 2}),
    ));
    assert_eq!(world.finish(), Exit::Done);
    assert_eq!(
        world.resizes(),
        ["web-1 to 1", "web-2 to 1", "web-1 to 0", "web-2 to 2"]
    );
}

#[test]
fn a_revision_that_never_turns_ready_goes_no_further_than_the_bounds() {
    let mut world = World::updating(json!({}));
    world.deploy_until_stuck();
    assert_eq!(world.sizes(), [3, 2]);
}

#[test]
fn a_broken_old_revision_does_not_block_its_fix() {
    let mut world = World::updating(rolling(json!({"maxSurge": 1})));
    assert_eq!(world.make_unready("web-1").finish(), Exit::Done);
    assert_eq!(world.sizes(), [0, 4]);
}

#[test]
fn a_pod_counts_only_after_min_ready_seconds() {
    let mut world = World::serving(json!({"replicas": 1}));
    world
        .edit_spec(json!({"minReadySeconds": 20}))
        .add_revision(Running, 0)
        .deploy_until_stuck();
    world.make_ready("web-2").at(19).deploy_until_stuck();
    assert_eq!(world.sizes(), [1, 1]);
    assert_eq!(world.at(20).deploy_until_stuck(), Next::Exit(Exit::Done));
}

#[test]
fn other_revisions_are_emptied_before_the_pre_hook() {
    let mut world = World::serving(rolling(json!({"pre": hook("Abort")})));
    world
        .add_revision(Failed, 1)
        .add_revision(Running, 0)
        .deploy();
    assert_eq!(
        world.requests(),
        [
            "read web-3",
            "scale web-2 to 0",
            "edit web-3",
            "create web-3-hook-pre"
        ]
    );
}

#[test]
fn the_post_hook_runs_once_every_new_pod_is_available_and_the_old_ones_are_gone() {
    let mut world = World::updating(rolling(json!({"post": hook("Abort"), "maxSurge": "100%"})));
    world.deploy_until_stuck();
    world.make_ready("web-2").deploy();
    assert!(!world.has("web-2-hook-post"));

    assert_eq!(world.sync_all().deploy(), waits_for_hook());
    assert_eq!(
        world
            .patch("web-2-hook-post", kubelet::succeeded())
            .deploy(),
        Next::Exit(Exit::Done)
    );
}

#[test]
fn a_resize_takes_effect_during_the_rollout() {
    for size in [0, 1, 9] {
        let mut world = World::updating(json!({}));
        world.deploy_until_stuck();
        assert_eq!(
            change(&mut world, json!({ "replicas": size })).finish(),
            Exit::Done
        );
        assert_eq!(world.sizes(), [0, size]);
    }
}

#[test]
fn an_update_period_separates_the_steps() {
    let mut world = World::updating(rolling(json!({"maxSurge": 1, "updatePeriodSeconds": 5})));
    world.deploy_until_stuck();
    world.make_ready("web-2").restart().now = just_before(5);
    assert_eq!(
        (world.deploy(), world.sizes()),
        (waits_until(5), vec![4, 1])
    );
    assert_eq!(
        (world.at(5).deploy_until_stuck(), world.sizes()),
        (waits_until(10), vec![3, 1])
    );
}

#[test]
fn a_rollout_with_nothing_to_scale_still_writes_once() {
    let mut world = World::running(json!({"replicas": 0}));
    assert_eq!(world.deploy(), Next::Exit(Exit::Done));
    assert_eq!(world.requests(), ["edit web-1"]);
}

#[test]
fn a_broken_old_revision_beside_a_failed_one_that_serves_does_not_block_its_fix() {
    let mut world = World::serving(json!({"replicas": 1}));
    world
        .make_unready("web-1")
        .add_revision(Failed, 1)
        .add_revision(Running, 0)
        .deploy_until_stuck();
    assert_eq!(world.sizes(), [0, 1, 1]);
    assert_eq!(world.finish(), Exit::Done);
}

#[test]
fn while_new_pods_fail_the_old_revision_keeps_the_floor_through_every_change_of_replicas() {
    let mut world = World::updating(json!({}));
    world.deploy_until_stuck();
    for (second, replicas, sizes) in [
        (5, 12, [9, 6]),
        (10, 2, [2, 2]),
        (15, 12, [9, 6]),
        (20, 1, [1, 1]),
        (25, 8, [6, 4]),
    ] {
        change(world.at(second), json!({"replicas": replicas})).deploy_until_stuck();
        world.make_ready("web-1").deploy_until_stuck();
        assert_eq!(world.sizes(), sizes, "at {replicas} replicas");
    }
    assert_eq!((world.finish(), world.sizes()), (Exit::Done, vec![0, 8]));
}
