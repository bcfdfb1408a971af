//! Gets the API server's own verdict on a config's template, before the config is written.
//!
//! The CRD has no schema for a pod template. So the config's next revision is created in a dry run,
//! and the caller gets its errors and warnings. A quota, a policy or an outage may refuse that dry
//! run too, but those can change while the config does not, so they refuse nothing here.

use std::sync::Arc;

use http::{HeaderValue, Request, StatusCode, header};
use kube::core::Status;
use serde::Serialize;
use serde_json::{Value, json};

use super::call::Call;
use super::format::Format;
use super::response::{Reason, StatusError};
use super::route::{Group, ResourcePath};
use crate::api::{self, Cause, Executor, Labels, Spec};
use crate::observed::{Config, Kind, Object};
use crate::wire::raw::Raw;
use crate::wire::{Invalid, render, view};
use crate::{config, text};

/// Takes the place of a blank image that a trigger is going to fill in.
const STAND_IN_IMAGE: &str = "image-from-trigger";
/// A field of the wrong type is a BadRequest without causes, as a webhook's denial can be. Only
/// these words of the API server tell the two apart.
const UNDECODABLE: &str = "cannot be handled as a ReplicationController: ";
const MAX_FAULTS: usize = 20;

/// An entry of `details.causes` in a `Status`.
#[derive(Serialize)]
struct Fault {
    reason: String,
    field: String,
    message: String,
}

impl Fault {
    fn new(field: &str, message: &str) -> Fault {
        Fault {
            reason: "FieldValueInvalid".to_owned(),
            field: field.to_owned(),
            message: text::line(message, text::MESSAGE),
        }
    }
}

#[derive(Default)]
struct AccessStatus {
    faults: Vec<Fault>,
    warnings: Vec<HeaderValue>,
}

/// Whether a write with this body may change what a revision is made from.
pub fn is_needed(target: &ResourcePath, format: Format, body: &Value) -> bool {
    let has_field = |field| body["spec"].get(field).is_some();
    target.group == Group::Apps
        && target.subresource.is_none()
        && (format != Format::MergePatch
            || ["template", "selector", "strategy", "triggers"]
                .into_iter()
                .any(has_field))
}

/// Refuses a write that gives the config a fault which it did not have. Otherwise it returns the
/// warnings to show. `written` is the config as the write would leave it.
pub async fn of_write(
    call: &Call,
    target: &ResourcePath,
    written: &Raw,
) -> Result<Vec<HeaderValue>, StatusError> {
    let Some(written) = config_of(written) else {
        return Ok(vec![]);
    };
    let mut verdict = of_config(call, &written).await;
    if verdict.faults.is_empty() {
        return Ok(verdict.warnings);
    }
    // A config that was stored with faults can still be scaled, and mended one fault at a time.
    let stored = match target.name {
        Some(_) => call.upstream.find_raw(&target.path()).await?,
        None => None,
    };
    let known = match stored.as_ref().and_then(config_of) {
        Some(stored) => of_config(call, &stored).await.faults,
        None => vec![],
    };
    let is_new = |fault: &Fault| !known.iter().any(|old| old.field == fault.field);
    if verdict.faults.iter().any(is_new) {
        return Err(refusal(&written.id.name, &verdict.faults));
    }
    verdict
        .warnings
        .extend(verdict.faults.iter().filter_map(as_warning));
    Ok(verdict.warnings)
}

fn config_of(raw: &Raw) -> Option<Arc<Config>> {
    match view::of(raw, Kind::Config)?.object {
        Object::Config(config) => Some(config),
        _ => None,
    }
}

async fn of_config(call: &Call, config: &Config) -> AccessStatus {
    match next_revision(config) {
        Ok(revision) => dry_run(call, &config.id.namespace, &revision)
            .await
            .unwrap_or_default(),
        Err(fault) => AccessStatus {
            faults: vec![fault],
            warnings: vec![],
        },
    }
}

/// The revision that the config controller would make, or why it would make none.
fn next_revision(config: &Config) -> Result<Value, Fault> {
    let mut spec: Spec = config
        .spec
        .clone()
        .map_err(|why| Fault::new("spec", &why))?;
    if let Some(selector) = config::default_selector(config, &spec) {
        spec.selector = selector.into();
    }
    let outline = config::check(&config.id.name, &spec)
        .map_err(|why| Fault::new(why.field(), &why.detail()))?;
    let mut images = Labels::new();
    for container in outline.all_containers() {
        if container.image.trim().is_empty() && config.gets_image(&container.name) {
            images.insert(container.name.clone(), STAND_IN_IMAGE.to_owned());
        }
    }
    let number = config.status.latest_version.saturating_add(1);
    let config = Config {
        spec: Ok(spec),
        ..config.clone()
    };
    render::revision(
        &config,
        number,
        Cause::ConfigChange.into(),
        &images,
        &Default::default(),
        Executor::Pod,
    )
    .map_err(|Invalid(why)| Fault::new("spec", &why))
}

/// `None` if the API server gave no answer.
async fn dry_run(call: &Call, namespace: &str, revision: &Value) -> Option<AccessStatus> {
    // Real configs have fields that Kubernetes has since dropped, so even Strict only warns.
    let validation = match call.parameter("fieldValidation").as_deref() {
        Some("Ignore") => "Ignore",
        _ => "Warn",
    };
    let head = Request::post(format!(
        "/api/v1/namespaces/{namespace}/replicationcontrollers\
         ?dryRun=All&fieldValidation={validation}"
    ));
    let head = head.header(header::CONTENT_TYPE, <&str>::from(Format::Json));
    let reply = call
        .upstream
        .send(head, revision.to_string().into_bytes())
        .await
        .ok()?;
    let warnings = reply.headers().get_all(header::WARNING);
    let warnings = warnings.iter().cloned().collect();
    let mut faults = vec![];
    if let StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY = reply.status() {
        let body = reply.into_body().collect_bytes().await.ok()?;
        faults = faults_of_template(serde_json::from_slice(&body).ok()?);
    }
    Some(AccessStatus { faults, warnings })
}

/// A policy's denial names no field, and so is left out.
fn faults_of_template(status: Status) -> Vec<Fault> {
    if let Some((_, why)) = status.message.split_once(UNDECODABLE) {
        return vec![Fault::new("spec.template", why)];
    }
    let causes = status
        .details
        .into_iter()
        .flat_map(|details| details.causes);
    causes
        .filter(|cause| cause.field.starts_with("spec.template"))
        .map(|cause| Fault {
            reason: cause.reason,
            ..Fault::new(&cause.field, &cause.message)
        })
        .take(MAX_FAULTS)
        .collect()
}

fn refusal(name: &str, faults: &[Fault]) -> StatusError {
    let listed: Vec<_> = faults
        .iter()
        .map(|fault| format!("{}: {}", fault.field, fault.message))
        .collect();
    let (kind, group) = (api::KIND, api::GROUP);
    let message = format!("{kind}.{group} {name:?} is invalid: {}", listed.join(", "));
    StatusError::new(Reason::Invalid, message)
        .with_details(json!({"name": name, "group": group, "kind": kind, "causes": faults}))
}

fn as_warning(fault: &Fault) -> Option<HeaderValue> {
    let text = format!(
        "no revision can be made: {}: {}",
        fault.field, fault.message
    );
    HeaderValue::from_bytes(format!("299 - {}", json!(text::line(&text, text::MESSAGE))).as_bytes())
        .ok()
}
