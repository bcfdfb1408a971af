//! From Running to Complete or Failed, and what is said on the way.

use super::*;
use crate::core::rollout::{EXIT_HOOK_FAILED, EXIT_NO_PROGRESS};

fn with_a_crashing_pod() -> World {
    let mut world = World::running(json!({}));
    world.scale("web-1", 1).sync("web-1");
    world.patch(
        "web-1-pod0",
        kubelet::pod("Running", [kubelet::crash_looping("main", 42)]),
    );
    world
}

#[test]
fn success_completes_the_rollout_once_and_drops_the_desired_size() {
    let mut world = World::running(json!({}));
    world
        .at(12)
        .patch(
            DEPLOYER,
            kubelet::pod("Succeeded", [kubelet::exited("deployment", 0)]),
        )
        .roll();
    world.restart().roll();

    assert_eq!(world.requests(), ["move web-1 to Complete"]);
    assert_eq!(world.annotation("web-1", keys::DESIRED_REPLICAS), None);
    assert_eq!(
        world.annotation("web-1", keys::DEPLOYER_COMPLETED),
        Some("2027-01-15 08:00:01 +0000 UTC")
    );
    assert_eq!(outcomes(&world), [Outcome::Complete]);
    for kind in [Kind::Config, Kind::Revision] {
        assert_eq!(
            world.events_on(kind, EventReason::RolloutComplete),
            [r#"Rollout of "web-1" completed in 12s"#]
        );
    }
}

#[test]
fn a_deployer_that_was_collected_just_after_it_succeeded_still_counts() {
    let mut world = World::running(json!({}));
    let pod = world.patch(DEPLOYER, kubelet::succeeded()).pod(DEPLOYER);
    let mut seen = world.remove(DEPLOYER).seen();
    seen.departed = Some(pod);
    rollout::next(&seen, world.now)
        .effects
        .iter()
        .for_each(|effect| world.apply(effect));
    assert_eq!(phase(&world), Complete);
}

#[test]
fn a_deployer_is_done_whatever_a_sidecar_does() {
    for (code, expected) in [(0, Complete), (1, Failed)] {
        let mut world = World::running(json!({}));
        let status = kubelet::pod(
            "Running",
            [
                kubelet::exited("deployment", code),
                kubelet::started("proxy"),
            ],
        );
        world
            .inject(DEPLOYER, "containers", "proxy")
            .patch(DEPLOYER, status)
            .roll();
        assert_eq!(phase(&world), expected);
    }
}

#[test]
fn the_built_in_deployer_hands_its_reason_over() {
    for (code, outcome) in [
        (EXIT_NO_PROGRESS, Outcome::NoProgress),
        (EXIT_HOOK_FAILED, Outcome::HookFailed),
    ] {
        let mut world = World::running(json!({}));
        world
            .patch(
                DEPLOYER,
                kubelet::failed("deployment", code.into(), "its own words"),
            )
            .roll();
        assert_failed(&world, outcome, "its own words");
        assert_eq!(
            world.events(EventReason::RolloutFailed),
            [r#"Rollout of "web-1" failed: its own words"#]
        );
    }
}

#[test]
fn a_custom_deployers_exit_codes_mean_nothing_special() {
    for code in [3, 4, 143] {
        let mut world = World::running(json!({"strategy": {"customParams": {"image": "mine"}}}));
        world
            .patch(DEPLOYER, kubelet::failed("deployment", code, "oops"))
            .roll();
        let reason = format!(
            "deployer pod: \"deployment\" exited with code {code} (image: mine): oops; \
             for logs run: kubectl -n shop logs web-1-deploy -c deployment"
        );
        assert_failed(&world, Outcome::DeployerFailed, &reason);
    }
}

#[test]
fn a_fault_in_the_new_pods_is_recorded_while_it_lasts_and_reported_once() {
    let mut world = with_a_crashing_pod();
    let trouble = |world: &World| {
        world
            .revision("web-1")
            .attempt
            .trouble
            .clone()
            .map(|found| found.cause)
    };
    world.roll();
    assert_eq!(
        trouble(&world).unwrap(),
        r#"new pods: "main" exited with code 42 (image: shop:1)"#
    );

    world.set_ready("web-1-pod0", true).roll();
    assert_eq!(trouble(&world), None);
    world.set_ready("web-1-pod0", false).roll();
    assert!(trouble(&world).is_some());
    assert_eq!(
        (
            phase(&world),
            world.events(EventReason::RolloutStalled).len()
        ),
        (Running, 1)
    );
}

#[test]
fn a_fault_that_keeps_changing_has_a_bounded_number_of_events() {
    let mut world = with_a_crashing_pod();
    for code in 1..=20 {
        world
            .patch(
                "web-1-pod0",
                kubelet::pod("Running", [kubelet::crash_looping("main", code)]),
            )
            .roll();
    }
    assert_eq!(world.events(EventReason::RolloutStalled).len(), 8);
    assert_says(
        &world
            .revision("web-1")
            .attempt
            .trouble
            .as_ref()
            .unwrap()
            .cause,
        "code 20",
    );
}

#[test]
fn the_final_reason_names_the_fault_but_not_a_pod_that_the_rollback_deletes() {
    let mut world = with_a_crashing_pod();
    world
        .patch(
            DEPLOYER,
            kubelet::failed("deployment", EXIT_NO_PROGRESS.into(), "no progress"),
        )
        .roll();
    assert_failed(
        &world,
        Outcome::NoProgress,
        r#"no progress; new pods: "main" exited with code 42 (image: shop:1)"#,
    );
}

#[test]
fn an_ended_rollout_is_not_moved_by_its_pod() {
    for (ended, status) in [
        (Complete, kubelet::failed("deployment", 1, "")),
        (Failed, kubelet::succeeded()),
    ] {
        let mut world = World::running(json!({}));
        world
            .set_phase("web-1", ended)
            .patch(DEPLOYER, status)
            .roll();
        assert_eq!((phase(&world), world.notices()), (ended, &[][..]));
    }
}

#[test]
fn hook_outcomes_are_counted_when_the_rollout_ends() {
    let mut world = in_a_hook();
    world.at(7).patch(HOOK, kubelet::succeeded()).finish();
    world.patch(DEPLOYER, kubelet::succeeded()).roll();
    assert!(world.notices().contains(&Notice::HookEnded {
        stage: HookStage::Pre,
        succeeded: true,
        after: at(7) - at(0)
    }));
}
