//! A user's retry is a fresh attempt.

use super::*;
use crate::api::Progress;
use crate::observed::{Observed, Read};
use crate::plan::{Action, Plan};

fn fail(world: &mut World) -> &mut World {
    world
        .patch(DEPLOYER, kubelet::failed("deployment", 1, ""))
        .roll();
    world.clear_record()
}

#[test]
fn a_retry_starts_with_a_clean_record() {
    let mut world = in_a_hook();
    world
        .patch(HOOK, kubelet::failed("lifecycle", 7, ""))
        .deploy();
    fail(&mut world)
        .annotate("web-1", keys::DESIRED_REPLICAS, ())
        .at(900)
        .retry("web-1")
        .roll();

    let revision = world.revision("web-1");
    assert_eq!(
        (revision.phase, revision.desired, &revision.progress),
        (Pending, Some(4), &Progress::default())
    );
    assert_eq!(
        (
            revision.attempt_started(),
            revision.attempt.closed,
            revision.attempt.outcome
        ),
        (at(900), false, None)
    );
    assert_eq!(world.pod(DEPLOYER).attempt_id.to_string(), "1.0");
    assert_eq!(world.events(EventReason::RolloutRetried).len(), 1);
}

#[test]
fn an_earlier_attempts_deployer_is_never_believed() {
    for status in [kubelet::succeeded(), kubelet::failed("deployment", 1, "")] {
        let mut world = World::running(json!({}));
        fail(&mut world)
            .patch(DEPLOYER, status)
            .set_phase("web-1", New)
            .roll();
        let expected = [
            "move web-1 to New",
            "force delete web-1-deploy",
            "create web-1-deploy",
            "move web-1 to Pending",
        ];
        assert_eq!(world.requests(), expected);
    }
}

#[test]
fn a_retry_waits_for_the_earlier_attempts_hook_to_stop() {
    let mut world = in_a_hook();
    assert_eq!(
        fail(&mut world).set_phase("web-1", New).roll(),
        Some(at(40))
    );
    assert!(!world.has(DEPLOYER));

    world.at(40).roll();
    assert!(!world.has(HOOK));
    assert_eq!(phase(&world), Pending);
}

#[test]
fn a_retry_deletes_the_job_that_oc_leaves() {
    let mut world = in_an_indexed_hook();
    world.patch(HOOK, kubelet::job_ended("Failed", "", "0"));
    fail(&mut world).retry("web-1").roll();
    let expected = [
        "move web-1 to New",
        "delete web-1-hook-pre",
        "create web-1-deploy",
        "move web-1 to Pending",
    ];
    assert_eq!(world.requests(), expected);
}

#[test]
fn each_retry_first_voids_the_writes_of_the_rollback_before_it() {
    let mut world = World::updating(json!({}));
    for _ in 0..2 {
        world.cancel("web-2").roll();
        world.clear_record().retry("web-2").roll();
        let expected = [
            "move web-2 to New",
            "edit web-1",
            "create web-2-deploy",
            "move web-2 to Pending",
        ];
        assert_eq!(world.requests(), expected);
        world.remove("web-2-deploy");
    }
}

#[test]
fn a_retry_also_voids_a_write_that_would_empty_a_failed_revision() {
    let mut world = World::new(json!({}));
    world
        .add_revision(Failed, 0)
        .add_revision(Failed, 4)
        .add_revision(Failed, 0)
        .roll();
    world.clear_record().retry("web-3").roll();
    assert_eq!(
        world.requests()[..3],
        ["move web-3 to New", "edit web-2", "create web-3-deploy"]
    );
}

#[test]
fn a_cache_from_before_a_retry_does_not_cost_it_its_deployer() {
    let mut world = World::running(json!({}));
    world.cancel("web-1").roll();
    world.remove(DEPLOYER).roll();
    let failed = world.revision("web-1");
    world.retry("web-1").roll();
    world.patch(DEPLOYER, kubelet::running()).roll();

    let seen = Observed {
        revisions: vec![failed],
        pods: vec![world.pod(DEPLOYER)],
        ..Observed::default()
    };
    assert_eq!(
        rollout::next(&seen, at(0)),
        Plan::act(Action::Read(Read::Revision("web-1".to_owned())))
    );
}

#[test]
fn a_retry_restores_the_budget_of_replacements() {
    let mut world = World::running(json!({}));
    (0..4).for_each(|_| _ = world.remove(DEPLOYER).roll());
    assert_eq!(phase(&world), Failed);

    world.retry("web-1").roll();
    (0..3).for_each(|_| _ = world.remove(DEPLOYER).roll());
    assert_eq!(world.pod(DEPLOYER).attempt_id.to_string(), "1.3");
}

#[test]
fn a_rollout_that_something_else_failed_can_be_retried_long_after() {
    let mut world = World::new(json!({}));
    world.add_revision(Failed, 0).roll();
    assert_eq!(world.at(5000).retry("web-1").roll(), Some(at(5601)));
    assert_eq!(phase(&world), Pending);
}

#[test]
fn a_retry_of_a_revision_with_a_newer_sibling_is_cancelled_and_gets_no_deployer() {
    let mut world = World::running(json!({}));
    fail(&mut world)
        .add_revision(Complete, 4)
        .retry("web-1")
        .roll();
    assert_failed(
        &world,
        Outcome::Superseded,
        "newer deployment was found running",
    );
    assert!(!world.has(DEPLOYER));
}

#[test]
fn a_cancel_that_lands_right_after_a_retry_holds() {
    let mut world = World::running(json!({}));
    fail(&mut world).retry("web-1").cancel("web-1").roll();
    assert_failed(&world, Outcome::Cancelled, "cancelled by the user");
    assert!(!world.has(DEPLOYER));
}
