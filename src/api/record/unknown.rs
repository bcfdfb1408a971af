//! Keeps what a later release has written, so that rewriting a record loses none of it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The fields of a record that this release does not know.
///
/// Every cached revision holds several of these, and they are nearly always empty. The box keeps
/// an empty one to the size of a pointer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Map<String, Value>", into = "Map<String, Value>")]
pub struct UnknownFields(Option<Box<Map<String, Value>>>);

impl From<Map<String, Value>> for UnknownFields {
    fn from(fields: Map<String, Value>) -> Self {
        if fields.is_empty() {
            return UnknownFields(None);
        }
        UnknownFields(Some(Box::new(fields)))
    }
}

impl From<UnknownFields> for Map<String, Value> {
    fn from(UnknownFields(fields): UnknownFields) -> Self {
        fields.map(|fields| *fields).unwrap_or_default()
    }
}

/// A value of the enum `T`, or the name of one that only a later release has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string")]
pub enum OrUnknown<T> {
    Known(T),
    Unknown(Box<str>),
}

impl<T: Copy> OrUnknown<T> {
    pub fn known(&self) -> Option<T> {
        match self {
            OrUnknown::Known(value) => Some(*value),
            OrUnknown::Unknown(_) => None,
        }
    }
}

impl<T> From<T> for OrUnknown<T> {
    fn from(value: T) -> Self {
        OrUnknown::Known(value)
    }
}
