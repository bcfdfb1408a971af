//! Keeps the cache current.
//!
//! kube's `watcher` hides two things that are needed here: a list's version, which says whether a
//! reply is ahead of the cache, and each clean reconnect, which tells an idle watch from a stalled one.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{WatchEvent, WatchParams};

use super::cache::Update;
use super::view::Raw;
use super::{Cluster, Error, Family, Feed, Retry, Scope};
use crate::plan::Version;

/// The API server ends each watch after this long, which shows that the connection is alive.
const WATCH_SECONDS: u32 = 55;
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 5);

impl Cluster {
    /// Follows `feed` for ever, and calls `changed` once the cache holds each change.
    pub async fn watch(self: Arc<Self>, feed: Feed, scope: Scope, changed: impl Fn(Arc<Family>)) {
        let mut retry = Retry::after_disconnects();
        let mut version = None;
        loop {
            let result = match &mut version {
                None => self
                    .sync(feed, &scope, &changed)
                    .await
                    .map(|listed| version = Some(listed)),
                Some(version) => self.follow(feed, &scope, version, &changed).await,
            };
            match result {
                Ok(()) => retry.reset(),
                Err(error) => {
                    // The version is too old to watch from, or a restored etcd has never had it.
                    if matches!(error.code(), Some(410 | 504)) {
                        version = None;
                    }
                    if error.code() != Some(410) {
                        tracing::warn!(%feed, %error, "cannot watch; trying again");
                    }
                    tokio::time::sleep(retry.delay()).await;
                }
            }
        }
    }

    /// Fills the cache from one list.
    pub async fn sync(
        &self,
        feed: Feed,
        scope: &Scope,
        changed: impl Fn(Arc<Family>),
    ) -> Result<Version, Error> {
        let (entries, version) = feed.list(&self.requests, scope).await?;
        self.cache
            .replace(feed, entries, version.clone())
            .into_iter()
            .for_each(changed);
        self.listed.notify_waiters();
        Ok(version)
    }

    /// Returns once each of `feeds` has been listed. Before that, everything would look absent.
    pub async fn listed(&self, feeds: &[Feed]) {
        loop {
            let listed = self.listed.notified();
            if feeds.iter().all(|feed| self.cache.silence(*feed).is_some()) {
                return;
            }
            listed.await;
        }
    }

    async fn follow(
        &self,
        feed: Feed,
        scope: &Scope,
        version: &mut Version,
        changed: impl Fn(Arc<Family>),
    ) -> Result<(), Error> {
        let selection = feed.selection(scope);
        let params = WatchParams {
            label_selector: selection.label_selector,
            field_selector: selection.field_selector,
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        let began = tokio::time::Instant::now();
        let stream = self
            .requests
            .watch::<Raw>(feed.kind().into(), scope.namespace(), &params, &version.0)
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
                .view(feed.kind())
                .filter(|entry| Feed::of(&entry.object) == feed);
            let meta = raw.metadata;
            *version = Version(meta.resource_version);
            let update = Update {
                namespace: meta.namespace,
                name: meta.name,
                version: version.clone(),
                entry,
                deleted,
            };
            self.cache.heard_from(feed);
            self.cache
                .update(feed, update)
                .into_iter()
                .for_each(&changed);
        }
        // Something that closes each watch at once proves nothing, and must not make this loop spin.
        match Duration::from_millis(500).checked_sub(began.elapsed()) {
            Some(rest) => tokio::time::sleep(rest).await,
            None => self.cache.heard_from(feed),
        }
        Ok(())
    }
}
