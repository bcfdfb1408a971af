//! Kubeconfig files, and the command-line clients that use them.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::Binaries;
use crate::command::Run;
use crate::credentials::Credentials;

pub(crate) struct Clients {
    pub(crate) url: String,
    pub(crate) admin_kubeconfig: PathBuf,
    binaries: Binaries,
    dir: PathBuf,
    ca: PathBuf,
}

impl Clients {
    pub(crate) fn new(
        binaries: &Binaries,
        dir: &Path,
        port: u16,
        credentials: &Credentials,
    ) -> Result<Self> {
        let url = format!("https://127.0.0.1:{port}");
        let admin = json!({
            "client-certificate": credentials.admin.certificate,
            "client-key": credentials.admin.key,
        });
        Ok(Self {
            admin_kubeconfig: write_kubeconfig(
                dir,
                &server(&url, &credentials.ca),
                "default",
                &admin,
            )?,
            url,
            binaries: binaries.clone(),
            dir: dir.to_owned(),
            ca: credentials.ca.clone(),
        })
    }

    /// `kubectl` or `oc`, as the administrator, untouched by the user's own settings.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.binaries.path(program));
        command
            .env("KUBECONFIG", &self.admin_kubeconfig)
            .env("KUBECACHEDIR", self.dir.join("discovery-cache"))
            .env("KUBERC", "off");
        command
    }

    /// The body of a successful GET. It is time-limited, because start-up polls with it.
    pub(crate) fn get(&self, path: &str) -> Result<String> {
        self.command("kubectl")
            .args(["get", "--request-timeout=10s", "--raw", path])
            .run()
    }

    pub(crate) fn get_json(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.get(path)?)?)
    }

    pub(crate) fn kubeconfig_for(&self, namespace: &str, account: &str) -> Result<PathBuf> {
        let token = self
            .command("kubectl")
            .args(["create", "token", account, "--duration=24h"])
            .args(["--namespace", namespace])
            .run()
            .with_context(|| format!("no token for the ServiceAccount {namespace}/{account}"))?;
        let user = json!({ "token": token.trim() });
        write_kubeconfig(&self.dir, &self.server(), namespace, &user)
    }

    pub(crate) fn server(&self) -> Value {
        server(&self.url, &self.ca)
    }
}

fn server(url: &str, ca: &Path) -> Value {
    json!({"server": url, "certificate-authority": ca})
}

/// Every call makes a new file, so a reader of an earlier one never sees it half written.
pub(crate) fn write_kubeconfig(
    dir: &Path,
    server: &Value,
    namespace: &str,
    user: &Value,
) -> Result<PathBuf> {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "testbed",
        "clusters": [{"name": "testbed", "cluster": server}],
        "users": [{"name": "testbed", "user": user}],
        "contexts": [{
            "name": "testbed",
            "context": {"cluster": "testbed", "user": "testbed", "namespace": namespace},
        }],
    });
    let mut file = tempfile::Builder::new()
        .prefix("kubeconfig-")
        .tempfile_in(dir)?;
    file.write_all(config.to_string().as_bytes())?;
    Ok(file.into_temp_path().keep()?)
}
