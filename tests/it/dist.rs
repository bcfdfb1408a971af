//! What `make dist` has built, and how it is published.

use std::fs;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use testbed::{Registry, Tool};

use crate::kit::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn run(program: &str, words: &str) -> Command {
    let mut command = Command::new(program);
    command
        .args(words.split(' '))
        .current_dir(repository("target/dist"));
    command
}

#[test]
#[ignore = "run by `make test-dist`"]
fn each_binary_names_its_commit_and_checks_manifests_under_emulation() {
    let commit = run("git", "rev-parse --short=12 HEAD").succeeds();
    let manifests = repository("tests/fixtures/check");
    let expected = rolloutd().arg("check").arg(&manifests).exits(1);
    for (architecture, emulator) in [
        ("amd64", "qemu-x86_64-static"),
        ("arm64", "qemu-aarch64-static"),
    ] {
        let binary = || {
            run(
                emulator,
                &format!("rolloutd-{VERSION}-linux-{architecture}"),
            )
        };
        assert_has(&binary().arg("--version").succeeds(), commit.trim());
        assert_eq!(binary().arg("check").arg(&manifests).exits(1), expected);
    }
}

#[test]
#[ignore = "run by `make test-dist`"]
fn the_image_holds_each_architectures_binary() {
    let folder = tempfile::tempdir().unwrap();
    let unpack = format!("--extract --file rolloutd-{VERSION}-image.tar --directory");
    run("tar", &unpack).arg(folder.path()).succeeds();
    let blob = |descriptor: &Value| {
        folder
            .path()
            .join("blobs")
            .join(descriptor.text("/digest").replace(':', "/"))
    };
    let read = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let index = read(blob(
        &read(folder.path().join("index.json"))["manifests"][0],
    ));
    let mut architectures = vec![];
    for image in index.list("/manifests") {
        let architecture = image.text("/platform/architecture");
        let layer = blob(&read(blob(image))["layers"][0]);
        let mut tar = run("tar", "--extract --to-stdout --file");
        let inside = tar
            .arg(layer)
            .arg("usr/bin/rolloutd")
            .output()
            .unwrap()
            .stdout;
        let binary = repository(&format!(
            "target/dist/rolloutd-{VERSION}-linux-{architecture}"
        ));
        assert!(inside == fs::read(binary).unwrap(), "{architecture}");
        architectures.push(architecture);
    }
    assert_eq!(architectures, ["amd64", "arm64"]);
}

#[test]
#[ignore = "run by `make test-dist`"]
fn the_checksums_cover_every_file_and_the_packaged_chart_renders() {
    let verified = run("sha256sum", "--check SHA256SUMS").succeeds();
    let files = fs::read_dir(repository("target/dist")).unwrap().count();
    assert_eq!((verified.lines().count(), files), (4, 5));
    let chart = Chart::with(json!({}));
    let rendered = chart
        .helm()
        .arg("template")
        .arg(repository(&format!("target/dist/rolloutd-{VERSION}.tgz")))
        .succeeds();
    assert_has(&rendered, "registry.example.com/rolloutd:tested");
}

#[test]
fn actionlint_accepts_the_release_workflow() {
    let workflow = fs::read_to_string(repository(".github/workflows/release.yml")).unwrap();
    let lint = |text: &str| {
        let mut actionlint = Command::new(Tool::Actionlint.locate().unwrap());
        actionlint.arg("-").input(text).outcome()
    };
    assert_eq!(lint(&workflow), (0, String::new(), String::new()));
    assert_eq!(lint(&workflow.replace("github.token", "github.tokn")).0, 1);
}

/// A shell in the repository, whose skopeo and Helm are logged in to `$REGISTRY`.
fn logged_in(registry: &Registry, folder: &Path, script: &str) -> Command {
    let host = registry.host();
    let settings = folder.join("registries.conf");
    let plain_http = format!("[[registry]]\nlocation = \"{host}\"\ninsecure = true\n");
    fs::write(&settings, plain_http).unwrap();
    let logins = folder.join("logins.json");
    let login = json!({"auth": STANDARD.encode("owner:secret")});
    fs::write(&logins, json!({"auths": {&host: login}}).to_string()).unwrap();
    let helm = Tool::Helm.locate().unwrap().with_file_name("");
    let path = format!("{}:{}", std::env::var("PATH").unwrap(), helm.display());
    // Older versions of skopeo do not read the variable by themselves.
    let skopeo =
        r#"skopeo() { command skopeo --registries-conf "$CONTAINERS_REGISTRIES_CONF" "$@"; }"#;
    let script = format!("{skopeo}\nexport -f skopeo\n{script}");
    let mut shell = Command::new("bash");
    shell
        .args(["-euxo", "pipefail", "-c", &script])
        .current_dir(repository(""))
        .env("PATH", path)
        .env("REGISTRY", host)
        .env("CONTAINERS_REGISTRIES_CONF", settings)
        .env("REGISTRY_AUTH_FILE", &logins)
        .env("HELM_REGISTRY_CONFIG", logins);
    shell
}

#[test]
#[ignore = "run by `make test-dist`"]
fn a_published_release_can_be_pulled() {
    let (registry, folder) = (
        Registry::start("owner", "secret").unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let script = r#"
        scripts/publish.sh "$REGISTRY/shop/rolloutd:1" --plain-http
        skopeo inspect --raw "docker://$REGISTRY/shop/rolloutd:1"
        helm template "oci://$REGISTRY/shop/charts/rolloutd" --plain-http
    "#;
    let pulled = logged_in(&registry, folder.path(), script).succeeds();
    for expected in ["amd64", "arm64", "registry.example.com/rolloutd:tested"] {
        assert_has(&pulled, expected);
    }
}

#[test]
#[ignore = "run by `make test-dist`"]
fn the_guides_commands_build_and_push_the_image_and_install_the_command() {
    let (registry, folder) = (
        Registry::start("owner", "secret").unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let check = r#"skopeo inspect "docker://$REGISTRY/rolloutd:0.2.0"; "$CARGO_INSTALL_ROOT/bin/rolloutd" --version"#;
    let script = Guide::sections("docs/install.md", &["Build"]).commands() + check;
    let printed = logged_in(&registry, folder.path(), &script)
        .env("CARGO_INSTALL_ROOT", folder.path())
        .succeeds();
    assert_has(&printed, &format!("rolloutd {VERSION}"));
}
