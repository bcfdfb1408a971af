//! A hook runs at most once.

use super::*;
use crate::api::{Phase, keys};
use crate::plan::{Action, Creation};

/// The start is recorded, and the pod has not been made.
fn recorded() -> World {
    let mut world = before(hook("Abort"));
    let Next::Do(plan) = strategy::next(&world.seen(), &world.assignment(None), world.now) else {
        panic!("it ended")
    };
    world.apply(&plan.effects[0]);
    world
}

#[test]
fn the_start_is_recorded_before_the_pod_and_the_outcome_before_the_rollout_moves_on() {
    let mut world = before(hook("Abort"));
    world.deploy();
    assert_eq!(world.requests(), ["edit web-2", CREATE]);

    world.at(9).patch(HOOK, kubelet::succeeded()).deploy();
    assert_eq!(
        world.requests()[..3],
        ["edit web-2", "read web-2", "scale web-2 to 1"]
    );
    assert_eq!(
        run(&world)
            .outcome
            .map(|outcome| (outcome.at, outcome.failure)),
        Some((at(9), None))
    );
    assert_eq!(
        (
            world.events(EventReason::Started).len(),
            world.events(EventReason::Completed).len()
        ),
        (1, 1)
    );
}

#[test]
fn another_deployer_carries_on_with_the_same_pod() {
    let mut world = during(hook("Abort"));
    assert_eq!(
        world.patch(HOOK, kubelet::running()).restart().deploy(),
        waits()
    );
    assert_eq!(
        world.patch(HOOK, kubelet::succeeded()).restart().finish(),
        Exit::Done
    );
    assert_eq!(creations(&mut world), 0);
}

#[test]
fn a_finished_hook_does_not_run_again_when_its_pod_is_collected() {
    let mut world = during(hook("Retry"));
    world.patch(HOOK, kubelet::succeeded()).deploy();
    assert_eq!(world.remove(HOOK).restart().at(60).finish(), Exit::Done);
    assert_eq!(creations(&mut world), 0);
}

#[test]
fn a_pod_that_is_gone_with_no_outcome_has_failed_for_any_process() {
    for restarts in [false, true] {
        let mut world = during(hook("Abort"));
        if restarts {
            world.restart();
        }
        assert_eq!(
            failure(world.remove(HOOK)),
            r#"pre hook: its pod "web-2-hook-pre" is gone, and left no outcome"#
        );
        assert_eq!(world.requests(), ["read web-2-hook-pre", "edit web-2"]);
    }
}

#[test]
fn a_start_that_another_process_recorded_is_never_acted_on() {
    let mut world = recorded();
    assert_says(&failure(world.restart()), "left no outcome");
    assert_eq!(creations(&mut world), 0);
}

#[test]
fn a_pod_that_is_only_missing_from_the_cache_is_not_lost() {
    let mut world = recorded();
    let pod = Creation::Hook(world.revision("web-2"), HookStage::Pre);
    assert_eq!(
        world.clear_record().lag(HOOK).make(pod).restart().deploy(),
        waits()
    );
    assert_eq!(world.requests(), ["read web-2-hook-pre"]);
}

#[test]
fn a_pod_whose_creation_lost_its_reply_counts_as_made() {
    let mut world = before(hook("Abort"));
    world
        .refuse("the API server did not answer in time")
        .deploy();
    let pod = Creation::Hook(world.revision("web-2"), HookStage::Pre);
    assert_eq!(world.stop_refusing().make(pod).deploy(), waits());
    assert_eq!(run(&world).refusal, None);

    assert_says(&failure(world.remove(HOOK).at(60)), "left no outcome");
    assert_eq!(creations(&mut world), 0);
}

#[test]
fn after_a_lost_reply_the_pod_is_looked_for_before_it_can_come_and_go() {
    let mut world = recorded();
    let pod = Creation::Hook(world.revision("web-2"), HookStage::Pre);
    let creation = Plan::act(Action::Create(pod.clone()));
    world
        .refuse("the API server did not answer in time")
        .apply(&creation.effects[0]);
    world.stop_refusing().lag(HOOK).make(pod).deploy();

    assert_says(&failure(world.remove(HOOK).at(60)), "left no outcome");
    assert_eq!(creations(&mut world), 0);
}

#[test]
fn a_users_retry_runs_the_hook_again_and_does_not_believe_the_earlier_pod() {
    let mut world = during(hook("Abort"));
    world.patch(HOOK, kubelet::succeeded()).deploy();
    world
        .set_phase("web-2", Phase::New)
        .annotate("web-2", keys::ATTEMPT, r#"{"retries": 1}"#);
    world
        .annotate("web-2", keys::PROGRESS, ())
        .clear_record()
        .restart();
    assert_eq!(world.deploy(), waits());
    assert_eq!(
        world.requests(),
        ["force delete web-2-hook-pre", "edit web-2", CREATE]
    );
}

#[test]
fn a_pause_lets_a_running_hook_end_but_starts_none() {
    let pause = |world: &mut World| world.edit_spec(json!({"paused": true})).reconcile();
    let mut world = before(hook("Abort"));
    pause(&mut world);
    assert_eq!(
        (world.deploy(), world.has(HOOK)),
        (Next::Do(Plan::idle()), false)
    );

    let mut world = during(hook("Abort"));
    pause(&mut world);
    assert_eq!(
        world.patch(HOOK, kubelet::succeeded()).deploy(),
        Next::Do(Plan::idle())
    );
    assert_eq!(
        (run(&world).outcome.is_some(), world.sizes()),
        (true, vec![4, 0])
    );
}
