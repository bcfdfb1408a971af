//! The writes that depend on what is stored: a PUT, and a strategic merge patch.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::call::{Call, Format};
use super::forward::{self, Reply};
use super::pieces::Shape;
use super::refusal::{Answer, Refusal};
use super::route::{Group, Place};
use super::upstream::{self, MOST_CONFLICTS};
use super::{keep, rollouts, strategic, translate};
use crate::cluster::{Family, Retry};

pub async fn put(call: &Call, place: &Place) -> Answer {
    let mut object = call.object()?;
    let Some(config) = config_at(place) else {
        let reply = forward::write(call, Method::PUT, place, Format::Json, object).await?;
        return Ok(forward::relay(reply, place, Shape::Objects));
    };
    let stored: Value = call.upstream.get(&place.path()).await?;
    let basis = rollouts::basis(call, &config, &stored, &mut object).await?;
    translate::without_defaults(&basis, &mut object);
    if keep::is_from_typed_client(&stored, &object) {
        keep::restore(&basis, &mut object);
    }
    replace(call, place, &stored, object).await
}

pub async fn patch(call: &Call, place: &Place) -> Answer {
    let (patch, mut retry) = (call.object()?, Retry::after_conflicts());
    // A patch that names a version applies to that one only.
    let mut tries = if patch["metadata"]["resourceVersion"].is_string() { 1 } else { MOST_CONFLICTS };
    loop {
        let stored: Value = call.upstream.get(&place.path()).await?;
        let mut object = stored.clone();
        translate::outward(place.group, &mut object);
        strategic::apply(&mut object, &patch).map_err(Refusal::bad_request)?;
        translate::without_defaults(&stored, &mut object);
        keep::drop_replaced_steps(&stored, &mut object);
        tries -= 1;
        match replace(call, place, &stored, object).await {
            Ok(reply) if reply.status() == StatusCode::CONFLICT && tries > 0 => {}
            Err(refusal) if refusal.is_conflict() && tries > 0 => {}
            answer => return answer,
        }
        tokio::time::sleep(retry.delay()).await;
    }
}

fn config_at(place: &Place) -> Option<Family> {
    let config = Family { namespace: place.namespace.clone()?, name: place.name.clone()? };
    (place.group == Group::Apps && place.subresource.is_none()).then_some(config)
}

/// The CRD ignores the status, in which OpenShift's clients ask for a rollout.
async fn replace(call: &Call, place: &Place, stored: &Value, object: Value) -> Answer {
    let manual = config_at(place).zip(raised_version(stored, &object));
    if let Some((config, _)) = &manual {
        rollouts::admit(call, config, stored, &object).await?;
    }
    let reply: Reply = forward::write(call, Method::PUT, place, Format::Json, object).await?;
    let Some((config, number)) = manual.filter(|_| reply.status().is_success()) else {
        return Ok(forward::relay(reply, place, Shape::Objects));
    };
    let headers = forward::passed_on(reply.headers());
    let mut written: Value = upstream::read(reply).await?;
    if call.is_dry_run() {
        json_patch::merge(&mut written, &json!({"status": {"latestVersion": number}}));
    } else {
        written = rollouts::reach(call, &config, number).await?;
    }
    let mut response = rollouts::shown(StatusCode::OK, written);
    *response.headers_mut() = headers;
    Ok(response)
}

fn raised_version(stored: &Value, object: &Value) -> Option<u64> {
    let version = |object: &Value| object["status"]["latestVersion"].as_u64().unwrap_or(0);
    let is_current = stored["metadata"]["resourceVersion"] == object["metadata"]["resourceVersion"];
    version(stored).checked_add(1).filter(|next| is_current && *next == version(object))
}
