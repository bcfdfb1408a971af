//! Which revisions are the config's, and which of them are kept.

use super::*;
use crate::api::Phase;

fn history(limit: u32, phases: &[Phase]) -> World {
    let mut world = World::new(json!({ "revisionHistoryLimit": limit }));
    phases
        .iter()
        .for_each(|phase| _ = world.add_revision(*phase, 0));
    world
}

fn kept(world: &mut World) -> Vec<u64> {
    world.reconcile();
    world
        .revisions()
        .iter()
        .map(|revision| revision.number)
        .collect()
}

/// Two Complete revisions as a backup restores them: with no owner, under a config with no status.
fn restored() -> World {
    let mut world = World::new(json!({}));
    world
        .add_revision(Complete, 0)
        .set_image("shop:2")
        .add_revision(Complete, 4);
    for name in ["web-1", "web-2"] {
        world.patch(name, json!({"metadata": {"ownerReferences": null}}));
    }
    world
}

#[test]
fn the_oldest_revisions_past_the_limit_are_pruned() {
    assert_eq!(kept(&mut history(2, &[Complete; 5])), [3, 4, 5]);
    assert_eq!(
        kept(&mut history(10, &[Complete; 13])),
        (3..=13).collect::<Vec<_>>()
    );
}

#[test]
fn the_active_and_the_latest_revision_are_never_pruned() {
    assert_eq!(
        kept(&mut history(0, &[Complete, Complete, Failed, Failed])),
        [2, 4]
    );
    assert_eq!(
        kept(&mut history(0, &[Complete, Complete, Running])),
        [2, 3]
    );
}

#[test]
fn the_latest_failure_is_pruned_last() {
    assert_eq!(
        kept(&mut history(
            1,
            &[Failed, Failed, Complete, Complete, Complete]
        )),
        [2, 5]
    );
}

#[test]
fn a_revision_is_not_pruned_while_it_has_pods() {
    let mut world = World::new(json!({"revisionHistoryLimit": 0}));
    world.add_revision(Complete, 1).add_revision(Complete, 4);
    assert_eq!(kept(&mut world), [1, 2]);
    assert_eq!(kept(world.sync_all().reap()), [2]);
}

#[test]
fn a_revision_is_not_pruned_while_recreate_waits_for_its_pods_to_stop() {
    let mut world = World::new(merged(
        recreate(json!({})),
        json!({"revisionHistoryLimit": 0}),
    ));
    world
        .add_revision(Complete, 0)
        .add_revision(Failed, 2)
        .add_revision(Running, 0)
        .deploy_until_stuck();
    world.reconcile();
    world.deploy_until_stuck();
    assert_eq!(world.revision("web-3").replicas, 0);
    assert_eq!(kept(world.reap()), [1, 3]);
}

#[test]
fn restored_revisions_are_adopted_and_nothing_rolls_out() {
    let mut world = restored();
    world.reconcile();
    world.roll();
    assert_eq!(
        world.requests(),
        [
            "read web",
            "edit web-1",
            "edit web-2",
            "read revisions",
            "set status"
        ]
    );
    assert_eq!(
        world.revision("web-1").controller.as_ref(),
        Some(&world.config().id.uid)
    );
    assert_eq!(world.status().latest_version, 2);
    assert_eq!(
        progressing(&world),
        (
            ConditionStatus::True,
            Some(Reason::NewReplicationControllerAvailable)
        )
    );
}

#[test]
fn adoption_keeps_other_owners() {
    let mut world = restored();
    let other =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "release", "uid": "release"});
    world
        .patch("web-1", json!({"metadata": {"ownerReferences": [other]}}))
        .reconcile();
    let owners = &world.json("web-1")["metadata"]["ownerReferences"];
    assert_eq!(
        (&owners[0], &owners[1]["apiVersion"]),
        (&other, &json!("apps.openshift.io/v1"))
    );
}

#[test]
fn a_deleted_config_does_not_take_its_orphans_back() {
    let mut world = restored();
    world.lag("web").remove("web").reconcile();
    assert_eq!(world.requests(), ["read web"]);
}

#[test]
fn another_owners_revision_is_neither_taken_nor_counted_nor_scaled() {
    let mut world = World::serving(json!({}));
    world
        .patch("web-1", someone_else())
        .scale("web", 1)
        .reconcile();
    assert_eq!(world.requests(), ["set status"]);
    assert_eq!(
        (world.status().latest_version, world.status().replicas),
        (0, 0)
    );
    assert_says(&message(&world), "belongs to something else");

    world.remove("web-1").reconcile();
    assert_eq!(world.revision("web-1").phase, New);
}

#[test]
fn a_corrupt_frozen_config_does_not_roll_a_good_revision_out_again() {
    let mut world = settled(json!({}));
    world
        .annotate("web-1", keys::FROZEN_CONFIG, "{not json")
        .reconcile();
    assert!(!world.has("web-2"));
    world.set_image("shop:2").reconcile();
    assert!(world.has("web-2"));
}
