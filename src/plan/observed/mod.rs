//! What a decision is made on: small views of the objects that belong to one config.

mod identity;
mod job;
mod pod;
mod revision;
mod stream;

use std::sync::Arc;

pub use identity::*;
pub use job::*;
pub use pod::*;
pub use revision::*;
pub use stream::*;

use super::{Action, Creation, Plan, Read};
use crate::api::{Executor, Labels, Spec, Status, StreamName, Time, keys, names};

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub config: Option<Arc<Config>>,
    /// Oldest first. Some may belong to an earlier config of the same name.
    pub revisions: Vec<Arc<Revision>>,
    pub pods: Vec<Arc<Pod>>,
    pub jobs: Vec<Arc<Job>>,
    /// The stream of the same name.
    pub stream: Option<Arc<Stream>>,
    /// The streams that the config's triggers, and that stream's tags, read.
    pub sources: Vec<Arc<Stream>>,
    pub registries: Registries,
    /// A deployer pod that succeeded and was deleted before its rollout was marked Complete.
    pub departed: Option<Arc<Pod>>,
    /// What was just read live. For anything else, absent only means "not in the cache".
    pub confirmed: Vec<Read>,
    pub default_executor: Executor,
    /// Who is deciding. It is unique to one memory of `tried`, and is lost with it.
    pub actor: String,
    /// The actor's latest try at creating something.
    pub tried: Option<Tried>,
}

#[derive(Clone, Debug)]
pub struct Tried {
    pub creation: Creation,
    pub result: Result<(), Refusal>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub message: String,
    pub at: Time,
    pub retry_at: Time,
    /// The object itself is at fault, as opposed to a quota or an outage.
    pub invalid: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub id: Identity,
    pub generation: i64,
    pub deleting: bool,
    pub labels: Labels,
    pub annotations: Labels,
    /// `Err` names the field that cannot be read.
    pub spec: Result<Spec, String>,
    pub status: Status,
}

impl Config {
    /// The streams that its triggers read.
    pub fn sources(&self) -> Vec<StreamName> {
        let triggers = self.spec.iter().flat_map(Spec::image_triggers);
        triggers
            .filter_map(|trigger| Some(trigger.from.tag(&self.id.namespace).ok()?.stream))
            .collect()
    }

    pub fn has_undone(&self, revision: &Revision) -> bool {
        self.annotations.get(keys::UNDONE) == Some(&revision.id.uid.0)
    }
}

impl Observed {
    pub fn revision(&self, name: &str) -> Option<&Arc<Revision>> {
        self.revisions
            .iter()
            .find(|revision| revision.id.name == name)
    }

    pub fn pod(&self, name: &str) -> Option<&Pod> {
        self.pods
            .iter()
            .find(|pod| pod.id.name == name)
            .map(Arc::as_ref)
    }

    pub fn source(&self, name: &StreamName) -> Option<&Stream> {
        let mut streams = self.stream.iter().chain(&self.sources);
        streams
            .find(|it| it.id.name == name.name && it.id.namespace == name.namespace)
            .map(Arc::as_ref)
    }

    pub fn job(&self, name: &str) -> Option<&Job> {
        self.jobs
            .iter()
            .find(|job| job.id.name == name)
            .map(Arc::as_ref)
    }

    /// The other revisions of the same config, oldest first. One with no controller yet counts.
    pub fn siblings<'a>(
        &'a self,
        of: &'a Revision,
    ) -> impl DoubleEndedIterator<Item = &'a Revision> + Clone {
        let related = |other: &Revision| match (&other.controller, &of.controller) {
            (Some(theirs), Some(ours)) => theirs == ours,
            _ => true,
        };
        self.revisions
            .iter()
            .map(Arc::as_ref)
            .filter(move |other| other.id.name != of.id.name && related(other))
    }

    /// The application's pods of one revision.
    pub fn app_pods<'a>(&'a self, of: &'a Revision) -> impl Iterator<Item = &'a Pod> {
        self.pods_of(of).filter(|pod| pod.role == Role::App)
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

    /// If a deployer or hook of the revision may still be acting, the plan that waits for it.
    pub fn still_acting(&self, revision: &Revision, now: Time) -> Option<Plan> {
        let pods = self
            .rollout_pods(revision)
            .filter(|pod| !pod.has_stopped(now))
            .map(|pod| Plan::wake(pod.written_off_at()));
        let jobs = self
            .jobs_of(revision)
            .filter(|job| job.is_running())
            .map(|_| Plan::idle());
        pods.chain(jobs).reduce(Plan::and)
    }

    /// `then`, but only after a live read: the cache may be behind.
    pub fn confirm(&self, read: Read, then: Plan) -> Plan {
        if self.confirmed.contains(&read) {
            then
        } else {
            Plan::act(Action::Read(read))
        }
    }

    pub fn refusal_of(&self, creation: &Creation) -> Option<&Refusal> {
        self.tried
            .as_ref()
            .filter(|tried| tried.creation.is_same(creation))?
            .result
            .as_ref()
            .err()
    }

    /// Counts a hook as made once it is seen, though the reply to its creation was lost. Otherwise
    /// it would be made a second time if it were then deleted.
    pub fn credit_lost_reply(&mut self) {
        let Some(Tried {
            creation: Creation::Hook(revision, stage),
            ..
        }) = &self.tried
        else {
            return;
        };
        let pod = self
            .pod(&names::hook_pod(&revision.id.name, *stage))
            .map(|pod| (&pod.owner, pod.attempt_id));
        let job = self
            .job(&names::hook_job(&revision.id.name, *stage))
            .map(|job| (&job.owner, job.attempt_id));
        let exists = pod.or(job).is_some_and(|(owner, attempt_id)| {
            owner.is(revision) && attempt_id.retries == revision.attempt.retries
        });
        if let Some(tried) = self.tried.as_mut().filter(|_| exists) {
            tried.result = Ok(());
        }
    }
}
