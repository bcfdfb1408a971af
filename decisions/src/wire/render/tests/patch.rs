//! Patches.

use super::*;
use crate::api::{Phase, Progress};
use crate::plan::Change;

#[test]
fn an_edit_names_its_version_and_touches_nothing_but_its_changes() {
    let id = World::first_rollout(json!({})).revision("web-1").id.clone();
    assert_eq!(
        render::edit(&id, &[Change::Phase(Phase::Failed), Change::Replicas(2)]),
        json!({
            "metadata": {
                "uid": id.uid,
                "resourceVersion": id.version,
                "annotations": {keys::PHASE: "Failed"},
            },
            "spec": {"replicas": 2},
        })
    );
}

#[test]
fn an_empty_value_removes_its_annotation() {
    let id = World::first_rollout(json!({})).revision("web-1").id.clone();
    for (change, key) in [
        (Change::Uncancel, keys::CANCELLED),
        (Change::Reason(String::new()), keys::STATUS_REASON),
        (Change::Desired(None), keys::DESIRED_REPLICAS),
        (Change::Paused(false), keys::PAUSED),
        (Change::Progress(Progress::default()), keys::PROGRESS),
    ] {
        assert_eq!(
            render::edit(&id, &[change])["metadata"]["annotations"],
            json!({ key: null })
        );
    }
}

#[test]
fn a_status_names_its_version_and_writes_zeroes_and_an_absent_phase() {
    let config = World::new(json!({})).config();
    let patch = render::status(&config.id, &config.status);
    assert_eq!(
        patch["metadata"],
        json!({"uid": config.id.uid, "resourceVersion": config.id.version})
    );
    assert_eq!(patch["status"].get("phase"), Some(&Value::Null));
    assert_eq!(patch["status"]["availableReplicas"], 0);
}
