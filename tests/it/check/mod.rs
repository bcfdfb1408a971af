//! What `rolloutd check` reads and reports.

mod agreement;
mod fix;

use std::fs;
use std::process::Command;

use crate::kit::*;

/// Runs among the fixtures, with no cluster to find.
fn check(words: &str) -> Command {
    let mut command = rolloutd();
    command
        .current_dir(repository("tests/fixtures/check"))
        .env("KUBECONFIG", "/nonexistent");
    command.arg("check").args(words.split(' '));
    command
}

/// Each finding as `severity code file:line field`.
fn findings(command: &mut Command) -> Vec<String> {
    let report: Value = serde_json::from_str(&command.args(["-o", "json"]).outcome().1).unwrap();
    let brief = |it: &Value| {
        let [severity, code, file, field] =
            ["/severity", "/code", "/file", "/field"].map(|key| it.text(key));
        format!("{severity} {code} {file}:{} {field}", it["line"])
            .trim_end()
            .to_owned()
    };
    report.list("/findings").iter().map(brief).collect()
}

fn project_with_streams() -> Project {
    let project = Project::without_daemon();
    project
        .site
        .apply(&fs::read_to_string(repository("deploy/stream-crd.yaml")).unwrap());
    wait_until("streams to be served", || {
        project.kubectl("get imagestreams").outcome().0 == 0
    });
    project
}

#[test]
fn each_finding_has_its_file_line_and_field() {
    let expected = [
        "error exported-field ./export.json:10 metadata.uid",
        "error exported-field ./export.json:11 metadata.resourceVersion",
        "warning exported-field ./export.json:12 metadata.generation",
        "error exported-field ./export.json:21 status",
        "error api-version ./shop.yaml:2 apiVersion",
        "error api-version ./shop.yaml:12 apiVersion",
        "error wrong-type ./shop.yaml:18 spec.replicas",
        "error unknown-field ./shop.yaml:19 spec.serviceAccountName",
        "warning no-fs-group ./shop.yaml:34 spec.template.spec.securityContext.fsGroup",
        "error unserved-kind ./stuck.yaml:3 kind",
        "warning missing-stream ./stuck.yaml:18 spec.triggers[0].imageChangeParams.from.name",
        "warning unknown-field ./stuck.yaml:23 spec.template.spec.containers[0].privileged",
        "error wrong-type ./stuck.yaml:25 spec.template.spec.containers[0].env[0].value",
        "error internal-registry ./stuck.yaml:27 spec.template.spec.containers[1].image",
        "error api-version ./template.yml:1 apiVersion",
        "warning template ./template.yml:2 kind",
        "error api-version ./template.yml:12 apiVersion",
    ];
    assert_eq!(findings(&mut check(". shop.yaml")), expected);
}

#[test]
fn the_guide_shows_what_is_printed() {
    let guide = fs::read_to_string(repository("docs/openshift.md")).unwrap();
    assert_has(
        &guide,
        &format!(
            "$ rolloutd check shop.yaml\n{}```",
            check("shop.yaml").exits(1)
        ),
    );
}

#[test]
fn the_examples_have_no_findings() {
    assert_has(
        &rolloutd()
            .arg("check")
            .arg(repository("examples"))
            .succeeds(),
        ": 0 errors, 0 warnings.",
    );
}

#[test]
fn a_file_that_cannot_be_read_hides_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    for name in ["deep/er", ".github"] {
        fs::create_dir_all(path(name)).unwrap();
    }
    for (name, text) in [
        (".github/ci.yml", "{"),
        (
            "broken\u{1b}[2J.yaml",
            "kind: Service\nmetadata:\n\tname: a\n",
        ),
        ("deep/er/route.YML", "apiVersion: v1\nkind: Route\n"),
        ("notes.txt", "{"),
        ("package.json", "{}"),
    ] {
        fs::write(path(name), text).unwrap();
    }
    fs::File::create(path("huge.yaml"))
        .unwrap()
        .set_len(1 << 33)
        .unwrap();
    std::os::unix::fs::symlink("..", path("deep/loop")).unwrap();

    let expected = [
        "error unreadable absent.yaml:null",
        "error unreadable ./broken\u{fffd}[2J.yaml:3",
        "error unserved-kind ./deep/er/route.YML:2 kind",
        "error unreadable ./huge.yaml:null",
        "warning not-a-manifest ./package.json:1",
    ];
    assert_eq!(
        findings(check("absent.yaml .").current_dir(&folder)),
        expected
    );
    assert_has(
        &check("huge.yaml").current_dir(&folder).exits(1),
        "over the limit of 8 MiB",
    );
}

#[test]
fn no_input_is_no_success() {
    assert_has(
        &check("-").input("# nothing\n---\n").exits(1),
        "found no manifests",
    );
}
