//! The Services and the HTTPRoute of a policy's `traffic`.

use serde_json::{Map, Value, json};

use super::controller_reference;
use super::patch::{guarded, record};
use crate::api::{GATEWAY_API_VERSION, RoutingRecord, keys};
use crate::observed::{Backend, Identity, Kind, Rule, Service};
use crate::plan::{WantedRoute, WantedService};

/// It gets none of the workload's labels, or a tool that prunes by label would take it for its own.
fn metadata(workload: &Identity, name: &str, routing: &RoutingRecord) -> Value {
    let mut metadata = json!({
        "name": name,
        "labels": {keys::TRAFFIC_OF: workload.name},
        "ownerReferences": [controller_reference(workload)],
    });
    if workload.kind == Kind::Deployment {
        metadata["labels"][keys::DEPLOYMENT] = json!(workload.name);
    }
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

pub fn service(workload: &Identity, wanted: &WantedService) -> Value {
    let mut metadata = metadata(workload, &wanted.name, &wanted.record);
    metadata["labels"][keys::SERVICE_ROLE] = json!(wanted.role.to_string());
    for (key, value) in &wanted.labels {
        metadata["labels"][key] = json!(value);
    }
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
    if service.earlier_ports != wanted.earlier_ports {
        patch["metadata"]["annotations"][keys::EARLIER_PORTS] =
            json!(record(&wanted.earlier_ports));
    }
    let mut set_label =
        |key: &str, value: Option<&str>| patch["metadata"]["labels"][key] = json!(value);
    let keys = service.labels.iter().map(|(key, _)| key);
    for key in keys.chain(wanted.labels.keys().map(String::as_str)) {
        let value = wanted.labels.get(key).map(String::as_str);
        if value != service.labels.get(key) {
            set_label(key, value);
        }
    }
    // These are how the daemon's watch finds a user's own Service from now on.
    if service.claim.is_none() {
        set_label(keys::TRAFFIC_OF, Some(&wanted.workload.name));
        if wanted.workload.kind == Kind::Deployment {
            set_label(keys::DEPLOYMENT, Some(&wanted.workload.name));
        }
        set_label(keys::SERVICE_ROLE, Some(&wanted.role.to_string()));
    }
    patch
}

pub fn disown(service: &Identity, entry: u8) -> Value {
    json!([
        {"op": "replace", "path": "/metadata/resourceVersion", "value": service.version},
        {"op": "remove", "path": format!("/metadata/managedFields/{entry}")},
    ])
}

pub fn hand_back(service: &Service) -> Value {
    let labels = json!({keys::TRAFFIC_OF: null, keys::SERVICE_ROLE: null, keys::DEPLOYMENT: null});
    let mut patch = json!({"metadata": {"labels": labels, "annotations": {keys::ROUTING: null}}});
    if service.is_applied_without_our_label {
        patch["spec"]["selector"][keys::CONFIG_LABEL] = Value::Null;
    }
    guarded(&service.id, patch)
}

pub fn route(workload: &Identity, wanted: &WantedRoute) -> Value {
    json!({
        "apiVersion": GATEWAY_API_VERSION,
        "kind": "HTTPRoute",
        "metadata": metadata(workload, &wanted.name, &wanted.record),
        "spec": route_spec(wanted),
    })
}

pub fn route_patch(route: &Identity, wanted: &WantedRoute) -> Value {
    let mut patch = routing_record(route, &wanted.record);
    patch["spec"] = route_spec(wanted);
    patch
}

fn route_spec(wanted: &WantedRoute) -> Value {
    let backend = |Backend { name, port, weight }: &Backend| json!({"group": "", "kind": "Service", "name": name, "port": port, "weight": weight});
    let rule = |rule: &Rule| {
        let mut json = json!(rule.body);
        if !rule.backends.is_empty() {
            json["backendRefs"] = rule.backends.iter().map(backend).collect();
        }
        json
    };
    json!({
        "parentRefs": wanted.attachment.parents,
        "hostnames": wanted.attachment.hostnames,
        "rules": Value::from_iter(wanted.rules.iter().map(rule)),
    })
}

pub fn routing_record(object: &Identity, routing: &RoutingRecord) -> Value {
    let annotations = json!({keys::ROUTING: record(routing)});
    guarded(object, json!({"metadata": {"annotations": annotations}}))
}
