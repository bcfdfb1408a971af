//! Reads a Deployment, and a ReplicaSet. The API server has validated both, and filled in defaults.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::revision::{counts, pod_refusal};
use crate::api::{
    self, Amount, DeploymentStatus, Executor, Extent, RecreateParams, RollingParams, Strategy,
    StrategyKind, Template, TemplatePrints, keys,
};
use crate::observed::{Deployment, Kind, Marks, ReplicaSet, SizeFence, Uid, WorkloadSpec};
use crate::text;
use crate::wire::managers;
use crate::wire::raw::{Metadata, Raw, bounded, validated};

/// A ReplicaSet's spec has some of the same fields.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    replicas: u32,
    min_ready_seconds: u32,
    paused: bool,
    progress_deadline_seconds: Option<i64>,
    revision_history_limit: u32,
    selector: Option<Box<RawValue>>,
    strategy: OwnStrategy,
    template: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OwnStrategy {
    /// It is absent just if the type is Recreate.
    rolling_update: Option<RollingUpdate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RollingUpdate {
    max_surge: Option<Amount>,
    max_unavailable: Option<Amount>,
}

/// An empty annotation is none, as a chart's template may leave.
fn policy(meta: &Metadata) -> Option<String> {
    let name = meta.annotation(keys::POLICY)?.trim();
    (!name.is_empty()).then(|| text::quote(name))
}

/// Whether it names a policy, or has yet to be handed back to Kubernetes.
pub fn is_our_concern(raw: &Raw) -> bool {
    policy(&raw.metadata).is_some() || bounded::<DeploymentStatus>(&raw.status).has_our_conditions()
}

pub fn view(raw: &Raw) -> Deployment {
    let (meta, spec) = (&raw.metadata, validated::<Spec>(&raw.spec));
    let (template, prints) = template(&spec);
    let request = meta.annotation(keys::REQUEST);
    Deployment {
        id: meta.identity(Kind::Deployment),
        generation: meta.generation,
        created: meta.creation_timestamp.unwrap_or_default(),
        deleting: meta.deletion_timestamp.is_some(),
        policy: policy(meta),
        after: meta
            .annotation(keys::AFTER)
            .filter(|it| !it.trim().is_empty())
            .map(str::to_owned),
        independence: meta.independence(),
        is_left_alone: meta.annotation(keys::LEFT_ALONE) == Some(&meta.uid),
        tool: managers::of_template(&meta.managed_fields),
        commit: keys::COMMIT
            .iter()
            .find_map(|key| meta.annotation(key))
            .map(text::quote),
        request: request.and_then(|json| api::parse(json).ok()),
        change_cause: meta.annotation(keys::CHANGE_CAUSE).map(text::quote),
        is_from_helm: meta.annotations.contains_key(keys::HELM_RELEASE),
        is_being_converted: meta.annotations.contains_key(keys::CONVERTED_FROM),
        selector: bounded::<LabelSelector>(&spec.selector),
        spec: WorkloadSpec {
            replicas: spec.replicas,
            min_ready_seconds: spec.min_ready_seconds,
            paused: spec.paused,
            test: false,
            strategy: strategy(&spec),
            template,
        },
        prints,
        revision_history_limit: spec.revision_history_limit,
        is_autoscaled: managers::is_autoscaled(&meta.managed_fields),
        status: bounded(&raw.status),
    }
}

/// A template past the limit is not parsed, and then says why it cannot be rolled out.
fn template(spec: &Spec) -> (Template, TemplatePrints) {
    let json = spec.template.as_ref().map_or("", |it| it.get());
    match Extent::of(json.as_bytes()).within(Extent::SPEC) {
        Ok(_) => Template::of_deployment(validated(&spec.template)),
        Err(too_large) => (
            Template::unread(format!("it {too_large}")),
            TemplatePrints::default(),
        ),
    }
}

fn strategy(spec: &Spec) -> Strategy {
    let timeout_seconds = spec.progress_deadline_seconds;
    let mut strategy = Strategy {
        executor: Some(Executor::Controller),
        ..Strategy::default()
    };
    if let Some(bounds) = &spec.strategy.rolling_update {
        strategy.rolling_params = Some(RollingParams {
            timeout_seconds,
            max_surge: bounds.max_surge,
            max_unavailable: bounds.max_unavailable,
            ..RollingParams::default()
        });
    } else {
        strategy.kind = StrategyKind::Recreate;
        strategy.recreate_params = Some(RecreateParams {
            timeout_seconds,
            ..RecreateParams::default()
        });
    }
    strategy
}

pub fn set(raw: &Raw) -> ReplicaSet {
    let (meta, spec) = (&raw.metadata, validated::<Spec>(&raw.spec));
    let (template, prints) = template(&spec);
    let (marks, status) = (marks(meta), validated(&raw.status));
    let may_be_adopted = marks.run.is_none() && (marks.fence.is_none() || spec.replicas > 0);
    let number = meta.annotation(keys::SET_REVISION);
    ReplicaSet {
        id: meta.identity(Kind::ReplicaSet),
        deleting: meta.deletion_timestamp.is_some(),
        controller: meta.controller().map(|owner| Uid(owner.uid.clone())),
        hash: meta
            .label(keys::POD_TEMPLATE_HASH)
            .unwrap_or_default()
            .to_owned(),
        prints,
        template: may_be_adopted.then_some(template),
        number: number.and_then(|it| it.parse().ok()).unwrap_or(0),
        replicas: spec.replicas,
        counts: counts(meta, &status),
        pod_refusal: pod_refusal(&status),
        marks,
    }
}

fn marks(meta: &Metadata) -> Marks {
    let fence = |label: &str| match label.parse() {
        Ok(size) => Some(SizeFence::Exactly(size)),
        Err(_) => (label == SizeFence::Follow.to_string()).then_some(SizeFence::Follow),
    };
    Marks {
        deployment: meta.label(keys::DEPLOYMENT).map(str::to_owned),
        policy: policy(meta),
        fence: meta.label(keys::SIZE).and_then(fence),
        ticket: meta.label(keys::SIZE_TICKET).map(str::to_owned),
        run: meta.label(keys::RUN).and_then(|it| it.parse().ok()),
    }
}
