//! The one word that says how a workload stands.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// The variants are in order from worst to best.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::EnumIter,
)]
pub enum WorkloadState {
    /// The latest revision is Complete, but too few of its pods are available, for a known cause.
    Degraded,
    Failed,
    /// A change cannot roll out.
    Blocked,
    Cancelled,
    /// It waits by design, for a person or for the end of a freeze.
    Paused,
    /// A rollout is running, or pods are starting.
    Progressing,
    /// The revision that the spec asks for is Complete, and is available or scaled to 0.
    Healthy,
}

impl WorkloadState {
    /// Whether the config is not as its spec asks, and is not meant to be that way.
    pub fn is_problem(self) -> bool {
        self <= WorkloadState::Cancelled
    }
}

impl JsonSchema for WorkloadState {
    fn schema_name() -> Cow<'static, str> {
        "WorkloadState".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}
