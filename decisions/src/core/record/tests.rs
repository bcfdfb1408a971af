//! The timeline and the notifications, for both kinds of workload.

use serde_json::{Value, json};

use crate::api::{Note, NotedRequest, Passes, Signature, Topic};
use crate::core::request::{self, Hooks};
use crate::observed::Kind;
use crate::plan::EventReason;
use crate::testing::fixtures::{World, assert_says, at, errors_gate};

fn worlds(policy: Value) -> [World; 2] {
    [
        World::under(policy.clone(), json!({})),
        World::guarded(policy, json!({})),
    ]
    .map(World::recording)
}

fn approved_canary() -> Value {
    let approvers = json!({"users": ["alice"], "groups": ["managers"]});
    json!({"steps": [{"setWeight": 25}, {"pause": {"approvers": approvers}}]})
}

fn notifying(events: Value) -> Value {
    json!({"steps": [{"setWeight": 25}, {"pause": {}}], "notify": [{"secret": "chat", "format": "slack", "events": events}]})
}

fn note(world: &mut World, asked: NotedRequest) -> &mut World {
    let signature = Signature {
        by: "bob".to_owned(),
        ..Signature::default()
    };
    world.command(|it| {
        let action = request::leave_note(
            it,
            &Note {
                asked,
                signature: signature.clone(),
            },
        )
        .unwrap();
        Ok(request::accepted(action, 0, String::new()))
    })
}

fn received(world: &mut World) -> Vec<Topic> {
    std::iter::from_fn(|| world.receive(Ok(())))
        .map(|it| it.event)
        .collect()
}

#[test]
fn the_timeline_has_each_step_who_approved_and_the_outcome_once_whoever_leads() {
    for mut world in worlds(approved_canary()) {
        let workload = world.workload();
        world
            .annotate(&workload, "rolloutd.dev/commit", "0a1b2c")
            .set_image("shop:2")
            .wait(60);
        world
            .restart()
            .wait(60)
            .promote_as("carol", &["managers", "gardeners"], None)
            .restart()
            .wait(60);

        let timeline = world.timeline("web-2");
        assert_says(&timeline[0], " change, with shop:2; commit \"0a1b2c\"");
        assert_eq!(
            timeline[1..],
            [
                "Step: step 1 of 3: set weight 25%",
                "AwaitingApproval: waits for approval by alice or the group managers at step 2 of 3, with weight 25%",
                "Approved: carol approved step 2",
                "Step: step 3 of 3: set weight 100%",
                "Complete: rolled out",
            ]
        );
        assert_eq!(
            world.joined().revisions[1]
                .signed_promotion()
                .unwrap()
                .signature
                .groups,
            ["managers"]
        );
    }
}

#[test]
fn only_an_approvers_promotion_counts_even_if_the_api_server_lets_another_through() {
    for mut world in worlds(approved_canary()) {
        world.set_image("shop:2").wait(60);
        for passes in [None, Some(Passes::AllSteps)] {
            assert_eq!(
                world
                    .promote_as("mallory", &["gardeners"], passes)
                    .wait(60)
                    .sizes(),
                [3, 1]
            );
            assert_says(world.timeline("web-2").last().unwrap(), "to no effect");
        }
        assert!(world.revision("web-2").awaits_approval());
        assert_eq!(
            world
                .promote_as("alice", &[], Some(Passes::AllSteps))
                .wait(60)
                .sizes(),
            [0, 4]
        );
    }
}

#[test]
fn a_promotion_on_the_revision_itself_has_no_name_and_passes_no_approvers() {
    let [mut world, _] = worlds(approved_canary());
    world.set_image("shop:2").wait(60);
    world.annotate(
        "web-2",
        "rolloutd.dev/promote",
        r#"{"retries":0,"passes":"allSteps","by":"alice"}"#,
    );
    assert_eq!(world.wait(60).sizes(), [3, 1]);
}

#[test]
fn an_approval_takes_effect_only_once_it_is_in_the_timeline() {
    for mut world in worlds(approved_canary()) {
        world
            .set_image("shop:2")
            .wait(60)
            .promote_as("alice", &[], None)
            .roll();
        assert_eq!(world.revision("web-2").steps().unwrap().number(), 2);
        assert_eq!(world.wait(60).sizes(), [0, 4]);
    }
}

#[test]
fn a_flood_of_notes_crowds_out_no_approval() {
    for mut world in worlds(approved_canary()) {
        world.set_image("shop:2").wait(60);
        for _ in 0..205 {
            note(&mut world, NotedRequest::Latest).settle();
        }
        let timeline = world
            .promote_as("alice", &[], None)
            .wait(60)
            .timeline("web-2");
        assert_eq!(
            (timeline.len(), timeline[200].as_str()),
            (201, "Approved: alice approved step 2")
        );
    }
}

#[test]
fn a_cancel_and_a_retry_are_told_with_their_names_in_one_timeline() {
    for mut world in worlds(approved_canary()) {
        world.set_image("shop:2").wait(60);
        note(&mut world, NotedRequest::Cancel)
            .command(request::cancel)
            .wait(60);
        note(&mut world, NotedRequest::Retry)
            .wait(1)
            .command(|it| request::retry(it, Hooks::Run))
            .wait(60);
        let timeline = world.timeline("web-2");
        let mut of_cancel = timeline[3..5].to_vec();
        of_cancel.sort();
        assert_eq!(
            of_cancel,
            [
                "Cancelled: cancelled by the user",
                "Requested: bob asked to cancel it"
            ]
        );
        assert_eq!(
            timeline[5..7],
            [
                "Requested: bob asked to retry it",
                "Started: retry 1, with shop:2"
            ]
        );
    }
}

#[test]
fn a_cancel_on_a_configs_run_cancels_its_rollout_and_not_the_retry() {
    let [mut world, _] = worlds(approved_canary());
    world
        .set_image("shop:2")
        .wait(60)
        .patch("web-2.dc", json!({"spec": {"cancel": true}}));
    assert_eq!(world.wait(60).sizes(), [4, 0]);
    assert_eq!(
        world
            .command(|it| request::retry(it, Hooks::Run))
            .wait(60)
            .sizes(),
        [3, 1]
    );
}

#[test]
fn a_restored_run_keeps_its_timeline_and_a_config_without_a_policy_gets_none() {
    let [mut world, _] = worlds(approved_canary());
    let before = world.set_image("shop:2").wait(60).timeline("web-2");
    world.patch("web-2.dc", json!({"metadata": {"ownerReferences": null}}));
    assert_eq!(world.wait(60).timeline("web-2"), before);

    assert_eq!(
        World::serving(json!({})).recording().names(Kind::Companion),
        [""; 0]
    );
}

#[test]
fn a_restored_revision_waits_for_its_run_before_it_gets_a_new_one() {
    let [mut world, _] = worlds(approved_canary());
    let created = json!({"metadata": {"creationTimestamp": at(600)}});
    world
        .set_image("shop:2")
        .wait(60)
        .promote_as("alice", &[], None)
        .wait(60);
    world.at(600).remove("web-2.dc").patch("web-2", created);
    assert!(!world.wait(599).has("web-2.dc"));
    assert!(world.wait(1).has("web-2.dc"));
}

#[test]
fn a_trial_ends_the_wait_after_a_failure_and_has_only_a_fault_that_came_after_it() {
    for mut world in worlds(notifying(json!([]))) {
        let fault_of_trial = |world: &World| world.joined().revisions[1].outbox()[1].fault.clone();
        let first = world
            .set_image("shop:2")
            .wait(60)
            .receive(Err("it is down"));
        note(world.wait(1), NotedRequest::TrialMessage).wait(1);
        assert_eq!(fault_of_trial(&world), None);
        assert_eq!(world.receive(Err("it is still down")), first);
        assert_eq!(fault_of_trial(world.wait(1)).unwrap(), "it is still down");
        assert_eq!(world.receive(Ok(())), None, "the next try has to wait");
    }
}

#[test]
fn a_trial_reaches_a_receiver_that_was_added_a_moment_before() {
    for mut world in worlds(json!({})) {
        let receivers = json!({"notify": notifying(json!([]))["notify"]});
        world
            .lag("policy/careful")
            .patch("policy/careful", json!({"spec": receivers}));
        note(&mut world, NotedRequest::TrialMessage).wait(1);
        assert_eq!(received(&mut world), [Topic::Trial]);
    }
}

#[test]
fn a_wait_for_approval_is_recorded_although_the_approval_comes_before_the_recorder() {
    for mut world in worlds(notifying(json!([]))) {
        world.set_image("shop:2").wait_with(60, |_| ());
        world
            .pause_recording()
            .wait(60)
            .promote_as("alice", &[], None);
        let mut world = world.recording();
        let timeline = world.wait(60).timeline("web-2");
        assert_says(
            &timeline[2],
            "AwaitingApproval: waits for approval at step 2",
        );
        assert_eq!(timeline[3], "Promoted: alice promoted it past step 2");
        assert_eq!(received(&mut world), []);
    }
}

#[test]
fn by_default_a_receiver_hears_only_of_what_needs_a_person_and_gets_the_command() {
    for mut world in worlds(notifying(json!([]))) {
        let message = world.set_image("shop:2").wait(60).receive(Ok(())).unwrap();
        assert_eq!(
            (message.event, message.images),
            (Topic::AwaitingApproval, vec!["shop:2".to_owned()])
        );
        assert_says(&message.command, "web --revision 2 --step 2");
        assert_eq!(received(world.promote_as("alice", &[], None).wait(60)), []);
        assert_eq!(
            received(note(&mut world, NotedRequest::TrialMessage)),
            [Topic::Trial]
        );
    }
}

#[test]
fn a_receiver_that_fails_delays_no_rollout_and_later_gets_every_message_in_order() {
    for mut world in worlds(notifying(json!([
        "Started",
        "AwaitingApproval",
        "Complete"
    ]))) {
        received(&mut world);
        let first = world
            .set_image("shop:2")
            .wait(60)
            .receive(Err("it is down"))
            .unwrap();
        assert_eq!(world.receive(Ok(())), None, "the next try has to wait");
        assert_eq!(
            world.promote_as("alice", &[], None).wait(60).sizes(),
            [0, 4]
        );

        let why = "cannot notify the receiver in the Secret chat: it is down";
        assert_eq!(world.events(EventReason::NotificationFailed), [why]);
        assert_says(
            &world.json(&world.workload())["status"]["conditions"].to_string(),
            why,
        );

        // The leader dies after the receiver has taken the message, and before that is recorded.
        assert_eq!(world.restart().receive(Ok(())), Some(first));
        assert_eq!(
            received(world.restart()),
            [Topic::Started, Topic::AwaitingApproval, Topic::Complete]
        );
        assert_eq!(received(world.restart().wait(60)), []);
        assert!(
            !world.json(&world.workload())["status"]
                .to_string()
                .contains(why)
        );
    }
}

#[test]
fn a_message_is_given_up_on_after_a_day_and_the_timeline_says_so() {
    for mut world in worlds(notifying(json!([]))) {
        world
            .set_image("shop:2")
            .wait(60)
            .receive(Err("it is down"));
        assert_eq!(received(world.wait(25 * 3600).wait(1)), []);
        assert_says(
            world.timeline("web-2").last().unwrap(),
            "Undelivered: cannot notify",
        );
    }
}

#[test]
fn a_workload_is_told_of_once_it_has_been_blocked_for_a_while_also_before_its_first_revision() {
    let first = World::with_deployment(json!({})).recording();
    for mut world in worlds(json!({})).into_iter().chain([first]) {
        let workload = world.workload();
        world
            .annotate(&workload, "rolloutd.dev/after", "deployment/absent")
            .set_policy(notifying(json!([])));
        assert_eq!(received(world.set_image("shop:2").wait(20)), []);
        let message = world.wait(60).receive(Ok(())).unwrap();
        assert_eq!(
            (message.event, message.images),
            (Topic::Blocked, vec!["shop:2".to_owned()])
        );
        assert_says(&message.text, "deployment/absent");
        assert_eq!(received(world.wait(600)), []);
    }
}

#[test]
fn a_receiver_that_fails_before_the_first_revision_shows_in_the_status() {
    let mut world = World::with_deployment(json!({})).recording();
    let workload = world.workload();
    world.annotate(&workload, "rolloutd.dev/after", "deployment/absent");
    world
        .set_policy(notifying(json!([])))
        .wait(60)
        .receive(Err("it is down"));
    let status = |world: &mut World| world.wait(15).json(&workload)["status"].to_string();
    assert_says(&status(&mut world), "the Secret chat: it is down");

    // Once it only waits for a freeze, there is no message left to deliver.
    let mut frozen = notifying(json!([]));
    frozen["freeze"] = json!([{"until": at(7200)}]);
    assert!(!status(world.set_policy(frozen)).contains("it is down"));

    world.set_policy(notifying(json!([]))).wait(60);
    assert_eq!(received(&mut world), [Topic::Blocked]);
    assert!(!status(&mut world).contains("it is down"));
}

#[test]
fn the_receivers_of_a_policy_that_cannot_be_used_hear_that_it_blocks_a_release() {
    for mut world in worlds(json!({})) {
        let mut policy = notifying(json!([]));
        (policy["steps"], policy["gates"]) = (json!([{"setWeight": 25}]), json!([errors_gate()]));
        world.set_policy(policy).set_image("shop:2").wait(120);
        assert_eq!(received(&mut world), [Topic::Blocked]);
    }
}

#[test]
fn a_message_that_waits_goes_to_a_corrected_receiver_and_is_recorded_as_lost_with_a_removed_one() {
    for is_corrected in [true, false] {
        for mut world in worlds(notifying(json!([]))) {
            let first = world
                .set_image("shop:2")
                .wait(60)
                .receive(Err("no such Secret"));
            let mut policy = notifying(json!([]));
            policy["notify"][0]["secret"] = json!("team-chat");
            if !is_corrected {
                policy["notify"] = json!([]);
            }
            world.set_policy(policy).wait(1);
            assert_eq!(world.receive(Ok(())), first.filter(|_| is_corrected));
            assert_eq!(received(world.wait(60)), []);
            let last = world.timeline("web-2").pop().unwrap();
            assert_eq!(last.contains("chat was removed"), !is_corrected, "{last}");
        }
    }
}

#[test]
fn a_promotion_of_a_step_that_is_past_or_holds_nothing_is_recorded_as_without_effect() {
    let mut policy = approved_canary();
    let steps = policy["steps"].as_array_mut().unwrap();
    steps.extend([
        json!({"pause": {"duration": "1h"}}),
        json!({"setWeight": 50}),
    ]);
    for mut world in worlds(policy) {
        world
            .set_image("shop:2")
            .wait(60)
            .promote_as("alice", &[], None)
            .wait(60);
        for step in [2, 4, 99] {
            let promotion = json!({"retries": 0, "passes": {"step": step}, "by": "mallory"});
            let run = world.joined();
            let run = run.run_of(&run.revisions[1]).unwrap().name.clone();
            world
                .patch(&run, json!({"spec": {"promote": promotion}}))
                .wait(1);
            assert_eq!(
                world.timeline("web-2").pop().unwrap(),
                format!("Requested: mallory asked to pass step {step}, to no effect")
            );
        }
    }
}
