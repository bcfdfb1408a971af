//! Which workload tracks which object, and the digests that are known to be current.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::cluster::cache::cost;
use crate::cluster::{Budget, Share};
use crate::config::tracking;
use crate::observed::{
    Kind, ObjectName, Observed, TrackedObject, Version, WorkloadKey, WorkloadKind,
};

/// The memory for digests. Those that a namespace has no room for are read again at each pass.
const MAX_BYTES: usize = 32 << 20;

pub struct Digests {
    room: Budget,
    contents: Mutex<Contents>,
    /// Notified when a kind comes to be needed.
    pub(super) needed: Notify,
}

impl Default for Digests {
    fn default() -> Digests {
        Digests {
            room: Budget::new(MAX_BYTES),
            contents: Mutex::default(),
            needed: Notify::new(),
        }
    }
}

#[derive(Default)]
struct Contents {
    /// By namespace.
    workloads: HashMap<String, HashMap<WorkloadKey, Vec<Slot>>>,
    with_copies: HashSet<WorkloadKey>,
    /// Why a kind cannot be watched in a namespace, or in the whole cluster.
    unavailable: HashMap<(Kind, Option<String>), Arc<str>>,
    last_ticket: u64,
}

struct Slot {
    kind: Kind,
    name: String,
    /// `None` until it has been read, and again once it has changed.
    object: Option<(Arc<TrackedObject>, Share)>,
    /// It is renewed at each change, so that a read which a change has overtaken is not kept.
    ticket: u64,
}

impl Digests {
    /// Adds the known digests to `seen`. From now on, a change of any object that the workload
    /// tracks concerns it, and no other does.
    pub fn observe(&self, workload: &WorkloadKey, seen: &mut Observed) {
        let references = match workload.kind {
            WorkloadKind::Config => tracking::references(seen),
            WorkloadKind::Deployment => crate::deployment::tracking::references(seen),
        };
        let has_copies = seen.config.is_some() && tracking::may_have_copies(seen);
        let mut contents = self.contents.lock();
        let mut earlier = contents.take(workload);
        let mut slots = Vec::with_capacity(references.len());
        let mut is_new = false;
        for reference in references {
            let (kind, name) = (reference.kind.into(), reference.name);
            let position = earlier
                .iter()
                .position(|it| (it.kind, &it.name) == (kind, &name));
            is_new |= position.is_none();
            let slot = match position {
                Some(position) => earlier.swap_remove(position),
                None => Slot {
                    kind,
                    name,
                    object: None,
                    ticket: contents.new_ticket(),
                },
            };
            seen.tracked
                .extend(slot.object.as_ref().map(|(object, _)| object.clone()));
            slots.push(slot);
        }
        for ((kind, within), why) in &contents.unavailable {
            if covers(within.as_deref(), &workload.namespace) {
                seen.unavailable.push((*kind, why.clone()));
            }
        }
        if !slots.is_empty() {
            let namespace = contents.workloads.entry(workload.namespace.clone());
            namespace.or_default().insert(workload.clone(), slots);
        }
        if has_copies {
            is_new |= contents.with_copies.insert(workload.clone());
        } else {
            contents.with_copies.remove(workload);
        }
        if is_new {
            self.needed.notify_waiters();
        }
    }

    /// To be taken before a read, and given to [`Digests::remember`] after it.
    pub(super) fn ticket(&self, workload: &WorkloadKey, name: &ObjectName) -> Option<u64> {
        Some(
            self.contents
                .lock()
                .slot(workload, name.kind, &name.name)?
                .ticket,
        )
    }

    pub(super) fn remember(
        &self,
        workload: &WorkloadKey,
        ticket: Option<u64>,
        object: Arc<TrackedObject>,
    ) {
        let mut contents = self.contents.lock();
        let slot = contents.slot(workload, object.id.kind, &object.id.name);
        if let Some(slot) = slot.filter(|slot| Some(slot.ticket) == ticket) {
            let room = self.room.take(&workload.namespace, cost::of_view(&object));
            slot.object = room.ok().map(|room| (object, room));
        }
    }

    /// Forgets the digest of an object that has come to `version`. Returns who tracks it.
    pub(super) fn changed(&self, name: &ObjectName, version: &Version) -> Vec<WorkloadKey> {
        let is_outdated = |slot: &Slot| {
            (slot.kind, &slot.name) == (name.kind, &name.name)
                && slot
                    .object
                    .as_ref()
                    .is_none_or(|(it, _)| it.id.version < *version)
        };
        self.contents.lock().forget(&name.namespace, is_outdated)
    }

    /// Forgets every digest of a kind, because its watch has begun anew or has been refused. Returns
    /// who tracks that kind. `within` is the watch's namespace, if it has one.
    pub(super) fn reset(
        &self,
        kind: Kind,
        within: Option<&str>,
        why_unavailable: Option<&str>,
    ) -> Vec<WorkloadKey> {
        let mut contents = self.contents.lock();
        let key = (kind, within.map(str::to_owned));
        let before = match why_unavailable {
            Some(why) => contents.unavailable.insert(key, why.into()),
            None => contents.unavailable.remove(&key),
        };
        if before.is_some() && why_unavailable.is_some() {
            return vec![];
        }
        let covered = contents.workloads.keys().filter(|it| covers(within, it));
        let namespaces: Vec<_> = covered.cloned().collect();
        let of_namespace = |namespace: &String| contents.forget(namespace, |it| it.kind == kind);
        namespaces.iter().flat_map(of_namespace).collect()
    }

    pub(super) fn is_needed(&self, kind: Kind, within: Option<&str>) -> bool {
        let contents = self.contents.lock();
        let mut slots = contents
            .workloads
            .iter()
            .filter(|(namespace, _)| covers(within, namespace))
            .flat_map(|(_, workloads)| workloads.values())
            .flatten();
        match kind {
            Kind::Copy => contents
                .with_copies
                .iter()
                .any(|it| covers(within, &it.namespace)),
            _ => slots.any(|slot| slot.kind == kind),
        }
    }
}

fn covers(within: Option<&str>, namespace: &str) -> bool {
    within.is_none_or(|within| within == namespace)
}

impl Contents {
    fn new_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    fn take(&mut self, workload: &WorkloadKey) -> Vec<Slot> {
        let Some(namespace) = self.workloads.get_mut(&workload.namespace) else {
            return vec![];
        };
        let slots = namespace.remove(workload).unwrap_or_default();
        if namespace.is_empty() {
            self.workloads.remove(&workload.namespace);
        }
        slots
    }

    fn slot(&mut self, workload: &WorkloadKey, kind: Kind, name: &str) -> Option<&mut Slot> {
        let slots = self
            .workloads
            .get_mut(&workload.namespace)?
            .get_mut(workload)?;
        slots
            .iter_mut()
            .find(|slot| slot.kind == kind && slot.name == name)
    }

    fn forget(&mut self, namespace: &str, is_outdated: impl Fn(&Slot) -> bool) -> Vec<WorkloadKey> {
        let ticket = self.new_ticket();
        let mut concerned = vec![];
        for (workload, slots) in self.workloads.get_mut(namespace).into_iter().flatten() {
            for slot in slots.iter_mut().filter(|slot| is_outdated(slot)) {
                (slot.object, slot.ticket) = (None, ticket);
                concerned.push(workload.clone());
            }
        }
        concerned
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::observed::Content;
    use crate::testing::fixtures::World;

    #[test]
    fn a_digest_is_kept_until_its_object_changes_and_not_if_a_change_overtook_its_read() {
        let world = World::tracking(json!({}));
        let workload = WorkloadKey::config("shop".to_owned(), "web".to_owned());
        let (digests, name) = (
            Digests::default(),
            workload.object(Kind::ConfigMap, "settings"),
        );
        let known = || {
            let mut seen = world.seen();
            digests.observe(&workload, &mut seen);
            seen.tracked.len()
        };
        let mut object = TrackedObject::unread(&name, Content::Digest("a".to_owned()));
        let version = |number: u32| Version(number.to_string());
        object.id.version = version(9);
        let object = Arc::new(object);
        assert!(!digests.is_needed(Kind::ConfigMap, None));
        assert_eq!(known(), 0);
        assert!(digests.is_needed(Kind::ConfigMap, Some("shop")));
        assert!(!digests.is_needed(Kind::ConfigMap, Some("blog")));
        assert_eq!(digests.reset(Kind::ConfigMap, Some("blog"), None), []);

        let overtaken = digests.ticket(&workload, &name);
        assert_eq!(
            digests.changed(&name, &version(9)),
            std::slice::from_ref(&workload)
        );
        digests.remember(&workload, overtaken, object.clone());
        assert_eq!(known(), 0);
        digests.remember(&workload, digests.ticket(&workload, &name), object);
        assert_eq!(digests.changed(&name, &version(9)), []);
        assert_eq!(
            digests.changed(&workload.object(Kind::ConfigMap, "other"), &version(10)),
            []
        );
        assert_eq!(known(), 1);
        assert_eq!(digests.changed(&name, &version(10)).len(), 1);
        assert_eq!(known(), 0);

        digests.observe(&workload, &mut Observed::default());
        assert!(!digests.is_needed(Kind::ConfigMap, None) && !digests.is_needed(Kind::Copy, None));
    }
}
