//! A deployer writes nothing once the rollout is no longer its own.

use super::*;

type Scene = fn(&mut World) -> &mut World;

#[test]
fn a_deployer_stands_down_without_a_write() {
    let scenes: [(Scene, &str); 9] = [
        (|world| world.cancel("web-1"), "was cancelled"),
        (|world| world.set_phase("web-1", Failed), "has failed"),
        (
            |world| world.annotate("web-1", keys::ATTEMPT, r#"{"closed": true}"#),
            "has failed",
        ),
        (
            |world| world.annotate("web-1", keys::ATTEMPT, r#"{"retries": 1}"#),
            "has another deployer",
        ),
        (
            |world| world.add_revision(Running, 0),
            "has a newer revision",
        ),
        (|world| world.remove("web-1"), "does not exist"),
        (
            |world| world.patch("web-1", json!({"metadata": {"deletionTimestamp": at(0)}})),
            "does not exist",
        ),
        (
            |world| world.annotate("web-1", keys::FROZEN_CONFIG, "{"),
            "cannot be read",
        ),
        (
            |world| world.annotate("web-1", keys::PROGRESS, "{"),
            "cannot be read",
        ),
    ];
    for (scene, words) in scenes {
        let mut world = World::running(json!({}));
        let assignment = world.assignment(None);
        let Next::Exit(Exit::StoodDown(why)) = scene(&mut world).deploy_as(&assignment) else {
            panic!("{words}")
        };
        assert_says(&why, words);
        assert!(world.requests().is_empty());
    }
}

#[test]
fn a_replaced_deployer_that_comes_back_stands_down() {
    let mut world = World::running(json!({}));
    let first = world.assignment(None);
    world.remove("web-1-deploy").roll();
    assert!(matches!(
        world.deploy_as(&first),
        Next::Exit(Exit::StoodDown(_))
    ));
    assert_eq!(world.finish(), Exit::Done);
}

#[test]
fn a_cancel_that_the_cache_has_missed_stops_the_next_write() {
    let mut world = World::running(json!({}));
    assert!(matches!(
        world.lag("web-1").cancel("web-1").deploy(),
        Next::Exit(Exit::StoodDown(_))
    ));
    assert_eq!(
        world.requests(),
        ["scale web-1 to 4: conflict", "read web-1"]
    );
}

#[test]
fn a_cancel_that_the_cache_has_missed_stops_a_write_to_the_old_revision_too() {
    let mut world = World::updating(json!({"replicas": 1}));
    world.deploy_until_stuck();
    world.make_ready("web-2").lag("web-2").cancel("web-2");
    assert!(matches!(world.deploy(), Next::Exit(Exit::StoodDown(_))));
    assert_eq!(world.sizes(), [1, 1]);
}

#[test]
fn a_complete_rollout_is_done_even_with_a_cancel_mark() {
    let mut world = World::serving(json!({}));
    assert_eq!(world.cancel("web-1").deploy(), Next::Exit(Exit::Done));
    assert!(world.requests().is_empty());
}

#[test]
fn a_custom_strategy_is_not_the_built_in_deployers_to_run() {
    let mut world = World::running(json!({"strategy": {"type": "Custom", "customParams": {}}}));
    let Next::Exit(Exit::StoodDown(why)) = world.deploy() else {
        panic!("it ran")
    };
    assert_says(&why, "customParams.image");
}
