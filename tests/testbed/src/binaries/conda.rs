//! Installing the programs from conda-forge.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{KUBERNETES_VERSION, OPENSHIFT_VERSION};
use crate::command::Run;

pub(super) fn find_client(search_path: Option<&OsStr>) -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(|name| which::which_in(name, search_path, ".").ok())
}

pub(super) fn install(client: &Path, prefix: &Path) -> Result<()> {
    let parts = ["server", "node", "client"];
    Command::new(client)
        .args(["create", "--yes", "--quiet", "--prefix"])
        .arg(prefix)
        .args(["--override-channels", "-c", "conda-forge"])
        .args(parts.map(|part| format!("kubernetes-{part}={KUBERNETES_VERSION}")))
        .arg(format!("openshift-cli={OPENSHIFT_VERSION}"))
        .arg("etcd")
        .run()
        .map(drop)
}
