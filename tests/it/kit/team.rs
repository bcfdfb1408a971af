//! A namespace under a ClusterRolloutPolicy, and the people who work in it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::*;

/// Someone with the role `edit` in one namespace, and nothing else.
pub struct User<'a> {
    project: &'a Project,
    kubeconfig: PathBuf,
}

impl User<'_> {
    pub fn kubectl(&self, words: &str) -> Command {
        self.run(self.project.kubectl(words))
    }

    pub fn rolloutd(&self, words: &str) -> Command {
        self.run(self.project.rolloutd(words))
    }

    /// A merge patch of an object such as `dc/web`.
    pub fn patch(&self, object: &str, patch: Value) -> Command {
        let mut command = self.kubectl(&format!("patch {object} --type merge -p"));
        command.arg(patch.to_string());
        command
    }

    fn run(&self, mut command: Command) -> Command {
        command.env("KUBECONFIG", &self.kubeconfig);
        command
    }
}

impl Project {
    pub fn user(&self, name: &str, groups: &[&str]) -> User<'_> {
        self.kubectl(&format!(
            "create rolebinding {name} --clusterrole edit --user {name}"
        ))
        .succeeds();
        let admin = self.site.cluster.admin_kubeconfig();
        let mut settings: Value = serde_json::from_slice(&fs::read(&admin).unwrap()).unwrap();
        settings["users"][0]["user"]["as"] = json!(name);
        settings["users"][0]["user"]["as-groups"] = json!(groups);
        let kubeconfig = admin.with_file_name(format!("{}-{name}", self.namespace));
        fs::write(&kubeconfig, settings.to_string()).unwrap();

        let user = User {
            project: self,
            kubeconfig,
        };
        wait_until("the binding", || {
            user.kubectl("get rolloutruns").outcome().0 == 0
        });
        user
    }

    /// A daemon that serves this namespace from `home`, since a namespace's label skips the daemon's own.
    pub fn start_daemon_from(&self, home: &Project, flags: &[&str]) -> Daemon {
        let kubeconfig = home.daemon_kubeconfig();
        for binding in home
            .list("rolebindings")
            .iter()
            .filter(|it| it["roleRef"]["kind"] == "ClusterRole")
        {
            let mut copy = binding.clone();
            copy["metadata"] = json!({"name": binding.name()});
            self.post("rolebindings", copy);
        }
        Daemon::start(
            &kubeconfig,
            &[&["--namespace", &self.namespace], flags].concat(),
        )
    }

    /// The policy has the namespace's name.
    pub fn set_cluster_policy(&self, spec: Value) {
        let name = &self.namespace;
        let policy = json!({"apiVersion": "rolloutd.dev/v1", "kind": "ClusterRolloutPolicy", "metadata": {"name": name}, "spec": spec});
        self.api
            .apply(
                &format!("/apis/rolloutd.dev/v1/clusterrolloutpolicies/{name}"),
                &policy,
            )
            .unwrap();
        self.kubectl(&format!(
            "label --overwrite namespace {name} rolloutd.dev/policy={name}"
        ))
        .succeeds();
    }

    /// The RolloutRun of a revision, as kubectl names it.
    pub fn run_of(&self, revision: &str) -> String {
        let suffix = if self.workload == Workload::Config {
            ".dc"
        } else {
            ""
        };
        format!("rolloutruns/{revision}{suffix}")
    }

    /// The workload `web`, as kubectl names it.
    pub fn web(&self) -> &'static str {
        if self.workload == Workload::Config {
            "dc/web"
        } else {
            WEB
        }
    }
}
