//! The view of an ImageStream.

use std::sync::Arc;

use chrono::TimeDelta;

use super::Identity;
use crate::api::{StreamName, StreamSpec, StreamStatus, TagSpec, TagStatus};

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
        let spec = self.spec.tags.iter().find(|tag| tag.name == name);
        let status = self.status.tags.iter().find(|tag| tag.tag == name);
        (spec, status)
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
