//! Replaces a Route with an Ingress, or with an HTTPRoute.

mod backends;
mod tls;

use std::str::FromStr;

use backends::Backend;
use serde_json::{Value, json};
use tls::{PlainHttp, Tls};

use super::finding::{Code, Fault};
use super::inventory::{Inventory, Listed, namespace_of};
use super::parameters::Parameters;
use crate::api::{GATEWAY_API_VERSION, names};
use crate::yaml::Field;

const ROUTER_ANNOTATIONS: [&str; 2] = ["haproxy.router.openshift.io/", "router.openshift.io/"];
const HOST_GENERATED: &str = "openshift.io/host.generated";
const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

/// The Gateway that HTTPRoutes attach to, as `[NAMESPACE/]NAME`.
#[derive(Clone, Debug)]
pub struct Gateway {
    namespace: Option<String>,
    name: String,
}

impl FromStr for Gateway {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Gateway, Self::Err> {
        let (namespace, name) = match text.split_once('/') {
            Some((namespace, name)) => (Some(namespace), name),
            None => (None, text),
        };
        if !names::is_dns(name) || !namespace.is_none_or(names::is_dns) {
            return Err("it must be the name of a Gateway, such as public or gateways/public");
        }
        Ok(Gateway {
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        })
    }
}

impl Gateway {
    /// Without a port, a route attaches to every listener that has its host.
    fn parent_ref(&self, port: Option<u16>) -> Value {
        let mut parent = json!({"name": self.name});
        if let Some(namespace) = &self.namespace {
            parent["namespace"] = json!(namespace);
        }
        if let Some(port) = port {
            parent["port"] = json!(port);
        }
        parent
    }
}

/// Returns the objects that take the Route's place, or `None` if it has to stay as it is.
pub fn convert(
    route: &Value,
    gateway: Option<&Gateway>,
    parameters: &Parameters,
    inventory: &Inventory,
    faults: &mut Vec<Fault>,
) -> Option<Vec<Value>> {
    // A parameter may well be empty, and an Ingress with no host takes every request.
    if parameters.occur_in(&route["spec"].to_string()) {
        let message = "is a Route, which can be converted only once its parameters are known";
        let fault = Fault::warning(Code::UnservedKind, Field::of("kind"), message);
        faults.push(
            fault.advise("Process the Template, and run `rolloutd check --fix` on the result."),
        );
        return None;
    }
    let mut conversion = Conversion {
        route,
        gateway,
        inventory,
        namespace: namespace_of(route),
        notes: vec![],
    };
    let unserved = |message: String| Fault::error(Code::UnservedKind, Field::of("kind"), message);
    match conversion.objects() {
        Ok(objects) => {
            let fault =
                unserved("is served by OpenShift, but not by Kubernetes or rolloutd".into());
            let advice = format!("Replace it with an {}.", conversion.target());
            faults.push(fault.advise(advice).repaired());
            faults.append(&mut conversion.notes);
            Some(objects)
        }
        Err(Obstacle { why, remedy }) => {
            let fault = unserved(format!(
                "is served only by OpenShift, and cannot be converted: {why}"
            ));
            faults.push(fault.advise(remedy));
            None
        }
    }
}

/// Why a Route cannot be converted without changing who reaches what.
struct Obstacle {
    why: String,
    remedy: &'static str,
}

fn obstacle<T>(why: impl Into<String>, remedy: &'static str) -> Result<T, Obstacle> {
    Err(Obstacle {
        why: why.into(),
        remedy,
    })
}

struct Conversion<'a> {
    route: &'a Value,
    gateway: Option<&'a Gateway>,
    inventory: &'a Inventory,
    namespace: Option<String>,
    /// What the new objects do not keep.
    notes: Vec<Fault>,
}

impl Conversion<'_> {
    fn target(&self) -> Listed {
        match self.gateway {
            Some(_) => Listed::HttpRoute,
            None => Listed::Ingress,
        }
    }

    fn note(&mut self, at: Field, message: impl Into<String>, advice: impl Into<String>) {
        let fault = Fault::warning(Code::RouteSetting, at, message);
        self.notes.push(fault.advise(advice).repaired());
    }

    fn require_free(&self, kind: Listed, name: &str) -> Result<(), Obstacle> {
        match self.inventory.find(kind, self.namespace.as_deref(), name) {
            Some(_) => obstacle(
                format!("the input already has the {kind} {name}"),
                "Remove the Route if that replaces it, and otherwise rename it.",
            ),
            None => Ok(()),
        }
    }

    fn objects(&mut self) -> Result<Vec<Value>, Obstacle> {
        let Some(name) = self.route["metadata"]["name"].as_str() else {
            return obstacle("it has no name", "Set metadata.name.");
        };
        self.require_free(self.target(), name)?;
        let host = self.host()?;
        let path = self.path()?;
        let metadata = self.metadata()?;
        let tls = self.tls(name)?;
        let backends = self.backends()?;
        let plain_http = tls
            .as_ref()
            .map_or(PlainHttp::Answered, |tls| tls.plain_http);
        let (version, spec) = match self.gateway {
            Some(gateway) => {
                let port = (plain_http != PlainHttp::Answered).then_some(HTTPS_PORT);
                let parent = gateway.parent_ref(port);
                (
                    GATEWAY_API_VERSION,
                    http_route(parent, &host, &path, &backends),
                )
            }
            None => (
                "networking.k8s.io/v1",
                ingress(&host, &path, &backends, tls.as_ref())?,
            ),
        };
        let kind = self.target().to_string();
        let object =
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
        let redirect = match self.gateway {
            Some(gateway) if plain_http == PlainHttp::Redirected => {
                Some(self.redirect(gateway, name, &object)?)
            }
            _ => None,
        };
        let secret = tls.and_then(|tls| tls.secret);
        Ok([object].into_iter().chain(redirect).chain(secret).collect())
    }

    /// An HTTPRoute that sends plain HTTP to the one that serves HTTPS, as OpenShift's router did.
    fn redirect(&self, gateway: &Gateway, name: &str, served: &Value) -> Result<Value, Obstacle> {
        let name = format!("{name}-redirect");
        self.require_free(Listed::HttpRoute, &name)?;
        // That Route becomes an HTTPRoute of its name.
        self.require_free(Listed::Route, &name)?;
        let redirect = json!({"scheme": "https", "statusCode": 302});
        let mut route = served.clone();
        route["metadata"]["name"] = json!(name);
        route["spec"]["parentRefs"] = json!([gateway.parent_ref(Some(HTTP_PORT))]);
        route["spec"]["rules"] = json!([{
            "matches": served["spec"]["rules"][0]["matches"],
            "filters": [{"type": "RequestRedirect", "requestRedirect": redirect}],
        }]);
        Ok(route)
    }

    fn host(&mut self) -> Result<String, Obstacle> {
        let spec = &self.route["spec"];
        let host = spec["host"].as_str().unwrap_or_default().to_lowercase();
        if !names::is_dns(&host) {
            return obstacle(
                "it has no valid host, and only OpenShift makes one up",
                "Set spec.host and run --fix again. Replace it with an Ingress by hand if it needs none.",
            );
        }
        if self.route["metadata"]["annotations"][HOST_GENERATED] == "true" {
            let message =
                format!("is {host}, which OpenShift made up from the old cluster's domain");
            let advice = "It is kept. Point that name at the new cluster, or change it.";
            self.note(Field::of("spec.host"), message, advice);
        }
        Ok(match host.split_once('.') {
            Some((_, domain)) if spec["wildcardPolicy"] == "Subdomain" => format!("*.{domain}"),
            _ => host,
        })
    }

    fn path(&self) -> Result<String, Obstacle> {
        match self.route["spec"]["path"].as_str().unwrap_or_default() {
            "" => Ok("/".to_owned()),
            path if !path.starts_with('/') => {
                obstacle("its path does not start with /", "Correct spec.path.")
            }
            path if is_ambiguous(path) => obstacle(
                "its path has an empty segment, a dot segment or an escaped slash",
                "Correct spec.path: neither an Ingress nor an HTTPRoute takes such a path.",
            ),
            path => Ok(path.to_owned()),
        }
    }

    /// The Route's own, without the annotations for OpenShift's router.
    fn metadata(&mut self) -> Result<Value, Obstacle> {
        let mut metadata = self.route["metadata"].clone();
        let Some(Value::Object(annotations)) = metadata.get_mut("annotations") else {
            return Ok(metadata);
        };
        let count = annotations.len();
        let is_routers = |key: &str| {
            ROUTER_ANNOTATIONS
                .iter()
                .any(|start| key.starts_with(start))
        };
        for key in annotations.keys().filter(|key| is_routers(key)) {
            if key.ends_with("/ip_whitelist") || key.ends_with("/ip_allowlist") {
                return obstacle(
                    format!("without {key} it would be open to every address"),
                    "Remove the annotation, run --fix again, and restrict the result in your controller's own way.",
                );
            }
            let at = Field::of("metadata.annotations").key(key);
            let advice = "Look for the same setting in your ingress controller or Gateway.";
            self.note(
                at,
                "is a setting of OpenShift's router, and is not kept",
                advice,
            );
        }
        annotations.retain(|key, _| !is_routers(key) && key != HOST_GENERATED);
        if annotations.is_empty() && count > 0 {
            Field::of("annotations").take_from(&mut metadata);
        }
        Ok(metadata)
    }
}

/// The API server refuses these, because routers disagree on what they match.
fn is_ambiguous(path: &str) -> bool {
    path.contains("//")
        || path.to_lowercase().contains("%2f")
        || path.split('/').any(|segment| matches!(segment, "." | ".."))
}

fn ingress(
    host: &str,
    path: &str,
    backends: &[Backend],
    tls: Option<&Tls>,
) -> Result<Value, Obstacle> {
    let mut weighted = backends.iter().filter(|backend| backend.weight > 0);
    let Some(backend) = weighted.next() else {
        return obstacle(
            "all its weights are 0, so it serves no request, and an Ingress would",
            "Remove the Route, or give one Service a weight.",
        );
    };
    if weighted.next().is_some() {
        return obstacle(
            "it splits its requests by weight, which an Ingress cannot do",
            "Pass --gateway NAME to get an HTTPRoute, or send all requests to one Service.",
        );
    }
    let port = match &backend.port {
        Value::String(name) => json!({"name": name}),
        number => json!({"number": number}),
    };
    let service = json!({"name": backend.service, "port": port});
    let paths = json!([{"path": path, "pathType": "Prefix", "backend": {"service": service}}]);
    let mut spec = json!({"rules": [{"host": host, "http": {"paths": paths}}]});
    if let Some(tls) = tls {
        spec["tls"] = json!([{"hosts": [host]}]);
        if let Some(name) = &tls.secret_name {
            spec["tls"][0]["secretName"] = json!(name);
        }
    }
    Ok(spec)
}

fn http_route(parent: Value, host: &str, path: &str, backends: &[Backend]) -> Value {
    let reference =
        |it: &Backend| json!({"name": it.service, "port": it.port, "weight": it.weight});
    json!({
        "parentRefs": [parent],
        "hostnames": [host],
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": path}}],
            "backendRefs": Vec::from_iter(backends.iter().map(reference)),
        }],
    })
}
