//! A length of time in a policy, such as `90s` or `1h30m`.

use std::borrow::Cow;
use std::fmt;

use chrono::TimeDelta;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::IntOrString;

/// A whole number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "IntOrString")]
pub struct Span(pub u32);

impl Span {
    pub const PATTERN: &str = "^([0-9]{1,4}[dhms]){1,4}$";

    pub fn delta(self) -> TimeDelta {
        TimeDelta::seconds(self.0.into())
    }
}

impl TryFrom<IntOrString> for Span {
    type Error = &'static str;

    fn try_from(written: IntOrString) -> Result<Self, Self::Error> {
        let seconds = match written {
            IntOrString::Number(seconds) => Some(seconds),
            IntOrString::Text(text) => humantime::parse_duration(&text)
                .ok()
                .and_then(|duration| duration.as_secs().try_into().ok()),
        };
        seconds
            .map(Span)
            .ok_or("expected a time such as 90s or 10m")
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.delta().to_std().unwrap_or_default()).fmt(f)
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "minimum": 0,
            "maximum": i32::MAX,
            "maxLength": 20,
            // A CEL rule could have a better message. But Kubernetes 1.30 ignores this type's
            // `maxLength` when it estimates a rule's cost, and would refuse the CRD.
            "pattern": Span::PATTERN,
        })
    }
}
