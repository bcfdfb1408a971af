//! The stored position in a strategy's stages.

use serde_json::Value;

use super::*;

fn record(world: &World) -> Value {
    serde_json::from_str(world.annotation("web-2", keys::PROGRESS).unwrap()).unwrap()
}

fn set_cursor(world: &mut World, cursor: Value) -> &mut World {
    let record = merged(record(world), json!({"cursor": cursor}));
    world.annotate("web-2", keys::PROGRESS, record.to_string())
}

fn with_every_hook(strategy: fn(Value) -> Value) -> World {
    let hooks = json!({"pre": hook("Abort"), "mid": hook("Abort"), "post": hook("Abort")});
    World::updating(strategy(hooks))
}

/// Runs a rollout to its end, one thing each second, and calls `between` before each decision.
fn run_slowly(world: &mut World, mut between: impl FnMut(&mut World)) {
    for second in 0..100 {
        if let Next::Exit(exit) = world.at(second).restart().deploy() {
            return assert_eq!(exit, Exit::Done);
        }
        between(world);
        if let Some((stage, _)) = world.revision("web-2").progress.hooks.running() {
            world.patch(&format!("web-2-hook-{stage}"), kubelet::succeeded());
        }
        world.reap().sync_all().make_ready("web-2");
    }
    panic!("the rollout is stuck at the sizes {:?}", world.sizes());
}

#[test]
fn each_stage_that_waits_is_stored_with_the_time_at_which_it_was_entered() {
    let strategies: [(fn(_) -> _, &[_]); 2] = [
        (rolling, &["pre", "replace", "post"]),
        (
            recreate,
            &["pre", "stopOld", "mid", "firstPod", "allPods", "post"],
        ),
    ];
    for (strategy, expected) in strategies {
        let mut cursors: Vec<Value> = vec![];
        run_slowly(&mut with_every_hook(strategy), |world| {
            let cursor = record(world)["cursor"].clone();
            match cursors
                .last()
                .filter(|last| last["stage"] == cursor["stage"])
            {
                Some(last) => assert_eq!(cursor, *last),
                None => {
                    assert_eq!(cursor["enteredAt"], json!(world.now));
                    cursors.push(cursor);
                }
            }
        });
        let stages: Vec<_> = cursors.iter().map(|cursor| &cursor["stage"]).collect();
        assert_eq!(stages, expected);
    }
}

#[test]
fn the_cursor_is_stored_even_with_no_timeout() {
    let mut world = World::updating(recreate(json!({"timeoutSeconds": 0})));
    world.deploy_until_stuck();
    assert_eq!(record(&world)["cursor"]["stage"], "stopOld");
}

#[test]
fn a_stage_before_the_cursor_is_not_run_again() {
    let mut world = World::updating(recreate(json!({})));
    world.deploy_until_stuck();
    world.reap().deploy_until_stuck();
    world.make_ready("web-2").deploy_until_stuck();
    // By its size alone, the rollout would be back at its first pod.
    world
        .scale("web-2", 0)
        .sync("web-2")
        .reap()
        .clear_record()
        .deploy();
    assert_eq!(world.resizes(), ["web-2 to 4"]);
}

#[test]
fn a_rollout_whose_cursor_is_dropped_or_unknown_at_every_step_does_the_same() {
    for strategy in [rolling, recreate] {
        let scaling_and_hooks = |cursor: Option<Value>| {
            let mut world = with_every_hook(strategy);
            run_slowly(&mut world, |world| {
                if let Some(cursor) = &cursor {
                    set_cursor(world, cursor.clone());
                }
            });
            let mut requests = world.requests();
            requests
                .retain(|request| request.starts_with("scale") || request.starts_with("create"));
            requests
        };
        let usual = scaling_and_hooks(None);
        assert!(usual.contains(&"create web-2-hook-post".to_owned()));
        assert_eq!(scaling_and_hooks(Some(Value::Null)), usual);
        assert_eq!(scaling_and_hooks(Some(json!({"stage": "step-7"}))), usual);
    }
}

#[test]
fn a_pause_that_began_without_a_cursor_follows_replicas() {
    let mut world = World::updating(json!({}));
    world.deploy_until_stuck();
    change(&mut world, json!({"paused": true})).deploy();
    set_cursor(&mut world, Value::Null).deploy();
    assert_eq!(world.sizes(), [3, 2]);
    change(&mut world, json!({"replicas": 8})).deploy_until_stuck();
    assert_eq!(world.sizes(), [6, 3]);
}

#[test]
fn a_pause_just_before_a_hook_does_not_let_the_hook_skip_its_conditions() {
    let mut world = World::serving(rolling(json!({"post": hook("Abort")})));
    world
        .scale("web-1", 0)
        .sync("web-1")
        .add_revision(Running, 4);
    change(&mut world, json!({"paused": true})).deploy();
    change(world.make_unready("web-2"), json!({"paused": false})).deploy();
    assert!(!world.has("web-2-hook-post"));
    world.make_ready("web-2").deploy();
    assert!(world.has("web-2-hook-post"));
}
