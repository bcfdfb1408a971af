//! The default selector, and faults that only the daemon can see.

use super::*;

#[test]
fn a_missing_selector_is_written_into_the_spec_before_anything_else() {
    for (labels, selector) in [
        (
            json!({"tier": "front"}),
            json!({"app": "web", "tier": "front"}),
        ),
        (json!({"deployment": "web-7"}), json!({"app": "web"})),
        (
            json!({"deploymentconfig": "copied"}),
            json!({"app": "web", "deploymentconfig": "web"}),
        ),
        (json!(null), json!({"deploymentconfig": "web"})),
    ] {
        let mut world =
            World::new(json!({"selector": null, "template": {"metadata": {"labels": labels}}}));
        world.reconcile();
        assert_eq!(world.requests()[0], "set selector");
        assert_eq!(world.json("web")["spec"]["selector"], selector);
        assert!(world.has("web-1"));
    }
}

#[test]
fn a_fault_in_the_spec_becomes_a_condition_and_one_warning() {
    let pre =
        |exec: Value| rolling(json!({"pre": merged(hook("Abort"), json!({ "execNewPod": exec }))}));
    let containers = |list: Value| json!({"template": {"spec": {"containers": list}}});
    let two = containers(json!([{"name": "a", "image": "a"}, {"name": "b", "image": "b"}]));
    let steps = json!([{"command": ["a"]}, {"name": "unnamed-0", "command": ["b"]}]);
    for (spec, words) in [
        (json!({"selector": {"app": "other"}}), "lack app=other"),
        (
            containers(json!("main")),
            "spec.template is invalid: spec.containers",
        ),
        (
            json!({"replicas": "four"}),
            "the spec cannot be read: replicas",
        ),
        (
            pre(json!({"containerName": "db"})),
            r#"the pre hook names the container "db""#,
        ),
        (
            merged(pre(json!({})), two),
            "needs a containerName, one of: a, b",
        ),
        (
            pre(json!({ "steps": steps })),
            r#"both be the container "step-unnamed-0""#,
        ),
    ] {
        let mut world = World::new(spec);
        world.reconcile();
        world.at(60).reconcile();
        assert_eq!(world.requests(), ["set status"]);
        assert_eq!(
            progressing(&world),
            (
                ConditionStatus::False,
                Some(Reason::ReplicationControllerCreateError)
            )
        );
        assert_says(&message(&world), words);
        assert_eq!(
            world.events(EventReason::DeploymentCreationFailed),
            [message(&world)]
        );
    }
}

#[test]
fn a_faulty_change_neither_cancels_the_running_rollout_nor_stops_scaling() {
    let mut world = World::updating(json!({}));
    world
        .edit_spec(json!({"template": {"metadata": {"labels": {"app": "other"}}}}))
        .reconcile();
    assert_eq!(world.revision("web-2").cancellation, None);

    world.set_phase("web-2", Failed).scale("web", 2).reconcile();
    assert_eq!(world.sizes(), [2, 0]);
}

#[test]
fn an_invalid_revision_is_tried_again_slowly_but_a_mended_one_at_once() {
    let mut world = World::new(json!({}));
    assert_eq!(
        world
            .refuse_as_invalid("ports[0]: Invalid value")
            .reconcile(),
        Some(at(300))
    );
    world.stop_refusing().at(299).reconcile();
    assert!(!world.has("web-1"));

    world.set_image("shop:2").reconcile();
    assert!(world.has("web-1"));
}
