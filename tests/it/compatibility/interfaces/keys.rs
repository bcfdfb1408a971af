//! The annotations, labels and environment variables on the objects that rolloutd writes.

use super::Lines;
use crate::kit::*;

const COLLECTIONS: [(&str, &str); 10] = [
    ("config", "dc"),
    ("revision", "rc"),
    ("application pod", "pods?labelSelector=deployment"),
    (
        "deployer pod",
        "pods?labelSelector=openshift.io/deployer-pod-for.name,!openshift.io/deployer-pod.type",
    ),
    (
        "hook pod",
        "pods?labelSelector=openshift.io/deployer-pod.type",
    ),
    ("hook Job", "jobs"),
    ("Service", "services"),
    ("event", "events"),
    ("service account", "serviceaccounts"),
    ("role binding", "rolebindings"),
];

pub fn in_namespace(project: &Project) -> Lines {
    let mut lines = Lines::new();
    for (subject, collection) in COLLECTIONS {
        for object in project.list(collection) {
            lines.extend(on_object(subject, &object));
        }
    }
    lines
}

pub fn on_object(subject: &str, object: &Value) -> Lines {
    let mut lines = Lines::new();
    for (kind, field) in [("annotation", "annotations"), ("label", "labels")] {
        for (key, _) in object["metadata"][field].as_object().into_iter().flatten() {
            if !is_someone_elses(key) {
                lines.insert(format!("{subject} {kind}: {key}"));
            }
        }
    }
    for variable in object.names("/spec/containers/0/env") {
        lines.insert(format!("{subject} variable: {variable}"));
    }
    lines
}

/// The tests and Kubernetes' Job controller set these.
fn is_someone_elses(key: &str) -> bool {
    matches!(key, "app" | "controller-uid" | "job-name")
        || key.starts_with("simulated/")
        || key.starts_with("batch.kubernetes.io/")
}
