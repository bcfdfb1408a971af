//! Retells a Deployment's history as a config's, so that the same judges apply to it.

use std::collections::BTreeMap;

use testbed::Change;

use crate::kit::as_config::{config_of, name_revision, revision_of, run_of};
use crate::kit::*;

/// The present runs by name, and the present ReplicaSets by hash.
#[derive(Default)]
pub struct Deployments {
    runs: BTreeMap<String, Value>,
    sets: BTreeMap<String, Value>,
}

impl Deployments {
    /// A write of a ReplicaSet is also one of its run.
    pub fn translate(&mut self, mut change: Change) -> Vec<Change> {
        let object = &mut change.object;
        match object.text("/kind") {
            "Deployment" => *object = config_of(object, &Value::Null),
            "Pod" | "Service" => name_revision(object, self.runs.values()),
            "RolloutRun" => {
                self.runs.insert(object.name().to_owned(), object.clone());
                if change.deleted {
                    self.runs.remove(object.name());
                }
                let set = self.sets.get(object.text("/status/podTemplateHash"));
                *object = revision_of(object, set.unwrap_or(&Value::Null));
            }
            "ReplicaSet" => {
                let hash = object.text("/metadata/labels/pod-template-hash").to_owned();
                self.sets.insert(hash, object.clone());
                let run = run_of(&object["metadata"]["labels"], self.runs.values());
                let revision = run.map(|run| revision_of(run, object));
                name_revision(object, self.runs.values());
                let of_run = revision.filter(|_| !change.deleted).map(|object| Change {
                    object,
                    ..change.clone()
                });
                return [change].into_iter().chain(of_run).collect();
            }
            _ => {}
        }
        vec![change]
    }
}
