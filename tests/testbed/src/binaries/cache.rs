//! Cache folders that are either complete or not used.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::sandbox::Sandbox;

/// Returns `cache/name`, first having `fill` create it unless an earlier call ran to its end.
///
/// A marker file shows that an entry is complete. Filling a temporary folder and renaming it would
/// not work, because a conda environment cannot be moved.
pub(super) fn get_or_fill(
    cache: &Path,
    name: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let entry = cache.join(name);
    let complete = entry.join(".complete");

    fs::create_dir_all(cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;
    if complete.exists() {
        return Ok(entry);
    }

    ensure!(
        !Sandbox::is_active(),
        "the sandbox has no network: run `cargo run -p testbed --bin fetch-binaries` before it"
    );
    if entry.exists() {
        fs::remove_dir_all(&entry)?;
    }
    fill(&entry).inspect_err(|_| drop(fs::remove_dir_all(&entry)))?;
    File::create(complete)?;
    Ok(entry)
}
