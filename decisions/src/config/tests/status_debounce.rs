//! Which statuses are written at once, and which wait.

use super::*;
use crate::config::StatusDebounce;
use crate::plan::{Action, Plan};

fn debounced(status_debounce: &mut StatusDebounce, world: &World) -> Plan {
    status_debounce.apply(
        config::next(&world.seen(), world.now),
        &world.seen(),
        world.now,
    )
}

fn writes_status(plan: &Plan) -> bool {
    plan.effects
        .iter()
        .any(|effect| matches!(effect.action, Action::SetStatus { .. }))
}

fn under_way() -> World {
    let mut world = World::updating(json!({}));
    world.reconcile();
    world
}

#[test]
fn counts_wait_a_second_however_often_they_change() {
    let (mut world, mut status_debounce) = (under_way(), StatusDebounce::default());
    for size in [1, 2] {
        let plan = debounced(
            &mut status_debounce,
            world.at(5).scale("web-2", size).sync("web-2"),
        );
        assert_eq!((writes_status(&plan), plan.wake_at), (false, Some(at(6))));
    }
    assert!(writes_status(&debounced(&mut status_debounce, world.at(6))));

    world.reconcile();
    assert_eq!(debounced(&mut status_debounce, &world), Plan::idle());
    assert_eq!(
        debounced(
            &mut status_debounce,
            world.at(9).scale("web-2", 3).sync("web-2")
        )
        .wake_at,
        Some(at(10))
    );
}

#[test]
fn what_someone_may_wait_for_is_written_at_once() {
    let scenes: [fn(&mut World) -> &mut World; 4] = [
        |world| world.set_phase("web-2", Complete),
        |world| world.set_phase("web-2", Failed),
        |world| world.edit_spec(json!({"paused": true})),
        |world| world.scale("web-1", 0).sync("web-1"),
    ];
    for (number, scene) in scenes.into_iter().enumerate() {
        assert!(
            writes_status(&debounced(
                &mut StatusDebounce::default(),
                scene(&mut under_way())
            )),
            "scene {number}"
        );
    }
}

#[test]
fn between_rollouts_only_the_last_pod_is_news() {
    let mut world = settled(json!({}));
    world.edit_spec(json!({"replicas": 5})).reconcile();
    assert!(!writes_status(&debounced(
        &mut StatusDebounce::default(),
        world.sync("web-1")
    )));
    assert!(writes_status(&debounced(
        &mut StatusDebounce::default(),
        world.set_ready("web-1-pod4", true).sync("web-1")
    )));
}
