//! A Helm release of a chart that a test writes.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use testbed::Tool;

use super::{Config, Project, Value, json, policy};

/// Far longer than any test here takes, so a Helm that fails has not just timed out.
const TIMEOUT: &str = "--timeout=10m";

pub struct Release<'a> {
    project: &'a Project,
    folder: TempDir,
    pub helm: Tool,
}

impl Release<'_> {
    pub fn of(project: &Project) -> Release<'_> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("chart/templates")).unwrap();
        let chart = json!({"apiVersion": "v2", "name": "web", "version": "1.0.0"});
        fs::write(folder.path().join("chart/Chart.yaml"), chart.to_string()).unwrap();
        Release {
            project,
            folder,
            helm: Tool::Helm,
        }
    }

    /// `helm upgrade --install --wait`, of a chart that holds this config.
    pub fn upgrade(&self, config: &Config) -> Command {
        self.add("config", &config.0);
        let mut helm = Command::new(self.helm.locate().unwrap());
        for variable in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
            helm.env(variable, self.folder.path());
        }
        helm.env("KUBECONFIG", self.project.site.cluster.admin_kubeconfig())
            .env("KUBECACHEDIR", self.folder.path())
            .current_dir(self.folder.path())
            .args(["upgrade", "--install", "--wait", TIMEOUT, "web", "./chart"])
            .args(["--namespace", &self.project.namespace]);
        helm
    }

    /// Adds a policy to the chart. Helm applies it after the config.
    pub fn add_policy(&self, spec: Value) {
        self.add("policy", &policy(spec));
    }

    pub fn add(&self, name: &str, object: &Value) {
        let file = self
            .folder
            .path()
            .join(format!("chart/templates/{name}.yaml"));
        fs::write(file, serde_saphyr::to_string(object).unwrap()).unwrap();
    }
}
