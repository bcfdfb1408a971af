//! The RolloutRun, which is the record of one rollout of a Deployment. A config's revision has its
//! records in annotations, so its RolloutRun has only the timeline and the [`super::Ledger`].
//!
//! It has no `status` subresource. So it is created whole in one write, and a backup restores its
//! records. An admission policy keeps everyone but the daemon from writing the status.

use serde::{Deserialize, Serialize};

use super::{
    Attempt, Details, Fence, HeldBack, Note, Phase, Progress, SignedPromotion, Strategy, Tracked,
    Trial, is_default,
};

pub const RUN_KIND: &str = "RolloutRun";

/// What users ask of the rollout.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunSpec {
    pub cancel: bool,
    pub promote: Option<SignedPromotion>,
    /// The daemon moves each into the timeline.
    pub notes: Vec<Note>,
    pub retry: Option<Retry>,
    pub try_gates: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    /// The [`Attempt::retries`] of the attempt that has failed. So one request makes one attempt.
    pub retries: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip_hooks: bool,
}

/// What the daemon records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunStatus {
    pub phase: Phase,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    /// Whether it has been stopped to make way for a newer rollout.
    #[serde(default, skip_serializing_if = "is_default")]
    pub superseded: bool,
    pub cause: Details,
    /// The Deployment's annotation `kubernetes.io/change-cause` when the rollout began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_cause: Option<String>,
    /// The policy whose steps it goes by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo_to: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip_hooks: bool,
    /// The label `pod-template-hash` of its ReplicaSet.
    pub pod_template_hash: String,
    pub size: RunSize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub desired: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: Attempt,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Progress,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fence: Fence,
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_back: HeldBack,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate_trial: Option<Trial>,
    /// The tracked objects, as they were when the rollout began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tracked: Tracked,
    pub release: RunRelease,
}

/// The size that the rollout has last asked its ReplicaSet to have.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct RunSize {
    pub replicas: u32,
    /// It is new with each request. The ReplicaSet gets it as a label in the write that resizes it,
    /// so the two are equal once the request has been carried out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<String>,
}

/// The Deployment as it was when the rollout began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRelease {
    pub replicas: u32,
    pub min_ready_seconds: u32,
    /// The Deployment's strategy in the form of a config's, with the policy's hooks in it.
    pub strategy: Strategy,
    pub template: serde_json::Value,
}
