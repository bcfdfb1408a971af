//! rolloutd's own chart, through real Helm.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use testbed::Tool;

use super::site::IMAGE;
use super::{Run, Site, Value, json, repository};

pub const HOME: &str = "rolloutd-system";

pub struct Chart {
    folder: TempDir,
}

impl Chart {
    /// With these values, and the image that the tests use.
    pub fn with(values: Value) -> Chart {
        let (repository, tag) = IMAGE.split_once(':').unwrap();
        let mut all = json!({"image": {"repository": repository, "tag": tag}});
        json_patch::merge(&mut all, &values);
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("values.json"), all.to_string()).unwrap();
        Chart { folder }
    }

    pub fn helm(&self) -> Command {
        let mut helm = Command::new(Tool::Helm.locate().unwrap());
        for variable in [
            "HELM_CACHE_HOME",
            "HELM_CONFIG_HOME",
            "HELM_DATA_HOME",
            "KUBECACHEDIR",
        ] {
            helm.env(variable, self.folder.path());
        }
        helm.env("KUBECONFIG", "/nonexistent");
        helm
    }

    fn release(&self, verb: &[&str], namespace: &str) -> Command {
        let mut helm = self.helm();
        helm.args(verb)
            .arg("rolloutd")
            .arg(repository("deploy/chart"))
            .args(["--namespace", namespace, "--values"])
            .arg(self.folder.path().join("values.json"));
        helm
    }

    pub fn template(&self, namespace: &str) -> Command {
        self.release(&["template"], namespace)
    }

    /// Those that stay installed, and so not the hook that runs before an uninstall.
    pub fn objects(&self, namespace: &str) -> Vec<Value> {
        serde_saphyr::from_multiple(&self.template(namespace).arg("--no-hooks").succeeds()).unwrap()
    }

    /// `helm upgrade --install`, into [`HOME`].
    pub fn upgrade(&self, site: &Site) -> Command {
        let mut helm = self.release(&["upgrade", "--install", "--create-namespace"], HOME);
        helm.env("KUBECONFIG", site.cluster.admin_kubeconfig());
        helm
    }

    pub fn uninstall(&self, site: &Site) -> String {
        self.helm()
            .env("KUBECONFIG", site.cluster.admin_kubeconfig())
            .args(["uninstall", "rolloutd", "--wait", "--namespace", HOME])
            .succeeds()
    }
}
