//! Reads a ReplicationController as a revision.
//!
//! Anyone who may edit it can set its annotations to anything, so none of them is trusted.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ReplicationControllerStatus;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::api::{
    self, Attempt, Executor, Fingerprint, FrozenConfig, HeldBack, Labels, Outline, Phase, Progress,
    Spec, Template, Tracked, keys, names,
};
use crate::core::gates;
use crate::observed::{
    Cancellation, Counts, Frozen, Kind, Revision, TriggerImage, Uid, WorkloadKind,
};
use crate::wire::raw::{Metadata, Raw, Size, bounded, validated};
use crate::{config, text};

#[derive(Default, Deserialize)]
struct OwnTemplate {
    template: Option<Template>,
}

/// A ReplicationController without a revision's name, label and phase belongs to something else,
/// and is left alone.
pub fn view(raw: &Raw) -> Option<Revision> {
    let meta = &raw.metadata;
    let (config, number) = names::split_revision(&meta.name)?;
    if meta.label(keys::CONFIG_NAME) != Some(config) {
        return None;
    }
    let phase: Phase = meta.annotation(keys::PHASE)?.parse().ok()?;
    let reason = meta.annotation(keys::STATUS_REASON).unwrap_or_default();
    let reason = text::line(reason, text::MESSAGE);
    let status: ReplicationControllerStatus = validated(&raw.status);
    let attempt = record::<Attempt>(meta, keys::ATTEMPT);
    let progress = record::<Progress>(meta, keys::PROGRESS);
    let tracked = record::<Tracked>(meta, keys::TRACKED);
    // Without this record, a hook would read the user's ConfigMaps in place of the copies.
    let frozen = tracked
        .as_ref()
        .map_err(String::clone)
        .and_then(|_| frozen_config(raw));
    let spec = frozen.as_ref().ok().map(|frozen| &frozen.spec);

    Some(Revision {
        id: meta.identity(Kind::Revision),
        workload: config.to_owned(),
        workload_kind: WorkloadKind::Config,
        set: None,
        number,
        created: meta.creation_timestamp?,
        deleting: meta.deletion_timestamp.is_some(),
        controller: meta.controller().map(|owner| Uid(owner.uid.clone())),
        other_owners: meta.other_owners(),
        phase,
        cancellation: cancellation(meta, &reason),
        reason,
        paused: is_true(meta, keys::PAUSED),
        desired: desired(meta),
        no_deployer: meta.annotations.contains_key(keys::NO_DEPLOYER),
        has_custom_deployer: spec.is_some_and(|spec| !spec.strategy.is_built_in()),
        skips_hooks: is_true(meta, keys::SKIP_HOOKS),
        is_undo: meta.annotations.contains_key(keys::UNDO_TO),
        held_back: held_back(meta),
        policy: meta.annotation(keys::POLICY).map(Box::from),
        promotion: record(meta, keys::PROMOTE).unwrap_or_default(),
        record: None,
        wants_gate_trial: meta.annotations.contains_key(keys::TRY_GATES),
        failed_strategy: spec
            .filter(|_| phase == Phase::Failed)
            .map(|spec| spec.strategy.fingerprint(&spec.template)),
        executor: spec.map_or(Executor::Pod, |spec| {
            spec.strategy.executor_or(Executor::Pod)
        }),
        template: spec.map_or_else(|| own_template(raw), |spec| spec.template.fingerprint),
        selector: spec
            .map(|spec| config::selector(config, spec).into())
            .unwrap_or_default(),
        tracked: tracked.ok().filter(|it| !it.is_empty()).map(Arc::new),
        details: frozen
            .as_ref()
            .ok()
            .and_then(|frozen| frozen.status.details.clone()),
        images: spec
            .map(|spec| trigger_images(meta, spec))
            .unwrap_or_default(),
        frozen: keep_spec(meta, phase, frozen, &attempt, &progress),
        attempt: attempt.unwrap_or_default(),
        progress: keep_progress(phase, progress.unwrap_or_default()),
        fence: record(meta, keys::FENCE).unwrap_or_default(),
        replicas: validated::<Size>(&raw.spec).replicas,
        counts: counts(meta, &status),
        pod_refusal: pod_refusal(&status),
    })
}

fn keep_spec(
    meta: &Metadata,
    phase: Phase,
    frozen: Result<FrozenConfig, String>,
    attempt: &Result<Attempt, String>,
    progress: &Result<Progress, String>,
) -> Frozen {
    if !phase.is_in_progress() {
        return Frozen::NotLoaded;
    }
    let with_policys_hooks = frozen.and_then(|mut frozen| {
        frozen
            .spec
            .strategy
            .add_hooks(record(meta, keys::POLICY_HOOKS)?);
        Ok(frozen)
    });
    match (with_policys_hooks, attempt, progress) {
        (Err(why), _, _) => Frozen::Unreadable(why),
        // Taking a corrupt record for an empty one could run a hook a second time.
        (_, Err(why), _) | (_, _, Err(why)) => Frozen::Unreadable(why.clone()),
        (Ok(FrozenConfig { mut spec, .. }), Ok(_), Ok(_)) => {
            // The frozen config keeps its hooks, so that a later retry can run them.
            if is_true(meta, keys::SKIP_HOOKS) {
                spec.strategy.remove_hooks();
            }
            Frozen::Spec(Arc::new(spec.into()))
        }
    }
}

/// A cluster has many ended rollouts, and the crash gate has no more use for their pods. Only the
/// report on a failure, or on a release that a gate never saw, still shows the other gates.
pub(super) fn keep_progress(phase: Phase, mut progress: Progress) -> Progress {
    if let Some(run) = progress.steps.as_mut().filter(|_| !phase.is_in_progress()) {
        run.restarts_before.clear();
        let has_blind_gate = gates::blind_gates(run).next().is_some();
        run.gates
            .take_if(|_| phase == Phase::Complete && !has_blind_gate);
    }
    progress
}

fn held_back(meta: &Metadata) -> Option<Box<HeldBack>> {
    let mut record: HeldBack = record(meta, keys::HELD_BACK).ok()?;
    record.revisions.truncate(HeldBack::MAX_REVISIONS);
    record.revisions.shrink_to_fit();
    (!record.revisions.is_empty()).then(|| Box::new(record))
}

fn is_true(meta: &Metadata, key: &str) -> bool {
    meta.annotation(key)
        .is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// OpenShift's format says who cancelled a rollout only in the words of its reason.
fn cancellation(meta: &Metadata, reason: &str) -> Option<Cancellation> {
    if !is_true(meta, keys::CANCELLED) {
        return None;
    }
    if reason == Cancellation::Superseded.reason() {
        return Some(Cancellation::Superseded);
    }
    Some(Cancellation::ByUser)
}

/// It is written to `spec.replicas`, so it has to fit that field.
fn desired(meta: &Metadata) -> Option<u32> {
    let desired: i32 = meta.annotation(keys::DESIRED_REPLICAS)?.parse().ok()?;
    desired.try_into().ok()
}

/// If the frozen config is corrupt, this is the best account of what the revision runs.
fn own_template(raw: &Raw) -> Fingerprint {
    let template = bounded::<OwnTemplate>(&raw.spec).template;
    template
        .map(|template| template.fingerprint)
        .unwrap_or_default()
}

/// A ReplicaSet's status has the same fields.
pub(super) fn counts(meta: &Metadata, status: &ReplicationControllerStatus) -> Counts {
    let count = |count: i32| u32::try_from(count).unwrap_or(0);
    Counts {
        current: status.observed_generation.unwrap_or(0) >= meta.generation,
        pods: count(status.replicas),
        ready: count(status.ready_replicas.unwrap_or(0)),
        available: count(status.available_replicas.unwrap_or(0)),
    }
}

pub(super) fn pod_refusal(status: &ReplicationControllerStatus) -> Option<String> {
    let mut conditions = status.conditions.iter().flatten();
    let failure = conditions.find(|condition| condition.type_ == "ReplicaFailure")?;
    failure.message.clone().filter(|_| failure.status == "True")
}

fn trigger_images(meta: &Metadata, spec: &Spec) -> Vec<TriggerImage> {
    let replaced: Labels = record(meta, keys::REPLACED_IMAGES).unwrap_or_default();
    let outlines = spec.template.outline.iter();
    let mut images = vec![];
    for container in outlines.flat_map(Outline::all_containers) {
        let replaced = replaced.get(&container.name);
        if replaced.is_some() || spec.trigger_of(&container.name).is_some() {
            images.push(TriggerImage {
                container: container.name.clone(),
                image: container.image.clone(),
                // OpenShift writes a trigger's image into the spec, so its revisions replaced
                // nothing.
                replaced: replaced.unwrap_or(&container.image).clone(),
            });
        }
    }
    images
}

pub fn frozen_config(raw: &Raw) -> Result<FrozenConfig, String> {
    let key = keys::FROZEN_CONFIG;
    let frozen = match raw.metadata.annotation(key) {
        Some(json) => api::parse(json),
        None => Err("it is missing".to_owned()),
    };
    frozen.map_err(|why| format!("the frozen config ({key}) cannot be read: {why}"))
}

/// A record that has not been written yet is an empty one.
fn record<T: DeserializeOwned + Default>(meta: &Metadata, key: &str) -> Result<T, String> {
    let Some(json) = meta.annotation(key) else {
        return Ok(T::default());
    };
    api::parse(json).map_err(|why| format!("the annotation {key} cannot be read: {why}"))
}
