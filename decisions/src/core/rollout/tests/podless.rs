//! Rollouts that the daemon runs itself.

use serde_json::Value;

use super::*;

fn podless(spec: Value) -> World {
    World::first_rollout(merged(
        spec,
        json!({"strategy": {"executor": "Controller"}}),
    ))
}

#[test]
fn new_goes_straight_to_running_and_no_pod_is_made() {
    let mut world = podless(json!({}));
    world.roll();
    assert_eq!(
        world.requests(),
        ["move web-1 to Running", "scale web-1 to 4"]
    );
    world.sync_all().make_ready("web-1").roll();
    assert_eq!(
        (phase(&world), outcomes(&world)),
        (Complete, vec![Outcome::Complete])
    );
    assert_eq!(
        world.events_on(Kind::Revision, EventReason::RevisionScaled),
        ["Scaling web-1 to 4"]
    );
}

#[test]
fn custom_params_always_get_a_pod() {
    let mut world =
        podless(json!({"strategy": {"customParams": {"environment": [{"name": "A"}]}}}));
    world.roll();
    assert!(world.has(DEPLOYER));
}

#[test]
fn a_later_change_of_executor_does_not_reach_the_revision() {
    let mut world = podless(json!({}));
    world
        .edit_spec(json!({"strategy": {"executor": "Pod"}}))
        .reconcile();
    world.roll();
    assert_eq!((phase(&world), world.has(DEPLOYER)), (Running, false));
}

#[test]
fn it_fails_when_its_progress_times_out() {
    let mut world = podless(rolling(json!({"timeoutSeconds": 30})));
    world.roll();
    assert_eq!(world.sync_all().roll(), Some(at(30)));
    world.restart().at(30).roll();
    assert_failed(
        &world,
        Outcome::NoProgress,
        "no progress for 30s: 0 of 4 new pods are available",
    );
}

#[test]
fn a_new_leader_follows_a_hook_and_never_makes_it_again() {
    let mut world = podless(rolling(json!({"pre": hook("Abort")})));
    world.roll();
    world.restart().roll();
    assert_eq!(phase(&world), Running);
    world.remove(HOOK).roll();
    assert_failed(
        &world,
        Outcome::HookFailed,
        r#"pre hook: its pod "web-1-hook-pre" is gone, and left no outcome"#,
    );
}

#[test]
fn a_cancel_waits_for_the_hook_to_stop() {
    let mut world = podless(rolling(json!({"pre": hook("Abort")})));
    world.roll();
    world.cancel("web-1").roll();
    assert_eq!((phase(&world), world.is_terminating(HOOK)), (Running, true));
    world.remove(HOOK).roll();
    assert_failed(&world, Outcome::Cancelled, "cancelled by the user");
}

#[test]
fn old_pods_that_the_cache_has_missed_count_against_the_surge() {
    let spec = merged(
        rolling(json!({"maxSurge": 0, "maxUnavailable": 1})),
        json!({"strategy": {"executor": "Controller"}}),
    );
    let mut world = World::updating(spec);
    world.scale("web-1", 3).sync("web-1").lag("web-1");
    world
        .scale("web-1", 4)
        .sync("web-1")
        .make_ready("web-1")
        .roll();
    assert_eq!(world.sizes(), [3, 0]);
}

#[test]
fn a_failed_revision_keeps_serving_while_only_the_cache_still_has_the_old_pods() {
    let mut world = World::serving(json!({"replicas": 1, "strategy": {"executor": "Controller"}}));
    world
        .add_revision(Failed, 1)
        .lag("web-1")
        .scale("web-1", 0)
        .sync("web-1");
    world.add_revision(Running, 0).roll();
    assert_eq!(world.sizes(), [0, 1, 1]);
}

#[test]
fn the_old_revision_is_read_before_the_new_one_grows_but_not_before_it_shrinks() {
    let spec = merged(
        rolling(json!({"maxSurge": 0, "maxUnavailable": 1})),
        json!({"strategy": {"executor": "Controller"}}),
    );
    let mut world = World::updating(spec);
    world.roll();
    assert_eq!(
        world.requests(),
        ["read web-2", "scale web-1 to 3", "edit web-2"]
    );
    world.clear_record().sync_all().roll();
    assert_eq!(world.requests(), ["read web-1", "scale web-2 to 1"]);
}
