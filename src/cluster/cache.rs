//! What the watches have seen, grouped by config.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Watch;
use crate::plan::{Observed, Pod, PodPhase, Role, Version, WorkloadKey};
use crate::wire::view::{Entry, Object};

#[derive(Default)]
pub struct Cache(Mutex<Stores>);

#[derive(Default)]
struct Stores {
    watches: HashMap<Watch, Store>,
    departed: HashMap<Arc<WorkloadKey>, Arc<Pod>>,
}

#[derive(Default)]
struct Store {
    members: HashMap<Arc<WorkloadKey>, Vec<Object>>,
    /// By namespace and name. A pod can be relabelled into another workload.
    homes: HashMap<(String, String), Arc<WorkloadKey>>,
    /// Who reads each stream.
    readers: HashMap<WorkloadKey, HashSet<Arc<WorkloadKey>>>,
    /// The newest version that the watch has delivered.
    watch_version: Version,
    heard_at: Option<Instant>,
}

impl Store {
    /// Takes the object out, unless a later version than `version` is already here.
    fn take(
        &mut self,
        key: &(String, String),
        version: &Version,
    ) -> Result<Option<Arc<WorkloadKey>>, Stale> {
        let Some(workload) = self.homes.get(key).cloned() else {
            return Ok(None);
        };
        if let Some(members) = self.members.get_mut(&workload) {
            if members
                .iter()
                .any(|member| member.id().name == key.1 && member.id().version > *version)
            {
                return Err(Stale);
            }
            for source in members
                .extract_if(.., |member| member.id().name == key.1)
                .flat_map(|member| member.sources())
            {
                let source = WorkloadKey::from(source);
                if self
                    .readers
                    .get_mut(&source)
                    .is_some_and(|readers| readers.remove(&workload) && readers.is_empty())
                {
                    self.readers.remove(&source);
                }
            }
            if members.is_empty() {
                self.members.remove(&workload);
            }
        }
        Ok(self.homes.remove(key))
    }

    fn insert(&mut self, entry: Entry) -> Option<Arc<WorkloadKey>> {
        let workload = entry.workload?;
        let workload = self
            .members
            .get_key_value(&workload)
            .map_or_else(|| Arc::new(workload.clone()), |(known, _)| known.clone());
        let id = entry.object.id();
        self.homes
            .insert((id.namespace.clone(), id.name.clone()), workload.clone());
        for source in entry.object.sources() {
            self.readers
                .entry(source.into())
                .or_default()
                .insert(workload.clone());
        }
        self.members
            .entry(workload.clone())
            .or_default()
            .push(entry.object);
        Some(workload)
    }
}

struct Stale;

/// One event of a watch.
pub(super) struct Update {
    pub namespace: String,
    pub name: String,
    pub version: Version,
    /// `None` if the object does not belong in the watch.
    pub entry: Option<Entry>,
    pub deleted: bool,
}

impl Cache {
    /// Applies a watch event, and returns the workloads that it touches.
    pub(super) fn update(&self, watch: Watch, update: Update) -> Vec<Arc<WorkloadKey>> {
        let Stores { watches, departed } = &mut *self.0.lock();
        let store = watches.entry(watch).or_default();
        store.watch_version = update.version.clone();
        let Ok(left) = store.take(&(update.namespace, update.name), &update.version) else {
            return vec![];
        };
        let joined = match (update.entry, &left) {
            (Some(entry), _) if !update.deleted => store.insert(entry),
            (
                Some(Entry {
                    object: Object::Pod(pod),
                    ..
                }),
                Some(workload),
            ) if pod.role == Role::Deployer && pod.own_phase() == PodPhase::Succeeded => {
                // An old rollout's pod, tidied away, must not displace the running one's.
                let revisions = watches
                    .get(&Watch::Revisions)
                    .and_then(|store| store.members.get(workload));
                let is_awaited = |object: &Object| matches!(object, Object::Revision(it) if pod.owner.is(it) && it.phase.is_in_progress());
                if revisions.is_some_and(|revisions| revisions.iter().any(is_awaited)) {
                    departed.insert(workload.clone(), pod);
                }
                None
            }
            _ => None,
        };
        let mut touched: Vec<_> = left.into_iter().chain(joined).collect();
        touched.dedup();
        touched
    }

    /// Swaps in a whole list, and returns every workload that was or is in it.
    pub(super) fn replace(
        &self,
        watch: Watch,
        entries: Vec<Entry>,
        version: Version,
    ) -> HashSet<Arc<WorkloadKey>> {
        let mut store = Store {
            watch_version: version,
            heard_at: Some(Instant::now()),
            ..Store::default()
        };
        let mut touched: HashSet<_> = entries
            .into_iter()
            .filter_map(|entry| store.insert(entry))
            .collect();
        touched.extend(
            self.0
                .lock()
                .watches
                .insert(watch, store)
                .into_iter()
                .flat_map(|old| old.members.into_keys()),
        );
        touched
    }

    /// Takes in a reply that is ahead of the watch, so that the next decision sees our own write.
    pub(super) fn learn(&self, entry: Entry) {
        let id = entry.object.id().clone();
        if let Some(store) = self.0.lock().watches.get_mut(&Watch::of(&entry.object))
            && id.version > store.watch_version
            && store.take(&(id.namespace, id.name), &id.version).is_ok()
        {
            store.insert(entry);
        }
    }

    pub fn observe(&self, workload: &WorkloadKey) -> Observed {
        let Stores { watches, departed } = &mut *self.0.lock();
        let mut seen = Observed::default();
        let members = || {
            watches
                .values()
                .filter_map(|store| store.members.get(workload))
                .flatten()
        };
        for object in members() {
            match object {
                Object::Stream(stream) => seen.stream = Some(stream.clone()),
                _ => object.clone().join(&mut seen),
            }
        }
        let sources: HashSet<_> = members()
            .flat_map(Object::sources)
            .map(WorkloadKey::from)
            .collect();
        let streams = sources
            .iter()
            .filter_map(|source| watches.get(&Watch::Streams)?.members.get(source))
            .flatten();
        streams.for_each(|stream| stream.clone().join(&mut seen));
        let is_awaited = |pod: &&Arc<Pod>| {
            seen.revisions
                .iter()
                .any(|it| pod.owner.is(it) && it.phase.is_in_progress())
        };
        match departed.get(workload).filter(is_awaited).cloned() {
            Some(pod) => seen.departed = Some(pod),
            None => drop(departed.remove(workload)),
        }
        seen
    }

    /// The workloads whose triggers or tags read this stream.
    pub fn readers_of(&self, stream: &WorkloadKey) -> Vec<Arc<WorkloadKey>> {
        self.0
            .lock()
            .watches
            .values()
            .filter_map(|store| store.readers.get(stream))
            .flatten()
            .cloned()
            .collect()
    }

    /// Every workload with a config, a revision or a stream.
    pub fn workloads(&self) -> HashSet<Arc<WorkloadKey>> {
        let stores = self.0.lock();
        let stores = [Watch::Configs, Watch::Revisions, Watch::Streams]
            .map(|watch| stores.watches.get(&watch));
        stores
            .into_iter()
            .flatten()
            .flat_map(|store| store.members.keys().cloned())
            .collect()
    }

    pub fn heard_from(&self, watch: Watch) {
        self.0.lock().watches.entry(watch).or_default().heard_at = Some(Instant::now());
    }

    /// How long ago the watch last showed that it works. `None` before its first list.
    pub fn silence(&self, watch: Watch) -> Option<Duration> {
        Some(self.0.lock().watches.get(&watch)?.heard_at?.elapsed())
    }
}

#[cfg(test)]
mod tests;
