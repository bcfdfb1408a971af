//! A deployer pod that is lost through no fault of its own.

use super::*;

const LOST: &str = "deployer pod no longer exists";

fn attempt_id(world: &World) -> String {
    world.pod(DEPLOYER).attempt_id.to_string()
}

#[test]
fn a_deleted_deployer_is_replaced_after_a_live_read() {
    let mut world = World::running(json!({}));
    world.remove(DEPLOYER).roll();
    assert_eq!(
        world.requests(),
        [
            "read web-1-deploy",
            "edit web-1",
            "create web-1-deploy",
            "edit web-1"
        ]
    );
    assert_eq!(
        (phase(&world), attempt_id(&world).as_str()),
        (Running, "0.1")
    );

    world.patch(DEPLOYER, kubelet::succeeded()).roll();
    assert_eq!(phase(&world), Complete);
}

#[test]
fn a_deployer_that_is_only_missing_from_the_cache_is_not_replaced() {
    let mut world = World::first_rollout(json!({}));
    let deployer = Creation::Deployer(world.revision("web-1"));
    world
        .lag(DEPLOYER)
        .make(deployer)
        .set_phase("web-1", Pending)
        .roll();
    assert_eq!(world.requests(), ["read web-1-deploy"]);
}

#[test]
fn disruption_outranks_failure() {
    for (disruption, code, why) in [
        (kubelet::evicted(), 137, "The node was low on memory."),
        (kubelet::preempted(), 1, "PreemptionByScheduler"),
        (json!({}), 143, "it was told to terminate"),
    ] {
        let mut world = World::running(json!({}));
        world
            .patch(
                DEPLOYER,
                merged(kubelet::failed("deployment", code, ""), disruption),
            )
            .roll();
        assert_eq!(
            (phase(&world), attempt_id(&world).as_str()),
            (Running, "0.1")
        );
        assert_says(world.events(EventReason::DeployerReplaced)[0], why);
    }
}

#[test]
fn a_terminating_deployer_is_not_replaced_until_it_is_written_off() {
    let mut world = World::running(json!({}));
    world.delete(DEPLOYER, Grace::Usual).now = just_before(40);
    assert_eq!(world.roll(), Some(at(40)));
    assert!(world.requests().is_empty());

    world.at(40).roll();
    assert!(
        world
            .requests()
            .contains(&"force delete web-1-deploy".to_owned())
    );
    assert_eq!(attempt_id(&world), "0.1");
}

#[test]
fn the_deployer_is_replaced_three_times_at_most() {
    let mut world = World::running(json!({}));
    for expected in ["0.1", "0.2", "0.3"] {
        world.remove(DEPLOYER).restart().roll();
        assert_eq!(attempt_id(&world), expected);
    }
    world.remove(DEPLOYER).roll();
    assert_failed(&world, Outcome::DeployerLost, LOST);
}

#[test]
fn a_custom_deployer_is_never_run_twice() {
    for custom in [json!({"image": "mine"}), json!({"command": ["mine"]})] {
        let mut world = World::running(json!({"strategy": {"customParams": custom}}));
        world.remove(DEPLOYER).roll();
        assert_eq!(
            world.requests(),
            ["read web-1-deploy", "move web-1 to Failed"]
        );
        assert_failed(&world, Outcome::DeployerLost, LOST);
    }
}

#[test]
fn a_replacement_leaves_the_running_hook_alone() {
    let mut world = in_a_hook();
    let progress = world.revision("web-1").progress.clone();
    world.patch(DEPLOYER, kubelet::evicted()).roll();
    assert_eq!(attempt_id(&world), "0.1");
    assert!(!world.is_terminating(HOOK));
    assert_eq!(world.revision("web-1").progress, progress);
}

#[test]
fn a_deployer_that_expires_while_paused_is_replaced_without_limit() {
    let mut world = World::running(json!({}));
    world.annotate("web-1", keys::PAUSED, "true");
    for _ in 0..5 {
        world.patch(DEPLOYER, kubelet::expired()).roll();
    }
    assert_eq!(
        (phase(&world), attempt_id(&world).as_str()),
        (Running, "0.5")
    );
}

#[test]
fn a_deployer_that_expires_unpaused_has_failed() {
    let mut world = World::running(json!({}));
    world.patch(DEPLOYER, kubelet::expired()).roll();
    assert_eq!(outcomes(&world), [Outcome::DeployerFailed]);
    assert_says(
        &world.revision("web-1").reason,
        "ran past activeDeadlineSeconds",
    );
}
