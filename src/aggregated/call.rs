//! One request, from a caller whom the API server has authenticated.

use axum::body::Bytes;
use http::{HeaderMap, HeaderName, Method, header};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::front_proxy::Caller;
use super::refusal::Refusal;
use super::upstream::Upstream;

pub struct Call {
    pub upstream: Upstream,
    pub caller: Caller,
    pub method: Method,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
pub enum Format {
    #[strum(to_string = "application/json", serialize = "")]
    Json,
    #[strum(serialize = "application/yaml")]
    Yaml,
    #[strum(serialize = "application/json-patch+json")]
    JsonPatch,
    #[strum(serialize = "application/merge-patch+json")]
    MergePatch,
    #[strum(serialize = "application/strategic-merge-patch+json")]
    StrategicPatch,
    #[strum(serialize = "application/apply-patch+yaml")]
    Apply,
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

    /// A delete has its options in its body.
    pub fn is_dry_run(&self) -> bool {
        let in_body = || {
            self.object()
                .is_ok_and(|options| options["dryRun"][0].is_string())
        };
        self.parameter("dryRun").is_some() || self.method == Method::DELETE && in_body()
    }

    pub fn format(&self) -> Result<Format, Refusal> {
        let media = self
            .header(header::CONTENT_TYPE)
            .split(';')
            .next()
            .unwrap_or_default()
            .trim();
        media.parse().map_err(|_| {
            let message = format!(
                "the body is {:?}, and has to be JSON or YAML",
                crate::text::quote(media)
            );
            Refusal::new(
                http::StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "UnsupportedMediaType",
                message,
            )
        })
    }

    pub fn object(&self) -> Result<Value, Refusal> {
        let format = self.format()?;
        let parsed = match serde_json::from_slice(&self.body) {
            Err(_) if matches!(format, Format::Yaml | Format::Apply) => {
                let options =
                    serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false };
                serde_saphyr::from_slice_with_options(&self.body, options)
                    .map_err(|error| error.to_string())
            }
            parsed => parsed.map_err(|error| error.to_string()),
        };
        let is_shaped = |value: &Value| {
            if format == Format::JsonPatch {
                value.is_array()
            } else {
                value.is_object()
            }
        };
        parsed
            .and_then(|value| {
                Some(value)
                    .filter(is_shaped)
                    .ok_or("it has the wrong type".into())
            })
            .map_err(unreadable)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        crate::api::parse(&self.object()?.to_string()).map_err(unreadable)
    }
}

fn unreadable(why: String) -> Refusal {
    Refusal::bad_request(format!(
        "the body cannot be read: {}",
        crate::text::quote(&why)
    ))
}
