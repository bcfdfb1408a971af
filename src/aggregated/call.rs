//! One request to the API, from a caller whom the API server has authenticated.

use std::sync::Arc;

use axum::body::Bytes;
use http::{HeaderMap, HeaderName, Method, header};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::format::Format;
use super::front_proxy::Caller;
use super::response::{Reason, StatusError};
use super::upstream::Upstream;
use crate::api::Extent;
use crate::cluster::Queries;

/// Keys count as nodes too, and so does what an alias repeats.
const MAX_YAML_NODES: usize = 100_000;

pub struct Call {
    pub upstream: Upstream,
    pub queries: Arc<Queries>,
    pub caller: Caller,
    pub method: Method,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Call {
    pub fn header(&self, name: HeaderName) -> &str {
        self.headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query.as_bytes());
        pairs
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.parameter(name)
            .is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    /// The query, with only these parameters.
    pub fn query_of(&self, names: &[&str]) -> String {
        let pairs = url::form_urlencoded::parse(self.query.as_bytes())
            .filter(|(key, _)| names.contains(&key.as_ref()));
        url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs)
            .finish()
    }

    pub fn is_dry_run(&self) -> bool {
        if self.parameter("dryRun").is_some() {
            return true;
        }
        // A DELETE may carry its options in its body.
        self.method == Method::DELETE
            && self
                .object()
                .is_ok_and(|options| options["dryRun"][0].is_string())
    }

    pub fn format(&self) -> Result<Format, StatusError> {
        let content_type = self.header(header::CONTENT_TYPE);
        let media = content_type.split(';').next().unwrap_or_default().trim();
        media.parse().map_err(|_| {
            let message = format!(
                "the body is {:?}, and has to be JSON or YAML",
                crate::text::quote(media)
            );
            StatusError::new(Reason::UnsupportedMediaType, message)
        })
    }

    /// The body: an object or, for a JSON patch, a list.
    pub fn object(&self) -> Result<Value, StatusError> {
        let format = self.format()?;
        let is_yaml = matches!(format, Format::Yaml | Format::Apply)
            && serde_json::from_slice::<IgnoredAny>(&self.body).is_err();
        let converted;
        let mut json: &[u8] = &self.body;
        if is_yaml {
            converted = yaml_to_json(&self.body)?;
            json = converted.as_bytes();
        }
        self.upstream.memory.reserve_to_parse(json, "the body")?;
        let value: Value = serde_json::from_slice(json).map_err(unreadable)?;
        let has_right_type = match format {
            Format::JsonPatch => value.is_array(),
            _ => value.is_object(),
        };
        if !has_right_type {
            return Err(unreadable("it has the wrong type"));
        }
        Ok(value)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, StatusError> {
        crate::api::parse(&self.object()?.to_string()).map_err(unreadable)
    }
}

/// YAML cannot be measured without parsing it, so the parser keeps the limits.
fn yaml_to_json(yaml: &[u8]) -> Result<String, StatusError> {
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_YAML_NODES,
            max_recorded_anchor_events: MAX_YAML_NODES,
            max_total_scalar_bytes: Extent::OBJECT.bytes,
            max_recorded_anchor_bytes: Extent::OBJECT.bytes,
        },
    };
    match serde_saphyr::from_slice_with_options::<Value>(yaml, options) {
        Ok(value) => Ok(value.to_string()),
        Err(error) => Err(unreadable(error)),
    }
}

fn unreadable(why: impl ToString) -> StatusError {
    StatusError::bad_request(format!(
        "the body cannot be read: {}",
        crate::text::quote(&why.to_string())
    ))
}
