//! The phases of a rollout, as OpenShift names them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a rollout stands. Within an attempt it only moves to a later variant.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
pub enum Phase {
    New,
    Pending,
    Running,
    Complete,
    Failed,
}

impl Phase {
    pub const IN_PROGRESS: [Phase; 3] = [Phase::New, Phase::Pending, Phase::Running];

    pub fn is_in_progress(self) -> bool {
        self < Phase::Complete
    }
}
