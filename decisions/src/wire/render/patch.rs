//! Merge patches. Each touches only what it names, so other writers' changes are never lost.

use serde::Serialize;
use serde_json::{Value, json};

use super::controller_reference;
use crate::api::{Attempt, Imports, Phase, Status, Time, keys, names};
use crate::observed::{Config, Identity, OwnerReference};
use crate::plan::{Amendment, Change, DeployerTimes};

/// Makes `patch` apply only to this version of the object. For any other, the answer is a 409.
pub fn guarded(object: &Identity, mut patch: Value) -> Value {
    patch["metadata"]["uid"] = json!(object.uid);
    patch["metadata"]["resourceVersion"] = json!(object.version);
    patch
}

pub fn status(config: &Identity, status: &Status) -> Value {
    let mut patch = json!({ "status": status });
    // In a merge patch only null removes a field.
    patch["status"]["phase"] = json!(status.phase);
    patch["status"]["fault"] = json!(Some(&status.fault).filter(|fault| !fault.is_empty()));
    patch["status"]["images"] = json!(Some(&status.images).filter(|images| !images.is_empty()));
    patch["status"]["warnings"] = json!(Some(&status.warnings).filter(|all| !all.is_empty()));
    patch["status"]["skipHooksOf"] = json!(status.skip_hooks_of);
    patch["status"]["dueSince"] = json!(status.due_since);
    patch["status"]["streak"] = json!(status.streak);
    patch["status"]["refusedTemplate"] = json!(status.refused_template);
    patch["status"]["tracked"] = json!(status.tracked);
    if let Some(tracked) = &status.tracked {
        patch["status"]["tracked"]["settling"] = json!(tracked.settling);
    }
    patch["status"]["policy"] = match &status.policy {
        Some(policy) => json!({
            "name": policy.name,
            "step": policy.step,
            "steps": policy.steps,
            "weight": policy.weight,
            "waiting": policy.waiting,
            "bypasses": Some(&policy.bypasses).filter(|all| !all.is_empty()),
            "observedGeneration": Some(policy.observed_generation).filter(|it| *it != 0),
        }),
        None => Value::Null,
    };
    guarded(config, patch)
}

pub fn imports(stream: &Identity, imports: &Imports) -> Value {
    let annotations = json!({keys::IMPORTED: record(imports)});
    guarded(stream, json!({"metadata": {"annotations": annotations}}))
}

pub fn amend(config: &Config, amendments: &[Amendment]) -> Value {
    let old = json!(config.spec.as_ref().ok());
    let mut patch = json!({});
    for amendment in amendments {
        let mut set = |field: &str, new: Value| patch["spec"][field] = replacing(&old[field], new);
        match amendment {
            Amendment::Paused(paused) => set("paused", json!(paused)),
            Amendment::Replicas(replicas) => set("replicas", json!(replicas)),
            Amendment::Template(template) => set("template", json!(template)),
            Amendment::Selector(selector) => set("selector", json!(selector)),
            Amendment::Triggers(triggers) => set("triggers", json!(triggers)),
            Amendment::Undo(undo) => {
                patch["metadata"]["annotations"][keys::UNDONE] = json!(undo.of);
                patch["metadata"]["annotations"][keys::UNDO] = json!(record(undo));
            }
            Amendment::UndoneImages(images) => {
                patch["metadata"]["annotations"][keys::UNDONE_IMAGES] = json!(record(images));
            }
        }
    }
    guarded(&config.id, patch)
}

/// The merge patch that turns `old` into `new`: `new`, with a null for each field that it lacks.
pub(super) fn replacing(old: &Value, mut new: Value) -> Value {
    if let (Some(old), Some(fields)) = (old.as_object(), new.as_object_mut()) {
        for (name, old) in old {
            let field = fields.entry(name).or_insert(Value::Null);
            *field = replacing(old, field.take());
        }
    }
    new
}

pub fn edit(revision: &Identity, changes: &[Change]) -> Value {
    let mut patch = json!({});
    for change in changes {
        let mut annotate =
            |key: &str, value: Option<String>| patch["metadata"]["annotations"][key] = json!(value);
        match change {
            Change::Phase(phase) => annotate(keys::PHASE, Some(phase.to_string())),
            Change::Reason(reason) => annotate(
                keys::STATUS_REASON,
                Some(reason.clone()).filter(|reason| !reason.is_empty()),
            ),
            Change::Cancel(cancellation) => {
                annotate(keys::CANCELLED, Some("true".to_owned()));
                annotate(keys::STATUS_REASON, Some(cancellation.reason().to_owned()));
            }
            Change::Uncancel => annotate(keys::CANCELLED, None),
            Change::Pace(_) => {}
            Change::Desired(desired) => annotate(
                keys::DESIRED_REPLICAS,
                desired.map(|desired| desired.to_string()),
            ),
            Change::Paused(paused) => annotate(keys::PAUSED, paused.then(|| "true".to_owned())),
            Change::Retry {
                failed,
                cause,
                skips_hooks,
            } => {
                let closed = Attempt {
                    closed: true,
                    ..failed.clone()
                };
                annotate(keys::PHASE, Some(Phase::New.to_string()));
                annotate(keys::ATTEMPT, record(&closed));
                annotate(keys::CANCELLED, None);
                annotate(
                    keys::STATUS_REASON,
                    Some(cause.clone()).filter(|it| !it.is_empty()),
                );
                annotate(keys::SKIP_HOOKS, skips_hooks.then(|| "true".to_owned()));
            }
            Change::Promote(promotion) => annotate(keys::PROMOTE, record(&Some(promotion))),
            Change::Trial(answer) => {
                annotate(keys::TRY_GATES, answer.is_none().then(|| "true".to_owned()));
                annotate(keys::GATE_TRIAL, record(answer));
            }
            Change::Attempt(attempt) => annotate(keys::ATTEMPT, record(attempt)),
            Change::Progress(progress) => annotate(keys::PROGRESS, record(progress)),
            Change::Tracked(tracked) => annotate(keys::TRACKED, record(tracked)),
            Change::HeldBack(held_back) => annotate(keys::HELD_BACK, record(held_back)),
            Change::Fence(fence) => annotate(keys::FENCE, record(fence)),
            Change::Deployer(DeployerTimes {
                created,
                started,
                completed,
            }) => {
                annotate(
                    keys::DEPLOYER_NAME,
                    created.map(|_| names::deployer(&revision.name)),
                );
                annotate(keys::DEPLOYER_CREATED, created.map(as_go_prints));
                annotate(keys::DEPLOYER_STARTED, started.map(as_go_prints));
                annotate(keys::DEPLOYER_COMPLETED, completed.map(as_go_prints));
            }
            Change::Replicas(replicas) => patch["spec"]["replicas"] = json!(replicas),
        }
    }
    guarded(revision, patch)
}

pub fn adoption(object: &Identity, config: &Identity, other_owners: &[OwnerReference]) -> Value {
    let others = other_owners.iter().map(|owner| json!(owner));
    let owners: Value = others.chain([controller_reference(config)]).collect();
    guarded(object, json!({"metadata": {"ownerReferences": owners}}))
}

/// An empty record is stored by removing its annotation.
pub(super) fn record<T: Serialize + Default + PartialEq>(record: &T) -> Option<String> {
    (*record != T::default()).then(|| json!(record).to_string())
}

/// OpenShift stores these times in the format of Go's `Time.String`.
fn as_go_prints(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M:%S +0000 UTC").to_string()
}
