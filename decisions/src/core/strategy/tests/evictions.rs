//! New pods that a node drain takes away while the rollout waits for others.

use super::*;
use crate::plan::Grace;

/// Three of four new pods are available since second 10. A pod takes 50 of the 60 s to start.
fn three_of_four() -> World {
    let mut world = World::running(rolling(json!({"timeoutSeconds": 60})));
    world.deploy_until_stuck();
    for pod in ["web-1-pod0", "web-1-pod1", "web-1-pod2"] {
        world.at(10).set_ready(pod, true);
    }
    assert_eq!(world.deploy_until_stuck(), waits_until(70));
    world
}

/// The revision has made a replacement, and the evicted pod is gone.
fn evict<'w>(world: &'w mut World, pod: &str) -> &'w mut World {
    world.delete(pod, Grace::Usual);
    world.sync("web-1").reap()
}

fn start_the_newest(world: &mut World) -> &mut World {
    let pods = world.replicas("web-1");
    let starting = pods.iter().filter(|pod| !pod.ready);
    let newest = starting.max_by_key(|pod| pod.created).unwrap();
    world.set_ready(&newest.id.name, true)
}

#[test]
fn the_replacement_of_an_available_pod_has_the_whole_timeout() {
    let mut world = three_of_four();
    let next = evict(world.at(45), "web-1-pod0").deploy_until_stuck();
    assert_eq!(next, waits_until(105));
    world
        .at(50)
        .set_ready("web-1-pod3", true)
        .deploy_until_stuck();
    let next = start_the_newest(world.at(95)).deploy_until_stuck();
    assert_eq!(next, Next::Exit(Exit::Done));
}

#[test]
fn a_drain_that_takes_a_pod_whenever_the_budget_allows_fails_nothing() {
    let mut world = three_of_four();
    // The deployer never sees all four available, because the next eviction follows at once.
    for (second, pod) in [(50, "web-1-pod0"), (100, "web-1-pod1"), (150, "web-1-pod2")] {
        start_the_newest(world.at(second));
        let next = evict(&mut world, pod).deploy_until_stuck();
        assert!(matches!(next, Next::Do(_)), "at {second}: {next:?}");
        assert!(matches!(world.at(second + 49).deploy(), Next::Do(_)));
    }
    let next = start_the_newest(world.at(200)).deploy_until_stuck();
    assert_eq!(next, Next::Exit(Exit::Done));
}

#[test]
fn evicting_a_pod_that_never_was_available_buys_no_time() {
    let mut world = three_of_four();
    let next = evict(world.at(45), "web-1-pod3").deploy_until_stuck();
    assert_eq!(next, waits_until(70));
}
