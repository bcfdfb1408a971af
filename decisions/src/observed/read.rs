//! The reads that a decision can ask for, when it must not rest on the cache.

use crate::api::{ContentKind, FollowerKind, StreamName};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Read {
    Config,
    Deployment,
    /// The ReplicaSets that match the Deployment's selector, also those that rolloutd has not marked.
    ReplicaSets,
    /// The HorizontalPodAutoscalers in the namespace.
    Autoscalers,
    /// Every revision of the workload.
    Revisions,
    /// The application's pods, of every revision.
    AppPods,
    /// For a Deployment, the pods of the config of the same name.
    PodsOfConfig,
    Revision(String),
    /// The spec that this revision was made from, which the cache drops once its rollout has ended.
    FrozenSpec(String),
    Pod(String),
    Job(String),
    Stream(StreamName),
    Policy(String),
    ClusterPolicy(String),
    /// The workload's namespace.
    Namespace,
    /// Every RolloutFreeze.
    Freezes,
    Companion(String),
    /// The Services with the workload's label.
    Services,
    Service(String),
    /// The EndpointSlices of the workload's Services.
    Endpoints,
    /// The HTTPRoutes with the workload's label.
    Routes,
    Route(String),
    /// The Services in the namespace that are not rolloutd's.
    OtherServices,
    /// All the HTTPRoutes in the namespace.
    OtherRoutes,
    TlsPolicies,
    Tracked(ContentKind, String),
    /// The workload's copies of tracked ConfigMaps.
    Copies,
    Copy(String),
    Follower(FollowerKind),
    /// A workload that this one comes after.
    PeerConfig(String),
    PeerDeployment(String),
}
