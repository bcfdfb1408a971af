//! Reads a Service, and an EndpointSlice.

use serde::Deserialize;

use crate::api::{self, Labels, Port, keys, names};
use crate::observed::{Endpoints, Kind, Service};
use crate::wire::managers;
use crate::wire::raw::{Raw, bounded, validated};

/// A label that begins with one of these marks an object as a tool's own, which it may prune. Argo
/// CD prunes nothing that has an owner, so `app.kubernetes.io/instance` is not among them. The
/// ServiceMonitors of most charts need that one.
const TOOLS_LABELS: [&str; 11] = [
    "rolloutd.dev/",
    "app.kubernetes.io/managed-by",
    "applyset.kubernetes.io/",
    "argocd.argoproj.io/",
    "kustomize.toolkit.fluxcd.io/",
    "helm.toolkit.fluxcd.io/",
    "helm.sh/",
    "kapp.k14s.io/",
    "objectset.rio.cattle.io/",
    "skaffold.dev/",
    "velero.io/",
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    selector: Labels,
    ports: Vec<Port>,
    #[serde(rename = "clusterIP")]
    cluster_ip: String,
}

#[derive(Deserialize)]
struct Applied {
    spec: AppliedSpec,
}

#[derive(Deserialize)]
struct AppliedSpec {
    selector: Labels,
}

pub fn view(raw: &Raw) -> Service {
    let meta = &raw.metadata;
    let mut spec: Spec = bounded(&raw.spec);
    spec.ports.shrink_to_fit();
    let mut selector: Vec<_> = spec.selector.into_iter().collect();
    selector.shrink_to_fit();
    let mut labels = meta.labels.clone();
    labels.retain(|key, _| !TOOLS_LABELS.iter().any(|it| key.starts_with(it)));
    let (claim, managers) = (meta.claim(), &meta.managed_fields);
    let is_users = match claim {
        Some(_) => managers::has_user_written_selector(managers),
        None => !managers::is_selector_ours(managers),
    };
    let earlier_ports = meta.annotation(keys::EARLIER_PORTS).map(api::parse);
    let applied = meta
        .annotation(keys::LAST_APPLIED)
        .filter(|_| claim.is_some());
    let applied: Option<Applied> = applied.and_then(|json| api::parse(json).ok());
    // A Deployment's adapter works these two out afresh, since they depend on its ReplicaSets.
    let is_configs =
        |key: &String| [keys::CONFIG_LABEL, keys::REVISION_LABEL].contains(&key.as_str());
    let revision = selector.iter().find(|(key, _)| key == keys::REVISION_LABEL);
    Service {
        revision: revision.and_then(|(_, name)| Some(names::split_revision(name)?.1)),
        has_foreign_label: !selector.iter().all(|(key, _)| is_configs(key)),
        is_applied_without_our_label: applied.is_some_and(|it| {
            !it.spec.selector.is_empty() && !it.spec.selector.contains_key(keys::CONFIG_LABEL)
        }),
        our_managed_fields: managers::our_entry_with_selector(managers),
        id: meta.identity(Kind::Service),
        claim,
        role: meta
            .label(keys::SERVICE_ROLE)
            .and_then(|role| role.parse().ok()),
        has_users_selector: is_users && !selector.is_empty(),
        selector,
        ports: spec.ports,
        earlier_ports: earlier_ports.and_then(Result::ok).unwrap_or_default(),
        labels: labels.into(),
        is_headless: spec.cluster_ip == "None",
    }
}

#[derive(Deserialize)]
struct Endpoint {
    #[serde(default)]
    conditions: Conditions,
    #[serde(rename = "targetRef")]
    pod: Option<Target>,
}

#[derive(Deserialize)]
struct Target {
    #[serde(default)]
    name: String,
}

#[derive(Default, Deserialize)]
struct Conditions {
    /// Kubernetes says to take an absent value for true.
    ready: Option<bool>,
}

pub fn endpoints(raw: &Raw) -> Endpoints {
    let meta = &raw.metadata;
    let endpoints: Vec<Endpoint> = validated(&raw.endpoints);
    let ready = endpoints
        .into_iter()
        .filter(|it| it.conditions.ready != Some(false));
    Endpoints {
        id: meta.identity(Kind::Endpoints),
        service: meta
            .label(keys::SERVICE_NAME)
            .unwrap_or_default()
            .to_owned(),
        ready_pods: ready.filter_map(|it| Some(it.pod?.name)).collect(),
    }
}
