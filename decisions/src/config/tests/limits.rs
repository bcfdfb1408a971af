//! Configs that are stored although they are past a limit.

use super::*;

#[test]
fn such_a_config_says_which_limit_keeps_its_pods_and_can_be_scaled_and_mended() {
    let containers: Vec<_> = (0..201)
        .map(|number| json!({"name": format!("c{number}"), "image": "a"}))
        .collect();
    for (field, value, limit) in [
        (
            "extra",
            json!(vec![json!({"a": 1}); 5000]),
            "maps, and the limit is 5000",
        ),
        (
            "extra",
            json!("a".repeat(600_000)),
            "bytes, and the limit is 524288",
        ),
        (
            "initContainers",
            json!(containers),
            "202 containers, and the limit is 200",
        ),
    ] {
        let mut world = settled(json!({}));
        world
            .edit_spec(json!({"template": {"spec": {field: value}}}))
            .reconcile();
        assert_eq!(
            (state(&world), world.sizes()),
            (WorkloadState::Blocked, vec![4])
        );
        assert_says(&message(&world), limit);

        world.scale("web", 6).reconcile();
        assert_eq!(world.sizes(), [6]);
        world.edit_spec(json!({"template": {"spec": {field: null}}}));
        world.sync_all().make_ready("web-1").reconcile();
        assert_eq!(
            (state(&world), world.sizes()),
            (WorkloadState::Healthy, vec![6])
        );
    }
}
