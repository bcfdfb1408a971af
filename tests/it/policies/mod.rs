//! Rollouts under a RolloutPolicy, on the simulated node. `in_cluster::traffic` sends real requests.

mod commands;
mod gates;
mod neighbours;
mod pauses;
mod refused;
mod rights;
mod tracking;
mod turn;
mod validation;

use crate::kit::*;

/// The pauses are steps 2 and 4.
fn two_pauses() -> Value {
    json!([{"setWeight": 25}, {"pause": {}}, {"setWeight": 100}, {"pause": {}}])
}

fn web() -> Config {
    config("web").replicas(4).careful()
}

/// `web-1` serves, and `web-2` waits for approval at step 2.
fn hold_second_revision(project: &Project, spec: Value) {
    project.set_policy(spec);
    project.deploy(&web());
    project.apply(&web().image("2"));
    project.await_approval(2, 2);
}

fn sizes(project: &Project) -> Vec<u64> {
    let size = |rc: &Value| rc["spec"]["replicas"].as_u64().unwrap();
    project.list("rc").iter().map(size).collect()
}
