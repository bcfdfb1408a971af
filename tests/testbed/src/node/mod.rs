//! A node that runs real containers.

mod images;
mod kubelet;
mod oci;
mod runtime;

use std::path::Path;

use anyhow::{Result, ensure};

use crate::clients::Clients;
use crate::control_plane::{ControlPlane, api_client};
use crate::sandbox::Network;
use crate::{Binaries, Process};
pub(crate) use runtime::Runtime;

const NAME: &str = "real";

pub(crate) struct Node {
    _scheduler: Process,
    // Dropped before the runtime, or it would restart the containers that the runtime removes.
    _kubelet: Process,
    pub(crate) runtime: Runtime,
}

impl Node {
    pub(crate) fn start(
        binaries: &Binaries,
        dir: &Path,
        network: &Network,
        control_plane: &ControlPlane,
        runtime: Runtime,
    ) -> Result<Self> {
        let clients = &control_plane.clients;
        let scheduler = api_client(binaries.path("kube-scheduler"), clients).start(dir)?;
        let kubelet = kubelet::start(binaries, dir, network, control_plane, &runtime.socket())?;
        kubelet.wait_until("make the node ready", || takes_pods(clients))?;
        // It serves no health endpoint here, so only an early exit can be noticed.
        scheduler.wait_until("start", || Ok(()))?;
        Ok(Self {
            _scheduler: scheduler,
            _kubelet: kubelet,
            runtime,
        })
    }
}

fn takes_pods(clients: &Clients) -> Result<()> {
    let node = clients.get_json(&format!("/api/v1/nodes/{NAME}"))?;
    let conditions = &node["status"]["conditions"];
    let ready = (conditions.as_array().into_iter().flatten())
        .any(|condition| condition["type"] == "Ready" && condition["status"] == "True");
    ensure!(ready, "the node is not ready: {conditions}");
    let taints = &node["spec"]["taints"];
    ensure!(taints.is_null(), "the node is tainted: {taints}");
    Ok(())
}
