//! A policy's steps without `traffic`, under both controllers.

use serde_json::{Value, json};

use crate::api::{ConditionKind, Outcome, Passes, Phase, WorkloadState, keys};
use crate::config::request::Rejected;
use crate::core::strategy::weights::share;
use crate::plan::EventReason;
use crate::testing::fixtures::{World, assert_says, hook, kubelet, recreate, rolling, routed};

fn canary() -> Value {
    json!({"steps": [{"setWeight": 25}, {"pause": {}}, {"setWeight": 50}, {"pause": {}}]})
}

fn step(world: &World) -> Option<u32> {
    world.status().policy?.step
}

#[test]
fn a_weight_is_the_nearest_share_with_a_pod_on_each_side() {
    for (weight, replicas, new, old) in [
        (10, 10, 1, 9),
        (14, 10, 1, 9),
        (15, 10, 2, 8),
        (1, 10, 1, 9),
        (99, 10, 9, 1),
        (50, 1, 1, 1),
        (0, 1, 0, 1),
        (100, 3, 3, 0),
        (50, 0, 0, 0),
        (99, u32::MAX, 4_252_017_622, 42_949_673),
    ] {
        let split = share(weight, replicas);
        assert_eq!(
            (split.new, split.old),
            (new, old),
            "{weight}% of {replicas}"
        );
    }
}

#[test]
fn a_manual_pause_is_paused_and_reconciling_and_never_times_out() {
    let mut world = World::releasing(canary(), rolling(json!({"timeoutSeconds": 10})));
    assert!(!world.has("web-2-deploy"));
    assert_eq!(world.wait(100_000).sizes(), [3, 1]);
    let status = world.status();
    assert_eq!(status.state, Some(WorkloadState::Paused));
    assert_eq!(
        status.message,
        "web-2 waits for approval at step 2 of 5, with weight 25%"
    );
    assert!(status.is_true(ConditionKind::Reconciling));
    assert!(status.condition(ConditionKind::Stalled).is_none());

    world.promote().wait_with(9, |_| {});
    assert_eq!(world.wait(0).sizes(), [2, 2]);
    assert_eq!(world.promote().wait(0).sizes(), [0, 4]);
    assert_eq!(
        (world.status().state, step(&world)),
        (Some(WorkloadState::Healthy), None)
    );
    assert_eq!(world.events(EventReason::AwaitingApproval).len(), 2);
    assert_eq!(world.events(EventReason::StepStarted).len(), 3);
}

#[test]
fn a_timed_pause_outlasts_a_restart_and_a_promotion_ends_it_early() {
    let steps = json!({"steps": [{"pause": {"duration": "1m30s"}}, {"pause": {"duration": 600}}]});
    let mut world = World::releasing(steps, json!({}));
    assert_eq!(step(world.wait(50).restart().wait(39)), Some(1));
    assert_eq!(step(world.wait(1)), Some(2));
    assert_eq!(world.promote().wait(0).sizes(), [0, 4]);
}

#[test]
fn one_replica_has_two_pods_at_a_step_and_an_autoscaler_sees_one() {
    let mut spec = rolling(json!({"maxSurge": 0, "maxUnavailable": 1}));
    spec["replicas"] = json!(1);
    let mut world = World::releasing(canary(), spec);
    assert_eq!((world.sizes(), step(&world)), (vec![1, 1], Some(2)));
    assert_eq!(
        world.status().selector,
        "deployment=web-1,deploymentconfig=web"
    );
    for (replicas, sizes) in [(8, [6, 2]), (2, [1, 1]), (0, [0, 0]), (20, [15, 5])] {
        assert_eq!(
            world
                .edit_spec(json!({"replicas": replicas}))
                .wait(0)
                .sizes(),
            sizes
        );
        assert_eq!(world.status().selector, "app=web");
    }
}

#[test]
fn a_promotion_passes_only_the_pause_that_it_saw() {
    let mut world = World::releasing(canary(), json!({}));
    world.promote();
    assert_eq!(world.try_promote(None).unwrap().action, None);
    world.wait_with(0, |_| {});
    assert_eq!(
        (step(&world), world.try_promote(None).unwrap().action),
        (Some(3), None)
    );
    assert!(matches!(
        world.try_promote(Some(Passes::Step(4))),
        Err(Rejected::NothingToPromote(_))
    ));
    world.wait(0);
    assert_eq!(
        world.try_promote(Some(Passes::Step(2))).unwrap().action,
        None
    );
    assert_eq!(step(world.wait(100)), Some(4));

    // The approval of step 2 is still on the revision.
    world.cancel("web-2").wait(0).retry("web-2").wait(100);
    assert_eq!(step(&world), Some(2));
}

#[test]
fn a_full_promotion_skips_the_steps_and_still_waits_for_the_pods() {
    let mut world = World::releasing(canary(), json!({}));
    world.try_promote(Some(Passes::AllSteps)).unwrap();
    world.wait_with(100, |_| {});
    assert_eq!(
        (world.revision("web-2").phase, step(&world)),
        (Phase::Running, Some(5))
    );
    assert_eq!(world.wait(0).revision("web-2").phase, Phase::Complete);
}

#[test]
fn a_paused_config_gets_no_further_even_when_promoted() {
    let mut world = World::releasing(canary(), json!({}));
    world
        .edit_spec(json!({"paused": true, "replicas": 8}))
        .wait(0)
        .promote()
        .wait(100);
    assert_eq!((world.sizes(), step(&world)), (vec![6, 2], Some(2)));
    assert_eq!(
        world.edit_spec(json!({"paused": false})).wait(0).sizes(),
        [4, 4]
    );
}

#[test]
fn a_hook_step_runs_once_between_the_strategys_hooks_and_its_failure_rolls_back() {
    let policy =
        json!({"steps": [{"setWeight": 50}, {"hook": hook("Ignore")}, {"hook": hook("Abort")}]});
    let mut world = World::releasing(policy, rolling(json!({"pre": hook("Abort")})));
    assert_eq!(world.sizes(), [4, 0]);
    world.patch("web-2-hook-pre", kubelet::succeeded()).wait(0);
    assert_eq!(
        world.edit_spec(json!({"replicas": 6})).wait(0).sizes(),
        [3, 3]
    );
    world.remove("web-2-hook-step-2").restart().wait(0);
    assert!(!world.has("web-2-hook-step-2"));
    world
        .patch("web-2-hook-step-3", kubelet::failed("lifecycle", 7, ""))
        .wait(0);
    assert_says(
        &world.revision("web-2").reason,
        "step-3 hook: \"lifecycle\" exited with code 7",
    );
    assert_eq!(world.sizes(), [6, 0]);
}

#[test]
fn the_policy_that_counts_is_the_one_two_seconds_after_the_change() {
    let mut world = World::under(json!({}), json!({}));
    world.set_image("shop:2").wait(1);
    assert_eq!(world.sizes(), [4]);
    assert_eq!(world.set_policy(canary()).wait(1).sizes(), [3, 1]);
    assert_eq!(world.set_policy(json!({})).wait(100).sizes(), [3, 1]);
}

#[test]
fn a_policy_that_cannot_be_used_holds_the_revision_back_and_says_why() {
    let mut unknown_container = hook("Abort");
    unknown_container["execNewPod"]["containerName"] = json!("other");
    let mut huge = hook("Abort");
    huge["execNewPod"]["command"] = json!(["x".repeat(30_000)]);
    for (policy, spec, why) in [
        (canary(), recreate(json!({})), "need the Rolling strategy"),
        (
            canary(),
            json!({"strategy": {"customParams": {}}}),
            "without customParams",
        ),
        (json!({"steps": [{}]}), json!({}), "exactly one of"),
        (
            json!({"steps": [{"setWeight": 50}, {"setWeight": 5}]}),
            json!({}),
            "may not be lower",
        ),
        (
            json!({"steps": [{"hook": unknown_container}]}),
            json!({}),
            "the hook in step 1 names",
        ),
        (
            json!({"steps": [{"hook": huge}]}),
            json!({}),
            "the limit is 24 KiB",
        ),
    ] {
        let world = World::releasing(policy, spec);
        assert_eq!(
            (world.sizes(), world.status().state),
            (vec![4], Some(WorkloadState::Blocked))
        );
        assert_says(&world.status().message, why);
    }
}

#[test]
fn a_policy_holds_back_a_rollout_that_something_else_would_run() {
    let mut world = World::under(canary(), json!({}));
    world
        .annotate("web", keys::NO_DEPLOYER, "true")
        .set_image("shop:2")
        .wait(5);
    assert_eq!(world.sizes(), [4]);
    assert_says(
        &world.status().message,
        "leaves the rollout to something else",
    );
}

#[test]
fn a_missing_policy_is_waited_for_and_is_stalled_only_after_a_while() {
    let mut world = World::serving(json!({}));
    world
        .annotate("web", keys::POLICY, "careful")
        .set_image("shop:2")
        .wait(2);
    assert_eq!(world.status().state, Some(WorkloadState::Progressing));
    assert_eq!(
        world.wait(1).status().message,
        "the RolloutPolicy \"careful\" does not exist; create it, or correct the annotation"
    );
    assert!(world.status().is_true(ConditionKind::Reconciling));
    assert!(world.wait(31).status().is_true(ConditionKind::Stalled));

    // It goes again after the revision has been made.
    world.set_policy(canary()).reconcile();
    world.remove("policy/careful").wait(100);
    assert_eq!(world.sizes(), [4, 0]);
    assert_says(&world.status().message, "does not exist");
    assert_eq!(world.set_policy(canary()).wait(0).sizes(), [3, 1]);
}

#[test]
fn the_steps_are_skipped_where_there_is_nothing_to_guard_and_run_after_latest() {
    let skipped = |world: &mut World| {
        assert_eq!(world.wait(0).status().state, Some(WorkloadState::Healthy));
        world.events(EventReason::StepsSkipped).concat()
    };
    assert_says(
        &skipped(World::new(json!({})).set_policy(canary())),
        "no revision serves yet",
    );
    let mut test = World::under(canary(), json!({"test": true}));
    assert_says(&skipped(test.set_image("shop:2").wait(2)), "runs no pods");
    let mut world = World::releasing(canary(), json!({}));
    assert_says(
        &skipped(world.set_image("shop:1")),
        "returns to the template that serves",
    );

    let undo = |world: &mut World, to: u64, image: &str| {
        let uid = world.revisions().pop().unwrap().id.uid.0.clone();
        let undo = json!({"of": uid, "to": to}).to_string();
        world
            .clear_record()
            .annotate("web", keys::UNDONE, uid)
            .annotate("web", keys::UNDO, undo);
        world.set_image(image);
    };
    // Revision 2 never completed.
    undo(&mut world, 2, "shop:2");
    assert!(world.wait(3).revision("web-4").awaits_approval());
    world.try_promote(Some(Passes::AllSteps)).unwrap();
    undo(world.wait(0), 3, "shop:1");
    assert_says(&skipped(&mut world), "it is an undo");

    for number in [6, 7] {
        world
            .patch("web", json!({"status": {"latestVersion": number}}))
            .wait(3);
        let name = format!("web-{number}");
        assert!(world.revision(&name).awaits_approval());
        world.cancel(&name).wait(0);
    }
}

#[test]
fn a_canary_whose_old_revision_is_deleted_takes_all_the_pods_and_still_waits() {
    for policy in [canary(), routed(canary()["steps"].take())] {
        let mut world = World::releasing(policy, json!({}));
        assert_eq!(world.remove("web-1").wait(0).sizes(), [4]);
        assert_says(&world.status().message, "step 2 of 5, with weight 100%");
        assert_eq!(
            (world.promote().wait(0).sizes(), step(&world)),
            (vec![4], Some(4))
        );
        assert_eq!(
            world.promote().wait(60).status().state,
            Some(WorkloadState::Healthy)
        );
    }
}

#[test]
fn a_newer_revision_falls_back_on_the_last_complete_one() {
    let policy =
        json!({"steps": [{"setWeight": 25}, {"pause": {}}, {"setWeight": 100}, {"pause": {}}]});
    let mut world = World::releasing(policy, json!({}));
    assert_eq!(world.promote().wait(0).sizes(), [0, 4]);
    assert_eq!(world.set_image("shop:3").wait(3).sizes(), [3, 0, 1]);
}

#[test]
fn restarts_fail_a_rollout_only_after_the_pod_has_been_available() {
    let restarted = |count: u32| {
        let mut container = kubelet::after_exit(9, kubelet::started("main"));
        container["restartCount"] = json!(count);
        container["ready"] = json!(true);
        kubelet::pod("Running", [container])
    };
    let mut world = World::under(canary(), json!({}));
    world
        .keep_failure_logs()
        .set_image("shop:2")
        .wait_with(3, |_| {});
    world
        .patch("web-2-pod0", restarted(5))
        .wait_with(0, |_| {})
        .wait(0);
    world
        .restart()
        .patch("web-2-pod0", restarted(7))
        .patch("web-1-pod0", restarted(50))
        .wait(0);
    assert_eq!(step(&world), Some(2));

    world
        .clear_record()
        .patch("web-2-pod0", restarted(8))
        .wait(0);
    let revision = world.revision("web-2");
    assert_eq!(revision.attempt.outcome, Some(Outcome::GateFailed));
    assert_eq!(
        revision.reason,
        "at step 2 of 5, the pod \"web-2-pod0\" restarted 3 times after it was available: \
         \"main\" exited with code 9 (image: shop:2)"
    );
    assert_says(
        &world.requests().concat(),
        "keep the previous log of web-2-pod0/main",
    );
    assert_eq!(world.sizes(), [4, 0]);
}
