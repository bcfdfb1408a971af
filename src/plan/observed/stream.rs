use std::sync::Arc;

use chrono::TimeDelta;

use super::Identity;
use crate::api::{StreamName, StreamSpec, StreamStatus, TagSpec, TagStatus, Time};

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

    pub fn admits(&self, namespace: &str) -> bool {
        [namespace, SHARED_NAMESPACE].contains(&self.id.namespace.as_str())
            || self.readers.iter().any(|it| it == namespace || it == "*")
    }

    pub fn tag(&self, name: &str) -> (Option<&TagSpec>, Option<&TagStatus>) {
        (
            self.spec.tags.iter().find(|tag| tag.name == name),
            self.status.tags.iter().find(|tag| tag.tag == name),
        )
    }
}

/// A question for a registry, which is asked with the pull secrets of the asker's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub image: String,
    /// An answer holds only for the purpose that it was sought for.
    pub purpose: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub lookup: Lookup,
    pub at: Time,
    /// The last image found, by digest, which a failure does not take away.
    pub found: Option<Found>,
    pub failure: Option<LookupFailure>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub image: String,
    pub since: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LookupFailure {
    pub reason: &'static str,
    pub message: String,
    pub retry_at: Time,
}

/// What this process knows of registries.
#[derive(Clone, Debug, Default)]
pub struct Registries {
    pub integrated: Option<Arc<str>>,
    pub poll_interval: TimeDelta,
    pub answers: Vec<Answer>,
}

impl Registries {
    pub fn answer(&self, lookup: &Lookup) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.lookup == *lookup)
    }

    pub fn repository_of(&self, stream: &StreamName) -> Option<String> {
        Some(format!(
            "{}/{}/{}",
            self.integrated.as_ref()?,
            stream.namespace,
            stream.name
        ))
    }
}
