//! Where a tag takes its image from.

use crate::api::{MAX_IMAGE_NAME, ReferenceKind, StreamName, TagName, TagSpec};
use crate::plan::Stream;

/// How many tags are followed from one to the next. It is a limit because they can form a cycle.
pub const MAX_CHAIN: usize = 10;

pub enum Source {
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

impl Source {
    pub fn of(tag: &TagSpec, stream: &Stream) -> Source {
        let Some(from) = tag.from.as_ref().filter(|from| !from.name().is_empty()) else {
            return Source::Pushed;
        };
        let name = from.name();
        if name.len() > MAX_IMAGE_NAME {
            return Source::Invalid(too_long());
        }
        let namespace = from.namespace_or(&stream.id.namespace);
        // A digest or a tag that is given without a stream's name belongs to this stream.
        let own_stream = stream.id.name.as_str();
        let source = match from.kind() {
            ReferenceKind::DockerImage if tag.reference => Ok(Source::Reference(name.to_owned())),
            ReferenceKind::DockerImage => Ok(Source::Image(name.to_owned())),
            ReferenceKind::ImageStreamImage => {
                let (stream, digest) = name.split_once('@').unwrap_or((own_stream, name));
                TagName::parse(stream, namespace)
                    .map(|stream| Source::Digest(stream, digest.to_owned()))
            }
            ReferenceKind::ImageStreamTag | ReferenceKind::Unknown => {
                let full_name = if name.contains(':') {
                    name.to_owned()
                } else {
                    format!("{own_stream}:{name}")
                };
                TagName::parse(&full_name, namespace).map(Source::Tag)
            }
        };
        source.unwrap_or_else(Source::Invalid)
    }

    pub fn stream(self) -> Option<StreamName> {
        match self {
            Source::Tag(name) | Source::Digest(name, _) => Some(name.stream),
            Source::Pushed | Source::Reference(_) | Source::Image(_) | Source::Invalid(_) => None,
        }
    }
}

pub fn too_long() -> String {
    format!("the name of the image is past the limit of {MAX_IMAGE_NAME} characters")
}

impl Stream {
    /// The streams that its tags read.
    pub fn sources(&self) -> Vec<StreamName> {
        self.spec
            .tags
            .iter()
            .filter_map(|tag| Source::of(tag, self).stream())
            .collect()
    }

    /// The tag of this name, and then each tag of this stream that it follows.
    pub fn chain(&self, name: &str) -> impl Iterator<Item = &TagSpec> {
        let followed = |tag: &&TagSpec| match Source::of(tag, self) {
            Source::Tag(next) if next.stream == self.name() => self.tag(&next.tag).0,
            _ => None,
        };
        std::iter::successors(self.tag(name).0, followed).take(MAX_CHAIN)
    }

    /// The name in the registry of a tag that gets its image by a push, or follows one that does.
    pub fn pushed_image(&self, name: &str) -> Option<String> {
        let pushed = match self.chain(name).last() {
            None => name.to_owned(),
            Some(end) => match Source::of(end, self) {
                Source::Pushed => end.name.clone(),
                // The chain ends at a tag that the spec does not list.
                Source::Tag(next)
                    if next.stream == self.name() && self.tag(&next.tag).0.is_none() =>
                {
                    next.tag
                }
                _ => return None,
            },
        };
        let repositories = [
            &self.spec.docker_image_repository,
            &self.status.docker_image_repository,
        ];
        let repository = repositories.into_iter().find(|it| !it.is_empty())?;
        (repository.len() <= MAX_IMAGE_NAME).then(|| format!("{repository}:{pushed}"))
    }

    /// Whether the status is behind the spec for this tag, or for a tag that it follows.
    pub fn is_resolving(&self, name: &str) -> bool {
        self.chain(name).any(|tag| {
            let (_, status) = self.tag(&tag.name);
            status.is_none_or(|status| status.observed_source != signature(tag))
        })
    }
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
