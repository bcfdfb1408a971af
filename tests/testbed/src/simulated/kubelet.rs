//! The life of one pod.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use http::Method;
use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use kube::ResourceExt;
use serde_json::{Value, json};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::script::{self, Script};
use super::status::{self, Run, Status};
use super::{Host, NAME, address, deployer};
use crate::Process;

/// Stands for the kubelet's back-off between restarts.
const RESTART_DELAY: Duration = Duration::from_millis(300);
/// After this many restarts a container stays in its back-off, and stops loading the API server.
const MAX_RESTARTS: i32 = 3;

struct Life {
    host: Arc<Host>,
    latest: watch::Receiver<Pod>,
    pod: Pod,
    spec: PodSpec,
    status: Mutex<Status>,
    deployer: Mutex<Option<Process>>,
}

pub(super) async fn run(host: Arc<Host>, latest: watch::Receiver<Pod>) {
    let pod = latest.borrow().clone();
    let spec = pod.spec.clone().unwrap_or_default();
    let status = Mutex::new(Status {
        started: status::now(),
        address: address::assign(&pod),
        ..Status::default()
    });
    let life = Life {
        host,
        latest,
        pod,
        spec,
        status,
        deployer: Mutex::default(),
    };
    let mut gone = life.latest.clone();
    tokio::select! {
        () = life.live() => {}
        _ = gone.wait_for(|_| false) => {}
    }
    life.host.logs.close(&life.pod);
}

impl Life {
    async fn live(&self) {
        if self.spec.scheduler_name.as_deref() != Some("default-scheduler") {
            return;
        }
        if let Some(message) = script::why_unschedulable(&self.spec) {
            let condition = json!({
                "type": "PodScheduled",
                "status": "False",
                "reason": "Unschedulable",
                "message": message,
            });
            return self.patch_status(json!({"conditions": [condition]})).await;
        }
        let binding = json!({
            "metadata": {"name": self.pod.name_any(), "uid": self.pod.uid()},
            "target": {"name": NAME},
        });
        self.send(Method::POST, "/binding", "json", binding).await;

        let deleted = || self.until(|pod| pod.metadata.deletion_timestamp.is_some());
        tokio::select! {
            succeeded = self.run_containers() => {
                self.end(if succeeded { "Succeeded" } else { "Failed" }, None).await;
            }
            () = deleted() => self.stop(None).await,
            () = self.until(|pod| pod.annotations().contains_key("simulated/evict")) => {
                self.stop(Some(("Evicted", "The node was low on resource: memory."))).await;
            }
            () = self.past_active_deadline() => {
                let message = "Pod was active on the node longer than the specified deadline";
                self.stop(Some(("DeadlineExceeded", message))).await;
            }
        }
        deleted().await;
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": self.pod.uid()}});
        self.send(Method::DELETE, "", "json", options).await;
    }

    /// A pod's deadline may be shortened while it runs.
    async fn past_active_deadline(&self) {
        let began = Instant::now();
        let deadline_of = |pod: &Pod| pod.spec.as_ref()?.active_deadline_seconds;
        loop {
            let deadline = deadline_of(&self.latest.borrow());
            let seconds = deadline.map_or(u32::MAX.into(), i64::unsigned_abs);
            tokio::select! {
                () = sleep_until(began + Duration::from_secs(seconds)) => return,
                () = self.until(|pod| deadline_of(pod) != deadline) => {}
            }
        }
    }

    async fn run_containers(&self) -> bool {
        self.released("start").await;
        for container in self.spec.init_containers.iter().flatten() {
            if container.restart_policy.is_some() {
                self.update(container, |run| (run.state, run.ready) = (running(), true))
                    .await;
            } else if !self.run_container(container).await {
                return false;
            }
        }
        join_all(
            self.spec
                .containers
                .iter()
                .map(|container| self.run_container(container)),
        )
        .await
        .iter()
        .all(|ok| *ok)
    }

    /// Returns whether it succeeded, once it will not be restarted.
    async fn run_container(&self, container: &Container) -> bool {
        for restarts in 0..=MAX_RESTARTS {
            let (code, message) = self.run_once(container, restarts).await;
            self.host.logs.end(&self.pod, container);
            let ended = status::terminated(code, &message);
            if code == 0 || self.spec.restart_policy.as_deref() == Some("Never") {
                // Reported with the pod's phase, unless another container keeps the pod running.
                let mut status = self.status.lock().await;
                let run = status.runs.entry(container.name.clone()).or_default();
                (run.state, run.ready) = (ended, false);
                if self.spec.containers.len() > 1 {
                    self.patch_status(status.patch(&self.spec)).await;
                }
                return code == 0;
            }
            let state = status::waiting("CrashLoopBackOff", "back-off restarting failed container");
            self.update(container, |run| {
                *run = Run {
                    state,
                    previous: ended,
                    restarts,
                    ready: false,
                }
            })
            .await;
            sleep(RESTART_DELAY).await;
        }
        pending().await
    }

    async fn run_once(&self, container: &Container, restarts: i32) -> (i32, String) {
        let start = |ready| {
            self.update(container, move |run| {
                (run.state, run.restarts, run.ready) = (running(), restarts, ready)
            })
        };
        let script = script::of(&self.pod, container, restarts);
        let log = self.host.logs.begin(
            &self.host.dir,
            &self.pod,
            container,
            !matches!(script, Script::Deploy(_)),
        );
        match script {
            Script::Serve => {
                if is_held(&self.latest.borrow(), "ready") {
                    start(false).await;
                    self.released("ready").await;
                }
                start(true).await;
            }
            Script::NeverReady => start(false).await,
            Script::CannotStart { reason, message } => {
                self.update(container, |run| {
                    run.state = status::waiting(reason, &message)
                })
                .await;
            }
            Script::Exit(code) => {
                self.status
                    .lock()
                    .await
                    .runs
                    .entry(container.name.clone())
                    .or_default()
                    .restarts = restarts;
                return (code, String::new());
            }
            Script::OutOfMemory => return (137, String::new()),
            Script::Hold => {
                start(true).await;
                let code = |pod: &Pod| pod.annotations().get("simulated/exit")?.parse().ok();
                self.until(|pod| code(pod).is_some()).await;
                return (code(&self.latest.borrow()).unwrap_or(1), String::new());
            }
            Script::Deploy(which) => {
                let command = deployer::command(
                    &self.host,
                    which,
                    &self.pod,
                    container,
                    &self.termination_log(),
                )
                .await;
                match command.and_then(|command| Process::spawn(command, &log)) {
                    Ok(process) => *self.deployer.lock().await = Some(process),
                    Err(error) => return (128, format!("{error:#}")),
                }
                start(true).await;
                return self.deployer_exit().await;
            }
        }
        pending().await
    }

    fn termination_log(&self) -> std::path::PathBuf {
        self.host.dir.join(format!(
            "{}.termination",
            self.pod.uid().unwrap_or_default()
        ))
    }

    async fn deployer_exit(&self) -> (i32, String) {
        loop {
            if let Some(exit) = self
                .deployer
                .lock()
                .await
                .as_ref()
                .and_then(Process::exited)
            {
                return (
                    exit.code().unwrap_or(143),
                    std::fs::read_to_string(self.termination_log()).unwrap_or_default(),
                );
            }
            sleep(Duration::from_millis(2)).await;
        }
    }

    async fn stop(&self, reason: Option<(&'static str, &'static str)>) {
        self.released("stop").await;
        let is_deployer = self
            .deployer
            .lock()
            .await
            .as_ref()
            .map(|process| process.signal("TERM"))
            .is_some();
        let (code, message) = if is_deployer {
            self.deployer_exit().await
        } else {
            (143, String::new())
        };
        for run in self
            .status
            .lock()
            .await
            .runs
            .values_mut()
            .filter(|run| !run.state["running"].is_null())
        {
            (run.state, run.ready) = (status::terminated(code, &message), false);
        }
        self.end(
            if code == 0 && reason.is_none() {
                "Succeeded"
            } else {
                "Failed"
            },
            reason,
        )
        .await;
    }

    async fn end(&self, phase: &'static str, reason: Option<(&'static str, &'static str)>) {
        self.host.logs.close(&self.pod);
        let mut status = self.status.lock().await;
        (status.phase, status.reason) = (Some(phase), reason);
        self.patch_status(status.patch(&self.spec)).await;
    }

    async fn update(&self, container: &Container, change: impl FnOnce(&mut Run)) {
        let mut status = self.status.lock().await;
        change(status.runs.entry(container.name.clone()).or_default());
        self.patch_status(status.patch(&self.spec)).await;
    }

    async fn patch_status(&self, status: Value) {
        let patch = json!({"metadata": {"uid": self.pod.uid()}, "status": status});
        self.send(
            Method::PATCH,
            "/status",
            "strategic-merge-patch+json",
            patch,
        )
        .await;
    }

    /// Tries until the API server gives a verdict, as a test may be restarting it.
    async fn send(&self, method: Method, part: &str, format: &str, body: Value) {
        let path = format!(
            "/api/v1/namespaces/{}/pods/{}{part}",
            self.pod.namespace().unwrap_or_default(),
            self.pod.name_any()
        );
        while let Err(refusal) = self
            .host
            .api
            .send(method.clone(), &path, format, &body)
            .await
        {
            match refusal.code {
                404 | 409 => return,
                400 | 422 => return eprintln!("simulated node: {path}: {refusal}"),
                _ => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn released(&self, gate: &str) {
        self.until(|pod| !is_held(pod, gate)).await;
        if let Some(milliseconds) = self
            .pod
            .annotations()
            .get("simulated/slow")
            .and_then(|it| it.parse().ok())
        {
            sleep(Duration::from_millis(milliseconds)).await;
        }
    }

    async fn until(&self, holds: impl FnMut(&Pod) -> bool) {
        if self.latest.clone().wait_for(holds).await.is_err() {
            pending().await
        }
    }
}

fn is_held(pod: &Pod, gate: &str) -> bool {
    pod.annotations()
        .get("simulated/hold")
        .is_some_and(|held| held == gate)
}

fn running() -> Value {
    json!({"running": {"startedAt": status::now()}})
}
