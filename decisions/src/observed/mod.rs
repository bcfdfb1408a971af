//! What a decision is made on: small views of the objects that belong to one workload.

mod config;
mod deployment;
mod follower;
mod identity;
mod job;
mod object;
mod peer;
mod pod;
mod policy;
mod query;
mod read;
mod reading;
mod record;
mod revision;
mod stream;
mod tag_source;
mod tracked;
mod traffic;
mod tried;
mod workload;

use std::collections::HashMap;
use std::sync::Arc;

pub use config::*;
pub use deployment::*;
pub use follower::*;
pub use identity::*;
pub use job::*;
pub use object::*;
pub use peer::*;
pub use pod::*;
pub use policy::*;
pub use query::*;
pub use read::Read;
pub use reading::*;
pub use record::*;
pub use revision::*;
pub use stream::*;
pub use tag_source::*;
pub use tracked::*;
pub use traffic::*;
pub use tried::*;
pub use workload::*;

use crate::api::{ContentKind, Executor, HookStage, StreamName, names};

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub config: Option<Arc<Config>>,
    pub deployment: Option<Arc<Deployment>>,
    /// The Deployment's ReplicaSets that have rolloutd's label, and any others that have just been read.
    pub sets: Vec<Arc<ReplicaSet>>,
    /// Empty until [`Read::Autoscalers`].
    pub autoscalers: Vec<Arc<Autoscaler>>,
    /// Whether the fences keep Kubernetes from rolling the Deployment out. It is `None` until they
    /// have been probed in this pass.
    pub has_fences: Option<bool>,
    /// Oldest first. Some may belong to an earlier workload of the same name.
    pub revisions: Vec<Arc<Revision>>,
    pub pods: Vec<Arc<Pod>>,
    pub jobs: Vec<Arc<Job>>,
    /// The image stream of the same name.
    pub stream: Option<Arc<Stream>>,
    /// The Deployment, StatefulSet, DaemonSet and CronJob of the same name, if they have triggers.
    pub followers: Vec<Arc<Follower>>,
    /// The streams that all their triggers, and that stream's tags, take images from.
    pub sources: Vec<Arc<Stream>>,
    /// The policy that the config names.
    pub policy: Option<Arc<Policy>>,
    /// Present if the namespace names a ClusterRolloutPolicy. The second is that policy.
    pub namespace: Option<Arc<Namespace>>,
    pub cluster_policy: Option<Arc<Policy>>,
    /// Those that may cover the namespace.
    pub freezes: Vec<Arc<OrderedFreeze>>,
    /// Each revision has its own companion's record in [`Revision::record`].
    pub companions: Vec<Arc<Companion>>,
    pub deliveries: Vec<Delivery>,
    /// The workloads that it comes after. Only those that have just been read are here.
    pub peers: Vec<Arc<Peer>>,
    /// Those with the config's label, and any others that have just been read.
    pub services: Vec<Arc<Service>>,
    pub routes: Vec<Arc<Route>>,
    /// Empty until [`Read::OtherRoutes`].
    pub other_routes: Vec<Arc<Route>>,
    /// Empty until [`Read::TlsPolicies`].
    pub tls_policies: Vec<Arc<TlsPolicy>>,
    /// These are not watched, so only those that have just been read are here.
    pub endpoints: Vec<Arc<Endpoints>>,
    /// The ConfigMaps and Secrets that the policy tracks. One that is absent here has to be read.
    pub tracked: Vec<Arc<TrackedObject>>,
    /// Those with the config's label, and any other that has just been read.
    pub copies: Vec<Arc<ConfigMapCopy>>,
    /// The kinds that only policies need, and that this process cannot watch, each with the reason.
    pub unavailable: Vec<(Kind, Arc<str>)>,
    /// A deployer pod that succeeded and was deleted before its rollout was marked Complete.
    pub departed: Option<Arc<Pod>>,
    /// The latest answer to each query that was asked for this workload.
    pub answers: HashMap<Query, Answer>,
    pub registries: Registries,
    /// Whether the operator has named a Prometheus for gates.
    pub has_prometheus: bool,
    pub default_executor: Executor,
    /// Whether the operator lets the daemon keep the log that explains a failure.
    pub keeps_failure_logs: bool,
    /// What has just been read from the API server, in order. Any other object may be stale, and
    /// may exist although it is absent here.
    pub confirmed: Vec<Read>,
    /// The revision that [`Read::FrozenSpec`] has just named, and its spec or why it has none.
    pub frozen: Option<(String, Result<Arc<WorkloadSpec>, String>)>,
    /// The adoptions, and the edits of the workload or a route, that have failed in this pass, each
    /// with the API server's words.
    pub refused_writes: Vec<(Uid, String)>,
    /// A name that is unique to the driver that is deciding. A restart gives a new one.
    pub actor: String,
    /// That driver's recent tries at creating something, with at most one for each object.
    pub tried: Vec<Tried>,
}

impl Observed {
    /// The workload as the core sees it, or why there is none to see.
    pub fn workload(&self) -> Result<Workload<'_>, &str> {
        if let Some(deployment) = &self.deployment {
            return Ok(deployment.workload(self.revisions.last().map(Arc::as_ref)));
        }
        let config = self.config.as_ref().ok_or("the workload is gone")?;
        Ok(config.workload(config.spec.as_ref().map_err(String::as_str)?))
    }

    pub fn revision(&self, name: &str) -> Option<&Arc<Revision>> {
        self.revisions.iter().find(|it| it.id.name == name)
    }

    /// The spec that a revision was made from. It is `None` until that has been read.
    pub fn frozen_spec(&self, of: &Revision) -> Option<Result<&WorkloadSpec, String>> {
        let frozen = self.frozen.as_ref();
        let (name, spec) = frozen.filter(|(name, _)| *name == of.id.name)?;
        Some(match spec {
            // Only the daemon writes a run's template. Its ReplicaSet's may be served in a newer form.
            Ok(spec) if spec.template.fingerprint == of.template || of.set.is_some() => Ok(spec),
            Ok(_) => Err(format!("the template of {name} has just been changed")),
            Err(why) => Err(format!("the template of {name} is not known: {why}")),
        })
    }

    pub fn refusal_to_write(&self, object: &Identity) -> Option<&str> {
        let mut refused = self.refused_writes.iter();
        Some(&refused.find(|(uid, _)| *uid == object.uid)?.1)
    }

    pub fn pod(&self, name: &str) -> Option<&Pod> {
        Some(self.pods.iter().find(|pod| pod.id.name == name)?)
    }

    pub fn job(&self, name: &str) -> Option<&Job> {
        Some(self.jobs.iter().find(|job| job.id.name == name)?)
    }

    /// The Job of the revision's hook, if that is an indexed one.
    pub fn hook_job(&self, of: &Revision, stage: HookStage) -> Option<&Job> {
        let job = self.job(&names::hook_job(&of.id.name, stage));
        job.filter(|job| job.owner.is(of))
    }

    pub fn source(&self, name: &StreamName) -> Option<&Stream> {
        let mut streams = self.stream.iter().chain(&self.sources).map(Arc::as_ref);
        streams.find(|stream| stream.id.name == name.name && stream.id.namespace == name.namespace)
    }

    pub fn tracked_object(&self, kind: ContentKind, name: &str) -> Option<&TrackedObject> {
        let mut objects = self.tracked.iter().map(Arc::as_ref);
        objects.find(|it| it.id.kind == kind.into() && it.id.name == name)
    }

    pub fn copy(&self, name: &str) -> Option<&ConfigMapCopy> {
        Some(self.copies.iter().find(|copy| copy.id.name == name)?)
    }

    /// Why objects of this kind cannot be seen, if they cannot.
    pub fn why_unavailable(&self, kind: Kind) -> Option<&str> {
        let found = self.unavailable.iter().find(|(other, _)| *other == kind);
        found.map(|(_, why)| why.as_ref())
    }

    pub fn answer(&self, query: &Query) -> Option<&Answer> {
        self.answers.get(query)
    }

    /// The other revisions of the same workload, oldest first. A revision that has not been adopted
    /// yet counts as one of them.
    pub fn siblings<'a>(
        &'a self,
        of: &'a Revision,
    ) -> impl DoubleEndedIterator<Item = &'a Revision> + Clone {
        let is_related = |other: &Revision| match (&other.controller, &of.controller) {
            (Some(theirs), Some(ours)) => theirs == ours,
            _ => true,
        };
        let all = self.revisions.iter().map(Arc::as_ref);
        all.filter(move |other| other.id.name != of.id.name && is_related(other))
    }

    /// The application's pods of one revision.
    pub fn app_pods<'a>(&'a self, of: &'a Revision) -> impl Iterator<Item = &'a Pod> {
        self.pods_of(of).filter(|pod| pod.role == Role::App)
    }

    /// The pods that a revision counts: those that have not ended, and are not being deleted.
    pub fn live_pods<'a>(&'a self, of: &'a Revision) -> impl Iterator<Item = &'a Pod> {
        self.app_pods(of)
            .filter(|pod| pod.deletion_deadline.is_none() && !pod.is_terminal())
    }

    /// The deployer and hook pods of one revision, from any attempt.
    pub fn rollout_pods<'a>(&'a self, of: &'a Revision) -> impl Iterator<Item = &'a Pod> {
        self.pods_of(of).filter(|pod| pod.role != Role::App)
    }

    fn pods_of<'a>(&'a self, of: &'a Revision) -> impl Iterator<Item = &'a Pod> {
        let pods = self.pods.iter().map(Arc::as_ref);
        pods.filter(|pod| pod.owner.is(of))
    }

    pub fn jobs_of<'a>(&'a self, of: &'a Revision) -> impl Iterator<Item = &'a Job> {
        let jobs = self.jobs.iter().map(Arc::as_ref);
        jobs.filter(|job| job.owner.is(of))
    }

    /// Whether none of the revision's pods is running or terminating, and none is about to start.
    pub fn has_stopped(&self, revision: &Revision) -> bool {
        revision.is_empty() && self.app_pods(revision).all(Pod::is_terminal)
    }

    pub fn try_at(&self, creation: &CreationKey) -> Option<&Tried> {
        self.tried.iter().find(|tried| tried.key == *creation)
    }

    pub fn refusal_of(&self, creation: &CreationKey) -> Option<&Refusal> {
        self.try_at(creation)?.result.as_ref().err()
    }

    /// Adds an object that is not here yet, or a newer version of the workload's own stream.
    pub fn insert(&mut self, object: Object) {
        match object {
            Object::Config(config) => self.config = Some(config),
            Object::Deployment(deployment) => self.deployment = Some(deployment),
            Object::ReplicaSet(set) => self.sets.push(set),
            Object::Autoscaler(autoscaler) => self.autoscalers.push(autoscaler),
            Object::Revision(revision) => {
                let is_older = |other: &Arc<Revision>| other.number < revision.number;
                let position = self.revisions.partition_point(is_older);
                self.revisions.insert(position, revision);
                self.join_companions();
            }
            Object::Companion(companion) => {
                self.companions.push(companion);
                self.join_companions();
            }
            Object::Namespace(namespace) => self.namespace = Some(namespace),
            Object::ClusterPolicy(policy) => self.cluster_policy = Some(policy),
            Object::Freeze(freeze) => self.freezes.push(freeze),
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
            Object::Peer(peer) => self.peers.push(peer),
        }
    }

    /// Replaces what is known under one name. `None` means that there is no such object.
    pub fn replace(&mut self, name: &ObjectName, object: Option<Object>) {
        let is_other = |id: &Identity| id.name != name.name || id.namespace != name.namespace;
        match name.kind {
            Kind::Config => self.config = None,
            Kind::Deployment => self.deployment = None,
            Kind::ReplicaSet => self.sets.retain(|set| is_other(&set.id)),
            Kind::Autoscaler => self.autoscalers.retain(|it| is_other(&it.id)),
            Kind::Revision | Kind::Run => self.revisions.retain(|revision| is_other(&revision.id)),
            Kind::Pod => self.pods.retain(|pod| is_other(&pod.id)),
            Kind::Job => self.jobs.retain(|job| is_other(&job.id)),
            Kind::Policy => self.policy = None,
            Kind::ClusterPolicy => self.cluster_policy = None,
            Kind::Namespace => self.namespace = None,
            Kind::Freeze => self.freezes.retain(|it| it.id.name != name.name),
            Kind::Companion => self.companions.retain(|it| is_other(&it.id)),
            Kind::Service => self.services.retain(|service| is_other(&service.id)),
            Kind::Endpoints => self.endpoints.retain(|endpoints| is_other(&endpoints.id)),
            Kind::Route => self.routes.retain(|route| is_other(&route.id)),
            Kind::OtherRoute => self.other_routes.retain(|route| is_other(&route.id)),
            Kind::TlsPolicy => self.tls_policies.retain(|policy| is_other(&policy.id)),
            Kind::Copy => self.copies.retain(|copy| is_other(&copy.id)),
            Kind::Follower(kind) => self.followers.retain(|follower| follower.kind != kind),
            Kind::PeerConfig | Kind::PeerDeployment => {
                self.peers
                    .retain(|it| it.id.kind != name.kind || is_other(&it.id));
            }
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
        fn of<T>(
            all: &mut Vec<Arc<T>>,
            kind: fn(Arc<T>) -> Object,
            keep: impl Fn(&Object) -> bool,
        ) {
            all.retain(|it| keep(&kind(it.clone())));
        }
        of(&mut self.revisions, Object::Revision, &keep);
        of(&mut self.sets, Object::ReplicaSet, &keep);
        of(&mut self.autoscalers, Object::Autoscaler, &keep);
        of(&mut self.pods, Object::Pod, &keep);
        of(&mut self.jobs, Object::Job, &keep);
        of(&mut self.services, Object::Service, &keep);
        of(&mut self.endpoints, Object::Endpoints, &keep);
        of(&mut self.routes, Object::Route, &keep);
        of(&mut self.other_routes, Object::OtherRoute, &keep);
        of(&mut self.tls_policies, Object::TlsPolicy, &keep);
        of(&mut self.copies, Object::Copy, &keep);
        of(&mut self.freezes, Object::Freeze, &keep);
    }

    /// The RolloutRun that has the revision's timeline.
    pub fn run_of<'a>(&'a self, revision: &'a Revision) -> Option<&'a Identity> {
        match revision.id.kind {
            Kind::Run => Some(&revision.id),
            _ => Some(&self.companion_of(revision)?.id),
        }
    }

    pub fn companion_of(&self, revision: &Revision) -> Option<&Companion> {
        let mut companions = self.companions.iter().map(Arc::as_ref);
        companions.find(|it| it.owner.as_ref() == Some(&revision.id.uid))
    }

    fn join_companions(&mut self) {
        for companion in &self.companions {
            let is_owner = |it: &&mut Arc<Revision>| companion.owner.as_ref() == Some(&it.id.uid);
            if let Some(revision) = self.revisions.iter_mut().find(is_owner)
                && revision.record.as_ref() != Some(&companion.record)
            {
                Arc::make_mut(revision).record = Some(companion.record.clone());
            }
        }
    }

    fn is_own_stream(&self, stream: &Stream) -> bool {
        self.stream
            .as_ref()
            .is_some_and(|own| own.id.uid == stream.id.uid)
    }
}
