use chrono::DateTime;
use serde_json::{Value, json};

use crate::api::{Outcome, Phase, Time, WorkloadState, keys};
use crate::core::request::{self, Hooks};
use crate::core::{freeze, order};
use crate::observed::{Kind, Object, PeerName};
use crate::plan::EventReason;
use crate::testing::fixtures::{
    DATABASE, SETTINGS, World, assert_says, at, controls, entry, merged,
};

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
    for mut world in both(&canary()) {
        world
            .set_image("shop:2")
            .wait(5)
            .promote()
            .wait(5)
            .set_policy(frozen(canary()));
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
    for mut world in both(&canary()) {
        world
            .set_image("shop:2")
            .wait(5)
            .promote()
            .wait(5)
            .set_image("shop:1")
            .wait(5);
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
fn in_a_freeze_a_rotated_secret_and_a_reverted_config_map_go_out_and_an_edited_one_waits() {
    let mut world = World::tracking(json!({}));
    world.set_content(SETTINGS, "better").wait(10);
    world.set_policy(frozen(
        json!({"track": {"configMaps": ["*"], "secrets": ["*"]}}),
    ));
    assert_eq!(
        world.set_content(DATABASE, "MTEx").wait(10).sizes(),
        [0, 0, 4]
    );
    assert_eq!(
        world.set_content(SETTINGS, "good").wait(10).sizes(),
        [0, 0, 0, 4]
    );

    world
        .set_content(SETTINGS, "best")
        .set_content(DATABASE, "MjIy")
        .wait(10);
    assert_eq!(world.sizes(), [0, 0, 0, 4]);
    assert_stands(
        &world,
        WorkloadState::Paused,
        "the rotated Secret database waits too",
    );
    assert_eq!(
        world.set_content(SETTINGS, "good").wait(10).sizes(),
        [0, 0, 0, 0, 4]
    );
}

#[test]
fn a_rotated_secret_goes_out_past_a_waiting_restart_and_with_the_canary_that_is_under_way() {
    let tracking = |policy| {
        merged(
            json!({"track": {"configMaps": ["*"], "secrets": ["*"]}}),
            policy,
        )
    };
    let mut world = World::tracking(frozen(json!({})));
    assert_eq!(world.revisions().len(), 0);
    world
        .set_policy(tracking(json!({})))
        .wait(10)
        .set_policy(tracking(frozen(json!({}))));
    assert_eq!(world.roll_out_latest().wait(10).sizes(), [4]);
    assert_eq!(world.set_content(DATABASE, "MTEx").wait(10).sizes(), [0, 4]);

    world
        .set_policy(tracking(canary()))
        .change_image("shop:2")
        .wait(10);
    world.set_policy(tracking(frozen(canary())));
    assert_eq!(
        world.set_content(DATABASE, "MjIy").wait(10).sizes(),
        [0, 3, 0, 1]
    );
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

#[test]
fn a_schedule_follows_its_time_zone_and_a_duration_is_elapsed_time() {
    let weekend =
        json!([{"schedule": "0 16 * * FRI", "duration": "64h", "timeZone": "Europe/Berlin"}]);
    let night = json!([{"schedule": "30 2 * * *", "duration": "1h", "timeZone": "Europe/Berlin"}]);
    // In 2027, Berlin's clocks go forward on 28 March, and back on 31 October.
    for (freezes, now, until) in [
        (&weekend, "2027-01-15T14:59:59.9Z", None),
        (
            &weekend,
            "2027-01-15T15:00:00.2Z",
            Some("Mon 2027-01-18 08:00 CET"),
        ),
        (
            &weekend,
            "2027-01-18T06:59:59.9Z",
            Some("Mon 2027-01-18 08:00 CET"),
        ),
        (&weekend, "2027-01-18T07:00:00Z", None),
        (
            &weekend,
            "2027-03-28T12:00:00Z",
            Some("Mon 2027-03-29 09:00 CEST"),
        ),
        (
            &weekend,
            "2027-04-02T14:00:00Z",
            Some("Mon 2027-04-05 08:00 CEST"),
        ),
        (
            &weekend,
            "2027-10-31T12:00:00Z",
            Some("Mon 2027-11-01 07:00 CET"),
        ),
        (
            &night,
            "2027-03-28T01:10:00Z",
            Some("Sun 2027-03-28 04:00 CEST"),
        ),
        (
            &night,
            "2027-10-31T01:10:00Z",
            Some("Sun 2027-10-31 02:30 CET"),
        ),
        (&night, "2027-10-31T01:40:00Z", None),
    ] {
        let expected = until.map(|it| format!("releases are frozen until {it}"));
        assert_eq!(hold_at(freezes.clone(), now), expected, "at {now}");
    }
}

#[test]
fn freezes_that_follow_one_another_count_as_one() {
    let days = json!([
        {"schedule": "0 0 * * sat,SUN", "duration": "1d", "reason": "weekend"},
        {"from": "2027-01-18T00:00:00Z", "until": "2027-01-18T12:00:00+01:00", "reason": "audit"},
    ]);
    assert_says(
        &hold_at(days, "2027-01-16T09:00:00Z").unwrap(),
        "until Mon 2027-01-18 11:00 UTC (weekend, then audit)",
    );
    let always = json!([{"schedule": "* * * * *", "duration": "1h"}]);
    assert_says(
        &hold_at(always, "2027-01-16T09:00:00Z").unwrap(),
        "one freeze follows another",
    );
}

#[test]
fn each_fault_of_a_freeze_is_named() {
    let at = |schedule: &str| json!({"schedule": schedule, "duration": "1h"});
    for (freeze, words) in [
        (json!({}), "needs either schedule and duration"),
        (json!({"schedule": "0 0 * * *"}), "needs either"),
        (
            json!({"until": "2027-01-01T00:00:00Z", "timeZone": "UTC"}),
            "needs either",
        ),
        (at("0 24 * * *"), "such as 0 16 * * FRI"),
        (at("0 16 * * FRI-MON"), "a range has to go upwards"),
        (at("0 0 0 * * *"), "such as 0 16 * * FRI"),
        (at("0 20-4 * * *"), "the schedule \"0 20-4 * * *\" is wrong"),
        (merged(at("0 0 * * *"), json!({"duration": 0})), "end later"),
        (
            merged(at("0 0 * * *"), json!({"timeZone": "Europe/Berln"})),
            "Europe/Berln",
        ),
        (json!({"until": "Monday"}), "is no time"),
        (
            json!({"from": "2027-01-02T00:00:00Z", "until": "2027-01-01T00:00:00Z"}),
            "end later",
        ),
    ] {
        assert_says(
            &hold_at(json!([freeze]), "2020-01-01T12:00:00Z").unwrap(),
            words,
        );
    }
}

#[test]
fn a_release_waits_for_an_edit_of_its_peer_that_comes_seconds_later() {
    let plain = World::serving(json!({"strategy": {"executor": "Controller"}}));
    for mut world in both(&json!({})).into_iter().chain([plain]) {
        come_after(set_backend(&mut world, rolled_out(1)), "deployment/backend").wait(10);
        assert_eq!(world.set_image("shop:2").wait(4).sizes(), [4]);
        world.patch(BACKEND, json!({"spec": {"minReadySeconds": 1}}));
        assert_eq!(world.wait(3600).sizes(), [4]);
        assert_stands(
            &world,
            WorkloadState::Progressing,
            "deployment/backend, which is not Healthy yet",
        );
        assert_eq!(
            set_backend(&mut world, rolled_out(2)).wait(1).sizes(),
            [0, 4]
        );
    }
}

#[test]
fn a_peer_that_is_missing_has_failed_or_closes_a_circle_is_named() {
    for mut world in both(&json!({})) {
        come_after(&mut world, "backend")
            .set_image("shop:2")
            .wait(10);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            r#""backend" is neither deployment/NAME nor dc/NAME"#,
        );
        come_after(&mut world, " deploy/backend, ").wait(10);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            "deployment/backend, which does not exist",
        );

        let failed =
            json!({"conditions": [condition("Progressing", "False", "ProgressDeadlineExceeded")]});
        set_backend(&mut world, merged(rolled_out(1), failed)).wait(1);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            "deployment/backend, which is Failed",
        );
        assert_eq!(world.edit_spec(json!({"replicas": 5})).wait(1).sizes(), [5]);
        assert_eq!(standing(&world).0, WorkloadState::Blocked);

        let own = PeerName {
            kind: world.revision("web-1").workload_kind,
            name: "web".to_owned(),
        };
        set_backend(&mut world, rolled_out(1))
            .annotate(BACKEND, keys::AFTER, own.to_string())
            .wait(10);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            &format!("{own} after deployment/backend after {own}"),
        );
        assert_eq!(
            world.annotate(BACKEND, keys::AFTER, ()).wait(1).sizes(),
            [0, 5]
        );
    }
}

#[test]
fn a_guarded_peer_is_healthy_only_at_its_current_spec() {
    let (healthy, failed) = (
        condition("Guarded", "True", "Healthy"),
        condition("Guarded", "True", "Failed"),
    );
    let fence =
        |generation: u8| condition("StatusFenced", "True", &format!("Generation{generation}"));
    for (status, state) in [
        (json!({"conditions": [healthy]}), WorkloadState::Healthy),
        (
            json!({"conditions": [healthy], "observedGeneration": 1}),
            WorkloadState::Progressing,
        ),
        (
            json!({"conditions": [healthy], "updatedReplicas": 0}),
            WorkloadState::Progressing,
        ),
        (
            json!({"conditions": [failed, fence(2)], "observedGeneration": 1}),
            WorkloadState::Failed,
        ),
        (
            json!({"conditions": [failed, fence(1)]}),
            WorkloadState::Progressing,
        ),
    ] {
        let backend = json!({
            "metadata": {"name": "backend", "generation": 2},
            "spec": {"replicas": 1},
            "status": merged(rolled_out(2), status.clone()),
        });
        let Object::Peer(peer) = entry(Kind::PeerDeployment, &backend).unwrap().object else {
            unreachable!()
        };
        assert_eq!(peer.state, state, "{status}");
    }
}

#[test]
fn a_chain_has_a_limit_and_a_diamond_is_no_circle() {
    let names = |text: &str| PeerName::list(text).unwrap();
    let own = &names("dc/own")[0];
    let diamond = |it: &PeerName| (it.name != "base").then(|| names("dc/base"));
    assert_eq!(
        order::all_earlier(own, &names("dc/left,dc/right"), diamond),
        Ok(names("dc/left,dc/right,dc/base"))
    );

    let chain =
        |length| move |it: &PeerName| (it.name.len() < length).then(|| names(&format!("{it}a")));
    assert_eq!(
        order::all_earlier(own, &names("dc/a"), chain(8))
            .unwrap()
            .len(),
        8
    );
    assert_says(
        &order::all_earlier(own, &names("dc/a"), chain(9)).unwrap_err(),
        "more than 8 in a row",
    );
    assert_says(
        &PeerName::list(&"dc/a,".repeat(11)).unwrap_err(),
        "more than 10",
    );
}
