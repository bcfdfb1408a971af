//! Rollouts with `traffic`, under both controllers, in virtual time.

mod objects;
mod order;
mod own;
mod ports;
mod rules;

use serde_json::{Value, json};

use crate::api::{ConditionKind, Passes, Phase, WorkloadState, keys};
use crate::observed::Kind;
use crate::plan::EventReason;
use crate::testing::fixtures::{
    QUOTA, World, assert_says, blue_green, entry as entry_of, hook, key, kubelet, merged, rolling,
    routed,
};

fn canary() -> Value {
    routed(json!([{"setWeight": 10}, {"pause": {}}, {"setWeight": 100}, {"pause": {}}]))
}

fn switch() -> Value {
    blue_green(json!([{"setWeight": 0, "replicas": "100%"}, {"pause": {}}]))
}

/// Nothing of a rollout is left, and requests reach only this revision.
#[track_caller]
fn assert_at_rest(world: &World, revision: u64) {
    assert_eq!(world.services(), ["web-live", "web-preview"]);
    assert_eq!(
        world.json("service/web-live")["spec"]["selector"],
        json!({"deploymentconfig": "web"})
    );
    assert_eq!(world.behind("web-live"), [revision]);
    if world.has("route/web") {
        assert_eq!(world.backends(), "web-live=100");
    }
    assert_eq!(world.status().selector, "app=web");
}

#[track_caller]
fn assert_held(world: &World, why: &str) {
    assert!(!world.has("web-2"));
    assert_eq!(world.status().state, Some(WorkloadState::Blocked));
    assert_says(&world.status().message, why);
}
