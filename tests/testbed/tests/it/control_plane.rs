use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use tempfile::TempDir;
use testbed::{Binaries, Cluster};

use crate::{eventually, run, state};

/// Set in a copy of this test program that is to play the owner of a cluster.
const OWNER: &str = "TESTBED_TEST_OWNER";

fn start() -> anyhow::Result<Cluster> {
    Cluster::control_plane(&Binaries::locate()?)
}

fn this_test_as_owner() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    let test = thread::current().name().unwrap().to_owned();
    command
        .args(["--exact", &test, "--nocapture"])
        .env(OWNER, "1");
    command
}

/// The live processes whose command line mentions `dir`.
fn users_of(dir: &Path) -> Vec<u32> {
    let mentions = |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/cmdline"))
            .is_ok_and(|line| line.contains(dir.to_str().unwrap()))
    };
    fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|pid| mentions(pid) && state(*pid).is_some())
        .collect()
}

#[test]
fn accounts_are_bound_by_rbac_across_a_restart_and_drop_leaves_nothing() {
    let cluster = thread::spawn(start).join().unwrap().unwrap();
    let admin = |line: &str| run(cluster.kubectl().args(line.split(' '))).unwrap();
    admin("create namespace shop");
    admin("-n shop create serviceaccount reader");
    admin("-n shop create rolebinding reader --clusterrole=view --serviceaccount=shop:reader");
    let kubeconfig = cluster.kubeconfig_for("shop", "reader").unwrap();

    cluster.restart_api_server().unwrap();

    let reader = |line: &str| {
        run(cluster
            .oc()
            .env("KUBECONFIG", &kubeconfig)
            .args(line.split(' ')))
    };
    assert_eq!(
        reader("get sa reader -o name").unwrap(),
        "serviceaccount/reader\n"
    );
    assert!(reader("get secrets").unwrap_err().contains("Forbidden"));
    let unknown = cluster.kubeconfig_for("shop", "nobody").unwrap_err();
    assert!(format!("{unknown:#}").contains("not found"));
    let refusal = cluster.import_image(Path::new("image.tar")).unwrap_err();
    assert!(refusal.to_string().contains("a real node"), "{refusal:#}");

    let dir = cluster.dir().to_owned();
    assert!(users_of(&dir).len() >= 3);
    drop(cluster);
    assert_eq!(users_of(&dir), [0; 0]);
    assert!(!dir.exists());
}

#[test]
fn nothing_outlives_a_killed_owner() {
    if env::var_os(OWNER).is_some() {
        let cluster = start().unwrap();
        eprintln!("{}", cluster.dir().display());
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }

    let mut owner = this_test_as_owner()
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(owner.stderr.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    let dir = Path::new(line.trim());
    assert!(dir.join("etcd.log").exists(), "{line}");
    assert!(users_of(dir).len() >= 3);

    owner.kill().unwrap();
    owner.wait().unwrap();
    eventually("all is gone", || users_of(dir).is_empty() && !dir.exists());
}

#[test]
fn a_server_that_fails_to_start_shows_its_log() {
    if env::var_os(OWNER).is_some() {
        eprintln!("{:#}", start().err().unwrap());
        return;
    }

    // kubectl, run as the API server, rejects the flags.
    let binaries = Binaries::locate().unwrap();
    let broken = TempDir::new().unwrap();
    symlink(binaries.path("etcd"), broken.path().join("etcd")).unwrap();
    for name in ["kube-apiserver", "kube-controller-manager", "kubectl"] {
        symlink(binaries.path("kubectl"), broken.path().join(name)).unwrap();
    }
    let output = this_test_as_owner()
        .env("KUBE_BIN_DIR", broken.path())
        .output()
        .unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(
        error.contains("kube-apiserver to become ready: it ended"),
        "{error}"
    );
    assert!(error.contains("unknown flag: --etcd-servers"), "{error}");
}

#[test]
fn a_real_node_is_refused_outside_the_sandbox() {
    let error = Cluster::with_real_node(&Binaries::locate().unwrap())
        .err()
        .unwrap();
    assert!(
        error.to_string().contains("scripts/sandbox.sh"),
        "{error:#}"
    );
}
