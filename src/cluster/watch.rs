//! Lists and watches objects, to keep the cache current.
//!
//! Each process starts only the watches that it needs, and may start one at any time.
//!
//! kube's `watcher` hides two things that are needed here. A list's version says whether a reply
//! is ahead of the cache, and a clean reconnect tells an idle watch from one that has stalled.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::{WatchEvent, WatchParams};
use tokio::time::{Instant, sleep, timeout};

use super::cache::Update;
use super::{Cluster, Error, Feed, Resource, Retry, Scope};
use crate::observed::{Version, WorkloadKey};
use crate::wire::raw::Raw;
use crate::wire::{Watch, view};

/// The API server ends each watch after this long, which shows that the connection is alive.
pub(super) const WATCH_SECONDS: u32 = 55;
pub(super) const SILENCE_TIMEOUT: Duration = Duration::from_secs(WATCH_SECONDS as u64 + 5);
const RELIST_AFTER: Duration = Duration::from_secs(90);
/// A watch that ends sooner than this was probably cut, and does not count as a sign of life.
pub(super) const MIN_WATCH_DURATION: Duration = Duration::from_millis(500);
/// How often an optional watch is tried, while its CRD or the right to it is missing.
pub(super) const RETRY_UNAVAILABLE: Duration = Duration::from_secs(15);
/// An API server that is starting refuses requests until it has read the cluster's roles and CRDs.
/// So a watch that has worked keeps its objects for this long.
const REFUSAL_IS_FINAL_AFTER: Duration = Duration::from_secs(30);

impl Cluster {
    /// Returns a future that follows `watch` for ever. It calls `changed` with each workload that a
    /// change concerns, once the cache holds that change.
    ///
    /// From this call on, the watch counts towards [`Cluster::listed`] and the daemon's health.
    pub fn watch<F: Fn(Arc<WorkloadKey>)>(
        self: &Arc<Self>,
        watch: Watch,
        scope: Scope,
        changed: F,
    ) -> impl Future<Output = ()> + use<F> {
        self.cache.expect(&scope.feed(watch));
        self.clone().list_and_follow(watch, scope, changed)
    }

    /// Returns once every watch has been listed. Before that, objects would seem to be absent.
    pub async fn listed(&self) {
        loop {
            let listed = self.listed.notified();
            if self.cache.silences().values().all(Option::is_some) {
                return;
            }
            listed.await;
        }
    }

    /// Says when a listed namespace is lost or regained, and calls `changed` with the workloads of one
    /// that is regained. No single watch can, as the last one to return concerns only some controllers.
    pub async fn follow_refusals(self: Arc<Self>, changed: impl Fn(Arc<WorkloadKey>)) {
        let mut before = BTreeMap::new();
        loop {
            let listed = self.listed.notified();
            let refused = self.cache.refused_namespaces();
            for (namespace, why) in &refused {
                if before.remove(namespace).is_none() {
                    tracing::warn!(namespace, "{why}, so this namespace is not served");
                }
            }
            for namespace in before.into_keys() {
                tracing::info!(namespace, "this namespace is served again");
                let workloads = self.cache.workloads().into_iter();
                workloads
                    .filter(|it| it.namespace == namespace)
                    .for_each(&changed);
            }
            before = refused;
            listed.await;
        }
    }

    /// Fills the cache from one list.
    pub async fn sync(
        &self,
        watch: Watch,
        scope: &Scope,
        changed: impl Fn(Arc<WorkloadKey>),
    ) -> Result<Version, Error> {
        if watch == Watch::DeploymentPods && self.daemon.is_some() {
            let version = self
                .requests
                .current_version(Resource::Pods, scope.namespace())
                .await?;
            let followed = self
                .cache
                .follow_no_pods(&scope.feed(watch), version.clone());
            followed.into_iter().map(Arc::new).for_each(changed);
            self.listed.notify_waiters();
            return Ok(version);
        }
        let mut listing = scope.listing(watch, &self.requests);
        let mut intake = self.cache.intake();
        while let Some(raw) = listing.next::<Raw>().await? {
            view::in_watch(&raw, watch)
                .into_iter()
                .for_each(|entry| intake.add(entry));
        }
        let version = listing.version();
        for workload in intake.replace(&scope.feed(watch), version.clone()) {
            changed(workload);
        }
        self.listed.notify_waiters();
        Ok(version)
    }

    pub(super) async fn list_and_follow(
        self: Arc<Self>,
        watch: Watch,
        scope: Scope,
        changed: impl Fn(Arc<WorkloadKey>),
    ) {
        let (feed, mut retry) = (scope.feed(watch), Retry::after_disconnects());
        let mut version = None;
        let (mut has_worked, mut refused_at) = (false, None);
        loop {
            let result = match &mut version {
                Some(version) => self.follow(watch, &scope, version, &changed).await,
                None => self
                    .sync(watch, &scope, &changed)
                    .await
                    .map(|listed| version = Some(listed)),
            };
            let Err(error) = result else {
                retry.reset();
                (has_worked, refused_at) = (true, None);
                continue;
            };
            if let Some(why) = why_unavailable(&feed, &error) {
                let refused_for = refused_at.get_or_insert_with(Instant::now).elapsed();
                if !has_worked || refused_for >= REFUSAL_IS_FINAL_AFTER {
                    self.do_without(&feed, &why, &changed);
                    version = None;
                    sleep(RETRY_UNAVAILABLE).await;
                    continue;
                }
            } else {
                refused_at = None;
            }
            self.cache.failed(&feed);
            // After a long outage a list shows at once that the watch works again.
            let silence = self.cache.silences().remove(&feed).flatten();
            if silence.is_some_and(|silence| silence > RELIST_AFTER) {
                version = None;
            }
            // With 410 the version is too old to watch from, which is routine. With 504 etcd has
            // been restored and has never had that version. Both need a new list.
            if matches!(error.code(), Some(410 | 504)) {
                version = None;
            }
            match error.code() {
                Some(410) => {}
                // That is no fault: it also comes for a moment after a CRD has been created.
                Some(429) => tracing::info!(%feed, %error, "cannot watch; trying again"),
                _ => tracing::warn!(%feed, %error, "cannot watch; trying again"),
            }
            sleep(retry.delay()).await;
        }
    }

    fn do_without(&self, feed: &Feed, why: &str, changed: impl Fn(Arc<WorkloadKey>)) {
        if self.cache.set_unavailable(feed, why)
            && let Some(loss) = feed.watch.loss()
        {
            tracing::info!(%feed, "{why}, so {loss}");
            self.cache.workloads().into_iter().for_each(changed);
        }
        self.listed.notify_waiters();
    }

    /// Follows one watch request to its end, and keeps `version` at the last event's.
    async fn follow(
        &self,
        watch: Watch,
        scope: &Scope,
        version: &mut Version,
        changed: impl Fn(Arc<WorkloadKey>),
    ) -> Result<(), Error> {
        let (selection, feed) = (scope.selection(watch), scope.feed(watch));
        let params = WatchParams {
            label_selector: selection.label_selector,
            field_selector: selection.field_selector,
            ..WatchParams::default().timeout(WATCH_SECONDS)
        };
        let began = Instant::now();
        let resource = watch.kind().into();
        let events = self
            .requests
            .watch::<Raw>(resource, scope.namespace(), &params, &version.0)
            .await?;
        let mut events = std::pin::pin!(events);
        while let Some(event) = timeout(SILENCE_TIMEOUT, events.next())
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
            // Most events of a rollout echo this process's own writes, which need no second parse.
            let learned = self.cache.already_learned(&feed, &raw.metadata);
            let is_wanted = self.cache.wants(&feed, &raw.metadata);
            let update = Update {
                entry: is_wanted
                    .then(|| learned.or_else(|| view::in_watch(&raw, watch)))
                    .flatten(),
                namespace: raw.metadata.namespace,
                name: raw.metadata.name,
                version: Version(raw.metadata.resource_version),
                deleted,
            };
            version.clone_from(&update.version);
            self.cache.heard_from(&feed);
            for workload in self.cache.update(&feed, update) {
                changed(workload);
            }
        }
        match MIN_WATCH_DURATION.checked_sub(began.elapsed()) {
            // Without this wait, a proxy that closes each watch at once would make the loop spin.
            Some(rest) => sleep(rest).await,
            None => self.cache.heard_from(&feed),
        }
        Ok(())
    }
}

/// `None` if the daemon cannot do without the feed. It can do without one of several namespaces, which
/// loses its RoleBindings when it is deleted, and must not hold up the others.
fn why_unavailable(feed: &Feed, error: &Error) -> Option<String> {
    let resource = Resource::from(feed.watch.kind());
    let is_optional = feed.watch.loss().is_some();
    match error.code()? {
        403 if is_optional || feed.namespace.is_some() => {
            Some(format!("the daemon has no right to list {resource}"))
        }
        404 if is_optional => Some(format!("the cluster has no CRD for {resource}")),
        _ => None,
    }
}
