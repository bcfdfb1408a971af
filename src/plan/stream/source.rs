//! Where a tag takes its image from.

use crate::api::{StreamName, TagName, TagSpec};
use crate::plan::Stream;

/// Tags can follow each other in a circle.
pub const MAX_CHAIN: usize = 10;

pub enum Source {
    /// Whatever is pushed to the stream's repository under the tag's own name.
    Pushed,
    /// A name that is taken as it is.
    Reference(String),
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
        let (name, namespace) = (from.name(), from.namespace_or(&stream.id.namespace));
        let own = |rest: &str| TagName::parse(&format!("{}{rest}", stream.id.name), namespace);
        let source = match (from.kind.as_deref(), name.split_once('@')) {
            (Some("DockerImage"), _) if tag.reference => Ok(Source::Reference(name.to_owned())),
            (Some("DockerImage"), _) => Ok(Source::Image(name.to_owned())),
            (Some("ImageStreamImage"), Some((other, digest))) => TagName::parse(other, namespace)
                .map(|other| Source::Digest(other, digest.to_owned())),
            // Without a stream's name, both mean this stream.
            (Some("ImageStreamImage"), None) => {
                own("").map(|own| Source::Digest(own, name.to_owned()))
            }
            _ if !name.contains(':') => own(&format!(":{name}")).map(Source::Tag),
            _ => TagName::parse(name, namespace).map(Source::Tag),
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

    /// Whether the status has yet to answer what the spec says of this tag, or of one that it follows.
    pub fn is_resolving(&self, name: &str) -> bool {
        self.chain(name).any(|tag| {
            self.tag(&tag.name)
                .1
                .is_none_or(|status| status.observed_source != signature(tag))
        })
    }
}

/// Changes whenever the tag has to be resolved anew. It is stored, so its form must not change.
pub fn signature(tag: &TagSpec) -> String {
    let source = tag
        .from
        .as_ref()
        .filter(|from| !from.name().is_empty())
        .map_or("a push".to_owned(), |from| {
            let kind = from
                .kind
                .as_deref()
                .filter(|kind| !kind.is_empty())
                .unwrap_or("ImageStreamTag");
            format!(
                "{kind} {}",
                format!("{}/{}", from.namespace_or(""), from.name()).trim_start_matches('/')
            )
        });
    let generation = tag
        .generation
        .map(|generation| format!(", generation {generation}"))
        .unwrap_or_default();
    format!(
        "{source}{}{generation}",
        if tag.reference { ", by reference" } else { "" }
    )
}
