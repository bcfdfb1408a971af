use std::sync::Arc;

use k8s_openapi::api::core::v1::ReplicationControllerStatus;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Metadata, Raw, validated};
use crate::api::{
    self, Attempt, Executor, FrozenConfig, Labels, Phase, Progress, Spec, Template, keys, names,
};
use crate::plan::{Counts, Frozen, Kind, Revision, TriggerImage, Uid};
use crate::text;

#[derive(Default, Deserialize)]
struct Size {
    replicas: u32,
}

#[derive(Default, Deserialize)]
struct OwnTemplate {
    template: Option<Template>,
}

/// A ReplicationController without a revision's name, label and phase is someone else's, and is left alone.
pub fn view(raw: &Raw) -> Option<Revision> {
    let meta = &raw.metadata;
    let (config, number) = names::split_revision(&meta.name)
        .filter(|(config, _)| meta.label(keys::CONFIG_NAME) == Some(config))?;
    let phase: Phase = meta.annotation(keys::PHASE)?.parse().ok()?;
    let is_set = |key| {
        meta.annotation(key)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    };

    let frozen = raw.frozen_config();
    let (attempt, progress) = (
        record::<Attempt>(meta, keys::ATTEMPT),
        record::<Progress>(meta, keys::PROGRESS),
    );
    // With a corrupt frozen config, the revision's own template is the best account of what it runs.
    let own_template = || {
        validated::<OwnTemplate>(&raw.spec)
            .template
            .map(|template| template.fingerprint)
            .unwrap_or_default()
    };
    let template = frozen.as_ref().map_or_else(
        |_| own_template(),
        |frozen| frozen.spec.template.fingerprint,
    );
    let details = frozen
        .as_ref()
        .ok()
        .and_then(|frozen| frozen.status.details.clone());
    let executor = frozen.as_ref().map_or(Executor::Pod, |frozen| {
        frozen.spec.strategy.executor_or(Executor::Pod)
    });
    let images = frozen
        .as_ref()
        .map(|frozen| trigger_images(meta, &frozen.spec))
        .unwrap_or_default();
    let frozen = match (frozen, &attempt, &progress) {
        _ if !phase.is_in_progress() => Frozen::NotLoaded,
        (Err(ref why), ..) | (_, &Err(ref why), _) | (.., &Err(ref why)) => {
            Frozen::Unreadable(why.clone())
        }
        (Ok(frozen), ..) => Frozen::Spec(Arc::new(frozen.spec)),
    };

    let status: ReplicationControllerStatus = validated(&raw.status);
    let count = |count: Option<i32>| count.and_then(|count| count.try_into().ok()).unwrap_or(0);
    let refusal = status
        .conditions
        .iter()
        .flatten()
        .find(|it| it.type_ == "ReplicaFailure" && it.status == "True");
    Some(Revision {
        id: meta.identity(Kind::Revision),
        config: config.to_owned(),
        number,
        created: meta.creation_timestamp?,
        deleting: meta.deletion_timestamp.is_some(),
        controller: meta.controller().map(|owner| Uid(owner.uid.clone())),
        other_owners: meta
            .owner_references
            .iter()
            .filter(|owner| owner.controller != Some(true))
            .cloned()
            .collect(),
        phase,
        reason: text::line(
            meta.annotation(keys::STATUS_REASON).unwrap_or_default(),
            text::MESSAGE,
        ),
        cancelled: is_set(keys::CANCELLED),
        paused: is_set(keys::PAUSED),
        no_deployer: meta.annotations.contains_key(keys::NO_DEPLOYER),
        desired: meta
            .annotation(keys::DESIRED_REPLICAS)
            .and_then(|desired| desired.parse::<i32>().ok()?.try_into().ok()),
        attempt: attempt.unwrap_or_default(),
        progress: progress.unwrap_or_default(),
        fence: record(meta, keys::FENCE).unwrap_or_default(),
        frozen,
        template,
        details,
        images,
        executor,
        replicas: validated::<Size>(&raw.spec).replicas,
        counts: Counts {
            current: status.observed_generation.unwrap_or(0) >= meta.generation,
            pods: count(Some(status.replicas)),
            ready: count(status.ready_replicas),
            available: count(status.available_replicas),
        },
        pod_refusal: refusal.and_then(|condition| condition.message.clone()),
    })
}

/// On a revision from OpenShift nothing was replaced: it writes a trigger's image into the spec.
fn trigger_images(meta: &Metadata, spec: &Spec) -> Vec<TriggerImage> {
    let replaced: Labels = record(meta, keys::REPLACED_IMAGES).unwrap_or_default();
    let of = |container: &String| {
        let image = spec
            .template
            .outline
            .as_ref()
            .ok()?
            .image_of(container)?
            .to_owned();
        Some(TriggerImage {
            container: container.clone(),
            replaced: replaced.get(container).unwrap_or(&image).clone(),
            image,
        })
    };
    let triggered = spec
        .image_triggers()
        .flat_map(|trigger| &trigger.container_names);
    triggered.filter_map(of).collect()
}

impl Raw {
    pub fn frozen_config(&self) -> Result<FrozenConfig, String> {
        let json = self
            .metadata
            .annotation(keys::FROZEN_CONFIG)
            .ok_or_else(|| "it is missing".to_owned());
        json.and_then(api::parse).map_err(|why| {
            format!(
                "the frozen config ({}) cannot be read: {why}",
                keys::FROZEN_CONFIG
            )
        })
    }
}

/// A corrupt record is not taken for an empty one, which could run a hook a second time.
fn record<T: DeserializeOwned + Default>(meta: &Metadata, key: &str) -> Result<T, String> {
    meta.annotation(key)
        .map_or_else(|| Ok(T::default()), api::parse)
        .map_err(|why| format!("the annotation {key} cannot be read: {why}"))
}
