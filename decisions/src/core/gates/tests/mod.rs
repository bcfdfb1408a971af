//! Gates under both controllers, in virtual time.

mod analysis;
mod checks;
mod pause;
mod simulation;
mod trial;

use serde_json::{Value, json};

use crate::api::{GateRun, Phase};
use crate::core::report::{GateReport, StepsReport};
use crate::testing::fixtures::Sight::*;
use crate::testing::fixtures::{World, assert_says, backlog_gate, errors_gate, rolling};

/// Four replicas, with `web-2` at weight 25 and at the step `second`. Checks are 20 s apart.
fn canary(second: Value, gates: &[Value]) -> World {
    let policy = json!({"steps": [{"setWeight": 25}, second], "gates": gates});
    World::releasing(policy, rolling(json!({"timeoutSeconds": 30})))
}

fn phase(world: &World) -> Phase {
    world.revision("web-2").phase
}

fn first_gate(world: &World) -> GateRun {
    let revision = world.revision("web-2");
    revision.steps().unwrap().gates.as_ref().unwrap().gates[0].clone()
}

fn report(world: &World) -> GateReport {
    let steps = StepsReport::of(&world.revision("web-2")).unwrap();
    steps.gates[0].clone()
}
