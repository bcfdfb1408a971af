//! The view of a RolloutPolicy.

use super::Identity;
use crate::api::PolicySpec;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub id: Identity,
    pub generation: i64,
    /// `Err` says why it cannot be used.
    pub spec: Result<PolicySpec, String>,
    /// What is wrong with one of its freezes.
    pub freeze_fault: Option<String>,
}
