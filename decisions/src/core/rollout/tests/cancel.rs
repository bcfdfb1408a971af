//! Cancellation, and its rank among the other ways to end.

use super::*;

const BY_USER: &str = "cancelled by the user";

#[test]
fn a_cancelled_rollout_fails_only_once_all_its_pods_have_stopped() {
    let mut world = in_a_hook();
    world.cancel("web-1").roll();
    assert_eq!(
        world.requests(),
        ["delete web-1-deploy", "delete web-1-hook-pre"]
    );

    world.remove(DEPLOYER).roll();
    assert_eq!(phase(&world), Running);
    world.remove(HOOK).roll();
    assert_failed(&world, Outcome::Cancelled, BY_USER);
    assert_eq!(world.events(EventReason::RolloutCancelled).len(), 1);
}

#[test]
fn a_rollout_cancelled_in_new_gets_no_deployer_whatever_the_letter_case() {
    for mark in ["true", "True", "TRUE"] {
        let mut world = World::first_rollout(json!({}));
        world.annotate("web-1", keys::CANCELLED, mark).roll();
        assert_eq!(
            world.requests(),
            ["read web-1-deploy", "move web-1 to Failed"]
        );
        assert_failed(&world, Outcome::Cancelled, BY_USER);
    }
}

#[test]
fn a_cancel_stops_a_deployer_that_the_cache_has_not_seen() {
    let mut world = World::first_rollout(json!({}));
    let deployer = Creation::Deployer(world.revision("web-1"));
    world.lag(DEPLOYER).make(deployer).cancel("web-1").roll();
    assert_eq!(
        world.requests(),
        ["read web-1-deploy", "delete web-1-deploy"]
    );
}

#[test]
fn a_pod_whose_node_is_gone_is_written_off_thirty_seconds_past_its_grace() {
    let mut world = World::running(json!({}));
    assert_eq!(world.cancel("web-1").roll(), Some(at(40)));

    world.now = just_before(40);
    assert_eq!((world.roll(), phase(&world)), (Some(at(40)), Running));
    world.at(40).roll();
    assert_failed(&world, Outcome::Cancelled, BY_USER);
}

#[test]
fn a_job_is_deleted_before_its_pods_so_that_it_makes_no_more() {
    let mut world = in_an_indexed_hook();
    world.cancel("web-1").roll();
    assert_eq!(
        world.requests(),
        [
            "delete web-1-hook-pre",
            "delete web-1-deploy",
            "delete web-1-hook-pre-0"
        ]
    );
    world.reap().roll();
    assert_failed(&world, Outcome::Cancelled, BY_USER);
}

#[test]
fn success_outranks_cancellation() {
    let mut world = World::running(json!({}));
    world.cancel("web-1").roll();
    world.patch(DEPLOYER, kubelet::succeeded()).roll();

    let revision = world.revision("web-1");
    assert_eq!(
        (
            revision.phase,
            revision.cancellation.is_some(),
            revision.reason.as_str()
        ),
        (Complete, false, "config change")
    );
    assert_eq!(world.events(EventReason::FailedCancellation).len(), 1);
    assert_eq!(outcomes(&world), [Outcome::Complete]);
}

#[test]
fn a_cancel_does_not_delete_a_success_that_the_cache_has_not_seen() {
    let mut world = World::running(json!({}));
    world
        .lag(DEPLOYER)
        .patch(DEPLOYER, kubelet::succeeded())
        .cancel("web-1")
        .roll();
    assert_eq!(
        world.requests(),
        [
            "delete web-1-deploy: conflict",
            "read web-1-deploy",
            "move web-1 to Complete"
        ]
    );
}

#[test]
fn success_outranks_a_newer_revision() {
    let mut world = World::running(json!({}));
    world
        .patch(DEPLOYER, kubelet::succeeded())
        .add_revision(New, 0)
        .roll();
    assert_eq!(phase(&world), Complete);
}

#[test]
fn cancellation_outranks_disruption_failure_and_the_deadline() {
    for status in [kubelet::evicted(), kubelet::failed("deployment", 1, "")] {
        let mut world = World::running(json!({}));
        world.patch(DEPLOYER, status).cancel("web-1").roll();
        assert_failed(&world, Outcome::Cancelled, BY_USER);
    }
    let mut world = World::first_rollout(json!({}));
    world.cancel("web-1").at(601).roll();
    assert_failed(&world, Outcome::Cancelled, BY_USER);
}

#[test]
fn a_cancel_mark_on_a_complete_rollout_means_nothing() {
    let mut world = World::running(json!({}));
    world.patch(DEPLOYER, kubelet::succeeded()).roll();
    world.clear_record().cancel("web-1").roll();
    assert!(world.requests().is_empty());
}
