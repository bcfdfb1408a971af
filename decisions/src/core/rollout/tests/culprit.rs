//! Whose log is kept when a rollout fails, and that one cause is told once.

use super::*;
use crate::core::rollout::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS};

fn fail_deployer(world: &mut World, code: u8) {
    let status = kubelet::failed("deployment", code.into(), "it gave up");
    world.patch(DEPLOYER, status).clear_record().roll();
}

fn with_new_pod(status: serde_json::Value) -> World {
    let mut world = World::running(json!({}));
    world.deploy();
    world
        .sync_all()
        .patch("web-1-pod0", kubelet::pod("Running", [status]));
    world
}

#[test]
fn a_crashed_pods_log_is_kept_before_the_rollback_can_delete_it() {
    for (status, run) in [
        (kubelet::crash_looping("main", 3), "previous"),
        (kubelet::exited("main", 3), "current"),
    ] {
        let mut world = with_new_pod(status);
        fail_deployer(world.keep_failure_logs(), EXIT_NO_PROGRESS);
        let keep = format!("keep the {run} log of web-1-pod0/main in web-1-failure-log");
        assert_eq!(world.requests(), [keep.as_str(), "move web-1 to Failed"]);
        assert!(world.revision("web-1").attempt.spec_at_fault);
    }
}

#[test]
fn no_log_is_kept_if_the_operator_says_so_or_the_container_never_ran() {
    let mut turned_off = with_new_pod(kubelet::crash_looping("main", 3));
    let mut never_ran = with_new_pod(kubelet::waiting("main", "ImagePullBackOff", ""));
    never_ran.keep_failure_logs();
    for world in [&mut turned_off, &mut never_ran] {
        fail_deployer(world, EXIT_NO_PROGRESS);
        assert_eq!(world.requests(), ["move web-1 to Failed"]);
    }
    assert!(!never_ran.revision("web-1").attempt.spec_at_fault);
}

#[test]
fn a_deployers_own_log_is_kept_if_nothing_else_is_at_fault() {
    let mut world = World::running(json!({}));
    fail_deployer(world.keep_failure_logs(), 1);
    assert_says(&world.requests()[0], "log of web-1-deploy/deployment");
}

/// A real kubelet reports a container's exit first, and the pod's phase in a later write.
#[test]
fn a_failed_hook_gives_its_config_one_warning_and_has_its_log_kept() {
    let mut world = in_a_hook();
    world.keep_failure_logs();
    world
        .patch(
            HOOK,
            kubelet::pod("Running", [kubelet::exited("lifecycle", 7)]),
        )
        .roll();
    world
        .patch(HOOK, kubelet::failed("lifecycle", 7, ""))
        .roll();
    world.deploy();
    let exited = kubelet::exited("deployment", EXIT_HOOK_FAILED.into());
    world
        .patch(DEPLOYER, kubelet::pod("Running", [exited]))
        .roll();
    let failed = kubelet::failed("deployment", EXIT_HOOK_FAILED.into(), "pre hook: code 7");
    world.patch(DEPLOYER, failed).roll();

    let warnings = world.notices().iter().filter_map(|notice| match notice {
        Notice::Event(event) if event.reason.is_warning() && event.about.kind == Kind::Config => {
            Some(event.reason)
        }
        _ => None,
    });
    assert_eq!(warnings.collect::<Vec<_>>(), [EventReason::RolloutFailed]);
    let keep = "keep the current log of web-1-hook-pre/lifecycle in web-1-failure-log";
    assert!(world.requests().contains(&keep.to_owned()));
}
