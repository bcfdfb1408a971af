//! When a revision is created, and what holds one back.

use super::*;

fn ask_for(world: &mut World, number: u64) -> &mut World {
    world.patch(
        "web",
        json!({"status": {"latestVersion": number, "conditions": null}}),
    )
}

#[test]
fn a_new_config_gets_its_first_revision_after_live_reads() {
    let mut world = World::new(json!({}));
    world.reconcile();
    assert_eq!(
        world.requests(),
        ["read web", "read revisions", "create web-1", "set status"]
    );
    assert_eq!(
        (
            world.status().latest_version,
            world.status().details.unwrap().message
        ),
        (1, "config change".into())
    );
    assert_eq!(world.events(EventReason::DeploymentCreated).len(), 1);

    world.restart().reconcile();
    assert!(world.requests().is_empty());
}

#[test]
fn a_revision_that_fails_before_the_status_has_it_still_counts_towards_a_loop() {
    let mut world = World::new(json!({}));
    world.reconcile();
    world.annotate("web-1", keys::PHASE, "Failed");
    let unwritten = json!({"latestVersion": 0, "streak": null});
    world.patch("web", json!({ "status": unwritten }));
    world.set_image("shop:2").reconcile();
    let streak = world.status().streak.unwrap();
    assert_eq!((streak.first, streak.last), (1, 2));
}

#[test]
fn a_config_that_is_being_deleted_is_left_alone() {
    let mut world = World::new(json!({}));
    world
        .patch("web", json!({"metadata": {"deletionTimestamp": at(0)}}))
        .reconcile();
    assert!(world.requests().is_empty());
}

#[test]
fn only_a_different_template_starts_a_revision() {
    let mut world = settled(json!({}));
    world
        .edit_spec(recreate(json!({})))
        .edit_spec(json!({"template": {"spec": {"dnsPolicy": "ClusterFirst"}}}));
    world.scale("web", 6).reconcile();
    assert_eq!(world.sizes(), [6]);

    world.set_image("shop:2").reconcile();
    assert_eq!(
        (world.sizes(), world.revision("web-2").desired),
        (vec![6, 0], Some(6))
    );
}

#[test]
fn a_failed_or_cancelled_template_is_not_rolled_out_again() {
    let mut world = settled(json!({}));
    world
        .set_image("shop:2")
        .add_revision(Failed, 0)
        .reconcile();
    world.cancel("web-2").reconcile();
    assert!(!world.has("web-3"));
}

#[test]
fn a_stale_config_starts_no_revision_and_cancels_none() {
    for phase in [Complete, Running] {
        let mut world = settled(json!({}));
        world
            .lag("web")
            .set_image("shop:2")
            .add_revision(phase, 0)
            .reconcile();
        assert!(
            !world.has("web-3") && world.revision("web-2").cancellation.is_none(),
            "{phase}"
        );
    }
}

#[test]
fn a_revision_that_the_cache_has_not_seen_is_not_made_again() {
    let mut world = World::new(json!({}));
    world.lag("web-1").add_revision(New, 0).reconcile();
    assert_eq!(
        world.requests(),
        ["read web", "read revisions", "set status"]
    );
}

#[test]
fn a_pause_holds_a_new_revision_back_and_says_so() {
    let mut world = settled(json!({}));
    world
        .edit_spec(json!({"paused": true}))
        .set_image("shop:2")
        .reconcile();
    assert_eq!(world.requests(), ["set status"]);
    assert_eq!(
        progressing(&world),
        (
            ConditionStatus::Unknown,
            Some(Reason::DeploymentConfigPaused)
        )
    );
    assert_eq!(
        world.status().observed_generation,
        world.config().generation
    );

    world.edit_spec(json!({"paused": false})).reconcile();
    assert!(world.has("web-2"));
}

#[test]
fn a_blank_image_holds_a_new_revision_back_and_names_the_container() {
    for (list, image) in [
        ("containers", json!(" ")),
        ("containers", json!(null)),
        ("initContainers", json!("")),
    ] {
        let mut world =
            World::new(json!({"template": {"spec": {list: [{"name": "blank", "image": image}]}}}));
        world.reconcile();
        assert_eq!(world.requests(), ["set status"]);
        assert_eq!(
            progressing(&world),
            (ConditionStatus::Unknown, Some(Reason::AwaitingImage))
        );
        assert_says(&message(&world), r#""blank""#);
    }
}

#[test]
fn without_triggers_only_a_manual_rollout_starts_a_revision() {
    let mut world = World::new(json!({"triggers": []}));
    world.reconcile();
    assert_eq!(
        progressing(&world),
        (
            ConditionStatus::Unknown,
            Some(Reason::AwaitingManualRollout)
        )
    );

    ask_for(&mut world, 1).reconcile();
    world
        .set_phase("web-1", Complete)
        .set_image("shop:2")
        .reconcile();
    assert_eq!(world.names(Kind::Revision), ["web-1"]);
}

#[test]
fn a_manual_rollout_makes_one_revision_of_the_same_template() {
    let mut world = settled(json!({}));
    ask_for(&mut world, 2).reconcile();
    assert_eq!(
        world.requests(),
        ["read web", "read revisions", "create web-2", "set status"]
    );
    assert_eq!(world.revision("web-2").reason, "manual change");
    assert_eq!(world.status().details.unwrap().message, "manual change");
}

#[test]
fn a_held_manual_rollout_keeps_its_number_and_borrows_no_success() {
    let mut world = settled(json!({}));
    ask_for(world.edit_spec(json!({"paused": true})), 2).reconcile();
    let status = world.status();
    assert_eq!(
        (status.latest_version, status.phase, status.updated_replicas),
        (2, None, 0)
    );
    assert_eq!(progressing(&world).0, ConditionStatus::Unknown);
}

#[test]
fn a_running_rollout_is_cancelled_and_has_stopped_before_the_last_template_wins() {
    let mut world = World::running(json!({}));
    for image in ["shop:2", "shop:3", "shop:4"] {
        world.set_image(image).reconcile();
        world.roll();
    }
    assert!(world.revision("web-1").is_superseded() && !world.has("web-2"));
    assert_eq!(
        progressing(&world),
        (ConditionStatus::Unknown, Some(Reason::AwaitingCancellation))
    );
    assert_eq!(world.events(EventReason::DeploymentCancelled).len(), 1);
    assert_eq!(
        world
            .events(EventReason::DeploymentAwaitingCancellation)
            .len(),
        1
    );

    world.reap().roll();
    world.reconcile();
    assert_eq!(world.names(Kind::Revision), ["web-1", "web-2"]);
    assert_eq!(
        world.json("web-2")["spec"]["template"]["spec"]["containers"][0]["image"],
        "shop:4"
    );
}

#[test]
fn a_rollout_that_is_being_superseded_is_not_resized_as_well() {
    let mut world = World::running(json!({}));
    world.scale("web", 9).set_image("shop:2").reconcile();
    let revision = world.revision("web-1");
    assert_eq!(
        (revision.is_superseded(), revision.desired),
        (true, Some(4))
    );
}

#[test]
fn a_change_that_is_undone_after_it_cancelled_a_rollout_still_gets_a_revision() {
    let mut world = World::running(json!({}));
    world.set_image("shop:2").reconcile();
    world.set_image("shop:1").roll();
    world.reap().roll();
    world.reconcile();
    assert_eq!(
        world.revision("web-2").template,
        world.revision("web-1").template
    );
}

#[test]
fn a_new_revision_waits_for_the_pods_of_a_failed_one() {
    let mut world = World::running(json!({}));
    world.set_phase("web-1", Failed).roll();
    assert_eq!(world.set_image("shop:2").reconcile(), Some(at(40)));
    assert!(!world.has("web-2"));
    world.at(40).reconcile();
    assert!(world.has("web-2"));
}

#[test]
fn the_size_and_the_pause_are_mirrored_onto_a_running_rollout() {
    let mut world = World::updating(json!({}));
    let mirrored = |world: &World| {
        (
            world.revision("web-2").desired,
            world.revision("web-2").paused,
        )
    };
    world
        .edit_spec(json!({"replicas": 7, "paused": true}))
        .reconcile();
    assert_eq!(
        (mirrored(&world), world.sizes()),
        ((Some(7), true), vec![4, 0])
    );

    world.edit_spec(json!({"paused": false})).reconcile();
    assert_eq!(mirrored(&world), (Some(7), false));
}

#[test]
fn a_revision_waits_for_an_edit_of_its_policy_and_then_takes_that_policys_hooks() {
    for strategy in [
        json!({}),
        json!({"strategy": {"type": "Recreate", "executor": "Controller"}}),
    ] {
        let mut world = World::under(json!({}), strategy);
        assert!(!world.set_image("shop:2").wait(1).has("web-2"));
        let hooks = json!({"pre": crate::testing::fixtures::hook("Abort")});
        world.restart().set_policy(json!({"hooks": hooks})).wait(1);
        assert!(world.has("web-2-hook-pre"));
        assert_eq!(world.revision("web-2").replicas, 0);
    }
}

#[test]
fn a_config_is_held_back_if_it_has_a_hook_where_its_policy_has_one() {
    let hook = crate::testing::fixtures::hook("Abort");
    let mut world = World::under(json!({}), json!({}));
    world.edit_spec(json!({"strategy": {"rollingParams": {"post": hook}}}));
    world.set_policy(json!({"hooks": {"post": hook}}));
    assert!(!world.set_image("shop:2").wait(10).has("web-2"));
    let status = json!(world.status()).to_string();
    assert!(
        status.contains("it has a post hook, and so has the config"),
        "{status}"
    );
}
