//! The watches that tracking needs. Each runs only while some workload needs it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{WatchEvent, WatchParams};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use super::Digests;
use crate::cluster::watch::{
    MIN_WATCH_DURATION, RETRY_UNAVAILABLE, SILENCE_TIMEOUT, WATCH_SECONDS,
};
use crate::cluster::{Cluster, Error, Resource, Retry, Scope};
use crate::observed::{Kind, ObjectName, Version, WorkloadKey};
use crate::wire::Watch;

const LOOK_FOR_NEED_EVERY: Duration = Duration::from_secs(10);

/// Annotations are not read, as kubectl keeps a Secret's whole content in one.
#[derive(Clone, Deserialize)]
struct Announced {
    metadata: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Name {
    namespace: String,
    name: String,
    resource_version: String,
}

impl Cluster {
    /// Runs for ever, and calls `changed` with each workload that a change concerns.
    pub async fn follow_tracked(self: Arc<Self>, scope: Scope, changed: impl Fn(Arc<WorkloadKey>)) {
        let Ok(tracker) = self.tracker() else {
            return;
        };
        let digests = &tracker.digests;
        let follow = async |kind| {
            loop {
                let announcements = || self.follow_metadata(digests, kind, &scope, &changed);
                while_needed(digests, kind, &scope, announcements).await;
                digests
                    .reset(kind, scope.namespace(), None)
                    .into_iter()
                    .map(Arc::new)
                    .for_each(&changed);
            }
        };
        let follow_copies = async {
            loop {
                let copies = || {
                    self.clone()
                        .list_and_follow(Watch::Copies, scope.clone(), &changed)
                };
                while_needed(digests, Kind::Copy, &scope, copies).await;
                self.cache.stop(&scope.feed(Watch::Copies));
            }
        };
        futures::join!(follow(Kind::ConfigMap), follow(Kind::Secret), follow_copies);
    }

    async fn follow_metadata(
        &self,
        digests: &Digests,
        kind: Kind,
        scope: &Scope,
        changed: impl Fn(Arc<WorkloadKey>),
    ) {
        let (resource, mut retry) = (Resource::from(kind), Retry::after_disconnects());
        let wake = |workloads: Vec<_>| workloads.into_iter().map(Arc::new).for_each(&changed);
        let (mut version, mut has_worked) = (None, false);
        loop {
            let result = self
                .follow_from(&mut version, digests, kind, scope, wake)
                .await;
            match result.as_ref().map_err(Error::code) {
                Ok(()) => {
                    retry.reset();
                    has_worked = true;
                }
                // An API server that is starting refuses requests until it has read the roles.
                Err(Some(403)) => {
                    if !std::mem::take(&mut has_worked) {
                        let why = format!("the daemon has no right to watch {resource}");
                        wake(digests.reset(kind, scope.namespace(), Some(&why)));
                    }
                    version = None;
                    sleep(RETRY_UNAVAILABLE).await;
                }
                Err(code) => {
                    version.take_if(|_| matches!(code, Some(410 | 504)));
                    if let Some(error) = result.err().filter(|_| code != Some(410)) {
                        tracing::warn!(feed = %resource, %error, "cannot watch; trying again");
                    }
                    sleep(retry.delay()).await;
                }
            }
        }
    }

    /// Follows one watch request to its end, and keeps `version` at the last event's. Without a
    /// version, it starts from now.
    async fn follow_from(
        &self,
        version: &mut Option<Version>,
        digests: &Digests,
        kind: Kind,
        scope: &Scope,
        wake: impl Fn(Vec<WorkloadKey>),
    ) -> Result<(), Error> {
        let params = WatchParams::default().timeout(WATCH_SECONDS);
        // Without this wait, a proxy that closes each watch at once would make the loop spin.
        let not_before = sleep(MIN_WATCH_DURATION);
        let (requests, namespace) = (&self.requests, scope.namespace());
        let start = match version {
            Some(version) => version.clone(),
            None => requests.current_version(kind.into(), namespace).await?,
        };
        let events = requests.watch_metadata(kind.into(), namespace, &params, &start.0);
        let mut events = std::pin::pin!(events.await?);
        if version.is_none() {
            // No list is needed, since whatever was read before this watch began is read again.
            wake(digests.reset(kind, namespace, None));
        }
        let version = version.insert(start);
        while let Some(event) = timeout(SILENCE_TIMEOUT, events.next())
            .await
            .map_err(|_| Error::Timeout)?
        {
            let Announced { metadata } = match event? {
                WatchEvent::Added(it) | WatchEvent::Modified(it) | WatchEvent::Deleted(it) => it,
                WatchEvent::Bookmark(bookmark) => {
                    *version = Version(bookmark.metadata.resource_version);
                    continue;
                }
                WatchEvent::Error(status) => return Err(Error::Refused(status)),
            };
            let Name {
                namespace,
                name,
                resource_version,
            } = metadata;
            *version = Version(resource_version);
            wake(digests.changed(
                &ObjectName {
                    kind,
                    namespace,
                    name,
                },
                version,
            ));
        }
        not_before.await;
        Ok(())
    }
}

/// Waits until the kind is needed, and then runs `work` until it no longer is.
async fn while_needed<F: Future>(
    digests: &Digests,
    kind: Kind,
    scope: &Scope,
    work: impl FnOnce() -> F,
) {
    loop {
        let needed = digests.needed.notified();
        if digests.is_needed(kind, scope.namespace()) {
            break;
        }
        needed.await;
    }
    let until_needless = async {
        while digests.is_needed(kind, scope.namespace()) {
            sleep(LOOK_FOR_NEED_EVERY).await;
        }
    };
    // It is boxed, so that a daemon which tracks nothing does not pay for it.
    tokio::select! {
        _ = Box::pin(work()) => {}
        () = until_needless => {}
    }
}
