//! Finding or fetching the programs that the tests run.

mod apt;
mod cache;
mod conda;
mod releases;
#[cfg(test)]
mod tests;
mod tool_releases;
mod tools;

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use releases::Mirrors;
pub use tools::Tool;

/// Unless the variable of the same name gives another.
const KUBERNETES_VERSION: &str = "1.34.3";
const OPENSHIFT_VERSION: &str = "4.20.2";

/// A folder with `etcd`, the Kubernetes servers, `kubectl` and `oc`.
#[derive(Clone, Debug)]
pub struct Binaries {
    dir: PathBuf,
}

/// Everything outside this crate that decides where the programs come from.
struct Environment {
    kubernetes_version: String,
    bin_dir: Option<PathBuf>,
    search_path: Option<OsString>,
    cache_home: Option<PathBuf>,
    mirrors: Mirrors,
}

impl Environment {
    fn of_this_process() -> Environment {
        let folder = |name| {
            env::var_os(name)
                .filter(|it| !it.is_empty())
                .map(PathBuf::from)
        };
        let version = env::var("KUBERNETES_VERSION")
            .ok()
            .filter(|it| !it.is_empty());
        Environment {
            kubernetes_version: version.unwrap_or_else(|| KUBERNETES_VERSION.to_owned()),
            bin_dir: folder("KUBE_BIN_DIR"),
            search_path: env::var_os("PATH"),
            cache_home: folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache"))),
            mirrors: Mirrors::official(),
        }
    }

    fn cache(&self) -> Result<PathBuf> {
        let home = self
            .cache_home
            .as_ref()
            .context("there is no cache folder: set XDG_CACHE_HOME or KUBE_BIN_DIR")?;
        Ok(home.join("rolloutd-testbed"))
    }
}

impl Binaries {
    /// Uses `KUBE_BIN_DIR` if it is set, else conda-forge if a conda client is on `PATH`, else the
    /// projects' own releases. What is fetched is kept in `rolloutd-testbed`, in the user's cache.
    pub fn locate() -> Result<Binaries> {
        Self::locate_in(&Environment::of_this_process())
    }

    /// As [`Binaries::locate`], whatever version or folder the environment names.
    pub fn of_version(version: &str) -> Result<Binaries> {
        Self::locate_in(&Environment {
            kubernetes_version: version.to_owned(),
            bin_dir: None,
            ..Environment::of_this_process()
        })
    }

    /// The folder itself, fit to be a `KUBE_BIN_DIR`.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The program of that name, such as `"kubectl"`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    fn locate_in(environment: &Environment) -> Result<Binaries> {
        let dir = match &environment.bin_dir {
            Some(dir) => {
                for name in [
                    "etcd",
                    "kube-apiserver",
                    "kube-controller-manager",
                    "kubectl",
                ] {
                    let found = dir.join(name).is_file();
                    ensure!(found, "KUBE_BIN_DIR ({}) has no {name}", dir.display());
                }
                dir.clone()
            }
            None => fetch(environment)?.join("bin"),
        };
        Ok(Binaries {
            dir: path::absolute(dir)?,
        })
    }
}

fn fetch(environment: &Environment) -> Result<PathBuf> {
    let cache = environment.cache()?;
    let version = &environment.kubernetes_version;
    let versions = format!("kubernetes-{version}-oc-{OPENSHIFT_VERSION}");
    match conda::find_client(environment.search_path.as_deref()) {
        Some(client) => cache::get_or_fill(&cache, &format!("conda-{versions}"), |prefix| {
            conda::install_kubernetes(&client, version, prefix)
        }),
        None => cache::get_or_fill(&cache, &format!("releases-{versions}"), |prefix| {
            releases::install(&environment.mirrors, version, prefix)
        }),
    }
    .context("cannot fetch the Kubernetes programs (KUBE_BIN_DIR can name a folder that has them)")
}
