//! When a revision that has been rolled out is Degraded, and when it is not.

use super::*;
use crate::api::WorkloadState::{Degraded, Healthy, Progressing};

fn one_replica() -> World {
    settled(json!({"replicas": 1}))
}

/// The one pod is not ready, and its container has this status.
fn unready(world: &mut World, container: Value) -> &mut World {
    world
        .make_unready("web-1")
        .patch("web-1-pod0", kubelet::pod("Running", [container]))
}

fn crash_looping() -> World {
    let mut world = one_replica();
    unready(world.at(60), kubelet::crash_looping("main", 3)).reconcile();
    world
}

#[test]
fn a_crash_loop_is_degraded_at_once_is_told_once_and_rolls_nothing_back() {
    let mut world = crash_looping();
    world.at(600).reconcile();
    assert_eq!(state(&world), Degraded);
    assert_says(&world.status().message, "code 3");
    assert_eq!(world.status().fault, "exit/main/3");
    assert!(world.status().is_true(ConditionKind::Stalled));
    assert_eq!(world.events(EventReason::Degraded).len(), 1);
    assert_eq!(world.requests(), ["set status"]);
}

#[test]
fn a_moment_of_readiness_between_crashes_is_no_recovery() {
    let mut world = crash_looping();
    assert_eq!(world.at(70).make_ready("web-1").reconcile(), Some(at(80)));
    assert_eq!(state(&world), Degraded);
    unready(world.at(72), kubelet::crash_looping("main", 3)).reconcile();
    world.at(90).make_ready("web-1").reconcile();
    world.at(99).reconcile();
    assert_eq!(state(&world), Degraded);

    world.at(100).reconcile();
    assert_eq!(
        (state(&world), world.status().fault.as_str()),
        (Healthy, "")
    );
    assert_eq!(world.events(EventReason::Degraded).len(), 1);
    assert_eq!(world.events(EventReason::Recovered).len(), 1);
}

#[test]
fn one_restart_is_not_degraded() {
    let mut world = one_replica();
    unready(world.at(60), kubelet::exited("main", 3)).reconcile();
    assert_eq!(state(&world), Progressing);
    unready(
        world.at(61),
        kubelet::after_exit(3, kubelet::started("main")),
    )
    .reconcile();
    assert_eq!(state(&world), Progressing);
    world.at(65).make_ready("web-1").reconcile();
    assert_eq!(state(&world), Healthy);
    assert!(world.notices().is_empty());
}

#[test]
fn a_scale_up_or_an_eviction_is_not_degraded_however_long_the_pods_take_to_start() {
    let scenes: [fn(&mut World) -> &mut World; 2] = [
        |world| world.edit_spec(json!({"replicas": 10})),
        |world| {
            world
                .make_unready("web-1")
                .patch("web-1-pod0", kubelet::evicted())
        },
    ];
    for scene in scenes {
        let mut world = one_replica();
        scene(world.at(60)).reconcile();
        world.sync("web-1").reconcile();
        world.at(500).reconcile();
        assert_eq!(state(&world), Progressing);
        world.make_ready("web-1").reconcile();
        assert_eq!(state(&world), Healthy);
        assert!(world.events(EventReason::Degraded).is_empty());
    }
}

#[test]
fn a_fault_that_may_pass_is_degraded_after_30_seconds() {
    let mut world = one_replica();
    let cannot_pull = kubelet::waiting("main", "ImagePullBackOff", "not found");
    assert_eq!(unready(world.at(60), cannot_pull).reconcile(), Some(at(90)));
    world.at(89).reconcile();
    assert_eq!(state(&world), Progressing);
    assert_says(&world.status().message, "not found");
    world.at(90).reconcile();
    assert_eq!(state(&world), Degraded);
}

#[test]
fn time_at_zero_replicas_is_healthy_and_does_not_count_as_trouble() {
    let mut world = settled(json!({"replicas": 0}));
    assert_eq!(state(&world), Healthy);
    world.at(600).edit_spec(json!({"replicas": 1})).reconcile();
    world
        .sync("web-1")
        .patch("web-1-pod0", kubelet::unschedulable("no room"))
        .reconcile();
    assert_eq!(state(&world), Progressing);
    world.at(630).reconcile();
    assert_eq!(state(&world), Degraded);
}

#[test]
fn one_crash_loop_among_enough_available_pods_is_healthy() {
    let mut world = settled(json!({}));
    world.set_ready("web-1-pod0", false).sync("web-1");
    world.patch(
        "web-1-pod0",
        kubelet::pod("Running", [kubelet::crash_looping("main", 3)]),
    );
    world.at(600).reconcile();
    assert_eq!(state(&world), Healthy);
}

#[test]
fn a_new_daemon_keeps_the_verdict_and_a_new_revision_does_not_inherit_it() {
    let mut world = crash_looping();
    world.restart().at(70).make_ready("web-1").reconcile();
    assert_eq!(state(&world), Degraded);
    world.set_image("shop:2").reconcile();
    assert_eq!(
        (state(&world), world.status().fault.as_str()),
        (Progressing, "")
    );
}

#[test]
fn an_init_container_with_a_name_like_a_hooks_step_is_diagnosed() {
    let mut world = one_replica();
    world
        .make_unready("web-1")
        .inject("web-1-pod0", "initContainers", "step-migrate");
    let statuses = [kubelet::crash_looping("step-migrate", 4)];
    world.patch(
        "web-1-pod0",
        json!({
            "status": {"phase": "Pending", "initContainerStatuses": statuses},
        }),
    );
    world.reconcile();
    assert_eq!(
        (state(&world), world.status().fault.as_str()),
        (Degraded, "exit/step-migrate/4")
    );
}
