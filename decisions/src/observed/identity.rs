//! The ways to name an object, one version of it, its owner and its workload.

use std::cmp::Ordering;

use super::Read;
use crate::api::{ContentKind, FollowerKind, StreamName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Config,
    Revision,
    Pod,
    Job,
    Stream,
    Policy,
    Service,
    Endpoints,
    Route,
    /// Any HTTPRoute in the namespace, as opposed to a config's own.
    OtherRoute,
    TlsPolicy,
    /// One that a policy tracks.
    ConfigMap,
    Secret,
    /// The copy of a tracked ConfigMap.
    Copy,
    Follower(FollowerKind),
}

/// An object, whether or not it exists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectName {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl From<StreamName> for ObjectName {
    fn from(StreamName { namespace, name }: StreamName) -> ObjectName {
        ObjectName {
            kind: Kind::Stream,
            namespace,
            name,
        }
    }
}

/// One version of one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub uid: Uid,
    pub version: Version,
}

impl Identity {
    pub fn object_name(&self) -> ObjectName {
        ObjectName {
            kind: self.kind,
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }

    pub fn subject(&self) -> Subject {
        Subject {
            kind: self.kind,
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: self.uid.clone(),
        }
    }

    /// The read that fetches the object's current version.
    pub fn read(&self) -> Read {
        match self.kind {
            Kind::Config => Read::Config,
            Kind::Revision => Read::Revision(self.name.clone()),
            Kind::Pod => Read::Pod(self.name.clone()),
            Kind::Job => Read::Job(self.name.clone()),
            Kind::Policy => Read::Policy(self.name.clone()),
            Kind::Service => Read::Service(self.name.clone()),
            Kind::Endpoints => Read::Endpoints,
            Kind::Route => Read::Route(self.name.clone()),
            Kind::OtherRoute => Read::OtherRoutes,
            Kind::TlsPolicy => Read::TlsPolicies,
            Kind::ConfigMap => Read::Tracked(ContentKind::ConfigMap, self.name.clone()),
            Kind::Secret => Read::Tracked(ContentKind::Secret, self.name.clone()),
            Kind::Copy => Read::Copy(self.name.clone()),
            Kind::Follower(kind) => Read::Follower(kind),
            Kind::Stream => Read::Stream(StreamName {
                namespace: self.namespace.clone(),
                name: self.name.clone(),
            }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Uid(pub String);

/// A resourceVersion. Within one kind they are decimal numbers of any length, and each write
/// gives a higher one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Version(pub String);

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The namespace and name under which work is queued and objects are cached.
///
/// A config, its revisions, their pods, Jobs, Services and route share one key, whether or not the
/// config still exists. An image stream, or a Deployment that follows one, has the key of its own
/// name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorkloadKey {
    pub namespace: String,
    pub name: String,
}

impl WorkloadKey {
    /// An object in the workload's namespace.
    pub fn object(&self, kind: Kind, name: &str) -> ObjectName {
        ObjectName {
            kind,
            namespace: self.namespace.clone(),
            name: name.to_owned(),
        }
    }
}

impl From<StreamName> for WorkloadKey {
    fn from(StreamName { namespace, name }: StreamName) -> WorkloadKey {
        WorkloadKey { namespace, name }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    /// `kubectl describe` finds an object's events by this.
    pub uid: Uid,
}
