//! A daemon or a deployer: its cache, and its drivers.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::driver::{Driver, Job};
use super::objects::{Entry, Objects};
use super::pods;
use crate::api::{Spec, StrategyKind, names};
use crate::cluster::Watch;
use crate::plan::Pod;
use crate::plan::strategy::Assignment;
use crate::wire::view::Object;

#[derive(Clone)]
pub struct Process {
    pub drivers: Vec<Driver>,
    pub watches: Vec<Watch>,
    /// What the cache holds of each watch whose watch has stalled. The others are up to date.
    pub lagging: Vec<(Watch, Objects)>,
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
                Watch::Configs,
                Watch::Revisions,
                Watch::AppPods,
                Watch::RolloutPods,
            ],
        )
    }

    pub fn deployer(pod: &Pod, spec: &Spec, actor: u8) -> Process {
        let assignment = Assignment {
            revision: pods::revision_of(pod).to_owned(),
            attempt_id: pod.attempt_id,
            until: None,
        };
        let mut watches = vec![Watch::Revisions];
        watches.extend((spec.strategy.kind == StrategyKind::Recreate).then_some(Watch::AppPods));
        watches.extend(spec.strategy.hooks().next().map(|_| Watch::RolloutPods));
        Process::new(vec![Driver::new(Job::Deploy(assignment), actor)], watches)
    }

    fn new(drivers: Vec<Driver>, watches: Vec<Watch>) -> Process {
        Process {
            drivers,
            watches,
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
            .filter(|pod| pod.attempt_id == assignment.attempt_id)
    }

    pub fn is_lagging(&self, watch: Watch) -> bool {
        self.lagging.iter().any(|(stalled, _)| *stalled == watch)
    }

    pub fn cache(&self, server: &Objects) -> Objects {
        let mut cache = server.clone();
        self.lagging
            .iter()
            .for_each(|(watch, stale)| cache.relist(*watch, stale));
        if let Some(assignment) = self.assignment() {
            cache.0.retain(|entry| match &entry.object {
                _ if !self.watches.contains(&entry.watch) => false,
                Object::Pod(pod) if entry.watch == Watch::RolloutPods => {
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
            .filter(|(watch, _)| *watch == entry.watch)
            .for_each(|(_, stale)| stale.put(entry.clone()));
    }

    pub fn hash(&self, server: &Objects, hasher: &mut impl Hasher) {
        let departed = self
            .departed
            .as_ref()
            .map(|pod| (&pod.id.name, pod.attempt_id));
        (departed, self.deposed, self.has_written, self.lagging.len()).hash(hasher);
        for (watch, stale) in &self.lagging {
            watch.hash(hasher);
            stale.hash_as_copy(server, hasher);
        }
        self.drivers
            .iter()
            .for_each(|driver| driver.hash(server, hasher));
    }
}
