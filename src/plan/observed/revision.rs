use std::sync::Arc;

use chrono::TimeDelta;

use super::super::{Action, Change, Plan};
use super::{Identity, Uid};
use crate::api::{Attempt, Details, Executor, Fence, Fingerprint, Phase, Progress, Spec, Time};

pub type OwnerReference = k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

/// The reason that `oc rollout cancel` gives.
pub const CANCELLED_BY_USER: &str = "cancelled by the user";
pub const SUPERSEDED: &str = "newer deployment was found running";

/// A ReplicationController that is one revision of a config.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub id: Identity,
    pub config: String,
    pub number: u64,
    pub created: Time,
    pub deleting: bool,
    pub controller: Option<Uid>,
    /// Kept because adoption has to write the whole list.
    pub other_owners: Vec<OwnerReference>,

    pub phase: Phase,
    pub reason: String,
    /// The mark as it stands. It means nothing on a Complete revision.
    pub cancelled: bool,
    pub paused: bool,
    /// Someone else provides the deployer pod.
    pub no_deployer: bool,
    pub executor: Executor,
    pub desired: Option<u32>,
    pub attempt: Attempt,
    pub progress: Progress,
    pub fence: Fence,

    pub frozen: Frozen,
    pub template: Fingerprint,
    pub details: Option<Details>,
    /// For each container that has an image trigger.
    pub images: Vec<TriggerImage>,

    pub replicas: u32,
    pub counts: Counts,
    /// Why the API server refuses its pods.
    pub pod_refusal: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TriggerImage {
    pub container: String,
    pub image: String,
    /// What the config's spec said.
    pub replaced: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Frozen {
    Spec(Arc<Spec>),
    /// The frozen config or one of our records is corrupt. This says which, and how.
    Unreadable(String),
    /// Not kept in memory, because the rollout has ended.
    NotLoaded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Whether they were counted at the revision's current generation.
    pub current: bool,
    pub pods: u32,
    pub ready: u32,
    pub available: u32,
}

impl Revision {
    pub fn spec(&self) -> Option<&Spec> {
        match &self.frozen {
            Frozen::Spec(spec) => Some(spec),
            Frozen::Unreadable(_) | Frozen::NotLoaded => None,
        }
    }

    pub fn attempt_started(&self) -> Time {
        self.attempt.started_at.unwrap_or(self.created)
    }

    /// Whether the daemon runs its rollout, with no deployer pod.
    pub fn is_podless(&self) -> bool {
        self.executor == Executor::Controller && !self.no_deployer
    }

    /// Whether it has been retried, while its records are still those of the last attempt.
    pub fn is_reopening(&self) -> bool {
        self.phase.is_in_progress() && self.attempt.closed
    }

    /// What started it, such as `config change`.
    pub fn cause(&self) -> &str {
        self.details.as_ref().map_or("", |details| &details.message)
    }

    /// The reason of a failure, with the refusal behind it if there was one.
    pub fn why_it_failed(&self) -> String {
        self.attempt
            .trouble
            .iter()
            .fold(self.reason.clone(), |why, found| format!("{why}: {found}"))
    }

    /// How long its latest attempt took, or has taken. Unknown if something else ended it.
    pub fn duration(&self, now: Time) -> Option<TimeDelta> {
        let end = if self.phase.is_in_progress() {
            now
        } else {
            self.attempt.outcome.and(self.attempt.phase_since)?
        };
        Some(end - self.attempt_started())
    }

    pub fn is_superseded(&self) -> bool {
        self.cancelled && self.phase != Phase::Complete && self.reason == SUPERSEDED
    }

    /// Whether it failed by itself, and so has logs worth keeping.
    pub fn is_failure(&self) -> bool {
        self.phase == Phase::Failed && !self.cancelled
    }

    /// The most pods that it can have, not counting those that are terminating.
    pub fn size(&self) -> u32 {
        self.replicas.max(self.counts.pods)
    }

    /// The available pods that will outlast a scale-down in progress.
    pub fn available(&self) -> u32 {
        self.replicas.min(self.counts.available)
    }

    pub fn is_empty(&self) -> bool {
        self.counts.current && self.size() == 0
    }

    pub fn edit(&self, changes: Vec<Change>) -> Action {
        Action::Edit {
            revision: self.id.clone(),
            changes,
        }
    }

    pub fn change(&self, change: Change) -> Plan {
        Plan::act(self.edit(vec![change]))
    }
}
