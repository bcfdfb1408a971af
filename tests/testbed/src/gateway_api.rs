//! The CRDs of Gateway API, and a stand-in for a Gateway's controller.
//!
//! To use the real CRDs, set `GATEWAY_API_CRDS` to a folder that holds them.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::clients::Clients;
use crate::command::Run;
use crate::{Api, wait_until};

const GROUP: &str = "gateway.networking.k8s.io";

/// Traefik routes nothing until it can watch each of these.
const KINDS: [(&str, &str); 7] = [
    ("BackendTLSPolicy", "backendtlspolicies"),
    ("GatewayClass", "gatewayclasses"),
    ("Gateway", "gateways"),
    ("GRPCRoute", "grpcroutes"),
    ("HTTPRoute", "httproutes"),
    ("ReferenceGrant", "referencegrants"),
    ("TLSRoute", "tlsroutes"),
];

/// Answers for this generation of an HTTPRoute, as its Gateway's controller would.
pub fn accept_route(api: &Api, route: &Value) -> Result<()> {
    let metadata = &route["metadata"];
    let answered = &route["status"]["parents"][0]["conditions"][0]["observedGeneration"];
    if *answered == metadata["generation"] {
        return Ok(());
    }
    let parent = json!({
        "parentRef": route["spec"]["parentRefs"][0],
        "controllerName": "example.com/router",
        "conditions": [{
            "type": "Accepted",
            "status": "True",
            "reason": "Accepted",
            "message": "",
            "observedGeneration": metadata["generation"],
            "lastTransitionTime": metadata["creationTimestamp"],
        }],
    });
    let text = |field| metadata[field].as_str().context("a route has no name");
    let (namespace, name) = (text("namespace")?, text("name")?);
    api.patch(
        &format!("/apis/{GROUP}/v1/namespaces/{namespace}/httproutes/{name}/status"),
        &json!({"status": {"parents": [parent]}}),
    )?;
    Ok(())
}

pub(crate) fn install(clients: &Clients) -> Result<()> {
    let api = Api::new(&clients.admin_kubeconfig)?;
    match env::var_os("GATEWAY_API_CRDS").filter(|it| !it.is_empty()) {
        Some(folder) => apply_folder(clients, Path::new(&folder))?,
        None => apply_stand_ins(&api)?,
    }
    wait_until("Gateway API to be served", || is_served(&api));
    Ok(())
}

/// The real CRDs are too large for the annotation that a client-side apply writes.
fn apply_folder(clients: &Clients, folder: &Path) -> Result<()> {
    clients
        .command("kubectl")
        .args(["apply", "--server-side", "--filename"])
        .arg(folder)
        .run()
        .with_context(|| format!("cannot apply GATEWAY_API_CRDS ({})", folder.display()))?;
    Ok(())
}

fn apply_stand_ins(api: &Api) -> Result<()> {
    for (kind, plural) in KINDS {
        let path =
            format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.{GROUP}");
        api.apply(&path, &stand_in(kind, plural))?;
    }
    Ok(())
}

fn is_served(api: &Api) -> bool {
    let Ok(discovered) = api.get(&format!("/apis/{GROUP}/v1")) else {
        return false;
    };
    KINDS.iter().all(|(_, plural)| {
        let mut resources = discovered["resources"].as_array().into_iter().flatten();
        resources.any(|resource| resource["name"] == *plural)
            && api.get(&format!("/apis/{GROUP}/v1/{plural}")).is_ok()
    })
}

/// A CRD that accepts any field.
fn stand_in(kind: &str, plural: &str) -> Value {
    let scope = match kind {
        "GatewayClass" => "Cluster",
        _ => "Namespaced",
    };
    let known = match kind {
        "HTTPRoute" => json!({"spec": route_defaults()}),
        _ => json!({}),
    };
    let version = |name: &str| {
        json!({
            "name": name,
            "served": true,
            "storage": name == "v1",
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": open_object(known.clone())},
        })
    };
    let versions = match kind {
        // Traefik watches this kind in its older version.
        "ReferenceGrant" => vec![version("v1"), version("v1beta1")],
        _ => vec![version("v1")],
    };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{GROUP}"),
            // The API server refuses a CRD under k8s.io that lacks this.
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"},
        },
        "spec": {
            "group": GROUP,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": versions,
        },
    })
}

/// The defaults that the real CRD fills in. Routers rely on them, and a controller that does not
/// expect them rewrites its route for ever.
fn route_defaults() -> Value {
    let text = |default: &str| json!({"type": "string", "default": default});
    let list = |known| json!({"type": "array", "items": open_object(known)});
    let mut matches = list(json!({}));
    matches["default"] = json!([{"path": {"type": "PathPrefix", "value": "/"}}]);
    let backends = list(json!({
        "group": text(""),
        "kind": text("Service"),
        "weight": {"type": "integer", "default": 1},
    }));
    open_object(json!({
        "parentRefs": list(json!({"group": text(GROUP), "kind": text("Gateway")})),
        "rules": list(json!({"matches": matches, "backendRefs": backends})),
    }))
}

fn open_object(known: Value) -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": known})
}
