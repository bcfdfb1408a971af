//! What a decision is made on: small views of the objects that belong to one config.

mod config;
mod follower;
mod identity;
mod job;
mod object;
mod pod;
mod policy;
mod query;
mod reading;
mod revision;
mod stream;
mod tracked;
mod traffic;

use std::collections::HashMap;
use std::sync::Arc;

pub use config::*;
pub use follower::*;
pub use identity::*;
pub use job::*;
pub use object::*;
pub use pod::*;
pub use policy::*;
pub use query::*;
pub use reading::*;
pub use revision::*;
pub use stream::*;
pub use tracked::*;
pub use traffic::*;

use super::{Action, Creation, Plan, Read};
use crate::api::{ContentKind, Executor, Spec, StreamName, Time};

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub config: Option<Arc<Config>>,
    /// Oldest first. Some may belong to an earlier config of the same name.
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
    pub frozen: Option<(String, Result<Arc<Spec>, String>)>,
    /// The adoptions, and the edits of the config or a route, that have failed in this pass, each with the API
    /// server's words.
    pub refused_writes: Vec<(Uid, String)>,
    /// A name that is unique to the driver that is deciding. A restart gives a new one.
    pub actor: String,
    /// That driver's latest try at creating something.
    pub tried: Option<Tried>,
}

#[derive(Clone, Debug)]
pub struct Tried {
    pub creation: Creation,
    pub result: Result<(), Refusal>,
    /// What the API server warned of, if it created the object.
    pub warnings: Vec<String>,
}

/// Why a creation failed. The object may exist all the same, if only the reply was lost.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Refusal {
    pub message: String,
    pub at: Time,
    pub retry_at: Time,
    /// The object itself is at fault, as opposed to a quota or an outage.
    pub invalid: bool,
}

impl Observed {
    pub fn revision(&self, name: &str) -> Option<&Arc<Revision>> {
        self.revisions
            .iter()
            .find(|revision| revision.id.name == name)
    }

    /// The spec that a revision was made from. It is `None` until that has been read.
    pub fn frozen_spec(&self, of: &Revision) -> Option<Result<&Spec, String>> {
        let (name, spec) = self
            .frozen
            .as_ref()
            .filter(|(name, _)| *name == of.id.name)?;
        Some(match spec {
            Ok(spec) if spec.template.fingerprint == of.template => Ok(spec),
            Ok(_) => Err(format!("the template of {name} has just been changed")),
            Err(why) => Err(format!("the template of {name} is not known: {why}")),
        })
    }

    pub fn refusal_to_write(&self, object: &Identity) -> Option<&str> {
        let found = self
            .refused_writes
            .iter()
            .find(|(uid, _)| *uid == object.uid);
        found.map(|(_, why)| why.as_str())
    }

    pub fn pod(&self, name: &str) -> Option<&Pod> {
        self.pods
            .iter()
            .find(|pod| pod.id.name == name)
            .map(Arc::as_ref)
    }

    pub fn job(&self, name: &str) -> Option<&Job> {
        self.jobs
            .iter()
            .find(|job| job.id.name == name)
            .map(Arc::as_ref)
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
        self.copies
            .iter()
            .map(Arc::as_ref)
            .find(|copy| copy.id.name == name)
    }

    /// Why objects of this kind cannot be seen, if they cannot.
    pub fn why_unavailable(&self, kind: Kind) -> Option<&str> {
        let found = self.unavailable.iter().find(|(other, _)| *other == kind);
        found.map(|(_, why)| why.as_ref())
    }

    /// Whether a policy asks for `traffic`, or one that did has left something behind.
    pub fn has_traffic(&self) -> bool {
        let policy = self.policy.as_ref().and_then(|it| it.spec.as_ref().ok());
        policy.is_some_and(|policy| policy.traffic.is_some())
            || !self.services.is_empty()
            || self.revisions.iter().any(|revision| revision.is_routed())
    }

    pub fn answer(&self, query: &Query) -> Option<&Answer> {
        self.answers.get(query)
    }

    /// The other revisions of the same config, oldest first. A revision that has not been adopted
    /// yet counts as one of them.
    pub fn siblings<'a>(
        &'a self,
        of: &'a Revision,
    ) -> impl DoubleEndedIterator<Item = &'a Revision> + Clone {
        let is_related = |other: &Revision| match (&other.controller, &of.controller) {
            (Some(theirs), Some(ours)) => theirs == ours,
            _ => true,
        };
        self.revisions
            .iter()
            .map(Arc::as_ref)
            .filter(move |other| other.id.name != of.id.name && is_related(other))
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
        self.pods
            .iter()
            .map(Arc::as_ref)
            .filter(|pod| pod.owner.is(of))
    }

    pub fn jobs_of<'a>(&'a self, of: &'a Revision) -> impl Iterator<Item = &'a Job> {
        self.jobs
            .iter()
            .map(Arc::as_ref)
            .filter(|job| job.owner.is(of))
    }

    /// Whether none of the revision's pods is running or terminating, and none is about to start.
    pub fn has_stopped(&self, revision: &Revision) -> bool {
        revision.is_empty() && self.app_pods(revision).all(Pod::is_terminal)
    }

    /// If a deployer or hook of the revision may still be acting, the plan that waits for it.
    pub fn still_acting(&self, revision: &Revision, now: Time) -> Option<Plan> {
        let pods = self
            .rollout_pods(revision)
            .filter(|pod| !pod.has_stopped(now));
        let jobs = self.jobs_of(revision).filter(|job| job.is_running());
        let waits_for_pods = pods.map(|pod| Plan::wake(pod.written_off_at()));
        let waits_for_jobs = jobs.map(|_| Plan::idle());
        waits_for_pods.chain(waits_for_jobs).reduce(Plan::and)
    }

    /// Returns `then` if `read` has just been made, and otherwise a plan to make it.
    ///
    /// The decision is made again after the read, so `then` is carried out only if it still holds.
    pub fn confirm(&self, read: Read, then: Plan) -> Plan {
        if self.confirmed.contains(&read) {
            then
        } else {
            Plan::act(Action::Read(read))
        }
    }

    /// As [`Observed::confirm`], but `read` counts only if none of `earlier` has been made since.
    pub fn confirm_after(&self, earlier: &[Read], read: Read, then: Plan) -> Plan {
        let newest_first = self.confirmed.iter().rev();
        let mut since = newest_first.take_while(|it| !earlier.contains(it));
        if since.any(|it| *it == read) {
            then
        } else {
            Plan::act(Action::Read(read))
        }
    }

    /// The outcome of the driver's latest try, if that was a try at this same creation.
    pub fn try_at(&self, creation: &Creation) -> Option<&Tried> {
        self.tried
            .as_ref()
            .filter(|tried| tried.creation.key() == creation.key())
    }

    pub fn refusal_of(&self, creation: &Creation) -> Option<&Refusal> {
        self.try_at(creation)?.result.as_ref().err()
    }
}
