//! Who has asked something of a rollout, and who may approve one.
//!
//! An admission policy compares each name and group that is written here with the caller's own.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::text;

pub const APPROVERS_ARE_NAMED: &str = "approvers needs at least one of users and groups";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Signature {
    /// The user's name, as the API server knows it.
    pub by: String,
    /// Those of the user's groups that make them an approver.
    #[serde(skip_serializing_if = "is_default")]
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: String,
}

/// Who may let the rollout go on. Any one of them is enough. Without this, anyone with `edit` may.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Approvers {
    /// Names as `kubectl auth whoami` prints them.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 20), inner(length(min = 1, max = 253)))]
    pub users: Vec<String>,
    /// Groups as `kubectl auth whoami` prints them.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 20), inner(length(min = 1, max = 253)))]
    pub groups: Vec<String>,
}

impl Approvers {
    pub fn include(&self, signature: &Signature) -> bool {
        self.users.contains(&signature.by)
            || self.groups.iter().any(|it| signature.groups.contains(it))
    }
}

/// Such as `alice or the group release-managers`.
impl fmt::Display for Approvers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = self.groups.iter().map(|name| format!("the group {name}"));
        let all = Vec::from_iter(self.users.iter().cloned().chain(groups));
        f.write_str(&text::quote(&all.join(" or ")))
    }
}

/// A user's account of a request that they have made by another write.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Note {
    pub asked: NotedRequest,
    #[serde(flatten)]
    pub signature: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NotedRequest {
    Cancel,
    Retry,
    Undo,
    Latest,
    /// This one is the request itself.
    TrialMessage,
}
