//! The views of a tracked ConfigMap or Secret, and of a copy. None holds any content.

use super::{Identity, Kind, ObjectName, Uid, Version};
use crate::api::{ContentKind, SecretHash, Time};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct TrackedObject {
    /// Its uid and version are empty unless it was read.
    pub id: Identity,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Content {
    /// The digest of a ConfigMap.
    Digest(String),
    Hash(SecretHash),
    Missing,
    /// The API server's words.
    Refused(String),
}

impl TrackedObject {
    pub fn unread(name: &ObjectName, content: Content) -> TrackedObject {
        let id = Identity {
            kind: name.kind,
            namespace: name.namespace.clone(),
            name: name.name.clone(),
            uid: Uid(String::new()),
            version: Version::default(),
        };
        TrackedObject { id, content }
    }

    /// It is empty unless the object was read.
    pub fn digest(&self) -> &str {
        match &self.content {
            Content::Digest(digest) => digest,
            Content::Hash(secret) => &secret.hash,
            Content::Missing | Content::Refused(_) => "",
        }
    }
}

impl From<ContentKind> for Kind {
    fn from(kind: ContentKind) -> Kind {
        match kind {
            ContentKind::ConfigMap => Kind::ConfigMap,
            ContentKind::Secret => Kind::Secret,
        }
    }
}

/// An immutable copy of a tracked ConfigMap.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ConfigMapCopy {
    pub id: Identity,
    /// The config that its label names. It is absent on another ConfigMap that has a copy's name.
    pub config: Option<String>,
    pub created: Time,
    pub deleting: bool,
    /// Of what it really holds.
    pub digest: String,
    pub owners: Vec<Uid>,
}
