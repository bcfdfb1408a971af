//! A set of objects: the API server's, or someone's copy of it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::api::Attempt;
use crate::cluster::Watch;
use crate::plan::{Config, Counts, Identity, Observed, Pod, Revision};
use crate::wire::view::Object;

/// One version of an object, digested once because every state that holds it is hashed.
pub struct Entry {
    pub object: Object,
    pub watch: Watch,
    digest: u64,
}

impl Entry {
    pub fn new(object: Object) -> Arc<Entry> {
        Arc::new(Entry {
            watch: Watch::of(&object),
            digest: digest(&object),
            object,
        })
    }

    pub fn name(&self) -> &str {
        &self.object.id().name
    }
}

/// In the order of their names.
#[derive(Clone, Default)]
pub struct Objects(pub Vec<Arc<Entry>>);

impl Objects {
    pub fn get(&self, name: &str) -> Option<&Arc<Entry>> {
        self.0.iter().find(|entry| entry.name() == name)
    }

    pub fn put(&mut self, entry: Arc<Entry>) {
        match self
            .0
            .binary_search_by(|other| other.name().cmp(entry.name()))
        {
            Ok(at) => self.0[at] = entry,
            Err(at) => self.0.insert(at, entry),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|entry| entry.name() != name);
    }

    pub fn only(&self, watch: Watch) -> Objects {
        Objects(
            self.0
                .iter()
                .filter(|entry| entry.watch == watch)
                .cloned()
                .collect(),
        )
    }

    /// Takes everything of one watch from `source`.
    pub fn relist(&mut self, watch: Watch, source: &Objects) {
        self.0.retain(|entry| entry.watch != watch);
        source
            .only(watch)
            .0
            .into_iter()
            .for_each(|entry| self.put(entry));
    }

    pub fn holds(&self, id: &Identity) -> bool {
        self.get(&id.name)
            .is_some_and(|entry| entry.object.id().version == id.version)
    }

    pub fn config(&self) -> &Arc<Config> {
        let Object::Config(config) = &self.0[0].object else {
            panic!("the config's name sorts first")
        };
        config
    }

    pub fn revisions(&self) -> impl DoubleEndedIterator<Item = &Arc<Revision>> {
        self.0.iter().filter_map(|entry| {
            if let Object::Revision(it) = &entry.object {
                Some(it)
            } else {
                None
            }
        })
    }

    pub fn revision(&self, name: &str) -> &Arc<Revision> {
        self.revisions()
            .find(|revision| revision.id.name == name)
            .expect("no revision is ever pruned")
    }

    pub fn latest(&self) -> &Arc<Revision> {
        self.revisions()
            .next_back()
            .expect("every scenario starts with a revision")
    }

    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.0.iter().filter_map(|entry| {
            if let Object::Pod(it) = &entry.object {
                Some(it)
            } else {
                None
            }
        })
    }

    pub fn pod(&self, name: &str) -> Option<&Arc<Pod>> {
        self.pods().find(|pod| pod.id.name == name)
    }

    pub fn observed(&self) -> Observed {
        let mut seen = Observed::default();
        self.0
            .iter()
            .for_each(|entry| entry.object.clone().join(&mut seen));
        seen
    }

    pub fn hash_contents(&self, hasher: &mut impl Hasher) {
        hasher.write_usize(self.0.len());
        self.0
            .iter()
            .for_each(|entry| hasher.write_u64(entry.digest));
    }

    /// All that matters of a copy's version is whether it is still the server's.
    pub fn hash_as_copy(&self, server: &Objects, hasher: &mut impl Hasher) {
        self.hash_contents(hasher);
        self.0.iter().for_each(|entry| {
            hasher.write_u8(server.0.iter().any(|live| Arc::ptr_eq(live, entry)).into())
        });
    }
}

/// Leaves out the version, what never varies in the model, and what is stored only to be shown.
fn digest(object: &Object) -> u64 {
    let mut hasher = DefaultHasher::new();
    object.id().name.hash(&mut hasher);
    match object {
        Object::Config(config) => {
            let spec = config
                .spec
                .as_ref()
                .map(|spec| (spec.replicas, spec.paused, spec.template.fingerprint));
            (spec, config.generation, config.status.latest_version).hash(&mut hasher);
        }
        Object::Revision(it) => {
            let Counts {
                current,
                pods,
                ready,
                available,
            } = it.counts;
            (
                it.template,
                it.created,
                it.phase,
                &it.reason,
                it.cancelled,
                it.paused,
                it.desired,
            )
                .hash(&mut hasher);
            (timeless(&it.attempt), &it.progress, it.fence).hash(&mut hasher);
            (it.replicas, current, pods, ready, available).hash(&mut hasher);
        }
        Object::Pod(pod) => {
            let exit = pod.own_exit().map(|exit| (exit.code, &exit.message));
            (
                pod.attempt_id,
                pod.deletion_deadline,
                pod.phase as u8,
                pod.ready,
                exit,
                pod.ending().is_some(),
            )
                .hash(&mut hasher);
        }
        Object::Job(_) | Object::Stream(_) => unreachable!("no scenario has one"),
    }
    hasher.finish()
}

/// The start of a phase watches only metrics.
pub fn timeless(attempt: &Attempt) -> Attempt {
    Attempt {
        phase_since: None,
        ..attempt.clone()
    }
}
