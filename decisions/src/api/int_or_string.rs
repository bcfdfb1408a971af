//! A field that may be written as a number or as text.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a whole number from 0 up, or text")]
pub enum IntOrString {
    Number(u32),
    Text(String),
}
