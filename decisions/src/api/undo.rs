//! An undo's request to the config controller: the annotation `rolloutd.dev/undo` on a config.

use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    /// The uid of the revision that the undo replaces. Once another is the latest, the request
    /// has been carried out.
    pub of: String,
    /// The number of the revision whose template it brings back.
    pub to: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip_hooks: bool,
}
