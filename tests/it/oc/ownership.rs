//! Field ownership, which server-side apply and Argo CD read from `metadata.managedFields`.

use std::collections::BTreeSet;

use super::{idle, project, stored};
use crate::kit::*;

const ENTRIES: &str = "/metadata/managedFields";

#[track_caller]
fn assert_names_only(version: &str, object: &Value) {
    let entries = object.list(ENTRIES).iter();
    let versions: BTreeSet<_> = entries.map(|entry| entry.text("/apiVersion")).collect();
    assert_eq!(versions, BTreeSet::from([version]), "{object}");
}

fn printed(project: &Project, words: &str) -> Value {
    let words = format!("{words} --show-managed-fields -o json");
    serde_json::from_str(&project.kubectl(&words).succeeds()).unwrap()
}

/// The labels in each of the manager's stored entries.
fn labels_owned_by(project: &Project, manager: &str) -> Vec<Vec<String>> {
    let mut owned = vec![];
    for entry in stored(project, "web").list(ENTRIES) {
        if entry["manager"] == manager {
            let labels = entry["fieldsV1"]["f:metadata"]["f:labels"].as_object();
            let keys = labels.into_iter().flat_map(|labels| labels.keys());
            let names = keys.filter_map(|key| key.strip_prefix("f:"));
            owned.push(names.map(str::to_owned).collect());
        }
    }
    owned
}

#[test]
fn every_reply_names_v1() {
    let project = project();
    let watch = project.record("dc");
    let applied = project.try_apply(&config("web")).unwrap();
    project.completes("web-1");
    assert_names_only("apps.openshift.io/v1direct", &stored(&project, "web"));

    let mut replies = vec![
        applied,
        project.get("dc/web"),
        project.get("dc/web/status"),
        project.list("dc").remove(0),
        project.patch("dc/web", json!({"spec": {"revisionHistoryLimit": 3}})),
        printed(
            &project,
            r#"patch dc/web -p {"spec":{"minReadySeconds":1}}"#,
        ),
    ];
    let last = wait_for("the watch", || {
        watch.find(0, |web| web["spec"]["minReadySeconds"] == 1)
    });
    replies.push(last.object);
    replies.extend(watch.changes().into_iter().map(|change| change.object));
    for reply in replies {
        assert_names_only("apps.openshift.io/v1", &reply);
    }

    project
        .oc("tag --reference --source docker localhost/app:1 app:latest")
        .succeeds();
    assert_names_only("image.openshift.io/v1", &project.get("is/app"));
}

#[test]
fn a_conflict_names_v1() {
    let project = project();
    project.apply(&idle("web"));
    project.kubectl("label dc/web tier=a").succeeds();
    let mut other = idle("web").0;
    other["metadata"]["labels"] = json!({"tier": "b"});
    let refusal = project
        .kubectl("apply --server-side -f -")
        .input(&other.to_string())
        .exits(1);
    assert_has(&refusal, r#""kubectl-label" using apps.openshift.io/v1:"#);
}

#[test]
fn an_object_that_is_sent_back_keeps_its_owners() {
    let project = project();
    for verb in ["put", "strategic", "merge", "json"] {
        let mut web = idle("web");
        web.0["metadata"]["labels"] = json!({"applied": "1"});
        project.apply(&web);
        project.reconciled("web");

        // A manager that wrote before the daemon took over `v1` has an entry of each version.
        project.kubectl("label dc/web before=1").succeeds();
        let entries = stored(&project, "web").list(ENTRIES).to_vec();
        let aged: Vec<_> = entries.into_iter().map(labeller_at_v1).collect();
        let direct = project.path("dc/web").replace("/v1/", "/v1direct/");
        let patch = json!({"metadata": {"managedFields": aged}});
        project.api.patch(&direct, &patch).unwrap();
        project.kubectl("label dc/web after=1").succeeds();
        assert_eq!(labels_owned_by(&project, "kubectl-label").len(), 2);

        send_back(&project, verb);
        assert_names_only("apps.openshift.io/v1direct", &stored(&project, "web"));
        project.kubectl("label dc/web later=1").succeeds();
        assert_eq!(
            labels_owned_by(&project, "kubectl-label"),
            [["after", "before", "later"]],
            "{verb}"
        );
        // The applier still owns its label, so leaving the label out removes it.
        let labels = project.try_apply(&idle("web")).unwrap()["metadata"]["labels"].take();
        let expected = json!({"before": "1", "after": "1", "later": "1"});
        assert_eq!(labels, expected, "{verb}");

        project.delete("dc/web");
        project.await_gone("dc/web");
    }
}

fn labeller_at_v1(mut entry: Value) -> Value {
    if entry["manager"] == "kubectl-label" {
        entry["apiVersion"] = json!("apps.openshift.io/v1");
    }
    entry
}

/// Writes the entries as they are shown, with a PUT or with that type of patch.
fn send_back(project: &Project, verb: &str) {
    let shown = project.get("dc/web");
    let entries = shown.list(ENTRIES);
    let patch = match verb {
        "put" => {
            project.api.put(&project.path("dc/web"), &shown).unwrap();
            return;
        }
        "json" => json!([{"op": "replace", "path": ENTRIES, "value": entries}]),
        _ => json!({"metadata": {"managedFields": entries}}),
    };
    project
        .kubectl(&format!("patch dc/web --type {verb} -p"))
        .arg(patch.to_string())
        .succeeds();
}

#[test]
fn a_move_to_server_side_apply_removes_what_the_manifest_drops() {
    let project = project();
    let apply = |words: &str, config: Config| {
        let manifest = config.0.to_string();
        project.kubectl(words).input(&manifest).succeeds();
        stored(&project, "web").list("/spec/template/spec/containers")[0].clone()
    };
    let first = idle("web").container(json!({"workingDir": "/srv"}));
    assert_eq!(apply("apply -f -", first)["workingDir"], "/srv");
    project.reconciled("web");
    let container = apply("apply --server-side -f -", idle("web"));
    assert_eq!(
        container,
        json!({"name": "main", "image": "localhost/app:1"})
    );
}
