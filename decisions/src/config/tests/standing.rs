//! The state of a config, and the conditions that tell Helm and Flux about it.

use super::*;
use crate::api::ConditionKind::{Ready, Reconciling, Stalled};
use crate::config::request;
use crate::testing::fixtures::trigger;

/// What a tool that uses the kstatus library makes of the conditions.
#[derive(Debug, PartialEq)]
enum Tool {
    Succeeds,
    Waits,
    Fails,
    /// None of the three conditions is there.
    IsNotAsked,
}

fn tool(world: &World) -> Tool {
    let status = world.status();
    assert_eq!(status.observed_generation, world.config().generation);
    let values = [Ready, Reconciling, Stalled]
        .map(|kind| status.condition(kind).map(|condition| condition.status));
    let (yes, no) = (Some(ConditionStatus::True), Some(ConditionStatus::False));
    match values {
        [None, None, None] => Tool::IsNotAsked,
        _ if values == [yes, None, None] => Tool::Succeeds,
        _ if values == [no, yes, None] => Tool::Waits,
        _ if values == [no, None, yes] => Tool::Fails,
        _ => panic!("the conditions contradict each other: {values:?}"),
    }
}

#[track_caller]
fn assert_standing(world: &mut World, expected: WorkloadState, for_tools: Tool, message: &str) {
    world.reconcile();
    assert_eq!((state(world), tool(world)), (expected, for_tools));
    assert_says(&world.status().message, message);
}

fn triggered(automatic: bool) -> Value {
    json!({"triggers": [{"type": "ConfigChange"}, trigger("app:latest", "main", automatic)]})
}

#[test]
fn a_rollout_is_waited_for_until_it_is_complete() {
    let mut world = settled(json!({}));
    assert_standing(
        &mut world,
        WorkloadState::Healthy,
        Tool::Succeeds,
        "web-1 is rolled out",
    );
    world.set_image("shop:2");
    for phase in [New, Pending, Running] {
        world.reconcile();
        world.set_phase("web-2", phase);
        assert_standing(
            &mut world,
            WorkloadState::Progressing,
            Tool::Waits,
            "web-2 is rolling out",
        );
    }
    world
        .scale("web-1", 0)
        .scale("web-2", 4)
        .sync_all()
        .make_ready("web-2")
        .set_phase("web-2", Complete);
    assert_standing(
        &mut world,
        WorkloadState::Healthy,
        Tool::Succeeds,
        "web-2 is rolled out",
    );
}

#[test]
fn a_rollout_that_ended_badly_says_which_revision_serves() {
    let mut world = World::updating(json!({}));
    world.set_phase("web-2", Failed);
    assert_standing(
        &mut world,
        WorkloadState::Failed,
        Tool::Fails,
        "web-2 failed, so web-1 serves",
    );

    let mut world = World::updating(json!({}));
    world.cancel("web-2");
    assert_standing(
        &mut world,
        WorkloadState::Progressing,
        Tool::Waits,
        "web-2 is being cancelled",
    );
    world.set_phase("web-2", Failed);
    assert_standing(
        &mut world,
        WorkloadState::Cancelled,
        Tool::Fails,
        "web-2 was cancelled, so web-1 serves",
    );

    let mut world = World::first_rollout(json!({}));
    world.set_phase("web-1", Failed);
    assert_standing(
        &mut world,
        WorkloadState::Failed,
        Tool::Fails,
        "no revision serves",
    );
}

#[test]
fn the_failure_of_one_generation_is_not_held_against_the_next() {
    let mut world = World::updating(json!({}));
    world.set_phase("web-2", Failed).reconcile();
    world.set_image("shop:3");
    assert_standing(&mut world, WorkloadState::Progressing, Tool::Waits, "web-3");
}

#[test]
fn a_config_that_waits_for_a_person_neither_holds_a_tool_up_nor_fails_it() {
    let mut world = World::updating(json!({"paused": true}));
    assert_standing(
        &mut world,
        WorkloadState::Paused,
        Tool::IsNotAsked,
        "paused",
    );

    let mut world = settled(json!({}));
    world.edit_spec(json!({"paused": true}));
    assert_standing(
        &mut world,
        WorkloadState::Healthy,
        Tool::IsNotAsked,
        "web-1 is rolled out",
    );
    world.set_image("shop:2");
    assert_standing(
        &mut world,
        WorkloadState::Paused,
        Tool::IsNotAsked,
        "paused",
    );

    let mut world = World::new(json!({"triggers": []}));
    assert_standing(
        &mut world,
        WorkloadState::Paused,
        Tool::IsNotAsked,
        "manual rollout",
    );

    let mut world = settled(json!({"triggers": []}));
    world.set_image("shop:2");
    assert_standing(
        &mut world,
        WorkloadState::Paused,
        Tool::IsNotAsked,
        "no ConfigChange trigger",
    );
}

#[test]
fn a_missing_image_fails_a_tool_only_after_30_seconds() {
    let mut world = World::new(triggered(true));
    world.set_image(" ");
    assert_standing(
        &mut world,
        WorkloadState::Blocked,
        Tool::Waits,
        "app:latest",
    );
    assert_eq!(world.at(30).reconcile(), Some(at(31)));
    assert_eq!(tool(&world), Tool::Waits);
    assert_standing(
        world.at(31),
        WorkloadState::Blocked,
        Tool::Fails,
        "app:latest",
    );
    world.tag("app", "shop:2");
    assert_standing(
        &mut world,
        WorkloadState::Progressing,
        Tool::Waits,
        "web-1 is rolling out",
    );
}

#[test]
fn an_invalid_template_fails_a_tool_at_once_and_another_refusal_only_if_it_lasts() {
    let mut world = settled(json!({}));
    world
        .refuse_as_invalid("unsupported value")
        .set_image("shop:2");
    assert_standing(
        &mut world,
        WorkloadState::Blocked,
        Tool::Fails,
        "unsupported value",
    );

    let mut world = settled(json!({}));
    world.refuse(QUOTA).set_image("shop:2");
    assert_standing(&mut world, WorkloadState::Blocked, Tool::Waits, QUOTA);
    assert_standing(world.at(31), WorkloadState::Blocked, Tool::Fails, QUOTA);

    let mut world = settled(json!({}));
    world.edit_spec(json!({"replicas": "four"}));
    assert_standing(
        &mut world,
        WorkloadState::Blocked,
        Tool::Fails,
        "cannot be read",
    );
}

#[test]
fn a_request_for_a_manual_rollout_takes_ready_away_in_the_same_write() {
    let world = settled(json!({}));
    let status = config::requesting(&world.config(), 2, false, at(0));
    assert_eq!(
        (status.state, status.ready_generation()),
        (Some(WorkloadState::Progressing), None)
    );
}

#[test]
fn a_reverted_edit_is_not_ready_because_the_cache_misses_the_revision_that_it_started() {
    let mut world = settled(json!({}));
    world
        .set_image("shop:2")
        .lag("web-2")
        .add_revision(Running, 0);
    world.set_image("shop:1");
    assert_standing(&mut world, WorkloadState::Progressing, Tool::Waits, "web-2");
}

#[test]
fn a_config_that_was_never_edited_is_ready_without_a_read() {
    let mut world = World::serving(json!({}));
    assert_standing(&mut world, WorkloadState::Healthy, Tool::Succeeds, "web-1");
    assert_eq!(world.requests(), ["set status"]);
}

/// `web-3` is Complete after an undo from `shop:2` back to `shop:1`.
fn undone() -> World {
    let mut world = World::new(triggered(true));
    for (revision, image) in [("web-1", "shop:1"), ("web-2", "shop:2")] {
        world.tag("app", image).reconcile();
        complete(&mut world, revision);
    }
    let (seen, config) = (world.seen(), world.config());
    let request = crate::config::request::Request::of(&seen, &config).unwrap();
    let target = request::undo_target(&request, None).unwrap();
    let frozen = serde_json::from_value(world.json("web-1")["spec"]["template"].clone()).unwrap();
    assert_eq!(
        request::tags_to_move_back(&request, &frozen),
        [("app:latest".to_owned(), "shop:1".to_owned())]
    );
    let action = request::undo(&request, target, &frozen, Hooks::Run)
        .unwrap()
        .action
        .unwrap();
    world.apply(&crate::plan::Plan::act(action).effects[0]);
    world.reconcile();
    complete(&mut world, "web-3");
    world
}

fn complete(world: &mut World, revision: &str) {
    world
        .scale(revision, 4)
        .sync(revision)
        .make_ready(revision)
        .set_phase(revision, Complete)
        .reconcile();
}

#[test]
fn an_undo_ends_healthy_and_a_later_release_to_its_tag_is_blocked() {
    let mut world = undone();
    assert_standing(&mut world, WorkloadState::Healthy, Tool::Succeeds, "web-3");
    world.tag("app", "shop:3");
    assert_standing(
        &mut world,
        WorkloadState::Blocked,
        Tool::Fails,
        "the tag app:latest has moved to shop:3",
    );
    world.tag("app", "shop:1");
    assert_standing(&mut world, WorkloadState::Healthy, Tool::Succeeds, "web-3");
}

#[test]
fn a_trigger_that_the_user_turned_off_blocks_nothing_even_after_an_undo() {
    let mut world = undone();
    world
        .tag("app", "shop:1")
        .edit_spec(triggered(true))
        .reconcile();
    assert!(world.config().undone_images().is_empty());
    world.edit_spec(triggered(false)).tag("app", "shop:3");
    assert_standing(&mut world, WorkloadState::Healthy, Tool::Succeeds, "web-3");
}

#[test]
fn a_status_with_an_unknown_state_is_replaced() {
    let mut world = settled(json!({}));
    world.patch("web", json!({"status": {"state": "Hibernating"}}));
    assert_eq!(world.status().state, None);
    assert_standing(&mut world, WorkloadState::Healthy, Tool::Succeeds, "web-1");
}
