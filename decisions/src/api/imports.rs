//! The annotation `rolloutd.dev/imported`, which lets a stream's tags outlast the loss of its status.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By tag. A backup keeps an object's annotations, and as a rule drops its status.
pub type Imports = BTreeMap<String, Import>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    /// As [`super::TagStatus::observed_source`].
    pub source: String,
    pub image: String,
}
