//! A namespace that comes back from a backup, without statuses or owners.

use std::time::Duration;

use testbed::Registry;

use crate::imports::{PASSWORD, log_in};
use crate::kit::*;

const VELEROS_ORDER: [&str; 4] = ["pods", "dc", "is", "rc"];
const REVERSE_ORDER: [&str; 4] = ["rc", "is", "dc", "pods"];

/// The objects as Velero would create them. It leaves out the pods that have ended.
pub fn back_up(project: &Project, collection: &str) -> Vec<Value> {
    let mut objects = project.list(collection);
    objects.retain(|object| object["status"]["phase"] != "Succeeded");
    for object in &mut objects {
        let old = object["metadata"].take();
        object["metadata"] = json!({"name": old["name"], "labels": old["labels"], "annotations": old["annotations"]});
        object["metadata"]["labels"]["velero.io/restore-name"] = json!("monday");
        json_patch::merge(object, &json!({"status": null, "spec": {"nodeName": null}}));
    }
    objects
}

fn restores_without_a_rollout(order: [&str; 4], between_kinds: Duration) {
    let project = Project::without_daemon();
    let registry = Registry::start("builder", PASSWORD).unwrap();
    let host = registry.host();
    log_in(&project, &registry, PASSWORD);
    let start_daemon = || project.start_daemon_with(&["--plain-http-registry", &host]);
    let daemon = start_daemon();
    project.apply(
        &config("web")
            .triggered()
            .rolling(json!({"pre": hook("Abort", &["true"])})),
    );
    for version in ["1", "2"] {
        registry.push("app", "stable", version).unwrap();
        project
            .rolloutd(&format!("tag {host}/app:stable app --wait"))
            .succeeds();
    }
    let image = project.completes("web-2").image().to_owned();
    project.await_that("is/app", "to record its import", |stream| {
        stream.record("rolloutd.dev/imported")["latest"]["image"] == *image
    });
    wait_until("the old pods to go", || project.pods_of("web-1").is_empty());
    let backup = order.map(|collection| (collection, back_up(&project, collection)));

    daemon.stop();
    project.kubectl("delete dc,is --all").succeeds();
    wait_until("everything to go", || {
        order.iter().all(|it| project.list(it).is_empty())
    });
    registry.push("app", "stable", "3").unwrap();
    let _daemon = start_daemon();
    let (pods, revisions) = (PodHistory::start(&project), project.record("rc"));
    for (collection, objects) in backup {
        for object in objects {
            project.post(collection, object);
        }
        match collection {
            "dc" => drop(project.await_that("dc/web", "to be observed", |dc| {
                dc["status"]["state"].is_string()
            })),
            "is" => drop(project.await_that("is/app", "to be resolved", |it| {
                it["status"]["tags"][0]["items"][0].is_object()
            })),
            _ => {}
        }
        std::thread::sleep(between_kinds);
    }

    assert_eq!(
        project.await_state("web", "Healthy")["status"]["latestVersion"],
        2
    );
    project.await_size("web-2", 1);
    assert_eq!(
        project
            .get("is/app")
            .text("/status/tags/0/items/0/dockerImageReference"),
        image
    );
    for name in ["web-1-hook-pre", "web-2-hook-pre", "web-3-hook-pre"] {
        assert_eq!(pods.runs_of(name), 0, "{name}");
    }
    let changes = revisions.changes();
    assert!(!changes.is_empty());
    for revision in changes.iter().map(|change| &change.object) {
        assert_eq!(revision.phase(), "Complete");
        assert_eq!(
            revision["spec"]["replicas"],
            u32::from(revision.name() == "web-2")
        );
    }

    project
        .rolloutd(&format!("tag {host}/app:stable app --wait"))
        .succeeds();
    assert_ne!(project.completes("web-3").image(), image);
}

#[test]
fn in_veleros_order_nothing_rolls_out() {
    restores_without_a_rollout(VELEROS_ORDER, Duration::ZERO);
}

#[test]
fn in_the_reverse_order_nothing_rolls_out() {
    restores_without_a_rollout(REVERSE_ORDER, Duration::ZERO);
}

#[test]
#[ignore = "takes minutes: run by `make soak`"]
fn slowly_in_veleros_order() {
    restores_without_a_rollout(VELEROS_ORDER, Duration::from_secs(60));
}

#[test]
#[ignore = "takes minutes: run by `make soak`"]
fn slowly_in_the_reverse_order() {
    restores_without_a_rollout(REVERSE_ORDER, Duration::from_secs(60));
}
