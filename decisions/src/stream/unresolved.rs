//! The reasons, other than a registry's answer, for which a tag has no image.

use crate::api::{StreamName, TagName, keys};
use crate::observed::MAX_CHAIN;
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("{0}")]
    InvalidSource(String),
    #[error("the tags follow each other in a circle, or more than {MAX_CHAIN} deep")]
    Cycle,
    /// The stream is missing, or is not shared with the reader. The message is the same for both,
    /// so that nobody learns which streams another namespace has.
    #[error(
        "the namespace {:?} has no stream {:?} whose annotation {} admits {reader:?}",
        stream.namespace, stream.name, keys::READABLE_FROM
    )]
    Forbidden { stream: StreamName, reader: String },
    #[error("there is no such stream; {}", how_to_set(.0))]
    NoStream(TagName),
    #[error("the tag has no source; {}", how_to_set(.0))]
    NoSource(TagName),
    #[error("the stream {stream:?} has no image {}", text::quote(digest))]
    DigestNotFound { stream: String, digest: String },
    #[error("{} has no image", tag.relative_to(reader))]
    EmptyTag { tag: TagName, reader: String },
}

impl Unresolved {
    /// The reason of the tag's ImportSuccess condition.
    pub fn reason(&self) -> &'static str {
        match self {
            Unresolved::InvalidSource(_) | Unresolved::Cycle => "InvalidSource",
            Unresolved::Forbidden { .. } => "Forbidden",
            Unresolved::NoStream(_) | Unresolved::NoSource(_) => "NoSource",
            Unresolved::DigestNotFound { .. } | Unresolved::EmptyTag { .. } => "NotFound",
        }
    }
}

fn how_to_set(name: &TagName) -> String {
    let namespace = &name.stream.namespace;
    let tag = name.relative_to(namespace);
    format!("to set it run: rolloutd -n {namespace} tag IMAGE {tag}")
}
