//! A view of any kind, and how it is added to or removed from what is [`Observed`].

use std::sync::Arc;

use super::{Config, Identity, Job, Kind, ObjectName, Observed, Pod, Revision, Stream};

#[derive(Clone, Debug)]
pub enum Object {
    Config(Arc<Config>),
    Revision(Arc<Revision>),
    Pod(Arc<Pod>),
    Job(Arc<Job>),
    Stream(Arc<Stream>),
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

    /// The objects that this one refers to by name. Its workload observes them too, and is
    /// reconciled whenever one of them changes.
    pub fn references(&self) -> Vec<ObjectName> {
        let streams = match self {
            Object::Config(config) => config.sources(),
            Object::Stream(stream) => stream.sources(),
            Object::Revision(_) | Object::Pod(_) | Object::Job(_) => vec![],
        };
        streams.into_iter().map(ObjectName::from).collect()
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

    /// Removes the revisions, pods and Jobs for which `keep` is false.
    pub fn retain(&mut self, keep: impl Fn(&Object) -> bool) {
        self.revisions
            .retain(|revision| keep(&Object::Revision(revision.clone())));
        self.pods.retain(|pod| keep(&Object::Pod(pod.clone())));
        self.jobs.retain(|job| keep(&Object::Job(job.clone())));
    }

    fn is_own_stream(&self, stream: &Stream) -> bool {
        self.stream
            .as_ref()
            .is_some_and(|own| own.id.uid == stream.id.uid)
    }
}
