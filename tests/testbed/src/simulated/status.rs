//! A pod's status, as a kubelet words it.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use chrono::{SecondsFormat, Utc};
use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::{Value, json};

pub(super) fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub(super) fn waiting(reason: &str, message: &str) -> Value {
    json!({"waiting": {"reason": reason, "message": message}})
}

pub(super) fn terminated(code: i32, message: &str) -> Value {
    let reason = match code {
        0 => "Completed",
        137 => "OOMKilled",
        _ => "Error",
    };
    json!({
        "terminated": {
            "exitCode": code,
            "reason": reason,
            "message": message,
            "startedAt": now(),
            "finishedAt": now(),
        },
    })
}

#[derive(Clone, Default)]
pub(super) struct Run {
    pub state: Value,
    pub previous: Value,
    pub restarts: i32,
    pub ready: bool,
}

#[derive(Clone, Default)]
pub(super) struct Status {
    pub started: String,
    pub address: Option<Ipv4Addr>,
    /// By name, which is the order in which a kubelet lists them.
    pub runs: BTreeMap<String, Run>,
    /// The final phase, once there is one.
    pub phase: Option<&'static str>,
    pub reason: Option<(&'static str, &'static str)>,
}

impl Status {
    pub fn patch(&self, spec: &PodSpec) -> Value {
        let run = |container: &Container| self.runs.get(&container.name);
        let list = |containers: &[Container]| -> Vec<Value> {
            let mut containers: Vec<_> = containers.iter().collect();
            containers.sort_by_key(|container| &container.name);
            let unstarted = Run {
                state: waiting("PodInitializing", ""),
                ..Run::default()
            };
            let entry = |container: &Container| {
                let Run {
                    state,
                    previous,
                    restarts,
                    ready,
                } = run(container).unwrap_or(&unstarted);
                json!({
                    "name": container.name, "image": container.image, "imageID": "",
                    "state": state, "lastState": previous, "restartCount": restarts, "ready": ready,
                })
            };
            containers.into_iter().map(entry).collect()
        };
        let has_run = |it| {
            run(it).is_some_and(|run| run.state["waiting"].is_null() || !run.previous.is_null())
        };
        let phase = self
            .phase
            .unwrap_or(if spec.containers.iter().all(has_run) {
                "Running"
            } else {
                "Pending"
            });
        let ready = phase == "Running"
            && spec
                .containers
                .iter()
                .all(|it| run(it).is_some_and(|run| run.ready));
        json!({
            "phase": phase,
            "reason": self.reason.map(|(reason, _)| reason),
            "message": self.reason.map(|(_, message)| message),
            "startTime": self.started,
            "podIP": self.address,
            "conditions": [
                {
                    "type": "Ready",
                    "status": if ready { "True" } else { "False" },
                    "lastTransitionTime": now(),
                },
            ],
            "initContainerStatuses": list(spec.init_containers.as_deref().unwrap_or_default()),
            "containerStatuses": list(&spec.containers),
        })
    }
}
