//! `cargo install`. These compile the crate again, so they have a make target of their own.

use std::path::Path;
use std::process::Command;

use crate::kit::*;

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.env("CARGO_TARGET_DIR", repository("target/packaging"));
    cargo
}

/// Installs, removes the source, and checks that the binary has all that it needs within it.
fn install(source: &[&str], folder: &Path) {
    let root = tempfile::tempdir().unwrap();
    cargo()
        .args(["install", "--debug", "--locked", "--root"])
        .arg(root.path())
        .args(source)
        .current_dir(root.path())
        .succeeds();
    std::fs::remove_dir_all(folder).unwrap();
    let manifests = |mut command: Command| {
        command
            .args(["manifests", "--image", "a:1"])
            .current_dir(root.path())
            .succeeds()
    };
    assert!(manifests(Command::new(root.path().join("bin/rolloutd"))) == manifests(rolloutd()));
}

#[test]
#[ignore = "run by `make test-packaging`"]
fn it_installs_from_its_packages() {
    let crates = ["rolloutd-decisions", "rolloutd"];
    cargo()
        .args(["package", "--locked", "--no-verify", "--allow-dirty"])
        .args(crates.iter().flat_map(|name| ["-p", name]))
        .current_dir(repository(""))
        .succeeds();
    let folder = tempfile::tempdir().unwrap();
    let [decisions, program] = crates.map(|name| {
        let name = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let package = repository(&format!("target/packaging/package/{name}.crate"));
        Command::new("tar")
            .arg("-xzf")
            .arg(package)
            .current_dir(folder.path())
            .succeeds();
        folder.path().join(name)
    });
    // This stands in for a registry that has the first package. No other version in the lock changes.
    let patch = format!("patch.crates-io.rolloutd-decisions.path={decisions:?}");
    cargo()
        .args(["--config", &patch, "update", "--workspace"])
        .current_dir(&program)
        .succeeds();
    install(
        &["--config", &patch, "--path", program.to_str().unwrap()],
        folder.path(),
    );
}

#[test]
#[ignore = "run by `make test-packaging`"]
fn it_installs_from_git() {
    // A repository of the files as they are now, committed or not.
    let folder = tempfile::tempdir().unwrap();
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(folder.path().join(".git")).args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
        ]);
        git.args(words.split(' '))
            .current_dir(repository(""))
            .succeeds()
    };
    for words in [
        "init",
        "--work-tree=. add --all",
        "--work-tree=. commit --no-gpg-sign --message=test",
    ] {
        git(words);
    }
    install(
        &[
            "--git",
            &format!("file://{}", folder.path().display()),
            "rolloutd",
        ],
        folder.path(),
    );
}
