//! Reads a RolloutRun as a revision. Its pods are counted later, from its ReplicaSet.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::revision::keep_progress;
use crate::api::{
    self, Executor, PackedLabels, Phase, RunRelease, RunSpec, RunStatus, Template, TemplatePrints,
    TimelineEntry, names,
};
use crate::observed::{
    Cancellation, Companion, Counts, Frozen, Kind, Record, Revision, SetRecord, Uid, WorkloadKind,
    WorkloadSpec,
};
use crate::text;
use crate::wire::raw::{Raw, validated};

pub fn status(raw: &Raw) -> Result<RunStatus, String> {
    let json = raw.status.as_ref().map_or("{}", |it| it.get());
    api::parse(json)
        .map_err(|why| format!("the status of {} cannot be read: {why}", raw.metadata.name))
}

pub fn frozen_spec(release: RunRelease) -> (WorkloadSpec, TemplatePrints) {
    let (template, prints) = Template::of_deployment(release.template);
    let spec = WorkloadSpec {
        replicas: release.replicas,
        min_ready_seconds: release.min_ready_seconds,
        paused: false,
        test: false,
        strategy: release.strategy,
        template,
    };
    (spec, prints)
}

/// Only the daemon writes it.
pub fn timeline(raw: &Raw) -> Vec<TimelineEntry> {
    validated::<Timeline<TimelineEntry>>(&raw.status).timeline
}

#[derive(Deserialize)]
struct Timeline<T> {
    #[serde(default = "Vec::new")]
    timeline: Vec<T>,
}

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        Timeline { timeline: vec![] }
    }
}

fn record(raw: &Raw, asked: &RunSpec) -> Arc<Record> {
    Arc::new(Record {
        promotion: asked.promote.clone().map(Box::new),
        notes: asked.notes.clone(),
        ledger: validated(&raw.status),
        entries: validated::<Timeline<IgnoredAny>>(&raw.status)
            .timeline
            .len(),
    })
}

pub fn companion(raw: &Raw) -> Option<Companion> {
    let (meta, asked) = (&raw.metadata, validated::<RunSpec>(&raw.spec));
    Some(Companion {
        id: meta.identity(Kind::Companion),
        revision: names::revision_of_companion(&meta.name)?.to_owned(),
        owner: meta.owner_references.first().map(|it| Uid(it.uid.clone())),
        asks_to_cancel: asked.cancel,
        record: record(raw, &asked),
    })
}

pub fn view(raw: &Raw) -> Option<Revision> {
    let meta = &raw.metadata;
    let (deployment, number) = names::split_revision(&meta.name)?;
    let (asked, mut status) = (validated::<RunSpec>(&raw.spec), status(raw).ok()?);
    // Users cannot write the phase, so a retry reads as the phase New on a closed attempt.
    let retries = status.attempt.retries;
    let is_reopening =
        status.phase == Phase::Failed && asked.retry.is_some_and(|it| it.retries == retries);
    if is_reopening {
        (status.phase, status.superseded, status.attempt.closed) = (Phase::New, false, true);
    }
    let retry = asked
        .retry
        .filter(|it| is_reopening || it.retries.checked_add(1) == Some(retries));
    let skips_hooks = retry.map_or(status.skip_hooks, |it| it.skip_hooks);

    let (mut spec, prints) = frozen_spec(status.release);
    if skips_hooks {
        spec.strategy.remove_hooks();
    }
    let cancellation = if asked.cancel && status.phase != Phase::Complete {
        Some(Cancellation::ByUser)
    } else {
        status.superseded.then_some(Cancellation::Superseded)
    };
    let reason = match status.phase {
        Phase::Failed => &status.reason,
        _ => &status.cause.message,
    };
    Some(Revision {
        id: meta.identity(Kind::Run),
        workload: deployment.to_owned(),
        workload_kind: WorkloadKind::Deployment,
        number,
        created: meta.creation_timestamp?,
        deleting: meta.deletion_timestamp.is_some(),
        controller: meta.controller().map(|owner| Uid(owner.uid.clone())),
        other_owners: meta.other_owners(),
        phase: status.phase,
        reason: text::line(reason, text::MESSAGE),
        cancellation,
        paused: status.paused,
        desired: status.desired,
        no_deployer: false,
        has_custom_deployer: false,
        executor: Executor::Controller,
        skips_hooks,
        is_undo: status.undo_to.is_some(),
        held_back: Some(Box::new(status.held_back)).filter(|it| !it.revisions.is_empty()),
        policy: status.policy.map(Box::from),
        promotion: None,
        record: Some(record(raw, &asked)),
        wants_gate_trial: asked.try_gates,
        attempt: status.attempt,
        progress: keep_progress(status.phase, status.progress),
        fence: status.fence,
        template: prints.release,
        selector: PackedLabels::default(),
        tracked: (!status.tracked.is_empty()).then(|| Arc::new(status.tracked)),
        failed_strategy: (status.phase == Phase::Failed)
            .then(|| spec.strategy.fingerprint_of_kind()),
        details: Some(status.cause),
        images: vec![],
        replicas: status.size.replicas,
        set: Some(Box::new(SetRecord {
            hash: status.pod_template_hash,
            restart: prints.restart,
            size: status.size,
            first_replicas: spec.replicas,
        })),
        frozen: if status.phase.is_in_progress() {
            Frozen::Spec(Arc::new(spec))
        } else {
            Frozen::NotLoaded
        },
        counts: Counts::default(),
        pod_refusal: None,
    })
}
