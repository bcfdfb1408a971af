//! What the command line says about the config `web`, for comparing two releases.

use serde::{Deserialize, Serialize};

use crate::kit::*;

/// The facts in `history` and `status`. A release may reword its messages, and ages and durations
/// depend on when the objects were created, so those are left out.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Reports {
    history: Vec<Value>,
    status: Value,
}

impl Reports {
    pub fn of(project: &Project) -> Reports {
        let history = json_from(project, "history web -o json");
        let history = history.list("").iter().map(|entry| {
            let fields = ["revision", "outcome", "active", "cause", "reason", "images"];
            pick(entry, &fields)
        });

        let report = json_from(project, "status web --timeout 1ms -o json");
        let rollout = &report["rollout"];
        let mut status = pick(rollout, &["revision", "phase"]);
        status["standing"] = report["standing"].clone();
        status["pods"] = pick(&rollout["pods"], &["desired", "new", "newAvailable", "old"]);
        let hooks = rollout.list("/hooks").iter();
        status["hooks"] = hooks.map(|hook| pick(hook, &["stage", "state"])).collect();
        // In earlier phases the deadline counts from the revision's creation.
        if rollout["phase"] == "Running" {
            status["timesOutAt"] = rollout["timesOutAt"].clone();
        }
        Reports {
            history: history.collect(),
            status,
        }
    }
}

/// The exit code of `status` is the rollout's outcome, so any code will do.
fn json_from(project: &Project, words: &str) -> Value {
    let (_, output, errors) = project.rolloutd(words).outcome();
    serde_json::from_str(&output).unwrap_or_else(|_| panic!("{words}: {output}{errors}"))
}

fn pick(object: &Value, fields: &[&str]) -> Value {
    let fields = fields.iter();
    fields.map(|&name| (name, object[name].clone())).collect()
}
