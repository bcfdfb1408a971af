//! Hands a scenario to stateright, and prints what it finds.

use std::panic::catch_unwind;
use std::sync::Arc;

use stateright::{Checker, HasDiscoveries, Model, Path, Property};

use super::audit::Promise;
use super::convergence::Convergence;
use super::moves::Move;
use super::scenario::Scenario;
use super::witnesses::Witness;
use super::world::World;
use crate::api::keys;
use crate::driver::Step;
use crate::testing::api_server::key;
use crate::wire::request::Request;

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
        if world.audit.broken.is_none() {
            moves.extend(world.moves());
        }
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
        let (promise, sequel) = match last.audit.broken {
            Some(promise) => (promise, String::new()),
            None => {
                let (promise, end) = Convergence::default().check(last).unwrap_err();
                (
                    promise,
                    format!("once the faults stop, it comes to {end:?}\n"),
                )
            }
        };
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
        "{states:>9} states: {}, {:?}, {:?}, {} faults",
        scenario.name,
        scenario.kind,
        scenario.executor,
        scenario.faults.len()
    );
    states
}

/// Returns the number of distinct states in all. These searches are long, so one that fails does not
/// keep the others from running.
#[track_caller]
pub fn assert_all_hold(scenarios: impl IntoIterator<Item = Scenario>) -> usize {
    let (mut states, mut failed) = (0, vec![]);
    for scenario in scenarios {
        match catch_unwind(|| assert_holds(scenario)) {
            Ok(count) => states += count,
            Err(_) => failed.push((scenario.name, scenario.executor)),
        }
    }
    assert!(failed.is_empty(), "these have failed: {failed:?}");
    println!("{states:>9} states in all");
    states
}

#[track_caller]
pub fn assert_breaks(promise: Promise, scenario: Scenario) {
    let violation = search(&scenario).expect_err("every promise holds");
    println!("{}", violation.trace);
    assert_eq!(violation.promise, promise);
}

fn trace(path: Path<World, Move>) -> String {
    let line = |(world, next): (World, Option<Move>)| match next {
        Some(next) => format!("{:<60} at {world:?}\n", describe(&world, &next)),
        None => format!("ends at {world:?}\n"),
    };
    path.into_vec().into_iter().map(line).collect()
}

fn describe(world: &World, next: &Move) -> String {
    let (Move::Begin(seat) | Move::Send(seat, _)) = next else {
        return format!("{next:?}");
    };
    let worker = world.worker(*seat);
    let who = match world.processes[seat.process].assignment() {
        Some(assignment) => format!(
            "deployer {} of {}",
            assignment.attempt_id, assignment.revision
        ),
        None => format!("{:?} {}", worker.controller, seat.process),
    };
    match (next, worker.next_step()) {
        (Move::Send(_, fate), Some(Step::Send(call))) => {
            format!("{who}: {}, {fate:?}", describe_request(&call.request))
        }
        (Move::Send(..), _) => format!("{who}: observe again"),
        _ => format!("{who}: decide"),
    }
}

fn describe_request(request: &Request) -> String {
    match request {
        Request::Get(name) => format!("read {}", key(name.kind, &name.name)),
        Request::List(watch) => format!("list {watch}"),
        Request::Create { name, .. } => format!("create {}", key(name.kind, &name.name)),
        Request::Delete { object, .. } => format!("delete {}", key(object.kind, &object.name)),
        Request::Patch { object, patch, .. } => {
            let headlines = [
                &patch["spec"]["replicas"],
                &patch["metadata"]["annotations"][keys::PHASE],
            ];
            match headlines.into_iter().find(|value| !value.is_null()) {
                Some(value) => format!("set {} to {value}", object.name),
                None => format!("edit {}", key(object.kind, &object.name)),
            }
        }
        other => format!("{other:?}"),
    }
}
