//! The views of a policy of either kind, and of what else binds every workload in a namespace.

use super::{Identity, Kind};
use crate::api::{CLUSTER_POLICY_KIND, FreezeOrder, POLICY_KIND, PolicySpec, Receiver};

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub id: Identity,
    pub generation: i64,
    /// `Err` says why it cannot be used.
    pub spec: Result<PolicySpec, String>,
    /// What is wrong with one of its freezes.
    pub freeze_fault: Option<String>,
    /// Only a ClusterRolloutPolicy can be.
    pub is_enforced: bool,
    /// They are known even if it cannot be used, which is when they most need to be told.
    pub receivers: Vec<Receiver>,
}

impl Policy {
    pub fn kind_name(&self) -> &'static str {
        match self.id.kind {
            Kind::ClusterPolicy => CLUSTER_POLICY_KIND,
            _ => POLICY_KIND,
        }
    }
}

/// A namespace whose label names a ClusterRolloutPolicy.
#[derive(Clone, Debug, PartialEq)]
pub struct Namespace {
    pub id: Identity,
    pub policy: String,
}

/// A RolloutFreeze.
#[derive(Clone, Debug, PartialEq)]
pub struct OrderedFreeze {
    pub id: Identity,
    pub order: FreezeOrder,
}
