//! Checks on every state that a namespace's pods have been through.

use std::collections::{BTreeMap, BTreeSet};

use testbed::Recording;

use super::{Object, Project, Value, json, wait_until};

pub struct PodHistory<'a> {
    project: &'a Project,
    recording: Recording,
    /// How many changes make up the state in which the recording began.
    initial: usize,
}

fn revision_of(pod: &Value) -> Option<&str> {
    let labels = &pod["metadata"]["labels"];
    labels["deployment"]
        .as_str()
        .or(labels["pod-template-hash"].as_str())
}

impl PodHistory<'_> {
    pub fn start(project: &Project) -> PodHistory<'_> {
        let initial = project.list("pods").len();
        PodHistory {
            project,
            recording: project.record("pods"),
            initial,
        }
    }

    /// The pods that had not finished, after each change so far.
    fn states(&self) -> Vec<Vec<Value>> {
        // A watch delivers changes in order. Once it has delivered this marker pod, it has
        // delivered everything before it.
        let spec = json!({
            "nodeSelector": {"simulated/pool": "none"},
            "containers": [{"name": "a", "image": "a"}],
        });
        let marker = self.project.post(
            "pods",
            json!({"metadata": {"generateName": "marker-"}, "spec": spec}),
        );
        wait_until("the recording", || {
            self.recording
                .changes()
                .iter()
                .any(|it| it.object.uid() == marker.uid())
        });

        let mut pods = BTreeMap::new();
        let states = self.recording.changes().into_iter().map(|change| {
            let uid = change.object.uid().to_owned();
            if change.deleted
                || matches!(change.object.text("/status/phase"), "Succeeded" | "Failed")
            {
                pods.remove(&uid);
            } else {
                pods.insert(uid, change.object);
            }
            pods.values().cloned().collect()
        });
        states.skip(self.initial.saturating_sub(1)).collect()
    }

    /// The fewest of the application's pods that were ready, and the most that existed.
    pub fn extremes(&self) -> (usize, usize) {
        let is_counted = |pod: &&Value| {
            revision_of(pod).is_some() && pod["metadata"]["deletionTimestamp"].is_null()
        };
        let is_ready = |pod: &&Value| pod.condition("Ready")["status"] == "True";
        let existing = |pods: &Vec<Value>| pods.iter().filter(is_counted).count();
        let ready = |pods: &Vec<Value>| pods.iter().filter(is_counted).filter(is_ready).count();
        let states = self.states();
        let fewest_ready = states.iter().map(ready).min().unwrap();
        let most_existing = states.iter().map(existing).max().unwrap();
        (fewest_ready, most_existing)
    }

    /// The most revisions that had pods at once, terminating ones included.
    pub fn most_revisions(&self) -> usize {
        self.states()
            .iter()
            .map(|pods| {
                pods.iter()
                    .filter_map(revision_of)
                    .collect::<BTreeSet<_>>()
                    .len()
            })
            .max()
            .unwrap()
    }

    pub fn most_deployers(&self) -> usize {
        self.states()
            .iter()
            .map(|pods| {
                pods.iter()
                    .filter(|pod| pod.name().ends_with("-deploy"))
                    .count()
            })
            .max()
            .unwrap()
    }

    /// How many pods have had this name.
    pub fn runs_of(&self, name: &str) -> usize {
        self.states()
            .iter()
            .flatten()
            .filter(|pod| pod.name() == name)
            .map(Object::uid)
            .collect::<BTreeSet<_>>()
            .len()
    }

    /// The most of the application's pods that ran beside the pod `name`. `None` if it never ran.
    pub fn most_beside(&self, name: &str) -> Option<usize> {
        let states = self
            .states()
            .into_iter()
            .filter(|pods| pods.iter().any(|pod| pod.name() == name));
        states
            .map(|pods| pods.iter().filter_map(revision_of).count())
            .max()
    }
}
