//! Reverts, undos and restarts, and what they do to a refused template.

use super::*;
use crate::testing::fixtures::{at, merged};

#[test]
fn a_revert_is_healthy_at_once_and_lets_the_refused_template_be_tried_again() {
    let mut world = cancelled();
    let pods = world.names(Kind::Pod);
    assert_eq!(fence_of(&world, "web-1"), "follow");
    world.set_image("shop:1").wait(0);
    assert_eq!(
        (world.sizes(), world.names(Kind::Pod)),
        (vec![0, 0, 4], pods)
    );
    assert_eq!(
        (world.reason(Guarded), world.reason(StatusFenced)),
        ("Healthy".into(), String::new())
    );

    world.set_image("shop:2").wait(5);
    assert_eq!(world.holder("web-4"), world.holder("web-2"));
    assert_eq!(world.running_images(), "shop:1=3 shop:2=1");
}

#[test]
fn a_restart_after_a_refusal_restarts_the_template_that_serves() {
    let mut world = cancelled();
    world.restart_pods().wait(5);
    assert_eq!(world.running_images(), "shop:1=1 shop:1=3");
    world.promote().wait(0);
    assert_eq!(
        (world.sizes(), world.running_images()),
        (vec![0, 0, 4], "shop:1=4".into())
    );
    assert_eq!(
        (outlook(&world), world.reason(Progressing)),
        (Outlook::Cancelled, FAILED.into())
    );
    // The fourth is for the spec's own template, so that Kubernetes has none to create.
    assert_eq!(world.names(Kind::ReplicaSet).len(), 4);
}

#[test]
fn a_manual_rollout_or_a_retry_asks_for_a_refused_template_again() {
    let mut world = cancelled();
    world.command(|it| request::retry(it, Hooks::Run)).wait(0);
    assert_eq!(
        (world.sizes(), world.revision("web-2").attempt.retries),
        (vec![3, 1], 1)
    );
    // The request is spent, so the next refusal stands.
    world.command(request::cancel).wait(60);
    assert_eq!(world.sizes(), [4, 0]);

    let now = world.now;
    world.command(|it| it.roll_out(Hooks::Run, now)).wait(0);
    assert_eq!(world.running_images(), "shop:1=3 shop:2=1");
}

#[test]
fn a_return_to_the_release_before_skips_the_steps_and_a_return_from_there_does_not() {
    let mut world = in_canary();
    world.promote().wait(0).set_image("shop:1").wait(5);
    assert_eq!(world.running_images(), "shop:1=4");
    world.set_image("shop:2").wait(5);
    assert_eq!(world.running_images(), "shop:1=3 shop:2=1");
}

#[test]
fn an_undone_template_stays_out_when_it_is_applied_again_however_soon() {
    for seconds in [None, Some(5)] {
        let mut world = in_canary();
        undo(world.promote().wait(0));
        if let Some(seconds) = seconds {
            world.wait(seconds);
        }
        world.set_image("shop:2").wait(60);
        assert_eq!(world.running_images(), "shop:1=4", "{seconds:?}");
        assert_says(&message(&world), "was undone and has been applied again");
    }
}

#[test]
fn a_revert_does_not_let_a_restart_past_the_steps_that_it_has_yet_to_take() {
    let mut world = World::guarded(canary(), json!({}));
    world.restart_pods().wait(5).change_image("shop:2").wait(5);
    assert_eq!(world.change_image("shop:1").wait(60).sizes(), [3, 0, 0, 1]);
    assert!(world.revision("web-4").awaits_approval());
}

#[test]
fn a_revert_stops_a_canary_in_a_freeze_although_it_leaves_a_restart_in_the_spec() {
    let mut restarted_first = World::guarded(canary(), json!({}));
    restarted_first
        .restart_pods()
        .wait(5)
        .change_image("shop:2");
    let mut asked_again = cancelled();
    let now = asked_again.now;
    asked_again.command(|it| it.roll_out(Hooks::Run, now));

    for mut world in [restarted_first, asked_again] {
        assert_eq!(world.wait(5).running_images(), "shop:1=3 shop:2=1");
        world.set_policy(merged(canary(), json!({"freeze": [{"until": at(7200)}]})));
        let images = world.change_image("shop:1").wait(60).running_images();
        assert!(!images.contains("shop:2"), "{images}");
    }
}
