//! What each failure policy makes of each way to fail.

use super::*;

#[test]
fn abort_ends_the_rollout_and_names_the_culprit_to_every_deployer() {
    let mut world = during(hook("abort"));
    let expected = "pre hook: \"lifecycle\" exited with code 7 (image: shop:1); \
                    for logs run: kubectl -n shop logs web-2-hook-pre -c lifecycle";
    assert_eq!(
        failure(world.patch(HOOK, kubelet::failed("lifecycle", 7, ""))),
        expected
    );
    assert_eq!(failure(world.remove(HOOK).restart()), expected);
    // The event of the rollout's failure is the one that tells it.
    assert_eq!(world.events(EventReason::Failed), [""; 0]);
}

#[test]
fn ignore_goes_on_after_a_failure_an_eviction_or_a_loss() {
    for status in [
        Some(kubelet::failed("lifecycle", 7, "")),
        Some(kubelet::evicted()),
        None,
    ] {
        let mut world = during(hook("Ignore"));
        match status {
            Some(status) => world.patch(HOOK, status),
            None => world.remove(HOOK),
        };
        assert_eq!((world.finish(), creations(&mut world)), (Exit::Done, 0));
        assert_says(
            world.events(EventReason::Failed)[0],
            "Ignoring a failure of the pre hook",
        );
    }
}

#[test]
fn abort_does_not_run_an_evicted_hook_again() {
    let mut world = during(hook("Abort"));
    assert_says(
        &failure(world.patch(HOOK, kubelet::evicted())),
        "stopped by its node: The node was low on memory.",
    );
}

#[test]
fn retry_goes_on_only_after_the_real_success() {
    let mut world = during(hook("Retry"));
    for container in [
        kubelet::exited("lifecycle", 1),
        kubelet::crash_looping("lifecycle", 1),
    ] {
        assert_eq!(
            world
                .patch(HOOK, kubelet::pod("Running", [container]))
                .deploy(),
            waits()
        );
    }
    assert!(world.requests().is_empty());
    assert_eq!(world.patch(HOOK, kubelet::succeeded()).finish(), Exit::Done);
    assert_eq!(world.events(EventReason::Completed).len(), 1);
}

#[test]
fn retry_makes_a_new_pod_for_a_lost_one_but_not_in_a_tight_loop() {
    let mut world = during(hook("Retry"));
    assert_eq!(
        world.patch(HOOK, kubelet::evicted()).deploy(),
        waits_until(5)
    );
    assert_eq!((world.at(5).deploy(), creations(&mut world)), (waits(), 1));
    assert_eq!(world.remove(HOOK).restart().deploy(), waits_until(10));
    assert_eq!((world.at(10).deploy(), creations(&mut world)), (waits(), 1));
}

#[test]
fn retry_ends_at_the_active_deadline() {
    assert_says(
        &failure(during(hook("Retry")).patch(HOOK, kubelet::expired())),
        "ran past activeDeadlineSeconds",
    );
}

#[test]
fn a_deleted_hook_is_waited_for_until_it_is_written_off() {
    let mut world = during(hook("Abort"));
    world.delete(HOOK, Grace::Usual).now = just_before(40);
    assert_eq!(world.deploy(), waits_until(40));
    assert_eq!(
        failure(world.at(40)),
        r#"pre hook: its pod "web-2-hook-pre" was deleted"#
    );
}

fn beside_a_sidecar(policy: &str, own: Value, sidecar: Value) -> World {
    let mut world = during(hook(policy));
    world
        .inject(HOOK, "containers", "proxy")
        .patch(HOOK, kubelet::pod("Running", [own, sidecar]));
    world
}

#[test]
fn a_hook_is_done_when_its_own_container_is_whatever_a_sidecar_does() {
    use kubelet::{exited, started};
    assert_eq!(
        beside_a_sidecar("Abort", exited("lifecycle", 0), started("proxy")).finish(),
        Exit::Done
    );
    assert_eq!(
        beside_a_sidecar("Abort", exited("lifecycle", 0), exited("proxy", 1)).finish(),
        Exit::Done
    );
    assert_eq!(
        beside_a_sidecar("Abort", started("lifecycle"), exited("proxy", 1)).deploy(),
        waits()
    );
    assert_eq!(
        beside_a_sidecar("Retry", exited("lifecycle", 7), started("proxy")).deploy(),
        waits()
    );
    assert_says(
        &failure(&mut beside_a_sidecar(
            "Abort",
            exited("lifecycle", 7),
            started("proxy"),
        )),
        "code 7",
    );
}
