//! Reduces a pod to its role, its phase, and what is needed to explain why it is not ready.

use std::collections::HashMap;

use chrono::TimeDelta;
use k8s_openapi::api::core::v1::{ContainerState, ContainerStatus, PodCondition, PodStatus};

use super::pod_spec::{ContainerSpec, PodSpec, Volume};
use crate::api::{keys, names};
use crate::observed::{Container, Detail, Ending, Exit, Kind, Pod, PodPhase, Role, State};
use crate::text;
use crate::wire::raw::{Metadata, Raw, bounded, time};

pub fn is_app(meta: &Metadata) -> bool {
    meta.controller()
        .is_some_and(|owner| ["ReplicationController", "ReplicaSet"].contains(&owner.kind.as_str()))
}

fn is_orphan(meta: &Metadata) -> bool {
    let revision = meta.label(keys::REVISION_LABEL);
    meta.controller().is_none()
        && meta.label(keys::DEPLOYER_FOR).is_none()
        && revision.is_some()
        && revision == meta.annotation(keys::REVISION_NAME)
}

pub fn view(raw: &Raw) -> Pod {
    let meta = &raw.metadata;
    let status = bounded::<PodStatus>(&raw.status);
    let role = role(meta);
    let created = meta.creation_timestamp.unwrap_or_default();
    let ready_since = condition(&status, "Ready", "True")
        .map(|ready| time(&ready.last_transition_time).unwrap_or(created));
    let ready = ready_since.is_some();
    let phase = match &status.phase {
        // A pod in the phase Unknown may still be running.
        Some(phase) => phase.parse().unwrap_or(PodPhase::Running),
        None => PodPhase::Pending,
    };
    let has_restarted = container_statuses(&status).any(|status| status.restart_count > 0);
    let needs_detail = !(ready && matches!(role, Role::App | Role::Orphan)) || has_restarted;
    Pod {
        id: meta.identity(Kind::Pod),
        role,
        owner: meta.owner(),
        attempt_id: meta.attempt_id(),
        created,
        started: time(&status.start_time),
        deletion_deadline: meta.deletion_timestamp,
        phase,
        ready,
        ready_since,
        detail: needs_detail.then(|| Box::new(detail(&bounded(&raw.spec), &status))),
    }
}

fn role(meta: &Metadata) -> Role {
    if is_app(meta) {
        return Role::App;
    }
    if is_orphan(meta) {
        return Role::Orphan;
    }
    if let Some(revision) = meta.label(keys::DEPLOYER_FOR)
        && names::deployer(revision) == meta.name
    {
        return Role::Deployer;
    }
    let stage = meta
        .label(keys::HOOK_TYPE)
        .and_then(|kind| kind.strip_prefix("hook-")?.parse().ok());
    let Some(stage) = stage else {
        return Role::Other;
    };
    match meta.annotation(keys::JOB_INDEX).map(str::parse) {
        Some(Ok(index)) => Role::HookIndex(stage, index),
        _ => Role::Hook(stage),
    }
}

fn condition<'a>(status: &'a PodStatus, kind: &str, value: &str) -> Option<&'a PodCondition> {
    let mut conditions = status.conditions.iter().flatten();
    conditions.find(|condition| condition.type_ == kind && condition.status == value)
}

fn container_statuses(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    let of_init_containers = status.init_container_statuses.iter();
    of_init_containers
        .chain(&status.container_statuses)
        .flatten()
}

fn detail(spec: &PodSpec, status: &PodStatus) -> Detail {
    let lists = [&spec.init_containers, &spec.containers];
    let containers = lists.into_iter().flatten().flatten();
    let statuses = container_statuses(status);
    let statuses: HashMap<_, _> = statuses.map(|status| (&status.name, status)).collect();
    let unscheduled = condition(status, "PodScheduled", "False");
    let setting_up = status.phase.as_deref() == Some("Pending")
        && condition(status, "PodReadyToStartContainers", "False").is_some();
    Detail {
        containers: containers
            .map(|spec| container(spec, statuses.get(&spec.name).copied()))
            .collect(),
        ended: ending(status),
        unschedulable: unscheduled
            .map(|condition| message_or_reason(&condition.message, &condition.reason)),
        awaited_mounts: setting_up.then(|| {
            let volumes = spec.volumes.iter().flatten();
            volumes.filter_map(Volume::source).collect()
        }),
        unready_since: condition(status, "Ready", "False")
            .and_then(|ready| time(&ready.last_transition_time)),
        restarts: spec.restart_policy.as_deref() != Some("Never"),
        active_deadline: spec
            .active_deadline_seconds
            .and_then(TimeDelta::try_seconds),
    }
}

fn ending(status: &PodStatus) -> Option<Ending> {
    if status.reason.as_deref() == Some("DeadlineExceeded") {
        return Some(Ending::ActiveDeadline);
    }
    if let Some(disruption) = condition(status, "DisruptionTarget", "True") {
        return Some(Ending::Disrupted(message_or_reason(
            &disruption.message,
            &disruption.reason,
        )));
    }
    // The kubelet gives a pod-level reason only when it ends or rejects the pod itself.
    if status.reason.is_some() && status.phase.as_deref() == Some("Failed") {
        return Some(Ending::Disrupted(message_or_reason(
            &status.message,
            &status.reason,
        )));
    }
    None
}

fn message_or_reason(message: &Option<String>, reason: &Option<String>) -> String {
    text::quote(message.as_deref().or(reason.as_deref()).unwrap_or_default())
}

fn container(spec: &ContainerSpec, status: Option<&ContainerStatus>) -> Container {
    Container {
        name: spec.name.clone(),
        image: spec.image.clone(),
        state: status
            .and_then(|status| state(status.state.as_ref()?))
            .unwrap_or_default(),
        previous: status.and_then(|status| exit(status.last_state.as_ref()?)),
        restart_count: status
            .and_then(|status| status.restart_count.try_into().ok())
            .unwrap_or(0),
        sidecar: spec.restart_policy.as_deref() == Some("Always"),
        ready: status.is_some_and(|status| status.ready),
        probe_allowance: spec.probe_allowance(),
    }
}

fn state(state: &ContainerState) -> Option<State> {
    if let Some(exit) = exit(state) {
        return Some(State::Exited(exit));
    }
    if let Some(running) = &state.running {
        return Some(State::Running {
            since: time(&running.started_at),
        });
    }
    let waiting = state.waiting.as_ref()?;
    Some(State::Waiting {
        reason: waiting.reason.clone().unwrap_or_default(),
        message: text::quote(waiting.message.as_deref().unwrap_or_default()),
    })
}

fn exit(state: &ContainerState) -> Option<Exit> {
    let ended = state.terminated.as_ref()?;
    Some(Exit {
        code: ended.exit_code,
        out_of_memory: ended.reason.as_deref() == Some("OOMKilled"),
        message: text::line(ended.message.as_deref().unwrap_or_default(), text::MESSAGE),
        at: time(&ended.finished_at),
    })
}
