//! Keeps the cache current.
//!
//! kube's `watcher` hides two things that are needed here: a list's version, which says whether a
//! reply is ahead of the cache, and each clean reconnect, which tells an idle watch from a stalled one.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{WatchEvent, WatchParams};

use super::cache::Update;
use super::{Cluster, Error, Retry, Scope, Watch};
use crate::plan::Version;
use crate::plan::WorkloadKey;
use crate::wire::view::Raw;

/// The API server ends each watch after this long, which shows that the connection is alive.
const WATCH_SECONDS: u32 = 55;
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 5);

impl Cluster {
    /// Follows `watch` for ever, and calls `changed` once the cache holds each change.
    pub async fn watch(
        self: Arc<Self>,
        watch: Watch,
        scope: Scope,
        changed: impl Fn(Arc<WorkloadKey>),
    ) {
        let mut retry = Retry::after_disconnects();
        let mut version = None;
        loop {
            let result = match &mut version {
                None => self
                    .sync(watch, &scope, &changed)
                    .await
                    .map(|listed| version = Some(listed)),
                Some(version) => self.follow(watch, &scope, version, &changed).await,
            };
            match result {
                Ok(()) => retry.reset(),
                Err(error) => {
                    // The version is too old to watch from, or a restored etcd has never had it.
                    if matches!(error.code(), Some(410 | 504)) {
                        version = None;
                    }
                    if error.code() != Some(410) {
                        tracing::warn!(%watch, %error, "cannot watch; trying again");
                    }
                    tokio::time::sleep(retry.delay()).await;
                }
            }
        }
    }

    /// Fills the cache from one list.
    pub async fn sync(
        &self,
        watch: Watch,
        scope: &Scope,
        changed: impl Fn(Arc<WorkloadKey>),
    ) -> Result<Version, Error> {
        let (entries, version) = watch.list(&self.requests, scope).await?;
        self.cache
            .replace(watch, entries, version.clone())
            .into_iter()
            .for_each(changed);
        self.listed.notify_waiters();
        Ok(version)
    }

    /// Returns once each of `watches` has been listed. Before that, everything would look absent.
    pub async fn listed(&self, watches: &[Watch]) {
        loop {
            let listed = self.listed.notified();
            if watches
                .iter()
                .all(|watch| self.cache.silence(*watch).is_some())
            {
                return;
            }
            listed.await;
        }
    }

    async fn follow(
        &self,
        watch: Watch,
        scope: &Scope,
        version: &mut Version,
        changed: impl Fn(Arc<WorkloadKey>),
    ) -> Result<(), Error> {
        let selection = watch.selection(scope);
        let params = WatchParams {
            label_selector: selection.label_selector,
            field_selector: selection.field_selector,
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        let began = tokio::time::Instant::now();
        let stream = self
            .requests
            .watch::<Raw>(watch.kind().into(), scope.namespace(), &params, &version.0)
            .await?;
        let mut stream = std::pin::pin!(stream);
        while let Some(event) = tokio::time::timeout(SILENCE_LIMIT, stream.next())
            .await
            .map_err(|_| Error::Timeout)?
        {
            let (raw, deleted) = match event? {
                WatchEvent::Added(raw) | WatchEvent::Modified(raw) => (raw, false),
                WatchEvent::Deleted(raw) => (raw, true),
                WatchEvent::Bookmark(bookmark) => {
                    *version = Version(bookmark.metadata.resource_version);
                    continue;
                }
                WatchEvent::Error(status) => return Err(Error::Refused(status)),
            };
            let entry = raw
                .view(watch.kind())
                .filter(|entry| Watch::of(&entry.object) == watch);
            let meta = raw.metadata;
            *version = Version(meta.resource_version);
            let update = Update {
                namespace: meta.namespace,
                name: meta.name,
                version: version.clone(),
                entry,
                deleted,
            };
            self.cache.heard_from(watch);
            self.cache
                .update(watch, update)
                .into_iter()
                .for_each(&changed);
        }
        // Something that closes each watch at once proves nothing, and must not make this loop spin.
        match Duration::from_millis(500).checked_sub(began.elapsed()) {
            Some(rest) => tokio::time::sleep(rest).await,
            None => self.cache.heard_from(watch),
        }
        Ok(())
    }
}
