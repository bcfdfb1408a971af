//! The points that `rolloutd deploy --until` accepts.

use std::fmt;
use std::str::FromStr;

/// A point in a rollout at which `--until` hands control back to a custom deployer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Until {
    Start,
    Pre,
    Mid,
    Percent(u8),
}

impl Until {
    /// Whether a rollout at `reached` has got this far. Recreate's mid hook comes after 0%.
    pub fn is_met_by(self, reached: Until) -> bool {
        let rank = |point| match point {
            Until::Start => (0, 0),
            Until::Pre => (1, 0),
            Until::Percent(0) => (2, 0),
            Until::Mid => (3, 0),
            Until::Percent(percent) => (4, percent),
        };
        rank(self) <= rank(reached)
    }
}

impl FromStr for Until {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "start" => Ok(Until::Start),
            "pre" => Ok(Until::Pre),
            "mid" => Ok(Until::Mid),
            _ => {
                let digits = text.strip_suffix('%');
                match digits.and_then(|digits| digits.parse().ok()) {
                    Some(percent @ 0..=100) => Ok(Until::Percent(percent)),
                    _ => Err("expected start, pre, mid, or a percentage from 0% to 100%"),
                }
            }
        }
    }
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Until::Start => f.write_str("start"),
            Until::Pre => f.write_str("pre"),
            Until::Mid => f.write_str("mid"),
            Until::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
