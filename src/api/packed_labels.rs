//! Labels in the form in which the cache keeps them.

use serde::{Deserialize, Serialize};

use super::Labels;

/// Labels or annotations that are only read. A [`Labels`] takes over 500 bytes for its first entry,
/// and each of a cluster's configs would have four.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(from = "Labels", into = "Labels")]
pub struct PackedLabels(Box<[(String, String)]>);

impl PackedLabels {
    pub fn get(&self, key: &str) -> Option<&String> {
        let position = self.0.binary_search_by_key(&key, |(key, _)| key).ok()?;
        Some(&self.0[position].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn unpack(&self) -> Labels {
        self.0.iter().cloned().collect()
    }
}

impl From<Labels> for PackedLabels {
    fn from(labels: Labels) -> PackedLabels {
        PackedLabels(labels.into_iter().collect())
    }
}

impl From<PackedLabels> for Labels {
    fn from(packed: PackedLabels) -> Labels {
        packed.0.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_key_is_found_whatever_order_it_was_written_in() {
        let json = r#"{"tier": "web", "app": "shop", "zone": "a", "App": "other"}"#;
        let packed: PackedLabels = serde_json::from_str(json).unwrap();
        let labels: Labels = serde_json::from_str(json).unwrap();
        for (key, value) in &labels {
            assert_eq!(packed.get(key), Some(value));
        }
        assert_eq!(packed.get("shop"), None);
        assert_eq!(json!(packed), json!(labels));
    }
}
