//! The ways to name an object, one version of it, its owner and its workload.

use std::cmp::Ordering;

use super::Read;
use crate::api::{ContentKind, FollowerKind, StreamName, keys};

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
    /// A Deployment as a workload, as opposed to one that follows a tag.
    Deployment,
    /// A Deployment's revision.
    Run,
    ReplicaSet,
    Autoscaler,
    /// A config as one that another workload comes after.
    PeerConfig,
    PeerDeployment,
    /// The RolloutRun beside a config's revision.
    Companion,
    // These three are in no namespace.
    Namespace,
    ClusterPolicy,
    Freeze,
}

impl Kind {
    pub fn is_cluster_wide(self) -> bool {
        matches!(self, Kind::Namespace | Kind::ClusterPolicy | Kind::Freeze)
    }

    /// The kind by which the workloads that come after such an object know it.
    pub fn as_peer(self) -> Option<Kind> {
        match self {
            Kind::Config => Some(Kind::PeerConfig),
            Kind::Deployment => Some(Kind::PeerDeployment),
            _ => None,
        }
    }
}

/// The kinds of workload, and what sets each apart in messages and in selectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WorkloadKind {
    Config,
    Deployment,
}

impl WorkloadKind {
    /// Any of the spellings that kubectl takes or prints.
    pub fn from_spelling(kind: &str) -> Option<WorkloadKind> {
        let kind = kind.to_lowercase();
        match kind
            .trim_end_matches(".openshift.io")
            .trim_end_matches(".apps")
        {
            "dc" | "deploymentconfig" | "deploymentconfigs" => Some(WorkloadKind::Config),
            "deploy" | "deployment" | "deployments" => Some(WorkloadKind::Deployment),
            _ => None,
        }
    }

    pub fn peer(self) -> Kind {
        match self {
            WorkloadKind::Config => Kind::PeerConfig,
            WorkloadKind::Deployment => Kind::PeerDeployment,
        }
    }

    pub fn object(self) -> Kind {
        match self {
            WorkloadKind::Config => Kind::Config,
            WorkloadKind::Deployment => Kind::Deployment,
        }
    }

    /// The object that has the records of one rollout.
    pub fn revision(self) -> Kind {
        match self {
            WorkloadKind::Config => Kind::Revision,
            WorkloadKind::Deployment => Kind::Run,
        }
    }

    /// The read that fetches the workload.
    pub fn read(self) -> Read {
        match self {
            WorkloadKind::Config => Read::Config,
            WorkloadKind::Deployment => Read::Deployment,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            WorkloadKind::Config => "config",
            WorkloadKind::Deployment => "Deployment",
        }
    }

    pub fn revision_noun(self) -> &'static str {
        match self {
            WorkloadKind::Config => "replication controller",
            WorkloadKind::Deployment => "revision",
        }
    }

    /// The label that tells one revision's pods from another's.
    pub fn revision_label(self) -> &'static str {
        match self {
            WorkloadKind::Config => keys::REVISION_LABEL,
            WorkloadKind::Deployment => keys::POD_TEMPLATE_HASH,
        }
    }

    /// Whether Recreate waits for one new pod before it starts the others. Kubernetes starts them
    /// together, so a Deployment's pods may need one another to become ready.
    pub fn checks_first_pod(self) -> bool {
        self == WorkloadKind::Config
    }

    /// Whether a rollout keeps its pods if it stops with no revision to go back to. Kubernetes leaves
    /// them, and OpenShift does not.
    pub fn keeps_pods_without_fallback(self) -> bool {
        self == WorkloadKind::Deployment
    }

    /// Whether a retry may go by a strategy that has been edited since. A Deployment's users count on
    /// Recreate from the moment that they ask for it.
    pub fn retries_with_old_strategy(self) -> bool {
        self == WorkloadKind::Config
    }

    /// The strategy that can go by steps, in this kind's words.
    pub fn rolling_strategy(self) -> &'static str {
        match self {
            WorkloadKind::Config => "the Rolling strategy, without customParams",
            WorkloadKind::Deployment => "the strategy RollingUpdate",
        }
    }

    /// How a command names the workload.
    pub fn argument(self, name: &str) -> String {
        match self {
            WorkloadKind::Config => name.to_owned(),
            WorkloadKind::Deployment => format!("deploy/{name}"),
        }
    }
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
            Kind::Deployment => Read::Deployment,
            Kind::ReplicaSet => Read::ReplicaSets,
            Kind::Autoscaler => Read::Autoscalers,
            Kind::PeerConfig => Read::PeerConfig(self.name.clone()),
            Kind::PeerDeployment => Read::PeerDeployment(self.name.clone()),
            Kind::Revision | Kind::Run => Read::Revision(self.name.clone()),
            Kind::Pod => Read::Pod(self.name.clone()),
            Kind::Job => Read::Job(self.name.clone()),
            Kind::Policy => Read::Policy(self.name.clone()),
            Kind::ClusterPolicy => Read::ClusterPolicy(self.name.clone()),
            Kind::Namespace => Read::Namespace,
            Kind::Freeze => Read::Freezes,
            Kind::Companion => Read::Companion(self.name.clone()),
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

/// The key under which work is queued and objects are cached.
///
/// A workload, its revisions, their pods, Jobs, Services and route share one key, whether or not the
/// workload still exists. An image stream, a policy or an object that follows a tag has the key that
/// a config of its name would have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorkloadKey {
    pub kind: WorkloadKind,
    pub namespace: String,
    pub name: String,
}

impl WorkloadKey {
    pub fn config(namespace: impl Into<String>, name: impl Into<String>) -> WorkloadKey {
        WorkloadKey {
            kind: WorkloadKind::Config,
            namespace: namespace.into(),
            name: name.into(),
        }
    }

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
        WorkloadKey::config(namespace, name)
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
