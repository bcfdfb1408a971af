//! Where a policy's messages go, and what one says. Doc comments on [`Receiver`] are what
//! `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Time, is_default};

pub const MAX_RECEIVERS: usize = 5;

/// A chat channel or a webhook that is told about rollouts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receiver {
    /// A Secret whose key `url` has the webhook's address. It is in the policy's namespace, or for a
    /// ClusterRolloutPolicy in the daemon's.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub secret: String,
    /// slack, teams or cloudevents. The last is signed if the Secret also has the key `key`.
    pub format: MessageFormat,
    /// Any of Started, AwaitingApproval, Blocked, Complete, Failed, Cancelled and Degraded. Defaults to
    /// those that need a person: AwaitingApproval, Blocked, Failed and Degraded.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 7))]
    pub events: Vec<Topic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MessageFormat {
    Slack,
    Teams,
    CloudEvents,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
pub enum Topic {
    Started,
    AwaitingApproval,
    Blocked,
    Complete,
    Failed,
    Cancelled,
    Degraded,
    // `rolloutd notify` sends this to every receiver, so no policy names it.
    #[schemars(skip)]
    Trial,
}

impl Receiver {
    pub fn wants(&self, topic: Topic) -> bool {
        use Topic::*;
        match topic {
            Trial => true,
            _ if self.events.is_empty() => {
                matches!(topic, AwaitingApproval | Blocked | Failed | Degraded)
            }
            _ => self.events.contains(&topic),
        }
    }
}

/// Tells a receiver from the others of a workload.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub secret: String,
    pub format: MessageFormat,
    /// Whether a ClusterRolloutPolicy names it, so that the Secret is in the daemon's namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_of_cluster: bool,
}

/// What a receiver is told. It is also the `data` of a CloudEvent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// It is the same each time that the message is sent.
    pub id: String,
    pub time: Time,
    pub event: Topic,
    pub namespace: String,
    /// Such as `deployment/web`.
    pub workload: String,
    pub revision: Option<u64>,
    pub images: Vec<String>,
    pub text: String,
    /// The command to run next.
    pub command: String,
}

/// A message on its way to one receiver.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Letter {
    pub to: Address,
    pub message: Message,
    /// Why the last try to deliver it has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}
