//! A cluster with rolloutd installed, and the objects that the parts share.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Api, Binaries, Cluster, Process, audit, free_port, http_get, wait_for, wait_until};

use crate::Builds;

pub const IMAGE: &str = "localhost/rolloutd:dev";
const THREADS: usize = 16;

pub struct Lab {
    pub cluster: Cluster,
    pub api: Api,
    pub rolloutd: PathBuf,
}

pub struct Daemon {
    pub process: Process,
    address: String,
}

impl Lab {
    /// A cluster for each build, which has that build's manifests and runs it as the deployer.
    pub fn one_for_each(builds: &Builds) -> Result<Vec<Lab>> {
        // Starting one is mostly waiting, so they start together.
        std::thread::scope(|scope| {
            let start = |rolloutd| scope.spawn(move || Lab::simulated(rolloutd));
            let threads: Vec<_> = builds.all().into_iter().map(start).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("starting a cluster panicked"))
                .collect()
        })
    }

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
        ensure!(manifests.wait()?.success(), "rolloutd manifests failed");
        lab.kubectl("wait --for condition=Established crd --all", Stdio::null())?;
        lab.namespace(audit::NAMESPACE)?;
        // The garbage collector pauses when it discovers a new kind, which must not happen during a
        // measurement. Once it has collected this orphan, it knows DeploymentConfigs.
        let owner = json!({
            "apiVersion": "apps.openshift.io/v1",
            "kind": "DeploymentConfig",
            "name": "gone",
            "uid": "1",
        });
        let maps = path("configmaps", "default");
        lab.api.post(
            &maps,
            &json!({"metadata": {"name": "orphan", "ownerReferences": [owner]}}),
        )?;
        wait_until("the garbage collector", || {
            let orphan = lab.api.get(&format!("{maps}/orphan"));
            orphan.is_err_and(|refusal| refusal.code == 404)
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

    /// The installed build's command line, as the administrator. `words` are split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(&self.rolloutd);
        command
            .env("KUBECONFIG", self.cluster.admin_kubeconfig())
            .args(words.split(' '));
        command
    }

    /// Returns once the config at `url` has the revision `version`, and `value` in its status.
    pub fn await_status(&self, url: &str, version: usize, field: &str, value: impl Into<Value>) {
        let value = value.into();
        wait_until(&format!("{url} to have the {field} {value}"), || {
            self.api.get(url).is_ok_and(|it| {
                it["status"]["latestVersion"] == version && it["status"][field] == value
            })
        });
    }

    /// Creates the RolloutPolicy, or replaces its spec.
    pub fn set_policy(&self, namespace: &str, name: &str, spec: &Value) -> Result<()> {
        let policy = json!({
            "apiVersion": "rolloutd.dev/v1",
            "kind": "RolloutPolicy",
            "metadata": {"name": name},
            "spec": spec,
        });
        let url = format!("{}/{name}", path("rolloutpolicies", namespace));
        Ok(self.api.apply(&url, &policy).map(drop)?)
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

    /// The daemon of the build that is installed here, with the API for `oc`.
    pub fn daemon(&self) -> Result<Daemon> {
        self.daemon_of(&self.rolloutd)
    }

    /// Runs `rolloutd` as the default install does. The simulated node cannot run the daemon's pod,
    /// so the Service is pointed at loopback.
    pub fn daemon_of(&self, rolloutd: &Path) -> Result<Daemon> {
        let spec = json!({
            "type": "ExternalName",
            "externalName": "127.0.0.1",
            "clusterIP": null,
            "clusterIPs": null,
        });
        self.api.patch(
            &format!("{}/rolloutd-api", path("services", "rolloutd-system")),
            &json!({ "spec": spec }),
        )?;
        let api_address = format!("127.0.0.1:{}", free_port()?);
        self.start_daemon(
            rolloutd,
            &["--deployer-image", IMAGE, "--oc-api", &api_address],
        )
    }

    /// The daemon of the build that is installed here, with no other flags than these.
    pub fn daemon_with(&self, flags: &[&str]) -> Result<Daemon> {
        self.start_daemon(&self.rolloutd, flags)
    }

    /// Returns once it leads.
    fn start_daemon(&self, rolloutd: &Path, flags: &[&str]) -> Result<Daemon> {
        let address = format!("127.0.0.1:{}", free_port()?);
        let mut command = Command::new(rolloutd);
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

    /// Does `work` for each number below `count`, from several threads.
    pub fn in_parallel(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<()> + Sync,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            let work = &work;
            let threads: Vec<_> = (0..THREADS)
                .map(|first| {
                    scope.spawn(move || (first..count).step_by(THREADS).try_for_each(work))
                })
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("a thread panicked"))
        })
    }
}

impl Daemon {
    /// The sum of a metric's series whose labels have none of `unwanted`. It is `None` if the
    /// daemon cannot be scraped or lacks the metric, so that a wrong name does not read as zero.
    pub fn sum(&self, metric: &str, unwanted: &[&str]) -> Option<f64> {
        let metrics = http_get(&self.address, "/metrics").ok()?;
        let series: Vec<_> = metrics
            .lines()
            .filter(|line| line.split(['{', ' ']).next() == Some(metric))
            .collect();
        if series.is_empty() {
            return None;
        }
        series
            .into_iter()
            .filter(|line| !unwanted.iter().any(|part| line.contains(part)))
            .map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
            .sum()
    }

    /// Requests other than watches and the Lease's.
    pub fn requests(&self) -> usize {
        self.requests_besides(&[r#"verb="watch""#])
    }

    /// Writes other than the Lease's.
    pub fn writes(&self) -> usize {
        self.requests_besides(&[r#"verb="watch""#, r#"verb="list""#, r#"verb="get""#])
    }

    fn requests_besides(&self, verbs: &[&str]) -> usize {
        let unwanted = [verbs, &[r#"resource="leases""#]].concat();
        let sum = || self.sum("rolloutd_api_requests_total", &unwanted);
        wait_for("the count of requests", sum) as usize
    }

    /// How many configs are in `state`.
    pub fn configs_in(&self, state: &str) -> Option<usize> {
        let metrics = http_get(&self.address, "/metrics").ok()?;
        let series = format!(r#"rolloutd_configs{{state="{state}"}} "#);
        let mut lines = metrics.lines();
        lines.find_map(|line| line.strip_prefix(&series)?.parse().ok())
    }

    /// Returns once it has asked for nothing for a second.
    pub fn await_quiet(&self) {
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
        "imagestreams" | "imagestreamtags" => "apis/image.openshift.io/v1",
        "rolloutpolicies" | "rolloutruns" => "apis/rolloutd.dev/v1",
        "httproutes" => "apis/gateway.networking.k8s.io/v1",
        "leases" => "apis/coordination.k8s.io/v1",
        "deployments" => "apis/apps/v1",
        _ => "api/v1",
    };
    format!("/{group}/namespaces/{namespace}/{plural}")
}

pub fn template(name: &str, version: usize) -> Value {
    let container = json!({
        "name": "main",
        "image": "localhost/app:1",
        "env": [{"name": "VERSION", "value": version.to_string()}],
    });
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}})
}

pub fn config(name: &str, replicas: u32, strategy: &Value) -> Value {
    json!({
        "apiVersion": "apps.openshift.io/v1direct",
        "kind": "DeploymentConfig",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"app": name},
            "strategy": strategy,
            "template": template(name, 1),
        },
    })
}

pub fn deployment(name: &str, replicas: u32) -> Value {
    let spec = json!({
        "replicas": replicas,
        "selector": {"matchLabels": {"app": name}},
        "template": template(name, 1),
    });
    json!({"metadata": {"name": name}, "spec": spec})
}

pub fn under_policy(mut config: Value, policy: &str) -> Value {
    config["metadata"]["annotations"] = json!({"rolloutd.dev/policy": policy});
    config
}
