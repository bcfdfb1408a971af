//! What the status says.

use super::*;

#[test]
fn progressing_follows_the_latest_rollout() {
    for (phase, cancelled, expected, reason) in [
        (
            New,
            false,
            ConditionStatus::True,
            "NewReplicationControllerCreated",
        ),
        (Pending, false, ConditionStatus::Unknown, ""),
        (
            Running,
            false,
            ConditionStatus::True,
            "ReplicationControllerUpdated",
        ),
        (
            Complete,
            false,
            ConditionStatus::True,
            "NewReplicationControllerAvailable",
        ),
        (
            Complete,
            true,
            ConditionStatus::True,
            "NewReplicationControllerAvailable",
        ),
        (
            Failed,
            false,
            ConditionStatus::False,
            "ProgressDeadlineExceeded",
        ),
        (Failed, true, ConditionStatus::False, "RolloutCancelled"),
    ] {
        let mut world = settled(json!({}));
        world
            .add_revision(phase, 0)
            .annotate("web-2", keys::CANCELLED, cancelled.to_string())
            .reconcile();
        let condition = condition(&world, ConditionKind::Progressing);
        assert_eq!(
            (condition.status, condition.reason.as_str()),
            (expected, reason),
            "{phase}"
        );
        assert_eq!(
            (world.status().phase, world.status().latest_version),
            (Some(phase), 2)
        );
        assert_says(&condition.message, r#""web-2""#);
    }
}

#[test]
fn a_refused_revision_is_reported_once_and_tried_again() {
    let mut world = World::new(json!({}));
    assert_eq!(world.refuse(QUOTA).reconcile(), Some(at(10)));
    assert_eq!(world.at(10).reconcile(), Some(at(20)));
    assert_eq!(
        progressing(&world),
        (
            ConditionStatus::False,
            Some(Reason::ReplicationControllerCreateError)
        )
    );
    assert_says(&message(&world), QUOTA);
    assert_eq!(world.events(EventReason::DeploymentCreationFailed).len(), 1);
    assert!(world.events(EventReason::DeploymentCreated).is_empty());

    world.stop_refusing().at(20).reconcile();
    assert_eq!(
        progressing(&world),
        (
            ConditionStatus::True,
            Some(Reason::NewReplicationControllerCreated)
        )
    );
}

#[test]
fn the_message_gives_the_cause_while_a_rollout_is_stuck_and_after_it_fails() {
    let mut world = World::first_rollout(json!({}));
    world.refuse(QUOTA).roll();
    world.reconcile();
    assert_says(&message(&world), QUOTA);

    world.at(601).roll();
    world.reconcile();
    assert_says(
        &message(&world),
        &format!("has failed progressing: unable to create deployer pod: {QUOTA}"),
    );
}

#[test]
fn the_message_follows_an_indexed_hook() {
    let indexed = merged(
        hook("Abort"),
        json!({"execNewPod": {"indexed": {"completions": 6}}}),
    );
    let mut world = World::running(rolling(json!({ "pre": indexed })));
    world.deploy();
    world
        .patch(
            "web-1-hook-pre",
            json!({"status": {"completedIndexes": "0,1", "failedIndexes": "3"}}),
        )
        .reconcile();
    assert_says(
        &message(&world),
        "running the pre hook (failed indexes: 3; completed: 0-1; pending: 2,4-5)",
    );
}

#[test]
fn a_pause_shows_on_a_running_rollout_and_not_on_a_complete_one() {
    let mut world = World::updating(json!({"paused": true}));
    world.reconcile();
    assert_eq!(
        progressing(&world),
        (
            ConditionStatus::Unknown,
            Some(Reason::DeploymentConfigPaused)
        )
    );
    world.set_phase("web-2", Complete).reconcile();
    assert_eq!(
        progressing(&world),
        (
            ConditionStatus::True,
            Some(Reason::NewReplicationControllerAvailable)
        )
    );
}

#[test]
fn no_write_shows_a_new_generation_beside_the_success_of_the_old_one() {
    let scenes: [fn(&mut World) -> &mut World; 5] = [
        |world| world,
        |world| world.refuse(QUOTA),
        |world| world.set_image(""),
        |world| world.edit_spec(json!({"paused": true})),
        |world| world.edit_spec(json!({"replicas": "four"})),
    ];
    for scene in scenes {
        let mut world = settled(json!({}));
        scene(world.set_image("shop:2"));
        for _ in 0..10 {
            let Some(step) = config::next(&world.seen(), world.now).effects.pop() else {
                break;
            };
            world.apply(&step);
            let is_current = world.status().observed_generation == world.config().generation;
            assert!(
                !is_current
                    || progressing(&world).1 != Some(Reason::NewReplicationControllerAvailable)
            );
        }
        assert_eq!(
            world.status().observed_generation,
            world.config().generation
        );
    }
}

#[test]
fn counts_cover_every_revision() {
    let mut world = World::updating(json!({"minReadySeconds": 5}));
    world
        .at(5)
        .scale("web-2", 3)
        .sync("web-2")
        .set_ready("web-2-pod0", true)
        .sync_all()
        .reconcile();
    let status = world.status();
    assert_eq!(
        (
            status.replicas,
            status.updated_replicas,
            status.ready_replicas
        ),
        (7, 3, 5)
    );
    assert_eq!(
        (status.available_replicas, status.unavailable_replicas),
        (4, 3)
    );
    assert_eq!(status.selector, "app=web");
}

#[test]
fn available_needs_one_pod_and_no_more_missing_than_is_allowed() {
    for (spec, available, expected) in [
        (rolling(json!({})), 3, ConditionStatus::True),
        (rolling(json!({})), 2, ConditionStatus::False),
        (
            rolling(json!({"maxUnavailable": "100%"})),
            1,
            ConditionStatus::True,
        ),
        (
            rolling(json!({"maxUnavailable": "100%"})),
            0,
            ConditionStatus::False,
        ),
        (recreate(json!({})), 4, ConditionStatus::True),
        (recreate(json!({})), 3, ConditionStatus::False),
    ] {
        let mut world = World::new(spec.clone());
        world.add_revision(Complete, available).reconcile();
        assert_eq!(
            condition(&world, ConditionKind::Available).status,
            expected,
            "{available} under {spec}"
        );
    }
}

#[test]
fn times_move_only_with_what_they_describe() {
    let mut world = World::first_rollout(json!({}));
    let mut times_at = |second, phase| {
        world.at(second).set_phase("web-1", phase).reconcile();
        let condition = condition(&world, ConditionKind::Progressing);
        (
            condition.last_update_time.unwrap(),
            condition.last_transition_time.unwrap(),
        )
    };
    assert_eq!(times_at(1, New), (at(1), at(1)));
    assert_eq!(times_at(2, New), (at(1), at(1)));
    assert_eq!(times_at(3, Running), (at(3), at(1)));
    assert_eq!(times_at(4, Failed), (at(4), at(4)));
}

#[test]
fn another_controllers_condition_is_kept() {
    let mut world = World::serving(json!({}));
    let theirs = json!({"type": "Audited", "status": "True", "reason": "Theirs"});
    world
        .patch("web", json!({"status": {"conditions": [theirs]}}))
        .reconcile();
    assert_eq!(progressing(&world).0, ConditionStatus::True);
    assert_eq!(world.json("web")["status"]["conditions"][0], theirs);
}
