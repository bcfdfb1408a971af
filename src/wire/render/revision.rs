//! The ReplicationController of a new revision.

use serde_json::{Value, json};

use super::{Invalid, controller_reference, with};
use crate::api::{
    self, Cause, CauseEntry, Details, Executor, FrozenConfig, FrozenMetadata, ImageTrigger, Labels,
    Outline, Phase, Reference, Spec, Status, Strategy, keys, names,
};
use crate::plan::{Config, config};

/// The API server allows an object 256 KiB of annotations. The rest is for the rollout's records.
const FROZEN_LIMIT: usize = 240 * 1024;

pub fn revision(
    config: &Config,
    number: u64,
    cause: Cause,
    images: &Labels,
    default_executor: Executor,
) -> Result<Value, Invalid> {
    let asked = config.spec.as_ref().map_err(|why| Invalid(why.clone()))?;
    let strategy = Strategy {
        executor: Some(asked.strategy.executor_or(default_executor)),
        ..asked.strategy.clone()
    };
    let spec = &Spec {
        template: asked.template.with_images(images).into_owned(),
        strategy,
        ..asked.clone()
    };
    let outline = spec
        .template
        .outline
        .as_ref()
        .map_err(|why| Invalid(why.clone()))?;
    let (config_name, name) = (&config.id.name, names::revision(&config.id.name, number));

    let frozen = json!(freeze(
        config,
        spec,
        outline,
        number,
        details(cause, images)
    ))
    .to_string();
    if frozen.len() > FROZEN_LIMIT {
        let (size, limit) = (frozen.len().div_ceil(1024), FROZEN_LIMIT / 1024);
        return Err(Invalid(format!(
            "the config {config_name:?} takes {size} KiB as JSON, and the limit is {limit} KiB"
        )));
    }
    let numbered = with(
        &Labels::new(),
        [
            (keys::CONFIG_NAME, config_name.clone()),
            (keys::LATEST_VERSION, number.to_string()),
        ],
    );
    let mut annotations = with(
        &numbered,
        [
            (keys::PHASE, Phase::New.to_string()),
            (keys::STATUS_REASON, cause.to_string()),
            (keys::DESIRED_REPLICAS, spec.replicas.to_string()),
            (keys::FROZEN_CONFIG, frozen),
        ],
    );
    annotations.extend(
        config
            .annotations
            .get_key_value(keys::NO_DEPLOYER)
            .map(|(key, value)| (key.clone(), value.clone())),
    );

    if !images.is_empty() {
        let own = |container: &String| {
            Some((
                container.clone(),
                asked
                    .template
                    .outline
                    .as_ref()
                    .ok()?
                    .image_of(container)?
                    .to_owned(),
            ))
        };
        let replaced: Labels = images.keys().filter_map(own).collect();
        annotations.insert(
            keys::REPLACED_IMAGES.to_owned(),
            json!(replaced).to_string(),
        );
    }

    let own_labels = || {
        [
            (keys::CONFIG_LABEL, config_name.clone()),
            (keys::REVISION_LABEL, name.clone()),
        ]
    };
    let template = spec.template.to_value();
    let pod_annotations: Option<Labels> =
        api::parse(&template["metadata"]["annotations"].to_string()).map_err(|why| {
            Invalid(format!(
                "spec.template.metadata.annotations is invalid: {why}"
            ))
        })?;
    let mut pod_metadata = json!({
        "labels": with(&outline.labels, own_labels()),
        "annotations": with(&pod_annotations.unwrap_or_default().into_iter().chain(numbered).collect(), [(keys::REVISION_NAME, name.clone())]),
    });
    super::inherit(&mut pod_metadata, &template["metadata"], &["finalizers"]);

    Ok(json!({
        "apiVersion": "v1",
        "kind": "ReplicationController",
        "metadata": {
            "name": name,
            "labels": with(&config.labels, [(keys::CONFIG_NAME, config_name.clone())]),
            "annotations": annotations,
            "ownerReferences": [controller_reference(&config.id)],
        },
        "spec": {
            "replicas": 0,
            "minReadySeconds": spec.min_ready_seconds,
            "selector": with(&config::selector(config_name, spec), own_labels()),
            "template": {"metadata": pod_metadata, "spec": template["spec"]},
        },
    }))
}

fn details(cause: Cause, images: &Labels) -> Details {
    let entry = |image: &String| CauseEntry {
        kind: cause,
        image_trigger: Some(ImageTrigger {
            from: Reference::image(image),
        }),
    };
    match cause {
        Cause::ImageChange => Details {
            message: cause.to_string(),
            causes: images.values().map(entry).collect(),
        },
        Cause::ConfigChange | Cause::Manual => cause.into(),
    }
}

fn freeze(
    config: &Config,
    spec: &Spec,
    outline: &Outline,
    number: u64,
    details: Details,
) -> FrozenConfig {
    let mut spec = spec.clone();
    spec.strategy.spell_out(outline.sole_container());
    FrozenConfig {
        api_version: api::API_VERSION.to_owned(),
        kind: api::KIND.to_owned(),
        metadata: FrozenMetadata {
            name: config.id.name.clone(),
            namespace: config.id.namespace.clone(),
            uid: config.id.uid.0.clone(),
            generation: config.generation,
            labels: config.labels.clone(),
            annotations: config.annotations.clone(),
        },
        spec,
        status: Status {
            latest_version: number,
            details: Some(details),
            ..Status::default()
        },
    }
}
