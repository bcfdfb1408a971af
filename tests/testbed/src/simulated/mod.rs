//! A node that reports its pods' status as their specs script it, and runs only deployers.
//!
//! [`script`] lists the images and commands that it knows. A pod's annotations steer it further:
//!
//! | Annotation | Effect |
//! |---|---|
//! | `simulated/hold: start`, `ready` or `stop` | The pod waits at that point until this changes |
//! | `simulated/slow: MILLISECONDS` | The pod takes that long to start, and to stop |
//! | `simulated/kubeconfig: FILE` | The built-in deployer uses it, such as to go through a proxy |
//! | `simulated/exit: CODE` | Ends the command `hold` |
//! | `simulated/evict` | Evicts the pod, as a kubelet that is short of memory does |

mod address;
mod deployer;
mod kubelet;
mod logs;
mod script;
mod status;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::api::{Api, RUNTIME};
use crate::control_plane::ControlPlane;

const NAME: &str = "simulated";

pub(crate) struct SimulatedNode {
    _tasks: JoinSet<()>,
}

struct Host {
    api: Api,
    /// How a kubeconfig names the API server.
    server: Value,
    dir: PathBuf,
    rolloutd: PathBuf,
    oc: PathBuf,
    logs: logs::Logs,
}

impl SimulatedNode {
    pub(crate) fn start(
        control_plane: &ControlPlane,
        dir: &Path,
        rolloutd: &Path,
        oc: PathBuf,
    ) -> Result<SimulatedNode> {
        let clients = &control_plane.clients;
        let host = Arc::new(Host {
            api: Api::new(&clients.admin_kubeconfig)?,
            server: clients.server(),
            dir: dir.join("pods"),
            rolloutd: rolloutd.to_owned(),
            oc,
            logs: logs::Logs::default(),
        });
        std::fs::create_dir(&host.dir)?;
        let mut tasks = JoinSet::new();
        let (port, serve) =
            RUNTIME.block_on(host.logs.server(&control_plane.credentials.server))?;
        let status = json!({
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            "conditions": [{"type": "Ready", "status": "True"}],
        });
        host.api.post(
            "/api/v1/nodes",
            &json!({"metadata": {"name": NAME}, "status": status}),
        )?;
        tasks.spawn_on(serve, RUNTIME.handle());
        tasks.spawn_on(dispatch(host), RUNTIME.handle());
        Ok(SimulatedNode { _tasks: tasks })
    }
}

/// Gives each pod a task, and keeps that task told of the pod's latest version.
async fn dispatch(host: Arc<Host>) {
    let pods = watcher(
        kube::Api::<Pod>::all(host.api.client.clone()),
        watcher::Config::default(),
    );
    let mut events = std::pin::pin!(pods.default_backoff());
    let mut known = HashMap::<Option<String>, watch::Sender<Pod>>::new();
    let mut tasks = JoinSet::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(watcher::Event::Apply(pod) | watcher::Event::InitApply(pod)) => {
                match known.get(&pod.uid()) {
                    Some(task) => drop(task.send(pod)),
                    None => {
                        let uid = pod.uid();
                        let (sender, receiver) = watch::channel(pod);
                        known.insert(uid, sender);
                        tasks.spawn(kubelet::run(host.clone(), receiver));
                    }
                }
            }
            Ok(watcher::Event::Delete(pod)) => drop(known.remove(&pod.uid())),
            _ => {}
        }
        while tasks.try_join_next().is_some() {}
    }
}
