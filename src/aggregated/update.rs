//! The writes that depend on what is stored: a PUT, and a strategic merge patch.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::call::{Call, Format};
use super::forward::{self, Reply};
use super::pieces::Shape;
use super::refusal::{Answer, Refusal};
use super::route::{Group, Place};
use super::upstream::{self, MAX_CONFLICTS};
use super::{keep, rollouts, strategic, translate};
use crate::cluster::Retry;
use crate::plan::WorkloadKey;

pub async fn put(call: &Call, place: &Place) -> Answer {
    let submitted = call.object()?;
    let Some(config) = config_at(place) else {
        let reply = forward::write(call, Method::PUT, place, Format::Json, submitted).await?;
        return Ok(forward::relay(reply, place, Shape::Objects));
    };
    let tries = if rollouts::is_rollback(&submitted) {
        MAX_CONFLICTS
    } else {
        1
    };
    past_conflicts(tries, || async {
        let (stored, mut object) = (call.upstream.get(&place.path()).await?, submitted.clone());
        let basis = rollouts::basis(call, &config, &stored, &mut object).await?;
        let is_typed = keep::is_from_typed_client(&stored, &object);
        let object = aside(move || {
            translate::without_defaults(&basis, &mut object);
            if is_typed {
                keep::restore(&basis, &mut object);
            }
            Ok(object)
        });
        replace(call, place, &stored, object.await?).await
    })
    .await
}

pub async fn patch(call: &Call, place: &Place) -> Answer {
    let patch = call.object()?;
    // A patch that names a version applies to that one only.
    let tries = if patch["metadata"]["resourceVersion"].is_string() {
        1
    } else {
        MAX_CONFLICTS
    };
    past_conflicts(tries, || async {
        let stored: Value = call.upstream.get(&place.path()).await?;
        let (group, original, patch) = (place.group, stored.clone(), patch.clone());
        replace(
            call,
            place,
            &stored,
            aside(move || patched(group, &original, &patch)).await?,
        )
        .await
    })
    .await
}

async fn past_conflicts<F: Future<Output = Answer>>(
    tries: usize,
    attempt: impl Fn() -> F,
) -> Answer {
    let mut retry = Retry::after_conflicts();
    for _ in 1..tries {
        let answer = attempt().await;
        if answer
            .as_ref()
            .map_or_else(|refusal| refusal.code, |reply| reply.status())
            != StatusCode::CONFLICT
        {
            return answer;
        }
        tokio::time::sleep(retry.delay()).await;
    }
    attempt().await
}

fn patched(group: Group, stored: &Value, patch: &Value) -> Result<Value, Refusal> {
    let mut object = stored.clone();
    translate::outward(group, &mut object);
    strategic::apply(&mut object, patch).map_err(Refusal::bad_request)?;
    translate::without_defaults(stored, &mut object);
    keep::drop_replaced_steps(stored, &mut object);
    // Old manifests say `resourceVersion: null`, and a CRD takes no PUT without one.
    if !object["metadata"]["resourceVersion"].is_string() {
        let version = &stored["metadata"]["resourceVersion"];
        json_patch::merge(
            &mut object,
            &json!({"metadata": {"resourceVersion": version}}),
        );
    }
    Ok(object)
}

/// Matching the items of long lists takes time, and the controllers' deadlines run on this thread.
async fn aside(
    work: impl FnOnce() -> Result<Value, Refusal> + Send + 'static,
) -> Result<Value, Refusal> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Refusal::unavailable)?
}

fn config_at(place: &Place) -> Option<WorkloadKey> {
    let config = WorkloadKey {
        namespace: place.namespace.clone()?,
        name: place.name.clone()?,
    };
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
    version(stored)
        .checked_add(1)
        .filter(|next| is_current && *next == version(object))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_that_drops_the_version_applies_to_the_one_that_was_read() {
        let stored = json!({"metadata": {"resourceVersion": "7"}});
        assert_eq!(
            patched(
                Group::Apps,
                &stored,
                &json!({"metadata": {"resourceVersion": null}})
            )
            .unwrap(),
            stored
        );
    }

    #[test]
    fn only_the_next_version_on_the_current_object_asks_for_a_rollout() {
        let config = |at: &str, latest: u64| json!({"metadata": {"resourceVersion": at}, "status": {"latestVersion": latest}});
        let raised = [("7", 2), ("7", 3), ("7", 4), ("6", 3)]
            .map(|(at, to)| raised_version(&config("7", 2), &config(at, to)));
        assert_eq!(raised, [None, Some(3), None, None]);
        assert_eq!(
            raised_version(&config("7", u64::MAX), &config("7", 0)),
            None
        );
    }
}
