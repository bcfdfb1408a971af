//! Hands a scenario to stateright, and prints what it finds.

use std::fmt::Write;
use std::sync::Arc;

use stateright::{Checker, HasDiscoveries, Model, Path, Property};

use super::audit::Promise;
use super::convergence::Convergence;
use super::driver::Request;
use super::moves::Move;
use super::scenario::Scenario;
use super::witnesses;
use super::world::World;
use crate::plan::{Action, Change};

const SAFE: &str = "safe";
const CONVERGES: &str = "converges";

pub struct Search {
    scenario: Arc<Scenario>,
    convergence: Convergence,
}

impl Model for Search {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        vec![World::new(self.scenario.clone())]
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        moves.extend(world.audit.broken.is_none().then(|| world.moves()).into_iter().flatten());
    }

    fn next_state(&self, world: &World, next: Move) -> Option<World> {
        world.make(&next)
    }

    fn properties(&self) -> Vec<Property<Search>> {
        let mut properties = vec![Property::<Search>::always(SAFE, |_, world| world.audit.broken.is_none())];
        // A seeded bug has to break the very promise that it is aimed at.
        if self.scenario.bug.is_none() {
            properties.push(Property::always(CONVERGES, |search, world| search.convergence.check(world).is_ok()));
        }
        properties.extend(self.scenario.reaches.iter().map(|name| witnesses::named(name)));
        properties
    }
}

pub struct Violation {
    /// `None` for a promise that holds once the faults stop.
    pub promise: Option<Promise>,
    pub trace: String,
}

/// The number of distinct states, or a shortest history that breaks a promise.
pub fn search(scenario: &Scenario) -> Result<usize, Violation> {
    let search = Search { scenario: Arc::new(scenario.clone()), convergence: Convergence::default() };
    let checker = search.checker().finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join();
    let mut found = checker.discoveries();
    if let Some(path) = found.remove(SAFE).or_else(|| found.remove(CONVERGES)) {
        let promise = path.last_state().audit.broken;
        let verdict = match promise {
            Some(promise) => format!("{promise:?} is broken"),
            None => format!("once the faults stop, {}", Convergence::default().check(path.last_state()).unwrap_err()),
        };
        return Err(Violation { promise, trace: format!("{scenario:?}\n{}{verdict}", trace(path)) });
    }
    for name in scenario.reaches {
        assert!(found.contains_key(name), "{name:?} is never reached in {scenario:?}");
    }
    Ok(checker.unique_state_count())
}

fn trace(path: Path<World, Move>) -> String {
    path.into_vec().into_iter().fold(String::new(), |mut text, (world, next)| {
        let _ = match next {
            Some(Move::Begin(_)) => Ok(()),
            Some(next) => writeln!(text, "{:<72} at {world:?}", describe(&world, &next)),
            None => writeln!(text, "ends at {world:?}"),
        };
        text
    })
}

fn describe(world: &World, next: &Move) -> String {
    let Move::Send(seat, fate) = next else { return format!("{next:?}") };
    let driver = world.driver(*seat);
    let who = match world.processes[seat.process].assignment() {
        Some(assignment) => format!("deployer {} of {}", assignment.ticket, assignment.revision),
        None => format!("{:?} {}", driver.job, seat.process),
    };
    let what = match &driver.pass.as_ref().unwrap().requests[0] {
        Request::Reread(read) | Request::Step(Action::Read(read)) => format!("read {read:?}"),
        Request::Step(Action::Edit { revision, changes }) => {
            let short = |change: &Change| format!("{change:?}").split(" {").next().unwrap_or_default().to_owned();
            format!("edit {} {}", revision.name, changes.iter().map(short).collect::<Vec<_>>().join(" "))
        }
        Request::Step(action @ Action::Create(_)) => format!("create {:?}", action.target()),
        Request::Step(action @ Action::Delete { .. }) => format!("delete {:?}", action.target()),
        Request::Step(action) => format!("write {:?}", action.target()),
    };
    format!("{who}: {what}, {fate:?}")
}
