//! A policy's steps while the config has 0 replicas.

use serde_json::Value;

use super::*;
use crate::api::{ConditionKind, Passes, WorkloadState};
use crate::config::request::Request;
use crate::core::report;
use crate::core::report::{Advice, Outlook};
use crate::plan::EventReason;
use crate::testing::fixtures::routed;

fn policies() -> [Value; 2] {
    let steps = json!([{"setWeight": 25}, {"pause": {}}]);
    [json!({"steps": steps}), routed(steps)]
}

/// Lets time pass with a Gateway that answers, and pods that stay as they are.
fn idle(world: &mut World, seconds: i64) -> &mut World {
    world.wait_with(seconds, |world| {
        world.answer_route("True");
    })
}

#[test]
fn a_template_that_is_applied_at_0_waits_and_no_tool_waits_for_it() {
    for policy in policies() {
        let mut world = World::releasing(policy, json!({"replicas": 0}));
        assert_eq!(world.wait(100_000).revision("web-2").phase, Running);
        let message = "web-2 waits at step 1 of 3, because the config has 0 replicas; \
                       a scale-up starts web-1, and then the steps";
        let status = world.status();
        assert_eq!(status.state, Some(WorkloadState::Paused));
        assert_eq!(status.message, message);
        assert!(status.condition(ConditionKind::Ready).is_none());
        assert!(status.condition(ConditionKind::Reconciling).is_none());

        let (seen, config) = (world.seen(), world.config());
        let report = report::of(&Request::of(&seen, &config).unwrap(), None, world.now).unwrap();
        assert_eq!(report.standing, Outlook::HeldBack);
        assert_eq!(report.message, message);
        assert_eq!(report.advice, [Advice::PromoteFully]);
        assert_eq!(world.events(EventReason::AwaitingScaleUp).len(), 1);
    }
}

#[test]
fn a_scale_up_starts_the_old_revision_however_slowly_and_then_the_steps() {
    for policy in policies() {
        let mut world = World::releasing(policy, json!({"replicas": 0}));
        idle(world.wait(1000).scale("web", 4), 500);
        assert_eq!(world.sizes()[0], 4);
        assert_eq!(world.revision("web-2").steps().unwrap().weight, 0);
        assert_says(&world.status().message, "the serving revision to start");
        assert!(world.wait(0).revision("web-2").awaits_approval());
        assert_eq!(world.sizes()[1], 1);
    }
}

#[test]
fn a_full_promotion_releases_it_at_0() {
    for policy in policies() {
        let mut world = World::releasing(policy, json!({"replicas": 0}));
        world.try_promote(Some(Passes::AllSteps)).unwrap();
        assert_eq!(world.wait(60).status().state, Some(WorkloadState::Healthy));
        assert_eq!(world.scale("web", 4).wait(60).sizes(), [0, 4]);
    }
}

#[test]
fn a_policy_without_steps_has_nothing_to_wait_for() {
    let world = World::releasing(json!({}), json!({"replicas": 0}));
    assert_eq!(world.revision("web-2").phase, Complete);
}

#[test]
fn time_at_0_does_not_count_towards_a_pause() {
    let policy = json!({"steps": [{"setWeight": 25}, {"pause": {"duration": 100}}]});
    let mut world = World::releasing(policy, json!({}));
    assert_eq!(world.wait(40).scale("web", 0).wait(1000).sizes(), [0, 0]);
    assert_eq!(world.scale("web", 4).wait(59).sizes(), [3, 1]);
    assert_eq!(world.wait(1).revision("web-2").phase, Complete);
}
