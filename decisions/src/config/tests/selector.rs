//! A selector that the daemon has written, when the template's labels change.

use super::*;

/// `web-1` serves with the labels `app` and `chart`, and `managers` have written its selector.
fn with_selector_from(managers: &[&str]) -> World {
    let labels = json!({"app": "web", "chart": "0.5.0"});
    let mut world =
        settled(json!({"selector": labels, "template": {"metadata": {"labels": labels}}}));
    let entry = |name| json!({"manager": name, "fieldsV1": {"f:spec": {"f:selector": {}}}});
    let entries: Vec<_> = managers.iter().map(entry).collect();
    world.patch("web", json!({"metadata": {"managedFields": entries}}));
    world
}

fn bump(world: &mut World, version: &str) {
    let labels = json!({"template": {"metadata": {"labels": {"chart": version}}}});
    world.edit_spec(labels).reconcile();
}

#[test]
fn the_daemons_own_selector_keeps_the_shared_labels_and_then_stays_as_it_is() {
    let mut world = with_selector_from(&["rolloutd"]);
    bump(&mut world, "0.5.1");
    assert!(world.has("web-2"));
    assert_eq!(world.status().selector, "app=web,deploymentconfig=web");

    world.set_phase("web-2", Complete).clear_record();
    bump(&mut world, "0.5.2");
    assert!(world.has("web-3"));
    assert!(!world.requests().contains(&"set selector".to_owned()));
}

#[test]
fn a_selector_that_a_user_has_had_any_part_in_is_left_alone() {
    for managers in [&["helm"][..], &["rolloutd", "helm"], &[]] {
        let mut world = with_selector_from(managers);
        bump(&mut world, "0.5.1");
        assert_eq!(state(&world), WorkloadState::Blocked, "{managers:?}");
        assert_eq!(world.json("web")["spec"]["selector"]["chart"], "0.5.0");
    }
}

#[test]
fn autoscalers_see_the_serving_pods_whatever_a_release_does_to_the_selector() {
    let mut world = with_selector_from(&["helm"]);
    let labels = json!({"chart": "0.6.0", "tier": "front"});
    world.edit_spec(json!({"selector": labels, "template": {"metadata": {"labels": labels}}}));
    world.reconcile();
    assert_eq!(world.status().selector, "app=web,deploymentconfig=web");
    world.cancel("web-2").wait(60);
    assert_eq!(
        (world.sizes(), state(&world)),
        (vec![4, 0], WorkloadState::Cancelled)
    );
    assert_eq!(world.status().selector, "app=web,deploymentconfig=web");

    world.set_phase("web-2", Complete).wait(60);
    assert_eq!(world.sizes(), [0, 4]);
    assert_eq!(world.status().selector, "app=web,chart=0.6.0,tier=front");
}

#[test]
fn a_refusal_of_the_daemons_new_selector_is_given_as_the_reason_for_the_hold() {
    let mut world = with_selector_from(&["rolloutd"]);
    bump(world.refuse_patches("web", "denied"), "0.5.1");
    assert_says(
        &message(&world),
        "cannot write the default of spec.selector: denied",
    );
    world.stop_refusing().reconcile();
    assert!(world.has("web-2"));
}
