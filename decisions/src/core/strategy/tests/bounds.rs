//! Whatever the order of events, and wherever the deployer dies, a strategy keeps its promise and
//! ends.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::Config;
use serde_json::Value;

use super::*;
use crate::core::strategy;
use crate::observed::{Kind, Role};
use crate::testing::fixtures::seeded;

#[derive(Clone, Debug)]
enum Turn {
    /// One step of the plan is taken, and the deployer dies before the others.
    Deploy(Index),
    Sync(Index),
    Ready(Index),
    Reap,
}

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    let index = any::<Index>;
    let turn = prop_oneof![
        4 => index().prop_map(Turn::Deploy),
        4 => index().prop_map(Turn::Sync),
        2 => index().prop_map(Turn::Ready),
        1 => Just(Turn::Reap),
    ];
    vec(turn, 40..120)
}

fn amount() -> impl Strategy<Value = Value> {
    prop_oneof![
        (0..3).prop_map(|pods| json!(pods)),
        (0..=100).prop_map(|percent| json!(format!("{percent}%")))
    ]
}

/// `web-1` was good, `web-2` was abandoned part-way with `abandoned` of the pods, and `web-3` is to
/// run.
fn scene(spec: Value, replicas: u32, abandoned: u32) -> World {
    let abandoned = abandoned.min(replicas);
    let mut world = World::new(merged(spec, json!({ "replicas": replicas })));
    world
        .add_revision(Complete, replicas - abandoned)
        .add_revision(Failed, abandoned)
        .add_revision(Running, 0);
    world
}

fn take(world: &mut World, turn: &Turn) {
    match turn {
        Turn::Deploy(index) => {
            if let Next::Do(plan) =
                strategy::next(&world.seen(), &world.assignment(None), world.now)
                && !plan.effects.is_empty()
            {
                world.apply(index.get(&plan.effects));
            }
        }
        Turn::Sync(index) => _ = world.sync(&index.get(&world.revisions()).id.name),
        Turn::Ready(index) => {
            let pods = world.replicas("web-3");
            if !pods.is_empty() {
                world.set_ready(&index.get(&pods).id.name, true);
            }
        }
        Turn::Reap => _ = world.reap(),
    }
}

/// The most pods and the fewest ready ones that the sizes now set can lead to.
fn extremes(world: &World) -> (u32, u32) {
    world
        .revisions()
        .iter()
        .fold((0, 0), |(most, fewest), revision| {
            let pods = world.replicas(&revision.id.name);
            let ready = pods.iter().filter(|pod| pod.ready).count() as u32;
            (
                most + revision.replicas.max(pods.len() as u32),
                fewest + revision.replicas.min(ready),
            )
        })
}

proptest! {
    #![proptest_config(Config { cases: 96, ..seeded() })]

    #[test]
    fn rolling_stays_within_its_bounds(
        replicas in 0..8_u32, abandoned in 0..3_u32,
        surge in amount(), unavailable in amount(), turns in turns(),
    ) {
        let spec = rolling(json!({"maxSurge": surge, "maxUnavailable": unavailable}));
        let mut world = scene(spec, replicas, abandoned);
        let bounds = world.config().spec.as_ref().unwrap().strategy.bounds(replicas);
        for turn in &turns {
            take(&mut world, turn);
            let (most, fewest) = extremes(&world);
            prop_assert!(most <= bounds.ceiling, "{most} pods break {bounds:?}");
            prop_assert!(fewest >= bounds.floor, "{fewest} ready pods break {bounds:?}");
        }
        prop_assert_eq!(world.finish(), Exit::Done);
        prop_assert_eq!(world.sizes(), [0, 0, replicas]);
        prop_assert_eq!(extremes(&world), (replicas, replicas));
    }

    #[test]
    fn recreate_never_runs_two_versions(
        replicas in 0..5_u32, abandoned in 0..3_u32, turns in turns(),
    ) {
        let mut world = scene(recreate(json!({})), replicas, abandoned);
        for turn in &turns {
            take(&mut world, turn);
            let new = world.revision("web-3");
            let mut pods = world.names(Kind::Pod).into_iter().map(|name| world.pod(&name));
            let has_old_pod = pods.any(|pod| pod.role == Role::App && !pod.owner.is(&new));
            prop_assert!(new.replicas == 0 || !has_old_pod);
        }
        prop_assert_eq!(world.finish(), Exit::Done);
        prop_assert_eq!(world.sizes(), [0, 0, replicas]);
    }
}
