//! Measures JSON before it is parsed, and holds the limits on it.
//!
//! A parsed tree can take over a hundred times the memory of its text, so a limit on bytes alone
//! bounds nothing.

use std::ops::AddAssign;

/// How large a piece of JSON is, or may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub bytes: usize,
    /// Values of any type, at any level.
    pub values: usize,
    /// Maps that are not empty. They cost the most, as each has room for eleven entries.
    pub maps: usize,
    pub depth: usize,
}

/// Which limit is passed. It reads as the end of a sentence whose subject is the JSON.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("has {found} {unit}, and the limit is {limit}")]
pub struct TooLarge {
    found: usize,
    limit: usize,
    unit: &'static str,
}

impl Extent {
    /// The most that the spec of a config or a pod may be.
    pub const SPEC: Extent = Extent {
        bytes: 512 * 1024,
        values: 25_000,
        maps: 5_000,
        depth: 100,
    };

    /// The most that a whole object may be, where it has to be parsed into a tree. The bytes are
    /// the API server's own limit on a request.
    pub const OBJECT: Extent = Extent {
        bytes: 3 * 1024 * 1024,
        values: 75_000,
        maps: 15_000,
        depth: 120,
    };

    /// It allocates nothing. For text that is not JSON the result means nothing, but is no less
    /// than what a parser could build before it fails.
    pub fn of(json: &[u8]) -> Extent {
        let mut extent = Extent {
            bytes: json.len(),
            values: 1,
            ..Extent::default()
        };
        let mut scanner = Scanner::default();
        let mut previous = b' ';
        for &byte in json {
            if !scanner.advance(byte) || byte.is_ascii_whitespace() {
                continue;
            }
            let is_first_entry = matches!(previous, b'{' | b'[') && !matches!(byte, b'}' | b']');
            extent.values += usize::from(is_first_entry || byte == b',');
            extent.maps += usize::from(is_first_entry && previous == b'{');
            extent.depth = extent.depth.max(scanner.depth);
            previous = byte;
        }
        extent
    }

    pub fn within(self, limit: Extent) -> Result<Extent, TooLarge> {
        for (found, limit, unit) in [
            (self.bytes, limit.bytes, "bytes"),
            (self.maps, limit.maps, "maps"),
            (self.values, limit.values, "values"),
            (self.depth, limit.depth, "levels of nesting"),
        ] {
            if found > limit {
                return Err(TooLarge { found, limit, unit });
            }
        }
        Ok(self)
    }

    /// About how many bytes it takes as a [`serde_json::Value`].
    pub fn memory(self) -> usize {
        self.bytes + 100 * self.values + 700 * self.maps
    }
}

impl AddAssign for Extent {
    fn add_assign(&mut self, other: Extent) {
        self.bytes += other.bytes;
        self.values += other.values;
        self.maps += other.maps;
        self.depth = self.depth.max(other.depth);
    }
}

/// Follows JSON one byte at a time, far enough to tell its brackets from those inside strings.
#[derive(Clone, Copy, Default)]
pub struct Scanner {
    /// How many brackets are open.
    pub depth: usize,
    position: Position,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Position {
    #[default]
    OutsideString,
    InString,
    AfterBackslash,
}

impl Scanner {
    /// Returns whether the byte is outside a string, as an opening quote is.
    pub fn advance(&mut self, byte: u8) -> bool {
        use Position::*;
        let before = self.position;
        match (before, byte) {
            (OutsideString, b'{' | b'[') => self.depth += 1,
            (OutsideString, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            (OutsideString, b'"') | (AfterBackslash, _) => self.position = InString,
            (InString, b'"') => self.position = OutsideString,
            (InString, b'\\') => self.position = AfterBackslash,
            (OutsideString | InString, _) => {}
        }
        before == OutsideString
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::testing::fixtures::{awkward_json, seeded};

    fn by_parsing(value: &Value) -> Extent {
        let inner: Vec<_> = match value {
            Value::Array(items) => items.iter().collect(),
            Value::Object(fields) => fields.values().collect(),
            _ => vec![],
        };
        let mut extent = Extent {
            values: 1,
            maps: usize::from(value.is_object() && !inner.is_empty()),
            ..Extent::default()
        };
        for value in inner {
            extent += by_parsing(value);
        }
        extent.depth += usize::from(value.is_array() || value.is_object());
        extent
    }

    #[test]
    fn the_limit_that_is_passed_is_named() {
        let list = |item: &str, count| format!("[{}]", vec![item; count].join(","));
        for (json, expected) in [
            (list("1", 300_000), "600001 bytes, and the limit is 524288"),
            (list("1", 25_000), "25001 values, and the limit is 25000"),
            (list(r#"{"a":1}"#, 5001), "5001 maps, and the limit is 5000"),
            (
                "[".repeat(101),
                "101 levels of nesting, and the limit is 100",
            ),
        ] {
            let refusal = Extent::of(json.as_bytes())
                .within(Extent::SPEC)
                .unwrap_err();
            assert_eq!(refusal.to_string(), format!("has {expected}"));
        }
        let at_the_limit = list(r#"{"a":1}"#, 5000);
        assert!(
            Extent::of(at_the_limit.as_bytes())
                .within(Extent::SPEC)
                .is_ok()
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_agrees_with_a_parser_however_the_text_is_spaced(value in awkward_json()) {
            for text in [format!("{value}"), format!("{value:#}")] {
                let expected = Extent { bytes: text.len(), ..by_parsing(&value) };
                prop_assert_eq!(Extent::of(text.as_bytes()), expected);
            }
        }
    }
}
