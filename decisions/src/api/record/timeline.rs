//! What a RolloutRun keeps for people: the timeline, who may approve, and the messages to be sent.

use serde::{Deserialize, Serialize};

use super::Promotion;
use crate::api::{Approvers, Letter, Signature, Time, is_default};

/// The fields of a RolloutRun's status that the recorder writes, apart from the timeline itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ledger {
    pub change: Provenance,
    /// For each approval that is still ahead and names any. The admission policy goes by these.
    pub approvers: Vec<StepApprovers>,
    /// While the rollout waits for approval, the promotion that would give it. Argo CD's action copies it.
    pub awaits: Option<Promotion>,
    pub recorded: Recorded,
    /// Oldest first. A letter stays here until its receiver has taken it.
    pub outbox: Vec<Letter>,
}

/// What is known of the change that a revision releases. Whoever wrote the workload chose all of it.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Provenance {
    #[serde(skip_serializing_if = "is_default")]
    pub images: Vec<String>,
    /// The field manager that last wrote the template, such as `helm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_cause: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepApprovers {
    pub step: usize,
    #[serde(flatten)]
    pub approvers: Approvers,
}

impl From<(usize, &Approvers)> for StepApprovers {
    fn from((step, approvers): (usize, &Approvers)) -> StepApprovers {
        StepApprovers {
            step,
            approvers: approvers.clone(),
        }
    }
}

/// A RolloutRun's `spec.promote`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignedPromotion {
    #[serde(flatten)]
    pub promotion: Promotion,
    #[serde(flatten)]
    pub signature: Signature,
}

/// How much of the rollout is in the timeline. It is written together with the entries, so none is
/// lost or repeated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Recorded {
    /// It is absent until the first attempt's start is in the timeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<RecordedAttempt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promotion: Option<Box<SignedPromotion>>,
    /// When the workload last became Blocked or Degraded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble_since: Option<Time>,
    /// How many messages have been written. Each has its number in its id.
    #[serde(skip_serializing_if = "is_default")]
    pub messages: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RecordedAttempt {
    pub retries: u32,
    /// How many of the steps that were entered, and of the hooks that have ended.
    pub steps: usize,
    pub hooks: usize,
    /// The number of the last step at which it has waited for approval.
    pub awaited_step: usize,
    pub is_let_through: bool,
    pub has_ended: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelineEntry {
    pub time: Time,
    pub event: Happening,
    pub message: String,
    /// The API server has checked this name. No name in a message has been checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Happening {
    Started,
    Adopted,
    LetThrough,
    Hook,
    Step,
    Gates,
    AwaitingApproval,
    /// A promotion by one of the step's approvers.
    Approved,
    Promoted,
    Requested,
    Complete,
    Failed,
    Cancelled,
    Superseded,
    Blocked,
    Degraded,
    Trial,
    Undelivered,
}
