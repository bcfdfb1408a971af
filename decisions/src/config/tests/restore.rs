//! Objects that come back from a backup, without statuses or owners.

use super::*;
use crate::config::request;

/// `web-2` serves, and everything but its pods is lost. Returns the backup too.
fn lost() -> (World, World) {
    let scene = || {
        let mut world = World::new(json!({}));
        world.add_revision(Complete, 0).set_image("shop:2");
        world.add_revision(Complete, 4).reconcile();
        world
    };
    let mut world = scene();
    for pod in world.names(Kind::Pod) {
        world.patch(&pod, json!({"metadata": {"ownerReferences": null}}));
    }
    world
        .remove("web")
        .remove("web-1")
        .remove("web-2")
        .at(1000)
        .clear_record();
    (world, scene())
}

fn restore<'a>(world: &'a mut World, backup: &World, name: &str) -> &'a mut World {
    let kind = if name == "web" {
        Kind::Config
    } else {
        Kind::Revision
    };
    let stripped = json!({"status": null, "metadata": {"ownerReferences": null}});
    world.create(kind, merged(backup.json(name).clone(), stripped))
}

fn label_as_restored(world: &mut World) -> &mut World {
    world.patch(
        "web",
        json!({"metadata": {"labels": {keys::RESTORED_BY: "monday"}}}),
    )
}

#[test]
fn a_config_with_pods_but_no_revision_waits_until_the_one_that_matches_is_back() {
    let (mut world, backup) = lost();
    assert_eq!(
        restore(&mut world, &backup, "web").reconcile(),
        Some(at(1600))
    );
    assert_eq!(progressing(&world).1, Some(Reason::AwaitingRestore));
    assert_says(
        world.events(EventReason::DeploymentAwaitingRestore)[0],
        "from a backup",
    );

    restore(world.at(1060), &backup, "web-1").reconcile();
    world.restart().at(1119).reconcile();
    assert_eq!(world.sizes(), [0]);
    restore(world.at(1120), &backup, "web-2").reconcile();
    world.at(1125).sync_all().make_ready("web-2").reconcile();
    assert_eq!(
        (world.sizes(), state(&world)),
        (vec![0, 4], WorkloadState::Healthy)
    );
    assert_eq!(world.status().latest_version, 2);
}

#[test]
fn a_labelled_config_waits_for_ten_minutes_at_most_or_until_a_manual_rollout() {
    let waiting = || {
        let mut world = World::new(json!({}));
        label_as_restored(&mut world).reconcile();
        world
    };
    let mut world = waiting();
    world.now = just_before(600);
    assert_eq!(
        (world.reconcile(), world.has("web-1")),
        (Some(at(600)), false)
    );
    world.at(600).reconcile();
    assert!(world.has("web-1"));

    let mut world = waiting();
    let seen = world.seen();
    let config = world.config();
    let request = crate::config::request::Request::of(&seen, &config).unwrap();
    let action = request::latest(&request, Hooks::Run, world.now)
        .unwrap()
        .action
        .unwrap();
    world.apply(&crate::plan::Plan::act(action).effects[0]);
    world.reconcile();
    assert!(world.has("web-1"));
}

#[test]
fn an_edit_after_the_restore_is_not_held_back_although_the_label_stays() {
    let (mut world, backup) = lost();
    for name in ["web-2", "web-1", "web"] {
        restore(&mut world, &backup, name);
    }
    label_as_restored(&mut world).reconcile();
    world.at(1005).reconcile();
    assert_eq!(world.sizes(), [0, 4]);
    world.set_image("shop:3").reconcile();
    assert!(world.has("web-3"));
}

#[test]
fn a_refused_adoption_does_not_end_the_wait_for_the_other_revisions() {
    let (mut world, backup) = lost();
    restore(&mut world, &backup, "web-1").refuse_patches("web-1", "denied");
    label_as_restored(restore(&mut world, &backup, "web")).reconcile();
    assert_eq!(message(&world), "cannot adopt web-1: denied");
    world.stop_refusing().wait(60);
    assert_eq!(progressing(&world).1, Some(Reason::AwaitingRestore));
    assert_eq!(
        restore(&mut world, &backup, "web-2").wait(10).sizes(),
        [0, 4]
    );
}

/// The daemon decides only when an object changes or a timer fires. So in a second in which
/// neither happens, a pass must find nothing to write.
#[test]
fn in_every_order_of_a_restore_each_write_has_a_timer_or_a_change_that_leads_to_it() {
    let policy = crate::testing::fixtures::routed(json!([{"setWeight": 50}]));
    let mut backup = World::tracking(policy);
    backup
        .change_image("shop:2")
        .set_content("configmap/settings", "b")
        .wait(120);
    assert_eq!(backup.sizes(), [0, 4]);
    let groups = [
        &[Kind::Config][..],
        &[Kind::Revision],
        &[Kind::Policy],
        &[Kind::ConfigMap, Kind::Secret, Kind::Copy],
    ];
    let orders = (0..256).map(|n: usize| [n % 4, n / 4 % 4, n / 16 % 4, n / 64]);
    for order in orders.filter(|order| (0..4).all(|group| order.contains(&group))) {
        let mut world = World::new(json!({}));
        world.remove("web").at(1000);
        for kind in order.iter().flat_map(|group| groups[*group]) {
            // As Velero does, this skips a copy that the daemon has already put back.
            let mut missing = backup.names(*kind);
            missing.retain(|name| !world.has(name));
            for name in missing {
                let metadata =
                    json!({"ownerReferences": null, "labels": {keys::RESTORED_BY: "monday"}});
                let changes = json!({"status": null, "metadata": metadata});
                world.create(*kind, merged(backup.json(&name).clone(), changes));
            }
            let mut wake_at = world.settle();
            for _ in 0..8 {
                world.now += crate::api::SECOND;
                let was_due = wake_at.is_some_and(|at| at <= world.now);
                wake_at = world.clear_record().settle();
                let mut writes = world.requests();
                writes.retain(|request| !request.starts_with("read "));
                assert!(
                    was_due || writes.is_empty(),
                    "{order:?}, {kind:?}: {writes:?}"
                );
            }
        }
        let sizes = world.wait(60).sizes();
        assert_eq!(
            (sizes, state(&world)),
            (vec![0, 4], WorkloadState::Healthy),
            "{order:?}"
        );
    }
}
