//! The view of an ImageStream.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{Identity, MAX_CHAIN, TagSource, signature};
use crate::api::{
    Imports, MAX_IMAGE_NAME, StreamName, StreamSpec, StreamStatus, TagItem, TagSpec, TagStatus,
};

/// Every namespace may read this one's streams, as on OpenShift.
pub const SHARED_NAMESPACE: &str = "openshift";

#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    pub id: Identity,
    pub generation: i64,
    /// The other namespaces that may read it.
    pub readers: Vec<String>,
    pub spec: StreamSpec,
    pub status: StreamStatus,
    pub imports: Imports,
    /// The bytes that its other annotations take.
    pub annotation_bytes: usize,
    pub index: TagIndex,
}

/// Positions in a stream's lists, sorted so that finding a tag or a digest takes no scan.
#[derive(Clone, Debug, PartialEq)]
pub struct TagIndex {
    specs: Vec<usize>,
    statuses: Vec<usize>,
    /// The position of a tag's status, and of an image in its history.
    images: Vec<(usize, usize)>,
}

impl TagIndex {
    pub fn of(spec: &StreamSpec, status: &StreamStatus) -> TagIndex {
        let mut specs: Vec<_> = (0..spec.tags.len()).collect();
        specs.sort_by_key(|at| &spec.tags[*at].name);
        let mut statuses: Vec<_> = (0..status.tags.len()).collect();
        statuses.sort_by_key(|at| &status.tags[*at].tag);
        let mut images = vec![];
        for (at, tag) in status.tags.iter().enumerate() {
            images.extend((0..tag.items.len()).map(|item| (at, item)));
        }
        images.sort_by_key(|(tag, item)| &status.tags[*tag].items[*item].image);
        TagIndex {
            specs,
            statuses,
            images,
        }
    }
}

/// The first of the sorted `positions` whose key is `wanted`.
fn search<'a, P: Copy>(positions: &[P], key: impl Fn(P) -> &'a str, wanted: &str) -> Option<P> {
    let first = positions.partition_point(|at| key(*at) < wanted);
    Some(*positions.get(first)?).filter(|at| key(*at) == wanted)
}

impl Stream {
    pub fn name(&self) -> StreamName {
        StreamName {
            namespace: self.id.namespace.clone(),
            name: self.id.name.clone(),
        }
    }

    /// Whether configs and streams in `namespace` may take images from this stream.
    pub fn admits(&self, namespace: &str) -> bool {
        self.id.namespace == namespace
            || self.id.namespace == SHARED_NAMESPACE
            || self.readers.iter().any(|it| it == namespace || it == "*")
    }

    /// What the spec and the status say about one tag.
    pub fn tag(&self, name: &str) -> (Option<&TagSpec>, Option<&TagStatus>) {
        let (specs, statuses) = (&self.spec.tags, &self.status.tags);
        let spec = search(&self.index.specs, |at| &specs[at].name, name);
        let status = search(&self.index.statuses, |at| &statuses[at].tag, name);
        (spec.map(|at| &specs[at]), status.map(|at| &statuses[at]))
    }

    /// The streams that its tags read.
    pub fn sources(&self) -> Vec<StreamName> {
        let stream_of = |tag| TagSource::of(tag, &self.id).stream();
        self.spec.tags.iter().filter_map(stream_of).collect()
    }

    /// The tag of this name, and then each tag of this stream that it follows.
    pub fn chain(&self, name: &str) -> impl Iterator<Item = &TagSpec> {
        let followed = |tag: &&TagSpec| match TagSource::of(tag, &self.id) {
            TagSource::Tag(next) if next.stream == self.name() => self.tag(&next.tag).0,
            _ => None,
        };
        std::iter::successors(self.tag(name).0, followed).take(MAX_CHAIN)
    }

    /// The name in the registry of a tag that gets its image by a push, or follows one that does.
    pub fn pushed_image(&self, name: &str) -> Option<String> {
        let pushed = match self.chain(name).last() {
            None => name.to_owned(),
            Some(end) => match TagSource::of(end, &self.id) {
                TagSource::Pushed => end.name.clone(),
                // The chain ends at a tag that the spec does not list.
                TagSource::Tag(next)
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

    /// The image with this digest, from the history of any tag.
    pub fn find_digest(&self, digest: &str) -> Option<&TagItem> {
        let item = |(tag, item): (usize, usize)| &self.status.tags[tag].items[item];
        search(&self.index.images, |at| &item(at).image, digest).map(item)
    }
}

/// The daemon's settings for registries.
#[derive(Clone, Debug, Default)]
pub struct Registries {
    /// The registry that images are pushed to for streams' tags that have no source.
    pub integrated: Option<Arc<str>>,
    pub poll_interval: TimeDelta,
}

impl Registries {
    pub fn repository_of(&self, stream: &StreamName) -> Option<String> {
        let registry = self.integrated.as_ref()?;
        Some(format!("{registry}/{}/{}", stream.namespace, stream.name))
    }
}
