//! A set of objects: the API server's, or a cache's copy of it.

use std::hash::Hasher;
use std::sync::{Arc, OnceLock};

use super::stored::Stored;
use crate::observed::{
    Config, Counts, Deployment, Identity, Object, Observed, OwnerRevision, Pod, ReplicaSet,
    Revision, Version,
};
use crate::testing::api_server::key;
use crate::testing::fixtures::DEPLOYMENT;
use crate::wire::Watch;

/// One version of an object.
pub struct Entry {
    pub object: Object,
    pub watch: Watch,
    pub stored: Arc<Stored>,
}

impl Entry {
    pub fn new(stored: Arc<Stored>, version: Version) -> Arc<Entry> {
        let mut object = stored.view.clone();
        match &mut object {
            Object::Config(config) => Arc::make_mut(config).id.version = version,
            Object::Revision(revision) => Arc::make_mut(revision).id.version = version,
            Object::Deployment(deployment) => Arc::make_mut(deployment).id.version = version,
            Object::ReplicaSet(set) => Arc::make_mut(set).id.version = version,
            Object::Autoscaler(autoscaler) => Arc::make_mut(autoscaler).id.version = version,
            Object::Pod(pod) => Arc::make_mut(pod).id.version = version,
            Object::Job(job) => Arc::make_mut(job).id.version = version,
            Object::Stream(stream) => Arc::make_mut(stream).id.version = version,
            Object::Policy(policy) | Object::ClusterPolicy(policy) => {
                Arc::make_mut(policy).id.version = version
            }
            Object::Namespace(namespace) => Arc::make_mut(namespace).id.version = version,
            Object::Freeze(freeze) => Arc::make_mut(freeze).id.version = version,
            Object::Companion(companion) => Arc::make_mut(companion).id.version = version,
            Object::Service(service) => Arc::make_mut(service).id.version = version,
            Object::Endpoints(endpoints) => Arc::make_mut(endpoints).id.version = version,
            Object::Route(route) | Object::OtherRoute(route) => {
                Arc::make_mut(route).id.version = version
            }
            Object::TlsPolicy(policy) => Arc::make_mut(policy).id.version = version,
            Object::Tracked(object) => Arc::make_mut(object).id.version = version,
            Object::Follower(follower) => Arc::make_mut(follower).id.version = version,
            Object::Peer(peer) => Arc::make_mut(peer).id.version = version,
            Object::Copy(copy) => Arc::make_mut(copy).id.version = version,
        }
        Arc::new(Entry {
            watch: Watch::of(&object),
            object,
            stored,
        })
    }

    pub fn name(&self) -> &str {
        &self.stored.key
    }
}

/// In the order of their names. The second field remembers [`Objects::with_sets`].
#[derive(Clone, Default)]
pub struct Objects(pub Vec<Arc<Entry>>, OnceLock<Option<Arc<Observed>>>);

impl Objects {
    pub fn retain(&mut self, keep: impl Fn(&Arc<Entry>) -> bool) {
        self.0.retain(keep);
        self.1.take();
    }

    /// Present for a Deployment. Each run has the size, the counts and the pods that its ReplicaSet
    /// really has, so that the promises are judged by those.
    fn with_sets(&self) -> Option<&Observed> {
        let join = || {
            self.deployment()?;
            let mut seen = self.observed();
            let runs = seen.revisions.clone();
            let holder = |hash: &str| runs.iter().rfind(|it| it.pod_label() == hash);
            for run in &mut seen.revisions {
                let is_own = |set: &&Arc<ReplicaSet>| {
                    holder(&set.hash).is_some_and(|it| it.number == run.number)
                };
                let (set, run) = (seen.sets.iter().find(is_own), Arc::make_mut(run));
                run.replicas = set.map_or(0, |it| it.replicas);
                run.counts = set.map_or(Counts::default(), |it| it.counts);
            }
            for pod in &mut seen.pods {
                let owns = |set: &&Arc<ReplicaSet>| {
                    pod.owner == OwnerRevision::ReplicaSet(set.id.uid.clone())
                };
                if let Some(run) = seen
                    .sets
                    .iter()
                    .find(owns)
                    .and_then(|set| holder(&set.hash))
                {
                    let (name, uid) = (run.id.name.clone(), run.id.uid.clone());
                    Arc::make_mut(pod).owner = OwnerRevision::Revision { name, uid };
                }
            }
            Some(Arc::new(seen))
        };
        self.1.get_or_init(join).as_deref()
    }

    /// As [`Objects::observed`], for those who judge.
    pub fn judged(&self) -> Observed {
        self.with_sets()
            .map_or_else(|| self.observed(), Observed::clone)
    }

    pub fn deployment(&self) -> Option<&Arc<Deployment>> {
        match &self.get(DEPLOYMENT)?.object {
            Object::Deployment(deployment) => Some(deployment),
            _ => None,
        }
    }

    pub fn sets(&self) -> impl Iterator<Item = &Arc<ReplicaSet>> {
        self.with_sets().into_iter().flat_map(|it| &it.sets)
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Entry>> {
        self.0.iter().find(|entry| entry.name() == name)
    }

    /// `None` if the object has another version here, or is absent.
    pub fn version_of(&self, id: &Identity) -> Option<&Arc<Entry>> {
        self.get(&key(id.kind, &id.name))
            .filter(|entry| entry.object.id().version == id.version)
    }

    pub fn put(&mut self, entry: Arc<Entry>) {
        self.1.take();
        match self
            .0
            .binary_search_by(|other| other.name().cmp(entry.name()))
        {
            Ok(position) => self.0[position] = entry,
            Err(position) => self.0.insert(position, entry),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.retain(|entry| entry.name() != name);
    }

    pub fn only(&self, watch: Watch) -> Objects {
        let entries = self.0.iter().filter(|entry| entry.watch == watch);
        Objects(entries.cloned().collect(), OnceLock::new())
    }

    /// Replaces the objects of one watch with those in `source`.
    pub fn relist(&mut self, watch: Watch, source: &Objects) {
        self.retain(|entry| entry.watch != watch);
        for entry in source.only(watch).0 {
            self.put(entry);
        }
    }

    pub fn config(&self) -> &Arc<Config> {
        let Some(Object::Config(config)) = self.get("web").map(|entry| &entry.object) else {
            panic!("there is no config")
        };
        config
    }

    pub fn revisions(&self) -> impl DoubleEndedIterator<Item = &Arc<Revision>> {
        let joined = self.with_sets();
        let stored = self.0.iter().filter_map(move |entry| match &entry.object {
            Object::Revision(revision) if joined.is_none() => Some(revision),
            _ => None,
        });
        stored.chain(joined.into_iter().flat_map(|it| &it.revisions))
    }

    pub fn revision(&self, name: &str) -> &Arc<Revision> {
        self.revisions()
            .find(|revision| revision.id.name == name)
            .expect("no revision is ever pruned")
    }

    pub fn owner_of(&self, pod: &Pod) -> &Arc<Revision> {
        let OwnerRevision::Revision { name, .. } = &pod.owner else {
            unreachable!("every pod belongs to a revision")
        };
        self.revision(name)
    }

    pub fn latest(&self) -> &Arc<Revision> {
        self.revisions()
            .next_back()
            .expect("every scenario starts with a revision")
    }

    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        let joined = self.with_sets();
        let stored = self.0.iter().filter_map(move |entry| match &entry.object {
            Object::Pod(pod) if joined.is_none() => Some(pod),
            _ => None,
        });
        stored.chain(joined.into_iter().flat_map(|it| &it.pods))
    }

    pub fn pod(&self, name: &str) -> Option<&Arc<Pod>> {
        self.pods().find(|pod| pod.id.name == name)
    }

    pub fn observed(&self) -> Observed {
        let mut seen = Observed::default();
        for entry in &self.0 {
            seen.insert(entry.object.clone());
        }
        seen
    }

    pub fn hash_contents(&self, hasher: &mut impl Hasher) {
        hasher.write_usize(self.0.len());
        for entry in &self.0 {
            hasher.write_u64(entry.stored.digest);
        }
    }

    /// Also hashes whether each version is still the server's, as that decides a write's fate.
    pub fn hash_as_copy(&self, server: &Objects, hasher: &mut impl Hasher) {
        self.hash_contents(hasher);
        for entry in &self.0 {
            let is_current = server.0.iter().any(|current| Arc::ptr_eq(current, entry));
            hasher.write_u8(is_current.into());
        }
    }
}
