//! One request to the API, from a caller whom the API server has authenticated.

use axum::body::Bytes;
use http::{HeaderMap, HeaderName, Method, header};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::format::Format;
use super::front_proxy::Caller;
use super::response::{Reason, StatusError};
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
            StatusError::new(Reason::UnsupportedMediaType, message)
        })
    }

    /// The body: an object or, for a JSON patch, a list.
    pub fn object(&self) -> Result<Value, StatusError> {
        let format = self.format()?;
        let value: Value = match serde_json::from_slice(&self.body) {
            Ok(value) => value,
            Err(_) if matches!(format, Format::Yaml | Format::Apply) => {
                let options =
                    serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false };
                serde_saphyr::from_slice_with_options(&self.body, options).map_err(unreadable)?
            }
            Err(error) => return Err(unreadable(error)),
        };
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

fn unreadable(why: impl ToString) -> StatusError {
    StatusError::bad_request(format!(
        "the body cannot be read: {}",
        crate::text::quote(&why.to_string())
    ))
}
