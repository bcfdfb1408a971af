//! The view of an ImageStream.

use std::sync::Arc;

use chrono::TimeDelta;

use super::Identity;
use crate::api::{Imports, StreamName, StreamSpec, StreamStatus, TagItem, TagSpec, TagStatus};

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
    positions
        .get(first)
        .copied()
        .filter(|at| key(*at) == wanted)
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
            || self
                .readers
                .iter()
                .any(|reader| reader == namespace || reader == "*")
    }

    /// What the spec and the status say about one tag.
    pub fn tag(&self, name: &str) -> (Option<&TagSpec>, Option<&TagStatus>) {
        let (specs, statuses) = (&self.spec.tags, &self.status.tags);
        let spec = search(&self.index.specs, |at| &specs[at].name, name);
        let status = search(&self.index.statuses, |at| &statuses[at].tag, name);
        (spec.map(|at| &specs[at]), status.map(|at| &statuses[at]))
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
