//! The objects that refer to a config: autoscalers by its kind, and others by its pods' labels.

use serde_json::{Value, json};

use super::config::note;
use crate::api::{KIND, keys, names};
use crate::check::finding::Fault;
use crate::yaml::Field;

/// Where a HorizontalPodAutoscaler or KEDA's ScaledObject, and a VerticalPodAutoscaler, name it.
const TARGETS: [&str; 2] = ["spec.scaleTargetRef", "spec.targetRef"];
/// Those of a Service, a PodDisruptionBudget and a NetworkPolicy.
const SELECTORS: [&str; 3] = [
    "spec.selector",
    "spec.selector.matchLabels",
    "spec.podSelector.matchLabels",
];

/// Has the object refer to the Deployment, where `is_deployment` says that a name is now one's.
pub fn retarget(object: &mut Value, is_deployment: impl Fn(&str) -> bool) -> Vec<Fault> {
    let mut notes = vec![];
    for at in TARGETS.map(Field::of) {
        let Some(target) = at.find_in(object).filter(|it| it["kind"] == KIND) else {
            continue;
        };
        if is_deployment(target["name"].as_str().unwrap_or_default()) {
            (target["apiVersion"], target["kind"]) = (json!("apps/v1"), json!("Deployment"));
        } else {
            notes.push(note(
                at,
                "names a config that has not been converted here, and so stays as it is",
            ));
        }
    }
    for at in SELECTORS.map(|it| Field::of(it).key(keys::REVISION_LABEL)) {
        let revision = at.read(object).as_str().and_then(names::split_revision);
        if revision.is_some_and(|(config, _)| is_deployment(config)) {
            let message = "selects one revision of the config, and so no pod of the Deployment";
            notes.push(note(at, message).advise("Select by the label deploymentconfig instead."));
        }
    }
    notes
}
