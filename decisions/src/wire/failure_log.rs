//! The FailureLog, which keeps the last lines of the log that explains a failed rollout.
//!
//! A log may hold anything, so it has a kind of its own, which no account reads unless it was given
//! that right. It is never put in a ConfigMap, an annotation, a status or an event.

use serde::Deserialize;
use serde_json::{Value, json};

use super::render::owner_reference;
use crate::api::{POLICY_API_VERSION, keys, names};
use crate::observed::{OwnerReference, Revision, WorkloadKind};
use crate::plan::ContainerLog;

pub const KIND: &str = "FailureLog";
pub const MAX_LINES: i64 = 50;
const MAX_BYTES: usize = 16 * 1024;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FailureLog {
    metadata: Metadata,
    pub pod: String,
    pub container: String,
    pub log: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Metadata {
    owner_references: Vec<OwnerReference>,
}

impl FailureLog {
    /// One of the same name may be left from an earlier revision of the same name.
    pub fn is_of(&self, revision: &Revision) -> bool {
        let mut owners = self.metadata.owner_references.iter();
        owners.any(|owner| owner.uid == revision.id.uid.0)
    }
}

pub fn name(revision: &Revision) -> String {
    names::failure_log(&revision.id.name, revision.attempt.retries)
}

/// The revision's FailureLog, without the log itself.
pub fn of(revision: &Revision, log: &ContainerLog) -> Value {
    let owners = json!([owner_reference(revision)]);
    let labels = match revision.workload_kind {
        WorkloadKind::Config => json!({keys::CONFIG_NAME: revision.workload}),
        WorkloadKind::Deployment => json!({keys::DEPLOYMENT: names::label(&revision.workload)}),
    };
    object(&name(revision), labels, owners, &log.pod, &log.container)
}

/// It has none of the workload's labels, so that a tool which prunes by label does not take it for
/// its own.
pub fn object(name: &str, labels: Value, owners: Value, pod: &str, container: &str) -> Value {
    json!({
        "apiVersion": POLICY_API_VERSION,
        "kind": KIND,
        "metadata": {"name": name, "labels": labels, "ownerReferences": owners},
        "pod": pod,
        "container": container,
    })
}

/// Adds the end of the log to what [`of`] has built.
pub fn with_log(mut object: Value, log: &[u8]) -> Value {
    let log = String::from_utf8_lossy(log);
    let start = log.ceil_char_boundary(log.len().saturating_sub(MAX_BYTES));
    object["log"] = json!(log[start..]);
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_keeps_its_end_within_the_limit_whatever_its_bytes_are() {
        for filler in ["é".as_bytes(), b"\xff", b"a\n"] {
            let log = [&filler.repeat(MAX_BYTES), &b"the cause"[..]].concat();
            let stored = with_log(json!({}), &log);
            let kept = stored["log"].as_str().unwrap();
            assert!(kept.ends_with("the cause"));
            assert!((MAX_BYTES - 3..=MAX_BYTES).contains(&kept.len()));
        }
    }
}
