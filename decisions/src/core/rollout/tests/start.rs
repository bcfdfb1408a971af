//! From New to Running.

use super::*;

#[test]
fn a_new_rollout_gets_a_deployer_and_follows_it() {
    let mut world = World::first_rollout(json!({}));
    assert_eq!(world.roll(), Some(at(601)));
    assert_eq!(
        world.requests(),
        ["create web-1-deploy", "move web-1 to Pending"]
    );
    assert_eq!(
        world.annotation("web-1", keys::DEPLOYER_NAME),
        Some(DEPLOYER)
    );

    assert_eq!(
        world.at(3).patch(DEPLOYER, kubelet::running()).roll(),
        Some(at(21_630))
    );
    assert_eq!(world.requests(), ["move web-1 to Running"]);
    assert_eq!(
        world.annotation("web-1", keys::DEPLOYER_STARTED),
        Some("2027-01-15 08:00:00 +0000 UTC")
    );
    assert!(matches!(
        world.notices(),
        [
            Notice::Moved { from: New, to: Pending, .. },
            Notice::Moved { from: Pending, to: Running, after },
        ]
            if after.num_seconds() == 3
    ));
}

#[test]
fn every_active_phase_follows_its_pod_and_never_goes_back() {
    for from in Phase::IN_PROGRESS {
        for (status, to) in [
            (kubelet::pod("Pending", []), Pending),
            (kubelet::running(), Running),
            (kubelet::succeeded(), Complete),
            (kubelet::failed("deployment", 1, ""), Failed),
        ] {
            let mut world = World::first_rollout(json!({}));
            world
                .make(Creation::Deployer(world.revision("web-1")))
                .patch(DEPLOYER, status);
            world.set_phase("web-1", from).roll();
            assert_eq!(phase(&world), to.max(from), "from {from} to {to}");
        }
    }
}

#[test]
fn a_rollout_needs_no_config() {
    let mut world = World::first_rollout(json!({}));
    world.remove("web").roll();
    assert_eq!(phase(&world), Pending);
}

#[test]
fn a_revision_that_is_being_deleted_is_left_alone() {
    let mut world = World::first_rollout(json!({}));
    assert_eq!(
        world
            .patch("web-1", json!({"metadata": {"deletionTimestamp": at(0)}}))
            .roll(),
        None
    );
    assert!(world.requests().is_empty());
}

#[test]
fn a_refused_deployer_is_tried_again_until_there_is_room() {
    let mut world = World::first_rollout(json!({}));
    assert_eq!(world.refuse(QUOTA).roll(), Some(at(10)));
    assert_eq!(phase(&world), New);
    assert_says(world.events(EventReason::FailedCreate)[0], QUOTA);

    world.clear_record().at(9).roll();
    assert!(world.requests().is_empty());

    world.stop_refusing().at(10).roll();
    assert_eq!(
        (
            phase(&world),
            world.revision("web-1").attempt.trouble.clone()
        ),
        (Pending, None)
    );
}

#[test]
fn tries_get_closer_together_as_the_deadline_nears() {
    let mut world = World::first_rollout(rolling(json!({"timeoutSeconds": 7})));
    world.refuse(QUOTA);
    let wakes = [0, 4, 6, 7].map(|second| world.at(second).roll());
    assert_eq!(wakes, [4, 6, 7, 8].map(|second| Some(at(second))));
}

#[test]
fn a_deployer_that_the_cache_has_not_seen_is_not_made_twice() {
    let mut world = World::first_rollout(json!({}));
    let deployer = Creation::Deployer(world.revision("web-1"));
    world.lag(DEPLOYER).make(deployer).roll();
    assert_eq!(
        world.requests(),
        [
            "create web-1-deploy: conflict",
            "read web-1-deploy",
            "move web-1 to Pending"
        ]
    );
}

#[test]
fn an_unrelated_pod_of_the_same_name_fails_the_rollout_and_is_not_touched() {
    let mut world = World::first_rollout(json!({}));
    world.add_stranger(DEPLOYER).roll();
    let reason = "unrelated pod with the same name as this deployment is already running";
    assert_failed(&world, Outcome::UnrelatedPod, reason);
    assert!(!world.is_terminating(DEPLOYER));
}

#[test]
fn an_unrelated_pod_that_is_being_deleted_is_waited_for() {
    let mut world = World::first_rollout(json!({}));
    assert_eq!(
        world
            .add_stranger(DEPLOYER)
            .delete(DEPLOYER, Grace::Usual)
            .roll(),
        Some(at(1))
    );
    assert_eq!(phase(&world), New);

    world.reap().at(1).roll();
    assert_eq!(phase(&world), Pending);
}

#[test]
fn the_pod_of_a_deleted_revision_of_the_same_name_is_waited_for_and_not_believed() {
    let mut world = World::running(json!({}));
    world
        .patch(DEPLOYER, kubelet::succeeded())
        .remove("web-1")
        .add_revision(New, 0);
    assert_eq!(world.roll(), Some(at(1)));
    assert!(world.requests().is_empty());

    world.remove(DEPLOYER).roll();
    assert_eq!(phase(&world), Pending);
}

#[test]
fn an_unreadable_frozen_config_or_record_fails_the_rollout_by_name() {
    for (key, text) in [
        (keys::FROZEN_CONFIG, json!("{not json")),
        (keys::FROZEN_CONFIG, json!(null)),
        (
            keys::FROZEN_CONFIG,
            json!(r#"{"spec": {"replicas": "four"}}"#),
        ),
        (keys::ATTEMPT, json!("{not json")),
        (keys::PROGRESS, json!("{not json")),
    ] {
        let mut world = World::first_rollout(json!({}));
        world.annotate("web-1", key, text).roll();
        assert_eq!(
            (phase(&world), outcomes(&world)),
            (Failed, vec![Outcome::Unreadable])
        );
        assert_says(&world.revision("web-1").reason, key);
        assert!(!world.has(DEPLOYER));
    }
}

#[test]
fn a_config_can_ask_for_no_deployer() {
    let mut world = World::new(json!({}));
    world
        .annotate("web", keys::NO_DEPLOYER, "")
        .add_revision(New, 0)
        .roll();
    assert!(!world.has(DEPLOYER));
    assert_says(
        &world
            .revision("web-1")
            .attempt
            .trouble
            .as_ref()
            .unwrap()
            .cause,
        keys::NO_DEPLOYER,
    );
}

#[test]
fn a_deployer_waits_until_the_one_before_it_has_stopped() {
    let mut world = World::running(json!({}));
    world.add_revision(New, 0).roll();
    assert!(world.is_terminating(DEPLOYER) && !world.has("web-2-deploy"));

    world.reap().roll();
    assert_failed(
        &world,
        Outcome::Superseded,
        "newer deployment was found running",
    );
    assert_eq!(world.revision("web-2").phase, Pending);
}

#[test]
fn a_newer_revision_of_another_config_supersedes_nothing() {
    let mut world = World::running(json!({}));
    let owner = json!({
        "apiVersion": "v1", "kind": "Other", "name": "web", "uid": "other", "controller": true,
    });
    world
        .add_revision(Complete, 0)
        .patch("web-2", json!({"metadata": {"ownerReferences": [owner]}}))
        .roll();
    assert!(world.requests().is_empty());
}
