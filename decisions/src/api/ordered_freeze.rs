//! The RolloutFreeze, which `rolloutd freeze` and `unfreeze` write.
//!
//! It is in no namespace, so no tenant can lift it, and in no repository, so no GitOps tool reverts it.

use serde::{Deserialize, Serialize};

use super::{Signature, Time};

pub const FREEZE_KIND: &str = "RolloutFreeze";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FreezeOrder {
    /// Without it, the freeze is for every namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub until: Time,
    #[serde(flatten)]
    pub signature: Signature,
    /// With this, the object freezes nothing, and lets one rollout through every freeze.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub let_through: Option<FreezeException>,
}

/// It names the template too, so that nobody can put another change in the rollout's place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FreezeException {
    /// Such as `deployment/web`.
    pub workload: String,
    pub revision: u64,
    /// The template's fingerprint.
    pub template: String,
}

impl FreezeOrder {
    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_ref().is_none_or(|it| it == namespace)
    }

    /// A namespace has no dot in its name, so these never clash.
    pub fn object_name(&self) -> String {
        match (&self.namespace, &self.let_through) {
            (None, _) => "all.namespaces".to_owned(),
            (Some(namespace), None) => namespace.clone(),
            (Some(namespace), Some(it)) => format!("{namespace}.{}", it.workload.replace('/', ".")),
        }
    }
}
