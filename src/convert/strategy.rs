//! Turns a config's strategy into a Deployment's, and takes its hooks out for the policy.

use serde_json::{Map, Value, json};

use super::config::{depends_on_parameter, note, refusal};
use crate::api::{HookStage, Strategy};
use crate::check::finding::Fault;
use crate::yaml::Field;

/// Kubernetes takes this for no deadline.
const NO_DEADLINE: i64 = i32::MAX as i64;

/// Returns the policy's `hooks`, which is empty if the config has none.
pub fn convert(spec: &mut Value, notes: &mut Vec<Fault>) -> Result<Map<String, Value>, Vec<Fault>> {
    let at = Field::of("spec.strategy");
    let mut rest = spec["strategy"].as_object().cloned().unwrap_or_default();
    let kind = rest.remove("type");
    let (own, mut strategy) = match kind.as_ref().and_then(Value::as_str) {
        None | Some("Rolling") => ("rollingParams", json!({"type": "RollingUpdate"})),
        Some("Recreate") => ("recreateParams", json!({"type": "Recreate"})),
        Some("Custom") => {
            return Err(refusal(
                at.key("type"),
                "is Custom, and a Deployment has no deployer of its own",
            ));
        }
        Some(_) => return Err(depends_on_parameter(at.key("type"))),
    };
    if rest.get("customParams").is_some_and(has_content) {
        let message =
            "names a deployer of its own, which a Deployment cannot have; make its work a hook";
        return Err(refusal(at.key("customParams"), message));
    }
    let mut params = match rest.remove(own) {
        Some(Value::Object(params)) => params,
        _ => Map::new(),
    };
    if let Some(bounds) = bounds(params.remove("maxSurge"), params.remove("maxUnavailable")) {
        strategy["rollingUpdate"] = bounds;
    }
    if let Some(timeout) = params.remove("timeoutSeconds") {
        spec["progressDeadlineSeconds"] = deadline(timeout);
    }
    if spec.get("strategy").is_some() {
        spec["strategy"] = strategy;
    }
    let hooks = take_hooks(&mut params, &mut rest, &at.key(own), notes);

    if params
        .get("updatePeriodSeconds")
        .is_some_and(|it| *it != 0 && *it != 1)
    {
        params.remove("updatePeriodSeconds");
        let message = "has been dropped, so no pause comes between two pods";
        notes.push(
            note(at.key(own).key("updatePeriodSeconds"), message)
                .advise("minReadySeconds has a like effect."),
        );
    }
    let of_params = params
        .iter()
        .map(|(key, value)| (format!("{own}.{key}"), value));
    let left = rest
        .iter()
        .map(|(key, value)| (key.clone(), value))
        .chain(of_params);
    let dropped = Vec::from_iter(
        left.filter(|(_, value)| has_content(value))
            .map(|(key, _)| key),
    );
    if !dropped.is_empty() {
        let message = format!(
            "had {}, which only a deployer pod or another type of strategy uses",
            dropped.join(", ")
        );
        notes.push(note(at, message).advise("That has been dropped."));
    }
    Ok(hooks)
}

fn has_content(value: &Value) -> bool {
    !value.is_null() && *value != json!({})
}

/// Given one bound, a config takes 0 for the other, where a Deployment takes 25%. And Kubernetes
/// refuses 0 for both, where a config lets one pod be unavailable.
fn bounds(surge: Option<Value>, unavailable: Option<Value>) -> Option<Value> {
    let is_zero = |it: &Value| *it == 0 || *it == "0%";
    let beside = |given: &Value| {
        if is_zero(given) {
            json!("25%")
        } else {
            json!(0)
        }
    };
    let (surge, unavailable) = match (surge, unavailable) {
        (None, None) => return None,
        (Some(surge), None) => (surge.clone(), beside(&surge)),
        (None, Some(unavailable)) => (beside(&unavailable), unavailable),
        (Some(surge), Some(unavailable)) if is_zero(&surge) && is_zero(&unavailable) => {
            (surge, json!(1))
        }
        (Some(surge), Some(unavailable)) => (surge, unavailable),
    };
    Some(json!({"maxSurge": surge, "maxUnavailable": unavailable}))
}

/// A timeout of 0 is none. A Template's parameter stays as it is.
fn deadline(timeout: Value) -> Value {
    let is_limit = timeout
        .as_i64()
        .is_some_and(|it| (1..NO_DEADLINE).contains(&it));
    if is_limit || timeout.is_string() {
        timeout
    } else {
        json!(NO_DEADLINE)
    }
}

fn take_hooks(
    params: &mut Map<String, Value>,
    strategy: &mut Map<String, Value>,
    at: &Field,
    notes: &mut Vec<Fault>,
) -> Map<String, Value> {
    let stages = HookStage::ALL.map(|stage| stage.to_string());
    let mut hooks = Map::from_iter(stages.iter().filter_map(|stage| params.remove_entry(stage)));
    for (stage, _) in hooks
        .iter()
        .filter(|(_, hook)| !hook["tagImages"].is_null())
    {
        let message = "needs rolloutd's own image streams, so it fails under the install for Deployments only";
        notes.push(note(at.key(stage).key("tagImages"), message));
    }
    let default_deadline = Strategy::default().active_deadline_seconds;
    strategy.retain(|key, value| key != "activeDeadlineSeconds" || *value != default_deadline);
    if !hooks.is_empty() {
        let of_pods = ["labels", "annotations", "activeDeadlineSeconds"];
        let of_pods = of_pods.iter().filter_map(|key| strategy.remove_entry(*key));
        hooks.extend(of_pods.filter(|(_, value)| has_content(value)));
    }
    hooks
}
