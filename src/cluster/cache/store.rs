//! The cached objects of one watch, grouped by workload and indexed by what they refer to.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::time::Instant;

use crate::plan::{Object, ObjectName, Version, WorkloadKey};
use crate::wire::view::Entry;

#[derive(Default)]
pub struct Store {
    objects: HashMap<Arc<WorkloadKey>, Vec<Object>>,
    /// Each object's workload, by namespace and name. An event cannot tell which workload an object
    /// was in before, since a pod's labels can change.
    workloads: HashMap<(String, String), Arc<WorkloadKey>>,
    /// For each object that one in this store refers to, the workloads that refer to it.
    referrers: HashMap<ObjectName, HashSet<Arc<WorkloadKey>>>,
    /// The newest version that the watch has delivered.
    pub watch_version: Version,
    /// When the watch last showed that it works. It is `None` before the first list.
    pub heard_at: Option<Instant>,
    /// When a request for the watch last failed.
    pub failed_at: Option<Instant>,
    /// Why the watch cannot be listed, for as long as the daemon does without it.
    pub unavailable: Option<Arc<str>>,
}

/// The store already has a later version of the object.
pub struct Stale;

impl Store {
    pub fn objects_of(&self, workload: &WorkloadKey) -> &[Object] {
        self.objects.get(workload).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<(&WorkloadKey, &Object)> {
        let workload = self
            .workloads
            .get(&(namespace.to_owned(), name.to_owned()))?;
        let mut objects = self.objects_of(workload).iter();
        Some((workload, objects.find(|object| object.id().name == name)?))
    }

    pub fn workloads(&self) -> impl Iterator<Item = &Arc<WorkloadKey>> {
        self.objects.keys()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().flatten()
    }

    pub fn referrers_of(&self, name: &ObjectName) -> impl Iterator<Item = &Arc<WorkloadKey>> {
        self.referrers.get(name).into_iter().flatten()
    }

    /// Adds an object that is not here yet, and returns its workload. An object that belongs to
    /// no workload is not kept.
    pub fn insert(&mut self, entry: Entry) -> Option<Arc<WorkloadKey>> {
        let workload = entry.workload?;
        // All of a workload's objects share one copy of its key.
        let workload = match self.objects.get_key_value(&workload) {
            Some((shared, _)) => shared.clone(),
            None => Arc::new(workload),
        };
        let id = entry.object.id();
        self.workloads
            .insert((id.namespace.clone(), id.name.clone()), workload.clone());
        for reference in entry.object.references() {
            self.referrers
                .entry(reference)
                .or_default()
                .insert(workload.clone());
        }
        // Most workloads have one or two objects of a kind, and a Vec would make room for four.
        self.objects
            .entry(workload.clone())
            .or_insert_with(|| Vec::with_capacity(1))
            .push(entry.object);
        Some(workload)
    }

    /// Removes an object as of `version`, and returns the workload that it was in.
    pub fn remove(
        &mut self,
        namespace: &str,
        name: &str,
        version: &Version,
    ) -> Result<Option<Arc<WorkloadKey>>, Stale> {
        let key = (namespace.to_owned(), name.to_owned());
        let Some(workload) = self.workloads.get(&key).cloned() else {
            return Ok(None);
        };
        let objects = self.objects.entry(workload.clone()).or_default();
        let mut references = vec![];
        if let Some(position) = objects.iter().position(|object| object.id().name == name) {
            if objects[position].id().version > *version {
                return Err(Stale);
            }
            references = objects.remove(position).references();
        }
        if objects.is_empty() {
            self.objects.remove(&workload);
        }
        for reference in references {
            self.remove_referrer(&reference, &workload);
        }
        Ok(self.workloads.remove(&key))
    }

    fn remove_referrer(&mut self, reference: &ObjectName, workload: &WorkloadKey) {
        let Some(referrers) = self.referrers.get_mut(reference) else {
            return;
        };
        referrers.remove(workload);
        if referrers.is_empty() {
            self.referrers.remove(reference);
        }
    }
}
