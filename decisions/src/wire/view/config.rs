//! Reads a DeploymentConfig, without parsing more of it than its size allows.

use serde::Deserialize;

use crate::api::{
    self, Extent, PackedLabels, Spec, Status, Strategy, StrategyKind, Template, Time, keys,
};
use crate::observed::{Config, Kind};
use crate::wire::managers;
use crate::wire::raw::{Raw, Size, bounded, validated};

/// The little of a config that a list of them shows.
pub struct ConfigSummary {
    pub generation: i64,
    pub created: Option<Time>,
    pub replicas: u32,
    pub status: Status,
}

/// This does not parse the template, so it stays quick for thousands of configs.
pub fn config_summary(raw: &Raw) -> ConfigSummary {
    ConfigSummary {
        generation: raw.metadata.generation,
        created: raw.metadata.creation_timestamp,
        replicas: validated::<Size>(&raw.spec).replicas,
        status: status(raw),
    }
}

pub fn view(raw: &Raw) -> Config {
    let meta = &raw.metadata;
    // kubectl's copy of the whole config is of no use here, and would double its size.
    let mut annotations = meta.annotations.clone();
    annotations.remove(keys::LAST_APPLIED);
    Config {
        id: meta.identity(Kind::Config),
        generation: meta.generation,
        created: meta.creation_timestamp.unwrap_or_default(),
        deleting: meta.deletion_timestamp.is_some(),
        labels: meta.labels.clone().into(),
        annotations: annotations.into(),
        spec: spec(raw.spec.as_ref().map_or("{}", |spec| spec.get())),
        has_default_selector: managers::is_selector_ours(&meta.managed_fields),
        independence: meta.independence(),
        tool: managers::of_template(&meta.managed_fields).map(Box::from),
        is_autoscaled: managers::is_autoscaled(&meta.managed_fields),
        status: status(raw),
    }
}

/// A tenant may write the status too. One that is too large is replaced by the daemon's next.
fn status(raw: &Raw) -> Status {
    bounded(&raw.status)
}

fn spec(json: &str) -> Result<Spec, String> {
    match Extent::of(json.as_bytes()).within(Extent::SPEC) {
        Ok(_) => api::parse(json),
        Err(too_large) => spec_for_scaling(json, format!("the spec {too_large}")),
    }
}

/// Reads only what it takes to keep the config's revisions at their sizes. No new revision can be
/// made from the result, and its template says why.
fn spec_for_scaling(json: &str, why: String) -> Result<Spec, String> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase", default)]
    struct Scalars {
        replicas: u32,
        min_ready_seconds: u32,
        paused: bool,
        test: bool,
        strategy: Option<StrategyType>,
    }

    #[derive(Deserialize)]
    struct StrategyType {
        #[serde(rename = "type")]
        kind: Option<StrategyKind>,
    }
    let scalars: Scalars = api::parse(json)?;
    let kind = scalars.strategy.and_then(|strategy| strategy.kind);
    Ok(Spec {
        replicas: scalars.replicas,
        min_ready_seconds: scalars.min_ready_seconds,
        paused: scalars.paused,
        test: scalars.test,
        revision_history_limit: u32::MAX,
        selector: PackedLabels::default(),
        strategy: Strategy {
            kind: kind.unwrap_or(StrategyKind::Rolling),
            ..Strategy::default()
        },
        // With this trigger a revision is due, so the status gives the reason for making none.
        triggers: api::config_change(),
        template: Template::unread(why),
    })
}
