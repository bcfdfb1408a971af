//! One state of the model.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use chrono::TimeDelta;

use super::audit::{Audit, Turn};
use super::bugs::Bug;
use super::driver::Driver;
use super::objects::Objects;
use super::process::Process;
use super::scenario::Scenario;
use super::server::Server;
use super::user::Request;
use crate::api::{Cause, Phase};
use crate::cluster::Watch;
use crate::plan::{Change, Creation};
use crate::testing::fixtures;

/// Where a driver is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seat {
    pub process: usize,
    pub driver: usize,
}

#[derive(Clone)]
pub struct World {
    pub scenario: Arc<Scenario>,
    pub server: Server,
    /// The leading daemon comes first.
    pub processes: Vec<Process>,
    /// What the standby holds of a watch whose watch has stalled.
    pub standby: Option<(Watch, Objects)>,
    /// The pass that goes on next. To hold it up between two requests counts as a fault.
    pub running: Option<Seat>,
    /// How much of the scenario's script the user has done.
    pub asked: usize,
    /// How many faults there have been.
    pub faults: usize,
    pub writes_every_status: bool,
    pub audit: Audit,
    /// Of everything else, as of the last [`World::after`].
    digest: u64,
}

impl World {
    /// `web-1` serves, and the config has just been given a new image.
    pub fn new(scenario: Arc<Scenario>) -> World {
        let config = fixtures::World::new(scenario.spec()).config();
        // Part-way through a second, so that stored times are cut short.
        let server = Server::new(
            (*config).clone(),
            fixtures::at(0) + TimeDelta::milliseconds(900),
        );
        let mut world = World {
            server,
            processes: vec![],
            standby: None,
            running: None,
            asked: 0,
            faults: 0,
            writes_every_status: false,
            audit: Audit::default(),
            digest: 0,
            scenario,
        };
        let (images, default_executor) = Default::default();
        let first = Creation::Revision {
            config,
            number: 1,
            cause: Cause::ConfigChange,
            images,
            default_executor,
        };
        world.server.create(&first);
        world.after(|world| {
            let size = Change::Replicas(world.scenario.replicas);
            world.server.edit(
                "web-1",
                &[Change::Phase(Phase::Complete), Change::Desired(None), size],
            );
            world.sync("web-1");
            let pods: Vec<_> = world
                .server
                .objects
                .pods()
                .map(|pod| pod.id.name.clone())
                .collect();
            pods.iter().for_each(|pod| world.advance(pod));
            world.ask(Request::Image(2));
            world
                .processes
                .push(Process::daemon(|taken| world.unused_actor(taken)));
        })
    }

    /// The state that `change` leads to.
    pub fn after(&self, change: impl FnOnce(&mut World)) -> World {
        let mut world = self.clone();
        change(&mut world);
        world.forget();
        if Turn::of(&world.server.objects) != Turn::of(&self.server.objects) {
            world.audit_new_turn();
        }
        world.audit_state();
        world.digest = world.compute_digest();
        world
    }

    /// Drops what can make no further difference, so that equal states look equal.
    fn forget(&mut self) {
        self.processes.retain(|process| {
            !process.deposed || process.drivers.iter().any(|it| it.pass.is_some())
        });
        let objects = &self.server.objects;
        self.processes[0].departed.take_if(|pod| {
            !objects
                .revisions()
                .any(|it| pod.owner.is(it) && it.phase.is_in_progress())
        });
    }

    fn compute_digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (
            self.server.now,
            self.running,
            &self.audit,
            self.processes.len(),
        )
            .hash(&mut hasher);
        self.server.objects.hash_contents(&mut hasher);
        if let Some((watch, stale)) = &self.standby {
            watch.hash(&mut hasher);
            stale.hash_as_copy(&self.server.objects, &mut hasher);
        }
        self.processes
            .iter()
            .for_each(|process| process.hash(&self.server.objects, &mut hasher));
        hasher.finish()
    }

    /// Equal for states that differ at most in the faults and requests that are still to come.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn seats(&self) -> impl Iterator<Item = Seat> {
        let processes = self.processes.iter().enumerate();
        processes.flat_map(|(process, it)| {
            (0..it.drivers.len()).map(move |driver| Seat { process, driver })
        })
    }

    pub fn driver(&self, seat: Seat) -> &Driver {
        &self.processes[seat.process].drivers[seat.driver]
    }

    pub fn driver_mut(&mut self, seat: Seat) -> &mut Driver {
        &mut self.processes[seat.process].drivers[seat.driver]
    }

    /// As good as a random name: no driver has it, and no copy of a record.
    pub fn unused_actor(&self, taken: &[u8]) -> u8 {
        let stale = || {
            self.processes
                .iter()
                .flat_map(|process| &process.lagging)
                .chain(&self.standby)
        };
        let copies = || {
            stale()
                .map(|(_, objects)| objects)
                .chain([&self.server.objects])
        };
        let runs = || {
            copies()
                .flat_map(Objects::revisions)
                .flat_map(|revision| revision.progress.hooks.values())
        };
        let is_used = |actor: &u8| {
            self.seats().any(|seat| self.driver(seat).actor == *actor)
                || runs().any(|run| run.started_by.parse() == Ok(*actor))
        };
        (0..u8::MAX)
            .find(|actor| !taken.contains(actor) && !is_used(actor))
            .unwrap()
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
        for it in self.server.objects.revisions() {
            let mark = if it.cancelled { " cancelled" } else { "" };
            write!(
                f,
                " | {} {}{mark} {}/{}",
                it.id.name, it.phase, it.counts.available, it.replicas
            )?;
        }
        for pod in self.server.objects.pods() {
            let mark = if pod.deletion_deadline.is_some() {
                " deleted"
            } else {
                ""
            };
            write!(f, " | {} {:?}{mark}", pod.id.name, pod.phase)?;
        }
        Ok(())
    }
}
