//! The state machine's records: the annotations `rolloutd.dev/attempt` and `rolloutd.dev/fence`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::api::{Time, is_default};

/// One try at a rollout. When a user retries a failed rollout, a new attempt replaces this one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Attempt {
    /// How many attempts came before this one.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// Absent on the first attempt, which starts when its revision is created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// When the current phase began. Absent in the phase New.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase_since: Option<Time>,
    /// Set in the same write as the phase Failed. `oc rollout retry` sets the phase back to New
    /// and does not touch this, so a closed attempt in the phase New means a retry.
    #[serde(skip_serializing_if = "is_default")]
    pub closed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// Whether it failed for a cause in the config itself, which a retry would meet again.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(rename = "configAtFault")]
    pub spec_at_fault: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<Replacement>,
    /// Whether the daemon runs it, because its deployer pod could not have rolloutd's image.
    #[serde(skip_serializing_if = "is_default")]
    pub without_pod: bool,
    /// Since when it has been paused while it waits for its deployer pod to start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_at: Option<Time>,
    /// How long earlier pauses took during that wait. The deadline is that much later.
    #[serde(skip_serializing_if = "is_default")]
    pub paused_seconds: u32,
    /// What is holding the rollout up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Diagnosis>,
    /// The [`Diagnosis::kind`] of each cause for which a Warning event has been written.
    #[serde(skip_serializing_if = "is_default")]
    pub reported: Vec<String>,
}

impl Attempt {
    pub fn id(&self) -> AttemptId {
        AttemptId {
            retries: self.retries,
            replacements: self.replacement.as_ref().map_or(0, |latest| latest.number),
        }
    }
}

/// How a rollout ended. It is also the label `reason` of metrics.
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
    /// Only under a policy.
    GateFailed,
    /// It was retried during a freeze.
    RetriedInFreeze,
}

/// The deployer pod that takes over from one that was evicted or deleted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    /// How many deployer pods of this attempt came before it.
    pub number: u32,
    /// How many of those were lost to disruption. Past a limit, the rollout fails.
    pub disruptions: u32,
    pub wanted_at: Time,
    /// Whether the pod has been seen. If it has and is now absent, it is lost too.
    pub created: bool,
}

/// Names a retry of a newer revision. It is written on an older revision only to change that
/// revision's resourceVersion, which makes a rollback that is still on its way fail with a 409.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fence {
    pub revision: u64,
    pub retries: u32,
}

/// What is wrong, and the command that shows more about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    /// Identifies the fault. It is the same for every pod that has the fault, and stays the same
    /// while a container is restarted, so that the fault is reported once.
    pub kind: String,
    pub cause: String,
    #[serde(skip_serializing_if = "is_default")]
    pub advice: String,
}

impl Diagnosis {
    // The kinds that a later decision depends on.
    pub const REFUSED: &str = "refused";
    pub const INVALID: &str = "invalid";
    pub const UNSCHEDULABLE: &str = "unschedulable";

    pub const FOR_LOGS: &str = "for logs run: ";
    pub const FOR_DETAILS: &str = "for details run: ";

    pub fn new(kind: impl Into<String>, cause: impl Into<String>) -> Diagnosis {
        Diagnosis {
            kind: kind.into(),
            cause: cause.into(),
            ..Diagnosis::default()
        }
    }

    pub fn advise(self, advice: String) -> Diagnosis {
        Diagnosis { advice, ..self }
    }

    /// A stored message without the commands that name a pod which has gone since.
    pub fn without_stale_advice(message: &str, exists: impl Fn(&str) -> bool) -> String {
        let parts: Vec<_> = message
            .split("; ")
            .filter(|part| Self::pod_named_by(part).is_none_or(&exists))
            .collect();
        parts.join("; ")
    }

    fn pod_named_by(advice: &str) -> Option<&str> {
        let for_logs = advice.strip_prefix(Self::FOR_LOGS);
        let command = for_logs.or_else(|| advice.strip_prefix(Self::FOR_DETAILS))?;
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["kubectl", "-n", _, "logs", pod, ..] => Some(pod),
            ["kubectl", "-n", _, "describe", "pod", pod] => Some(pod),
            _ => None,
        }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        if !self.advice.is_empty() {
            write!(f, "; {}", self.advice)?;
        }
        Ok(())
    }
}

/// Says which attempt a pod belongs to, and which of that attempt's deployers.
/// It is printed as `retries.replacements`.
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
        const EXPECTED: &str = "expected two numbers, such as 0.1";
        let (retries, replacements) = text.split_once('.').ok_or(EXPECTED)?;
        Ok(AttemptId {
            retries: retries.parse().map_err(|_| EXPECTED)?,
            replacements: replacements.parse().map_err(|_| EXPECTED)?,
        })
    }
}
