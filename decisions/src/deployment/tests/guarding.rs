//! Taking a Deployment over from Kubernetes, and handing it back.

use super::*;

fn unguard(world: &mut World) -> &mut World {
    world.annotate(DEPLOYMENT, keys::POLICY, ())
}

#[test]
fn adoption_resizes_nothing_and_runs_no_hook() {
    let mut world = World::with_deployment(json!({}));
    world
        .add_set("old", 0)
        .set_image("shop:2")
        .add_set("now", 4)
        .make_all_ready();
    let pods = world.names(Kind::Pod);
    world
        .set_policy(json!({"hooks": {"pre": hook("Abort")}}))
        .wait(10);

    assert_eq!(world.names(Kind::Pod), pods);
    assert_eq!(
        (world.revision("web-1").phase, world.sizes()),
        (Phase::Complete, vec![4])
    );
    assert_eq!(fence_of(&world, "web-1"), "follow");
    // `kubectl rollout undo` would scale the old set, and copy its annotations to the Deployment.
    assert_eq!(fence_of(&world, "replicaset/web-old"), "0");
    assert_eq!(
        world.annotation("replicaset/web-old", keys::POLICY),
        Some("careful")
    );
    assert_eq!(
        (world.reason(Guarded), world.reason(StatusFenced)),
        ("Healthy".into(), String::new())
    );
}

#[test]
fn a_rollout_that_kubernetes_has_begun_is_left_to_it_until_the_template_changes_again() {
    let mut world = World::with_deployment(json!({}));
    world
        .add_set("old", 3)
        .make_all_ready()
        .set_image("shop:2")
        .add_set("stuck", 2);
    world.set_policy(json!({})).wait_with(60, |_| {});
    assert_eq!(
        (world.sizes(), world.reason(ReleaseHeld)),
        (vec![], "Adoption".into())
    );
    assert_eq!(fence_of(&world, "replicaset/web-stuck"), Value::Null);

    world.set_image("shop:3").reconcile();
    assert_eq!(world.holder("web-1"), "replicaset/web-old");
    assert!(world.revision("web-2").is_superseded());
    assert_eq!(world.wait(10).running_images(), "shop:3=4");
}

#[test]
fn a_template_that_comes_with_the_annotation_is_guarded_even_if_recreate_has_stopped_the_pods() {
    let mut world = World::with_deployment(recreate());
    world
        .add_set("old", 0)
        .set_image("shop:2")
        .set_policy(json!({}));
    world.wait_with(700, |_| {});
    assert_eq!(world.revision("web-2").phase, Phase::Failed);
    assert_eq!(world.running_images(), "shop:1=4");
}

#[test]
fn a_new_deployment_gets_its_first_set_from_rolloutd() {
    let mut world = World::with_deployment(json!({}));
    world.set_policy(canary()).wait(0);
    assert_eq!(
        (world.running_images(), outlook(&world)),
        ("shop:1=4".into(), Outlook::Complete)
    );
    assert_eq!(world.reason(Progressing), "NewReplicaSetAvailable");
    assert!(is_observed(&world));
}

#[test]
fn a_restore_waits_for_the_runs_and_releases_no_refused_template() {
    let mut world = cancelled();
    let runs = ["web-1", "web-2"].map(|name| world.json(name).clone());
    world
        .remove("web-1")
        .remove("web-2")
        .patch(DEPLOYMENT, json!({"status": null}));
    for mut run in runs {
        assert_eq!(world.wait(20).reason(ReleaseHeld), "Restore");
        run["metadata"]["ownerReferences"] = json!([]);
        world.create(Kind::Run, run);
    }
    assert_eq!(
        (world.wait(700).running_images(), world.reason(Guarded)),
        ("shop:1=4".into(), "Cancelled".into())
    );
}

#[test]
fn removing_the_annotation_at_rest_leaves_nothing_behind() {
    let mut world = World::guarded(json!({}), json!({}));
    unguard(&mut world).wait(0);
    let set = &world.json("replicaset/web-first")["metadata"];
    assert!(!set.to_string().contains("rolloutd"), "{set}");
    assert_eq!(
        (world.sizes(), world.running_images()),
        (vec![], "shop:1=4".into())
    );
    assert!(!world.deployment_status().has_our_conditions());
}

#[test]
fn removing_the_annotation_releases_no_refused_or_unjudged_template() {
    let mut world = in_canary();
    assert_eq!(unguard(&mut world).wait(60).sizes(), [3, 1]);
    assert_says(
        &message(&world),
        "rolloutd -n shop unguard --release deploy/web",
    );
    world
        .command(request::cancel)
        .edit_spec(json!({"replicas": 5}))
        .wait(60);
    assert_eq!(
        (world.sizes(), fence_of(&world, "web-2")),
        (vec![5, 0], json!("0"))
    );
    world.set_image("shop:1").wait(0);
    assert!(!world.deployment_status().has_our_conditions());
}

#[test]
fn without_the_fences_it_is_left_to_kubernetes_and_said_so_until_they_are_back() {
    let mut world = World::guarded(json!({}), json!({}));
    world.set_fences(false).set_image("shop:2").wait(100);
    assert_eq!(
        (world.sizes(), fence_of(&world, "replicaset/web-first")),
        (vec![], Value::Null)
    );
    assert_eq!(
        (world.events(EventReason::NotGuarded).len(), outlook(&world)),
        (1, Outlook::HeldBack)
    );
    assert_eq!(world.reason(StatusFenced), "");
    assert_eq!(world.set_fences(true).wait(40).sizes(), [0, 4]);
}
