use serde_json::json;

use crate::api::Phase;
use crate::config::request::{Hooks, Request};
use crate::core::report::Outlook::*;
use crate::core::report::*;
use crate::testing::fixtures::{World, at, hook, kubelet, rolling};

fn report(world: &World, number: Option<u64>) -> Report {
    let (seen, config) = (world.seen(), world.config());
    of(&Request::of(&seen, &config).unwrap(), number, at(0)).unwrap()
}

fn settled() -> World {
    let mut world = World::serving(json!({}));
    world.reconcile();
    assert_eq!(report(&world, None).standing, Complete);
    world
}

#[test]
fn the_last_success_is_not_taken_for_that_of_a_new_spec() {
    let mut world = settled();
    world.set_image("shop:2");
    let unseen = report(&world, None);
    assert_eq!((unseen.standing, unseen.awaits_daemon), (Waiting, true));
    assert_eq!(
        (
            report(&world, Some(1)).standing,
            report(&world, Some(2)).standing
        ),
        (Complete, Waiting)
    );

    world.reconcile();
    assert_eq!(report(&world, None).standing, Progressing);
    // The config's watch is ahead of the revisions'.
    world.remove("web-2");
    assert_eq!(report(&world, None).standing, Waiting);
}

#[test]
fn a_rollout_that_gives_way_to_a_newer_one_is_not_the_answer() {
    let mut world = World::first_rollout(json!({}));
    world.reconcile();
    world.lag("web").annotate(
        "web-1",
        crate::api::keys::STATUS_REASON,
        crate::observed::Cancellation::Superseded.reason(),
    );
    world
        .annotate("web-1", crate::api::keys::CANCELLED, "true")
        .set_phase("web-1", Phase::Failed);
    assert_eq!(
        (
            report(&world, None).standing,
            report(&world, Some(1)).standing
        ),
        (Waiting, Cancelled)
    );
}

#[test]
fn a_refused_deployer_is_not_blamed_on_the_daemon_but_an_unnoticed_success_is() {
    let mut world = World::first_rollout(json!({}));
    world.reconcile();
    world.refuse("exceeded quota").roll();
    let refused = report(&world, None);
    assert!(!refused.awaits_daemon);
    assert_eq!(refused.rollout.unwrap().times_out_at, Some(at(601)));

    world.stop_refusing().at(10).roll();
    assert!(!report(&world, None).awaits_daemon);
    world.patch("web-1-deploy", kubelet::succeeded());
    assert!(report(&world, None).awaits_daemon);
}

#[test]
fn no_clock_runs_during_a_hook() {
    let mut world = World::running(rolling(
        json!({"pre": hook("Abort"), "post": hook("Abort")}),
    ));
    world.deploy();
    let rollout = report(&world, Some(1)).rollout.unwrap();
    assert_eq!(
        rollout
            .hooks
            .iter()
            .map(|hook| hook.state)
            .collect::<Vec<_>>(),
        [HookState::Running, HookState::Waiting]
    );
    assert_eq!(rollout.times_out_at, None);
}

#[test]
fn a_diagnosis_from_pods_that_the_reader_does_not_see_is_not_blamed_on_the_daemon() {
    let mut world = World::running(json!({}));
    let attempt = json!({"trouble": {"kind": "new pods/exit", "cause": "it exited"}});
    world.annotate("web-1", crate::api::keys::ATTEMPT, attempt.to_string());
    let held_up = report(&world, Some(1));
    assert!(!held_up.awaits_daemon);
    assert_eq!(held_up.rollout.unwrap().diagnosis.unwrap(), "it exited");
}

#[test]
fn a_complete_revision_whose_pods_crash_is_no_success() {
    let mut world = settled();
    world
        .set_image("shop:2")
        .add_revision(Phase::Complete, 4)
        .reconcile();
    assert_eq!(report(&world, None).standing, Complete);

    world.sync_all().make_unready("web-2").reconcile();
    assert_eq!(report(&world, None).standing, Progressing);
    world
        .patch(
            "web-2-pod0",
            kubelet::pod("Running", [kubelet::crash_looping("main", 3)]),
        )
        .reconcile();
    for number in [None, Some(2)] {
        let degraded = report(&world, number);
        assert_eq!(
            (degraded.standing, degraded.advice),
            (Degraded, vec![Advice::Undo])
        );
        assert_eq!(degraded.message, world.status().message);
    }
    assert_eq!(report(&world, Some(1)).standing, Complete);
}

#[test]
fn an_undo_is_not_advised_if_it_would_bring_the_same_template_back() {
    let mut world = settled();
    world.add_revision(Phase::Complete, 4).reconcile();
    world.sync_all().make_unready("web-2");
    world
        .patch(
            "web-2-pod0",
            kubelet::pod("Running", [kubelet::crash_looping("main", 3)]),
        )
        .reconcile();
    let degraded = report(&world, None);
    assert_eq!((degraded.standing, degraded.advice), (Degraded, vec![]));
}

#[test]
fn a_podless_rollout_that_takes_no_step_is_blamed_on_the_daemon() {
    let mut world = World::new(json!({"strategy": {"executor": "Controller"}}));
    world.reconcile();
    world.roll();
    world.sync_all().roll();
    world.reconcile();
    assert!(!report(&world, None).awaits_daemon);
    world.make_ready("web-1");
    assert!(report(&world, None).awaits_daemon);
}

#[test]
fn a_retry_is_not_advised_while_a_pause_would_refuse_it() {
    let mut world = World::updating(json!({}));
    world.set_phase("web-2", Phase::Failed).reconcile();
    assert_eq!(report(&world, None).advice, [Advice::Retry(Hooks::Run)]);
    world.edit_spec(json!({"paused": true})).reconcile();
    assert_eq!(report(&world, None).advice, [Advice::Resume]);
}

#[test]
fn a_paused_rollout_says_what_is_wrong_with_its_pods() {
    let mut world = World::updating(json!({"paused": true}));
    let attempt = json!({"trouble": {"kind": "new pods/refused", "cause": "exceeded quota"}});
    world
        .annotate("web-2", crate::api::keys::ATTEMPT, attempt.to_string())
        .reconcile();
    let paused = report(&world, None);
    assert_eq!(paused.standing, HeldBack);
    assert!(
        paused.message.ends_with("is paused: exceeded quota"),
        "{paused:?}"
    );
}

/// `web-2` has failed with this record of its attempt.
fn failed(attempt: serde_json::Value) -> World {
    let mut world = World::serving(rolling(json!({"pre": hook("Abort")})));
    world.set_image("shop:2").add_revision(Phase::Failed, 0);
    world
        .annotate("web-2", crate::api::keys::ATTEMPT, attempt.to_string())
        .reconcile();
    world
}

#[test]
fn the_advice_follows_from_how_the_rollout_ended() {
    use Advice::*;
    let retry = RetryOnceMended(Hooks::Run);
    for (outcome, is_spec_at_fault, expected) in [
        ("no_progress", true, vec![ReadLogs, MendTemplate, Undo]),
        ("no_progress", false, vec![ReadLogs, retry]),
        (
            "gate_failed",
            false,
            vec![ReadLogs, RevertOrFix, Undo, retry],
        ),
        (
            "hook_failed",
            false,
            vec![ReadLogs, retry, LatestOnceHookIsMended],
        ),
        ("hook_failed", true, vec![ReadLogs, LatestOnceHookIsMended]),
        ("deployer_not_created", false, vec![retry]),
        ("deployer_lost", false, vec![Retry(Hooks::Run)]),
        ("unrelated_pod", false, vec![Latest]),
        ("unreadable", false, vec![Latest]),
    ] {
        let world = failed(json!({"outcome": outcome, "configAtFault": is_spec_at_fault}));
        assert_eq!(report(&world, None).advice, expected, "{outcome}");
    }
}

#[test]
fn a_retry_is_not_advised_once_the_strategy_has_changed_but_is_after_a_scale() {
    for (edit, expected) in [
        (json!({"replicas": 9}), Advice::Retry(Hooks::Run)),
        (
            rolling(json!({"timeoutSeconds": 600})),
            Advice::Retry(Hooks::Run),
        ),
        (rolling(json!({"pre": null})), Advice::Latest),
        (
            json!({"strategy": {"executor": "Controller"}}),
            Advice::Latest,
        ),
    ] {
        let mut world = failed(json!({"outcome": "deployer_lost"}));
        world.edit_spec(edit.clone()).reconcile();
        assert_eq!(report(&world, None).advice, [expected], "{edit}");
    }
}

#[test]
fn nothing_is_advised_that_would_be_refused_or_would_act_on_another_revision() {
    let mut world = failed(json!({"outcome": "deployer_lost"}));
    world.add_revision(Phase::Running, 0);
    world
        .edit_spec(json!({"triggers": []}))
        .set_image("shop:3")
        .reconcile();
    assert_eq!(report(&world, Some(2)).advice, []);
    let held_back = report(&world, None);
    assert_eq!((held_back.standing, held_back.advice), (HeldBack, vec![]));
}
