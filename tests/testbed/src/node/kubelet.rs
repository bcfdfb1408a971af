//! A kubelet that leaves the machine's own settings alone.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::component::Component;
use crate::control_plane::ControlPlane;
use crate::sandbox::Network;
use crate::{Binaries, Process};

pub(super) fn start(
    binaries: &Binaries,
    dir: &Path,
    network: &Network,
    control_plane: &ControlPlane,
    runtime_socket: &Path,
) -> Result<Process> {
    let credentials = &control_plane.credentials;
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{}", runtime_socket.display()),
        "tlsCertFile": credentials.server.certificate,
        "tlsPrivateKeyFile": credentials.server.key,
        "authentication": {"x509": {"clientCAFile": credentials.ca}},
        "healthzPort": 0,
        "maxPods": 110,
        "kubeAPIQPS": 500,
        "kubeAPIBurst": 1000,
        "podLogsDir": dir.join("pod-logs"),
        "volumePluginDir": dir.join("volume-plugins"),
        // No DNS server listens at this address, so look-ups fail at once. Without any address, the
        // kubelet would warn about every pod.
        "clusterDNS": [network.node_address],
        "resolvConf": "",

        // The machine is not the kubelet's to manage.
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failCgroupV1": false,
        "failSwapOn": false,
        "localStorageCapacityIsolation": false,
        "makeIPTablesUtilChains": false,
        "oomScoreAdj": 0,

        // A full disk must not cost a test its pods, or images that cannot be pulled again.
        "evictionHard": {"memory.available": "0%"},
        "imageGCHighThresholdPercent": 100,
    });
    let config_file = dir.join("kubelet.json");
    fs::write(&config_file, config.to_string())?;

    Component::new(binaries.path("kubelet"))
        .flag("config", config_file)
        .flag("kubeconfig", &control_plane.clients.admin_kubeconfig)
        .flag("root-dir", dir.join("kubelet"))
        .flag("hostname-override", super::NAME)
        .flag("node-ip", network.node_address.to_string())
        .start(dir)
}
