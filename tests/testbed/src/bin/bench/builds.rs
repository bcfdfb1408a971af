//! The builds of rolloutd that a run measures.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// containerd unpacks an image's files in writes of this size.
const WRITE_SIZE: usize = 32 * 1024;

pub struct Builds {
    pub current: Unpacked,
    pub baseline: Option<Unpacked>,
}

impl Builds {
    /// In the order of the printed columns.
    pub fn all(&self) -> Vec<&Path> {
        let all = [&self.current].into_iter().chain(&self.baseline);
        all.map(|build| build.path.as_path()).collect()
    }
}

/// A new copy of a binary, written as a node would write it.
///
/// The kernel caches a file in pieces as large as the writes that made it, and maps whole pieces.
/// So the same program's resident memory differs by over 1 MiB, depending on what wrote the file.
pub struct Unpacked {
    pub path: PathBuf,
    _folder: TempDir,
}

impl Unpacked {
    pub fn from_binary(binary: &Path) -> Result<Unpacked> {
        let bytes =
            fs::read(binary).with_context(|| format!("cannot read {}", binary.display()))?;
        // The usual temporary folder may be in memory, which the kernel maps in another way.
        let folder = TempDir::new_in(binary.parent().context("the binary is in no folder")?)?;
        let path = folder.path().join("rolloutd");
        let mut copy = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o755)
            .open(&path)?;
        for piece in bytes.chunks(WRITE_SIZE) {
            copy.write_all(piece)?;
        }
        Ok(Unpacked {
            path,
            _folder: folder,
        })
    }
}
