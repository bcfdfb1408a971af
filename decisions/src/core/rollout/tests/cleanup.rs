//! Which pods outlive their rollout.

use super::*;

/// Runs one rollout to each end, and returns the pods that are left.
fn pods_after(ends: &[&str]) -> Vec<String> {
    let mut world = World::new(json!({}));
    for (number, end) in (1..).zip(ends) {
        world.add_revision(New, 0).roll();
        let code = i32::from(*end != "complete");
        if *end == "cancelled" {
            world.cancel(&format!("web-{number}"));
        }
        let status = if code == 0 {
            kubelet::succeeded()
        } else {
            kubelet::failed("deployment", code, "")
        };
        world.patch(&format!("web-{number}-deploy"), status).roll();
    }
    world.names(Kind::Pod)
}

#[test]
fn finished_pods_stay_for_the_latest_rollout_and_the_latest_failure() {
    assert_eq!(pods_after(&["complete", "complete"]), ["web-2-deploy"]);
    assert_eq!(pods_after(&["failed", "failed"]), ["web-2-deploy"]);
    assert_eq!(
        pods_after(&["failed", "failed", "complete", "complete"]),
        ["web-2-deploy", "web-4-deploy"]
    );
}

#[test]
fn a_cancelled_rollout_does_not_displace_the_latest_failure() {
    assert_eq!(
        pods_after(&["failed", "cancelled", "complete"]),
        ["web-1-deploy", "web-3-deploy"]
    );
}

#[test]
fn a_failed_rollout_stops_what_still_runs_and_keeps_what_has_ended() {
    let mut world = in_a_hook();
    world
        .patch(DEPLOYER, kubelet::failed("deployment", 1, ""))
        .roll();
    assert_eq!(
        world.requests(),
        ["move web-1 to Failed", "delete web-1-hook-pre"]
    );
}

#[test]
fn a_failed_job_stays_for_its_logs_and_a_running_one_does_not() {
    for (status, stays) in [
        (kubelet::job_ended("Failed", "", "0"), true),
        (json!({}), false),
    ] {
        let mut world = in_an_indexed_hook();
        world
            .patch(HOOK, status)
            .patch(DEPLOYER, kubelet::failed("deployment", 1, ""))
            .roll();
        assert_eq!(world.has(HOOK), stays);
    }
}

#[test]
fn an_older_rollouts_job_goes_with_its_pods_but_the_application_stays() {
    let mut world = in_an_indexed_hook();
    world
        .patch(HOOK, kubelet::job_ended("Complete", "0-1", ""))
        .patch("web-1-hook-pre-0", kubelet::succeeded());
    world
        .scale("web-1", 1)
        .sync("web-1")
        .patch(DEPLOYER, kubelet::succeeded())
        .roll();
    assert!(world.has(HOOK));

    world.add_revision(Complete, 0).roll();
    assert!(!world.has(HOOK));
    assert_eq!(world.reap().names(Kind::Pod), ["web-1-pod0"]);
}
