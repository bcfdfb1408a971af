//! The points in a rollout at which a hook can run.

use serde::{Deserialize, Serialize};

/// When in a rollout a hook runs.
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
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum HookStage {
    Pre,
    Mid,
    Post,
}

impl HookStage {
    pub const ALL: [HookStage; 3] = [HookStage::Pre, HookStage::Mid, HookStage::Post];
}
