//! The built-in deployer, run against a simulated ReplicationController controller.

mod bounds;
mod clock;
mod cursor;
mod evictions;
mod hold;
mod no_pods;
mod recreate;
mod rolling;
mod standing_down;
mod steps;
mod until;
mod zero_replicas;

use serde_json::json;

use super::{Exit, Next, Until};
use crate::api::Phase::{Complete, Failed, Running};
use crate::api::keys;
use crate::plan::Plan;
use crate::testing::fixtures::{
    World, assert_says, at, hook, just_before, kubelet, merged, recreate, rolling,
};

fn waits_until(second: i64) -> Next {
    Next::Do(Plan::wake(at(second)))
}

fn waits() -> Next {
    Next::Do(Plan::idle())
}

/// Until the default active deadline of a hook that started at second 0.
fn waits_for_hook() -> Next {
    waits_until(21_600)
}

fn gives_up(words: &str) -> Next {
    Next::Exit(Exit::NoProgress(words.to_owned()))
}

/// Changes the config, and lets its controller mirror that onto the rollout.
fn change(world: &mut World, spec: serde_json::Value) -> &mut World {
    world.edit_spec(spec).reconcile();
    world
}
