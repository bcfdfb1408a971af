//! A view of any kind.

use std::sync::Arc;

use super::{
    Autoscaler, Companion, Config, ConfigMapCopy, Deployment, Endpoints, Follower, Identity, Job,
    Kind, Namespace, ObjectName, OrderedFreeze, Peer, PeerName, Pod, Policy, ReplicaSet, Revision,
    Route, Service, Stream, TlsPolicy, TrackedObject,
};

#[derive(Clone, Debug)]
pub enum Object {
    Config(Arc<Config>),
    Deployment(Arc<Deployment>),
    ReplicaSet(Arc<ReplicaSet>),
    Autoscaler(Arc<Autoscaler>),
    Revision(Arc<Revision>),
    Pod(Arc<Pod>),
    Job(Arc<Job>),
    Stream(Arc<Stream>),
    Policy(Arc<Policy>),
    ClusterPolicy(Arc<Policy>),
    Namespace(Arc<Namespace>),
    Freeze(Arc<OrderedFreeze>),
    Companion(Arc<Companion>),
    Service(Arc<Service>),
    Endpoints(Arc<Endpoints>),
    Route(Arc<Route>),
    OtherRoute(Arc<Route>),
    TlsPolicy(Arc<TlsPolicy>),
    Tracked(Arc<TrackedObject>),
    Copy(Arc<ConfigMapCopy>),
    Follower(Arc<Follower>),
    Peer(Arc<Peer>),
}

impl Object {
    pub fn id(&self) -> &Identity {
        match self {
            Object::Config(config) => &config.id,
            Object::Deployment(deployment) => &deployment.id,
            Object::ReplicaSet(set) => &set.id,
            Object::Autoscaler(autoscaler) => &autoscaler.id,
            Object::Revision(revision) => &revision.id,
            Object::Pod(pod) => &pod.id,
            Object::Job(job) => &job.id,
            Object::Stream(stream) => &stream.id,
            Object::Policy(policy) | Object::ClusterPolicy(policy) => &policy.id,
            Object::Namespace(namespace) => &namespace.id,
            Object::Freeze(freeze) => &freeze.id,
            Object::Companion(companion) => &companion.id,
            Object::Service(service) => &service.id,
            Object::Endpoints(endpoints) => &endpoints.id,
            Object::Route(route) | Object::OtherRoute(route) => &route.id,
            Object::TlsPolicy(policy) => &policy.id,
            Object::Tracked(object) => &object.id,
            Object::Copy(copy) => &copy.id,
            Object::Follower(follower) => &follower.id,
            Object::Peer(peer) => &peer.id,
        }
    }

    /// The objects that this one refers to by name. Its workload is reconciled whenever one of them
    /// changes.
    pub fn references(&self) -> Vec<ObjectName> {
        let after = match self {
            Object::Config(config) => config.after(),
            Object::Deployment(deployment) => deployment.after.as_deref(),
            _ => None,
        };
        let peers = PeerName::list(after.unwrap_or_default()).unwrap_or_default();
        let peers = peers.into_iter().map(|peer| ObjectName {
            kind: peer.kind.peer(),
            namespace: self.id().namespace.clone(),
            name: peer.name,
        });
        self.inputs().into_iter().chain(peers).collect()
    }

    /// Those of [`Object::references`] that its workload's decisions are shown without a read.
    pub fn inputs(&self) -> Vec<ObjectName> {
        let (streams, policy) = match self {
            Object::Config(config) => (config.sources(), config.policy()),
            Object::Deployment(deployment) => (vec![], deployment.policy.as_deref()),
            Object::Stream(stream) => (stream.sources(), None),
            Object::Follower(follower) => (follower.sources(), None),
            _ => return vec![],
        };
        let policy = policy.map(|name| ObjectName {
            kind: Kind::Policy,
            namespace: self.id().namespace.clone(),
            name: name.to_owned(),
        });
        let streams = streams.into_iter().map(ObjectName::from);
        streams.chain(policy).collect()
    }
}
