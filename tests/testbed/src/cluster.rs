//! A running cluster, as tests see it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::control_plane::ControlPlane;
use crate::node::{Node, Runtime};
use crate::sandbox::Sandbox;
use crate::scratch::Scratch;
use crate::simulated::SimulatedNode;
use crate::{Api, Binaries, MetricsApi, gateway_api, webhook};

/// Its processes and its folder go away on drop, or when this process ends in any way.
pub struct Cluster {
    // Fields drop in this order, so the folder outlives everything that writes to it.
    node: Option<Node>,
    _simulated: Option<SimulatedNode>,
    control_plane: ControlPlane,
    scratch: Scratch,
    _sandbox: Option<Sandbox>,
}

impl Cluster {
    /// etcd, the API server and the controller manager, on loopback. Nothing schedules or runs
    /// pods, and nothing evicts a pod that is bound to an unknown node.
    pub fn control_plane(binaries: &Binaries) -> Result<Cluster> {
        let scratch = Scratch::new()?;
        let control_plane = ControlPlane::start(binaries, scratch.path(), None)?;
        Ok(Cluster {
            node: None,
            _simulated: None,
            control_plane,
            scratch,
            _sandbox: None,
        })
    }

    /// A control plane with a node that only pretends to run pods, but runs `rolloutd` for
    /// deployers.
    pub fn with_simulated_node(binaries: &Binaries, rolloutd: &Path) -> Result<Cluster> {
        let cluster = Cluster::control_plane(binaries)?;
        let node = SimulatedNode::start(
            &cluster.control_plane,
            cluster.dir(),
            rolloutd,
            binaries.path("oc"),
        )?;
        Ok(Cluster {
            _simulated: Some(node),
            ..cluster
        })
    }

    /// A control plane with a scheduler, and one node named `real` that is ready for pods. A
    /// sandbox (`scripts/sandbox.sh`) holds one such cluster at a time.
    ///
    /// The node has the images `localhost/app:1`, `:2` and `:3` (busybox, sleeping until SIGTERM)
    /// and `localhost/openshift-deployer:1`. It enforces no resource limits, and it has no DNS and
    /// routes no Service address except that of the API.
    pub fn with_real_node(binaries: &Binaries) -> Result<Cluster> {
        let sandbox = Sandbox::claim()?;
        let scratch = Scratch::new()?;
        let (dir, network) = (scratch.path(), &sandbox.network);
        let (runtime, control_plane) = std::thread::scope(|scope| {
            let runtime = scope.spawn(|| Runtime::start(binaries, dir, network));
            let control_plane = ControlPlane::start(binaries, dir, Some(network));
            (
                runtime.join().expect("starting containerd panicked"),
                control_plane,
            )
        });
        let (runtime, control_plane) = (runtime?, control_plane?);
        let node = Node::start(binaries, dir, network, &control_plane, runtime)?;
        Ok(Cluster {
            node: Some(node),
            _simulated: None,
            control_plane,
            scratch,
            _sandbox: Some(sandbox),
        })
    }

    /// The scratch folder, which holds a `<program>.log` for each server.
    pub fn dir(&self) -> &Path {
        self.scratch.path()
    }

    /// The API server's address, as `https://127.0.0.1:<port>`.
    pub fn url(&self) -> String {
        self.control_plane.clients.url.clone()
    }

    /// A kubeconfig file for a member of `system:masters`.
    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.control_plane.clients.admin_kubeconfig.clone()
    }

    /// A kubeconfig file with a day's token of an existing ServiceAccount, in its namespace.
    pub fn kubeconfig_for(&self, namespace: &str, service_account: &str) -> Result<PathBuf> {
        self.control_plane
            .clients
            .kubeconfig_for(namespace, service_account)
    }

    /// `kubectl`, as the administrator.
    pub fn kubectl(&self) -> Command {
        self.control_plane.clients.command("kubectl")
    }

    /// `oc`, as the administrator.
    pub fn oc(&self) -> Command {
        self.control_plane.clients.command("oc")
    }

    /// Kills the API server and starts it on the same port and data. Returns once it is ready.
    pub fn restart_api_server(&self) -> Result<()> {
        self.without_api_server(|| ())
    }

    /// As [`Cluster::restart_api_server`], and runs `meanwhile` while there is none.
    pub fn without_api_server(&self, meanwhile: impl FnOnce()) -> Result<()> {
        self.control_plane.restart_api_server(meanwhile)
    }

    /// As [`Cluster::restart_api_server`], with the API server of another version.
    pub fn upgrade_api_server(&self, binaries: &Binaries) -> Result<()> {
        self.control_plane.upgrade_api_server(binaries)
    }

    /// Installs the CRDs of Gateway API, and returns once they are served. It may be called again.
    ///
    /// They are the files in the folder `GATEWAY_API_CRDS` if that is set. Otherwise they are
    /// stand-ins, which validate nothing but give an HTTPRoute its usual defaults.
    pub fn install_gateway_api(&self) -> Result<()> {
        gateway_api::install(&self.control_plane.clients)
    }

    /// Serves `metrics.k8s.io` from this process. A cluster with a real node cannot reach it.
    pub fn serve_metrics(&self) -> Result<MetricsApi> {
        let api = Api::new(&self.admin_kubeconfig())?;
        MetricsApi::start(api, &self.control_plane.credentials.server)
    }

    /// Has a webhook apply a JSON patch to each new object of a core `resource` that `selector` matches.
    /// It serves until this process ends.
    pub fn mutate(&self, name: &str, resource: &str, selector: Value, patch: &Value) -> Result<()> {
        let api = Api::new(&self.admin_kubeconfig())?;
        let client = webhook::serve(&self.control_plane.credentials, patch)?;
        webhook::register(&api, name, resource, selector, client)
    }

    /// Loads an OCI archive into the node, under the name that the archive records.
    pub fn import_image(&self, oci_archive: &Path) -> Result<()> {
        self.runtime()?.import(oci_archive)
    }

    /// Gives an image that has been imported a further name.
    pub fn name_image(&self, image: &str, name: &str) -> Result<()> {
        self.runtime()?.name_image(image, name)
    }

    /// Sends SIGKILL to a container, which is named by the `containerID` in its pod's status.
    pub fn kill_container(&self, id: &str) -> Result<()> {
        self.runtime()?.kill(id)
    }

    fn runtime(&self) -> Result<&Runtime> {
        let node = self.node.as_ref();
        let node = node.context("only a cluster with a real node has images and containers")?;
        Ok(&node.runtime)
    }
}
