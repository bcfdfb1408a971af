//! The state machine, row by row, in virtual time.

mod cancel;
mod cleanup;
mod culprit;
mod deadline;
mod disruption;
mod end;
mod missing_image;
mod podless;
mod retry;
mod start;

use serde_json::json;

use crate::api::Phase::{Complete, Failed, New, Pending, Running};
use crate::api::{HookStage, Outcome, Phase, keys};
use crate::core::rollout;
use crate::observed::Kind;
use crate::plan::{Creation, EventReason, Grace, Notice};
use crate::testing::fixtures::{
    QUOTA, World, assert_says, at, hook, just_before, kubelet, merged, recreate, rolling,
};

const DEPLOYER: &str = "web-1-deploy";
const HOOK: &str = "web-1-hook-pre";

fn phase(world: &World) -> Phase {
    world.revision("web-1").phase
}

/// The outcomes that have been counted.
fn outcomes(world: &World) -> Vec<Outcome> {
    let outcome = |notice: &Notice| {
        if let Notice::Ended { outcome, .. } = notice {
            Some(*outcome)
        } else {
            None
        }
    };
    world.notices().iter().filter_map(outcome).collect()
}

#[track_caller]
fn assert_failed(world: &World, outcome: Outcome, reason: &str) {
    let revision = world.revision("web-1");
    assert_eq!((revision.phase, revision.reason.as_str()), (Failed, reason));
    assert_eq!(
        (revision.attempt.closed, revision.attempt.outcome),
        (true, Some(outcome))
    );
    assert_eq!(outcomes(world), [outcome]);
}

/// A Running rollout whose pre hook's pod runs.
fn in_a_hook() -> World {
    let mut world = World::running(rolling(json!({"pre": hook("Abort")})));
    world.deploy();
    world.patch(HOOK, kubelet::running()).clear_record();
    world
}

/// A Running rollout whose pre hook's Job runs its first index.
fn in_an_indexed_hook() -> World {
    let indexed = merged(
        hook("Abort"),
        json!({"execNewPod": {"indexed": {"completions": 2}}}),
    );
    let mut world = World::running(rolling(json!({ "pre": indexed })));
    world.deploy();
    world.start_index(HOOK, 0).clear_record();
    world
}
