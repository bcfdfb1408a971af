//! What the watches have seen, grouped by config.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Feed;
use super::view::{Entry, Object};
use crate::api::StreamName;
use crate::plan::{Observed, Pod, PodPhase, Role, Version};

/// A config's name: what its revisions, pods and Jobs have in common, whether or not it exists.
/// A stream is in the family of its own name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    pub namespace: String,
    pub name: String,
}

impl From<StreamName> for Family {
    fn from(StreamName { namespace, name }: StreamName) -> Family {
        Family { namespace, name }
    }
}

#[derive(Default)]
pub struct Cache(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    feeds: HashMap<Feed, Shelf>,
    departed: HashMap<Arc<Family>, Arc<Pod>>,
}

#[derive(Default)]
struct Shelf {
    members: HashMap<Arc<Family>, Vec<Object>>,
    /// By namespace and name. A pod can be relabelled into another family.
    homes: HashMap<(String, String), Arc<Family>>,
    /// Who reads each stream.
    readers: HashMap<Family, HashSet<Arc<Family>>>,
    /// The newest version that the watch has delivered.
    horizon: Version,
    heard_at: Option<Instant>,
}

impl Shelf {
    /// Takes the object out, unless a later version than `version` is already here.
    fn take(
        &mut self,
        key: &(String, String),
        version: &Version,
    ) -> Result<Option<Arc<Family>>, Stale> {
        let Some(family) = self.homes.get(key).cloned() else {
            return Ok(None);
        };
        if let Some(members) = self.members.get_mut(&family) {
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
                let source = Family::from(source);
                if self
                    .readers
                    .get_mut(&source)
                    .is_some_and(|readers| readers.remove(&family) && readers.is_empty())
                {
                    self.readers.remove(&source);
                }
            }
            if members.is_empty() {
                self.members.remove(&family);
            }
        }
        Ok(self.homes.remove(key))
    }

    fn insert(&mut self, entry: Entry) -> Option<Arc<Family>> {
        let family = entry.family?;
        let family = self
            .members
            .get_key_value(&family)
            .map_or_else(|| Arc::new(family.clone()), |(known, _)| known.clone());
        let id = entry.object.id();
        self.homes
            .insert((id.namespace.clone(), id.name.clone()), family.clone());
        for source in entry.object.sources() {
            self.readers
                .entry(source.into())
                .or_default()
                .insert(family.clone());
        }
        self.members
            .entry(family.clone())
            .or_default()
            .push(entry.object);
        Some(family)
    }
}

struct Stale;

/// One event of a watch.
pub(super) struct Update {
    pub namespace: String,
    pub name: String,
    pub version: Version,
    /// `None` if the object does not belong in the feed.
    pub entry: Option<Entry>,
    pub deleted: bool,
}

impl Cache {
    /// Applies a watch event, and returns the families that it touches.
    pub(super) fn update(&self, feed: Feed, update: Update) -> Vec<Arc<Family>> {
        let Shelves { feeds, departed } = &mut *self.0.lock();
        let shelf = feeds.entry(feed).or_default();
        shelf.horizon = update.version.clone();
        let Ok(left) = shelf.take(&(update.namespace, update.name), &update.version) else {
            return vec![];
        };
        let joined = match (update.entry, &left) {
            (Some(entry), _) if !update.deleted => shelf.insert(entry),
            (
                Some(Entry {
                    object: Object::Pod(pod),
                    ..
                }),
                Some(family),
            ) if pod.role == Role::Deployer && pod.own_phase() == PodPhase::Succeeded => {
                // An old rollout's pod, tidied away, must not displace the running one's.
                let revisions = feeds
                    .get(&Feed::Revisions)
                    .and_then(|shelf| shelf.members.get(family));
                let is_awaited = |object: &Object| matches!(object, Object::Revision(it) if pod.maker.is(it) && it.phase.is_active());
                if revisions.is_some_and(|revisions| revisions.iter().any(is_awaited)) {
                    departed.insert(family.clone(), pod);
                }
                None
            }
            _ => None,
        };
        let mut touched: Vec<_> = left.into_iter().chain(joined).collect();
        touched.dedup();
        touched
    }

    /// Swaps in a whole list, and returns every family that was or is in it.
    pub(super) fn replace(
        &self,
        feed: Feed,
        entries: Vec<Entry>,
        version: Version,
    ) -> HashSet<Arc<Family>> {
        let mut shelf = Shelf {
            horizon: version,
            heard_at: Some(Instant::now()),
            ..Shelf::default()
        };
        let mut touched: HashSet<_> = entries
            .into_iter()
            .filter_map(|entry| shelf.insert(entry))
            .collect();
        touched.extend(
            self.0
                .lock()
                .feeds
                .insert(feed, shelf)
                .into_iter()
                .flat_map(|old| old.members.into_keys()),
        );
        touched
    }

    /// Takes in a reply that is ahead of the watch, so that the next decision sees our own write.
    pub(super) fn learn(&self, entry: Entry) {
        let id = entry.object.id().clone();
        if let Some(shelf) = self.0.lock().feeds.get_mut(&Feed::of(&entry.object))
            && id.version > shelf.horizon
            && shelf.take(&(id.namespace, id.name), &id.version).is_ok()
        {
            shelf.insert(entry);
        }
    }

    pub fn observe(&self, family: &Family) -> Observed {
        let Shelves { feeds, departed } = &mut *self.0.lock();
        let mut seen = Observed::default();
        let members = || {
            feeds
                .values()
                .filter_map(|shelf| shelf.members.get(family))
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
            .map(Family::from)
            .collect();
        let streams = sources
            .iter()
            .filter_map(|source| feeds.get(&Feed::Streams)?.members.get(source))
            .flatten();
        streams.for_each(|stream| stream.clone().join(&mut seen));
        let is_awaited = |pod: &&Arc<Pod>| {
            seen.revisions
                .iter()
                .any(|it| pod.maker.is(it) && it.phase.is_active())
        };
        match departed.get(family).filter(is_awaited).cloned() {
            Some(pod) => seen.departed = Some(pod),
            None => drop(departed.remove(family)),
        }
        seen
    }

    /// The families whose triggers or tags read this stream.
    pub fn readers_of(&self, stream: &Family) -> Vec<Arc<Family>> {
        self.0
            .lock()
            .feeds
            .values()
            .filter_map(|shelf| shelf.readers.get(stream))
            .flatten()
            .cloned()
            .collect()
    }

    /// Every family with a config, a revision or a stream.
    pub fn families(&self) -> HashSet<Arc<Family>> {
        let shelves = self.0.lock();
        let shelves =
            [Feed::Configs, Feed::Revisions, Feed::Streams].map(|feed| shelves.feeds.get(&feed));
        shelves
            .into_iter()
            .flatten()
            .flat_map(|shelf| shelf.members.keys().cloned())
            .collect()
    }

    pub fn heard_from(&self, feed: Feed) {
        self.0.lock().feeds.entry(feed).or_default().heard_at = Some(Instant::now());
    }

    /// How long ago the feed last showed that it works. `None` before its first list.
    pub fn silence(&self, feed: Feed) -> Option<Duration> {
        Some(self.0.lock().feeds.get(&feed)?.heard_at?.elapsed())
    }
}

#[cfg(test)]
mod tests;
