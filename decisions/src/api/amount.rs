//! The type of `maxSurge` and `maxUnavailable`: a number of pods, or a percentage.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A number of pods, or a percentage of the desired number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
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
            Amount::Percent(percent) => divide(u64::from(desired) * u64::from(percent), 100)
                .try_into()
                .unwrap_or(u32::MAX),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a number of pods or a percentage such as 25%"
)]
enum Written {
    Number(u32),
    Text(String),
}

impl TryFrom<Written> for Amount {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Number(pods) => Ok(Amount::Pods(pods)),
            Written::Text(text) => {
                const EXPECTED: &str = "expected a percentage such as 25%";
                let digits = text.strip_suffix('%').ok_or(EXPECTED)?;
                digits.parse().map(Amount::Percent).map_err(|_| EXPECTED)
            }
        }
    }
}

impl From<Amount> for Written {
    fn from(amount: Amount) -> Self {
        match amount {
            Amount::Pods(pods) => Written::Number(pods),
            Amount::Percent(percent) => Written::Text(format!("{percent}%")),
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{from_value, json};

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::fixtures::seeded())]

        #[test]
        fn what_is_printed_parses_back(number: u32) {
            for amount in [Amount::Pods(number), Amount::Percent(number)] {
                prop_assert_eq!(from_value::<Amount>(json!(amount)).unwrap(), amount);
            }
        }

        #[test]
        fn text_is_read_only_as_the_percentage_that_it_spells(
            text in "[-+ ]?[0-9]{0,11}[.é]?%{0,2}",
        ) {
            let spelled = text
                .strip_suffix('%')
                .and_then(|digits| digits.parse::<u64>().ok()?.try_into().ok());
            prop_assert_eq!(from_value(json!(text)).ok(), spelled.map(Amount::Percent));
        }

        #[test]
        fn rounding_brackets_the_exact_share_or_saturates(
            percent in prop_oneof![0..200_u32, any::<u32>()],
            desired in prop_oneof![0..200_u32, any::<u32>()],
        ) {
            let down = Amount::Percent(percent).rounded_down(desired);
            let up = Amount::Percent(percent).rounded_up(desired);
            let exact = u64::from(percent) * u64::from(desired);
            prop_assert!(u64::from(down) * 100 <= exact);
            if up != u32::MAX {
                prop_assert!(exact <= u64::from(up) * 100);
                prop_assert_eq!(up - down, u32::from(exact % 100 != 0));
            }
        }
    }
}
