//! One state of the model.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use chrono::TimeDelta;

use super::audit::{Audit, Turn};
use super::bugs::Bug;
use super::objects::Objects;
use super::process::{Process, Worker};
use super::scenario::Scenario;
use super::server::Server;
use super::user::Request;
use crate::api::{Cause, Executor, Labels, Phase, Weight};
use crate::observed::{Kind, WorkloadKind};
use crate::plan::Change;
use crate::testing::api_server::key;
use crate::testing::fixtures;
use crate::wire::{Watch, render};

/// Where a worker is: the index of its process, and its own index there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seat {
    pub process: usize,
    pub worker: usize,
}

#[derive(Clone)]
pub struct World {
    pub scenario: Arc<Scenario>,
    pub server: Server,
    /// The leading daemon comes first.
    pub processes: Vec<Process>,
    /// If one of the standby's watches has stalled, what its cache holds of that watch.
    pub standby: Option<(Watch, Objects)>,
    /// The worker whose pass goes on next. Holding it up between two requests counts as a fault.
    pub running: Option<Seat>,
    /// How many requests of the scenario's script the user has made.
    pub asked: usize,
    /// How many faults there have been.
    pub faults: usize,
    pub writes_every_status: bool,
    pub audit: Audit,
    /// The backends that the router really uses. It can be behind the route for any length of time.
    pub router: Vec<(String, Weight)>,
    /// See [`World::digest`]. [`World::after`] keeps it current.
    digest: u64,
}

impl World {
    /// `web-1` serves, and the workload has just been given a new image.
    pub fn new(scenario: Arc<Scenario>) -> World {
        // The clock starts part-way through a second, so that rounding stored times matters.
        let server = Server::new(fixtures::at(0) + TimeDelta::milliseconds(900));
        let mut world = World {
            scenario,
            server,
            processes: vec![],
            standby: None,
            running: None,
            asked: 0,
            faults: 0,
            writes_every_status: false,
            audit: Audit::default(),
            router: vec![],
            digest: 0,
        };
        match world.scenario.kind {
            WorkloadKind::Config => world.create_config(),
            WorkloadKind::Deployment => world.create_deployment(),
        }
        world.sync("web-1");
        let pods: Vec<_> = world.server.objects.pods().cloned().collect();
        for pod in pods {
            world.advance(&pod.id.name);
        }
        let daemon = Process::daemon(world.unused_actors(), &world.scenario);
        world.processes.push(daemon);
        world
            .with_policy()
            .with_tracking()
            .with_secret()
            .with_backend()
            .after(|world| world.ask(Request::Image(2)))
    }

    fn create_config(&mut self) {
        let config = fixtures::World::new(self.scenario.spec());
        self.server.create(Kind::Config, config.json("web"));
        let first = render::revision(
            self.server.objects.config(),
            1,
            Cause::ConfigChange.into(),
            &Labels::new(),
            &Default::default(),
            Executor::Pod,
        );
        self.server.create(Kind::Revision, &first.unwrap());
        let size = Change::Replicas(self.scenario.replicas);
        self.edit_latest(&[Change::Phase(Phase::Complete), Change::Desired(None), size]);
    }

    /// The name under which the config or the Deployment is stored.
    pub fn workload(&self) -> String {
        key(self.scenario.kind.object(), "web")
    }

    /// The state that `change` leads to.
    pub fn after(&self, change: impl FnOnce(&mut World)) -> World {
        let mut world = self.clone();
        change(&mut world);
        world.forget();
        if Turn::of(world.server.objects.latest()) != Turn::of(self.server.objects.latest()) {
            world.audit_new_turn();
        }
        world.audit_state();
        world.audit_requests();
        world.digest = world.compute_digest();
        world
    }

    /// Drops what can make no further difference, so that equal states look equal.
    fn forget(&mut self) {
        let is_in_a_pass = |worker: &Worker| worker.next_step().is_some();
        self.processes
            .retain(|process| !process.deposed || process.workers.iter().any(is_in_a_pass));
        let objects = &self.server.objects;
        let departed = &mut self.processes[0].departed;
        departed.take_if(|pod| !objects.owner_of(pod).phase.is_in_progress());
    }

    fn compute_digest(&self) -> u64 {
        let World {
            server,
            processes,
            standby,
            running,
            audit,
            router,
            // `Hash` adds these two.
            asked: _,
            faults: _,
            // These do not change during a search.
            scenario: _,
            writes_every_status: _,
            digest: _,
        } = self;
        let mut hasher = DefaultHasher::new();
        (server.now, running, audit, router, processes.len()).hash(&mut hasher);
        server.objects.hash_contents(&mut hasher);
        if let Some((watch, stale)) = standby {
            watch.hash(&mut hasher);
            stale.hash_as_copy(&server.objects, &mut hasher);
        }
        for process in processes {
            process.hash(&server.objects, &mut hasher);
        }
        hasher.finish()
    }

    /// Equal for states that differ at most in the faults and requests that are still to come.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn seats(&self) -> impl Iterator<Item = Seat> {
        let worker_counts = self.processes.iter().map(|process| process.workers.len());
        worker_counts
            .enumerate()
            .flat_map(|(process, workers)| (0..workers).map(move |worker| Seat { process, worker }))
    }

    pub fn worker(&self, seat: Seat) -> &Worker {
        &self.processes[seat.process].workers[seat.worker]
    }

    pub fn worker_mut(&mut self, seat: Seat) -> &mut Worker {
        &mut self.processes[seat.process].workers[seat.worker]
    }

    /// Names for new drivers. A real one is random. These are the lowest numbers that no driver and
    /// no copy of a hook's record has, which is as good, and keeps the number of states finite.
    pub fn unused_actors<const N: usize>(&self) -> [String; N] {
        let stale = self
            .processes
            .iter()
            .flat_map(|process| &process.lagging)
            .chain(&self.standby);
        let copies = stale
            .map(|(_, objects)| objects)
            .chain([&self.server.objects]);
        let runs = copies
            .flat_map(Objects::revisions)
            .flat_map(|revision| revision.progress.hooks.iter());
        let mut used: Vec<&String> = runs.map(|(_, run)| &run.started_by).collect();
        used.extend(self.seats().map(|seat| &self.worker(seat).driver.actor));
        let mut unused = (0..)
            .map(|number: u32| number.to_string())
            .filter(|actor| !used.contains(&actor));
        std::array::from_fn(|_| unused.next().unwrap())
    }

    pub fn has(&self, bug: Bug) -> bool {
        self.scenario.bug == Some(bug)
    }
}

impl Hash for World {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.digest, self.asked, self.faults).hash(hasher);
    }
}

impl PartialEq for World {
    fn eq(&self, other: &World) -> bool {
        (self.digest, self.asked, self.faults) == (other.digest, other.asked, other.faults)
    }
}

/// One line of a trace.
impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.1}s",
            (self.server.now - fixtures::at(0)).as_seconds_f32()
        )?;
        for revision in self.server.objects.revisions() {
            write!(f, " | {} {}", revision.id.name, revision.phase)?;
            if revision.cancellation.is_some() {
                write!(f, " cancelled")?;
            }
            write!(f, " {}/{}", revision.counts.available, revision.replicas)?;
        }
        self.describe_traffic(f)?;
        for pod in self.server.objects.pods() {
            write!(f, " | {} {:?}", pod.id.name, pod.phase)?;
            if pod.deletion_deadline.is_some() {
                write!(f, " deleted")?;
            }
        }
        Ok(())
    }
}
