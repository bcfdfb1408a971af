//! What rolloutd records on a revision, so that any process can carry its rollout on.
//!
//! The records are stored as JSON in annotations, and later releases have to read them: add
//! fields, with defaults, and never rename one.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{HookStage, Time, is_default};

/// The rollout controller's record of one try at a rollout. A user's retry opens the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    /// How many attempts came before this one.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// Absent on the first attempt, which starts when its revision is created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// When the current phase began, once that is later than the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase_since: Option<Time>,
    /// Set together with Failed. `oc rollout retry` leaves it, which is how a retry is recognised.
    #[serde(skip_serializing_if = "is_default")]
    pub closed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<Replacement>,
    /// What is holding the rollout up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Diagnosis>,
    /// The kinds of trouble that have had their event.
    #[serde(skip_serializing_if = "is_default")]
    pub reported: Vec<String>,
}

impl Attempt {
    pub fn id(&self) -> AttemptId {
        AttemptId {
            retries: self.retries,
            replacements: self.replacement.map_or(0, |latest| latest.number),
        }
    }
}

/// How a rollout ended: a closed set, fit to be a metric's label.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Complete,
    Cancelled,
    Superseded,
    DeployerNotCreated,
    DeployerNotStarted,
    DeployerLost,
    DeployerFailed,
    NoProgress,
    HookFailed,
    UnrelatedPod,
    Unreadable,
}

/// The deployer pod that takes over from a lost one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub number: u32,
    /// How many of the attempt's deployers were lost to disruption, which is limited.
    pub disruptions: u32,
    pub wanted_at: Time,
    /// Whether the pod has been seen, so that its absence means that it is lost too.
    pub created: bool,
}

/// Names a retry. It is written on the last Complete revision, only to change that one's version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fence {
    pub revision: u64,
    pub retries: u32,
}

/// A cause, and the command that shows more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    /// The same for every pod with this fault, and at every stage of its back-off.
    pub kind: String,
    pub cause: String,
    #[serde(skip_serializing_if = "is_default")]
    pub advice: String,
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        if self.advice.is_empty() {
            Ok(())
        } else {
            write!(f, "; {}", self.advice)
        }
    }
}

/// Which attempt, and which of its deployers, a pod belongs to. Printed as `retries.replacements`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId {
    pub retries: u32,
    pub replacements: u32,
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.retries, self.replacements)
    }
}

impl FromStr for AttemptId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('.')
            .and_then(|(left, right)| left.parse().ok().zip(right.parse().ok()));
        let (retries, replacements) = numbers.ok_or("expected two numbers, such as 0.1")?;
        Ok(AttemptId {
            retries,
            replacements,
        })
    }
}

/// The built-in deployer's record of the current attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Progress {
    /// When the rollout last got further than ever before. The timeout counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<HighWater>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_at: Option<Time>,
    /// When it last scaled, if there is an update period to wait out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stepped_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: BTreeMap<HookStage, HookRun>,
}

/// How far a rollout has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HighWater {
    pub size: u32,
    pub available: u32,
    /// A measure of what is left of older revisions.
    pub old: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HookRun {
    pub started_at: Time,
    /// The deployer process that recorded the start. No other may create the pod.
    pub started_by: String,
    /// Why the API server will not create the pod, while that lasts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<HookOutcome>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HookOutcome {
    pub at: Time,
    /// Absent if the hook succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}
