//! How long a rollout waits for its deployer.

use serde_json::Value;

use super::*;

const NOT_CREATED: &str = "unable to create deployer pod";

fn timeout(seconds: i64) -> Value {
    json!({ "timeoutSeconds": seconds })
}

#[test]
fn the_deadline_follows_the_strategy_and_is_never_early() {
    let custom = json!({"strategy": {"type": "Custom", "customParams": {"image": "mine"}}});
    for (spec, due) in [
        (json!({}), 601),
        (rolling(json!({})), 601),
        (rolling(timeout(1)), 2),
        (rolling(timeout(30)), 31),
        (recreate(json!({})), 601),
        (recreate(timeout(45)), 46),
        (merged(recreate(timeout(45)), rolling(json!({}))), 601),
        (merged(rolling(timeout(30)), recreate(json!({}))), 601),
        (merged(rolling(timeout(30)), custom.clone()), 601),
        (merged(recreate(timeout(0)), custom), 601),
        (json!({"strategy": {"activeDeadlineSeconds": 5}}), 601),
    ] {
        let mut world = World::first_rollout(spec.clone());
        world.refuse(QUOTA).now = just_before(due);
        assert_eq!(
            (world.roll(), phase(&world)),
            (Some(at(due)), New),
            "{spec}"
        );

        world.at(due).roll();
        assert_failed(&world, Outcome::DeployerNotCreated, NOT_CREATED);
    }
}

#[test]
fn a_timeout_of_zero_or_less_or_beyond_all_dates_never_falls_due() {
    const YEARS: i64 = 100_000_000;
    for seconds in [0, -1, i64::MIN, i64::MAX, i64::MAX / 1000] {
        for spec in [rolling(timeout(seconds)), recreate(timeout(seconds))] {
            let mut world = World::first_rollout(spec.clone());
            assert_eq!(
                (world.refuse(QUOTA).at(YEARS).roll(), phase(&world)),
                (Some(at(YEARS + 10)), New),
                "{spec}"
            );
        }
    }
}

#[test]
fn the_timeout_is_the_frozen_one() {
    let mut world = World::first_rollout(rolling(timeout(30)));
    assert_eq!(world.edit_spec(rolling(timeout(5))).roll(), Some(at(31)));
}

#[test]
fn a_timeout_names_its_length_and_the_last_refusal_even_after_a_restart() {
    let mut world = World::first_rollout(rolling(timeout(30)));
    world.refuse("an earlier refusal").roll();
    world.refuse(QUOTA).at(10).roll();
    world.restart().at(33).roll();

    let message =
        format!(r#"Rollout of "web-1" timed out after 30s in phase New: {NOT_CREATED}: {QUOTA}"#);
    assert_eq!(world.events(EventReason::RolloutTimeout), [&message]);
    assert_eq!(
        world.events_on(Kind::Revision, EventReason::RolloutTimeout),
        [&message]
    );
    assert!(world.notices().contains(&Notice::TimedOut {
        waiting_in: New,
        late: at(33) - at(31)
    }));
}

#[test]
fn a_retry_has_the_whole_timeout_again() {
    let mut world = World::first_rollout(rolling(timeout(30)));
    world.refuse(QUOTA).at(31).roll();
    world.clear_record().retry("web-1").now = just_before(1001);
    world.roll();

    world.now = just_before(1031);
    assert_eq!((world.roll(), phase(&world)), (Some(at(1031)), New));
    world.at(1031).roll();
    assert_failed(&world, Outcome::DeployerNotCreated, NOT_CREATED);
}

#[test]
fn a_pod_that_only_a_live_read_finds_outranks_the_deadline() {
    for (status, expected) in [
        (kubelet::running(), Running),
        (kubelet::succeeded(), Complete),
    ] {
        let mut world = World::first_rollout(json!({}));
        let deployer = Creation::Deployer(world.revision("web-1"));
        world
            .lag(DEPLOYER)
            .make(deployer)
            .patch(DEPLOYER, status)
            .at(601)
            .roll();
        assert_eq!(
            world.requests(),
            [
                "read web-1-deploy".to_owned(),
                format!("move web-1 to {expected}")
            ]
        );
    }
}

#[test]
fn a_timeout_that_conflicts_with_a_completion_is_dropped() {
    let mut world = World::first_rollout(json!({}));
    world
        .lag("web-1")
        .set_phase("web-1", Complete)
        .at(601)
        .roll();
    assert_eq!(
        world.requests(),
        [
            "read web-1-deploy",
            "move web-1 to Failed: conflict",
            "read web-1"
        ]
    );
    assert_eq!((phase(&world), world.notices()), (Complete, &[][..]));
}

#[test]
fn a_timeout_that_conflicts_with_an_annotation_is_decided_again_and_keeps_it() {
    let mut world = World::first_rollout(json!({}));
    world
        .lag("web-1")
        .annotate("web-1", "note", "mine")
        .at(601)
        .roll();
    assert_failed(&world, Outcome::DeployerNotCreated, NOT_CREATED);
    assert_eq!(world.annotation("web-1", "note"), Some("mine"));
}

#[test]
fn a_deployer_that_does_not_start_in_time_fails_in_the_schedulers_words_and_is_deleted() {
    let mut world = World::first_rollout(rolling(timeout(30)));
    world.roll();
    world
        .patch(DEPLOYER, kubelet::unschedulable("0/3 nodes are available"))
        .now = just_before(31);
    assert_eq!((world.roll(), phase(&world)), (Some(at(31)), Pending));

    world.clear_record().at(31).roll();
    assert_eq!(
        world.requests(),
        [
            "read web-1-deploy",
            "move web-1 to Failed",
            "delete web-1-deploy"
        ]
    );
    assert_eq!(outcomes(&world), [Outcome::DeployerNotStarted]);
    assert_says(
        &world.revision("web-1").reason,
        "within 30s: cannot be scheduled: 0/3 nodes are available",
    );
}

#[test]
fn a_running_deployer_is_given_up_on_only_once_its_node_should_have_ended_it() {
    let mut world = World::running(json!({}));
    world.now = just_before(21_630);
    assert_eq!((world.roll(), phase(&world)), (Some(at(21_630)), Running));

    world.at(21_630).roll();
    let reason = "deployer pod: ran past activeDeadlineSeconds, and its node has not ended it";
    assert_failed(&world, Outcome::DeployerFailed, reason);
    assert!(world.is_terminating(DEPLOYER));
}

#[test]
fn a_pause_stops_the_time_that_a_deployer_has_to_start() {
    for (refused, outcome) in [
        (true, Outcome::DeployerNotCreated),
        (false, Outcome::DeployerNotStarted),
    ] {
        let mut world = World::first_rollout(rolling(timeout(30)));
        if refused {
            world.refuse(QUOTA);
        }
        world.roll();
        world.at(10).annotate("web-1", keys::PAUSED, "true").roll();
        world.at(500).restart().roll();
        world.at(1010).annotate("web-1", keys::PAUSED, ()).roll();
        // It had 21 s left, and the pause is rounded up by one more.
        world.now = just_before(1032);
        assert_eq!((world.roll(), outcomes(&world)), (Some(at(1032)), vec![]));
        world.at(1032).roll();
        assert_eq!(outcomes(&world), [outcome]);
    }
}

#[test]
fn a_replacement_has_the_whole_timeout_to_be_created_and_to_start() {
    for (refused, outcome) in [
        (true, Outcome::DeployerNotCreated),
        (false, Outcome::DeployerNotStarted),
    ] {
        let mut world = World::running(rolling(timeout(30)));
        if refused {
            world.refuse(QUOTA);
        }
        world.at(100).remove(DEPLOYER).roll();
        world.now = just_before(131);
        assert_eq!((world.roll(), phase(&world)), (Some(at(131)), Running));

        world.at(131).roll();
        assert_eq!(outcomes(&world), [outcome]);
    }
}

#[test]
fn a_deployer_that_meets_its_active_deadline_names_the_hook_that_it_was_waiting_for() {
    let mut world = in_a_hook();
    world.patch(DEPLOYER, kubelet::expired()).roll();
    let reason = "the pre hook had not ended; deployer pod: ran past activeDeadlineSeconds; \
                  for details run: kubectl -n shop describe pod web-1-deploy";
    assert_failed(&world, Outcome::DeployerFailed, reason);
}
