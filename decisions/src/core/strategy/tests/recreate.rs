//! The steps of Recreate.

use super::*;

#[test]
fn old_pods_stop_then_one_new_pod_is_checked_then_the_rest_start() {
    let mut world = World::updating(recreate(json!({})));
    assert_eq!(world.finish(), Exit::Done);
    assert_eq!(world.resizes(), ["web-1 to 0", "web-2 to 1", "web-2 to 4"]);
}

#[test]
fn a_first_rollout_checks_no_single_pod() {
    let mut world = World::running(recreate(json!({})));
    assert_eq!(world.finish(), Exit::Done);
    assert_eq!(world.resizes(), ["web-1 to 4"]);
}

#[test]
fn a_config_of_no_replicas_starts_no_pod() {
    let mut world = World::updating(merged(recreate(json!({})), json!({"replicas": 0})));
    assert_eq!(world.finish(), Exit::Done);
    assert!(world.resizes().is_empty());
}

#[test]
fn a_broken_revision_never_gets_a_second_pod() {
    let mut world = World::updating(recreate(json!({})));
    world.deploy_until_stuck();
    world.reap().deploy_until_stuck();
    assert_eq!(
        world.at(600).deploy(),
        gives_up("no progress for 600s: 0 of 4 new pods are available")
    );
    assert_eq!(world.sizes(), [0, 1]);
}

#[test]
fn a_terminating_pod_is_waited_for_and_an_evicted_one_is_not() {
    let mut world = World::updating(recreate(json!({})));
    world
        .patch("web-1-pod0", kubelet::evicted())
        .deploy_until_stuck();
    world.at(20).deploy_until_stuck();
    assert_eq!(world.sizes(), [0, 0]);

    world.reap().deploy();
    assert!(world.has("web-1-pod0"));
    assert_eq!(world.sizes(), [0, 1]);
}

#[test]
fn an_old_pod_that_will_not_stop_fails_the_rollout_instead_of_overlapping() {
    let mut world = World::updating(recreate(json!({"timeoutSeconds": 100})));
    world.deploy_until_stuck();
    assert_eq!(world.at(1).deploy(), waits_until(101));
    assert_eq!(
        world.at(101).deploy(),
        gives_up(r#"no progress for 100s: the old pod "web-1-pod0" has not stopped"#)
    );
    assert_eq!(world.sizes(), [0, 0]);
}

#[test]
fn an_old_pod_that_the_cache_has_missed_is_found_before_a_new_one_starts() {
    let mut world = World::new(recreate(json!({})));
    world
        .lag("web-1-pod0")
        .add_revision(Complete, 1)
        .add_revision(Running, 0)
        .deploy_until_stuck();
    assert!(world.requests().contains(&"read app pods".to_owned()));
    assert_eq!(world.sizes(), [0, 0]);
}

#[test]
fn each_hook_runs_at_its_place() {
    let mut world = World::updating(recreate(
        json!({"pre": hook("Abort"), "mid": hook("Abort"), "post": hook("Abort")}),
    ));
    world.deploy_until_stuck();
    assert_eq!(world.sizes(), [4, 0]);

    world
        .patch("web-2-hook-pre", kubelet::succeeded())
        .deploy_until_stuck();
    assert!(!world.has("web-2-hook-mid"));
    world.reap().deploy_until_stuck();
    assert_eq!(world.sizes(), [0, 0]);

    world
        .patch("web-2-hook-mid", kubelet::succeeded())
        .deploy_until_stuck();
    world.make_ready("web-2").deploy_until_stuck();
    assert!(!world.has("web-2-hook-post"));
    assert_eq!(world.make_ready("web-2").deploy(), waits_for_hook());
    assert_eq!(
        world
            .patch("web-2-hook-post", kubelet::succeeded())
            .deploy(),
        Next::Exit(Exit::Done)
    );
}

#[test]
fn new_pods_left_by_an_earlier_attempt_stop_before_the_mid_hook() {
    let mut world = World::new(recreate(json!({"mid": hook("Abort")})));
    world.add_revision(Running, 2).deploy_until_stuck();
    assert_eq!(
        (world.sizes(), world.has("web-1-hook-mid")),
        (vec![0], false)
    );
    world.reap().deploy();
    assert!(world.has("web-1-hook-mid"));
}

#[test]
fn a_resize_takes_effect_during_the_rollout() {
    for size in [0, 1, 9] {
        let mut world = World::updating(recreate(json!({})));
        world.deploy_until_stuck();
        world.reap().deploy_until_stuck();
        assert_eq!(
            change(&mut world, json!({ "replicas": size })).finish(),
            Exit::Done
        );
        assert_eq!(world.sizes(), [0, size]);
    }
}

#[test]
fn the_pods_of_a_deleted_revision_are_waited_for_too() {
    let mut world = World::updating(recreate(json!({})));
    world.remove("web-1").deploy();
    assert_eq!(world.sizes(), [0]);
}
