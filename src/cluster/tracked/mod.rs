//! Follows the ConfigMaps and Secrets that policies track, without caching any other.
//!
//! A cluster can have gigabytes of them. So each tracked object is read by name, and only its digest
//! is kept. A watch on metadata alone says when to read it again, and runs only while it is needed.

mod digests;
mod follow;
mod key;

use std::sync::Arc;

pub use digests::Digests;
use tokio::sync::OnceCell;

use super::{Cluster, Error};
use crate::observed::{Content, Kind, Object, ObjectName, TrackedObject, WorkloadKey};
use crate::text;
use crate::wire::request::Reply;
use crate::wire::view;
use crate::wire::view::HashKey;

pub struct Tracker {
    pub(super) digests: Digests,
    /// Where the Secret with the key is kept.
    key_namespace: String,
    key: OnceCell<HashKey>,
}

impl Tracker {
    pub fn new(key_namespace: String) -> Tracker {
        Tracker {
            digests: Digests::default(),
            key_namespace,
            key: OnceCell::new(),
        }
    }
}

impl Cluster {
    pub(super) fn tracker(&self) -> Result<&Tracker, Error> {
        let daemon = self.daemon.as_ref();
        let why = || Error::Invalid("only the daemon tracks content".to_owned());
        daemon.map(|daemon| &daemon.tracker).ok_or_else(why)
    }

    /// Reads a ConfigMap or a Secret, and remembers its digest.
    pub(super) async fn read_tracked(
        &self,
        name: &ObjectName,
        workload: &WorkloadKey,
    ) -> Result<Reply, Error> {
        let tracker = self.tracker()?;
        let ticket = tracker.digests.ticket(workload, name);
        let object = match self.digest_of(tracker, name).await {
            Ok(object) => Arc::new(object),
            // It is not remembered, since no watch says when the right is granted.
            Err(error) if error.code() == Some(403) => {
                let why = Content::Refused(text::quote(&error.to_string()));
                let object = Arc::new(TrackedObject::unread(name, why));
                return Ok(Reply::Object(Some(Object::Tracked(object))));
            }
            Err(error) => return Err(error),
        };
        tracker.digests.remember(workload, ticket, object.clone());
        Ok(Reply::Object(Some(Object::Tracked(object))))
    }

    async fn digest_of(
        &self,
        tracker: &Tracker,
        name: &ObjectName,
    ) -> Result<TrackedObject, Error> {
        let Some(raw) = self.get(name).await? else {
            return Ok(TrackedObject::unread(name, Content::Missing));
        };
        if name.kind == Kind::ConfigMap {
            return Ok(view::config_map(&raw));
        }
        let load = || key::load(&self.requests, &tracker.key_namespace);
        Ok(view::secret(&raw, tracker.key.get_or_try_init(load).await?))
    }

    /// See [`crate::wire::request::Request::Copy`].
    pub(super) async fn copy(
        &self,
        source: &ObjectName,
        digest: &str,
        copy: &serde_json::Value,
    ) -> Result<Reply, Error> {
        let filled = match self.get(source).await? {
            Some(raw) if view::digest_as(&raw, &source.name) == digest => view::fill(&raw, copy),
            Some(raw) => {
                return Ok(Reply::Object(Some(Object::Tracked(Arc::new(
                    view::config_map(&raw),
                )))));
            }
            None => return Ok(Reply::Object(None)),
        };
        let created = self
            .requests
            .create_in_turn(Kind::Copy.into(), &source.namespace, &filled);
        Ok(Reply::Created {
            object: self.learn(Kind::Copy, &created.await?),
            warnings: vec![],
        })
    }
}
