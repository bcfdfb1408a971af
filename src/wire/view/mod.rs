//! Reduces objects from the API server to the views that decisions use.

mod job;
mod pod;
mod revision;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, ListMeta, OwnerReference};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::api::{self, AttemptId, Labels, StreamName, Time, keys, names};
use crate::plan::WorkloadKey;
use crate::plan::{
    Config, Identity, Job, Kind, Observed, OwnerRevision, Pod, Read, Revision, Stream, Uid, Version,
};

/// Any object, with the parts that a tenant shapes left unparsed. No object can therefore fail the
/// list or the watch that it is in, however ill-typed or deeply nested it is.
#[derive(Clone, Debug, Deserialize)]
pub struct Raw {
    pub metadata: Metadata,
    pub spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    uid: String,
    pub resource_version: String,
    generation: i64,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    labels: Labels,
    pub annotations: Labels,
    owner_references: Vec<OwnerReference>,
}

#[derive(Deserialize)]
pub struct Page {
    pub metadata: ListMeta,
    pub items: Vec<Raw>,
}

#[derive(Clone, Debug)]
pub enum Object {
    Config(Arc<Config>),
    Revision(Arc<Revision>),
    Pod(Arc<Pod>),
    Job(Arc<Job>),
    Stream(Arc<Stream>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// `None` if no watch covers the object, so that it must not be cached.
    pub workload: Option<WorkloadKey>,
    pub object: Object,
}

impl Raw {
    /// `None` for a ReplicationController that is not a revision.
    pub fn view(&self, kind: Kind) -> Option<Entry> {
        let meta = &self.metadata;
        let deployed = || Some(names::split_revision(meta.label(keys::DEPLOYER_FOR)?)?.0);
        let (object, workload) = match kind {
            Kind::Config => (
                Object::Config(Arc::new(self.config())),
                Some(meta.name.as_str()),
            ),
            Kind::Stream => (
                Object::Stream(Arc::new(self.stream())),
                Some(meta.name.as_str()),
            ),
            Kind::Revision => (
                Object::Revision(Arc::new(revision::view(self)?)),
                meta.label(keys::CONFIG_NAME),
            ),
            Kind::Job => (Object::Job(Arc::new(job::view(self))), deployed()),
            Kind::Pod if pod::is_app(meta) => (
                Object::Pod(Arc::new(pod::view(self))),
                meta.label(keys::CONFIG_LABEL),
            ),
            Kind::Pod => (Object::Pod(Arc::new(pod::view(self))), deployed()),
        };
        Some(Entry {
            workload: workload.map(|name| WorkloadKey {
                namespace: meta.namespace.clone(),
                name: name.to_owned(),
            }),
            object,
        })
    }

    pub fn stream(&self) -> Stream {
        let readers = self
            .metadata
            .annotation(keys::READABLE_FROM)
            .into_iter()
            .flat_map(|list| list.split(','));
        Stream {
            id: self.metadata.identity(Kind::Stream),
            generation: self.metadata.generation,
            readers: readers.map(|reader| reader.trim().to_owned()).collect(),
            spec: validated(&self.spec),
            status: validated(&self.status),
        }
    }

    fn config(&self) -> Config {
        let meta = &self.metadata;
        let kept = meta
            .annotations
            .iter()
            .filter(|(key, _)| *key != keys::LAST_APPLIED);
        Config {
            id: meta.identity(Kind::Config),
            generation: meta.generation,
            deleting: meta.deletion_timestamp.is_some(),
            labels: meta.labels.clone(),
            annotations: kept
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
            spec: api::parse(self.spec.as_ref().map_or("{}", |spec| spec.get())),
            status: validated(&self.status),
        }
    }
}

/// Parses a part that the API server has already checked against its schema.
fn validated<T: DeserializeOwned + Default>(part: &Option<Box<RawValue>>) -> T {
    part.as_ref()
        .and_then(|part| serde_json::from_str(part.get()).ok())
        .unwrap_or_default()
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

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references
            .iter()
            .find(|owner| owner.controller == Some(true))
    }

    fn owner(&self) -> OwnerRevision {
        let owner = self
            .owner_references
            .iter()
            .find(|owner| owner.kind == "ReplicationController");
        let named = self
            .label(keys::DEPLOYER_FOR)
            .zip(self.annotation(keys::REVISION_UID));
        match owner
            .map(|owner| (owner.name.as_str(), owner.uid.as_str()))
            .or(named)
        {
            Some((name, uid)) => OwnerRevision::Revision {
                name: name.to_owned(),
                uid: Uid(uid.to_owned()),
            },
            None => OwnerRevision::Other,
        }
    }

    /// A pod that OpenShift made has none, and belongs to the first attempt.
    fn attempt_id(&self) -> AttemptId {
        self.annotation(keys::ATTEMPT_ID)
            .and_then(|attempt_id| attempt_id.parse().ok())
            .unwrap_or_default()
    }
}

impl Object {
    pub fn id(&self) -> &Identity {
        match self {
            Object::Config(config) => &config.id,
            Object::Revision(revision) => &revision.id,
            Object::Pod(pod) => &pod.id,
            Object::Job(job) => &job.id,
            Object::Stream(stream) => &stream.id,
        }
    }

    /// The streams whose changes concern it.
    pub fn sources(&self) -> Vec<StreamName> {
        match self {
            Object::Config(config) => config.sources(),
            Object::Stream(stream) => stream.sources(),
            Object::Revision(_) | Object::Pod(_) | Object::Job(_) => vec![],
        }
    }

    pub fn join(self, seen: &mut Observed) {
        match self {
            Object::Config(config) => seen.config = Some(config),
            Object::Revision(revision) => {
                let position = seen
                    .revisions
                    .partition_point(|older| older.number < revision.number);
                seen.revisions.insert(position, revision);
            }
            Object::Pod(pod) => seen.pods.push(pod),
            Object::Job(job) => seen.jobs.push(job),
            Object::Stream(stream)
                if seen
                    .stream
                    .as_ref()
                    .is_some_and(|own| own.id.uid == stream.id.uid) =>
            {
                seen.stream = Some(stream)
            }
            Object::Stream(stream) => seen.sources.push(stream),
        }
    }
}

/// Replaces what is known of one object.
pub fn replace(seen: &mut Observed, read: &Read, object: Option<Object>) {
    match read {
        Read::Config => seen.config = None,
        Read::Revision(name) => seen.revisions.retain(|revision| revision.id.name != *name),
        Read::Pod(name) => seen.pods.retain(|pod| pod.id.name != *name),
        Read::Job(name) => seen.jobs.retain(|job| job.id.name != *name),
        Read::Stream(name) => {
            seen.sources.retain(|stream| stream.name() != *name);
            seen.stream.take_if(|own| {
                own.name() == *name && object.as_ref().is_none_or(|new| new.id().uid != own.id.uid)
            });
        }
        Read::Revisions | Read::AppPods | Read::Image(_) => {}
    }
    object.into_iter().for_each(|object| object.join(seen));
}
