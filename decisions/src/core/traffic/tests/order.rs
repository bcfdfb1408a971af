//! Grow, shift, drain, shrink, on every path.

use super::*;
use crate::config;
use crate::observed::Read;
use crate::plan::Action;
use crate::testing::fixtures::at;

#[test]
fn a_canary_grows_then_shifts_then_drains_and_only_then_shrinks() {
    let mut world = World::under(canary(), json!({}));
    assert_at_rest(&world, 1);
    world.set_image("shop:2").wait_with(10, |world| {
        world.answer_route("True");
    });
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![4, 1], "web-1=100")
    );

    world.wait(0);
    assert_eq!(world.backends(), "web-1=90 web-2=10");
    assert_eq!(
        (world.behind("web-live"), world.behind("web-preview")),
        (vec![1], vec![2])
    );
    world.promote().wait(3600);
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![4, 4], "web-2=100")
    );
    assert_eq!(world.behind("web-live"), [2]);

    // The old revision has had no requests for an hour, so it has drained already.
    world.promote().wait(0);
    assert_eq!(world.revision("web-2").phase, Phase::Complete);
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![0, 4], "web-live=100")
    );
    assert_at_rest(&world, 2);
}

#[test]
fn under_a_route_the_live_service_switches_only_once_it_has_drained() {
    let mut world = World::releasing(routed(json!([])), rolling(json!({"timeoutSeconds": 10})));
    assert_eq!(world.backends(), "web-2=100");
    assert_eq!(world.wait(29).behind("web-live"), [1]);
    assert_eq!(world.wait(1).behind("web-live"), [2]);
    assert_eq!(world.wait(29).sizes(), [4, 4]);
    assert_at_rest(world.wait(1), 2);
}

#[test]
fn a_release_during_the_drain_starts_from_the_one_that_has_passed_its_steps() {
    for policy in [canary(), switch()] {
        let mut world = World::releasing(policy, json!({}));
        world.try_promote(Some(Passes::AllSteps)).unwrap();
        world.wait(10).set_image("shop:3").wait(10);
        assert_says(
            &world.status().message,
            "waiting for web-2 to finish its drain",
        );
        assert!(world.wait(100).revision("web-3").awaits_approval());
        assert_eq!(world.revision("web-2").phase, Phase::Complete);
        assert_eq!(world.behind("web-live"), [2]);
    }
}

#[test]
fn a_return_to_the_serving_template_does_not_wait_for_the_drain() {
    let mut world = World::releasing(routed(json!([])), json!({}));
    assert_eq!(
        world.wait(10).set_image("shop:1").wait(0).backends(),
        "web-1=100"
    );
}

#[test]
fn a_fix_replaces_a_canary_however_few_of_the_old_pods_are_ready() {
    for unready in 1..=3 {
        let policy = routed(json!([{"setWeight": 70}, {"pause": {}}]));
        let mut world = World::releasing(
            policy,
            merged(
                json!({"replicas": 3}),
                rolling(json!({"timeoutSeconds": 20})),
            ),
        );
        for pod in 0..unready {
            world.set_ready(&format!("web-1-pod{pod}"), false);
        }
        world.sync("web-1").set_image("shop:3").wait_with(0, |_| {});
        assert_eq!(world.backends() == "web-1=100", unready == 1, "{unready}");
        world.wait_with(50, |world| {
            if world.has("web-3") {
                world.make_ready("web-3");
            }
            world.answer_route("True");
        });
        assert!(world.revision("web-3").awaits_approval(), "{unready}");
        let rest = if unready == 3 { "web-2" } else { "web-1" };
        assert_eq!(world.backends(), format!("{rest}=30 web-3=70"));
    }
}

#[test]
fn an_autoscaler_that_sees_part_of_the_load_takes_no_pods_and_a_user_still_can() {
    let scale = |world: &mut World, manager: &str, replicas: u32| {
        let managers = json!([{"manager": manager, "fieldsV1": {"f:spec": {"f:replicas": {}}}}]);
        let patch =
            json!({"metadata": {"managedFields": managers}, "spec": {"replicas": replicas}});
        world.patch("web", patch).wait(0).sizes()
    };
    let mut world = World::releasing(routed(json!([{"setWeight": 50}, {"pause": {}}])), json!({}));
    assert_eq!(scale(&mut world, "kube-controller-manager", 2), [4, 4]);
    assert_eq!(scale(&mut world, "kube-controller-manager", 6), [6, 6]);
    assert_eq!(scale(&mut world, "kubectl", 4), [4, 2]);
    scale(&mut world, "kube-controller-manager", 2);
    assert_eq!(world.cancel("web-2").wait(100).sizes(), [4, 0]);
    assert_eq!(world.json("web")["spec"]["replicas"], 4);
}

#[test]
fn the_live_service_leaves_the_new_revision_out_before_that_has_a_pod() {
    let mut world = World::releasing(switch(), json!({}));
    let requests = world.requests();
    let position = |request: &str| requests.iter().position(|it| it == request).unwrap();
    assert!(position("edit service/web-live") < position("scale web-2 to 4"));
    assert_eq!(
        (world.sizes(), world.behind("web-live")),
        (vec![4, 4], vec![1])
    );

    world.promote().wait(29);
    assert_eq!(
        (world.sizes(), world.behind("web-live")),
        (vec![4, 4], vec![2])
    );
    assert_eq!(world.revision("web-2").phase, Phase::Running);
    assert_says(&world.status().message, "the old revision is draining");
    assert_at_rest(world.wait(1), 2);
    assert_eq!(world.status().state, Some(WorkloadState::Healthy));
}

#[test]
fn a_cancel_moves_requests_back_with_its_first_write_and_the_pods_go_a_drain_later() {
    // At weight 100 the live Service has switched, and has to go back before the route can name it.
    for (promotions, first_write) in [(0, "edit route/web"), (1, "edit service/web-live")] {
        let mut world = World::releasing(canary(), json!({}));
        for _ in 0..promotions {
            world.promote().wait(100);
        }
        let sizes = world.sizes();
        world.clear_record().cancel("web-2").reconcile();
        assert_eq!(
            (world.backends().as_str(), world.behind("web-live")),
            ("web-1=100", vec![1])
        );
        assert_eq!(world.requests()[..2], ["read revisions", first_write]);
        assert_eq!(world.wait(29).sizes(), sizes);
        assert_eq!(world.wait(1).sizes(), [4, 0]);
        assert_at_rest(world.wait(30), 1);
    }
}

#[test]
fn requests_are_not_moved_by_revisions_that_were_read_before_the_services_or_the_route() {
    let mut world = World::releasing(canary(), json!({}));
    let plan = config::next(&world.cancel("web-2").seen(), at(10));
    let shift = &plan.effects[0];
    assert!(matches!(shift.action, Action::SetRoute { .. }));
    for read in [Read::Services, Read::Routes] {
        assert_eq!(
            shift.outstanding_reads(&[Read::Revisions, read.clone()]),
            [Read::Revisions]
        );
        assert_eq!(shift.outstanding_reads(&[read, Read::Revisions]), []);
    }
}

#[test]
fn a_drain_counts_from_when_the_gateway_has_answered() {
    let mut world = World::releasing(canary(), json!({}));
    world.cancel("web-2").wait_with(500, |_| {});
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![4, 1], "web-1=100")
    );
    assert_eq!(world.wait(29).sizes(), [4, 1]);
    assert_eq!(world.wait(1).sizes(), [4, 0]);
}

#[test]
fn a_route_names_a_service_only_once_that_has_endpoints() {
    let mut world = World::under(canary(), json!({}));
    world.let_endpoints_lag(true).set_image("shop:2").wait(10);
    assert_eq!(world.backends(), "web-1=100");
    assert_eq!(
        world.let_endpoints_lag(false).wait(0).backends(),
        "web-1=90 web-2=10"
    );
}

#[test]
fn a_gateway_that_stops_answering_times_the_step_out() {
    let mut world = World::under(canary(), rolling(json!({"timeoutSeconds": 60})));
    world.set_image("shop:2").wait_with(70, |world| {
        world.make_all_ready();
    });
    assert_says(
        &world.revision("web-2").reason,
        "has not accepted the latest change",
    );
    assert_eq!(world.backends(), "web-1=100");
}

#[test]
fn a_drain_that_is_longer_than_the_timeout_fails_nothing() {
    let mut world = World::releasing(
        blue_green(json!([])),
        rolling(json!({"timeoutSeconds": 10})),
    );
    world
        .wait(28)
        .set_ready("web-2-pod0", false)
        .sync("web-2")
        .wait_with(5, |_| {});
    assert_eq!(world.wait(0).revision("web-2").phase, Phase::Complete);
}

#[test]
fn a_post_hook_that_fails_finds_the_old_revision_at_full_size() {
    let mut world = World::releasing(routed(json!([])), rolling(json!({"post": hook("Abort")})));
    assert_eq!(
        (world.wait(100).sizes(), world.backends().as_str()),
        (vec![4, 4], "web-2=100")
    );
    world
        .patch("web-2-hook-post", kubelet::failed("lifecycle", 1, ""))
        .wait(0);
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![4, 4], "web-1=100")
    );
    assert_at_rest(world.wait(60), 1);
}

#[test]
fn going_back_does_not_wait_for_a_hook_to_stop() {
    let steps = json!([{"setWeight": 50}, {"hook": hook("Abort")}]);
    let mut world = World::releasing(routed(steps), json!({}));
    world
        .patch("web-2-hook-step-2", kubelet::running())
        .cancel("web-2")
        .roll();
    world.reconcile();
    assert!(world.is_terminating("web-2-hook-step-2"));
    assert_eq!(world.backends(), "web-1=100");
}

#[test]
fn a_newer_revision_replaces_the_canary_which_drains_meanwhile() {
    let mut world = World::releasing(canary(), json!({}));
    world.set_image("shop:3").wait(0);
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![4, 1], "web-1=100")
    );
    assert_eq!(
        (world.wait(29).sizes(), world.behind("web-preview")),
        (vec![4, 1, 1], vec![2])
    );
    assert_eq!(world.wait(1).backends(), "web-1=90 web-3=10");
    assert_eq!(world.wait(30).sizes(), [4, 0, 1]);
}

#[test]
fn replicas_takes_effect_in_the_steps_proportions_and_autoscalers_see_one_revision() {
    let mut world = World::releasing(canary(), json!({}));
    for (replicas, sizes) in [(25, [25, 3]), (2, [2, 1]), (0, [0, 0]), (10, [10, 1])] {
        assert_eq!(
            world
                .edit_spec(json!({"replicas": replicas}))
                .wait(0)
                .sizes(),
            sizes
        );
        assert_eq!(world.backends(), "web-1=90 web-2=10");
        assert_eq!(
            world.status().selector,
            "deployment=web-1,deploymentconfig=web"
        );
    }
    world.promote().wait(0);
    assert_eq!(
        world.status().selector,
        "deployment=web-2,deploymentconfig=web"
    );
}

#[test]
fn a_later_step_takes_no_pods_from_an_earlier_one() {
    let steps = json!([{"setWeight": 0, "replicas": 3}, {"setWeight": 10}, {"pause": {}}]);
    let mut world = World::releasing(routed(steps), json!({}));
    assert_eq!(
        (world.wait(100).sizes(), world.backends().as_str()),
        (vec![4, 3], "web-1=90 web-2=10")
    );
}

#[test]
fn a_retry_starts_at_the_first_step_and_keeps_the_pods_that_are_draining() {
    let mut world = World::releasing(canary(), json!({}));
    world
        .promote()
        .wait(0)
        .cancel("web-2")
        .wait(5)
        .retry("web-2")
        .wait(0);
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![4, 4], "web-1=90 web-2=10")
    );
    assert!(world.revision("web-2").awaits_approval());
}

#[test]
fn requests_do_not_go_back_to_a_revision_that_has_no_available_pods() {
    let mut world = World::releasing(canary(), json!({}));
    let only_router = |world: &mut World| {
        world.answer_route("True");
    };
    world
        .promote()
        .wait(0)
        .make_unready("web-1")
        .cancel("web-2")
        .wait_with(100, only_router);
    assert_eq!(
        (world.sizes(), world.backends().as_str()),
        (vec![4, 4], "web-2=100")
    );
    assert_says(
        &world.status().message,
        "but web-2 still gets requests, until web-1 has",
    );
    assert_at_rest(world.wait(60), 1);
}

#[test]
fn a_release_can_mend_a_serving_revision_that_is_down() {
    let mut world = World::under(canary(), json!({}));
    let new_pods_work = |world: &mut World| {
        if world.has("web-2") {
            world.make_ready("web-2");
        }
        world.answer_route("True");
    };
    world
        .make_unready("web-1")
        .set_image("shop:2")
        .wait_with(3, new_pods_work);
    world.try_promote(Some(Passes::AllSteps)).unwrap();
    assert_at_rest(world.wait_with(60, new_pods_work), 2);
}

#[test]
fn without_its_policy_a_rollout_goes_on_and_a_plain_one_waits_for_the_drain() {
    let mut world = World::releasing(canary(), json!({}));
    world
        .annotate("web", keys::POLICY, ())
        .remove("policy/careful")
        .wait(100);
    assert_eq!(world.backends(), "web-1=90 web-2=10");
    assert_eq!(world.promote().wait(0).backends(), "web-2=100");

    world.set_image("shop:3").wait(29);
    assert!(!world.has("web-3"));
    assert_says(&world.status().message, "traffic to drain");
    assert_at_rest(world.wait(1), 1);
    assert!(world.has("web-3-deploy"));
    assert_eq!(
        world.json("service/web-preview")["spec"]["selector"],
        json!({"deploymentconfig": "web"})
    );
    assert_eq!(world.status().policy, None);
}

#[test]
fn a_canary_keeps_its_pods_while_the_daemon_cannot_see_where_requests_go() {
    let mut world = World::releasing(canary(), json!({}));
    world.hide(Kind::Route).cancel("web-2").wait(1000);
    assert_eq!(world.sizes(), [4, 1]);
}

#[test]
fn a_canary_that_loses_all_of_its_pods_gets_no_requests_until_it_has_one_again() {
    for (promotions, backends) in [(0, "web-1=90 web-2=10"), (1, "web-2=100")] {
        let mut world = World::releasing(canary(), json!({}));
        for _ in 0..promotions {
            world.promote().wait(100);
        }
        let sizes = world.sizes();
        // That is longer than a drain, and shorter than what fails the rollout.
        world.make_unready("web-2").wait_with(55, |world| {
            world.answer_route("True");
        });
        assert_eq!(
            (world.backends().as_str(), world.behind("web-live")),
            ("web-1=100", vec![1])
        );
        assert_says(&world.status().message, "but has no available pod");
        assert_eq!(world.sizes(), sizes);
        assert_eq!(world.wait(0).backends(), backends);
    }
}

#[test]
fn a_plain_rollout_that_waits_for_a_silent_gateway_says_so() {
    let mut world = World::releasing(canary(), json!({}));
    world
        .annotate("web", keys::POLICY, ())
        .set_image("shop:3")
        .wait_with(1000, |_| {});
    assert_says(
        &world.status().message,
        "has not accepted the latest change",
    );
    assert!(world.remove("route/web").wait(60).has("web-3"));
}
