//! Keeps each namespace within its share of the cache.
//!
//! A namespace that has reached its limit is *full*. Each of its workloads is then either *served*,
//! with all of its objects in the cache, or *held back*, with none. No decision is made on a
//! workload that is held back, so an object that was left out is never taken for a deleted one.
//! Nothing at all is kept about such a workload, so any number of them costs no memory.
//!
//! [`crate::cluster::full_namespaces`] chooses which workloads of a full namespace to load.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::Notify;

use super::{Cache, Contents, Feed};
use crate::observed::WorkloadKey;
use crate::wire::Watch;
use crate::wire::view::Entry;

#[derive(Default)]
pub(super) struct Limits {
    /// The bytes past which a namespace gets no further workload. Only the daemon has a limit.
    bytes: Option<usize>,
    pub full: HashMap<String, Full>,
    /// What the lists that are still being read have gathered, for each namespace.
    pub listed_bytes: HashMap<String, usize>,
    /// It goes up whenever a namespace becomes full or a load begins, and so puts those in order.
    pub clock: u64,
    /// The namespaces that have become full, and that no task looks after yet.
    unattended: Vec<(String, Arc<Signals>)>,
    has_unattended: Arc<Notify>,
}

pub(super) struct Full {
    served: HashSet<String>,
    load: Option<Load>,
    /// When it last came to admit a workload that it may have held back before.
    pub widened_at: u64,
    signals: Arc<Signals>,
}

/// For the task that looks after a full namespace.
#[derive(Default)]
pub struct Signals {
    /// There may be room for another workload, or another object to tell that it is held back.
    pub changed: Notify,
    /// Every workload has been dropped, so the namespace is not served until some are loaded.
    pub emptied: Notify,
}

/// Workloads whose objects are being listed. The watches already store their events, but no
/// decision sees them yet.
struct Load {
    choice: Choice,
    /// The objects that a watch has delivered meanwhile. A list must not bring back one that has
    /// been deleted since it began.
    delivered: HashSet<(Watch, String)>,
}

/// The workloads to load, among those that are held back.
#[derive(Debug, PartialEq)]
pub enum Choice {
    /// They all fit, so the namespace will no longer be full.
    All,
    Only(HashSet<String>),
}

impl Limits {
    /// The rollouts of the workloads that are served make new revisions and pods, so those may take
    /// a third more than the limit.
    pub fn ceiling(&self) -> usize {
        self.bytes
            .map_or(usize::MAX, |bytes| bytes.saturating_add(bytes / 3))
    }

    /// Whether the cache has all of the objects of the workload with this name.
    pub fn serves(&self, namespace: &str, name: &str) -> bool {
        let full = self.full.get(namespace);
        full.is_none_or(|full| full.served.contains(name))
    }

    /// Whether the workload's objects are to be stored.
    pub fn admits(&self, workload: &WorkloadKey) -> bool {
        let Some(full) = self.full.get(&workload.namespace) else {
            return true;
        };
        full.served.contains(&workload.name)
            || full.load.as_ref().is_some_and(|load| match &load.choice {
                Choice::All => true,
                Choice::Only(names) => names.contains(&workload.name),
            })
    }

    /// Notes an event of a watch. It needs a review if its object was left out, or has made room.
    pub fn delivered(&mut self, watch: Watch, namespace: &str, name: &str, needs_review: bool) {
        let Some(full) = self.full.get_mut(namespace) else {
            return;
        };
        if let Some(load) = &mut full.load {
            load.delivered.insert((watch, name.to_owned()));
        }
        if needs_review {
            full.signals.changed.notify_one();
        }
    }

    fn make_full(&mut self, namespace: &str, served: HashSet<String>) -> &mut Full {
        let full = self.full.entry(namespace.to_owned()).or_insert_with(|| {
            let signals = Arc::<Signals>::default();
            self.unattended
                .push((namespace.to_owned(), signals.clone()));
            self.has_unattended.notify_one();
            self.clock += 1;
            Full {
                served: HashSet::new(),
                load: None,
                widened_at: self.clock,
                signals,
            }
        });
        (full.served, full.load) = (served, None);
        full
    }
}

impl Contents {
    /// Whether to store an object that a watch or a reply has brought. The first object of a new
    /// workload makes its namespace full, if there is no room for it.
    pub(super) fn admit(&mut self, workload: &WorkloadKey, cost: usize) -> bool {
        let namespace = &workload.namespace;
        let is_past = |limit| self.bytes_of(namespace) + cost > limit;
        if self.limits.bytes.is_some_and(is_past) && !self.limits.full.contains_key(namespace) {
            let mut stores = self.stores.covering(namespace).values();
            if stores.all(|store| store.objects_of(workload).is_empty()) {
                let served = self.names_in(namespace);
                self.limits.make_full(namespace, served);
            }
        }
        self.limits.admits(workload)
    }

    /// Empties a namespace whose served workloads have outgrown the ceiling, so that they are
    /// chosen afresh. Returns the workloads that were dropped.
    pub(super) fn enforce_ceiling(&mut self, namespace: &str) -> Vec<Arc<WorkloadKey>> {
        if self.bytes_of(namespace) <= self.limits.ceiling() {
            return vec![];
        }
        self.empty(namespace)
    }

    /// To the namespace's rollouts, this is like a restart of the daemon.
    pub(super) fn empty(&mut self, namespace: &str) -> Vec<Arc<WorkloadKey>> {
        let full = self.limits.make_full(namespace, HashSet::new());
        full.signals.emptied.notify_one();
        self.drop_unserved(namespace)
    }

    /// A new list has replaced what the feed's watch delivered, so a load can no longer tell which
    /// objects have been deleted. It has to begin again. Returns whether any namespace was full.
    pub(super) fn restart_loads(&mut self, feed: &Feed) -> bool {
        let is_covered = |it: &&String| feed.namespace.as_ref().is_none_or(|own| own == *it);
        let namespaces = Vec::from_iter(self.limits.full.keys().filter(is_covered).cloned());
        for namespace in &namespaces {
            self.abandon_load(namespace);
        }
        !namespaces.is_empty()
    }

    fn abandon_load(&mut self, namespace: &str) {
        let Some(full) = self.limits.full.get_mut(namespace) else {
            return;
        };
        full.signals.changed.notify_one();
        if full.load.take().is_some() {
            self.drop_unserved(namespace);
        }
    }

    fn drop_unserved(&mut self, namespace: &str) -> Vec<Arc<WorkloadKey>> {
        let limits = &self.limits;
        let is_dropped = |workload: &WorkloadKey| {
            workload.namespace == namespace && !limits.serves(namespace, &workload.name)
        };
        self.departed.retain(|workload, _| !is_dropped(workload));
        let stores = self.stores.covering_mut(namespace).values_mut();
        stores
            .flat_map(|store| store.remove_workloads(is_dropped))
            .collect()
    }

    fn bytes_of(&self, namespace: &str) -> usize {
        let stores = self.stores.covering(namespace).values();
        stores.map(|store| store.bytes_of(namespace)).sum()
    }

    /// The workloads of the namespace that have an object in the cache.
    fn names_in(&self, namespace: &str) -> HashSet<String> {
        let stores = self.stores.covering(namespace).values();
        stores
            .flat_map(|store| store.workloads())
            .filter(|workload| workload.namespace == namespace)
            .map(|workload| workload.name.clone())
            .collect()
    }
}

impl Cache {
    /// To be called before any watch is started.
    pub fn limit_namespaces(&self, bytes: usize) {
        self.0.lock().limits.bytes = Some(bytes);
    }

    pub fn namespace_limit(&self) -> usize {
        self.0.lock().limits.bytes.unwrap_or(usize::MAX)
    }

    /// The bytes that are left for further workloads.
    pub fn room_in(&self, namespace: &str) -> usize {
        let used = self.0.lock().bytes_of(namespace);
        self.namespace_limit().saturating_sub(used)
    }

    pub fn serves(&self, workload: &WorkloadKey) -> bool {
        let limits = &self.0.lock().limits;
        limits.serves(&workload.namespace, &workload.name)
    }

    pub fn full_namespaces(&self) -> Vec<String> {
        self.0.lock().limits.full.keys().cloned().collect()
    }

    /// Has each full namespace looked at again, as a new leader must.
    pub fn review_full_namespaces(&self) {
        for full in self.0.lock().limits.full.values() {
            full.signals.changed.notify_one();
        }
    }

    /// Waits for a namespace to become full. It stays so until a load of [`Choice::All`] has ended.
    pub async fn next_full_namespace(&self) -> (String, Arc<Signals>) {
        let has_unattended = self.0.lock().limits.has_unattended.clone();
        loop {
            if let Some(next) = self.0.lock().limits.unattended.pop() {
                return next;
            }
            has_unattended.notified().await;
        }
    }

    /// Returns the watches whose objects have to be listed after this call, and given to
    /// [`Cache::load`].
    pub fn begin_load(&self, namespace: &str, choice: Choice) -> Vec<Watch> {
        let mut contents = self.0.lock();
        // This forgets the names of the workloads that have been deleted.
        let mut served = contents.names_in(namespace);
        served.retain(|name| contents.limits.serves(namespace, name));
        contents.limits.clock += 1;
        let now = contents.limits.clock;
        let full = contents.limits.make_full(namespace, served);
        full.widened_at = now;
        full.load = Some(Load {
            choice,
            delivered: HashSet::new(),
        });
        contents.drop_unserved(namespace);
        let stores = contents.stores.covering(namespace).iter();
        let available =
            stores.filter(|(_, store)| store.unavailable.is_none() && store.followed.is_none());
        available
            .map(|(watch, _)| *watch)
            .filter(|it| !it.kind().is_cluster_wide())
            .collect()
    }

    /// Stores a listed object, if it belongs to the load. Returns the workloads that had to be
    /// dropped, which happens only if they have grown since they were chosen.
    pub fn load(&self, watch: Watch, entry: Entry) -> Vec<Arc<WorkloadKey>> {
        let mut contents = self.0.lock();
        let (limits, id) = (&contents.limits, entry.object.id().clone());
        let load = limits
            .full
            .get(&id.namespace)
            .and_then(|it| it.load.as_ref());
        let is_news = load.is_some_and(|it| !it.delivered.contains(&(watch, id.name.clone())));
        let is_loading =
            |it: &WorkloadKey| limits.admits(it) && !limits.serves(&it.namespace, &it.name);
        if !is_news || !entry.workload.as_ref().is_some_and(is_loading) {
            return vec![];
        }
        let store = contents.stores.covering_mut(&id.namespace).get_mut(&watch);
        if let Some(store) = store.filter(|store| store.unavailable.is_none())
            && store.remove(&id.namespace, &id.name, &id.version).is_ok()
        {
            let cost = super::cost::of(&entry.object);
            store.insert(entry, cost);
        }
        contents.enforce_ceiling(&id.namespace)
    }

    /// Serves the workloads of the load, and returns them. It is `None` if the load has been cut short.
    pub fn end_load(&self, namespace: &str) -> Option<Vec<Arc<WorkloadKey>>> {
        let mut contents = self.0.lock();
        let present = contents.names_in(namespace);
        let stores = contents.stores.covering(namespace).values();
        let mut loaded: HashSet<_> = stores
            .flat_map(|store| store.workloads())
            .cloned()
            .collect();
        let full = contents.limits.full.get_mut(namespace)?;
        let load = full.load.take()?;
        loaded.retain(|it| it.namespace == namespace && !full.served.contains(&it.name));
        let loaded = loaded.into_iter().collect();
        full.served = present;
        if load.choice == Choice::All {
            contents.limits.full.remove(namespace);
        }
        Some(loaded)
    }

    /// For a load whose list has failed.
    pub fn abandon_load(&self, namespace: &str) {
        self.0.lock().abandon_load(namespace);
    }
}
