//! The health check in `deploy/argocd`, as the real `argocd` runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

use testbed::Tool;

use crate::kit::*;

const PATCH: &str = "deploy/argocd/health-check.yaml";
const WAITING: &str = "Progressing: Waiting for rolloutd to observe the latest change";

/// Argo CD's verdict and message, with this file as its `argocd-cm`.
fn health_under(settings: &Path, object: &Value) -> String {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("object.json");
    fs::write(&file, object.to_string()).unwrap();
    let printed = Command::new(Tool::Argocd.locate().unwrap())
        .args(["admin", "settings", "resource-overrides", "health"])
        .arg(file)
        .arg("--argocd-cm-path")
        .arg(settings)
        .env_clear()
        .env("HOME", home.path())
        .succeeds();
    let field = |name: &str| {
        let value = printed.lines().find_map(|line| line.strip_prefix(name));
        value
            .unwrap_or_else(|| panic!("no {name} in {printed}"))
            .trim()
    };
    format!("{}: {}", field("STATUS:"), field("MESSAGE:"))
}

fn health(object: &Value) -> String {
    health_under(&repository(PATCH), object)
}

/// A config at generation 2, whose status is current unless `status` says otherwise.
fn with_status(config: Config, status: Value) -> Value {
    let mut object = config.0;
    object["metadata"]["generation"] = json!(2);
    object["status"] = json!({"observedGeneration": 2});
    json_patch::merge(&mut object, &json!({ "status": status }));
    object
}

fn condition(kind: &str, status: &str, reason: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": format!("from {kind}")})
}

#[test]
fn each_state_has_its_verdict_and_keeps_its_message() {
    let _turn = Project::turn();
    for (state, reconciling, verdict) in [
        ("Healthy", "False", "Healthy"),
        ("Progressing", "True", "Progressing"),
        ("Paused", "False", "Suspended"),
        ("Blocked", "False", "Degraded"),
        ("Blocked", "True", "Progressing"),
        ("Failed", "True", "Degraded"),
        ("Cancelled", "False", "Degraded"),
        ("Degraded", "False", "Degraded"),
    ] {
        let conditions = [condition("Reconciling", reconciling, "")];
        let status = json!({"state": state, "message": "why", "conditions": conditions});
        let found = health(&with_status(config("web"), status));
        assert_eq!(found, format!("{verdict}: why"), "{state} {reconciling}");
    }
    let bare = with_status(config("web"), json!({"state": "Blocked"}));
    assert_eq!(health(&bare), "Degraded: ");
}

#[test]
fn a_missing_or_stale_status_is_progressing() {
    let _turn = Project::turn();
    for status in [
        Value::Null,
        json!({"observedGeneration": -1}),
        json!({"observedGeneration": 1, "state": "Healthy"}),
        json!({"observedGeneration": 1, "state": "Failed"}),
    ] {
        let object = with_status(config("web"), status);
        assert_eq!(health(&object), WAITING, "{object}");
    }
}

#[test]
fn patched_into_argocd_cm_it_tells_a_real_failure_from_a_real_success() {
    let project = Project::new();
    let others = json!({"url": "https://argocd.example.com"});
    let settings = json!({"metadata": {"name": "argocd-cm"}, "data": others});
    project.post("configmaps", settings);
    project
        .kubectl("patch configmap argocd-cm --patch-file")
        .arg(repository(PATCH))
        .succeeds();
    let settings = project.get("configmaps/argocd-cm");
    assert_eq!(settings["data"]["url"], others["url"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, settings.to_string()).unwrap();
    let health_when = |reason: &str| {
        let web = project.await_that("dc/web", reason, |web| {
            web.condition("Progressing")["reason"] == reason
                && web.condition("Available")["status"] == "True"
        });
        health_under(file.path(), &web)
    };

    project.apply(&config("web"));
    assert_has(
        &health_when("NewReplicationControllerAvailable"),
        "Healthy: ",
    );

    let failing = json!({"pre": hook("Abort", &["exit", "7"])});
    project.apply(&config("web").image("2").rolling(failing));
    let verdict = health_when("ProgressDeadlineExceeded");
    assert_has(&verdict, "Degraded: ");
    assert_has(&verdict, "code 7");
}
