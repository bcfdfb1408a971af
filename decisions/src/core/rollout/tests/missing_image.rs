//! A deployer pod that cannot have rolloutd's own image.

use super::*;

const NOT_ALLOWED: &str = r#"pods "web-1-deploy" is forbidden: Images must come from quay.io"#;

fn fail_to_pull(world: &mut World) {
    let waiting = kubelet::waiting("deployment", "ErrImagePull", "401 Unauthorized");
    world
        .patch(DEPLOYER, kubelet::pod("Pending", [waiting]))
        .roll();
}

#[track_caller]
fn assert_completes_without_a_pod(world: &mut World) {
    assert_eq!((phase(world), world.sizes()), (Running, vec![4]));
    world.restart().sync_all().make_ready("web-1").roll();
    assert_eq!((phase(world), world.has(DEPLOYER)), (Complete, false));
}

#[test]
fn the_daemon_takes_over_from_a_pod_that_cannot_pull_once_that_has_gone() {
    let mut world = World::first_rollout(json!({}));
    world.roll();
    let pods_own = world.assignment(None);
    fail_to_pull(&mut world);
    assert_says(
        world.events(EventReason::DeployerReplaced)[0],
        "401 Unauthorized",
    );
    assert!(world.is_terminating(DEPLOYER));

    // The pod gets its image at the last moment. Neither it nor the daemon scales anything.
    world.patch(DEPLOYER, kubelet::running()).roll();
    world.deploy_as(&pods_own);
    assert_eq!(world.sizes(), [0]);

    world.remove(DEPLOYER).roll();
    assert_completes_without_a_pod(&mut world);
}

#[test]
fn the_daemon_takes_over_when_a_policy_refuses_the_image() {
    let mut world = World::first_rollout(json!({}));
    world.refuse(NOT_ALLOWED).roll();
    assert_completes_without_a_pod(&mut world);
}

#[test]
fn the_replacement_of_an_evicted_deployer_is_taken_over_too() {
    let mut world = World::running(json!({}));
    world.remove(DEPLOYER).roll();
    fail_to_pull(&mut world);
    world.remove(DEPLOYER).roll();
    assert_completes_without_a_pod(&mut world);
}

#[test]
fn the_daemon_never_stands_in_for_a_custom_deployer() {
    let custom = || World::first_rollout(json!({"strategy": {"customParams": {"image": "mine"}}}));
    let mut world = custom();
    world.roll();
    fail_to_pull(&mut world);
    assert_eq!(
        (phase(&world), world.is_terminating(DEPLOYER)),
        (Pending, false)
    );

    let mut world = custom();
    world.refuse(NOT_ALLOWED).roll();
    assert_eq!((phase(&world), world.sizes()), (New, vec![0]));
}
