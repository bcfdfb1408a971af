//! A policy's steps while the new revision or the old one has no pod that works.

use serde_json::Value;

use super::*;
use crate::api::{Outcome, Phase};
use crate::core::report::{StepState, StepsReport};
use crate::plan::{EventReason, Grace};
use crate::testing::fixtures::{errors_gate, routed};

fn phase(world: &World) -> Phase {
    world.revision("web-2").phase
}

/// Lets time pass while only the pods of these revisions become ready.
fn wait_for_only<'w>(world: &'w mut World, revisions: &[&str], seconds: i64) -> &'w mut World {
    world.wait_with(seconds, |world| {
        for revision in revisions {
            if world.has(revision) {
                world.make_ready(revision);
            }
        }
        world.answer_route("True");
    })
}

fn pause_at(weight: u8, duration: u32) -> Value {
    json!([{"setWeight": weight}, {"pause": {"duration": duration}}])
}

#[test]
fn new_pods_that_all_hang_fail_the_rollout_after_60_seconds_or_a_shorter_timeout() {
    for (policy, timeout, seconds) in [
        (json!({"steps": pause_at(100, 900)}), 600, 60),
        (json!({"steps": pause_at(100, 30)}), 600, 60),
        (json!({"steps": pause_at(25, 900)}), 20, 20),
        (json!({"steps": [{"setWeight": 25}, {"pause": {}}]}), 0, 60),
        (routed(pause_at(100, 900)), 600, 60),
    ] {
        let mut world = World::releasing(policy, rolling(json!({"timeoutSeconds": timeout})));
        world.wait(10).make_unready("web-2");
        wait_for_only(&mut world, &["web-1"], seconds - 1).restart();
        assert_eq!(phase(&world), Running);
        assert_eq!(phase(wait_for_only(&mut world, &["web-1"], 1)), Failed);
        let why = format!("no new pod has been ready for {seconds}s");
        assert_says(&world.revision("web-2").reason, &why);
        assert_eq!(wait_for_only(&mut world, &["web-1"], 60).sizes(), [4, 0]);
    }
}

#[test]
fn pods_that_recover_in_time_fail_nothing_and_only_then_does_the_pause_end() {
    let mut world = World::releasing(json!({"steps": pause_at(25, 100)}), json!({}));
    for _ in 0..2 {
        wait_for_only(world.wait(5).make_unready("web-2"), &["web-1"], 59);
    }
    assert_says(&world.status().message, "no new pod is available");
    assert_eq!(phase(world.wait(0)), Complete);
}

#[test]
fn the_replacement_of_an_evicted_canary_has_the_whole_timeout_to_start() {
    let evicted = || {
        let mut world = World::releasing(json!({"steps": pause_at(25, 30)}), json!({}));
        world.wait(10).delete("web-2-pod0", Grace::Usual);
        assert_eq!(
            phase(wait_for_only(world.sync("web-2"), &["web-1"], 599)),
            Running
        );
        world
    };
    assert_eq!(phase(evicted().wait(0)), Complete);
    assert_eq!(phase(wait_for_only(&mut evicted(), &["web-1"], 1)), Failed);
}

#[test]
fn an_outage_of_both_revisions_neither_fails_the_release_nor_lets_it_out() {
    let mut world = World::releasing(json!({"steps": pause_at(25, 3600)}), json!({}));
    world.wait(10).make_unready("web-1").make_unready("web-2");
    wait_for_only(&mut world, &[], 1000);
    wait_for_only(&mut world, &["web-2"], 59);
    assert_eq!(
        (phase(world.wait(100)), world.sizes()),
        (Running, vec![3, 1])
    );
}

fn crashed(times: u32) -> Value {
    let mut container = kubelet::crash_looping("main", 42);
    container["restartCount"] = json!(times);
    kubelet::pod("Running", [container])
}

#[test]
fn a_canary_that_crashes_at_every_start_fails_after_two_minutes_if_the_old_revision_serves() {
    let crashing = |policy: Value, restarts| {
        let mut world = World::under(policy, json!({}));
        wait_for_only(world.set_image("shop:2"), &[], 3).patch("web-2-pod0", crashed(restarts));
        world
    };
    let canary = json!({"steps": [{"setWeight": 25}, {"pause": {}}]});
    for policy in [canary.clone(), json!({})] {
        let mut world = crashing(policy, 3);
        assert_eq!(phase(wait_for_only(&mut world, &[], 116)), Running);
        let failed = wait_for_only(&mut world, &[], 1).revision("web-2");
        assert_eq!(failed.attempt.outcome, Some(Outcome::GateFailed));
        assert_says(&failed.reason, "restarted 3 times and is not available");
        assert_says(&failed.reason, "exited with code 42");
        assert!(failed.attempt.spec_at_fault);
    }
    assert_eq!(
        phase(wait_for_only(&mut crashing(canary.clone(), 2), &[], 500)),
        Running
    );
    let mut world = crashing(canary, 3);
    assert_eq!(
        phase(wait_for_only(world.make_unready("web-1"), &[], 500)),
        Running
    );
}

/// The serving pods stopped being ready so many seconds before `web-2` began its steps.
fn in_outage(policy: Value, seconds: i64) -> World {
    let mut world = World::under(policy, json!({}));
    wait_for_only(world.wait(100).make_unready("web-1"), &[], seconds - 2);
    wait_for_only(world.set_image("shop:2"), &["web-2"], 2);
    world
}

#[test]
fn in_an_outage_a_release_skips_its_weights_pauses_and_analyses() {
    let steps = json!([
        {"setWeight": 25}, {"pause": {"duration": "1h"}}, {"setWeight": 50}, {"analysis": {}},
    ]);
    for mut policy in [json!({"steps": steps}), routed(steps)] {
        policy["gates"] = json!([errors_gate()]);
        let mut world = in_outage(policy, 60);
        assert_eq!(wait_for_only(&mut world, &["web-2"], 30).sizes(), [0, 4]);
        assert_eq!(phase(&world), Complete);
        assert_says(world.events(EventReason::StepsSkipped)[0], "is down");
        let report = StepsReport::of(&world.revision("web-2")).unwrap();
        assert!(
            report.steps[..4]
                .iter()
                .all(|it| it.state == StepState::Skipped)
        );
    }
}

#[test]
fn an_outage_that_begins_during_a_pause_ends_it_once_the_canary_has_outlasted_it_by_60_seconds() {
    let mut world = World::releasing(json!({"steps": pause_at(25, 3600)}), json!({}));
    world.wait(100).make_unready("web-1");
    assert_eq!(phase(wait_for_only(&mut world, &["web-2"], 59)), Running);
    assert_eq!(phase(wait_for_only(&mut world, &["web-2"], 1)), Complete);
}

#[test]
fn in_an_outage_an_approval_still_holds_and_says_that_the_application_is_down() {
    let steps = json!([
        {"setWeight": 10}, {"setWeight": 25}, {"pause": {"duration": "1h"}}, {"pause": {}},
        {"setWeight": 50}, {"pause": {"duration": "1h"}},
    ]);
    let mut world = in_outage(json!({ "steps": steps }), 60);
    assert_eq!(
        wait_for_only(&mut world, &["web-2"], 1000).status().message,
        "web-2 waits for approval at step 4 of 7, with weight 25%; the application is down, \
         as web-1 has no available pod, and only web-2 answers"
    );
    assert_eq!(
        phase(wait_for_only(world.promote(), &["web-2"], 0)),
        Complete
    );
}

#[test]
fn old_pods_that_are_only_starting_are_no_outage_but_ones_that_crash_are() {
    for (crashes, expected) in [(false, Running), (true, Complete)] {
        let policy = json!({"steps": pause_at(25, 3600)});
        let mut world = World::under(policy, json!({"replicas": 0}));
        wait_for_only(world.scale("web", 1), &[], 0);
        if crashes {
            world.patch("web-1-pod0", crashed(1));
        }
        assert_eq!(
            phase(wait_for_only(world.set_image("shop:2"), &["web-2"], 300)),
            expected
        );
    }
}
