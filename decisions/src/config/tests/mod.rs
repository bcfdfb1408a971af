//! The config controller, in virtual time.

mod health;
mod history;
mod housekeeping;
mod limits;
mod outage;
mod refused;
mod report;
mod restore;
mod revisions;
mod selector;
mod standing;
mod status;
mod status_debounce;
mod steady_state;
mod triggers;
mod validate;
mod warnings;

use serde_json::{Value, json};

use crate::api::Phase::{Complete, Failed, New, Pending, Running};
use crate::api::{Condition, ConditionKind, ConditionStatus, Reason, WorkloadState, keys};
use crate::config;
use crate::config::request::Hooks;
use crate::observed::Kind;
use crate::plan::EventReason;
use crate::testing::fixtures::{
    QUOTA, World, assert_says, at, hook, just_before, kubelet, merged, recreate, rolling,
};

fn condition(world: &World, kind: ConditionKind) -> Condition {
    world.status().condition(kind).unwrap().clone()
}

fn progressing(world: &World) -> (ConditionStatus, Option<Reason>) {
    let condition = condition(world, ConditionKind::Progressing);
    (condition.status, condition.reason())
}

fn message(world: &World) -> String {
    condition(world, ConditionKind::Progressing).message
}

fn state(world: &World) -> WorkloadState {
    world.status().state.unwrap()
}

/// `web-1` serves, and the status says so.
fn settled(spec: Value) -> World {
    let mut world = World::serving(spec);
    world.reconcile();
    world.clear_record();
    world
}

fn someone_else() -> Value {
    let owner = json!({
        "apiVersion": "v1", "kind": "Other", "name": "web", "uid": "other", "controller": true,
    });
    json!({"metadata": {"ownerReferences": [owner]}})
}
