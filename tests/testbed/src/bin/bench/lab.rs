//! A cluster with rolloutd installed, and the objects that the parts share.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Api, Binaries, Cluster, Process, audit, free_port, http_get, wait_for, wait_until};

const IMAGE: &str = "localhost/rolloutd:dev";

pub struct Lab {
    pub cluster: Cluster,
    pub api: Api,
    rolloutd: PathBuf,
}

pub struct Daemon {
    pub process: Process,
    address: String,
}

impl Lab {
    pub fn simulated(rolloutd: &Path) -> Result<Lab> {
        Lab::install(
            Cluster::with_simulated_node(&Binaries::locate()?, rolloutd)?,
            rolloutd,
        )
    }

    /// The daemon runs as its Deployment, from the image that `make image` built.
    pub fn real(rolloutd: &Path) -> Result<Lab> {
        let cluster = Cluster::with_real_node(&Binaries::locate()?)?;
        cluster.import_image(Path::new("target/image/rolloutd.tar"))?;
        let lab = Lab::install(cluster, rolloutd)?;
        lab.kubectl(
            "-n rolloutd-system rollout status deployment/rolloutd",
            Stdio::null(),
        )?;
        Ok(lab)
    }

    fn install(cluster: Cluster, rolloutd: &Path) -> Result<Lab> {
        let lab = Lab {
            api: Api::new(&cluster.admin_kubeconfig())?,
            cluster,
            rolloutd: rolloutd.to_owned(),
        };
        let mut manifests = Command::new(rolloutd)
            .args(["manifests", "--image", IMAGE])
            .stdout(Stdio::piped())
            .spawn()?;
        lab.kubectl(
            "apply -f -",
            manifests.stdout.take().map_or(Stdio::null(), Stdio::from),
        )?;
        manifests.wait()?;
        lab.kubectl("wait --for condition=Established crd --all", Stdio::null())?;
        lab.namespace(audit::NAMESPACE)?;
        // The garbage collector stops to take in a new kind, which must not fall into a measurement.
        let owner = json!({"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "gone", "uid": "1"});
        let maps = path("configmaps", "default");
        lab.api.post(
            &maps,
            &json!({"metadata": {"name": "orphan", "ownerReferences": [owner]}}),
        )?;
        wait_until("the garbage collector", || {
            lab.api.get(&format!("{maps}/orphan")).is_err()
        });
        Ok(lab)
    }

    fn kubectl(&self, words: &str, input: Stdio) -> Result<()> {
        let status = self
            .cluster
            .kubectl()
            .args(words.split(' '))
            .stdin(input)
            .stdout(Stdio::null())
            .status()?;
        ensure!(status.success(), "kubectl {words} failed");
        Ok(())
    }

    pub fn namespace(&self, name: &str) -> Result<()> {
        self.api
            .post("/api/v1/namespaces", &json!({"metadata": {"name": name}}))?;
        wait_until("the namespace", || {
            self.api
                .get(&format!("{}/default", path("serviceaccounts", name)))
                .is_ok()
        });
        Ok(())
    }

    /// As the default install runs it. The simulated node runs no daemon, so the Service leads to loopback.
    pub fn daemon(&self) -> Result<Daemon> {
        let spec = json!({"type": "ExternalName", "externalName": "127.0.0.1", "clusterIP": null, "clusterIPs": null});
        self.api.patch(
            &format!("{}/rolloutd-api", path("services", "rolloutd-system")),
            &json!({ "spec": spec }),
        )?;
        self.daemon_with(&[
            "--deployer-image",
            IMAGE,
            "--oc-api",
            &format!("127.0.0.1:{}", free_port()?),
        ])
    }

    /// Returns once it leads.
    pub fn daemon_with(&self, flags: &[&str]) -> Result<Daemon> {
        let address = format!("127.0.0.1:{}", free_port()?);
        let mut command = Command::new(&self.rolloutd);
        command
            .arg("run")
            .args(flags)
            .args(["--listen", &address, "--kubeconfig"]);
        command.arg(self.cluster.kubeconfig_for("rolloutd-system", "rolloutd")?);
        let daemon = Daemon {
            process: Process::spawn(command, &self.cluster.dir().join("rolloutd.log"))?,
            address,
        };
        wait_until("the daemon to lead", || {
            daemon.sum("rolloutd_leader", &[]) == Some(1.)
        });
        Ok(daemon)
    }

    /// Does `work` for each number below `count`, from 16 threads.
    pub fn in_parallel(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<()> + Sync,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            let work = &work;
            let threads: Vec<_> = (0..16)
                .map(|first| scope.spawn(move || (first..count).step_by(16).try_for_each(work)))
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("a thread panicked"))
        })
    }
}

impl Daemon {
    /// The sum of a metric's series whose labels have none of `unwanted`, or nothing if it cannot be scraped.
    fn sum(&self, metric: &str, unwanted: &[&str]) -> Option<f64> {
        let metrics = http_get(&self.address, "/metrics").ok()?;
        let is_wanted = |line: &&str| {
            line.starts_with(metric) && !unwanted.iter().any(|part| line.contains(part))
        };
        metrics
            .lines()
            .filter(is_wanted)
            .map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
            .sum()
    }

    /// Requests other than watches and the Lease's.
    pub fn requests(&self) -> f64 {
        let unwanted = [r#"verb="watch""#, r#"resource="leases""#];
        wait_for("the metrics", || {
            self.sum("rolloutd_api_requests_total", &unwanted)
        })
    }

    /// Returns once it has asked for nothing for a second.
    pub fn settle(&self) {
        loop {
            let before = self.requests();
            std::thread::sleep(std::time::Duration::from_secs(1));
            if self.requests() == before {
                return;
            }
        }
    }

    pub fn stop(self) {
        self.process.signal("TERM");
        wait_until("the daemon to stop", || self.process.exited().is_some());
    }
}

pub fn path(plural: &str, namespace: &str) -> String {
    let group = match plural {
        "deploymentconfigs" => "apis/apps.openshift.io/v1direct",
        "deployments" => "apis/apps/v1",
        _ => "api/v1",
    };
    format!("/{group}/namespaces/{namespace}/{plural}")
}

pub fn template(name: &str, version: usize) -> Value {
    let container = json!({"name": "main", "image": "localhost/app:1", "env": [{"name": "VERSION", "value": version.to_string()}]});
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}})
}

pub fn config(name: &str, replicas: u32, strategy: &Value) -> Value {
    json!({
        "apiVersion": "apps.openshift.io/v1direct", "kind": "DeploymentConfig", "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"app": name}, "strategy": strategy, "template": template(name, 1)},
    })
}
