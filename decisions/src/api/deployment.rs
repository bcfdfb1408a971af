//! What rolloutd keeps on a Deployment: its conditions, and a user's request.

use serde::{Deserialize, Serialize};

use super::{Condition, Time, is_default};

/// What `rolloutd latest` or `undo` asks for: the annotation `rolloutd.dev/request` on a Deployment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutRequest {
    /// The uid of the latest run at the time. Once another is the latest, the request is spent, even
    /// if `kubectl rollout undo` brings the annotation back.
    pub after: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo_to: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip_hooks: bool,
}

/// A Deployment's status, as far as rolloutd reads or writes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DeploymentStatus {
    pub observed_generation: i64,
    pub replicas: u32,
    pub updated_replicas: u32,
    pub ready_replicas: u32,
    pub available_replicas: u32,
    pub unavailable_replicas: u32,
    pub conditions: Vec<Condition>,
}

/// The conditions of a Deployment. Its status has no other room, so each reason is a typed value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::EnumString)]
pub enum DeploymentCondition {
    // These three are Kubernetes' own.
    Available,
    Progressing,
    ReplicaFailure,
    /// Whether rolloutd guards the Deployment. The reason is its state.
    Guarded,
    /// While it is there, Kubernetes may not write the status. The reason names the generation of
    /// the spec that the status is about, because `observedGeneration` may be held back.
    StatusFenced,
    /// Why nothing moves. The reason is the kind of hold.
    ReleaseHeld,
    /// Present while the policy cannot be used. The reason is what is awaited, if anything is.
    PolicyReady,
    /// Present while the application is down. The reason is the kind of fault.
    Degraded,
    /// Present, and False, while a notification cannot be delivered.
    Notified,
    /// Present, and False, while a freeze keeps a failed rollout from being retried.
    Retryable,
}

impl DeploymentCondition {
    pub fn is_ours(kind: &str) -> bool {
        use DeploymentCondition::*;
        let known = kind.parse::<DeploymentCondition>();
        known.is_ok_and(|it| !matches!(it, Available | Progressing | ReplicaFailure))
    }
}

const GENERATION: &str = "Generation";

impl DeploymentStatus {
    /// The reason of `Progressing` once a rollout has ended well.
    pub const ROLLED_OUT: &str = "NewReplicaSetAvailable";
    /// The reason of `Progressing` once a rollout has failed.
    pub const FAILED: &str = "ProgressDeadlineExceeded";

    pub fn condition(&self, kind: DeploymentCondition) -> Option<&Condition> {
        self.conditions.iter().find(|it| it.kind == kind.as_ref())
    }

    /// The condition's reason as a value, and since when it has had that reason.
    pub fn reason<T: std::str::FromStr>(&self, kind: DeploymentCondition) -> Option<(T, Time)> {
        let condition = self.condition(kind)?;
        Some((
            condition.reason.parse().ok()?,
            condition.last_transition_time?,
        ))
    }

    /// The reason of [`DeploymentCondition::StatusFenced`].
    pub fn reason_for(generation: i64) -> String {
        format!("{GENERATION}{generation}")
    }

    /// When the daemon first wrote the status for this generation of the spec, if it has.
    pub fn fenced_at(&self, generation: i64) -> Option<Time> {
        let (reason, since) = self.reason::<String>(DeploymentCondition::StatusFenced)?;
        (reason == DeploymentStatus::reason_for(generation)).then_some(since)
    }

    pub fn has_our_conditions(&self) -> bool {
        let mut conditions = self.conditions.iter();
        conditions.any(|it| DeploymentCondition::is_ours(&it.kind))
    }
}
