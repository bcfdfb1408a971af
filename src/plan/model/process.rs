//! A daemon or a deployer: its cache, and its drivers.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::driver::{Driver, Job};
use super::objects::{Entry, Objects};
use super::pods;
use crate::api::{Spec, StrategyKind, names};
use crate::cluster::Feed;
use crate::cluster::view::Object;
use crate::plan::Pod;
use crate::plan::strategy::Assignment;

#[derive(Clone)]
pub struct Process {
    pub drivers: Vec<Driver>,
    pub feeds: Vec<Feed>,
    /// What the cache holds of each feed whose watch has stalled. The others are up to date.
    pub lagging: Vec<(Feed, Objects)>,
    /// A deployer pod that succeeded and was deleted.
    pub departed: Option<Arc<Pod>>,
    /// A former leader. It finishes the passes that it had begun.
    pub deposed: bool,
    pub has_written: bool,
}

impl Process {
    /// `actor` gives a name that is not in use, other than those passed to it.
    pub fn daemon(actor: impl Fn(&[u8]) -> u8) -> Process {
        let first = actor(&[]);
        let drivers = vec![
            Driver::new(Job::Rollout, first),
            Driver::new(Job::Config, actor(&[first])),
        ];
        Process::new(
            drivers,
            vec![
                Feed::Configs,
                Feed::Revisions,
                Feed::AppPods,
                Feed::RolloutPods,
            ],
        )
    }

    pub fn deployer(pod: &Pod, spec: &Spec, actor: u8) -> Process {
        let assignment = Assignment {
            revision: pods::revision_of(pod).to_owned(),
            ticket: pod.ticket,
            until: None,
        };
        let mut feeds = vec![Feed::Revisions];
        feeds.extend((spec.strategy.kind == StrategyKind::Recreate).then_some(Feed::AppPods));
        feeds.extend(spec.strategy.hooks().next().map(|_| Feed::RolloutPods));
        Process::new(vec![Driver::new(Job::Deploy(assignment), actor)], feeds)
    }

    fn new(drivers: Vec<Driver>, feeds: Vec<Feed>) -> Process {
        Process {
            drivers,
            feeds,
            lagging: vec![],
            departed: None,
            deposed: false,
            has_written: false,
        }
    }

    pub fn assignment(&self) -> Option<&Assignment> {
        if let Job::Deploy(assignment) = &self.drivers[0].job {
            Some(assignment)
        } else {
            None
        }
    }

    /// The pod that it runs in. A deployer outlives one that is deleted by force.
    pub fn pod<'a>(&self, server: &'a Objects) -> Option<&'a Arc<Pod>> {
        let assignment = self.assignment()?;
        server
            .pod(&names::deployer(&assignment.revision))
            .filter(|pod| pod.ticket == assignment.ticket)
    }

    pub fn is_lagging(&self, feed: Feed) -> bool {
        self.lagging.iter().any(|(stalled, _)| *stalled == feed)
    }

    pub fn cache(&self, server: &Objects) -> Objects {
        let mut cache = server.clone();
        self.lagging
            .iter()
            .for_each(|(feed, stale)| cache.relist(*feed, stale));
        if let Some(assignment) = self.assignment() {
            cache.0.retain(|entry| match &entry.object {
                _ if !self.feeds.contains(&entry.feed) => false,
                Object::Pod(pod) if entry.feed == Feed::RolloutPods => {
                    pods::revision_of(pod) == assignment.revision
                }
                _ => true,
            });
        }
        cache
    }

    /// A reply goes into the cache ahead of the watch. A list's does not, nor does a 404.
    pub fn learn(&mut self, entry: &Arc<Entry>) {
        self.lagging
            .iter_mut()
            .filter(|(feed, _)| *feed == entry.feed)
            .for_each(|(_, stale)| stale.put(entry.clone()));
    }

    pub fn hash(&self, server: &Objects, hasher: &mut impl Hasher) {
        let departed = self.departed.as_ref().map(|pod| (&pod.id.name, pod.ticket));
        (departed, self.deposed, self.has_written, self.lagging.len()).hash(hasher);
        for (feed, stale) in &self.lagging {
            feed.hash(hasher);
            stale.hash_as_copy(server, hasher);
        }
        self.drivers
            .iter()
            .for_each(|driver| driver.hash(server, hasher));
    }
}
