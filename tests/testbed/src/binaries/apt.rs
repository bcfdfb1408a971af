//! Taking a program out of a Debian package, without root and without installing the package.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::command::Run;

pub(super) struct Apt {
    apt_get: PathBuf,
    dpkg_deb: PathBuf,
}

impl Apt {
    pub(super) fn find(search_path: Option<&OsStr>) -> Option<Apt> {
        let find = |name| which::which_in(name, search_path, ".").ok();
        Some(Apt {
            apt_get: find("apt-get")?,
            dpkg_deb: find("dpkg-deb")?,
        })
    }

    /// Puts `program` into `dir`, from the first of `packages` that the machine's sources offer.
    pub(super) fn fetch(&self, program: &str, packages: &[&str], dir: &Path) -> Result<()> {
        fs::create_dir_all(dir)?;
        let work = tempfile::tempdir_in(dir)?;
        let archive = self.download(packages, work.path())?;
        let unpacked = work.path().join("unpacked");
        Command::new(&self.dpkg_deb)
            .arg("--extract")
            .args([&archive, &unpacked])
            .run()?;
        fs::rename(unpacked.join("usr/bin").join(program), dir.join(program))
            .with_context(|| format!("{} has no usr/bin/{program}", archive.display()))
    }

    /// apt verifies the package against the signed lists of the machine's own sources.
    fn download(&self, packages: &[&str], work: &Path) -> Result<PathBuf> {
        let settings = write_private_settings(work)?;
        let downloads = work.join("downloads");
        fs::create_dir(&downloads)?;
        let apt_get = |arguments: &[&str]| {
            Command::new(&self.apt_get)
                .arg("--config-file")
                .arg(&settings)
                .args(arguments)
                .current_dir(&downloads)
                .run()
        };

        let mut failures = vec![];
        // One broken source fails the update, although another may well have the package.
        if let Err(error) = apt_get(&["update"]) {
            failures.push(format!("{error:#}"));
        }
        for package in packages {
            match apt_get(&["download", package]) {
                Ok(_) => {
                    let archive = fs::read_dir(&downloads)?.next();
                    return Ok(archive.context("apt-get downloaded nothing")??.path());
                }
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        bail!("{}", failures.join("\n"))
    }
}

/// Gives apt package lists of its own in `work`. The machine's lists may be missing or stale, and
/// only root can update them. The hooks of an update are cleared because they act on the machine.
fn write_private_settings(work: &Path) -> Result<PathBuf> {
    fs::create_dir_all(work.join("lists/partial"))?;
    fs::create_dir_all(work.join("cache/archives/partial"))?;
    let folder = std::path::absolute(work)?;
    let settings = format!(
        r#"
Dir::State::lists "{folder}/lists";
Dir::Cache "{folder}/cache";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"#,
        folder = folder.display()
    );
    let file = folder.join("apt.conf");
    fs::write(&file, settings)?;
    Ok(file)
}
