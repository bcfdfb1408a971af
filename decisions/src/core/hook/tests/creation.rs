//! A hook whose pod cannot be made.

use super::*;

#[test]
fn a_refused_hook_is_recorded_and_tried_again_until_there_is_room() {
    let mut world = before(hook("Abort"));
    assert_eq!(world.refuse(QUOTA).deploy(), waits_until(10));
    assert_eq!(run(&world).refusal.as_deref(), Some(QUOTA));
    assert_says(world.events(EventReason::FailedCreate)[0], "pre hook");
    assert!(world.events(EventReason::Started).is_empty());

    assert_eq!(world.stop_refusing().at(10).deploy(), waits());
    assert_eq!((world.has(HOOK), run(&world).refusal), (true, None));
}

#[test]
fn a_hook_that_is_refused_for_the_whole_timeout_has_failed() {
    let mut world = before(hook("Abort"));
    world.refuse(QUOTA).deploy();
    assert_eq!(world.at(595).deploy(), waits_until(600));
    assert_eq!(
        failure(world.clear_record().at(600)),
        format!("pre hook: cannot be created: {QUOTA}")
    );
    assert_eq!(world.requests(), ["read web-2-hook-pre", "edit web-2"]);
}

#[test]
fn an_invalid_hook_fails_at_once_even_under_retry() {
    let mut world = before(hook("Retry"));
    assert_eq!(
        failure(world.refuse_as_invalid("bad name")),
        "pre hook: cannot be created: bad name"
    );
}

#[test]
fn an_unrelated_pod_of_the_same_name_fails_the_hook_and_is_not_touched() {
    let mut world = before(hook("Abort"));
    world.add_stranger(HOOK).patch(HOOK, kubelet::succeeded());
    assert_eq!(
        failure(&mut world),
        r#"pre hook: an unrelated pod "web-2-hook-pre" already exists"#
    );
    assert!(world.has(HOOK));
}

#[test]
fn an_unrelated_pod_that_is_being_deleted_is_waited_for() {
    let mut world = before(hook("Abort"));
    assert_eq!(
        world.add_stranger(HOOK).delete(HOOK, Grace::Usual).deploy(),
        waits_until(1)
    );
    assert_eq!(
        (world.reap().at(1).deploy(), creations(&mut world)),
        (waits(), 1)
    );
}
