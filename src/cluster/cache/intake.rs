//! Gathers the objects of a list, and then puts them in the place of a store's.
//!
//! A namespace may have far more than fits in memory, so its limit applies while the list is read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::time::Instant;

use super::{Cache, Feed, Store, cost};
use crate::observed::{Version, WorkloadKey};
use crate::wire::Watch;
use crate::wire::view::Entry;

pub struct Intake<'a> {
    cache: &'a Cache,
    store: Store,
    /// What this list has added to the cache's count of listed bytes, for each namespace.
    counted: HashMap<String, usize>,
    /// The namespaces of which an object has been left out, each with the time of the first.
    left_out_at: HashMap<String, u64>,
    concerned: HashSet<Arc<WorkloadKey>>,
}

impl Cache {
    pub fn intake(&self) -> Intake<'_> {
        Intake {
            cache: self,
            store: Store::default(),
            counted: HashMap::new(),
            left_out_at: HashMap::new(),
            concerned: HashSet::new(),
        }
    }
}

impl Intake<'_> {
    pub fn add(&mut self, entry: Entry) {
        let Some(workload) = &entry.workload else {
            return;
        };
        let namespace = workload.namespace.clone();
        let mut contents = self.cache.0.lock();
        if contents.limits.admits(workload) {
            let cost = cost::of(&entry.object);
            self.store.insert(entry, cost);
            *self.counted.entry(namespace.clone()).or_default() += cost;
            // The lists of all kinds are read at once, so they share one count.
            let ceiling = contents.limits.ceiling();
            let listed = contents.limits.listed_bytes.entry(namespace.clone());
            let listed = listed.or_default();
            *listed += cost;
            if *listed <= ceiling {
                return;
            }
            *listed -= self.counted.remove(&namespace).unwrap_or_default();
            self.store.remove_workloads(|it| it.namespace == namespace);
            self.concerned.extend(contents.empty(&namespace));
        }
        let now = contents.limits.clock;
        self.left_out_at.entry(namespace).or_insert(now);
    }

    /// Replaces the feed's store, and returns the workloads that either version of it concerns.
    pub fn replace(mut self, feed: &Feed, version: Version) -> HashSet<Arc<WorkloadKey>> {
        let mut concerned = std::mem::take(&mut self.concerned);
        let mut contents = self.cache.0.lock();
        let has_full_namespace = contents.restart_loads(feed);
        for (namespace, left_out_at) in &self.left_out_at {
            // What was left out may belong to a workload that has been loaded since.
            let full = contents.limits.full.get(namespace);
            if full.is_none_or(|full| full.widened_at > *left_out_at) {
                concerned.extend(contents.empty(namespace));
            }
        }
        let mut new = std::mem::take(&mut self.store);
        new.remove_workloads(|workload| !contents.limits.admits(workload));
        new.watch_version = version;
        new.heard_at = Some(Instant::now());
        let old = std::mem::take(contents.stores.of(feed));
        for store in [&old, &new] {
            concerned.extend(store.workloads().cloned());
            for object in store.objects() {
                concerned.extend(contents.referrers_of(&object.id().object_name()));
            }
        }
        *contents.stores.of(feed) = new;
        for namespace in self.counted.keys() {
            concerned.extend(contents.enforce_ceiling(namespace));
        }
        // Any workload may refer to an object that was left out, and that has changed.
        let binds_all = feed.watch.kind().is_cluster_wide() && !concerned.is_empty();
        if binds_all || feed.watch == Watch::GuardedDeployments {
            contents.labels_changed.notify_one();
        }
        if old.unavailable.is_some() || has_full_namespace || binds_all {
            concerned.extend(contents.workloads());
        }
        concerned
    }
}

impl Drop for Intake<'_> {
    fn drop(&mut self) {
        let listed = &mut self.cache.0.lock().limits.listed_bytes;
        for (namespace, counted) in &self.counted {
            if let Some(bytes) = listed.get_mut(namespace) {
                *bytes -= counted;
            }
        }
        listed.retain(|_, bytes| *bytes > 0);
    }
}
