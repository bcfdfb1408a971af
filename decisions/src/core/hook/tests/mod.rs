//! Hooks as the deployer runs them, in virtual time.

mod creation;
mod deadline;
mod indexed;
mod once;
mod policy;

use serde_json::{Value, json};

use crate::api::{HookRun, HookStage};
use crate::core::strategy;
use crate::core::strategy::{Exit, Next};
use crate::plan::{EventReason, Grace, Plan};
use crate::testing::fixtures::{
    QUOTA, World, assert_says, at, hook, just_before, kubelet, merged, rolling,
};

const HOOK: &str = "web-2-hook-pre";
const CREATE: &str = "create web-2-hook-pre";

/// `web-2` is about to run its pre hook.
fn before(hook: Value) -> World {
    World::updating(rolling(json!({ "pre": hook })))
}

/// The pre hook of `web-2` was created at second 0.
fn during(hook: Value) -> World {
    let mut world = before(hook);
    assert_eq!(world.deploy(), waits());
    world.clear_record();
    world
}

/// Until the default active deadline of a hook that first started at second 0.
fn waits() -> Next {
    waits_until(21_600)
}

fn waits_until(second: i64) -> Next {
    Next::Do(Plan::wake(at(second)))
}

fn run(world: &World) -> HookRun {
    world
        .revision("web-2")
        .progress
        .hooks
        .get(HookStage::Pre)
        .unwrap()
        .clone()
}

/// The reason that the deployer exits with, having left the old revision untouched.
#[track_caller]
fn failure(world: &mut World) -> String {
    let next = world.deploy();
    let Next::Exit(Exit::HookFailed(why)) = next else {
        panic!("the hook has not failed: {next:?}")
    };
    assert_eq!(world.sizes(), [4, 0]);
    why
}

fn creations(world: &mut World) -> usize {
    world
        .requests()
        .iter()
        .filter(|request| *request == CREATE)
        .count()
}
