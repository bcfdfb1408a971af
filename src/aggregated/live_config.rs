//! Reads a config and its revisions from the API server. The daemon's cache could be stale.

use axum::body::Body;
use chrono::Utc;
use http::{Response, StatusCode};
use serde_json::Value;

use super::response::{StatusError, json_response};
use super::route::{Group, ResourcePath};
use super::translate;
use super::upstream::Upstream;
use crate::api::StreamName;
use crate::cluster::{Resource, Retry, Scope};
use crate::config::request;
use crate::config::request::{Rejected, Request};
use crate::observed::{Kind, Observed, WorkloadKey};
use crate::wire::raw::Raw;
use crate::wire::{Watch, view};

pub struct LiveConfig {
    pub config: Value,
    seen: Observed,
}

impl LiveConfig {
    pub async fn read(
        upstream: &Upstream,
        config: &WorkloadKey,
    ) -> Result<LiveConfig, StatusError> {
        let object = upstream.get(&config_path(config).path()).await?;
        LiveConfig::with(upstream, config, object).await
    }

    /// Also gives the config controller a moment to resolve the triggers of a new spec.
    pub async fn read_for_rollout(
        upstream: &Upstream,
        config: &WorkloadKey,
    ) -> Result<LiveConfig, StatusError> {
        let give_up_at = Utc::now() + request::STATUS_TIMEOUT;
        let mut retry = Retry::after_conflicts();
        let mut live = LiveConfig::read(upstream, config).await?;
        while request::is_status_awaited(&live.request()?) && Utc::now() < give_up_at {
            tokio::time::sleep(retry.delay()).await;
            live = LiveConfig::read(upstream, config).await?;
        }
        live.with_streams(upstream).await
    }

    /// Adds the streams that a manual rollout has to look at.
    pub async fn with_streams(mut self, upstream: &Upstream) -> Result<LiveConfig, StatusError> {
        for StreamName { namespace, name } in request::streams_to_read(&self.request()?) {
            let requests = &upstream.requests;
            let stream: Option<Raw> = requests
                .get(Resource::ImageStreams, Some(&namespace), &name)
                .await?;
            if let Some(entry) = stream.and_then(|raw| view::of(&raw, Kind::Stream)) {
                self.seen.insert(entry.object);
            }
        }
        Ok(self)
    }

    /// Takes the config as given, and reads only its revisions.
    pub async fn with(
        upstream: &Upstream,
        workload: &WorkloadKey,
        config: Value,
    ) -> Result<LiveConfig, StatusError> {
        let selection = Scope::Workload(workload.clone()).selection(Watch::Revisions);
        let namespace = Some(workload.namespace.as_str());
        let mut revisions =
            upstream.list(Resource::ReplicationControllers, namespace, selection)?;
        let raw: Raw = crate::api::parse(&config.to_string()).map_err(StatusError::bad_request)?;
        let mut seen = Observed::default();
        if let Some(entry) = view::of(&raw, Kind::Config) {
            seen.insert(entry.object);
        }
        while let Some(raw) = revisions.next::<Raw>().await? {
            if let Some(entry) = view::of(&raw, Kind::Revision) {
                seen.insert(entry.object);
            }
        }
        Ok(LiveConfig { config, seen })
    }

    pub fn request(&self) -> Result<Request<'_>, Rejected> {
        let unreadable = || Rejected::Invalid("the config cannot be read".into());
        let config = self.seen.config.as_ref().ok_or_else(unreadable)?;
        Request::of(&self.seen, config)
    }
}

pub fn config_path(config: &WorkloadKey) -> ResourcePath {
    ResourcePath::object(Group::Apps, &config.namespace, &config.name)
}

pub fn config_response(code: StatusCode, mut config: Value) -> Response<Body> {
    translate::to_v1(Group::Apps, &mut config);
    json_response(code, &config)
}
