//! A temporary folder that is removed even if its owner is killed.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::watchdog::Watchdog;

/// Programs that are being killed at the same moment may still add files, hence the retries.
const REMOVE: &str = r#"
    for _ in 1 2 3 4 5; do
        rm -rf --one-file-system -- "$1" && break
        sleep 0.2
    done"#;

pub(crate) struct Scratch {
    path: PathBuf,
    _remover: Watchdog,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix("testbed-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot create a scratch folder")?;
        Ok(Self {
            _remover: Watchdog::arm(REMOVE, &[dir.path().as_os_str()])?,
            path: dir.keep(),
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}
