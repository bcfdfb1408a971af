//! Looks after the namespaces that have reached their limit in the cache.
//!
//! The cache keeps nothing about a workload that it holds back. So a task for each full namespace
//! lists its objects, one at a time: to load the workloads that there is room for, and to tell the
//! others why they are held back.

mod census;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use census::Census;
use chrono::Utc;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep};

use super::cache::{Choice, Signals, cost};
use super::{Cluster, Error, Listing, Scope};
use crate::api::Time;
use crate::observed::{Object, ObjectName, Observed, Version, WorkloadKey};
use crate::plan::{EventReason, Notice};
use crate::wire::raw::Raw;
use crate::wire::{Watch, view};

/// All that the daemon caches of a namespace.
const CACHED: [Watch; 18] = [
    Watch::Revisions,
    Watch::Runs,
    Watch::GuardedDeployments,
    Watch::ReplicaSets,
    Watch::Configs,
    Watch::Policies,
    Watch::Streams,
    Watch::Deployments,
    Watch::StatefulSets,
    Watch::DaemonSets,
    Watch::CronJobs,
    Watch::AppPods,
    Watch::RolloutPods,
    Watch::Jobs,
    Watch::Services,
    Watch::Routes,
    Watch::Copies,
    Watch::Companions,
];
/// The objects that users expect the daemon to act on.
const TOLD: [Watch; 7] = [
    Watch::Configs,
    Watch::GuardedDeployments,
    Watch::Streams,
    Watch::Deployments,
    Watch::StatefulSets,
    Watch::DaemonSets,
    Watch::CronJobs,
];
/// The API server gives a page a minute, and each object on it may take a write.
const TOLD_PER_PAGE: u32 = 50;
/// After a review, a namespace rests for this many times as long, so that it keeps neither the
/// daemon nor the API server busy.
const REST_FACTOR: u32 = 4;
const MIN_REST: Duration = Duration::from_secs(1);
/// How much one pass may read of the streams and policies that full namespaces have left out.
const MAX_BYTES_READ: usize = 3 << 20;
/// What each read counts for at least, which bounds their number.
const MIN_BYTES_READ: usize = 16 << 10;

/// The task of one full namespace.
struct Attendant<'a> {
    cluster: &'a Cluster,
    namespace: String,
    changed: &'a (dyn Fn(Arc<WorkloadKey>) + Sync),
    is_leader: &'a (dyn Fn() -> bool + Sync),
    /// For each kind, the version up to which its objects have had their event.
    told_until: HashMap<Watch, Version>,
}

impl Cluster {
    /// Runs for ever. It calls `changed` with each workload that it has loaded or dropped. A standby
    /// loads workloads too, so that it can lead at once, but only the leader writes.
    pub async fn attend_full_namespaces(
        self: Arc<Self>,
        changed: impl Fn(Arc<WorkloadKey>) + Sync,
        is_leader: impl Fn() -> bool + Sync,
    ) {
        let mut tasks = FuturesUnordered::new();
        loop {
            tokio::select! {
                (namespace, signals) = self.cache.next_full_namespace() => {
                    let attendant = Attendant {
                        cluster: &self,
                        namespace,
                        changed: &changed,
                        is_leader: &is_leader,
                        told_until: HashMap::new(),
                    };
                    tasks.push(attendant.run(signals));
                }
                Some(()) = tasks.next() => {}
            }
        }
    }

    /// Reads the objects that a served workload refers to, and that a full namespace has left out
    /// of the cache. Without them, a decision would take its policy or its stream for deleted.
    pub(super) async fn read_left_out(
        &self,
        seen: &mut Observed,
        names: &[ObjectName],
    ) -> Result<(), Error> {
        let mut bytes = 0;
        for name in names {
            if bytes > MAX_BYTES_READ {
                let why = format!(
                    "it refers to more image streams than the daemon will read in the namespace {}, \
                     which has reached its limit in the daemon's cache",
                    name.namespace
                );
                self.warn_of_hold(seen, &why);
                return Err(Error::Invalid(why));
            }
            let (resource, namespace) = (name.kind.into(), Some(name.namespace.as_str()));
            let raw: Option<Raw> = self.requests.get(resource, namespace, &name.name).await?;
            let object = raw.and_then(|raw| Some(view::of(&raw, name.kind)?.object));
            bytes += object.as_ref().map_or(0, cost::of_view).max(MIN_BYTES_READ);
            object.into_iter().for_each(|object| seen.insert(object));
        }
        Ok(())
    }

    fn warn_of_hold(&self, seen: &Observed, why: &str) {
        let config = seen.config.iter().cloned().map(Object::Config);
        let stream = seen.stream.iter().cloned().map(Object::Stream);
        let followers = seen.followers.iter().cloned().map(Object::Follower);
        for object in config.chain(stream).chain(followers) {
            if let Some(Notice::Event(event)) = event_for_hold(&object, why) {
                self.events.record(event);
            }
        }
    }
}

fn event_for_hold(object: &Object, why: &str) -> Option<Notice> {
    let reason = match object {
        Object::Config(_) | Object::Deployment(_) => EventReason::DeploymentCreationFailed,
        Object::Stream(_) => EventReason::ImportFailed,
        Object::Follower(_) => EventReason::TriggerFailed,
        _ => return None,
    };
    let message = format!("It is held back: {why}");
    Some(reason.event_on(object.id(), &message))
}

impl Attendant<'_> {
    /// Returns once the namespace is no longer full.
    async fn run(mut self, signals: Arc<Signals>) {
        let namespace = self.namespace.clone();
        tracing::warn!(namespace, "{}", self.why());
        loop {
            tokio::select! {
                biased;
                // Nothing in the namespace is served now, so this does not wait for a rest to end.
                () = signals.emptied.notified() => self.told_until.clear(),
                () = self.review_until_all_fit(&signals) => break,
            }
        }
        tracing::info!(namespace, "this namespace is within its limit again");
    }

    fn why(&self) -> String {
        format!(
            "the objects of this namespace would take more than its {} MiB in the daemon's cache; \
             delete configs, old revisions or image streams that are not needed, or have the \
             daemon's --namespace-cache-mib raised",
            self.cluster.cache.namespace_limit() >> 20
        )
    }

    async fn review_until_all_fit(&mut self, signals: &Signals) {
        loop {
            self.cluster.listed().await;
            let began = Instant::now();
            match self.review().await {
                Ok(Fit::All) => return,
                Ok(Fit::NotAll) => {}
                Err(error) => {
                    let namespace = &self.namespace;
                    tracing::warn!(namespace, %error, "cannot review a full namespace; trying again");
                    self.cluster.cache.abandon_load(namespace);
                }
            }
            sleep(MIN_REST.max(began.elapsed() * REST_FACTOR)).await;
            signals.changed.notified().await;
        }
    }

    async fn review(&mut self) -> Result<Fit, Error> {
        let census = self.census().await?;
        if let Some(choice) = census.choose(self.cluster.cache.room_in(&self.namespace))
            && self.load(choice).await? == Fit::All
        {
            return Ok(Fit::All);
        }
        for watch in TOLD {
            if (self.is_leader)() {
                self.tell(watch).await?;
            }
        }
        Ok(Fit::NotAll)
    }

    async fn census(&self) -> Result<Census, Error> {
        let mut census = Census::default();
        for watch in CACHED {
            let mut listing = self.list(watch, None);
            while let Some((workload, object, created)) = self.next(&mut listing, watch).await? {
                census.count(workload.name, &object, created);
            }
        }
        Ok(census)
    }

    async fn load(&self, choice: Choice) -> Result<Fit, Error> {
        let (cache, is_all) = (&self.cluster.cache, choice == Choice::All);
        for watch in cache.begin_load(&self.namespace, choice) {
            let mut listing = self.list(watch, None);
            // Unlike a census, a load may not take a refusal for an empty list.
            while let Some(raw) = listing.next::<Raw>().await? {
                let dropped = view::in_watch(&raw, watch).map(|entry| cache.load(watch, entry));
                dropped.into_iter().flatten().for_each(self.changed);
                tokio::task::yield_now().await;
            }
        }
        let Some(loaded) = cache.end_load(&self.namespace) else {
            return Ok(Fit::NotAll);
        };
        loaded.into_iter().for_each(self.changed);
        Ok(if is_all { Fit::All } else { Fit::NotAll })
    }

    /// A config says why in its status. The other kinds have no place for that, and get an event.
    async fn tell(&mut self, watch: Watch) -> Result<(), Error> {
        let (why, mut listing) = (self.why(), self.list(watch, Some(TOLD_PER_PAGE)));
        while let Some((workload, object, _)) = self.next(&mut listing, watch).await? {
            let mut notices = vec![];
            if let Object::Config(config) = &object {
                for effect in crate::config::over_limit(config, &why, Utc::now()).effects {
                    match self.cluster.perform(&effect.action, &workload).await {
                        Ok(_) => notices.extend(effect.notices),
                        // A change of the config brings another review, and an admission policy
                        // that refuses one status must not keep the other configs from theirs.
                        Err(error) if matches!(error.code(), Some(400..429)) => {}
                        Err(error) => return Err(error),
                    }
                }
            } else if Some(&object.id().version) > self.told_until.get(&watch) {
                notices.extend(event_for_hold(&object, &why));
            }
            for notice in notices {
                if let Notice::Event(event) = notice {
                    self.cluster.events.write_in_turn(&event, Utc::now()).await;
                }
            }
        }
        self.told_until.insert(watch, listing.version());
        Ok(())
    }

    fn list(&self, watch: Watch, limit: Option<u32>) -> Listing {
        let mut selection = Scope::Namespace(self.namespace.clone()).selection(watch);
        selection.limit = limit;
        let requests = &self.cluster.requests;
        requests.list(watch.kind().into(), Some(&self.namespace), selection)
    }

    /// The next object that is held back, with its workload and the time of its creation.
    async fn next(
        &self,
        listing: &mut Listing,
        watch: Watch,
    ) -> Result<Option<(WorkloadKey, Object, Time)>, Error> {
        let is_optional = watch.loss().is_some() || !self.cluster.cache.has_started(watch);
        let is_unavailable = |error: &Error| is_optional && matches!(error.code(), Some(403 | 404));
        loop {
            // A page that has arrived would otherwise be parsed whole, while every rollout waits.
            tokio::task::yield_now().await;
            let raw = match listing.next::<Raw>().await {
                Err(error) if is_unavailable(&error) => None,
                raw => raw?,
            };
            let Some(raw) = raw else { return Ok(None) };
            // For these kinds the name is the workload's, so one that is served need not be parsed.
            if TOLD.contains(&watch) && self.serves(&raw.metadata.name) {
                continue;
            }
            if let Some(entry) = view::in_watch(&raw, watch)
                && let Some(workload) = entry.workload.filter(|it| !self.serves(&it.name))
            {
                let created = raw.metadata.creation_timestamp.unwrap_or_default();
                return Ok(Some((workload, entry.object, created)));
            }
        }
    }

    fn serves(&self, name: &str) -> bool {
        self.cluster
            .cache
            .serves(&WorkloadKey::config(&self.namespace, name))
    }
}

/// Whether a namespace's workloads all fit in the cache.
#[derive(PartialEq)]
enum Fit {
    All,
    NotAll,
}
