//! The view of a revision: one template's set of pods, and the records of its rollout.

use std::sync::Arc;

use chrono::TimeDelta;
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::{Identity, Record, Uid, WorkloadKind, WorkloadSpec};
use crate::api::{
    Attempt, Cause, Details, Executor, Fence, Fingerprint, HeldBack, Hook, HookStage, Letter,
    PackedLabels, Passes, Phase, Progress, Promotion, Router, RunSize, Signature, SignedPromotion,
    StepsRun, TemplatePrints, Time, Tracked,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub id: Identity,
    /// The name of its workload.
    pub workload: String,
    pub workload_kind: WorkloadKind,
    pub number: u64,
    pub created: Time,
    pub deleting: bool,
    /// The uid of the workload that controls it. Absent until an orphan is adopted.
    pub controller: Option<Uid>,
    /// Kept because adoption has to write the whole list of owners.
    pub other_owners: Vec<OwnerReference>,

    pub phase: Phase,
    /// What started the rollout, or why it failed.
    pub reason: String,
    /// Present once someone has asked to cancel. [`Revision::state`] says whether that worked.
    pub cancellation: Option<Cancellation>,
    /// The workload's `paused`, which its adapter copies here.
    pub paused: bool,
    /// The workload's `replicas`, which its adapter copies here until it is Complete.
    pub desired: Option<u32>,
    /// Something other than rolloutd provides the deployer pod.
    pub no_deployer: bool,
    /// Its deployer is a user's own program.
    pub has_custom_deployer: bool,
    pub executor: Executor,
    /// A user has asked for this attempt to run no hooks. [`Revision::spec`] then has none.
    pub skips_hooks: bool,
    pub is_undo: bool,
    /// Absent unless it runs in place of a refused release.
    pub held_back: Option<Box<HeldBack>>,
    /// The name of the policy that its workload had when it was made, if the daemon runs it by
    /// that.
    pub policy: Option<Box<str>>,
    /// An approval that is written on the revision itself, and so has no name that was checked.
    pub promotion: Option<Promotion>,
    /// It is absent if the revision neither is nor has a RolloutRun.
    pub record: Option<Arc<Record>>,
    /// A user waits for the workload's gates to be tried on its pods.
    pub wants_gate_trial: bool,
    pub attempt: Attempt,
    pub progress: Progress,
    pub fence: Fence,

    pub frozen: Frozen,
    pub template: Fingerprint,
    /// The workload's selector when it was made, so labels that all of its pods have.
    pub selector: PackedLabels,
    /// Absent if it tracks nothing.
    pub tracked: Option<Arc<Tracked>>,
    /// The frozen strategy, which a retry would run again. Present only in the phase Failed.
    pub failed_strategy: Option<Fingerprint>,
    pub details: Option<Details>,
    /// One for each container that has an image trigger, or has kept the image that one gave it.
    pub images: Vec<TriggerImage>,

    /// Present on a Deployment's revision, whose pods are another object's.
    pub set: Option<Box<SetRecord>>,

    /// The number of pods that it has been told to run.
    pub replicas: u32,
    pub counts: Counts,
    /// Why the API server refuses its pods.
    pub pod_refusal: Option<String>,
}

/// What a RolloutRun says of its ReplicaSet.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct SetRecord {
    pub hash: String,
    /// With [`Revision::template`], this makes up the template's [`TemplatePrints`].
    pub restart: Fingerprint,
    pub size: RunSize,
    /// The Deployment's `replicas` when the rollout began.
    pub first_replicas: u32,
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
    /// The image in the workload's spec, which the trigger's image replaced.
    pub replaced: String,
}

/// The workload's spec as it was when the revision was made.
#[derive(Clone, Debug, PartialEq)]
pub enum Frozen {
    Spec(Arc<WorkloadSpec>),
    /// The frozen workload or one of the records is corrupt. This says which, and how.
    Unreadable(String),
    /// The rollout has ended, so the spec is not kept in memory.
    NotLoaded,
}

/// The pods that the revision's status reports.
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
    pub fn spec(&self) -> Option<&WorkloadSpec> {
        match &self.frozen {
            Frozen::Spec(spec) => Some(spec),
            Frozen::Unreadable(_) | Frozen::NotLoaded => None,
        }
    }

    /// The value of [`WorkloadKind::revision_label`] on its pods.
    pub fn pod_label(&self) -> &str {
        self.set.as_ref().map_or(&self.id.name, |set| &set.hash)
    }

    pub fn prints(&self) -> TemplatePrints {
        TemplatePrints {
            release: self.template,
            restart: self.set.as_ref().map(|set| set.restart).unwrap_or_default(),
        }
    }

    pub fn tracked(&self) -> &Tracked {
        self.tracked.as_deref().unwrap_or(Tracked::none())
    }

    /// Whether an undo from one of the two to the other would change nothing.
    pub fn is_same_release_as(&self, other: &Revision) -> bool {
        self.has_release(other.template, other.tracked())
    }

    /// Whether it has this template and these ConfigMaps. Secrets are no part of a release.
    pub fn has_release(&self, template: Fingerprint, content: &Tracked) -> bool {
        self.template == template && self.tracked().has_config_maps_of(content)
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

    /// Whether it failed, or a user cancelled it. Being replaced by a newer one is no judgement.
    pub fn is_refused(&self) -> bool {
        match self.state() {
            RolloutState::InProgress | RolloutState::Complete => false,
            RolloutState::Failed => true,
            RolloutState::Cancelling | RolloutState::Cancelled => !self.is_superseded(),
        }
    }

    /// The refused revision that the spec asks for, if this one only restarts what serves.
    pub fn restarts_in_place_of(&self) -> Option<u64> {
        let record = self.held_back.as_ref().filter(|it| it.applied)?;
        record.revisions.first().copied().filter(|_| !self.is_undo)
    }

    pub fn holds_back(&self, other: &Revision) -> bool {
        let record = self.held_back.as_ref();
        record.is_some_and(|it| it.revisions.contains(&other.number))
    }

    /// Whether it failed by itself, as opposed to being cancelled.
    pub fn is_failure(&self) -> bool {
        self.state() == RolloutState::Failed
    }

    /// Whether the daemon runs its rollout, with no deployer pod.
    pub fn is_podless(&self) -> bool {
        (self.executor == Executor::Controller || self.attempt.without_pod) && !self.no_deployer
    }

    /// Whether a user has just retried it, so that its records are still the failed attempt's.
    pub fn is_reopening(&self) -> bool {
        self.phase.is_in_progress() && self.attempt.closed
    }

    /// Whether the hook at `stage` runs as an Indexed Job, and not as one pod.
    pub fn has_indexed_hook(&self, stage: HookStage) -> bool {
        let exec = self.hook(stage).and_then(|hook| hook.exec_new_pod.as_ref());
        exec.is_some_and(|exec| exec.indexed.is_some())
    }

    /// The hooks that this attempt runs: the strategy's, and those among its steps.
    pub fn hooks(&self) -> impl Iterator<Item = (HookStage, &Hook)> {
        let of_strategy = self.spec().into_iter().flat_map(|it| it.strategy.hooks());
        let steps = self.steps().filter(|_| !self.skips_hooks);
        of_strategy.chain(steps.into_iter().flat_map(StepsRun::hooks))
    }

    pub fn hook(&self, stage: HookStage) -> Option<&Hook> {
        let found = self.hooks().find(|(other, _)| *other == stage);
        found.map(|(_, hook)| hook)
    }

    /// The steps of the current attempt, once the first has begun.
    pub fn steps(&self) -> Option<&StepsRun> {
        let is_current = self.policy.is_some() && !self.is_reopening();
        self.progress.steps.as_deref().filter(|_| is_current)
    }

    /// Whether its weights are set in a Service or a route, as opposed to being a share of pods.
    pub fn is_routed(&self) -> bool {
        self.steps().is_some_and(|run| run.router != Router::Pods)
    }

    /// What a user has approved of the current attempt. It counts only if that user is an approver of
    /// every step that it would pass.
    pub fn promoted(&self) -> Option<Passes> {
        let counts = |promotion: &Promotion, signature: Option<&Signature>| {
            let ahead = self.steps().into_iter().flat_map(StepsRun::approvers_ahead);
            let mut passed = ahead.filter(|(number, _)| promotion.passes.covers(*number));
            !self.is_reopening()
                && promotion.retries == self.attempt.retries
                && passed.all(|(_, approvers)| signature.is_some_and(|it| approvers.include(it)))
        };
        let signed = self
            .signed_promotion()
            .filter(|it| counts(&it.promotion, Some(&it.signature)));
        let unsigned = self.promotion.filter(|it| counts(it, None));
        signed
            .map(|it| it.promotion)
            .into_iter()
            .chain(unsigned)
            .map(|it| it.passes)
            .max()
    }

    pub fn signed_promotion(&self) -> Option<&SignedPromotion> {
        self.record.as_ref()?.promotion.as_deref()
    }

    /// A promotion takes effect only once it is in the timeline. The next could overwrite it otherwise.
    pub fn recorded_promotion(&self) -> Option<Passes> {
        let is_news = |it: &Arc<Record>| {
            let is_named = it
                .promotion
                .as_ref()
                .is_some_and(|it| !it.signature.by.is_empty());
            is_named && it.promotion != it.ledger.recorded.promotion
        };
        self.promoted()
            .filter(|_| !self.record.as_ref().is_some_and(is_news))
    }

    /// The messages about it that have yet to be delivered.
    pub fn outbox(&self) -> &[Letter] {
        self.record.as_ref().map_or(&[], |it| &it.ledger.outbox)
    }

    /// Whether it has been given weight, and has no available pod to serve that with.
    pub fn is_down(&self) -> bool {
        let has_weight = self.steps().is_some_and(|run| run.weight > 0);
        has_weight && self.replicas > 0 && self.counts.current && self.available() == 0
    }

    /// Whether it is at a manual pause, and no one has approved that.
    pub fn awaits_approval(&self) -> bool {
        let is_unapproved = |run: &StepsRun| {
            run.awaits_approval() && !self.promoted().is_some_and(|it| it.covers(run.number()))
        };
        self.state() == RolloutState::InProgress && self.steps().is_some_and(is_unapproved)
    }

    /// Whether it has waited for approvals before any hook or pod, and the last of them has come.
    pub fn is_approved_to_start(&self) -> bool {
        let is_last_given = |run: &StepsRun| {
            run.awaits_approval() && self.promoted().is_some_and(|it| it.covers(run.steps.len()))
        };
        self.phase == Phase::New
            && self.state() == RolloutState::InProgress
            && self.steps().is_some_and(is_last_given)
    }

    /// Whether it has got no further than the approvals that come before any hook or pod.
    pub fn has_yet_to_start(&self) -> bool {
        self.progress.cursor.is_none() && self.steps().is_some_and(StepsRun::awaits_approval)
    }

    /// Whether its steps have stopped because the workload has 0 replicas.
    pub fn awaits_scale_up(&self) -> bool {
        let has_stopped = self.steps().is_some_and(|run| run.stopped_at.is_some());
        self.state() == RolloutState::InProgress
            && has_stopped
            && self.desired == Some(0)
            && self.promoted() != Some(Passes::AllSteps)
    }

    pub fn trigger_image(&self, container: &str) -> Option<&TriggerImage> {
        self.images.iter().find(|it| it.container == container)
    }

    pub fn attempt_started(&self) -> Time {
        self.attempt.started_at.unwrap_or(self.created)
    }

    /// What started it, such as `workload change`.
    pub fn cause(&self) -> &str {
        self.details.as_ref().map_or("", |details| &details.message)
    }

    /// Whether a user has asked for it, with no change of the spec or of an image.
    pub fn is_manual(&self) -> bool {
        let mut causes = self.details.iter().flat_map(|details| &details.causes);
        causes.any(|cause| cause.kind == Cause::Manual)
    }

    /// The reason of a failure, with the API server's refusal if that was behind it.
    pub fn why_it_failed(&self) -> String {
        match &self.attempt.trouble {
            Some(diagnosis) => format!("{}: {diagnosis}", self.reason),
            None => self.reason.clone(),
        }
    }

    /// Whether a retry of this failed revision would miss an edit of the strategy or its hooks.
    pub fn has_other_strategy_than(&self, spec: &WorkloadSpec) -> bool {
        let differs = |frozen| match self.workload_kind {
            WorkloadKind::Config => frozen != spec.strategy.fingerprint(&spec.template),
            WorkloadKind::Deployment => frozen != spec.strategy.fingerprint_of_kind(),
        };
        // Under a policy the daemon runs the rollout, whatever the strategy says.
        let has_other_executor =
            self.policy.is_none() && spec.strategy.executor_or(self.executor) != self.executor;
        self.failed_strategy.is_some_and(differs) || has_other_executor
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
}

/// The revision that a pod or Job was made for.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum OwnerRevision {
    Revision {
        name: String,
        uid: Uid,
    },
    /// A Deployment's pod, until the adapter has found the revision that has this ReplicaSet.
    ReplicaSet(Uid),
    /// It belongs to no revision.
    Other,
}

impl OwnerRevision {
    pub fn is(&self, revision: &Revision) -> bool {
        matches!(self, OwnerRevision::Revision { uid, .. } if *uid == revision.id.uid)
    }

    /// Whether the owner is another revision with the same name. That has mostly been deleted, and
    /// the garbage collector is about to remove what it owned.
    pub fn preceded(&self, revision: &Revision) -> bool {
        match self {
            OwnerRevision::Revision { name, uid } => {
                *name == revision.id.name && *uid != revision.id.uid
            }
            OwnerRevision::ReplicaSet(_) | OwnerRevision::Other => false,
        }
    }
}
