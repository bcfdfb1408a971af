//! A Deployment's RolloutRun, and the edits of one.

use serde_json::{Value, json};

use super::controller_reference;
use crate::api::{POLICY_API_VERSION, Phase, RUN_KIND, Retry, RunSize, RunStatus, keys, names};
use crate::observed::{Cancellation, Identity};
use crate::plan::Change;

/// It gets none of the Deployment's labels, or a tool that prunes by label would take it for its own.
pub fn run(deployment: &Identity, number: u64, status: &RunStatus) -> Value {
    json!({
        "apiVersion": POLICY_API_VERSION,
        "kind": RUN_KIND,
        "metadata": {
            "name": names::revision(&deployment.name, number),
            "labels": {keys::DEPLOYMENT: names::label(&deployment.name)},
            "ownerReferences": [controller_reference(deployment)],
        },
        "spec": {},
        "status": status,
    })
}

/// A JSON patch, because that replaces a record whole. A change that a user may ask for touches
/// only the spec.
pub fn run_edit(run: &Identity, changes: &[Change]) -> Value {
    let mut operations =
        vec![json!({"op": "replace", "path": "/metadata/resourceVersion", "value": run.version})];
    // The API server drops a field that is set to null.
    let mut set = |path: &str, value: Value| {
        operations.push(json!({"op": "add", "path": path, "value": value}))
    };
    for change in changes {
        match change {
            Change::Cancel(Cancellation::ByUser) => set("/spec/cancel", json!(true)),
            Change::Uncancel => set("/spec/cancel", json!(false)),
            Change::Promote(promotion) => set("/spec/promote", json!(promotion)),
            Change::Retry {
                failed,
                skips_hooks,
                ..
            } => {
                let retry = Retry {
                    retries: failed.retries,
                    skip_hooks: *skips_hooks,
                };
                set("/spec/retry", json!(retry));
                set("/spec/cancel", json!(false));
            }
            Change::Trial(None) => set("/spec/tryGates", json!(true)),
            Change::Trial(Some(answer)) => {
                set("/spec/tryGates", json!(false));
                set("/status/gateTrial", json!(answer));
            }
            Change::Phase(phase) => {
                set("/status/phase", json!(phase));
                if matches!(phase, Phase::New | Phase::Complete) {
                    set("/status/superseded", json!(false));
                    set("/status/reason", json!(""));
                }
            }
            Change::Reason(reason) => set("/status/reason", json!(reason)),
            Change::Cancel(Cancellation::Superseded) => set("/status/superseded", json!(true)),
            Change::Replicas(replicas) => {
                // No two edits are made of the same version, so that makes a ticket.
                let size = RunSize {
                    replicas: *replicas,
                    ticket: Some(run.version.0.clone()),
                };
                set("/status/size", json!(size));
            }
            Change::Desired(desired) => set("/status/desired", json!(desired)),
            Change::Paused(paused) => set("/status/paused", json!(paused)),
            Change::Attempt(attempt) => set("/status/attempt", json!(attempt)),
            Change::Progress(progress) => {
                set("/status/progress", json!(progress));
                // These two are only for the columns of `kubectl get`.
                let steps = progress.steps.as_ref().filter(|it| it.is_worth_showing());
                let step = steps.map(|it| format!("{}/{}", it.number(), it.listed().count()));
                set("/status/step", json!(step));
                set("/status/weight", json!(steps.map(|it| it.weight)));
            }
            Change::Fence(fence) => set("/status/fence", json!(fence)),
            Change::HeldBack(record) => set("/status/heldBack", json!(record)),
            Change::Tracked(record) => set("/status/tracked", json!(record)),
            // A run has no deployer pod.
            Change::Deployer(_) => {}
        }
    }
    operations.into()
}
