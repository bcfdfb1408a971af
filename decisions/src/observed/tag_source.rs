//! Where a tag takes its image from.

use super::Identity;
use crate::api::{MAX_IMAGE_NAME, ReferenceKind, StreamName, TagName, TagSpec};

/// How many tags are followed from one to the next. It is a limit because they can form a cycle.
pub const MAX_CHAIN: usize = 10;

pub enum TagSource {
    /// Whatever is pushed to the stream's repository under the tag's own name.
    Pushed,
    /// An image's name that is used as written, without a registry lookup.
    Reference(String),
    /// An image's name that a registry resolves to a digest.
    Image(String),
    Tag(TagName),
    /// An image in a stream's history. The name's tag is not used.
    Digest(TagName, String),
    Invalid(String),
}

impl TagSource {
    pub fn of(tag: &TagSpec, stream: &Identity) -> TagSource {
        let Some(from) = tag.from.as_ref().filter(|from| !from.name().is_empty()) else {
            return TagSource::Pushed;
        };
        let name = from.name();
        if name.len() > MAX_IMAGE_NAME {
            return TagSource::Invalid(too_long());
        }
        let namespace = from.namespace_or(&stream.namespace);
        // A digest or a tag that is given without a stream's name belongs to this stream.
        let own_stream = stream.name.as_str();
        let source = match from.kind() {
            ReferenceKind::DockerImage if tag.reference => {
                Ok(TagSource::Reference(name.to_owned()))
            }
            ReferenceKind::DockerImage => Ok(TagSource::Image(name.to_owned())),
            ReferenceKind::ImageStreamImage => {
                let (stream, digest) = name.split_once('@').unwrap_or((own_stream, name));
                TagName::parse(stream, namespace)
                    .map(|stream| TagSource::Digest(stream, digest.to_owned()))
            }
            ReferenceKind::ImageStreamTag | ReferenceKind::Unknown => {
                let full_name = if name.contains(':') {
                    name.to_owned()
                } else {
                    format!("{own_stream}:{name}")
                };
                TagName::parse(&full_name, namespace).map(TagSource::Tag)
            }
        };
        source.unwrap_or_else(TagSource::Invalid)
    }

    pub fn stream(self) -> Option<StreamName> {
        match self {
            TagSource::Tag(name) | TagSource::Digest(name, _) => Some(name.stream),
            TagSource::Pushed
            | TagSource::Reference(_)
            | TagSource::Image(_)
            | TagSource::Invalid(_) => None,
        }
    }
}

pub fn too_long() -> String {
    format!("the name of the image is past the limit of {MAX_IMAGE_NAME} characters")
}

/// A name past the limit is never resolved, so its start is enough to describe it.
fn cut(name: &str) -> &str {
    &name[..name.ceil_char_boundary(MAX_IMAGE_NAME + 1)]
}

/// Describes a tag's source, and changes whenever the tag has to be resolved again. It is stored as
/// `observedSource`, so its format must not change.
pub fn signature(tag: &TagSpec) -> String {
    let mut signature = match &tag.from {
        Some(from) if !from.name().is_empty() => {
            let kind = match from.kind.as_deref() {
                None | Some("") => "ImageStreamTag",
                Some(kind) => kind,
            };
            let name = format!("{}/{}", cut(from.namespace_or("")), cut(from.name()));
            format!("{kind} {}", name.trim_start_matches('/'))
        }
        _ => "a push".to_owned(),
    };
    if tag.reference {
        signature += ", by reference";
    }
    if let Some(generation) = tag.generation {
        signature += &format!(", generation {generation}");
    }
    signature
}
