//! Hands a scenario to stateright, and prints what it finds.

use std::fmt::Write;
use std::sync::Arc;

use stateright::{Checker, HasDiscoveries, Model, Path, Property};

use super::audit::Promise;
use super::convergence::Convergence;
use super::driver::Request;
use super::moves::Move;
use super::scenario::Scenario;
use super::witnesses::Witness;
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
        moves.extend(
            world
                .audit
                .broken
                .is_none()
                .then(|| world.moves())
                .into_iter()
                .flatten(),
        );
    }

    fn next_state(&self, world: &World, next: Move) -> Option<World> {
        world.make(&next)
    }

    fn properties(&self) -> Vec<Property<Search>> {
        let safe = Property::<Search>::always(SAFE, |_, world| world.audit.broken.is_none());
        let converges = Property::<Search>::always(CONVERGES, |search, world| {
            search.convergence.check(world).is_ok()
        });
        [safe, converges]
            .into_iter()
            .chain(self.scenario.witnesses().map(Witness::property))
            .collect()
    }
}

pub struct Violation {
    pub promise: Promise,
    pub trace: String,
}

/// The number of distinct states, or a history that breaks a promise.
pub fn search(scenario: &Scenario) -> Result<usize, Violation> {
    let search = Search {
        scenario: Arc::new(*scenario),
        convergence: Convergence::default(),
    };
    let checker = search
        .checker()
        .finish_when(HasDiscoveries::AnyFailures)
        .spawn_bfs()
        .join();
    let mut found = checker.discoveries();
    if let Some(path) = found.remove(SAFE).or_else(|| found.remove(CONVERGES)) {
        let last = path.last_state();
        let (promise, sequel) = last
            .audit
            .broken
            .map(|promise| (promise, String::new()))
            .unwrap_or_else(|| {
                let (promise, end) = Convergence::default().check(last).unwrap_err();
                (
                    promise,
                    format!("once the faults stop, it comes to {end:?}\n"),
                )
            });
        return Err(Violation {
            promise,
            trace: format!("{scenario:?}\n{}{sequel}{promise:?} is broken", trace(path)),
        });
    }
    for witness in scenario.witnesses() {
        assert!(
            found.contains_key(witness.property().name),
            "{witness:?} is never reached in {scenario:?}"
        );
    }
    Ok(checker.unique_state_count())
}

/// Returns the number of distinct states.
#[track_caller]
pub fn assert_holds(scenario: Scenario) -> usize {
    let states = search(&scenario).unwrap_or_else(|violation| panic!("{}", violation.trace));
    println!(
        "{states:>9} states: {}, {:?}, {} faults",
        scenario.name,
        scenario.executor,
        scenario.faults.len()
    );
    states
}

#[track_caller]
pub fn assert_breaks(promise: Promise, scenario: Scenario) {
    let violation = search(&scenario).expect_err("every promise holds");
    println!("{}", violation.trace);
    assert_eq!(violation.promise, promise);
}

fn trace(path: Path<World, Move>) -> String {
    path.into_vec()
        .into_iter()
        .fold(String::new(), |mut text, (world, next)| {
            let _ = match next {
                Some(next) => writeln!(text, "{:<60} at {world:?}", describe(&world, &next)),
                None => writeln!(text, "ends at {world:?}"),
            };
            text
        })
}

fn describe(world: &World, next: &Move) -> String {
    let (Move::Begin(seat) | Move::Send(seat, _)) = next else {
        return format!("{next:?}");
    };
    let driver = world.driver(*seat);
    let who = match world.processes[seat.process].assignment() {
        Some(assignment) => format!(
            "deployer {} of {}",
            assignment.attempt_id, assignment.revision
        ),
        None => format!("{:?} {}", driver.job, seat.process),
    };
    let Move::Send(_, fate) = next else {
        return format!("{who}: decide");
    };
    let what = match &driver.pass.as_ref().unwrap().requests[0] {
        Request::Reread(read) | Request::Step(Action::Read(read)) => format!("read {read:?}"),
        Request::Step(Action::Edit { revision, changes }) => {
            let headline = changes
                .iter()
                .find(|change| matches!(change, Change::Phase(_) | Change::Replicas(_)));
            format!(
                "edit {}{}",
                revision.name,
                headline
                    .map(|change| format!(" {change:?}"))
                    .unwrap_or_default()
            )
        }
        Request::Step(action @ Action::Create(_)) => format!("create {:?}", action.target()),
        Request::Step(action @ Action::Delete { .. }) => format!("delete {:?}", action.target()),
        Request::Step(action) => format!("write {:?}", action.target()),
    };
    format!("{who}: {what}, {fate:?}")
}
