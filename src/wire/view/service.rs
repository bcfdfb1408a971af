//! Reads a Service, and an EndpointSlice.

use serde::Deserialize;

use super::{Raw, bounded, validated};
use crate::api::{Labels, Port, keys};
use crate::plan::{Endpoints, Kind, Service};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    selector: Labels,
    ports: Vec<Port>,
}

pub fn view(raw: &Raw) -> Service {
    let meta = &raw.metadata;
    let mut spec: Spec = bounded(&raw.spec);
    spec.ports.shrink_to_fit();
    let mut selector: Vec<_> = spec.selector.into_iter().collect();
    selector.shrink_to_fit();
    Service {
        id: meta.identity(Kind::Service),
        claim: meta.claim(),
        role: meta
            .label(keys::SERVICE_ROLE)
            .and_then(|role| role.parse().ok()),
        selector,
        ports: spec.ports,
    }
}

#[derive(Deserialize)]
struct Endpoint {
    #[serde(default)]
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
struct Conditions {
    /// Kubernetes says to take an absent value for true.
    ready: Option<bool>,
}

pub fn endpoints(raw: &Raw) -> Endpoints {
    let meta = &raw.metadata;
    let endpoints: Vec<Endpoint> = validated(&raw.endpoints);
    Endpoints {
        id: meta.identity(Kind::Endpoints),
        service: meta
            .label(keys::SERVICE_NAME)
            .unwrap_or_default()
            .to_owned(),
        has_ready: endpoints
            .iter()
            .any(|it| it.conditions.ready != Some(false)),
    }
}
