//! The ReplicationController of a new revision.

use serde_json::{Value, json};

use super::{controller_reference, with};
use crate::api::{
    self, Cause, CauseEntry, Details, Executor, FrozenConfig, FrozenMetadata, ImageTrigger, Labels,
    Outline, Phase, Reference, Spec, Status, keys, names,
};
use crate::config;
use crate::observed::Config;
use crate::plan::{NextContent, Origin};
use crate::wire::Invalid;

/// The API server allows an object 256 KiB of annotations. The rest is for the rollout's records.
const FROZEN_LIMIT: usize = 240 * 1024;
/// Under a policy, the records also hold its steps and gates, a count for each new pod, and the
/// digests of what it tracks.
const FROZEN_LIMIT_UNDER_POLICY: usize = 192 * 1024;

/// `images` replace those of the template, by container.
pub fn revision(
    config: &Config,
    number: u64,
    origin: Origin,
    images: &Labels,
    content: &NextContent,
    default_executor: Executor,
) -> Result<Value, Invalid> {
    let asked = config.spec.as_ref().map_err(|why| Invalid(why.clone()))?;
    let mut spec = asked.clone();
    spec.template = asked.template.with_images(images).into_owned();
    // The executor is frozen too, so that a change of the daemon's default reaches no rollout.
    let policy = content.policy.as_deref();
    spec.strategy.executor = Some(match policy {
        Some(_) if asked.strategy.takes_steps() => Executor::Controller,
        _ => asked.strategy.executor_or(default_executor),
    });
    let limit = if policy.or(config.policy()).is_some() || !content.tracked.is_empty() {
        FROZEN_LIMIT_UNDER_POLICY
    } else {
        FROZEN_LIMIT
    };
    let cause = content.describe(origin);
    let outline = spec.template.outline.as_ref();
    let outline = outline.map_err(|why| Invalid(why.clone()))?;
    let details = details(origin.cause, &cause, images);
    let frozen = encode(&freeze(config, &spec, outline, number, details), limit)?;

    let mut annotations = with(
        &Labels::new(),
        [
            (keys::CONFIG_NAME, config.id.name.clone()),
            (keys::LATEST_VERSION, number.to_string()),
            (keys::PHASE, Phase::New.to_string()),
            (keys::STATUS_REASON, cause),
            (keys::DESIRED_REPLICAS, spec.replicas.to_string()),
            (keys::FROZEN_CONFIG, frozen),
        ],
    );
    if let Some(value) = config.annotations.get(keys::NO_DEPLOYER) {
        annotations.insert(keys::NO_DEPLOYER.to_owned(), value.to_owned());
    }
    if let Some(name) = policy {
        annotations.insert(keys::POLICY.to_owned(), name.to_owned());
    }
    if !content.hooks.is_empty() {
        annotations.insert(
            keys::POLICY_HOOKS.to_owned(),
            json!(content.hooks).to_string(),
        );
    }
    if origin.skips_hooks {
        annotations.insert(keys::SKIP_HOOKS.to_owned(), "true".to_owned());
    }
    if let Some(number) = origin.undo_to {
        annotations.insert(keys::UNDO_TO.to_owned(), number.to_string());
    }
    if let Some(record) = super::patch::record(&content.tracked) {
        annotations.insert(keys::TRACKED.to_owned(), record);
    }
    if !content.held_back.revisions.is_empty() {
        let record = json!(content.held_back).to_string();
        annotations.insert(keys::HELD_BACK.to_owned(), record);
    }
    if !images.is_empty() {
        let replaced = json!(replaced_images(asked, images));
        annotations.insert(keys::REPLACED_IMAGES.to_owned(), replaced.to_string());
    }

    let name = &config.id.name;
    let mut template = pod_template(name, number, &spec, outline)?;
    super::copy::use_copies(&mut template["spec"], &content.tracked);
    Ok(json!({
        "apiVersion": "v1",
        "kind": "ReplicationController",
        "metadata": {
            "name": names::revision(name, number),
            "labels": with(&config.labels.unpack(), [(keys::CONFIG_NAME, name.clone())]),
            "annotations": annotations,
            "ownerReferences": [controller_reference(&config.id)],
        },
        "spec": {
            "replicas": 0,
            "minReadySeconds": spec.min_ready_seconds,
            "selector": with(&config::selector(name, &spec), config::pod_labels(name, number)),
            "template": template,
        },
    }))
}

fn pod_template(
    config: &str,
    number: u64,
    spec: &Spec,
    outline: &Outline,
) -> Result<Value, Invalid> {
    let mut template = spec.template.to_value();
    super::trim_images(&mut template["spec"]);
    let annotations: Option<Labels> = api::parse(&template["metadata"]["annotations"].to_string())
        .map_err(|why| {
            Invalid(format!(
                "spec.template.metadata.annotations is invalid: {why}"
            ))
        })?;
    let ours = [
        (keys::CONFIG_NAME, config.to_owned()),
        (keys::LATEST_VERSION, number.to_string()),
        (keys::REVISION_NAME, names::revision(config, number)),
    ];
    let mut metadata = json!({
        "labels": with(&outline.labels.unpack(), config::pod_labels(config, number)),
        "annotations": with(&annotations.unwrap_or_default(), ours),
    });
    super::inherit(&mut metadata, &template["metadata"], &["finalizers"]);
    Ok(json!({"metadata": metadata, "spec": template["spec"]}))
}

/// By container, the image in the config's spec that each of `images` replaces.
fn replaced_images(asked: &Spec, images: &Labels) -> Labels {
    let in_spec = |container: &String| {
        let image = asked.template.outline.as_ref().ok()?.image_of(container)?;
        Some((container.clone(), image.to_owned()))
    };
    images.keys().filter_map(in_spec).collect()
}

fn encode(frozen: &FrozenConfig, limit: usize) -> Result<String, Invalid> {
    let json = json!(frozen).to_string();
    if json.len() > limit {
        return Err(Invalid(format!(
            "the config {:?} takes {} KiB as JSON, and the limit is {} KiB",
            frozen.metadata.name,
            json.len().div_ceil(1024),
            limit / 1024
        )));
    }
    Ok(json)
}

fn details(cause: Cause, message: &str, images: &Labels) -> Details {
    let entry = |image: &String| CauseEntry {
        kind: cause,
        image_trigger: Some(ImageTrigger {
            from: Reference::image(image),
        }),
    };
    Details {
        message: message.to_owned(),
        causes: match cause {
            Cause::ImageChange => images.values().map(entry).collect(),
            Cause::ConfigChange | Cause::Manual => Details::from(cause).causes,
        },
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
            labels: config.labels.unpack(),
            annotations: config.annotations.unpack(),
        },
        spec,
        status: Status {
            latest_version: number,
            details: Some(details),
            ..Status::default()
        },
    }
}
