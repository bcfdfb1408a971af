//! Reads Gateway API's HTTPRoutes and BackendTLSPolicies.

use serde::Deserialize;

use crate::api::{Parent, RouteRule, Weight};
use crate::observed::{Acceptance, Attachment, Backend, Kind, Route, Rule, TlsPolicy};
use crate::text;
use crate::wire::raw::{Raw, bounded};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    parent_refs: Vec<Parent>,
    hostnames: Vec<String>,
    /// Gateway API's default is one rule for every request.
    rules: Option<Vec<StoredRule>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct StoredRule {
    #[serde(flatten)]
    body: RouteRule,
    backend_refs: Vec<BackendRef>,
}

#[derive(Deserialize)]
struct BackendRef {
    name: String,
    port: Option<u32>,
    /// Gateway API's default is 1.
    weight: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    parents: Vec<ParentStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ParentStatus {
    parent_ref: Parent,
    #[serde(default)]
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
    reason: String,
    message: String,
    observed_generation: Option<i64>,
}

pub fn view(raw: &Raw) -> Route {
    let meta = &raw.metadata;
    let spec: Spec = bounded(&raw.spec);
    let status: Status = bounded(&raw.status);
    let answers = spec
        .parent_refs
        .iter()
        .map(|it| answer_of(it, raw, &status));
    let backend = |it: BackendRef| Backend {
        name: it.name,
        port: it.port.unwrap_or(0),
        weight: it.weight.unwrap_or(1).try_into().unwrap_or(Weight::MAX),
    };
    let rule = |it: StoredRule| Rule {
        body: it.body,
        backends: it.backend_refs.into_iter().map(backend).collect(),
    };
    let rules = spec.rules.unwrap_or_else(|| vec![StoredRule::default()]);
    Route {
        id: meta.identity(Kind::Route),
        claim: meta.claim(),
        created: meta.creation_timestamp.unwrap_or_default(),
        acceptance: answers.min().unwrap_or(Acceptance::Current),
        attachment: Attachment {
            parents: spec.parent_refs,
            hostnames: spec.hostnames,
        },
        rules: rules.into_iter().map(rule).collect(),
    }
}

/// NGINX Gateway Fabric names a listener in its answer where the route has named none. Of several
/// listeners, one that takes the route is enough.
fn answer_of(parent: &Parent, raw: &Raw, status: &Status) -> Acceptance {
    let meta = &raw.metadata;
    let entries = status.parents.iter().filter(|entry| {
        let listener = &entry.parent_ref.section_name;
        entry.parent_ref.is_same_gateway(parent, &meta.namespace)
            && (parent.section_name.is_none() || parent.section_name == *listener)
    });
    let answers = entries.filter_map(|entry| answer_in(entry, meta.generation));
    // A controller that has been removed leaves its entry behind.
    let best = answers.max_by_key(|answer| (*answer != Acceptance::Behind, answer.clone()));
    best.unwrap_or_else(|| Acceptance::Unanswered(text::quote(&parent.name)))
}

fn answer_in(entry: &ParentStatus, generation: i64) -> Option<Acceptance> {
    let condition = |kind: &str| entry.conditions.iter().find(|it| it.kind == kind);
    // Linkerd gives no generation, so its answer stands for every one.
    let is_current = |it: &&Condition| it.observed_generation.is_none_or(|it| it >= generation);
    let why = |it: &Condition| {
        let why = format!(
            "{:?} says {}: {}",
            entry.parent_ref.name, it.reason, it.message
        );
        text::quote(why.trim_end_matches([':', ' ']))
    };
    let accepted = condition("Accepted")?;
    Some(match condition("ResolvedRefs").filter(is_current) {
        _ if !is_current(&accepted) => Acceptance::Behind,
        _ if accepted.status != "True" => Acceptance::Refused(why(accepted)),
        Some(resolved) if resolved.status == "False" => Acceptance::Unresolved(why(resolved)),
        _ => Acceptance::Current,
    })
}

pub fn tls_policy(raw: &Raw) -> TlsPolicy {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase", default)]
    struct Spec {
        target_refs: Vec<Target>,
    }

    #[derive(Deserialize)]
    struct Target {
        kind: String,
        name: String,
    }

    let spec: Spec = bounded(&raw.spec);
    let services = spec
        .target_refs
        .into_iter()
        .filter(|it| it.kind == "Service");
    TlsPolicy {
        id: raw.metadata.identity(Kind::TlsPolicy),
        services: services.map(|it| it.name).collect(),
    }
}
