use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A number of pods, or a percentage of the desired number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Wire", into = "Wire")]
pub enum Amount {
    Pods(u32),
    Percent(u32),
}

impl Amount {
    pub fn is_zero(self) -> bool {
        matches!(self, Amount::Pods(0) | Amount::Percent(0))
    }

    pub fn rounded_up(self, desired: u32) -> u32 {
        self.of(desired, u64::div_ceil)
    }

    pub fn rounded_down(self, desired: u32) -> u32 {
        self.of(desired, u64::div_euclid)
    }

    fn of(self, desired: u32, divide: fn(u64, u64) -> u64) -> u32 {
        match self {
            Amount::Pods(pods) => pods,
            Amount::Percent(percent) => {
                divide(u64::from(desired) * u64::from(percent), 100).try_into().unwrap_or(u32::MAX)
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number of pods or a percentage such as 25%")]
enum Wire {
    Number(u32),
    Text(String),
}

impl TryFrom<Wire> for Amount {
    type Error = &'static str;

    fn try_from(wire: Wire) -> Result<Self, Self::Error> {
        match wire {
            Wire::Number(pods) => Ok(Amount::Pods(pods)),
            Wire::Text(text) => {
                let percent = text.strip_suffix('%').and_then(|digits| digits.parse().ok());
                percent.map(Amount::Percent).ok_or("expected a percentage such as 25%")
            }
        }
    }
}

impl From<Amount> for Wire {
    fn from(amount: Amount) -> Self {
        match amount {
            Amount::Pods(pods) => Wire::Number(pods),
            Amount::Percent(percent) => Wire::Text(format!("{percent}%")),
        }
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "minimum": 0,
            "maximum": i32::MAX,
            "maxLength": 7,
            "pattern": "^[0-9]+%$",
        })
    }
}
