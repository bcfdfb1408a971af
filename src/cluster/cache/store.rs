//! The cached objects of one watch, grouped by workload and indexed by what they refer to.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::time::Instant;

use super::pods::Followed;
use crate::observed::{Identity, Object, ObjectName, Version, WorkloadKey};
use crate::wire::view::Entry;

#[derive(Default)]
pub struct Store {
    objects: HashMap<Arc<WorkloadKey>, Vec<Object>>,
    /// Each object's workload, by namespace and name. An event cannot tell which workload an object
    /// was in before, since a pod's labels can change.
    places: HashMap<(String, String), Place>,
    /// The sum of the objects' costs, for each namespace that has any.
    bytes: HashMap<String, usize>,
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
    /// Present if the store has the objects of only these workloads. See [`super::pods`].
    pub followed: Option<Followed>,
}

struct Place {
    workload: Arc<WorkloadKey>,
    /// See [`super::cost`].
    cost: usize,
}

/// The store already has a later version of the object.
pub struct Stale;

impl Store {
    pub fn objects_of(&self, workload: &WorkloadKey) -> &[Object] {
        self.objects.get(workload).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<(&WorkloadKey, &Object)> {
        let Place { workload, .. } = self.places.get(&(namespace.to_owned(), name.to_owned()))?;
        let mut objects = self.objects_of(workload).iter();
        Some((workload, objects.find(|object| object.id().name == name)?))
    }

    pub fn workloads(&self) -> impl Iterator<Item = &Arc<WorkloadKey>> {
        self.objects.keys()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().flatten()
    }

    pub fn bytes_of(&self, namespace: &str) -> usize {
        self.bytes.get(namespace).copied().unwrap_or_default()
    }

    pub fn referrers_of(&self, name: &ObjectName) -> impl Iterator<Item = &Arc<WorkloadKey>> {
        self.referrers.get(name).into_iter().flatten()
    }

    /// Adds an object that is not here yet, and returns its workload. An object that belongs to
    /// no workload is not kept.
    pub fn insert(&mut self, entry: Entry, cost: usize) -> Option<Arc<WorkloadKey>> {
        let workload = entry.workload?;
        // All of a workload's objects share one copy of its key.
        let workload = match self.objects.get_key_value(&workload) {
            Some((shared, _)) => shared.clone(),
            None => Arc::new(workload),
        };
        let id = entry.object.id();
        let place = Place {
            workload: workload.clone(),
            cost,
        };
        self.places
            .insert((id.namespace.clone(), id.name.clone()), place);
        *self.bytes.entry(id.namespace.clone()).or_default() += cost;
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
        let Some(workload) = self.places.get(&key).map(|place| place.workload.clone()) else {
            return Ok(None);
        };
        let objects = self.objects.entry(workload.clone()).or_default();
        let position = objects.iter().position(|object| object.id().name == name);
        if position.is_some_and(|position| objects[position].id().version > *version) {
            return Err(Stale);
        }
        let removed = position.map(|position| objects.remove(position));
        if objects.is_empty() {
            self.objects.remove(&workload);
        }
        if let Some(object) = removed {
            self.unindex(&workload, &object);
        }
        Ok(Some(workload))
    }

    /// Removes every object of the workloads that `is_removed` picks, and returns those workloads.
    pub fn remove_workloads(
        &mut self,
        is_removed: impl Fn(&WorkloadKey) -> bool,
    ) -> Vec<Arc<WorkloadKey>> {
        if let Some(followed) = &mut self.followed {
            followed.retain(|workload, _| !is_removed(workload));
        }
        let removed = Vec::from_iter(self.objects.extract_if(|workload, _| is_removed(workload)));
        for (workload, objects) in &removed {
            for object in objects {
                self.unindex(workload, object);
            }
        }
        removed.into_iter().map(|(workload, _)| workload).collect()
    }

    fn unindex(&mut self, workload: &WorkloadKey, object: &Object) {
        let Identity {
            namespace, name, ..
        } = object.id();
        let place = self.places.remove(&(namespace.clone(), name.clone()));
        if let (Some(place), Some(bytes)) = (place, self.bytes.get_mut(namespace)) {
            *bytes -= place.cost;
            if *bytes == 0 {
                self.bytes.remove(namespace);
            }
        }
        for reference in object.references() {
            self.remove_referrer(&reference, workload);
        }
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
