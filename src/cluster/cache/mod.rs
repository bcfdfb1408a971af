//! What the watches have seen, and the replies that are ahead of them.

pub(super) mod cost;
mod feed;
mod intake;
mod limit;
#[cfg(test)]
mod limit_tests;
mod namespace_rules;
mod pods;
mod store;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

pub use feed::Feed;
use feed::{Stores, refusal};
use limit::Limits;
pub use limit::{Choice, Signals};
use parking_lot::Mutex;
use store::Store;
use tokio::time::Instant;

use crate::observed::{
    Kind, Object, ObjectName, Observed, Pod, PodPhase, Role, Version, WorkloadKey,
};
use crate::wire::Watch;
use crate::wire::raw::Metadata;
use crate::wire::view::Entry;

#[derive(Default)]
pub struct Cache(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    stores: Stores,
    /// See [`Observed::departed`].
    departed: HashMap<Arc<WorkloadKey>, Arc<Pod>>,
    limits: Limits,
    /// See [`Cache::may_have_unseen_deployments`].
    labels_changed: Arc<tokio::sync::Notify>,
}

/// All of a workload's objects, and those that they refer to.
pub(super) struct Snapshot {
    pub seen: Observed,
    /// What they refer to, and a full namespace may have left out of the cache.
    pub left_out: Vec<ObjectName>,
}

/// One event of a watch.
pub(super) struct Update {
    pub namespace: String,
    pub name: String,
    pub version: Version,
    /// `None` if the object no longer belongs in this watch's store.
    pub entry: Option<Entry>,
    pub deleted: bool,
}

impl Cache {
    /// Notes that a watch has been started, and that its first list is still to come.
    pub fn expect(&self, feed: &Feed) {
        self.0.lock().stores.of(feed);
    }

    pub fn has_started(&self, watch: Watch) -> bool {
        self.0
            .lock()
            .stores
            .all()
            .any(|(started, _)| *started == watch)
    }

    /// Drops the objects of a watch that has been stopped.
    pub(super) fn stop(&self, feed: &Feed) {
        self.0.lock().stores.remove(feed);
    }

    /// Applies a watch event, and returns the workloads that it concerns.
    pub(super) fn update(&self, feed: &Feed, update: Update) -> Vec<Arc<WorkloadKey>> {
        let Update {
            namespace,
            name,
            version,
            entry,
            deleted,
        } = update;
        let cost = entry.as_ref().map_or(0, |entry| cost::of(&entry.object));
        let mut contents = self.0.lock();
        let wanted_in = entry
            .as_ref()
            .and_then(|entry| entry.workload.as_ref())
            .filter(|_| !deleted);
        let is_admitted = wanted_in.is_some_and(|workload| contents.admit(workload, cost));
        let store = contents.stores.of(feed);
        store.watch_version = version.clone();
        let Ok(left) = store.remove(&namespace, &name, &version) else {
            return vec![];
        };
        // A workload that is held back may fit once one of its own objects has been deleted.
        let needs_review = !is_admitted && (deleted || wanted_in.is_some() || left.is_some());
        let mut joined = None;
        match (entry, &left) {
            (Some(entry), _) if is_admitted => joined = store.insert(entry, cost),
            (Some(entry), Some(workload)) if deleted => {
                contents.remember_if_departed(workload, entry.object);
            }
            _ => {}
        }
        contents
            .limits
            .delivered(feed.watch, &namespace, &name, needs_review);
        let mut concerned: Vec<_> = left.into_iter().chain(joined).collect();
        concerned.dedup();
        concerned.extend(contents.enforce_ceiling(&namespace));
        let changed = ObjectName {
            kind: feed.watch.kind(),
            namespace,
            name,
        };
        concerned.extend(contents.bound_by(&changed));
        concerned.extend(contents.referrers_of(&changed));

        concerned
    }

    /// Notes that the daemon has to do without a feed, which counts as a sign of life. Returns
    /// whether that is news.
    pub(super) fn set_unavailable(&self, feed: &Feed, why: &str) -> bool {
        let mut empty = Store::default();
        empty.heard_at = Some(Instant::now());
        empty.unavailable = Some(why.into());
        let old = std::mem::replace(self.0.lock().stores.of(feed), empty);
        old.unavailable.as_deref() != Some(why)
    }

    /// The listed namespaces that the daemon cannot serve, and why.
    pub(super) fn refused_namespaces(&self) -> BTreeMap<String, String> {
        let contents = self.0.lock();
        let groups = contents.stores.groups();
        groups
            .filter_map(|(namespace, group)| Some((namespace?.clone(), refusal(group)?.to_owned())))
            .collect()
    }

    /// Stores the object in a reply, so that the next pass sees this process's own write.
    pub(super) fn learn(&self, entry: Entry) {
        let cost = cost::of(&entry.object);
        let mut contents = self.0.lock();
        if let Some(workload) = &entry.workload
            && !contents.admit(workload, cost)
        {
            return;
        }
        // Without a watch, nothing would ever update or remove it.
        let stores = contents.stores.covering_mut(&entry.object.id().namespace);
        let Some(store) = stores.get_mut(&Watch::of(&entry.object)) else {
            return;
        };
        // If the watch is past this version, it has delivered the object, or even its deletion.
        let id = entry.object.id();
        if id.version > store.watch_version
            && store.followed.is_none()
            && store.remove(&id.namespace, &id.name, &id.version).is_ok()
        {
            store.insert(entry, cost);
        }
    }

    /// The object that an event tells of, if a reply has already put that version into the cache.
    pub(super) fn already_learned(&self, feed: &Feed, event: &Metadata) -> Option<Entry> {
        let mut contents = self.0.lock();
        let store = contents.stores.of(feed);
        let (workload, object) = store.get(&event.namespace, &event.name)?;
        (object.id().version.0 == event.resource_version).then(|| Entry {
            workload: Some(workload.clone()),
            object: object.clone(),
        })
    }

    /// What the cache has of a workload, for a report. It is empty if the workload is not served.
    pub fn observe(&self, workload: &WorkloadKey) -> Observed {
        let snapshot = self.snapshot(workload);
        snapshot.map(|snapshot| snapshot.seen).unwrap_or_default()
    }

    /// `None` if the workload is not served. A plan that saw only some of its objects would take the
    /// others for deleted.
    pub(super) fn snapshot(&self, workload: &WorkloadKey) -> Option<Snapshot> {
        let mut contents = self.0.lock();
        let mut seen = Observed::default();
        let stores = contents.stores.covering(&workload.namespace);
        if refusal(stores).is_some() || !contents.limits.serves(&workload.namespace, &workload.name)
        {
            return None;
        }
        let mut references = HashSet::new();
        for object in stores.values().flat_map(|store| store.objects_of(workload)) {
            references.extend(object.inputs());
            match object {
                Object::Stream(stream) => seen.stream = Some(stream.clone()),
                // A policy that merely has the config's name is not the config's.
                Object::Policy(_) => {}
                _ => seen.insert(object.clone()),
            }
        }
        let (cached, left_out): (Vec<_>, _) = references
            .into_iter()
            .partition(|it| contents.limits.serves(&it.namespace, &it.name));
        for object in cached.iter().filter_map(|name| contents.get(name)) {
            seen.insert(object.clone());
        }
        for (watch, store) in stores {
            let why = store.unavailable.clone();
            seen.unavailable.extend(why.map(|why| (watch.kind(), why)));
        }
        contents.add_namespace_rules(&workload.namespace, &mut seen);
        seen.departed = contents.departed_deployer(workload);
        Some(Snapshot { seen, left_out })
    }

    /// The workloads that refer to an object, such as the configs whose triggers follow a stream.
    pub fn referrers_of(&self, name: &ObjectName) -> Vec<Arc<WorkloadKey>> {
        self.0.lock().referrers_of(name)
    }

    /// Every key that has a workload, a revision, a stream or a trigger annotation.
    pub fn workloads(&self) -> HashSet<Arc<WorkloadKey>> {
        self.0.lock().workloads()
    }

    pub fn heard_from(&self, feed: &Feed) {
        self.0.lock().stores.of(feed).heard_at = Some(Instant::now());
    }

    pub fn failed(&self, feed: &Feed) {
        self.0.lock().stores.of(feed).failed_at = Some(Instant::now());
    }

    /// How long ago a request for the watch last failed, if one has since its last list.
    pub fn since_failure(&self, feed: &Feed) -> Option<Duration> {
        let contents = self.0.lock();
        let stores = contents
            .stores
            .covering(feed.namespace.as_deref().unwrap_or_default());
        Some(stores.get(&feed.watch)?.failed_at?.elapsed())
    }

    /// For each watch that has been started, how long ago it last showed that it works. That is
    /// `None` before its first list.
    pub fn silences(&self) -> BTreeMap<Feed, Option<Duration>> {
        let contents = self.0.lock();
        let mut silences = BTreeMap::new();
        for (namespace, group) in contents.stores.groups() {
            for (&watch, store) in group {
                let namespace = namespace.cloned();
                let silence = store.heard_at.map(|at| at.elapsed());
                silences.insert(Feed { watch, namespace }, silence);
            }
        }
        silences
    }
}

impl Contents {
    fn workloads(&self) -> HashSet<Arc<WorkloadKey>> {
        let stores = self.stores.all();
        stores
            .filter(|(watch, _)| {
                matches!(
                    watch.kind(),
                    Kind::Config
                        | Kind::Revision
                        | Kind::Deployment
                        | Kind::ReplicaSet
                        | Kind::Run
                        | Kind::Stream
                        | Kind::Follower(_)
                )
            })
            .flat_map(|(_, store)| store.workloads().cloned())
            .collect()
    }

    fn get(&self, name: &ObjectName) -> Option<&Object> {
        let mut stores = self
            .stores
            .covering(&name.namespace)
            .iter()
            .filter(|(watch, _)| watch.kind() == name.kind);
        let (_, object) = stores.find_map(|(_, store)| store.get(&name.namespace, &name.name))?;
        Some(object)
    }

    fn referrers_of(&self, name: &ObjectName) -> Vec<Arc<WorkloadKey>> {
        let as_peer = name.kind.as_peer().map(|kind| ObjectName {
            kind,
            ..name.clone()
        });
        let in_any_store = |name| {
            self.stores
                .all()
                .flat_map(move |(_, it)| it.referrers_of(name))
        };
        let names = [name].into_iter().chain(&as_peer);
        names.flat_map(in_any_store).cloned().collect()
    }

    /// A deployer pod can succeed and be deleted before the state machine has looked at it.
    fn remember_if_departed(&mut self, workload: &Arc<WorkloadKey>, deleted: Object) {
        if let Object::Pod(pod) = deleted
            && pod.role == Role::Deployer
            && pod.own_phase() == PodPhase::Succeeded
            // The clean-up of an old rollout's pod must not displace the current rollout's.
            && self.is_in_progress(workload, &pod)
        {
            self.departed.insert(workload.clone(), pod);
        }
    }

    /// The pod is forgotten once its rollout has ended.
    fn departed_deployer(&mut self, workload: &WorkloadKey) -> Option<Arc<Pod>> {
        let pod = self.departed.get(workload)?;
        if self.is_in_progress(workload, pod) {
            return Some(pod.clone());
        }
        self.departed.remove(workload);
        None
    }

    /// Whether the rollout that a deployer pod belongs to has not ended.
    fn is_in_progress(&self, workload: &WorkloadKey, deployer: &Pod) -> bool {
        let stores = self.stores.covering(&workload.namespace);
        let Some(revisions) = stores.get(&Watch::Revisions) else {
            return false;
        };
        revisions
            .objects_of(workload)
            .iter()
            .any(|object| match object {
                Object::Revision(revision) => {
                    deployer.owner.is(revision) && revision.phase.is_in_progress()
                }
                _ => false,
            })
    }
}
