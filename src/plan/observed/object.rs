//! A view of any kind, and how it is added to or removed from what is [`Observed`].

use std::sync::Arc;

use super::{
    Config, ConfigMapCopy, Content, Endpoints, Follower, Identity, Job, Kind, ObjectName, Observed,
    Pod, Policy, Revision, Route, Service, Stream, TlsPolicy, TrackedObject,
};

#[derive(Clone, Debug)]
pub enum Object {
    Config(Arc<Config>),
    Revision(Arc<Revision>),
    Pod(Arc<Pod>),
    Job(Arc<Job>),
    Stream(Arc<Stream>),
    Policy(Arc<Policy>),
    Service(Arc<Service>),
    Endpoints(Arc<Endpoints>),
    Route(Arc<Route>),
    OtherRoute(Arc<Route>),
    TlsPolicy(Arc<TlsPolicy>),
    Tracked(Arc<TrackedObject>),
    Copy(Arc<ConfigMapCopy>),
    Follower(Arc<Follower>),
}

impl Object {
    pub fn id(&self) -> &Identity {
        match self {
            Object::Config(config) => &config.id,
            Object::Revision(revision) => &revision.id,
            Object::Pod(pod) => &pod.id,
            Object::Job(job) => &job.id,
            Object::Stream(stream) => &stream.id,
            Object::Policy(policy) => &policy.id,
            Object::Service(service) => &service.id,
            Object::Endpoints(endpoints) => &endpoints.id,
            Object::Route(route) | Object::OtherRoute(route) => &route.id,
            Object::TlsPolicy(policy) => &policy.id,
            Object::Tracked(object) => &object.id,
            Object::Copy(copy) => &copy.id,
            Object::Follower(follower) => &follower.id,
        }
    }

    /// The objects that this one refers to by name. Its workload observes them too, and is
    /// reconciled whenever one of them changes.
    pub fn references(&self) -> Vec<ObjectName> {
        let (streams, policy) = match self {
            Object::Config(config) => (config.sources(), config.policy()),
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

impl Observed {
    /// Adds an object that is not here yet, or a newer version of the workload's own stream.
    pub fn insert(&mut self, object: Object) {
        match object {
            Object::Config(config) => self.config = Some(config),
            Object::Revision(revision) => {
                let is_older = |other: &Arc<Revision>| other.number < revision.number;
                let position = self.revisions.partition_point(is_older);
                self.revisions.insert(position, revision);
            }
            Object::Pod(pod) => self.pods.push(pod),
            Object::Job(job) => self.jobs.push(job),
            Object::Stream(stream) if self.is_own_stream(&stream) => self.stream = Some(stream),
            Object::Stream(stream) => self.sources.push(stream),
            Object::Policy(policy) => self.policy = Some(policy),
            Object::Service(service) => self.services.push(service),
            Object::Endpoints(endpoints) => self.endpoints.push(endpoints),
            Object::Route(route) => self.routes.push(route),
            Object::OtherRoute(route) => self.other_routes.push(route),
            Object::TlsPolicy(policy) => self.tls_policies.push(policy),
            Object::Tracked(object) => self.tracked.push(object),
            Object::Copy(copy) => self.copies.push(copy),
            Object::Follower(follower) => self.followers.push(follower),
        }
    }

    /// Replaces what is known under one name. `None` means that there is no such object.
    pub fn replace(&mut self, name: &ObjectName, object: Option<Object>) {
        let is_other = |id: &Identity| id.name != name.name || id.namespace != name.namespace;
        match name.kind {
            Kind::Config => self.config = None,
            Kind::Revision => self.revisions.retain(|revision| is_other(&revision.id)),
            Kind::Pod => self.pods.retain(|pod| is_other(&pod.id)),
            Kind::Job => self.jobs.retain(|job| is_other(&job.id)),
            Kind::Policy => self.policy = None,
            Kind::Service => self.services.retain(|service| is_other(&service.id)),
            Kind::Endpoints => self.endpoints.retain(|endpoints| is_other(&endpoints.id)),
            Kind::Route => self.routes.retain(|route| is_other(&route.id)),
            Kind::OtherRoute => self.other_routes.retain(|route| is_other(&route.id)),
            Kind::TlsPolicy => self.tls_policies.retain(|policy| is_other(&policy.id)),
            Kind::Copy => self.copies.retain(|copy| is_other(&copy.id)),
            Kind::Follower(kind) => self.followers.retain(|follower| follower.kind != kind),
            Kind::ConfigMap | Kind::Secret => {
                self.tracked
                    .retain(|it| it.id.kind != name.kind || is_other(&it.id));
                if object.is_none() {
                    self.tracked
                        .push(Arc::new(TrackedObject::unread(name, Content::Missing)));
                }
            }
            Kind::Stream => {
                self.sources.retain(|stream| is_other(&stream.id));
                let uid = object.as_ref().map(|object| &object.id().uid);
                self.stream
                    .take_if(|own| !is_other(&own.id) && uid != Some(&own.id.uid));
            }
        }
        if let Some(object) = object {
            self.insert(object);
        }
    }

    /// Removes those for which `keep` is false, of the kinds that a plan can list.
    pub fn retain(&mut self, keep: impl Fn(&Object) -> bool) {
        self.revisions
            .retain(|revision| keep(&Object::Revision(revision.clone())));
        self.pods.retain(|pod| keep(&Object::Pod(pod.clone())));
        self.jobs.retain(|job| keep(&Object::Job(job.clone())));
        self.services
            .retain(|service| keep(&Object::Service(service.clone())));
        self.endpoints
            .retain(|endpoints| keep(&Object::Endpoints(endpoints.clone())));
        self.routes
            .retain(|route| keep(&Object::Route(route.clone())));
        self.other_routes
            .retain(|route| keep(&Object::OtherRoute(route.clone())));
        self.tls_policies
            .retain(|policy| keep(&Object::TlsPolicy(policy.clone())));
        self.copies.retain(|copy| keep(&Object::Copy(copy.clone())));
    }

    fn is_own_stream(&self, stream: &Stream) -> bool {
        self.stream
            .as_ref()
            .is_some_and(|own| own.id.uid == stream.id.uid)
    }
}
