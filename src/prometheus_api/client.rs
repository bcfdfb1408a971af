//! Sends one instant query to Prometheus' HTTP API.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow};
use http::StatusCode;
use serde::Deserialize;
use url::{Position, form_urlencoded};

use super::Options;
use super::credentials::Credentials;
use crate::api::Time;
use crate::egress::{self, Approved, Authorities, Network, Pattern, Policy};
use crate::promql::{Confined, LabelNames, TAG};
use crate::text;

const DEADLINE: Duration = Duration::from_secs(10);
/// In bytes. That is room for several hundred series.
const MAX_REPLY: usize = 256 * 1024;

pub struct Client {
    http: egress::Client,
    endpoint: Approved,
    credentials: Credentials,
    pub(super) labels: LabelNames,
    pub(super) deadline: Duration,
}

/// Its words may be shown to a tenant.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Prometheus at {0}")]
    Egress(#[from] egress::Error),
    /// Prometheus' own message is about the query and its series, which are the tenant's.
    #[error("Prometheus refuses the query: {0}")]
    Query(String),
    #[error("the result is a native histogram, so it needs a function such as histogram_count")]
    Histogram,
    /// The warning is not quoted, as it names the operator's servers.
    #[error("Prometheus has answered only in part, as Thanos does while one of its stores is away")]
    Partial,
    #[error("Prometheus does not let the daemon in: check its token, login and headers")]
    Denied,
    #[error("the daemon cannot use its {0}")]
    File(&'static str),
}

/// One number of a reply.
pub struct Series {
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

impl Series {
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.get(name).map(String::as_str)
    }

    pub fn tag(&self) -> Option<&str> {
        self.label(TAG)
    }

    /// One of several numbers that a query has asked for.
    pub fn tagged(reply: &[Series], tag: &str) -> Option<f64> {
        let series = reply.iter().find(|series| series.tag() == Some(tag))?;
        Some(series.value)
    }
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Body {
    Success {
        data: Data,
        warnings: Option<Vec<String>>,
        /// VictoriaMetrics sets this, where Thanos gives a warning.
        #[serde(default, rename = "isPartial")]
        is_partial: bool,
    },
    Error {
        error: String,
    },
}

/// A sample is a time, and a number in a string.
#[derive(Deserialize)]
#[serde(tag = "resultType", content = "result", rename_all = "lowercase")]
enum Data {
    Vector(Vec<Sample>),
    Scalar((f64, String)),
}

#[derive(Deserialize)]
struct Sample {
    #[serde(default)]
    metric: BTreeMap<String, String>,
    /// A native histogram has none.
    value: Option<(f64, String)>,
}

impl Client {
    /// `None` if the operator has named no server.
    pub fn new(options: &Options) -> anyhow::Result<Option<Client>> {
        let Some(mut url) = options.prometheus.clone() else {
            return Ok(None);
        };
        let host = Pattern::exact(&url[Position::BeforeHost..Position::AfterPort]);
        let host = host.map_err(|why| anyhow!("cannot use --prometheus: {why}"))?;
        let policy = Policy {
            allowed: vec![host.clone()],
            plain_http: vec![host],
            ..Policy::default()
        };
        url.set_path(&format!(
            "{}/api/v1/query",
            url.path().trim_end_matches('/')
        ));
        let endpoint = policy.approve(url).context("cannot use --prometheus")?;
        let mut authorities = Authorities::public();
        if let Some(file) = &options.prometheus_ca {
            authorities
                .add_pem_file(file)
                .with_context(|| format!("cannot use --prometheus-ca {}", file.display()))?;
        }
        options.credentials.headers()?;
        Ok(Some(Client {
            http: egress::Client::new(policy, authorities, Network::from_env()?)?,
            endpoint,
            credentials: options.credentials.clone(),
            labels: LabelNames {
                namespace: options.prometheus_namespace_label.clone(),
                pod: options.prometheus_pod_label.clone(),
            },
            deadline: DEADLINE,
        }))
    }

    /// The value of each series at the time `at`.
    pub(super) async fn query(&self, query: &Confined, at: Time) -> Result<Vec<Series>, Error> {
        egress::with_deadline(self.deadline, &self.endpoint, self.send(query, at)).await
    }

    async fn send(&self, query: &Confined, at: Time) -> Result<Vec<Series>, Error> {
        let headers = self.credentials.headers();
        let headers = headers.map_err(|unusable| Error::File(unusable.flag))?;
        // The names of many pods would not fit in a URL.
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("query", &query.to_string())
            .append_pair("time", &at.timestamp().to_string())
            .append_pair("timeout", &DEADLINE.as_secs().to_string())
            .finish();
        let mut reply = self.http.post_form(&self.endpoint, &form, headers).await?;
        match reply.status() {
            StatusCode::OK | StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => {}
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(Error::Denied),
            _ => return Err(reply.status_error().into()),
        }
        let body = reply.body(MAX_REPLY).await?;
        let unusable = || reply.unusable("it is not a list of numbers from the query API");
        let data = match serde_json::from_slice(&body).map_err(|_| unusable())? {
            Body::Error { error } => return Err(Error::Query(text::quote(&error))),
            Body::Success {
                warnings,
                is_partial,
                ..
            } if is_partial || !warnings.iter().flatten().all(|it| is_about_query(it)) => {
                return Err(Error::Partial);
            }
            Body::Success { data, .. } => data,
        };
        let samples = match data {
            Data::Vector(samples) => samples,
            Data::Scalar(value) => vec![Sample {
                metric: BTreeMap::new(),
                value: Some(value),
            }],
        };
        let series = |sample: Sample| {
            let (_, value) = sample.value.ok_or(Error::Histogram)?;
            Ok(Series {
                labels: sample.metric,
                value: value.parse().map_err(|_| unusable())?,
            })
        };
        samples.into_iter().map(series).collect()
    }
}

/// Prometheus also warns of a query that looks mistaken, such as the rate of a metric whose name
/// does not end in `_total`. Every other warning comes from a store that could not be read.
fn is_about_query(warning: &str) -> bool {
    warning.starts_with("PromQL info:") || warning.starts_with("PromQL warning:")
}
