//! Manifests.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{converted, same_pods};
use crate::kit::*;

#[test]
fn the_deployment_makes_the_pods_and_the_hooks_that_the_config_made() {
    let mut pre = hook("Retry", &["migrate"]);
    pre["execNewPod"]["env"] = json!([{"name": "ROLE", "value": "owner"}]);
    pre["execNewPod"]["volumes"] = json!(["data"]);
    let web = config("web")
        .triggered()
        .container(json!({"env": [{"name": "A", "value": "1"}], "volumeMounts": [{"name": "data", "mountPath": "/data"}]}))
        .pod(json!({"volumes": [{"name": "data", "emptyDir": {}}]}))
        .recreate(json!({"pre": pre, "mid": hook("Abort", &["true"]), "post": hook("ignore", &["true"])}))
        .strategy(json!({"labels": {"team": "shop"}, "annotations": {"note": "a"}, "activeDeadlineSeconds": 900}));
    let before = Project::new();
    let after = before.neighbour().with_daemon();
    for (project, objects) in [
        (&before, vec![web.0.clone()]),
        (&after, converted(std::slice::from_ref(&web.0))),
    ] {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        project
            .kubectl("apply --validate=strict -f -")
            .input(&list.to_string())
            .succeeds();
        project
            .rolloutd("tag localhost/app:2 app:latest --reference")
            .succeeds();
        wait_until("the first rollout", || {
            project.rolloutd("status web").outcome().0 == 0
        });
    }
    let made = same_pods::made_in(&after, "replicasets");
    assert_eq!(made.len(), 4);
    assert_eq!(made, same_pods::made_in(&before, "rc"));
}

#[test]
fn write_edits_only_the_files_that_have_something_to_convert() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let convert = || {
        let mut command = rolloutd();
        command
            .args(["convert", "--write", "."])
            .current_dir(&folder);
        command
    };
    let untouched = [
        ("other.yaml", "kind:   Service\r\napiVersion: v1".to_owned()),
        (
            "test.yaml",
            config("test").spec(json!({"test": true})).0.to_string(),
        ),
        (
            "chart.yaml",
            "{{- if .Values.on }}\nkind: DeploymentConfig\n".to_owned(),
        ),
    ];
    untouched
        .iter()
        .for_each(|(name, text)| fs::write(path(name), text).unwrap());
    fs::copy(repository("examples/hooks.yaml"), path("shop.txt")).unwrap();
    fs::set_permissions(path("shop.txt"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("shop.txt", path("link.yaml")).unwrap();

    let said = convert().exits(1);
    for part in [
        "render it first",
        "spec.test",
        "Converted 1 config, and left 1 unchanged.",
    ] {
        assert_has(&said, part);
    }
    let written = fs::read_to_string(path("shop.txt")).unwrap();
    assert_has(&written, "# Stops the old pods");
    assert_has(&written, "kind: Deployment\n");
    assert_eq!(
        fs::metadata(path("shop.txt")).unwrap().permissions().mode() & 0o777,
        0o640
    );
    rolloutd().arg("check").arg(path("link.yaml")).succeeds();

    assert_has(&convert().exits(1), "Converted 0 configs");
    for (name, text) in untouched.into_iter().chain([("link.yaml", written)]) {
        assert_eq!(fs::read_to_string(path(name)).unwrap(), text);
    }
}

#[test]
fn the_guides_commands_take_a_running_config_to_a_guarded_deployment() {
    let project = Project::new();
    project
        .site
        .cluster
        .kubectl()
        .args(["apply", "-n", &project.namespace, "-f"])
        .arg(repository("examples/hooks.yaml"))
        .succeeds();
    project.completes("shop-1");
    let manifest = fs::read_to_string(repository("examples/hooks.yaml")).unwrap();
    let printed = Guide::page("docs/convert.md")
        .file("manifests/shop.yaml", &manifest)
        .run(&project);
    assert_has(&printed, "shop is a Deployment now");
    // Applying the converted manifest has started no release.
    assert_eq!(project.names("rolloutruns"), ["shop-1"]);
    assert_eq!(project.find("dc/shop"), None);
}
