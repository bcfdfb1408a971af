//! An admission policy refuses the default of the selector, or an adoption.

use super::*;

const DENIED: &str = "the policy 'gitops-only' denied the request";

#[test]
fn a_refused_default_of_the_selector_is_named_holds_nothing_up_and_is_tried_again() {
    let mut world = World::new(json!({"selector": null, "strategy": {"executor": "Controller"}}));
    let wake_at = world.refuse_patches("web", DENIED).settle();
    assert_eq!(
        (world.sizes(), state(&world)),
        (vec![4], WorkloadState::Healthy)
    );
    assert_says(
        &world.status().message,
        "spec.selector: the policy 'gitops-only'",
    );

    world.now = wake_at.unwrap();
    world.stop_refusing().settle();
    assert_eq!(world.json("web")["spec"]["selector"], json!({"app": "web"}));
    assert_eq!(world.status().message, "web-1 is rolled out");
    assert_eq!(world.sizes(), [4]);
}

#[test]
fn a_refused_adoption_blocks_the_config_says_why_and_is_tried_again() {
    let mut world = settled(json!({}));
    world.patch("web-1", json!({"metadata": {"ownerReferences": null}}));
    world.refuse_patches("web-1", DENIED).set_image("shop:2");
    world.reconcile();
    assert!(world.status().is_true(ConditionKind::Reconciling));
    let wake_at = world.at(60).reconcile();
    assert_eq!(
        (world.sizes(), state(&world)),
        (vec![4], WorkloadState::Blocked)
    );
    assert_eq!(
        world.status().message,
        format!("cannot adopt web-1: {DENIED}")
    );
    assert!(world.status().is_true(ConditionKind::Stalled));

    world.now = wake_at.unwrap();
    world.stop_refusing().reconcile();
    assert!(world.has("web-2"));
}

#[test]
fn an_old_revision_that_cannot_be_adopted_holds_nothing_up() {
    let mut world = World::new(json!({}));
    world.add_revision(Complete, 0).set_image("shop:2");
    world.add_revision(Complete, 4).scale("web", 6);
    world.patch("web-1", json!({"metadata": {"ownerReferences": null}}));
    world.refuse_patches("web-1", DENIED).reconcile();
    assert_eq!(world.sizes(), [0, 6]);
    assert_says(&world.status().message, "cannot adopt web-1");
}
