//! The Services and the HTTPRoute of a policy's `traffic`.

use serde_json::{Map, Value, json};

use super::patch::record;
use super::{controller_reference, guarded};
use crate::api::{GATEWAY_API_VERSION, RoutingRecord, keys};
use crate::plan::traffic::{WantedRoute, WantedService};
use crate::plan::{Config, Identity, Service};

/// It gets none of the config's labels, or a tool that prunes by label would take it for its own.
fn metadata(config: &Config, name: &str, routing: &RoutingRecord) -> Value {
    let mut metadata = json!({
        "name": name,
        "labels": {keys::TRAFFIC_OF: config.id.name},
        "ownerReferences": [controller_reference(&config.id)],
    });
    if let Some(routing) = record(routing) {
        metadata["annotations"] = json!({keys::ROUTING: routing});
    }
    metadata
}

fn selector(wanted: &WantedService) -> Map<String, Value> {
    let labels = wanted.selector.iter();
    labels
        .map(|(key, value)| (key.clone(), json!(value)))
        .collect()
}

pub fn service(config: &Config, wanted: &WantedService) -> Value {
    let mut metadata = metadata(config, &wanted.name, &wanted.record);
    metadata["labels"][keys::SERVICE_ROLE] = json!(wanted.role.to_string());
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": metadata,
        "spec": {"selector": selector(wanted), "ports": wanted.ports},
    })
}

/// Whatever else a user has set, such as the Service's type, stays as it is.
pub fn service_patch(service: &Service, wanted: &WantedService) -> Value {
    let mut selector = selector(wanted);
    for (key, _) in &service.selector {
        selector.entry(key).or_insert(Value::Null);
    }
    let mut patch = routing_record(&service.id, &wanted.record);
    patch["spec"]["selector"] = selector.into();
    // A merge patch replaces a whole list, and with it the node ports.
    if service.ports != wanted.ports {
        patch["spec"]["ports"] = json!(wanted.ports);
    }
    patch
}

pub fn route(config: &Config, wanted: &WantedRoute) -> Value {
    json!({
        "apiVersion": GATEWAY_API_VERSION,
        "kind": "HTTPRoute",
        "metadata": metadata(config, &config.id.name, &wanted.record),
        "spec": route_spec(wanted),
    })
}

pub fn route_patch(route: &Identity, wanted: &WantedRoute) -> Value {
    let mut patch = routing_record(route, &wanted.record);
    patch["spec"] = route_spec(wanted);
    patch
}

fn route_spec(wanted: &WantedRoute) -> Value {
    let attachment = &wanted.attachment;
    let backend = |(name, weight): &(String, _)| {
        json!({
            "group": "", "kind": "Service", "name": name, "port": attachment.port, "weight": weight,
        })
    };
    let backends: Vec<_> = wanted.backends.iter().map(backend).collect();
    json!({
        "parentRefs": attachment.parents,
        "hostnames": attachment.hostnames,
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": attachment.path}}],
            "backendRefs": backends,
        }],
    })
}

pub fn routing_record(object: &Identity, routing: &RoutingRecord) -> Value {
    let annotations = json!({keys::ROUTING: record(routing)});
    guarded(object, json!({"metadata": {"annotations": annotations}}))
}
