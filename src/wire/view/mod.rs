//! Reduces objects from the API server to the views that decisions use.

mod config;
mod content;
mod follower;
mod job;
mod managers;
mod pod;
mod pod_spec;
mod policy;
mod revision;
mod route;
mod service;
mod stream;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use content::HashKey;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, OwnerReference};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::Watch;
use crate::api::{self, AttemptId, Extent, Labels, Time, keys, names};
use crate::plan::{Claim, Identity, Kind, Object, OwnerRevision, Uid, Version, WorkloadKey};

/// An object of any kind, whose spec and status have not been parsed yet. So however ill-typed or
/// deeply nested a tenant makes them, the object cannot fail the list or the watch that it is in.
///
/// It has no `Debug`, because it may be a Secret.
#[derive(Clone, Deserialize)]
pub struct Raw {
    pub metadata: Metadata,
    pub spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
    /// An EndpointSlice has this in place of a spec.
    endpoints: Option<Box<RawValue>>,
    /// A ConfigMap or a Secret has these.
    data: Option<Box<RawValue>>,
    #[serde(rename = "binaryData")]
    binary_data: Option<Box<RawValue>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    generation: i64,
    pub creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    pub labels: Labels,
    pub annotations: Labels,
    pub owner_references: Vec<OwnerReference>,
    managed_fields: Vec<managers::Manager>,
}

/// A view, and the workload under which it is cached.
#[derive(Clone, Debug)]
pub struct Entry {
    /// `None` if no watch covers the object, so that it must not be cached.
    pub workload: Option<WorkloadKey>,
    pub object: Object,
}

#[derive(Default, Deserialize)]
struct Size {
    replicas: u32,
}

impl Raw {
    /// `None` for a ReplicationController that is not a revision, for a Deployment or its like
    /// that has no triggers, and for a Secret, whose view needs a key: see [`Raw::secret`].
    pub fn view(&self, kind: Kind) -> Option<Entry> {
        let meta = &self.metadata;
        let object = match kind {
            Kind::Config => Object::Config(compact(config::view(self))),
            Kind::Stream => Object::Stream(Arc::new(self.stream())),
            Kind::Revision => Object::Revision(compact(revision::view(self)?)),
            Kind::Job => Object::Job(Arc::new(job::view(self))),
            Kind::Pod => Object::Pod(compact(pod::view(self))),
            Kind::Policy => Object::Policy(Arc::new(policy::view(self))),
            Kind::Service => Object::Service(compact(service::view(self))),
            Kind::Endpoints => Object::Endpoints(Arc::new(service::endpoints(self))),
            Kind::Route => Object::Route(compact(route::view(self))),
            Kind::OtherRoute => Object::OtherRoute(Arc::new(route::view(self))),
            Kind::TlsPolicy => Object::TlsPolicy(Arc::new(route::tls_policy(self))),
            Kind::ConfigMap => Object::Tracked(Arc::new(self.config_map())),
            Kind::Secret => return None,
            Kind::Copy => Object::Copy(Arc::new(self.copy())),
            Kind::Follower(kind) => Object::Follower(compact(follower::view(self, kind)?)),
        };
        // These are the labels that the watches select by.
        let config_name = match Watch::of(&object) {
            Watch::Configs | Watch::Streams | Watch::Policies => Some(meta.name.as_str()),
            Watch::Deployments | Watch::StatefulSets | Watch::DaemonSets | Watch::CronJobs => {
                Some(meta.name.as_str())
            }
            Watch::Services | Watch::Routes => meta.label(keys::TRAFFIC_OF),
            Watch::Endpoints | Watch::OtherServices | Watch::OtherRoutes | Watch::TlsPolicies => {
                None
            }
            Watch::ConfigMaps | Watch::Secrets => None,
            Watch::Copies => meta.label(keys::COPY_FOR),
            Watch::Revisions => meta.label(keys::CONFIG_NAME),
            Watch::AppPods => meta.label(keys::CONFIG_LABEL),
            Watch::RolloutPods | Watch::Jobs => {
                let revision = meta.label(keys::DEPLOYER_FOR);
                revision
                    .and_then(names::split_revision)
                    .map(|(config, _)| config)
            }
        };
        let workload = config_name.map(|name| WorkloadKey {
            namespace: meta.namespace.clone(),
            name: name.to_owned(),
        });
        Some(Entry { workload, object })
    }

    /// `None` if the object has the watch's label but belongs in another, as when a strategy gives
    /// its hook pods the application's labels.
    pub fn view_in(&self, watch: Watch) -> Option<Entry> {
        self.view(watch.kind())
            .filter(|entry| Watch::of(&entry.object) == watch)
    }
}

/// For the kinds of which a cache holds thousands. A parsed list has room for four items or more,
/// where most hold one, and its clone has no room to spare.
fn compact<T: Clone>(view: T) -> Arc<T> {
    Arc::new(view.clone())
}

/// Parses a part that the API server has already checked against its schema.
fn validated<T: DeserializeOwned + Default>(part: &Option<Box<RawValue>>) -> T {
    part.as_ref()
        .and_then(|part| serde_json::from_str(part.get()).ok())
        .unwrap_or_default()
}

/// As [`validated`], for a type that takes many times the memory of its text. A part that is past
/// the limit reads as empty.
fn bounded<T: DeserializeOwned + Default>(part: &Option<Box<RawValue>>) -> T {
    let json = part.as_ref().map_or("", |part| part.get());
    match Extent::of(json.as_bytes()).within(Extent::SPEC) {
        Ok(_) => validated(part),
        Err(_) => T::default(),
    }
}

/// k8s-openapi keeps time in jiff, and the deciding code in chrono.
fn time(time: &Option<meta::Time>) -> Option<Time> {
    Time::from_timestamp(time.as_ref()?.0.as_second(), 0)
}

impl Metadata {
    fn identity(&self, kind: Kind) -> Identity {
        Identity {
            kind,
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: Uid(self.uid.clone()),
            version: Version(self.resource_version.clone()),
        }
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references
            .iter()
            .find(|owner| owner.controller == Some(true))
    }

    /// Kept because adoption has to write the whole list of owners.
    fn other_owners(&self) -> Vec<OwnerReference> {
        let owners = self.owner_references.iter();
        let others = owners.filter(|owner| owner.controller != Some(true));
        others.cloned().collect()
    }

    /// A record that cannot be read counts as an empty one, so it is written again.
    fn claim(&self) -> Option<Claim> {
        let record = self.annotation(keys::ROUTING);
        Some(Claim {
            config: self.label(keys::TRAFFIC_OF)?.to_owned(),
            controller: self.controller().map(|owner| Uid(owner.uid.clone())),
            other_owners: self.other_owners(),
            record: record
                .and_then(|json| api::parse(json).ok())
                .unwrap_or_default(),
        })
    }

    fn owner(&self) -> OwnerRevision {
        let revision = |name: &str, uid: &str| OwnerRevision::Revision {
            name: name.to_owned(),
            uid: Uid(uid.to_owned()),
        };
        let mut owners = self.owner_references.iter();
        if let Some(owner) = owners.find(|owner| owner.kind == "ReplicationController") {
            return revision(&owner.name, &owner.uid);
        }
        // A Job's pods are owned by the Job, and name their revision in their metadata instead.
        match (
            self.label(keys::DEPLOYER_FOR),
            self.annotation(keys::REVISION_UID),
        ) {
            (Some(name), Some(uid)) => revision(name, uid),
            _ => OwnerRevision::Other,
        }
    }

    /// A pod that OpenShift made has none, and belongs to the first attempt.
    fn attempt_id(&self) -> AttemptId {
        self.annotation(keys::ATTEMPT_ID)
            .and_then(|attempt_id| attempt_id.parse().ok())
            .unwrap_or_default()
    }
}
