//! The view of a revision: a ReplicationController, and the records of its rollout.

use std::sync::Arc;

use chrono::TimeDelta;
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::{Identity, Pod, Uid};
use crate::api::{
    Attempt, Details, Diagnosis, Executor, Fence, Fingerprint, HookStage, Phase, Progress, Spec,
    Time,
};
use crate::plan::{Action, Change, Plan};

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub id: Identity,
    /// The name of its config.
    pub config: String,
    pub number: u64,
    pub created: Time,
    pub deleting: bool,
    /// The uid of the config that controls it. Absent until an orphan is adopted.
    pub controller: Option<Uid>,
    /// Kept because adoption has to write the whole list of owners.
    pub other_owners: Vec<OwnerReference>,

    pub phase: Phase,
    /// What started the rollout, or why it failed.
    pub reason: String,
    /// Present once someone has asked to cancel. [`Revision::state`] says whether that worked.
    pub cancellation: Option<Cancellation>,
    /// The config's `paused`, which the config controller copies here.
    pub paused: bool,
    /// The config's `replicas`, which the config controller copies here until it is Complete.
    pub desired: Option<u32>,
    /// Something other than rolloutd provides the deployer pod.
    pub no_deployer: bool,
    /// Its deployer is a user's own program.
    pub has_custom_deployer: bool,
    pub executor: Executor,
    /// A user has asked for this attempt to run no hooks. [`Revision::spec`] then has none.
    pub skips_hooks: bool,
    pub is_undo: bool,
    pub attempt: Attempt,
    pub progress: Progress,
    pub fence: Fence,

    pub frozen: Frozen,
    pub template: Fingerprint,
    /// The frozen strategy, which a retry would run again. Present only in the phase Failed.
    pub failed_strategy: Option<Fingerprint>,
    pub details: Option<Details>,
    /// One for each container that has an image trigger, or has kept the image that one gave it.
    pub images: Vec<TriggerImage>,

    /// The ReplicationController's own `spec.replicas`.
    pub replicas: u32,
    pub counts: Counts,
    /// Why the API server refuses its pods.
    pub pod_refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cancellation {
    ByUser,
    /// A newer revision replaces it.
    Superseded,
}

impl Cancellation {
    /// The revision's `status-reason`. These are OpenShift's words, and `oc` writes the first.
    pub fn reason(self) -> &'static str {
        match self {
            Cancellation::ByUser => "cancelled by the user",
            Cancellation::Superseded => "newer deployment was found running",
        }
    }
}

/// What a phase and a cancellation mean together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RolloutState {
    InProgress,
    /// It has been cancelled, and its deployer or hook has yet to stop.
    Cancelling,
    /// A cancellation that came too late does not change this.
    Complete,
    Failed,
    /// The phase of a cancelled rollout is Failed, because `oc` knows no other.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct TriggerImage {
    pub container: String,
    pub image: String,
    /// The image in the config's spec, which the trigger's image replaced.
    pub replaced: String,
}

/// The config's spec as it was when the revision was made.
#[derive(Clone, Debug, PartialEq)]
pub enum Frozen {
    Spec(Arc<Spec>),
    /// The frozen config or one of the records is corrupt. This says which, and how.
    Unreadable(String),
    /// The rollout has ended, so the spec is not kept in memory.
    NotLoaded,
}

/// The pods that the ReplicationController's status reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub struct Counts {
    /// Whether they were counted after the last change to its spec.
    pub current: bool,
    pub pods: u32,
    pub ready: u32,
    pub available: u32,
}

/// The revision that serves between rollouts, and that a failed rollout returns to.
/// `revisions` are oldest first.
pub fn last_good<'a>(
    mut revisions: impl DoubleEndedIterator<Item = &'a Revision>,
) -> Option<&'a Revision> {
    revisions.rfind(|revision| revision.phase == Phase::Complete && !revision.deleting)
}

impl Revision {
    pub fn spec(&self) -> Option<&Spec> {
        match &self.frozen {
            Frozen::Spec(spec) => Some(spec),
            Frozen::Unreadable(_) | Frozen::NotLoaded => None,
        }
    }

    pub fn state(&self) -> RolloutState {
        match (self.phase, self.cancellation) {
            (Phase::Complete, _) => RolloutState::Complete,
            (Phase::Failed, None) => RolloutState::Failed,
            (Phase::Failed, Some(_)) => RolloutState::Cancelled,
            (Phase::New | Phase::Pending | Phase::Running, None) => RolloutState::InProgress,
            (Phase::New | Phase::Pending | Phase::Running, Some(_)) => RolloutState::Cancelling,
        }
    }

    /// Whether it was stopped, or is being stopped, to make way for a newer revision.
    pub fn is_superseded(&self) -> bool {
        self.cancellation == Some(Cancellation::Superseded) && self.phase != Phase::Complete
    }

    /// Whether it failed by itself, as opposed to being cancelled.
    pub fn is_failure(&self) -> bool {
        self.state() == RolloutState::Failed
    }

    /// Whether the daemon runs its rollout, with no deployer pod.
    pub fn is_podless(&self) -> bool {
        self.executor == Executor::Controller && !self.no_deployer
    }

    /// Whether a user has just retried it, so that its records are still the failed attempt's.
    pub fn is_reopening(&self) -> bool {
        self.phase.is_in_progress() && self.attempt.closed
    }

    /// Whether the hook at `stage` runs as an Indexed Job, and not as one pod.
    pub fn has_indexed_hook(&self, stage: HookStage) -> bool {
        let hook = self.spec().and_then(|spec| spec.strategy.hook(stage));
        let exec = hook.and_then(|hook| hook.exec_new_pod.as_ref());
        exec.is_some_and(|exec| exec.indexed.is_some())
    }

    pub fn trigger_image(&self, container: &str) -> Option<&TriggerImage> {
        self.images
            .iter()
            .find(|image| image.container == container)
    }

    pub fn attempt_started(&self) -> Time {
        self.attempt.started_at.unwrap_or(self.created)
    }

    /// What started it, such as `config change`.
    pub fn cause(&self) -> &str {
        self.details.as_ref().map_or("", |details| &details.message)
    }

    /// The reason of a failure, with the API server's refusal if that was behind it.
    pub fn why_it_failed(&self) -> String {
        match &self.attempt.trouble {
            Some(diagnosis) => format!("{}: {diagnosis}", self.reason),
            None => self.reason.clone(),
        }
    }

    /// Whether a retry of this failed revision would miss an edit of the strategy or its hooks.
    pub fn has_other_strategy_than(&self, spec: &Spec) -> bool {
        let differs = |frozen| frozen != spec.strategy_fingerprint();
        self.failed_strategy.is_some_and(differs)
            || spec.strategy.executor_or(self.executor) != self.executor
    }

    /// As [`Revision::why_it_failed`], for a reader who may come after its pods have gone. Advice
    /// about a pod is kept only if that is among `pods`.
    pub fn cause_of_failure(&self, pods: &[Arc<Pod>]) -> String {
        Diagnosis::without_stale_advice(&self.why_it_failed(), |name| {
            pods.iter()
                .any(|pod| pod.id.name == name && pod.deletion_deadline.is_none())
        })
    }

    /// How long its latest attempt took, or has taken so far. That is not known if something
    /// other than rolloutd ended it.
    pub fn duration(&self, now: Time) -> Option<TimeDelta> {
        if self.phase.is_in_progress() {
            return Some(now - self.attempt_started());
        }
        self.attempt.outcome.as_ref()?;
        Some(self.attempt.phase_since? - self.attempt_started())
    }

    /// The most pods that it can have, not counting those that are terminating.
    pub fn size(&self) -> u32 {
        self.replicas.max(self.counts.pods)
    }

    /// Its available pods, less those that a scale-down in progress is about to delete.
    pub fn available(&self) -> u32 {
        self.replicas.min(self.counts.available)
    }

    /// Whether it has no pods, apart from terminating ones, and is not going to create any.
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
