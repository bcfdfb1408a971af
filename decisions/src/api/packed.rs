//! Lists and maps that are only read, in forms that take about as much memory as their JSON.
//!
//! The cache holds every config. A `String` takes over 50 bytes however short it is, and a map over
//! 500 for its first entry, so a config of many short strings would cost over ten times its size.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Labels;

/// A list of strings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Words {
    /// All of them, one after another.
    text: Box<str>,
    /// Where in the text each one ends. No stored object comes near 4 GiB.
    ends: Box<[u32]>,
}

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|index| self.word(index))
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn contains(&self, word: &str) -> bool {
        self.iter().any(|other| other == word)
    }

    fn word(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[index] as usize]
    }
}

impl From<Vec<String>> for Words {
    fn from(words: Vec<String>) -> Words {
        let mut end = 0;
        let ends = words.iter().map(|word| {
            end += word.len() as u32;
            end
        });
        Words {
            ends: ends.collect(),
            text: words.concat().into(),
        }
    }
}

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl JsonSchema for Words {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<String>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<String>::json_schema(generator)
    }
}

/// Labels or annotations: each key and then its value, in the order of the keys.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(from = "Labels", into = "Labels")]
pub struct PackedLabels(Words);

impl PackedLabels {
    pub fn get(&self, key: &str) -> Option<&str> {
        // A binary search, since each label of a selector is looked up in the template's.
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            let (found, value) = self.entry(middle);
            match found.cmp(key) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(value),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        (0..self.len()).map(|index| self.entry(index))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn unpack(&self) -> Labels {
        let entries = self.iter();
        entries
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect()
    }

    fn len(&self) -> usize {
        self.0.ends.len() / 2
    }

    fn entry(&self, index: usize) -> (&str, &str) {
        (self.0.word(2 * index), self.0.word(2 * index + 1))
    }
}

impl From<Labels> for PackedLabels {
    fn from(labels: Labels) -> PackedLabels {
        let words = labels.into_iter().flat_map(|(key, value)| [key, value]);
        PackedLabels(Vec::from_iter(words).into())
    }
}

impl From<PackedLabels> for Labels {
    fn from(packed: PackedLabels) -> Labels {
        packed.unpack()
    }
}

/// A list that is seldom read, kept as JSON. An empty one has no text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PackedList<T>(Box<str>, PhantomData<T>);

impl<T: DeserializeOwned> PackedList<T> {
    pub fn unpack(&self) -> Vec<T> {
        // The text was printed from such a list, so it parses.
        serde_json::from_str(&self.0).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for PackedList<T> {
    fn default() -> Self {
        PackedList(Box::default(), PhantomData)
    }
}

impl<T: Serialize + DeserializeOwned> Serialize for PackedList<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.unpack().serialize(serializer)
    }
}

impl<'de, T: Serialize + Deserialize<'de>> Deserialize<'de> for PackedList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = Vec::<T>::deserialize(deserializer)?;
        if items.is_empty() {
            return Ok(PackedList::default());
        }
        let json = serde_json::to_string(&items).map_err(de::Error::custom)?;
        // A copy has no room to spare, and leaves no gap behind it as a shrunken buffer would.
        Ok(PackedList(json.as_str().into(), PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for PackedList<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<T>::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_key_is_found_whatever_order_it_was_written_in() {
        let json = r#"{"tier": "wéb", "app": "", "zone": "a", "App": "other", "é": "app"}"#;
        let packed: PackedLabels = serde_json::from_str(json).unwrap();
        let labels: Labels = serde_json::from_str(json).unwrap();
        for (key, value) in &labels {
            assert_eq!(packed.get(key), Some(value.as_str()));
        }
        assert_eq!(packed.get("other"), None);
        assert_eq!(json!(packed), json!(labels));
    }

    #[test]
    fn a_list_is_written_as_it_was_read() {
        for list in [json!([]), json!([""]), json!(["", "é\"", "", "a b"])] {
            assert_eq!(json!(Words::deserialize(&list).unwrap()), list);
            assert_eq!(
                json!(PackedList::<String>::deserialize(&list).unwrap()),
                list
            );
        }
    }
}
