//! The releases that a revision runs in place of: the annotation `rolloutd.dev/held-back`.

use serde::{Deserialize, Serialize};

use crate::api::is_default;

/// Only the latest revision's record counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct HeldBack {
    /// The numbers of the revisions whose template and content must not roll out by themselves.
    pub revisions: Vec<u64>,
    /// Whether an undo replaced them. Otherwise they failed, or were cancelled.
    #[serde(skip_serializing_if = "is_default")]
    pub undone: bool,
    /// Whether the config's spec has asked for one of them since. After an undo it does so only
    /// once something, such as Argo CD, has applied the undone template again.
    #[serde(skip_serializing_if = "is_default")]
    pub applied: bool,
}

impl HeldBack {
    /// These revisions are not pruned, so their number is bounded.
    pub const MAX_REVISIONS: usize = 5;
}
