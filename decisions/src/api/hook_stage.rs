//! The points in a rollout at which a hook can run.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// When in a rollout a hook runs. The variants are in that order.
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
    strum::IntoStaticStr,
)]
#[serde(try_from = "String", into = "String")]
#[strum(serialize_all = "lowercase")]
pub enum HookStage {
    Pre,
    Mid,
    /// The step of a policy with this number, from 1.
    Step(u8),
    Post,
}

impl HookStage {
    /// Those that a strategy can have.
    pub const ALL: [HookStage; 3] = [HookStage::Pre, HookStage::Mid, HookStage::Post];
}

impl fmt::Display for HookStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            HookStage::Step(number) => write!(f, "step-{number}"),
            named => f.write_str(named.into()),
        }
    }
}

impl FromStr for HookStage {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_prefix("step-").and_then(|it| it.parse().ok());
        let mut candidates = HookStage::ALL
            .into_iter()
            .chain(number.map(HookStage::Step));
        candidates
            .find(|stage| stage.to_string() == text)
            .ok_or("expected pre, mid, post or step-NUMBER")
    }
}

impl TryFrom<String> for HookStage {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<HookStage> for String {
    fn from(stage: HookStage) -> String {
        stage.to_string()
    }
}
