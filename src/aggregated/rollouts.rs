//! Manual rollouts and undos. [`Request`] decides them, as it does for the command line.

use axum::body::Body;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::Utc;
use http::{Method, Response, StatusCode};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access::{Right, Verb};
use super::call::{Call, Format};
use super::refusal::{Answer, Refusal, reply};
use super::route::{Group, Place};
use super::translate;
use super::upstream::{MAX_CONFLICTS, Upstream};
use crate::api::Labels;
use crate::cluster::{Resource, Retry, Scope};
use crate::plan::WorkloadKey;
use crate::plan::request::{Accepted, Rejected, Request};
use crate::plan::{Action, Kind, Observed};
use crate::wire::Watch;
use crate::wire::render;
use crate::wire::view::{Page, Raw};

/// On the config that a rollback returns, and never stored. `oc` sends that config back without
/// the fields that it does not know, and this says where to find them again.
const RESTORED: &str = "rolloutd.dev/restored";

/// A config and its revisions, read live.
pub struct Look {
    pub config: Value,
    pub seen: Observed,
    revisions: Vec<Raw>,
}

impl Look {
    pub async fn take(upstream: &Upstream, config: &WorkloadKey) -> Result<Look, Refusal> {
        Look::with(upstream, config, upstream.get(&place(config).path()).await?).await
    }

    async fn with(
        upstream: &Upstream,
        workload: &WorkloadKey,
        config: Value,
    ) -> Result<Look, Refusal> {
        let selection = Scope::Config(workload.clone()).selection(Watch::Revisions);
        let page: Page = upstream
            .requests
            .list(
                Resource::ReplicationControllers,
                Some(&workload.namespace),
                &selection,
            )
            .await?;
        let raw: Raw = crate::api::parse(&config.to_string()).map_err(Refusal::bad_request)?;
        let mut seen = Observed::default();
        let views = page
            .items
            .iter()
            .filter_map(|raw| raw.view(Kind::Revision))
            .chain(raw.view(Kind::Config));
        views.for_each(|entry| seen.insert(entry.object));
        Ok(Look {
            config,
            seen,
            revisions: page.items,
        })
    }

    pub fn request(&self) -> Result<Request<'_>, Rejected> {
        let config = self
            .seen
            .config
            .as_ref()
            .ok_or_else(|| Rejected::Invalid("the config cannot be read".into()))?;
        Request::of(&self.seen, config)
    }
}

fn place(config: &WorkloadKey) -> Place {
    Place::object(Group::Apps, &config.namespace, &config.name)
}

pub fn shown(code: StatusCode, mut config: Value) -> Response<Body> {
    translate::outward(Group::Apps, &mut config);
    reply(code, &config)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeploymentRequest {
    /// Whether to take the images that the triggers' tags point to now.
    latest: bool,
    /// Without this only a trigger may start a rollout, and the controller sees to those.
    force: bool,
}

pub async fn instantiate(call: &Call, config: &WorkloadKey) -> Answer {
    let asked: DeploymentRequest = call.parse()?;
    let decide = |request: &Request| match asked {
        DeploymentRequest { force: false, .. } => Ok(None),
        DeploymentRequest { latest: true, .. } => request.latest(Utc::now()).map(Some),
        DeploymentRequest { latest: false, .. } => request.again(Utc::now()).map(Some),
    };
    Ok(shown(
        StatusCode::CREATED,
        control(call, config, decide).await?,
    ))
}

/// Refuses an update that asks for a rollout, before any of it is written.
pub async fn admit(
    call: &Call,
    config: &WorkloadKey,
    stored: &Value,
    object: &Value,
) -> Result<(), Refusal> {
    let place = place(config);
    let to = |verb, subresource| Right {
        subresource,
        ..Right::to(verb, &place)
    };
    if !call.may(to(Verb::Patch, "status")).await? && !call.may(to(Verb::Update, "status")).await? {
        call.require(to(Verb::Create, "instantiate")).await?;
    }
    let mut updated = stored.clone();
    updated["spec"] = object["spec"].clone();
    Look::with(&call.upstream, config, updated)
        .await?
        .request()?
        .latest(Utc::now())?;
    Ok(())
}

/// Asks for the revision `number`, unless the spec that came with the request has started it already.
pub async fn reach(call: &Call, config: &WorkloadKey, number: u64) -> Result<Value, Refusal> {
    let decide = |request: &Request| {
        (!request.has_reached(number))
            .then(|| request.latest(Utc::now()))
            .transpose()
    };
    control(call, config, decide).await
}

/// Makes the status write that `decide` asks for, and after a conflict decides again. Returns the config.
async fn control(
    call: &Call,
    config: &WorkloadKey,
    decide: impl Fn(&Request) -> Result<Option<Accepted>, Rejected>,
) -> Result<Value, Refusal> {
    let path = format!(
        "{}/status?{}",
        place(config).path(),
        call.query_of(&["dryRun"])
    );
    let mut retry = Retry::after_conflicts();
    for _ in 0..MAX_CONFLICTS {
        let look = Look::take(&call.upstream, config).await?;
        let Some(Action::SetStatus { config, status }) =
            decide(&look.request()?)?.and_then(|accepted| accepted.action)
        else {
            return Ok(look.config);
        };
        match call
            .upstream
            .write(
                Method::PATCH,
                &path,
                Format::MergePatch,
                &render::status(&config, &status),
            )
            .await
        {
            Err(refusal) if refusal.is_conflict() => tokio::time::sleep(retry.delay()).await,
            written => return written,
        }
    }
    Err(Refusal::conflict(&config.name))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Rollback {
    updated_annotations: Option<Labels>,
    spec: Restoration,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Restoration {
    from: crate::api::Reference,
    /// With 0, it is the one that `from` names, or else the last Complete one before the latest.
    revision: u64,
    include_template: bool,
    include_triggers: bool,
    include_strategy: bool,
    include_replication_meta: bool,
}

/// What [`RESTORED`] holds.
#[derive(Serialize, Deserialize)]
struct Mark {
    restoration: Restoration,
    /// The [`essence`] of the config that it was made from.
    of: String,
}

/// A digest of all that an undo depends on or could overwrite. That leaves out the counts of pods.
fn essence(config: &Value) -> String {
    let mut metadata = config["metadata"].clone();
    json_patch::merge(
        &mut metadata,
        &json!({"resourceVersion": null, "managedFields": null}),
    );
    let parts = json!([metadata, config["spec"], config["status"]["latestVersion"]]);
    STANDARD.encode(digest(&SHA256, parts.to_string().as_bytes()))
}

/// Writes nothing. It returns the config as an undo would leave it, for the caller to PUT.
pub async fn rollback(call: &Call, config: &WorkloadKey) -> Answer {
    let Rollback {
        updated_annotations,
        mut spec,
    } = call.parse()?;
    call.require(Right::to(Verb::Get, &place(config))).await?;
    let look = Look::take(&call.upstream, config).await?;
    let mut restored = restore(call, &look, &mut spec).await?;
    let mut annotations = updated_annotations.unwrap_or_default();
    annotations.insert(
        RESTORED.to_owned(),
        json!(Mark {
            restoration: spec,
            of: essence(&look.config)
        })
        .to_string(),
    );
    json_patch::merge(
        &mut restored,
        &json!({"metadata": {"annotations": annotations}}),
    );
    Ok(shown(StatusCode::CREATED, restored))
}

pub fn is_rollback(object: &Value) -> bool {
    object["metadata"]["annotations"][RESTORED].is_string()
}

/// What the caller was given before it made `object`: the stored config, or a rollback of it.
pub async fn basis(
    call: &Call,
    config: &WorkloadKey,
    stored: &Value,
    object: &mut Value,
) -> Result<Value, Refusal> {
    let annotations = object
        .pointer_mut("/metadata/annotations")
        .and_then(Value::as_object_mut);
    let Some(Value::String(mark)) = annotations.and_then(|all| all.remove(RESTORED)) else {
        return Ok(stored.clone());
    };
    let Mark {
        mut restoration,
        of,
    } = crate::api::parse(&mark)
        .map_err(|why| Refusal::bad_request(format!("{RESTORED}: {why}")))?;
    // `oc` gives up at a conflict, and the status is never busier than when a rollout needs undoing.
    if of == essence(stored) {
        let [version, managers] =
            ["resourceVersion", "managedFields"].map(|field| &stored["metadata"][field]);
        json_patch::merge(
            object,
            &json!({"metadata": {"resourceVersion": version, "managedFields": managers}}),
        );
    }
    restore(
        call,
        &Look::with(&call.upstream, config, stored.clone()).await?,
        &mut restoration,
    )
    .await
}

/// Also settles which revision `wanted` means.
async fn restore(call: &Call, look: &Look, wanted: &mut Restoration) -> Result<Value, Refusal> {
    let request = look.request()?;
    let named = crate::api::names::split_revision(wanted.from.name()).map(|(_, number)| number);
    let target =
        request.undo_target(Some(wanted.revision).filter(|number| *number > 0).or(named))?;
    wanted.revision = target.number;
    call.require(Right::to_get(
        "replicationcontrollers",
        &target.id.namespace,
        &target.id.name,
    ))
    .await?;
    let raw = look
        .revisions
        .iter()
        .find(|raw| raw.metadata.name == target.id.name);
    let frozen = raw
        .ok_or(Rejected::NoSuchRevision(target.number))?
        .frozen_config()
        .map_err(Rejected::Invalid)?
        .spec;

    let mut config = look.config.clone();
    // The undo is decided on the restored triggers, so that it turns those off.
    let triggers = if wanted.include_triggers {
        &frozen.triggers
    } else {
        &request.spec.triggers
    };
    let spec = crate::api::Spec {
        triggers: triggers.clone(),
        ..request.spec.clone()
    };
    if wanted.include_triggers {
        config["spec"]["triggers"] = json!(triggers);
    }
    if wanted.include_template
        && let Some(Action::Amend {
            config: old,
            amendments,
        }) = (Request {
            spec: &spec,
            ..request
        })
        .restore(target, &frozen)?
        .action
    {
        json_patch::merge(&mut config, &render::amend(&old, &amendments));
    }
    if wanted.include_strategy {
        config["spec"]["strategy"] = json!(frozen.strategy);
    }
    if wanted.include_replication_meta {
        (config["spec"]["replicas"], config["spec"]["selector"]) =
            (json!(frozen.replicas), json!(frozen.selector));
    }
    Ok(config)
}
