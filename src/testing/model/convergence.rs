//! The promises that hold once the faults stop.
//!
//! stateright's `eventually` overlooks cycles. So from every state, a schedule with no faults is
//! run until nothing is left to do, which also shows that it starved nobody.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::audit::Promise;
use super::moves::Move;
use super::user::Request;
use super::world::World;
use crate::api::Phase;

/// Several times what the longest scenario takes.
const MAX_MOVES: usize = 1000;

/// The states that are known to come to a good end. Most schedules soon meet one.
#[derive(Default)]
pub struct Convergence(Mutex<HashSet<u64>>);

impl Convergence {
    /// `Err` is the promise that is broken, and the state that breaks it.
    pub fn check(&self, start: &World) -> Result<(), (Promise, Box<World>)> {
        let mut path = vec![];
        let mut world = start.after(|world| {
            world.standby = None;
            world
                .processes
                .iter_mut()
                .for_each(|process| process.lagging.clear());
            // A pause is meant to hold a rollout for good.
            if world.server.spec().paused {
                world.ask(Request::Resume);
            }
        });
        for _ in 0..MAX_MOVES {
            let is_known = !world.writes_every_status && self.0.lock().contains(&world.digest());
            path.push(world.digest());
            match (!is_known).then(|| step(&world)) {
                Some(Some(next)) => world = next,
                Some(None) if !world.writes_every_status => world.writes_every_status = true,
                end => {
                    end.map_or(Ok(()), |_| judge(&world))
                        .map_err(|promise| (promise, Box::new(world)))?;
                    self.0.lock().extend(path);
                    return Ok(());
                }
            }
        }
        Err((Promise::WritesStop, Box::new(world)))
    }
}

fn step(world: &World) -> Option<World> {
    world.make(&world.next_work().unwrap_or(Move::Tick))
}

fn judge(world: &World) -> Result<(), Promise> {
    let (objects, spec) = (&world.server.objects, world.server.spec());
    let serving = objects
        .revisions()
        .rfind(|revision| revision.phase == Phase::Complete)
        .map(|it| it.number);
    let size = |number| {
        if Some(number) == serving {
            spec.replicas
        } else {
            0
        }
    };
    let (latest, status) = (objects.latest(), &objects.config().status);
    if objects
        .revisions()
        .any(|revision| revision.phase.is_in_progress())
    {
        Err(Promise::RolloutsEnd)
    } else if latest.template != spec.template.fingerprint {
        Err(Promise::LastTemplateIsTried)
    } else if objects
        .revisions()
        .any(|revision| revision.replicas != size(revision.number))
    {
        Err(Promise::SizesSettle)
    } else if (status.latest_version, status.phase) != (latest.number, Some(latest.phase)) {
        Err(Promise::StatusCatchesUp)
    } else {
        Ok(())
    }
}
