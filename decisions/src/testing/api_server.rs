//! The API server's rules for writes, which the fixtures and the model checker share.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::driver::{Failure, FailureKind};
use crate::observed::{Endpoints, Identity, Kind, Object, ObjectName, Observed, Revision, Service};
use crate::wire::raw::Raw;
use crate::wire::request::{Part, Request};
use crate::wire::view;
use crate::wire::view::{Entry, HashKey};

/// What a watch makes of an object.
pub fn entry(kind: Kind, object: &Value) -> Option<Entry> {
    if kind == Kind::Secret {
        let object = Object::Tracked(Arc::new(view::secret(&raw(object), &HashKey::new(b"key"))));
        return Some(Entry {
            workload: None,
            object,
        });
    }
    view::of(&raw(object), kind)
}

pub fn raw(object: &Value) -> Raw {
    serde_json::from_str(&object.to_string()).unwrap()
}

/// What [`Request::Copy`] comes to, given the JSON of its source: a creation, or else a get.
pub fn without_copy(request: &Request, json_of: impl Fn(&str) -> Option<Value>) -> Request {
    let Request::Copy {
        source,
        digest,
        copy,
    } = request
    else {
        return request.clone();
    };
    let stored = json_of(&key(source.kind, &source.name)).map(|json| raw(&json));
    let Some(stored) = stored.filter(|it| view::digest_as(it, &source.name) == *digest) else {
        return Request::Get(source.clone());
    };
    Request::Create {
        name: ObjectName {
            kind: Kind::Copy,
            namespace: source.namespace.clone(),
            name: copy["metadata"]["name"].as_str().unwrap().to_owned(),
        },
        object: view::fill(&stored, copy),
        fallbacks: vec![],
        needs_deployer_account: false,
        deadline: None,
    }
}

/// The name under which an object is stored. A Service or a route has the name of a revision or of
/// the config, so the kinds that policies brought have a prefix.
pub fn key(kind: Kind, name: &str) -> String {
    match kind {
        Kind::Policy
        | Kind::ClusterPolicy
        | Kind::Namespace
        | Kind::Freeze
        | Kind::Deployment
        | Kind::ReplicaSet
        | Kind::Autoscaler
        | Kind::PeerConfig
        | Kind::PeerDeployment
        | Kind::Service
        | Kind::Endpoints
        | Kind::Route
        | Kind::TlsPolicy
        | Kind::ConfigMap
        | Kind::Secret
        | Kind::Copy => {
            format!("{}/{name}", <&str>::from(kind))
        }
        _ => name.to_owned(),
    }
}

/// What the EndpointSlice controller would report for each Service, with no delay.
pub fn endpoints(seen: &Observed) -> Vec<Object> {
    let ready_pods = |service: &Service| {
        let numbers = revisions_behind(seen, service);
        let behind = seen
            .revisions
            .iter()
            .filter(|it| numbers.contains(&it.number));
        let ready = behind
            .flat_map(|it| seen.live_pods(it))
            .filter(|pod| pod.ready);
        ready.map(|pod| pod.id.name.clone()).collect()
    };
    let slice = |service: &Arc<Service>| {
        Object::Endpoints(Arc::new(Endpoints {
            id: Identity {
                kind: Kind::Endpoints,
                ..service.id.clone()
            },
            service: service.id.name.clone(),
            ready_pods: ready_pods(service),
        }))
    };
    seen.services.iter().map(slice).collect()
}

/// The numbers of the revisions that have a ready pod among the Service's endpoints.
pub fn revisions_behind(seen: &Observed, service: &Service) -> Vec<u64> {
    let has_ready_pod = |revision: &&Arc<Revision>| {
        let mut pods = seen.app_pods(revision);
        pods.any(|pod| pod.ready && pod.deletion_deadline.is_none())
    };
    let is_selected = |revision: &&Arc<Revision>| {
        let mut labels = service.selector.iter();
        labels.all(|(key, value)| {
            key != revision.workload_kind.revision_label() || value == revision.pod_label()
        })
    };
    let revisions = seen
        .revisions
        .iter()
        .filter(is_selected)
        .filter(has_ready_pod);
    revisions.map(|revision| revision.number).collect()
}

/// The status that a Gateway's controller gives a route.
pub fn acceptance(generation: i64, status: &str) -> Value {
    let condition = json!({
        "type": "Accepted", "status": status, "reason": "NotAllowedByListeners",
        "observedGeneration": generation,
    });
    json!({"status": {"parents": [{"parentRef": {"name": "public"}, "conditions": [condition]}]}})
}

/// `base` after a JSON merge patch.
pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

/// The object after a merge patch or a JSON patch. A change to its spec gives it a new generation.
pub fn patched(old: &Value, patch: &Value) -> Value {
    let mut new = old.clone();
    if patch.is_array() {
        let operations: json_patch::Patch = serde_json::from_value(patch.clone()).unwrap();
        json_patch::patch(&mut new, &operations).unwrap();
    } else {
        json_patch::merge(&mut new, patch);
    }
    if new["spec"] != old["spec"] {
        new["metadata"]["generation"] = json!(old["metadata"]["generation"].as_i64().unwrap() + 1);
    }
    new
}

pub fn failure(kind: FailureKind, message: &str) -> Failure {
    Failure {
        kind,
        message: message.to_owned(),
    }
}

/// Checks a patch or a deletion against the object that is stored under its name. A patch is
/// judged by the version in its body, so one that names no version always applies.
pub fn check_preconditions(request: &Request, stored: Option<&Identity>) -> Result<(), Failure> {
    let version = match request {
        Request::Patch {
            patch,
            part: Part::Operations,
            ..
        } => patch[0]["value"].as_str(),
        Request::Patch { patch, .. } => patch["metadata"]["resourceVersion"].as_str(),
        Request::Delete { object, .. } => Some(object.version.0.as_str()),
        _ => return Ok(()),
    };
    let Some(stored) = stored else {
        return Err(failure(FailureKind::NotFound, "not found"));
    };
    if version.is_some_and(|version| version != stored.version.0) {
        return Err(failure(FailureKind::Conflict, "conflict"));
    }
    Ok(())
}
