//! Availability while a rollout has ready pods that get no requests.

use super::*;
use crate::testing::fixtures::{blue_green, routed};

fn is_available(world: &World) -> bool {
    world.status().is_true(ConditionKind::Available)
}

/// The pods of `web-1` run, and fail their readiness probes.
fn break_live_pods(world: &mut World) {
    world.make_unready("web-1");
    for pod in world.replicas("web-1") {
        let status = kubelet::pod("Running", [kubelet::exited("main", 3)]);
        world.patch(&pod.id.name, status);
    }
}

#[test]
fn a_ready_preview_does_not_hide_that_every_live_pod_is_down() {
    let steps = json!([{"setWeight": 0, "replicas": "100%"}, {"pause": {}}]);
    for policy in [blue_green(steps.clone()), routed(steps)] {
        let mut world = World::releasing(policy, json!({}));
        assert!(is_available(world.wait(60)));
        break_live_pods(&mut world);
        world.wait_with(29, |_| {});
        assert_eq!(world.revision("web-2").available(), 4);
        assert_eq!(
            (is_available(&world), state(&world)),
            (false, WorkloadState::Paused)
        );

        world.wait_with(1, |_| {});
        assert_eq!(state(&world), WorkloadState::Degraded);
        assert_says(&world.status().message, "web-2 waits for approval");
        assert_says(&world.status().message, "web-1 is not available");
        // Helm has to go on waiting, since the approval would end the outage.
        assert!(world.status().is_true(ConditionKind::Reconciling));
        assert!(!world.status().is_true(ConditionKind::Stalled));

        world.promote().wait_with(120, |world| {
            world.answer_route("True");
        });
        assert_eq!(
            (is_available(&world), state(&world)),
            (true, WorkloadState::Healthy)
        );
    }
}

#[test]
fn a_preview_that_is_down_leaves_the_application_available() {
    let steps = json!([{"setWeight": 0, "replicas": "100%"}, {"pause": {}}]);
    let mut world = World::releasing(blue_green(steps), json!({}));
    world.wait(10).make_unready("web-2").wait_with(40, |_| {});
    assert_eq!(
        (is_available(&world), state(&world)),
        (true, WorkloadState::Paused)
    );
}
