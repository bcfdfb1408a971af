//! Reads and writes manifests so that they mean to this program what they mean to kubectl.
//!
//! kubectl reads YAML 1.1, in which a bare `no` is a boolean and `0644` is octal. A [`Document`]
//! also remembers the line and the order of each field.

mod document;
mod edit;
mod field;
mod json;
mod read;
mod stream;
mod syntax;
mod write;

pub use document::{Document, Layout};
pub use field::{Field, Step, items};
pub use json::to_json;
pub use read::{Malformed, parse};
pub use stream::{Revised, Stream};
pub use write::to_string;
