//! A Deployment's RolloutRun, and the edits of one.

use serde_json::{Value, json};

use super::controller_reference;
use crate::api::{
    Ledger, POLICY_API_VERSION, Pace, Phase, RUN_KIND, Retry, RunSize, RunStatus, keys, names,
};
use crate::observed::{Cancellation, Identity, Revision};
use crate::plan::{Change, RecordEdit};

/// It gets none of the Deployment's labels, or a tool that prunes by label would take it for its own.
pub fn run(deployment: &Identity, number: u64, status: &RunStatus, ledger: &Ledger) -> Value {
    let mut status = json!(status);
    json_patch::merge(&mut status, &json!(ledger));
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

/// The revision owns it, so it is pruned with that.
pub fn companion(revision: &Revision, ledger: &Ledger) -> Value {
    let mut status = json!({"phase": Phase::Running});
    json_patch::merge(&mut status, &json!(ledger));
    json!({
        "apiVersion": POLICY_API_VERSION,
        "kind": RUN_KIND,
        "metadata": {
            "name": names::companion(&revision.id.name),
            "labels": {keys::RECORD_OF: revision.workload},
            "ownerReferences": [owner_of_companion(&revision.id)],
        },
        "spec": {},
        "status": status,
    })
}

fn owner_of_companion(revision: &Identity) -> Value {
    json!({"apiVersion": "v1", "kind": "ReplicationController", "name": revision.name, "uid": revision.uid})
}

/// Makes a JSON patch apply only to this version of the run. For any other, the answer is a 409.
fn of_version(run: &Identity) -> Value {
    json!({"op": "replace", "path": "/metadata/resourceVersion", "value": run.version})
}

pub fn record_edit(run: &Identity, edits: &[RecordEdit]) -> Value {
    let mut operations = vec![of_version(run)];
    let mut set = |path: &str, value: Value| {
        operations.push(json!({"op": "add", "path": path, "value": value}))
    };
    for edit in edits {
        match edit {
            RecordEdit::Promote(promotion) => set("/spec/promote", json!(promotion)),
            RecordEdit::Notes(notes) => set("/spec/notes", json!(notes)),
            RecordEdit::Append(0, entries) => set("/status/timeline", json!(entries)),
            RecordEdit::Append(_, entries) => entries
                .iter()
                .for_each(|it| set("/status/timeline/-", json!(it))),
            RecordEdit::Ledger(ledger) => {
                set("/status/approvers", json!(ledger.approvers));
                set("/status/awaits", json!(ledger.awaits));
                set("/status/recorded", json!(ledger.recorded));
                set("/status/outbox", json!(ledger.outbox));
            }
            RecordEdit::Phase(phase) => set("/status/phase", json!(phase)),
            RecordEdit::ForgetCancel => set("/spec/cancel", json!(false)),
            RecordEdit::Owner(revision) => {
                set(
                    "/metadata/ownerReferences",
                    json!([owner_of_companion(revision)]),
                );
                set("/spec/promote", Value::Null);
            }
        }
    }
    operations.into()
}

/// A JSON patch, because that replaces a record whole. A change that a user may ask for touches
/// only the spec.
pub fn run_edit(run: &Identity, changes: &[Change]) -> Value {
    let mut operations = vec![of_version(run)];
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
            Change::Pace(Pace::Rolling {
                bounds: (surge, unavailable),
                timeout_seconds,
            }) => {
                let path = |field| format!("/status/release/strategy/rollingParams/{field}");
                set(&path("maxSurge"), json!(surge));
                set(&path("maxUnavailable"), json!(unavailable));
                set(&path("timeoutSeconds"), json!(timeout_seconds));
            }
            Change::Pace(Pace::Recreate { timeout_seconds }) => {
                set(
                    "/status/release/strategy/recreateParams/timeoutSeconds",
                    json!(timeout_seconds),
                );
            }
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
