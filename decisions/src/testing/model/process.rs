//! A daemon or a deployer: its cache, and a worker for each of its controllers.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use chrono::TimeDelta;

use super::digest;
use super::gates::Asked;
use super::objects::{Entry, Objects};
use super::scenario::Scenario;
use crate::api::{Progress, Time, names};
use crate::core::strategy::Assignment;
use crate::driver::{Driver, Step};
use crate::observed::{Object, Observed, Pod, Revision, WorkloadKind, WorkloadSpec};
use crate::testing;
use crate::testing::FixedDelay;
use crate::wire::Watch;

const RETRY_DELAY: TimeDelta = TimeDelta::seconds(8);

#[derive(Clone, Debug, Hash)]
pub enum Controller {
    /// The config controller, or the Deployment controller.
    Workload,
    Rollout,
    Deployer(Assignment),
}

/// A production driver, and what the model has to know about its current pass.
#[derive(Clone)]
pub struct Worker {
    pub controller: Controller,
    pub driver: Driver<FixedDelay>,
    /// When the plan that it is carrying out was made.
    pub decided_at: Time,
    /// Whether the right to scale has passed to someone else since it last listed the revisions.
    pub overtaken: bool,
    /// Only for [`super::bugs::Bug::RecordsHookLate`].
    pub unrecorded: Option<Progress>,
}

impl Worker {
    pub fn new(kind: WorkloadKind, controller: Controller, actor: String) -> Worker {
        Worker {
            controller,
            driver: testing::driver(kind, actor, RETRY_DELAY),
            decided_at: Time::default(),
            overtaken: false,
            unrecorded: None,
        }
    }

    /// `None` between passes.
    pub fn next_step(&self) -> Option<&Step> {
        self.driver.pass.as_ref()?.steps.front()
    }

    fn hash(&self, server: &Objects, hasher: &mut impl Hasher) {
        let Worker {
            controller,
            driver,
            decided_at,
            overtaken,
            unrecorded,
        } = self;
        (controller, unrecorded).hash(hasher);
        digest::hash_driver(driver, server, hasher);
        if driver.pass.is_some() {
            (decided_at, overtaken).hash(hasher);
        }
    }
}

#[derive(Clone)]
pub struct Process {
    pub workers: Vec<Worker>,
    pub watches: Vec<Watch>,
    /// What the cache holds of each watch that has stalled. The others are up to date.
    pub lagging: Vec<(Watch, Objects)>,
    /// A deployer pod that succeeded and was deleted.
    pub departed: Option<Arc<Pod>>,
    /// A former leader. It finishes the passes that it had begun.
    pub deposed: bool,
    /// Whether it is a deployer that has scaled something or started a hook.
    pub has_written: bool,
    pub asked: Option<Asked>,
}

impl Process {
    pub fn daemon([first_actor, second_actor]: [String; 2], scenario: &Scenario) -> Process {
        let workers = vec![
            Worker::new(scenario.kind, Controller::Rollout, first_actor),
            Worker::new(scenario.kind, Controller::Workload, second_actor),
        ];
        let mut watches = match scenario.kind {
            WorkloadKind::Config => vec![Watch::Configs, Watch::Revisions, Watch::AppPods],
            WorkloadKind::Deployment => vec![
                Watch::GuardedDeployments,
                Watch::Runs,
                Watch::ReplicaSets,
                Watch::DeploymentPods,
            ],
        };
        watches.push(Watch::RolloutPods);
        watches.extend(
            scenario
                .release
                .iter()
                .flat_map(|release| release.watches()),
        );
        if scenario.tracks {
            watches.extend([Watch::ConfigMaps, Watch::Copies]);
        }
        Process::new(workers, watches)
    }

    pub fn deployer(pod: &Pod, revision: &Revision, spec: &WorkloadSpec, actor: String) -> Process {
        let assignment = Assignment {
            revision: revision.id.name.clone(),
            attempt_id: pod.attempt_id,
            until: None,
        };
        let worker = Worker::new(
            WorkloadKind::Config,
            Controller::Deployer(assignment),
            actor,
        );
        Process::new(vec![worker], Watch::for_deployer(Some(spec)))
    }

    fn new(workers: Vec<Worker>, watches: Vec<Watch>) -> Process {
        Process {
            workers,
            watches,
            lagging: vec![],
            departed: None,
            deposed: false,
            has_written: false,
            asked: None,
        }
    }

    /// `None` for a daemon.
    pub fn assignment(&self) -> Option<&Assignment> {
        match &self.workers[0].controller {
            Controller::Deployer(assignment) => Some(assignment),
            Controller::Workload | Controller::Rollout => None,
        }
    }

    /// The pod that a deployer runs in. The process outlives a pod that is deleted by force.
    pub fn pod<'a>(&self, server: &'a Objects) -> Option<&'a Arc<Pod>> {
        let assignment = self.assignment()?;
        let pod = server.pod(&names::deployer(&assignment.revision))?;
        (pod.attempt_id == assignment.attempt_id).then_some(pod)
    }

    pub fn is_lagging(&self, watch: Watch) -> bool {
        self.lagging.iter().any(|(stalled, _)| *stalled == watch)
    }

    /// A snapshot of its cache.
    pub fn observe(&self, server: &Objects) -> Observed {
        let mut cache = server.clone();
        for (watch, stale) in &self.lagging {
            cache.relist(*watch, stale);
        }
        cache.retain(|entry| self.is_watched(entry, server));
        let mut seen = cache.observed();
        seen.has_prometheus = true;
        if let Some(Asked {
            query,
            answer: Some(answer),
        }) = self.asked.clone()
        {
            seen.answers.insert(query, answer);
        }
        if !self.is_lagging(Watch::RolloutPods) {
            seen.departed = self.departed.clone();
        }
        seen
    }

    fn is_watched(&self, entry: &Entry, server: &Objects) -> bool {
        // No story lets the watch on the policy lag.
        if !self.watches.contains(&entry.watch) && entry.watch != Watch::Policies {
            return false;
        }
        // A deployer watches the hooks of its own revision only.
        match (self.assignment(), &entry.object) {
            (Some(assignment), Object::Pod(pod)) if entry.watch == Watch::RolloutPods => {
                server.owner_of(pod).id.name == assignment.revision
            }
            _ => true,
        }
    }

    /// The object in a reply goes into the cache ahead of the watch.
    pub fn learn(&mut self, entry: &Arc<Entry>) {
        for (watch, stale) in &mut self.lagging {
            if *watch == entry.watch {
                stale.put(entry.clone());
            }
        }
    }

    pub fn hash(&self, server: &Objects, hasher: &mut impl Hasher) {
        let Process {
            workers,
            watches,
            lagging,
            departed,
            deposed,
            has_written,
            asked,
        } = self;
        asked.hash(hasher);
        let departed = departed.as_ref().map(|pod| (&pod.id.name, pod.attempt_id));
        (watches, departed, deposed, has_written, lagging.len()).hash(hasher);
        for (watch, stale) in lagging {
            watch.hash(hasher);
            stale.hash_as_copy(server, hasher);
        }
        for worker in workers {
            worker.hash(server, hasher);
        }
    }
}
