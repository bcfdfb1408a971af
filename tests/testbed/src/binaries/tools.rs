//! The programs that only some tests need.
//!
//! conda-forge is not a source for them: it has no registry, and only an old Prometheus.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::apt::Apt;
use super::releases::{download, extract, platform};
use super::{Environment, cache};

const PROMETHEUS_VERSION: &str = "2.53.4";
const REGISTRY_VERSION: &str = "2.8.3";

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Prometheus,
    Promtool,
    Registry,
}

impl Tool {
    /// Uses the program on `PATH`, else the distribution's package if the machine has apt, else the
    /// project's own release. What is fetched is kept in `rolloutd-testbed`, in the user's cache.
    pub fn locate(self) -> Result<PathBuf> {
        self.locate_in(&Environment::of_this_process())
    }

    pub(super) fn locate_in(self, environment: &Environment) -> Result<PathBuf> {
        let name = self.name();
        let search_path = environment.search_path.as_deref();
        if let Ok(installed) = which::which_in(name, search_path, ".") {
            return Ok(installed);
        }
        let cache = environment.cache()?;
        let fetched = match Apt::find(search_path) {
            Some(apt) => cache::get_or_fill(&cache, &format!("apt-{name}"), |dir| {
                apt.fetch(name, self.packages(), dir)
            }),
            None => {
                let entry = format!("releases-{name}-{}", self.release_version());
                cache::get_or_fill(&cache, &entry, |dir| {
                    self.fetch_release(&environment.mirrors.github, dir)
                })
            }
        };
        let dir =
            fetched.with_context(|| format!("{name} is not on PATH, and cannot be fetched"))?;
        Ok(dir.join(name))
    }

    /// The name that Debian gives the program.
    fn name(self) -> &'static str {
        match self {
            Tool::Prometheus => "prometheus",
            Tool::Promtool => "promtool",
            Tool::Registry => "docker-registry",
        }
    }

    /// The packages that may hold the program, in the order in which to try them.
    fn packages(self) -> &'static [&'static str] {
        match self {
            Tool::Prometheus => &["prometheus"],
            // Debian 12 has it in the server's package, and later versions package it separately.
            Tool::Promtool => &["promtool", "prometheus"],
            Tool::Registry => &["docker-registry"],
        }
    }

    fn release_version(self) -> &'static str {
        match self {
            Tool::Prometheus | Tool::Promtool => PROMETHEUS_VERSION,
            Tool::Registry => REGISTRY_VERSION,
        }
    }

    fn fetch_release(self, github: &str, dir: &Path) -> Result<()> {
        let (arch, _) = platform()?;
        let version = self.release_version();
        let folder = |project| format!("{github}/{project}/releases/download/v{version}");
        let archive = dir.join("download.tar.gz");
        fs::create_dir_all(dir)?;
        match self {
            Tool::Prometheus | Tool::Promtool => {
                let folder = folder("prometheus/prometheus");
                let release = format!("prometheus-{version}.linux-{arch}");
                let file = format!("{release}.tar.gz");
                download(&folder, &file, "sha256sums.txt", &archive)?;
                extract(&archive, &format!("{release}/{}", self.name()), dir)?;
            }
            Tool::Registry => {
                let folder = folder("distribution/distribution");
                let file = format!("registry_{version}_linux_{arch}.tar.gz");
                download(&folder, &file, &format!("{file}.sha256"), &archive)?;
                extract(&archive, "registry", dir)?;
                fs::rename(dir.join("registry"), dir.join(self.name()))?;
            }
        }
        Ok(fs::remove_file(archive)?)
    }
}
