//! The timeout without progress, and what stops its clock.

use super::*;

const STUCK: &str = "no progress for 60s: 0 of 4 new pods are available";

/// Four new pods were created at second 0, and none is ready.
fn stuck() -> World {
    let mut world = World::running(rolling(json!({"timeoutSeconds": 60})));
    assert_eq!(world.deploy_until_stuck(), waits_until(60));
    world.clear_record();
    world
}

#[test]
fn the_timeout_is_never_early_survives_a_restart_and_rests_on_a_live_read() {
    let mut world = stuck();
    world.restart().now = just_before(60);
    assert_eq!(world.deploy(), waits_until(60));
    assert_eq!(world.at(60).deploy(), gives_up(STUCK));
    assert_eq!(world.requests(), ["read revisions"]);
}

#[test]
fn success_that_the_cache_has_missed_outranks_the_timeout() {
    assert_eq!(
        stuck().lag("web-1").make_ready("web-1").at(60).deploy(),
        Next::Exit(Exit::Done)
    );
}

#[test]
fn each_pod_that_turns_available_restarts_the_clock() {
    let mut world = stuck();
    assert_eq!(
        world
            .at(50)
            .set_ready("web-1-pod0", true)
            .deploy_until_stuck(),
        waits_until(110)
    );
    assert_eq!(
        world
            .at(100)
            .set_ready("web-1-pod1", true)
            .deploy_until_stuck(),
        waits_until(160)
    );
}

#[test]
fn a_flapping_pod_does_not_keep_the_rollout_alive() {
    let mut world = stuck();
    for (second, ready) in [(10, true), (20, false), (30, true), (40, false)] {
        assert_eq!(
            world
                .at(second)
                .set_ready("web-1-pod0", ready)
                .deploy_until_stuck(),
            waits_until(70)
        );
    }
    assert_eq!(world.at(70).deploy(), gives_up(STUCK));
}

#[test]
fn an_autoscaler_does_not_keep_the_rollout_alive() {
    let mut world = stuck();
    for (second, replicas) in [(10, 5), (30, 6), (50, 9)] {
        let next = change(world.at(second), json!({"replicas": replicas})).deploy_until_stuck();
        assert_eq!((next, world.sizes()), (waits_until(60), vec![replicas]));
    }
    assert_eq!(
        world.at(60).deploy(),
        gives_up("no progress for 60s: 0 of 9 new pods are available")
    );
}

#[test]
fn progress_within_one_second_is_one_write() {
    let mut world = stuck();
    for pod in ["web-1-pod0", "web-1-pod1", "web-1-pod2"] {
        assert_eq!(
            world.set_ready(pod, true).deploy_until_stuck(),
            waits_until(1)
        );
    }
    assert_eq!(world.at(1).deploy(), waits_until(61));
    assert_eq!(world.requests(), ["edit web-1"]);
}

#[test]
fn a_timeout_of_zero_waits_for_ever() {
    for strategy in [rolling, recreate] {
        let mut world = World::running(strategy(json!({"timeoutSeconds": 0})));
        world.deploy_until_stuck();
        assert_eq!(world.at(1_000_000).deploy(), waits());
    }
}

#[test]
fn a_pause_stops_the_clock() {
    let mut world = stuck();
    assert_eq!(
        change(world.at(40), json!({"paused": true})).deploy(),
        waits()
    );
    assert_eq!(world.at(500).restart().deploy(), waits());
    assert_eq!(
        change(world.at(1000), json!({"paused": false})).deploy(),
        waits_until(1020)
    );
}

#[test]
fn a_pause_holds_the_sizes_until_it_ends() {
    let mut world = World::updating(json!({}));
    world.deploy_until_stuck();
    change(&mut world, json!({"paused": true}))
        .make_ready("web-2")
        .deploy_until_stuck();
    assert_eq!(world.sizes(), [3, 2]);
    assert_eq!(
        change(&mut world, json!({"paused": false})).finish(),
        Exit::Done
    );
}

#[test]
fn time_in_a_hook_does_not_count() {
    let mut world = World::running(rolling(json!({"timeoutSeconds": 60, "pre": hook("Abort")})));
    world.deploy();
    assert_eq!(world.at(500).deploy(), waits_for_hook());
    assert_eq!(
        world
            .patch("web-1-hook-pre", kubelet::succeeded())
            .deploy_until_stuck(),
        waits_until(560)
    );
}

#[test]
fn an_update_period_longer_than_the_timeout_fails_nothing() {
    let mut world = World::updating(rolling(
        json!({"timeoutSeconds": 5, "updatePeriodSeconds": 20}),
    ));
    let exit = (0..300).find_map(|second| {
        match world.at(second).sync_all().make_ready("web-2").deploy() {
            Next::Exit(exit) => Some(exit),
            Next::Do(_) => None,
        }
    });
    assert_eq!(exit, Some(Exit::Done));
}

#[test]
fn scaling_to_zero_fails_a_rollout_whose_pods_crash_and_completes_one_whose_pods_are_starting() {
    for strategy in [rolling, recreate] {
        for (crashes, phase) in [(true, Failed), (false, Complete)] {
            let podless = json!({"strategy": {"executor": "Controller"}});
            let mut world = World::updating(merged(strategy(json!({})), podless));
            let settle = |world: &mut World| {
                for _ in 0..5 {
                    world.sync_all().reap().roll();
                }
            };
            settle(&mut world);
            if crashes {
                let crashing = kubelet::pod("Running", [kubelet::crash_looping("main", 42)]);
                world.patch("web-2-pod0", crashing).roll();
            }
            settle(change(&mut world, json!({"replicas": 0})));
            let revision = world.revision("web-2");
            assert_eq!(
                (revision.phase, revision.reason.contains("code 42")),
                (phase, crashes)
            );
        }
    }
}
