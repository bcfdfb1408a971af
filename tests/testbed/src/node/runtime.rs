//! containerd, with its pod network and its images.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::images;
use crate::command::Run;
use crate::component::{Component, SYSTEM_PATH};
use crate::sandbox::Network;
use crate::{Binaries, Process};

const INSTALL_HINT: &str = "scripts/install-node-packages.sh installs it";
const CNI_PLUGIN_DIRS: [&str; 3] = ["/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"];

pub(crate) struct Runtime {
    containerd: Process,
    ctr: PathBuf,
    dir: PathBuf,
}

impl Runtime {
    pub(crate) fn start(binaries: &Binaries, dir: &Path, network: &Network) -> Result<Self> {
        system_program("runc")?;
        let busybox = system_program("busybox")?;
        let runtime = Self {
            ctr: system_program("ctr")?,
            containerd: Component::new(system_program("containerd")?)
                .flag("config", write_config(dir, network)?)
                .flag("root", dir.join("containerd/root"))
                .flag("state", dir.join("containerd/state"))
                .flag("address", socket(dir))
                .start(dir)?,
            dir: dir.to_owned(),
        };

        let archive = dir.join("images.tar");
        images::write(&busybox, &binaries.path("oc"), &archive)?;
        runtime
            .containerd
            .wait_until("answer", || runtime.ctr().arg("version").run())?;
        runtime.import(&archive)?;
        fs::remove_file(archive)?;
        Ok(runtime)
    }

    pub(super) fn socket(&self) -> PathBuf {
        socket(&self.dir)
    }

    pub(crate) fn import(&self, archive: &Path) -> Result<()> {
        let mut import = self.ctr();
        import.args(["images", "import"]).arg(archive);
        import
            .run()
            .with_context(|| format!("cannot import {}", archive.display()))?;
        self.await_images()
    }

    pub(crate) fn name_image(&self, image: &str, name: &str) -> Result<()> {
        self.ctr().args(["images", "tag", image, name]).run()?;
        self.await_images()
    }

    /// A pod that is created before the CRI plugin has caught up would go into pull back-off.
    fn await_images(&self) -> Result<()> {
        self.containerd
            .wait_until("offer the images to the kubelet", || {
                let unseen = r#"labels."io.cri-containerd.image"!=managed"#;
                let names = self
                    .ctr()
                    .args(["images", "list", "--quiet", unseen])
                    .run()?;
                ensure!(names.trim().is_empty(), "it has not seen {names}");
                Ok(())
            })
    }

    pub(crate) fn kill(&self, container: &str) -> Result<()> {
        let task = container.trim_start_matches("containerd://");
        let kill = ["tasks", "kill", "--signal", "KILL", task];
        self.ctr().args(kill).run().map(drop)
    }

    fn ctr(&self) -> Command {
        let mut ctr = Command::new(&self.ctr);
        ctr.arg("--address")
            .arg(self.socket())
            .args(["--namespace", "k8s.io"]);
        ctr
    }

    /// Containers are not containerd's children, and outlive it by design.
    fn remove_containers(&self) -> Result<()> {
        let tasks = self.ctr().args(["tasks", "list", "--quiet"]).run()?;
        if !tasks.trim().is_empty() {
            // The CRI plugin races to delete each killed task, so "not found" is to be expected.
            let delete = ["tasks", "delete", "--force"];
            self.ctr().args(delete).args(tasks.lines()).output()?;
        }
        Ok(())
    }

    /// Volumes, root filesystems and network namespaces would keep the folder from being removed.
    fn unmount_all(&self) -> Result<()> {
        let mounts = Command::new("findmnt")
            .args(["--list", "--output=TARGET"])
            .run()?;
        for mount in mounts
            .lines()
            .rev()
            .filter(|it| Path::new(it).starts_with(&self.dir))
        {
            Command::new("umount").args(["--lazy", mount]).output()?;
        }
        Ok(())
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // Whatever this misses ends with the sandbox.
        let _ = self.remove_containers();
        self.containerd.kill();
        let _ = self.unmount_all();
    }
}

fn socket(dir: &Path) -> PathBuf {
    dir.join("containerd.sock")
}

fn system_program(name: &str) -> Result<PathBuf> {
    which::which_in(name, Some(SYSTEM_PATH), "/")
        .with_context(|| format!("{name} is missing: {INSTALL_HINT}"))
}

fn write_config(dir: &Path, network: &Network) -> Result<PathBuf> {
    let plugins = CNI_PLUGIN_DIRS
        .into_iter()
        .find(|plugins| Path::new(plugins).join("bridge").exists())
        .with_context(|| format!("the CNI bridge plugin is missing: {INSTALL_HINT}"))?;

    let cni_dir = dir.join("cni");
    let pod_network = json!({
        "cniVersion": "0.4.0",
        "name": "pods",
        "plugins": [{
            "type": "bridge",
            "bridge": network.bridge,
            "ipam": {
                "type": "host-local",
                "dataDir": cni_dir.join("leases"),
                "ranges": [[{"subnet": network.pod_subnet, "gateway": network.node_address}]],
                "routes": [{"dst": "0.0.0.0/0", "gw": network.node_address}],
            },
        }],
    });
    fs::create_dir_all(&cni_dir)?;
    fs::write(cni_dir.join("pods.conflist"), pod_network.to_string())?;

    let config = format!(
        include_str!("containerd.toml"),
        sandbox_image = images::SANDBOX,
        cni_plugins = plugins,
        cni_dir = cni_dir.display(),
    );
    let path = dir.join("containerd.toml");
    fs::write(&path, config)?;
    Ok(path)
}
