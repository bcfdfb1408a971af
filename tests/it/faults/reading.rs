//! Reads objects into events. It shares no code with the product, so the two cannot share a
//! mistake.

use serde::de::DeserializeOwned;
use testbed::Change;

use super::history::{AttemptId, Config, Event, Frozen, Pod, Revision, Role, Subject};
use crate::kit::{FROZEN, Object, Value, json};

pub const CANCELLED: &str = "openshift.io/deployment.cancelled";
pub const DEPLOYER_FOR: &str = "openshift.io/deployer-pod-for.name";

pub fn version(object: &Value) -> u64 {
    object.text("/metadata/resourceVersion").parse().unwrap()
}

/// The event, and the name of the config that it concerns.
pub fn event(change: &Change) -> (String, Event) {
    let object = &change.object;
    let (config, subject) = match object.text("/kind") {
        "DeploymentConfig" => (object.name(), Subject::Config(config(object))),
        "ReplicationController" => (split(object.name()).0, Subject::Revision(revision(object))),
        _ => (split(object.name()).0, Subject::Pod(pod(object))),
    };
    (
        config.to_owned(),
        Event {
            version: version(object),
            seen_at: change.seen_at,
            deleted: change.deleted,
            subject,
        },
    )
}

/// Every name is `CONFIG-NUMBER`, or begins so, and no config's name has a hyphen.
fn split(name: &str) -> (&str, u64) {
    let mut parts = name.split('-');
    (
        parts.next().unwrap(),
        parts.next().unwrap().parse().unwrap(),
    )
}

#[track_caller]
fn typed<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_else(|error| panic!("{error}: {value}"))
}

fn config(object: &Value) -> Config {
    Config {
        generation: typed(&object["metadata"]["generation"]),
        replicas: typed(&object["spec"]["replicas"]),
        paused: object["spec"]["paused"] == true,
        image: object.image().to_owned(),
    }
}

fn revision(object: &Value) -> Revision {
    let frozen = object.record(FROZEN);
    let strategy = &frozen["spec"]["strategy"];
    let params = &strategy[if strategy["type"] == "Rolling" {
        "rollingParams"
    } else {
        "recreateParams"
    }];
    let hooks = ["pre", "mid", "post"]
        .into_iter()
        .filter(|stage| params[stage].is_object());
    Revision {
        number: split(object.name()).1,
        phase: typed(&json!(object.phase())),
        replicas: typed(&object["spec"]["replicas"]),
        available: typed::<Option<_>>(&object["status"]["availableReplicas"]).unwrap_or(0),
        cancelled: object.annotation(CANCELLED).is_some(),
        attempt: typed::<Option<_>>(&object.record("rolloutd.dev/attempt")).unwrap_or_default(),
        progress: typed::<Option<_>>(&object.record("rolloutd.dev/progress")).unwrap_or_default(),
        created: object.created(),
        frozen: Frozen {
            generation: typed(&frozen["metadata"]["generation"]),
            image: object.image().to_owned(),
            executor: typed(&strategy["executor"]),
            timeout_seconds: typed(&params["timeoutSeconds"]),
            hooks: hooks
                .map(|stage| (typed(&json!(stage)), typed(&params[stage]["failurePolicy"])))
                .collect(),
        },
    }
}

fn pod(object: &Value) -> Pod {
    let role = match object.name().split_once("-hook-") {
        Some((_, stage)) => Role::Hook(typed(&json!(stage))),
        None if object.name().ends_with("-deploy") => Role::Deployer,
        None => Role::App,
    };
    Pod {
        uid: object.uid().to_owned(),
        revision: split(object.name()).1,
        role,
        attempt_id: match role {
            Role::App => AttemptId::default(),
            Role::Deployer | Role::Hook(_) => attempt_id(object),
        },
        phase: typed(&object["status"]["phase"]),
        ready: object.condition("Ready")["status"] == "True",
        terminating: !object["metadata"]["deletionTimestamp"].is_null(),
    }
}

/// The annotation is `RETRIES.REPLACEMENTS`.
fn attempt_id(pod: &Value) -> AttemptId {
    let annotation = pod.annotation("rolloutd.dev/ticket").unwrap();
    let (retries, replacements) = annotation.split_once('.').unwrap();
    AttemptId {
        retries: retries.parse().unwrap(),
        replacements: replacements.parse().unwrap(),
    }
}
