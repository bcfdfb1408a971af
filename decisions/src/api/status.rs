//! The status of a DeploymentConfig. Doc comments on its types are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Phase, Reference, Time, TrackedStatus, WorkloadState, is_default};

/// What rolloutd last observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    /// The number of the newest revision. Raising it by one starts a manual rollout.
    pub latest_version: u64,
    /// The generation of the spec that the conditions describe.
    pub observed_generation: i64,
    /// How the config stands: Healthy, Progressing, Paused, Blocked, Failed, Cancelled or Degraded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<WorkloadState>,
    /// When the state last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_since: Option<Time>,
    /// Why the config is in that state.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    /// While it is Degraded, a short name for the cause, such as exit/CONTAINER/CODE.
    #[serde(skip_serializing_if = "is_default")]
    pub fault: String,
    /// The API server's warnings about the newest revision's template, such as an unknown field.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
    /// The number of a revision that a manual rollout has asked for without its hooks, until that
    /// revision exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_hooks_of: Option<u64>,
    /// The revisions that have followed one another with no edit between them. A long run of them is
    /// taken for a loop, and is slowed down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streak: Option<Streak>,
    /// Present while the spec has a template that failed, was cancelled or was undone. Only a
    /// manual rollout or a retry lets it out again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_template: Option<Box<RefusedTemplate>>,
    /// When the daemon saw the change for which a revision is due. That revision waits a moment, in
    /// case its policy, or a workload that it comes after, is changed too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_since: Option<Time>,
    /// Present if the config has a RolloutPolicy, or its newest rollout is still going by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Box<PolicyStatus>>,
    /// Present if the policy tracks ConfigMaps or Secrets, or did when the newest revision was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracked: Option<Box<TrackedStatus>>,
    /// The phase of the newest revision's rollout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    /// The label selector of the pods, for autoscalers. While a policy runs more pods than
    /// replicas, it names one revision.
    #[serde(skip_serializing_if = "is_default")]
    pub selector: String,
    /// Pods of all revisions.
    pub replicas: u32,
    /// Pods of the newest revision.
    pub updated_replicas: u32,
    /// Pods that are ready.
    pub ready_replicas: u32,
    /// Pods that have been ready for minReadySeconds.
    pub available_replicas: u32,
    /// Pods that are wanted and not available.
    pub unavailable_replicas: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
    /// What each image trigger has resolved. These images go into revisions, and never into the
    /// spec.
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<TriggeredImage>,
    /// Available says whether the application serves, and Progressing how the newest rollout is
    /// going. Ready, Reconciling and Stalled give the state to tools that wait, such as Helm.
    #[serde(skip_serializing_if = "is_default")]
    pub conditions: Vec<Condition>,
}

impl Status {
    /// The state, if it describes this generation of the spec.
    pub fn state_at(&self, generation: i64) -> Option<WorkloadState> {
        self.state
            .filter(|_| self.observed_generation == generation)
    }

    /// The generation of the spec that tools which wait are told is ready, if there is one.
    pub fn ready_generation(&self) -> Option<i64> {
        self.is_true(ConditionKind::Ready)
            .then_some(self.observed_generation)
    }

    pub fn is_true(&self, kind: ConditionKind) -> bool {
        self.condition(kind)
            .is_some_and(|condition| condition.status == ConditionStatus::True)
    }

    /// Why the next revision is held back, if it stays so until a user acts or a freeze ends.
    pub fn held_back(&self) -> Option<Reason> {
        let reason = self.condition(ConditionKind::Progressing)?.reason()?;
        let needs_user = match reason {
            Reason::DeploymentConfigPaused
            | Reason::AwaitingManualRollout
            | Reason::PolicyNotReady
            | Reason::Freeze
            | Reason::OrderBlocked
            | Reason::ReplicationControllerCreateError => true,
            // A tag that is being resolved delivers its image without anyone's help.
            Reason::AwaitingImage => self.moving_tag().is_none(),
            _ => false,
        };
        needs_user.then_some(reason)
    }

    pub fn awaits_turn(&self) -> bool {
        let reason = self
            .condition(ConditionKind::Progressing)
            .and_then(Condition::reason);
        matches!(
            reason,
            Some(Reason::Freeze | Reason::AwaitingOrder | Reason::OrderBlocked)
        )
    }

    pub fn awaits_restore(&self) -> bool {
        let progressing = self.condition(ConditionKind::Progressing);
        progressing.and_then(Condition::reason) == Some(Reason::AwaitingRestore)
    }

    /// The ImageTriggers condition, while it says that a trigger's tag is about to change.
    pub fn moving_tag(&self) -> Option<&Condition> {
        self.condition(ConditionKind::ImageTriggers)
            .filter(|condition| condition.status == ConditionStatus::Unknown)
    }

    /// Why the config's policy cannot be used, if it cannot.
    pub fn policy_fault(&self) -> Option<&str> {
        self.why_false(ConditionKind::PolicyReady)
    }

    /// Which copy of a tracked ConfigMap is lost, if one is.
    pub fn lost_copy(&self) -> Option<&str> {
        self.why_false(ConditionKind::CopiesIntact)
    }

    pub fn why_no_retry(&self) -> Option<&str> {
        self.why_false(ConditionKind::Retryable)
    }

    fn why_false(&self, kind: ConditionKind) -> Option<&str> {
        let condition = self.condition(kind)?;
        (condition.status == ConditionStatus::False).then_some(&condition.message)
    }

    /// What there is to know about a policy that can be used.
    pub fn policy_remark(&self) -> Option<&String> {
        let ready = self.condition(ConditionKind::PolicyReady)?;
        Some(&ready.message).filter(|it| !it.is_empty() && ready.status == ConditionStatus::True)
    }

    pub fn bypasses(&self) -> &[String] {
        self.policy.as_ref().map_or(&[], |policy| &policy.bypasses)
    }

    pub fn condition(&self, kind: ConditionKind) -> Option<&Condition> {
        self.conditions
            .iter()
            .find(|condition| condition.kind == kind.as_ref())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PolicyStatus {
    /// The name of the policy.
    pub name: String,
    /// During a rollout, the number of its current step, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u32>,
    /// During a rollout, how many steps it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u32>,
    /// During a rollout, the percentage of the traffic that is meant for the new revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<u32>,
    /// The user's own Services and routes whose requests ignore the weights.
    #[serde(skip_serializing_if = "is_default")]
    pub bypasses: Vec<String>,
    /// The generation of the policy for which those were last looked for.
    #[serde(skip_serializing_if = "is_default")]
    pub observed_generation: i64,
    /// Present while the policy is not ready, for a cause that normally passes by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<PolicyWait>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyWait {
    /// What has yet to be created, or to answer.
    #[serde(rename = "for")]
    pub what: Prerequisite,
    pub since: Time,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
pub enum Prerequisite {
    Policy,
    TrackedObject,
    Service,
    Route,
    Gateway,
    RouteChange,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RefusedTemplate {
    /// The number of the revision that had it.
    pub revision: u64,
    /// The number of the newest revision since then.
    pub latest_version: u64,
    /// Identifies the template, in case that revision is deleted.
    pub hash: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Streak {
    /// The number of the first of them.
    pub first: u64,
    /// The number of the last.
    pub last: u64,
    /// When the last was created.
    pub last_created: Time,
    /// The config's generation. A new one ends the streak, unless it changes replicas.
    pub generation: i64,
    /// The config's replicas at that generation.
    pub replicas: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TriggeredImage {
    pub container: String,
    /// Empty if the container's trigger has been removed, and it keeps the image that it had.
    pub tag: String,
    /// What the tag points to. Absent while it has no image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag_image: Option<String>,
    /// What the container gets in place of the image in the spec. Absent if it gets none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// Whether the container has no image to run, and no registry is being asked for one. A manual
    /// rollout is then refused.
    #[serde(skip_serializing_if = "is_default")]
    pub missing: bool,
    /// What is awaited, if anything.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
}

/// What started the newest revision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Details {
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    #[serde(
        skip_serializing_if = "is_default",
        deserialize_with = "super::null_as_default"
    )]
    pub causes: Vec<CauseEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CauseEntry {
    #[serde(rename = "type")]
    pub kind: Cause,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_trigger: Option<ImageTrigger>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImageTrigger {
    pub from: Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
pub enum Cause {
    #[strum(to_string = "config change")]
    ConfigChange,
    #[strum(to_string = "image change")]
    ImageChange,
    #[strum(to_string = "manual change")]
    Manual,
}

impl From<Cause> for Details {
    fn from(cause: Cause) -> Self {
        Details {
            message: cause.to_string(),
            causes: vec![CauseEntry {
                kind: cause,
                image_trigger: None,
            }],
        }
    }
}

// Type and reason are strings on the wire, because other controllers may add conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: ConditionStatus,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update_time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
}

impl Condition {
    pub fn reason(&self) -> Option<Reason> {
        self.reason.parse().ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::EnumString)]
pub enum ConditionKind {
    Available,
    Progressing,
    /// Whether the containers have their tags' images. It is Unknown while a tag is about to
    /// change.
    ImageTriggers,
    /// Whether the config's policy can be used, and its Services and route are in place.
    PolicyReady,
    /// Whether the revisions that run have their copies of tracked ConfigMaps.
    CopiesIntact,
    /// Present, and False, while a notification cannot be delivered.
    Notified,
    /// Present, and False, while a freeze keeps a failed rollout from being retried.
    Retryable,
    // Helm, Flux and other tools that use the kstatus library act on these three.
    Ready,
    Reconciling,
    Stalled,
}

/// The reasons of conditions. `oc rollout status` and Argo CD act on OpenShift's spellings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::Display, strum::EnumString)]
pub enum Reason {
    NewReplicationControllerCreated,
    ReplicationControllerCreateError,
    ReplicationControllerUpdated,
    NewReplicationControllerAvailable,
    ProgressDeadlineExceeded,
    RolloutCancelled,
    DeploymentConfigPaused,
    AwaitingImage,
    AwaitingCancellation,
    AwaitingManualRollout,
    AwaitingRestore,
    TagMoving,
    /// The policy, or an object that it needs, has a fault that a user has to mend.
    PolicyNotReady,
    /// The daemon is making Services or a route, or is waiting for traffic to drain.
    AwaitingTraffic,
    /// A change of tracked content, or of the config, may be the first of several.
    AwaitingChanges,
    Freeze,
    AwaitingOrder,
    OrderBlocked,
}
