//! Rollouts under a policy, behind real Traefik and under constant load. No request may fail.
//!
//! Traefik reloads at most every 2 s, which is why `drain` is several seconds. The application
//! exits at SIGTERM, so removing a pod that has not drained fails requests.

use super::shop::{Shop, blue_green, canary, held_hook, lingering};
use crate::kit::*;

for_both_kinds!(
    #[ignore = "needs root: run by `make test-in-cluster`"]
    a_canary_gets_each_weight_and_an_undo_takes_it_back,
    a_blue_green_switches_all_at_once,
    a_blue_green_is_cancelled_before_and_after_its_switch,
    a_newer_revision_replaces_the_canary,
    a_post_hook_that_fails_sends_the_traffic_back,
);

/// Its pause is step 2.
fn one_pause_at(weight: u8) -> Value {
    canary(json!([{"setWeight": weight}, {"pause": {}}]))
}

/// Its pauses are steps 2 and 4.
fn two_pauses_at(first: u8, second: u8) -> Value {
    canary(json!([{"setWeight": first}, {"pause": {}}, {"setWeight": second}, {"pause": {}}]))
}

fn switch() -> Value {
    blue_green(json!([
        {"setWeight": 0, "replicas": "100%"},
        {"pause": {}},
        {"setWeight": 100},
        {"pause": {}},
    ]))
}

/// Rolls version 2 out as far as its pause at step 2, where it has `weight`.
#[track_caller]
fn reach_first_pause(shop: &Shop, weight: u8) {
    shop.release_version("2");
    shop.await_pause(2, 2);
    shop.assert_share("2", weight);
}

/// Rolls version 2 out anew as `web-REVISION`, and passes the pause at step 2 if `step` is later.
#[track_caller]
fn head_for(shop: &Shop, revision: u32, step: u32) {
    let round = json!({"env": [{"name": "ROUND", "value": revision.to_string()}]});
    shop.apply(&shop.app.clone().image("2").container(round));
    if step > 2 {
        shop.await_pause(revision, 2);
        shop.run("promote web");
    }
}

/// Cancels `web-REVISION` at `step`, once version 2 has `weight`, and sees its pods go.
#[track_caller]
fn cancel_at(shop: &Shop, revision: u32, step: u32, weight: u8) {
    shop.await_step(revision, step);
    shop.assert_share("2", weight);
    shop.run("cancel web");
    let revision = format!("web-{revision}");
    assert_has(&shop.fails(&revision), "cancel");
    shop.await_size(&revision, 0);
}

fn a_canary_gets_each_weight_and_an_undo_takes_it_back(workload: Workload) {
    let shop = Shop::open_for(workload, two_pauses_at(10, 65));
    reach_first_pause(&shop, 10);
    shop.rolloutd("status web").exits(5);
    shop.run("promote web");
    shop.await_pause(2, 4);
    shop.assert_share("2", 65);
    shop.run("promote web");
    shop.completes("web-2");
    shop.await_clean_up("web-2");
    shop.assert_share("2", 100);

    shop.run("undo web");
    shop.completes("web-3");
    shop.close("web-3", "1");
}

fn a_blue_green_switches_all_at_once(workload: Workload) {
    let shop = Shop::open_for(workload, switch());
    reach_first_pause(&shop, 0);
    shop.await_preview("2");
    shop.await_size("web-2", 2);
    let mut answers = shop.answers().into_iter();
    assert!(answers.all(|answer| answer.outcome.as_deref() == Ok("1")));

    shop.run("promote web");
    shop.await_pause(2, 4);
    shop.assert_share("2", 100);
    shop.await_size("web-1", 2);
    shop.run("promote web");
    shop.completes("web-2");
    shop.close("web-2", "2");
}

fn a_blue_green_is_cancelled_before_and_after_its_switch(workload: Workload) {
    let shop = Shop::open_for(workload, switch());
    head_for(&shop, 2, 2);
    cancel_at(&shop, 2, 2, 0);
    head_for(&shop, 3, 4);
    cancel_at(&shop, 3, 4, 100);
    shop.close("web-1", "1");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_canary_is_cancelled_at_each_step() {
    let shop = Shop::open(canary(json!([
        {"setWeight": 25},
        {"pause": {}},
        {"hook": held_hook(0)},
        {"setWeight": 100},
        {"pause": {"duration": "1h"}},
    ])));
    shop.hold("start");
    head_for(&shop, 2, 1);
    cancel_at(&shop, 2, 1, 0);
    shop.let_go("start");

    head_for(&shop, 3, 2);
    cancel_at(&shop, 3, 2, 25);

    shop.hold("hook");
    head_for(&shop, 4, 3);
    cancel_at(&shop, 4, 3, 25);

    // The hook keeps the second pod from being made until it can be held back.
    head_for(&shop, 5, 3);
    shop.hold("start");
    shop.let_go("hook");
    cancel_at(&shop, 5, 4, 25);
    shop.let_go("start");

    head_for(&shop, 6, 5);
    cancel_at(&shop, 6, 5, 100);
    shop.close("web-1", "1");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_full_promotion_skips_the_steps_and_waits_for_the_pods() {
    let shop = Shop::open(two_pauses_at(20, 50));
    reach_first_pause(&shop, 20);
    shop.hold("start");
    shop.run("promote web --full");
    wait_until("the second pod", || shop.pods_of("web-2").len() == 2);
    shop.assert_share("2", 20);
    shop.let_go("start");
    shop.completes("web-2");
    shop.close("web-2", "2");
}

fn a_newer_revision_replaces_the_canary(workload: Workload) {
    let shop = Shop::open_for(workload, one_pause_at(40));
    reach_first_pause(&shop, 40);
    shop.release_version("3");
    shop.await_pause(3, 2);
    shop.assert_share("3", 40);
    shop.await_size("web-2", 0);
    shop.assert_share("1", 60);
    shop.run("promote web");
    shop.completes("web-3");
    shop.close("web-3", "3");
}

fn a_post_hook_that_fails_sends_the_traffic_back(workload: Workload) {
    let shop = Shop::open_for(workload, canary(json!([{"setWeight": 50}])));
    shop.hold("hook");
    let hooks = json!({"post": held_hook(7)});
    shop.apply(&shop.app.clone().image("2").rolling(hooks));
    shop.await_running("web-2-hook-post");
    shop.assert_share("2", 100);
    shop.let_go("hook");
    assert_has(&shop.fails("web-2"), "exited with code 7");
    shop.close("web-1", "1");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn an_undo_in_the_middle_of_a_canary_skips_the_steps() {
    let shop = Shop::open(one_pause_at(30));
    reach_first_pause(&shop, 30);
    shop.run("undo web");
    shop.completes("web-3");
    shop.close("web-3", "1");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_change_of_replicas_keeps_the_weight() {
    let shop = Shop::open_in(super::project(), one_pause_at(50), lingering);
    reach_first_pause(&shop, 50);
    for (replicas, new) in [(3, 2), (1, 1)] {
        shop.patch("dc/web/scale", json!({"spec": {"replicas": replicas}}));
        shop.await_size("web-1", replicas);
        shop.await_size("web-2", new);
        shop.assert_share("2", 50);
    }
    shop.run("promote web");
    shop.completes("web-2");
    shop.close("web-2", "2");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_canary_that_crashes_fails_its_rollout() {
    let mut policy = canary(json!([{"setWeight": 0, "replicas": 1}, {"pause": {}}]));
    policy["maxRestarts"] = json!(2);
    let shop = Shop::open(policy);
    shop.release_version("2");
    shop.await_pause(2, 2);
    let pod = shop.pods_of("web-2")[0].name().to_owned();
    // The container may end before the command that ends it has been answered.
    let crash = || {
        shop.kubectl(&format!("exec {pod} -- kill -USR1 1"))
            .outcome()
    };

    crash();
    shop.await_that(&format!("pods/{pod}"), "to be back", |pod| {
        let container = &pod["status"]["containerStatuses"][0];
        container["restartCount"] == 1 && container["ready"] == true
    });
    shop.reconciled("web");
    assert_eq!(shop.get("rc/web-2").phase(), "Running");

    crash();
    assert_has(&shop.fails("web-2"), "exited with code 42");
    shop.close("web-1", "1");
}

/// Has `remove` take the policy away at a pause, and then rolls version 3 out without one.
fn goes_on_without_a_policy(remove: impl FnOnce(&Shop)) {
    let shop = Shop::open_in(super::project(), one_pause_at(30), lingering);
    reach_first_pause(&shop, 30);
    remove(&shop);
    shop.reconciled("web");
    shop.assert_share("2", 30);
    shop.run("promote web");
    shop.completes("web-2");
    shop.await_clean_up("web-2");

    let mut plain = shop.app.clone().image("3");
    plain.0["metadata"]["annotations"] = json!({});
    shop.apply(&plain);
    shop.completes("web-3");
    shop.close("web-3", "3");
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_annotation_is_removed_in_the_middle_of_a_canary() {
    goes_on_without_a_policy(|shop| {
        shop.kubectl("annotate dc/web rolloutd.dev/policy-")
            .succeeds();
    });
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_policy_is_deleted_in_the_middle_of_a_canary() {
    goes_on_without_a_policy(|shop| shop.delete("rolloutpolicies/careful"));
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_load_sees_pods_that_go_without_a_drain() {
    let shop = Shop::open(one_pause_at(50));
    shop.assert_share("1", 100);
    shop.patch("dc/web/scale", json!({"spec": {"replicas": 0}}));
    wait_until("Traefik's own error", || {
        let mut failures = shop.answers().into_iter().filter_map(|it| it.outcome.err());
        failures.any(|failure| failure.starts_with('5'))
    });
}

/// It runs alone, because every test on the real node shares the daemon. Its name sorts last, so
/// that the others need not wait for it.
#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn when_the_leader_is_killed_the_next_one_finishes_the_canary() {
    let mut policy = one_pause_at(20);
    // This leaves time for the kill, and is still over before the Lease runs out.
    policy["traffic"]["drain"] = json!("10s");
    let shop = Shop::open_in(Project::alone_on(Site::real), policy, |app| app);
    let leader = || {
        let lease = "/apis/coordination.k8s.io/v1/namespaces/rolloutd-system/leases/rolloutd";
        let lease = shop.api.get(lease).unwrap();
        lease.text("/spec/holderIdentity").to_owned()
    };
    let killed = leader();
    let pods = shop.api.get("/api/v1/namespaces/rolloutd-system/pods");
    let pods = pods.unwrap();
    let pod = (pods.list("/items").iter()).find(|pod| killed.starts_with(pod.name()));
    let container = pod.unwrap().text("/status/containerStatuses/0/containerID");

    reach_first_pause(&shop, 20);
    shop.run("promote web");
    // This is between the shift and the shrink, where only the stored state says how long to drain.
    shop.await_that("httproutes/web", "to leave the old revision", |route| {
        route["spec"]["rules"][0]["backendRefs"][0]["weight"] == 0
    });
    shop.site.cluster.kill_container(container).unwrap();
    assert_eq!(shop.get("rc/web-1")["spec"]["replicas"], 2);

    shop.completes("web-2");
    assert_ne!(leader(), killed);
    shop.site.await_daemon();
    shop.close("web-2", "2");
}
