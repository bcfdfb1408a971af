//! The copy of a tracked ConfigMap, and the pods that use it.

use serde_json::{Value, json};

use super::patch::guarded;
use crate::api::{self, ContentKind, Tracked, for_each_reference, keys};
use crate::observed::{Config, Identity, Kind};

/// A copy without its content. It has none of the source's labels or annotations, by which Helm or
/// Argo CD would take it for their own, and prune it.
pub fn copy(config: &Config, source: &str, name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": name,
            "labels": {keys::COPY_FOR: config.id.name},
            "annotations": {keys::COPY_OF: source},
            "ownerReferences": [owner(&config.id)],
        },
        "immutable": true,
    })
}

pub fn set_owners(object: &Identity, owners: &[Identity]) -> Value {
    let owners: Vec<_> = owners.iter().map(owner).collect();
    guarded(object, json!({"metadata": {"ownerReferences": owners}}))
}

fn owner(id: &Identity) -> Value {
    let (api_version, kind) = match id.kind {
        Kind::Config => (api::API_VERSION, api::KIND),
        _ => ("v1", "ReplicationController"),
    };
    json!({"apiVersion": api_version, "kind": kind, "name": id.name, "uid": id.uid})
}

/// Has a pod's spec refer to the copies, in place of the user's ConfigMaps.
pub(super) fn use_copies(pod: &mut Value, tracked: &Tracked) {
    if tracked.config_maps.is_empty() {
        return;
    }
    for_each_reference(pod, |kind, name, _| {
        if let (ContentKind::ConfigMap, Some(entry)) = (kind, tracked.config_maps.get(name)) {
            name.clone_from(&entry.copy);
        }
    });
}
