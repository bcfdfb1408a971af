//! The ConfigMap that keeps the last lines of the log that explains a failed rollout.
//!
//! A log may hold anything, so it is never put in an annotation, a status or an event. The role
//! `view` reads a ConfigMap just as it reads a pod's log.

use serde::Deserialize;
use serde_json::{Value, json};

use super::render::owner_reference;
use crate::api::{keys, names};
use crate::plan::{ContainerLog, OwnerReference, Revision};

pub const MAX_LINES: i64 = 50;
const MAX_BYTES: usize = 16 * 1024;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FailureLog {
    pub pod: String,
    pub container: String,
    pub log: String,
}

#[derive(Deserialize)]
pub struct ConfigMap {
    metadata: Metadata,
    data: Option<FailureLog>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Metadata {
    owner_references: Vec<OwnerReference>,
}

impl ConfigMap {
    /// `None` for a ConfigMap that only happens to have the name.
    pub fn log_of(self, revision: &Revision) -> Option<FailureLog> {
        let mut owners = self.metadata.owner_references.iter();
        let is_ours = owners.any(|owner| owner.uid == revision.id.uid.0);
        self.data.filter(|_| is_ours)
    }
}

pub fn name(revision: &Revision) -> String {
    names::failure_log(&revision.id.name, revision.attempt.retries)
}

/// The ConfigMap without the log itself. It has none of the config's labels, so that a tool which
/// prunes by label does not take it for its own.
pub fn config_map(revision: &Revision, log: &ContainerLog) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": name(revision),
            "labels": {keys::CONFIG_NAME: revision.config},
            "ownerReferences": [owner_reference(revision)],
        },
        "data": {"pod": log.pod, "container": log.container},
    })
}

/// Adds the end of the log to what [`config_map`] has built.
pub fn with_log(mut config_map: Value, log: &[u8]) -> Value {
    let log = String::from_utf8_lossy(log);
    let start = log.ceil_char_boundary(log.len().saturating_sub(MAX_BYTES));
    config_map["data"]["log"] = json!(log[start..]);
    config_map
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_keeps_its_end_within_the_limit_whatever_its_bytes_are() {
        for filler in ["é".as_bytes(), b"\xff", b"a\n"] {
            let log = [&filler.repeat(MAX_BYTES), &b"the cause"[..]].concat();
            let stored = with_log(json!({}), &log);
            let kept = stored["data"]["log"].as_str().unwrap();
            assert!(kept.ends_with("the cause"));
            assert!((MAX_BYTES - 3..=MAX_BYTES).contains(&kept.len()));
        }
    }
}
