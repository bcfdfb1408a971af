//! Starts manual rollouts. [`Request`] decides on them, as it does for the command line.

use chrono::Utc;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Permission, Verb};
use super::call::Call;
use super::format::Format;
use super::live_config::{LiveConfig, config_path, config_response};
use super::response::{ApiResult, StatusError};
use super::route::ResourcePath;
use super::upstream::MAX_CONFLICTS;
use crate::cluster::Retry;
use crate::config::request;
use crate::config::request::{Accepted, Hooks, Rejected, Request};
use crate::observed::WorkloadKey;
use crate::plan::Action;
use crate::wire::render;

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeploymentRequest {
    /// Whether to take the images that the triggers' tags point to now.
    latest: bool,
    /// Without this, the request asks only for the triggers to be run, which the controller does
    /// anyway.
    force: bool,
}

/// Serves the `instantiate` subresource, for `oc rollout latest`.
pub async fn instantiate(call: &Call, config: &WorkloadKey) -> ApiResult {
    let asked: DeploymentRequest = call.parse()?;
    let decide = |request: &Request| match asked {
        DeploymentRequest { force: false, .. } => Ok(None),
        DeploymentRequest { latest: true, .. } => {
            request::latest(request, Hooks::Run, Utc::now()).map(Some)
        }
        DeploymentRequest { latest: false, .. } => request::again(request, Utc::now()).map(Some),
    };
    let updated = update_status(call, config, decide).await?;
    Ok(config_response(StatusCode::CREATED, updated))
}

/// Checks an update that raises `status.latestVersion`, before any of it is written. The caller has
/// to be allowed to start a rollout, and a rollout of the new spec has to be possible.
pub async fn admit(
    call: &Call,
    config: &WorkloadKey,
    stored: &Value,
    object: &Value,
) -> Result<(), StatusError> {
    let target = config_path(config);
    let to = |verb, subresource| Permission {
        subresource,
        ..Permission::to(verb, &target)
    };
    let may_write_status = call.is_allowed(to(Verb::Patch, "status")).await?
        || call.is_allowed(to(Verb::Update, "status")).await?;
    if !may_write_status {
        call.require(to(Verb::Create, "instantiate")).await?;
    }
    let mut updated = stored.clone();
    if updated["spec"] != object["spec"] {
        updated["spec"] = object["spec"].clone();
        // What the status says of the images is about the spec before this one.
        updated["status"]["images"] = json!([]);
    }
    request::latest(
        &LiveConfig::with(&call.upstream, config, updated)
            .await?
            .with_streams(&call.upstream)
            .await?
            .request()?,
        Hooks::Run,
        Utc::now(),
    )?;
    Ok(())
}

/// Asks for the revision `number`, unless a trigger has started it already. Returns the config.
pub async fn request_revision(
    call: &Call,
    config: &WorkloadKey,
    number: u64,
) -> Result<Value, StatusError> {
    let decide = |request: &Request| {
        if request.has_reached(number) {
            return Ok(None);
        }
        request::latest(request, Hooks::Run, Utc::now()).map(Some)
    };
    update_status(call, config, decide).await
}

/// Writes the status that `decide` asks for, and decides again after a conflict. Returns the
/// config.
async fn update_status(
    call: &Call,
    config: &WorkloadKey,
    decide: impl Fn(&Request) -> Result<Option<Accepted>, Rejected>,
) -> Result<Value, StatusError> {
    let target = ResourcePath {
        subresource: Some("status".to_owned()),
        ..config_path(config)
    };
    let query = call.query_of(&["dryRun"]);
    let mut retry = Retry::after_conflicts();
    for _ in 0..MAX_CONFLICTS {
        let live = LiveConfig::read_for_rollout(&call.upstream, config).await?;
        let action = decide(&live.request()?)?.and_then(|accepted| accepted.action);
        let Some(Action::SetStatus { config, status }) = action else {
            return Ok(live.config);
        };
        let patch = render::status(&config, &status);
        let written = call
            .patch_on_behalf(&target, &query, Format::MergePatch, &patch)
            .await;
        match written {
            Err(error) if error.is_conflict() => tokio::time::sleep(retry.delay()).await,
            written => return written,
        }
    }
    Err(StatusError::conflict(&config.name))
}
