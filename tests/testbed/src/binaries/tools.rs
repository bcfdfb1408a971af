//! The programs that only some tests need.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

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
    /// The program on `PATH`, under the name that Debian gives it, or else its project's release.
    pub fn locate(self) -> Result<PathBuf> {
        self.locate_in(&Environment::of_this_process())
    }

    pub(super) fn locate_in(self, environment: &Environment) -> Result<PathBuf> {
        let name = match self {
            Tool::Prometheus => "prometheus",
            Tool::Promtool => "promtool",
            Tool::Registry => "docker-registry",
        };
        if let Ok(installed) = which::which_in(name, environment.search_path.as_deref(), ".") {
            return Ok(installed);
        }
        let (arch, _) = platform()?;
        let (project, version, release, checksums, member) = match self {
            Tool::Prometheus | Tool::Promtool => {
                let release = format!("prometheus-{PROMETHEUS_VERSION}.linux-{arch}");
                let member = format!("{release}/{name}");
                (
                    "prometheus/prometheus",
                    PROMETHEUS_VERSION,
                    release,
                    "sha256sums.txt".to_owned(),
                    member,
                )
            }
            Tool::Registry => {
                let release = format!("registry_{REGISTRY_VERSION}_linux_{arch}");
                let checksums = format!("{release}.tar.gz.sha256");
                (
                    "distribution/distribution",
                    REGISTRY_VERSION,
                    release,
                    checksums,
                    "registry".to_owned(),
                )
            }
        };
        let folder = format!(
            "{}/{project}/releases/download/v{version}",
            environment.mirrors.github
        );
        let prefix = cache::get_or_fill(
            &environment.cache()?,
            &format!("{name}-{version}"),
            |prefix| {
                fs::create_dir_all(prefix)?;
                let archive = prefix.join("download.tar.gz");
                download(&folder, &format!("{release}.tar.gz"), &checksums, &archive)?;
                extract(&archive, &member, prefix)?;
                Ok(fs::remove_file(archive)?)
            },
        );
        let prefix =
            prefix.with_context(|| format!("{name} is not on PATH, and cannot be fetched"))?;
        Ok(prefix.join(member.rsplit('/').next().unwrap_or(name)))
    }
}
