use chrono::TimeDelta;
use k8s_openapi::api::core::v1::{self as core, ContainerState, PodCondition, PodSpec, PodStatus};

use super::{Metadata, Raw, time, validated};
use crate::api::{keys, names};
use crate::plan::{Container, Detail, Ending, Exit, Kind, Pod, PodPhase, Role, State};
use crate::text;

/// The longest that a readiness probe may fail, after its initial delay, before that is reported.
const READINESS_ALLOWANCE: i64 = 10;

pub fn is_app(meta: &Metadata) -> bool {
    meta.controller()
        .is_some_and(|owner| owner.kind == "ReplicationController")
}

pub fn view(raw: &Raw) -> Pod {
    let (meta, status) = (&raw.metadata, validated::<PodStatus>(&raw.status));
    let (role, ready) = (role(meta), condition(&status, "Ready", "True").is_some());
    Pod {
        id: meta.identity(Kind::Pod),
        role,
        owner: meta.owner(),
        attempt_id: meta.attempt_id(),
        created: meta.creation_timestamp.unwrap_or_default(),
        started: time(&status.start_time),
        deletion_deadline: meta.deletion_timestamp,
        phase: status.phase.as_deref().map_or(PodPhase::Pending, |phase| {
            phase.parse().unwrap_or(PodPhase::Running)
        }),
        ready,
        detail: (role != Role::App || !ready)
            .then(|| Box::new(detail(&validated(&raw.spec), &status))),
    }
}

fn role(meta: &Metadata) -> Role {
    let stage = meta
        .label(keys::HOOK_TYPE)
        .and_then(|kind| kind.strip_prefix("hook-")?.parse().ok());
    let index = meta
        .annotation(keys::JOB_INDEX)
        .and_then(|index| index.parse().ok());
    match (stage, index) {
        _ if is_app(meta) => Role::App,
        _ if meta
            .label(keys::DEPLOYER_FOR)
            .is_some_and(|revision| names::deployer(revision) == meta.name) =>
        {
            Role::Deployer
        }
        (Some(stage), Some(index)) => Role::HookIndex(stage, index),
        (Some(stage), None) => Role::Hook(stage),
        (None, _) => Role::Other,
    }
}

fn condition<'a>(status: &'a PodStatus, kind: &str, truth: &str) -> Option<&'a PodCondition> {
    status
        .conditions
        .iter()
        .flatten()
        .find(|condition| condition.type_ == kind && condition.status == truth)
}

fn detail(spec: &PodSpec, status: &PodStatus) -> Detail {
    let words = |reason: &Option<String>, message: &Option<String>| {
        text::quote(message.as_ref().or(reason.as_ref()).map_or("", |it| it))
    };
    let ended = match (
        status.reason.as_deref(),
        condition(status, "DisruptionTarget", "True"),
    ) {
        (Some("DeadlineExceeded"), _) => Some(Ending::ActiveDeadline),
        (_, Some(disruption)) => Some(Ending::Disrupted(words(
            &disruption.reason,
            &disruption.message,
        ))),
        // The kubelet gives a pod-level reason only when it ends or rejects the pod itself.
        (Some(_), None) if status.phase.as_deref() == Some("Failed") => {
            Some(Ending::Disrupted(words(&status.reason, &status.message)))
        }
        _ => None,
    };
    let setting_up = status.phase.as_deref() == Some("Pending")
        && condition(status, "PodReadyToStartContainers", "False").is_some();
    Detail {
        containers: spec
            .init_containers
            .iter()
            .flatten()
            .chain(&spec.containers)
            .map(|it| container(it, status))
            .collect(),
        ended,
        unschedulable: condition(status, "PodScheduled", "False")
            .map(|it| words(&it.reason, &it.message)),
        awaited_mounts: setting_up
            .then(|| spec.volumes.iter().flatten().filter_map(source).collect()),
        restarts: spec.restart_policy.as_deref() != Some("Never"),
    }
}

fn source(volume: &core::Volume) -> Option<String> {
    let secret = volume
        .secret
        .as_ref()
        .and_then(|it| Some(("Secret", it.secret_name.as_ref()?)));
    let map = volume.config_map.as_ref().map(|it| ("ConfigMap", &it.name));
    let claim = volume
        .persistent_volume_claim
        .as_ref()
        .map(|it| ("claim", &it.claim_name));
    secret
        .or(map)
        .or(claim)
        .map(|(kind, name)| format!("{kind} {name:?}"))
}

fn container(spec: &core::Container, pod: &PodStatus) -> Container {
    let mut statuses = pod
        .init_container_statuses
        .iter()
        .chain(&pod.container_statuses)
        .flatten();
    let status = statuses.find(|status| status.name == spec.name);
    Container {
        name: spec.name.clone(),
        image: spec.image.clone().unwrap_or_default(),
        state: status
            .and_then(|status| state(status.state.as_ref()?))
            .unwrap_or_default(),
        previous: status.and_then(|status| exit(status.last_state.as_ref()?)),
        restart_count: status
            .and_then(|status| status.restart_count.try_into().ok())
            .unwrap_or(0),
        sidecar: spec.restart_policy.as_deref() == Some("Always"),
        ready: status.is_some_and(|status| status.ready),
        probe_allowance: probe_allowance(spec),
    }
}

fn state(state: &ContainerState) -> Option<State> {
    let waiting = state.waiting.as_ref().map(|waiting| State::Waiting {
        reason: waiting.reason.clone().unwrap_or_default(),
        message: text::quote(waiting.message.as_deref().unwrap_or_default()),
    });
    let running = state.running.as_ref().map(|running| State::Running {
        since: time(&running.started_at),
    });
    exit(state).map(State::Exited).or(running).or(waiting)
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

/// A startup probe states how long starting may take, so it gets all of that.
fn probe_allowance(spec: &core::Container) -> Option<TimeDelta> {
    let seconds = |probe: &core::Probe, most: i64| {
        let tries = i64::from(probe.period_seconds.unwrap_or(10))
            * i64::from(probe.failure_threshold.unwrap_or(3));
        i64::from(probe.initial_delay_seconds.unwrap_or(0)) + tries.min(most)
    };
    let startup = spec
        .startup_probe
        .as_ref()
        .map(|probe| seconds(probe, i32::MAX.into()));
    let readiness = spec
        .readiness_probe
        .as_ref()
        .map(|probe| seconds(probe, READINESS_ALLOWANCE));
    TimeDelta::try_seconds(
        startup
            .into_iter()
            .chain(readiness)
            .reduce(i64::saturating_add)?,
    )
}
