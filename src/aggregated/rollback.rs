//! Serves the `rollback` subresource, for `oc rollout undo`.
//!
//! An undo takes two requests. The first writes nothing, and returns the config as it would be
//! after the undo. `oc` then PUTs that config, less the fields that it does not know. An annotation
//! carries the options from the first request to the second, which uses them to recover those
//! fields.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::StatusCode;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access::{Permission, Verb};
use super::call::Call;
use super::live_config::{LiveConfig, config_path, config_response};
use super::response::{ApiResult, StatusError};
use crate::api::{Labels, Spec, names};
use crate::config::request;
use crate::config::request::{Hooks, Rejected, Request};
use crate::observed::{Identity, WorkloadKey};
use crate::plan::Action;
use crate::wire::{render, view};

/// The annotation that holds a [`Marker`]. It is removed from the PUT, and so is never stored.
const RESTORED: &str = "rolloutd.dev/restored";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Rollback {
    updated_annotations: Option<Labels>,
    spec: RollbackSpec,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct RollbackSpec {
    from: crate::api::Reference,
    /// If this is 0, `from` names the revision. Failing that, it is the last Complete one before
    /// the latest.
    revision: u64,
    include_template: bool,
    include_triggers: bool,
    include_strategy: bool,
    include_replication_meta: bool,
}

#[derive(Serialize, Deserialize)]
struct Marker {
    #[serde(rename = "restoration")]
    spec: RollbackSpec,
    /// The [`content_hash`] of the config that the rollback was made from.
    #[serde(rename = "of")]
    config_hash: String,
}

/// A hash of everything that an undo depends on or could overwrite. It ignores the pod counts in
/// the status, which change all the time.
fn content_hash(config: &Value) -> String {
    let mut metadata = config["metadata"].clone();
    json_patch::merge(
        &mut metadata,
        &json!({"resourceVersion": null, "managedFields": null}),
    );
    let parts = json!([metadata, config["spec"], config["status"]["latestVersion"]]);
    STANDARD.encode(digest(&SHA256, parts.to_string().as_bytes()))
}

/// Returns the config as an undo would leave it, for the caller to PUT.
pub async fn create(call: &Call, config: &WorkloadKey) -> ApiResult {
    let Rollback {
        updated_annotations,
        mut spec,
    } = call.parse()?;
    call.require(Permission::to(Verb::Get, &config_path(config)))
        .await?;
    let live = LiveConfig::read(&call.upstream, config).await?;
    let mut restored = restore(call, &live, &mut spec).await?;
    let mut annotations = updated_annotations.unwrap_or_default();
    let marker = Marker {
        spec,
        config_hash: content_hash(&live.config),
    };
    annotations.insert(RESTORED.to_owned(), json!(marker).to_string());
    json_patch::merge(
        &mut restored,
        &json!({"metadata": {"annotations": annotations}}),
    );
    Ok(config_response(StatusCode::CREATED, restored))
}

pub fn is_rollback(object: &Value) -> bool {
    object["metadata"]["annotations"][RESTORED].is_string()
}

/// The config that the caller was given, before it sent `object`: either the stored config, or a
/// rollback of it. This also removes the marker from `object`.
pub async fn original(
    call: &Call,
    config: &WorkloadKey,
    stored: &Value,
    object: &mut Value,
) -> Result<Value, StatusError> {
    let annotations = object
        .pointer_mut("/metadata/annotations")
        .and_then(Value::as_object_mut);
    let Some(Value::String(marker)) = annotations.and_then(|all| all.remove(RESTORED)) else {
        return Ok(stored.clone());
    };
    let mut marker: Marker = crate::api::parse(&marker)
        .map_err(|why| StatusError::bad_request(format!("{RESTORED}: {why}")))?;
    // `oc` does not retry after a conflict, and the status changes often during a bad rollout. So
    // if nothing that matters has changed, the PUT is moved on to the current version.
    if marker.config_hash == content_hash(stored) {
        let current = json!({"metadata": {
            "resourceVersion": stored["metadata"]["resourceVersion"],
            "managedFields": stored["metadata"]["managedFields"],
        }});
        json_patch::merge(object, &current);
    }
    let live = LiveConfig::with(&call.upstream, config, stored.clone()).await?;
    restore(call, &live, &mut marker.spec).await
}

/// The config after the undo. This also sets `wanted.revision` to the revision that was chosen.
async fn restore(
    call: &Call,
    live: &LiveConfig,
    wanted: &mut RollbackSpec,
) -> Result<Value, StatusError> {
    let request = live.request()?;
    let number = match wanted.revision {
        0 => names::split_revision(wanted.from.name()).map(|(_, number)| number),
        number => Some(number),
    };
    let target = request::undo_target(&request, number)?;
    wanted.revision = target.number;
    call.require(Permission::to_get(
        "replicationcontrollers",
        &target.id.namespace,
        &target.id.name,
    ))
    .await?;
    let Identity {
        namespace, name, ..
    } = &target.id;
    let path = format!("/api/v1/namespaces/{namespace}/replicationcontrollers/{name}");
    let raw = call.upstream.find_raw(&path).await?;
    let frozen = view::frozen_config(&raw.ok_or(Rejected::NoSuchRevision(target.number))?)
        .map_err(Rejected::Invalid)?
        .spec;

    let mut config = live.config.clone();
    // An undo turns automatic triggers off, so it has to see the triggers that the result will
    // have.
    let mut spec: Spec = request.spec.clone();
    if wanted.include_triggers {
        spec.triggers = frozen.triggers.clone();
        config["spec"]["triggers"] = json!(spec.triggers);
    }
    if wanted.include_template {
        let request = Request {
            spec: &spec,
            history: request.history.clone(),
            ..request
        };
        let accepted = request::restore(&request, target, &frozen.template, Hooks::Run)?;
        if let Some(Action::Amend {
            config: old,
            amendments,
        }) = accepted.action
        {
            json_patch::merge(&mut config, &render::amend(&old, &amendments));
        }
    }
    if wanted.include_strategy {
        config["spec"]["strategy"] = json!(frozen.strategy);
    }
    if wanted.include_replication_meta {
        config["spec"]["replicas"] = json!(frozen.replicas);
        config["spec"]["selector"] = json!(frozen.selector);
    }
    Ok(config)
}
