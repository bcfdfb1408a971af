mod peers;
mod rotation;
mod schedules;

use chrono::DateTime;
use serde_json::{Value, json};

use crate::api::{Outcome, Phase, Template, Time, WorkloadState, keys};
use crate::core::request::{self, Hooks};
use crate::core::{freeze, order};
use crate::observed::{Kind, Object, PeerName};
use crate::plan::EventReason;
use crate::testing::fixtures::{World, assert_says, at, controls, entry, merged};

const BACKEND: &str = "peerdeployment/backend";

fn canary() -> Value {
    json!({"steps": [{"setWeight": 25}, {"pause": {}}]})
}

/// A world begins on Friday 2027-01-15 at 08:00 UTC, and this freeze lasts for its first two hours.
fn frozen(policy: Value) -> Value {
    merged(
        policy,
        json!({"freeze": [{"until": at(7200), "reason": "stocktaking"}]}),
    )
}

/// A config and a Deployment, of which `web-1` serves.
fn both(policy: &Value) -> [World; 2] {
    [
        World::under(policy.clone(), json!({})),
        World::guarded(policy.clone(), json!({})),
    ]
}

/// Of both kinds, with `shop:2` promoted and serving.
fn after_second_release() -> [World; 2] {
    both(&canary()).map(|mut world| {
        world.set_image("shop:2").wait(5).promote().wait(5);
        world
    })
}

fn standing(world: &World) -> (WorkloadState, String) {
    let seen = world.joined();
    let reported = seen.workload().unwrap().reported;
    (reported.state.unwrap(), reported.message.to_owned())
}

#[track_caller]
fn assert_stands(world: &World, state: WorkloadState, words: &str) {
    assert_says(&standing(world).1, words);
    assert_eq!(standing(world).0, state);
}

fn time(text: &str) -> Time {
    DateTime::parse_from_rfc3339(text).unwrap().to_utc()
}

fn hold_at(freezes: Value, now: &str) -> Option<String> {
    let seen = World::with_deployment(json!({}))
        .set_policy(json!({"freeze": freezes}))
        .seen();
    let workload = seen.workload().unwrap();
    freeze::hold(&seen, &workload, 1, Default::default(), time(now)).map(|it| it.message)
}

/// Gives the Deployment that `web` comes after this status, and creates it if need be.
fn set_backend(world: &mut World, status: Value) -> &mut World {
    if !world.has(BACKEND) {
        world.create(
            Kind::PeerDeployment,
            json!({"metadata": {"name": "backend"}, "spec": {"replicas": 1}}),
        );
    }
    world
        .patch(BACKEND, json!({"status": null}))
        .patch(BACKEND, json!({"status": status}))
}

fn rolled_out(generation: u64) -> Value {
    json!({"observedGeneration": generation, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1})
}

fn condition(kind: &str, status: &str, reason: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": at(0)})
}

fn come_after<'a>(world: &'a mut World, names: &str) -> &'a mut World {
    world.annotate(&world.workload(), keys::AFTER, names)
}

#[test]
fn a_freeze_holds_a_release_lets_scaling_go_on_and_ends_by_itself() {
    for mut world in both(&frozen(json!({}))) {
        world.set_image("shop:2").wait(600);
        let words = "releases are frozen until Fri 2027-01-15 10:00 UTC (stocktaking)";
        assert_stands(&world, WorkloadState::Paused, words);
        assert_eq!(world.events(EventReason::RolloutHeld), [words]);
        assert_eq!(
            world.edit_spec(json!({"replicas": 6})).wait(6599).sizes(),
            [6]
        );
        assert_eq!(world.wait(5).sizes(), [0, 6]);
    }
}

#[test]
fn a_rollout_under_way_outlasts_a_freeze_and_the_edit_that_waits_for_it() {
    for mut world in both(&canary()) {
        world
            .set_image("shop:2")
            .wait(5)
            .set_policy(frozen(canary()));
        assert_eq!(world.set_image("shop:3").wait(60).sizes(), [3, 1]);
        assert_stands(
            &world,
            WorkloadState::Paused,
            "meanwhile, web-2 waits for approval at step 2",
        );
        let step = Some(crate::api::Passes::Step(2));
        let approval = request::Approval {
            revision: Some(2),
            retries: None,
            passes: step,
        };
        assert_eq!(
            world
                .command(|it| request::promote(it, approval, None))
                .wait(60)
                .sizes(),
            [0, 4]
        );
    }
}

#[test]
fn a_revert_skips_the_steps_and_the_freeze_and_releasing_it_again_does_not() {
    for mut world in after_second_release() {
        world.set_policy(frozen(canary()));
        assert_eq!(world.set_image("shop:1").wait(5).sizes(), [0, 0, 4]);
        assert_says(
            world.events(EventReason::DeploymentCreated)[1],
            "undo to revision 1",
        );

        assert_eq!(world.set_image("shop:2").wait(60).sizes(), [0, 0, 4]);
        assert_eq!(world.wait(7200).sizes(), [0, 0, 3, 1]);
    }
}

#[test]
fn a_restart_after_a_revert_does_not_make_the_reverted_template_a_way_back() {
    for mut world in after_second_release() {
        world.set_image("shop:1").wait(5);
        let now = world.now;
        world
            .command(|it| it.roll_out(Hooks::Run, now))
            .wait(5)
            .promote()
            .wait(5);
        assert_eq!(world.set_image("shop:2").wait(60).sizes(), [0, 0, 0, 3, 1]);
    }
}

#[test]
fn a_manual_rollout_waits_for_a_freeze_and_a_retry_does_not_begin() {
    for mut world in both(&canary()) {
        world
            .set_image("shop:2")
            .wait(5)
            .command(request::cancel)
            .wait(5)
            .set_policy(frozen(canary()));
        world.command(|it| request::retry(it, Hooks::Run)).wait(5);
        let retried = world.revision("web-2");
        assert_eq!(
            (retried.phase, retried.attempt.outcome),
            (Phase::Failed, Some(Outcome::RetriedInFreeze))
        );

        let now = world.now;
        assert_eq!(
            world
                .command(|it| it.roll_out(Hooks::Run, now))
                .wait(60)
                .sizes(),
            [4, 0]
        );
        assert_eq!(world.wait(7200).sizes(), [3, 0, 1]);
    }
}

#[test]
fn the_status_tells_a_user_who_cannot_read_the_freeze_that_a_retry_has_to_wait() {
    let refusal_without_freeze = |world: &World| {
        let mut seen = world.joined();
        seen.policy = None;
        request::unless_frozen(&*controls(&seen), world.now).err()
    };
    for mut world in both(&canary()) {
        world
            .set_image("shop:2")
            .wait(5)
            .command(request::cancel)
            .wait(5);
        assert!(refusal_without_freeze(&world).is_none());
        world.set_policy(frozen(canary())).wait(1);
        assert_says(
            &refusal_without_freeze(&world).unwrap().to_string(),
            "a retry cannot begin, as releases are frozen until Fri",
        );
        assert!(refusal_without_freeze(world.wait(7200)).is_none());
    }
}

#[test]
fn an_undo_asks_which_way_is_meant_while_a_change_waits() {
    for mut world in both(&json!({})) {
        world
            .set_image("shop:2")
            .wait(5)
            .set_policy(frozen(json!({})));
        let second = world.seen().workload().unwrap().spec.template;
        world.set_image("shop:3").wait(5);
        let seen = world.joined();
        let why = request::undo_target(&*controls(&seen), None)
            .unwrap_err()
            .to_string();
        assert_says(
            &why,
            "--to-revision 2 to withdraw it and keep what serves, or --to-revision 1",
        );

        let template = world.revision("web-2").template;
        world
            .command(|it| it.undo(request::undo_target(it, Some(2))?, &second, Hooks::Run))
            .wait(5);
        assert_eq!(standing(&world).0, WorkloadState::Healthy);
        assert_eq!(world.revisions().last().unwrap().template, template);
        world.set_image("shop:1").wait(5);
        assert_eq!(
            world.revisions().last().unwrap().template,
            world.revision("web-1").template
        );
    }
}

#[test]
fn a_wrong_freeze_is_named_at_once_and_holds_a_release_but_no_revert() {
    for mut world in both(&json!({})) {
        world.set_image("shop:2").wait(5);
        world
            .set_policy(json!({"freeze": [{"schedule": "0 0 30 2 *", "duration": "1h"}]}))
            .wait(5);
        let words = "freeze[0]: its schedule names a day that does not exist";
        assert_says(world.events(EventReason::PolicyNotReady)[0], words);
        assert_eq!(world.set_image("shop:3").wait(60).sizes(), [0, 4]);
        assert_stands(&world, WorkloadState::Blocked, words);
        assert_eq!(world.set_image("shop:1").wait(5).sizes(), [0, 0, 4]);
    }
}

fn undo(world: &mut World, to: u64) -> &mut World {
    let template = world.json(&format!("web-{to}"));
    let template = template.pointer("/status/release/template").cloned();
    let template = template.map(|it| Template::of_deployment(it).0);
    match template {
        Some(template) => {
            world.command(|it| it.undo(request::undo_target(it, Some(to))?, &template, Hooks::Run))
        }
        None => {
            world.undo(Some(to));
            world
        }
    }
}

#[test]
fn an_undo_of_an_undo_is_a_release_with_its_steps_and_its_freeze() {
    for mut world in after_second_release() {
        world.set_policy(frozen(canary()));
        assert_eq!(undo(&mut world, 1).wait(60).sizes(), [0, 0, 4]);
        assert_eq!(undo(&mut world, 2).wait(60).sizes(), [0, 0, 4]);
        assert_eq!(world.wait(7200).sizes(), [0, 0, 3, 1]);
        undo(world.promote().wait(60), 3).wait(60);
        assert_eq!(
            world.sizes(),
            [0, 0, 0, 0, 4],
            "that release has a way back too"
        );
    }
}

#[test]
fn canaries_that_were_replaced_do_not_push_the_way_back_out_of_the_history() {
    for mut world in both(&canary()) {
        for build in 2..=14 {
            world.set_image(&format!("shop:{build}")).wait(10);
        }
        world.promote().wait(60).set_policy(frozen(canary()));
        assert_eq!(world.revisions().len(), 11);
        world.set_image("shop:1").wait(60);
        let latest = world.revisions().pop().unwrap();
        assert_eq!((latest.number, latest.phase), (15, Phase::Complete));
    }
}
