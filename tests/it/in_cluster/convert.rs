//! `rolloutd convert --live`, with real pods.

use super::own_objects::{listening_on, open};
use super::shop::lingering;
use crate::kit::*;

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_rolling_config_moves_under_load_and_loses_no_request() {
    let shop = open(|app| lingering(listening_on(8080, app)), &[]);
    shop.assert_share("1", 100);
    shop.run("convert --live dc/web");
    assert_eq!(shop.list("pods?labelSelector=deployment").len(), 0);
    shop.assert_share("1", 100);
    shop.stop();
}

/// Each pod holds a lock on the volume until it has stopped, and crashes if another has that.
#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_recreate_config_with_a_volume_never_has_pods_of_both_kinds() {
    let (project, volume) = (super::project(), tempfile::tempdir().unwrap());
    let script = "mkdir /data/lock || exit 9; trap 'sleep 5; rmdir /data/lock; exit 0' TERM; touch /tmp/ready; sleep 9999 & wait";
    let database = super::app(script)
        .recreate(json!({}))
        .pod(json!({"volumes": [{"name": "data", "hostPath": {"path": volume.path()}}]}))
        .container(json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]}));
    project.deploy(&database);
    let history = PodHistory::start(&project);
    project.rolloutd("convert --live dc/web").succeeds();
    assert_eq!(history.most_revisions(), 1);
    let pod = project
        .list("pods?labelSelector=pod-template-hash")
        .remove(0);
    assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
}
