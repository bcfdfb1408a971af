//! The programs that only some tests need.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::apt::Apt;
use super::{Environment, cache, conda, tool_releases};
use crate::command::Run;

#[derive(Clone, Copy, Debug, strum::VariantArray)]
pub enum Tool {
    Actionlint,
    Argocd,
    Helm,
    /// It judges a Deployment by other rules than Helm 4.
    Helm3,
    Kustomize,
    Prometheus,
    Promtool,
    Redis,
    Registry,
    Traefik,
}

/// Each tool has one source of packages. Debian 12 has no Helm, kustomize, Argo CD or Traefik,
/// and conda-forge has no registry and only an old Prometheus.
enum Package {
    /// The packages that may hold the program, in the order in which to try them.
    Apt(&'static [&'static str]),
    Conda(&'static str),
}

impl Tool {
    /// Uses the program on `PATH` if its version fits, else a package if the machine has the client
    /// for it, else the project's own release. What is fetched is kept in `rolloutd-testbed`, in
    /// the user's cache.
    pub fn locate(self) -> Result<PathBuf> {
        self.locate_in(&Environment::of_this_process())
    }

    pub(super) fn locate_in(self, environment: &Environment) -> Result<PathBuf> {
        let name = self.name();
        if let Ok(installed) = which::which_in(name, environment.search_path.as_deref(), ".")
            && self.version_fits(&installed)
        {
            return Ok(installed);
        }
        let dir = self
            .fetch(environment)
            .with_context(|| format!("PATH has no suitable {name}, and it cannot be fetched"))?;
        Ok(dir.join(name))
    }

    /// Returns the folder that holds the program.
    fn fetch(self, environment: &Environment) -> Result<PathBuf> {
        let (name, version) = (self.name(), self.version());
        let search_path = environment.search_path.as_deref();
        let cache = environment.cache()?;
        if let Package::Apt(packages) = self.package()
            && let Some(apt) = Apt::find(search_path)
        {
            return cache::get_or_fill(&cache, &format!("apt-{name}"), |dir| {
                apt.fetch(name, packages, dir)
            });
        }
        if let Package::Conda(package) = self.package()
            && let Some(client) = conda::find_client(search_path)
        {
            let prefix = cache::get_or_fill(&cache, &format!("conda-{name}-{version}"), |dir| {
                conda::install(&client, &[format!("{package}={version}")], dir)
            })?;
            return Ok(prefix.join("bin"));
        }
        cache::get_or_fill(&cache, &format!("releases-{name}-{version}"), |dir| {
            tool_releases::install(self, &environment.mirrors, dir)
        })
    }

    /// Many machines have Helm 3, which does not wait for custom resources. So where the version
    /// matters, it has to be the major version that is fetched, and no older minor one.
    fn version_fits(self, program: &Path) -> bool {
        let arguments: &[&str] = match self {
            Tool::Argocd => &["version", "--client", "--short"],
            Tool::Helm | Tool::Helm3 => &["version", "--short"],
            Tool::Kustomize | Tool::Traefik => &["version"],
            Tool::Actionlint | Tool::Prometheus | Tool::Promtool | Tool::Redis | Tool::Registry => {
                return true;
            }
        };
        let Ok(printed) = Command::new(program).args(arguments).run() else {
            return false;
        };
        match (major_and_minor(&printed), major_and_minor(self.version())) {
            (Some(found), Some(wanted)) => found.0 == wanted.0 && found.1 >= wanted.1,
            _ => false,
        }
    }

    /// The name that its package gives the program.
    pub(super) fn name(self) -> &'static str {
        match self {
            Tool::Actionlint => "actionlint",
            Tool::Argocd => "argocd",
            Tool::Helm | Tool::Helm3 => "helm",
            Tool::Kustomize => "kustomize",
            Tool::Prometheus => "prometheus",
            Tool::Promtool => "promtool",
            Tool::Redis => "redis-server",
            Tool::Registry => "docker-registry",
            Tool::Traefik => "traefik",
        }
    }

    fn package(self) -> Package {
        match self {
            Tool::Actionlint => Package::Conda("actionlint"),
            Tool::Argocd => Package::Conda("argocd-cli"),
            Tool::Helm | Tool::Helm3 => Package::Conda("kubernetes-helm"),
            Tool::Kustomize => Package::Conda("kustomize"),
            Tool::Prometheus => Package::Apt(&["prometheus"]),
            // Debian 12 has it in the server's package, and later versions package it separately.
            Tool::Promtool => Package::Apt(&["promtool", "prometheus"]),
            Tool::Redis => Package::Conda("redis-server"),
            Tool::Registry => Package::Apt(&["docker-registry"]),
            Tool::Traefik => Package::Conda("traefik"),
        }
    }

    /// The version that is fetched. With apt, the distribution decides.
    pub(super) fn version(self) -> &'static str {
        match self {
            Tool::Actionlint => "1.7.12",
            Tool::Argocd => "3.4.3",
            Tool::Helm => "4.2.0",
            Tool::Helm3 => "3.19.0",
            Tool::Kustomize => "5.8.1",
            Tool::Prometheus | Tool::Promtool => "2.53.4",
            Tool::Redis => "7.2",
            Tool::Registry => "2.8.3",
            Tool::Traefik => "3.7.1",
        }
    }
}

/// Reads the first version in a text such as `argocd: v3.4.3+unknown`.
fn major_and_minor(text: &str) -> Option<(u32, u32)> {
    let version = text.trim_start_matches(|c: char| !c.is_ascii_digit());
    let mut numbers = version.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
