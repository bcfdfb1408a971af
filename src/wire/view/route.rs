//! Reads a Gateway API HTTPRoute.

use serde::Deserialize;

use super::{Raw, bounded};
use crate::api::{Parent, Weight};
use crate::plan::{Acceptance, Attachment, Kind, Route};
use crate::text;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    parent_refs: Vec<Parent>,
    hostnames: Vec<String>,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Rule {
    matches: Vec<Match>,
    backend_refs: Vec<Backend>,
}

#[derive(Deserialize)]
struct Match {
    path: Option<Path>,
}

#[derive(Deserialize)]
struct Path {
    value: Option<String>,
}

#[derive(Deserialize)]
struct Backend {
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
    observed_generation: i64,
}

pub fn view(raw: &Raw) -> Route {
    let meta = &raw.metadata;
    let spec: Spec = bounded(&raw.spec);
    let status: Status = bounded(&raw.status);
    let acceptance = acceptance(raw, &spec.parent_refs, &status);
    let rule_count = spec.rules.len();
    let rule = spec.rules.into_iter().next().unwrap_or_default();
    let path = rule
        .matches
        .first()
        .and_then(|it| it.path.as_ref()?.value.clone());
    let weight = |backend: &Backend| {
        backend
            .weight
            .unwrap_or(1)
            .try_into()
            .unwrap_or(Weight::MAX)
    };
    Route {
        id: meta.identity(Kind::Route),
        claim: meta.claim(),
        created: meta.creation_timestamp.unwrap_or_default(),
        attachment: Attachment {
            parents: spec.parent_refs,
            hostnames: spec.hostnames,
            path: path.unwrap_or_else(|| "/".to_owned()),
            port: rule
                .backend_refs
                .first()
                .and_then(|it| it.port)
                .unwrap_or(0),
        },
        backends: rule
            .backend_refs
            .iter()
            .map(|backend| (backend.name.clone(), weight(backend)))
            .collect(),
        has_other_rules: rule_count > 1 || rule.matches.len() > 1,
        acceptance,
    }
}

fn acceptance(raw: &Raw, parents: &[Parent], status: &Status) -> Acceptance {
    let meta = &raw.metadata;
    let mut worst = Acceptance::Current;
    for parent in parents {
        let entries = status.parents.iter().filter(|entry| {
            entry.parent_ref.is_same_gateway(parent, &meta.namespace)
                && entry.parent_ref.section_name == parent.section_name
        });
        // A controller that has been removed leaves its entry behind.
        let newest = entries
            .flat_map(|entry| &entry.conditions)
            .filter(|condition| condition.kind == "Accepted")
            .max_by_key(|condition| condition.observed_generation);
        match newest {
            None => return Acceptance::Unanswered(text::quote(&parent.name)),
            Some(it) if it.observed_generation < meta.generation => worst = Acceptance::Behind,
            Some(it) if it.status == "True" => {}
            Some(it) => {
                let why = format!("{:?} says {}: {}", parent.name, it.reason, it.message);
                return Acceptance::Refused(text::quote(why.trim_end_matches([':', ' '])));
            }
        }
    }
    worst
}
