//! A namespace's policy, and freezes that are ordered at once, for both kinds of workload.

use serde_json::{Value, json};

use crate::api::{DeploymentCondition, Passes, Phase, RolloutRequest, Undo, keys};
use crate::core::request::{self, Hooks};
use crate::core::{namespace_policy, policy, report};
use crate::observed::Kind;
use crate::testing::fixtures::{
    DEPLOYMENT, World, assert_says, at, backlog_gate, controls, errors_gate, kubelet, routed,
};

fn production(enforce: bool) -> Value {
    json!({"enforce": enforce, "steps": [{"setWeight": 25}, {"pause": {"approvers": {"users": ["alice"]}}}]})
}

/// Each serves `shop:1`, and has no annotation.
fn worlds_with(cluster_policy: Value, config: Value, deployment: Value) -> [World; 2] {
    let mut deployment = World::with_deployment(deployment);
    deployment
        .add_set("first", 4)
        .make_ready("replicaset/web-first");
    [World::serving(config), deployment].map(|mut world| {
        world.set_cluster_policy(cluster_policy.clone());
        world.recording()
    })
}

fn worlds(cluster_policy: Value) -> [World; 2] {
    worlds_with(cluster_policy, json!({}), json!({}))
}

fn annotate<'a>(world: &'a mut World, key: &str, value: &str) -> &'a mut World {
    world.annotate(&world.workload(), key, value)
}

fn applies(world: &World) -> bool {
    let mut seen = world.seen();
    seen.insert(world.view(&world.workload()).unwrap().clone());
    namespace_policy::name(&seen, &seen.workload().unwrap()).is_some()
}

fn status(world: &World) -> String {
    world.json(&world.workload())["status"].to_string()
}

#[test]
fn the_label_restarts_nothing_and_the_next_release_takes_the_steps() {
    for mut world in worlds(production(false)) {
        assert_eq!(world.wait(60).sizes(), [4]);
        assert_eq!(world.set_image("shop:2").wait(60).sizes(), [3, 1]);
        assert_eq!(
            world.promote_as("alice", &[], None).wait(60).sizes(),
            [0, 4]
        );
    }
}

#[test]
fn a_workloads_own_steps_count_unless_the_policy_is_enforced() {
    for (enforce, sizes) in [(false, [2, 2]), (true, [3, 1])] {
        for mut world in worlds(production(enforce)) {
            world.set_policy(json!({"steps": [{"setWeight": 50}, {"pause": {}}]}));
            assert_eq!(world.set_image("shop:2").wait(60).sizes(), sizes);
        }
    }
}

#[test]
fn under_enforce_the_gates_of_both_count_at_the_required_pace() {
    let steps = json!([{"setWeight": 25}, {"pause": {"duration": "5m"}}]);
    let [mut world, _] = worlds(json!({"enforce": true, "steps": steps, "gates": [errors_gate()]}));
    let mut namesake = backlog_gate(3);
    namesake["name"] = errors_gate()["name"].clone();
    world.set_policy(json!({"steps": steps, "gates": [errors_gate()], "warmUp": "9h"}));
    let gates = |world: &World| {
        let seen = world.seen();
        let workload = seen.workload().unwrap();
        let combined = policy::of(&seen, &workload, &workload.spec)
            .unwrap()
            .unwrap();
        assert_eq!(combined.warm_up, None);
        Vec::from_iter(combined.gates.iter().map(|it| it.name.clone()))
    };
    assert_eq!(gates(&world), ["errors"]);
    assert_eq!(
        gates(world.set_policy(json!({"steps": steps, "gates": [namesake]}))),
        ["errors", "errors-own"]
    );

    let seen = world.seen();
    let sources = namespace_policy::sources(&seen, &seen.workload().unwrap());
    assert_eq!(
        Vec::from_iter(sources.iter().map(|it| it.gives.join(" "))),
        ["steps gates", "gates"]
    );
}

#[test]
fn an_empty_annotation_and_a_built_in_owner_escape_only_without_enforce_and_an_operator_always() {
    let owned_by = |version| json!({"ownerReferences": [{"apiVersion": version, "kind": "A", "name": "a", "uid": "a", "controller": true}]});
    let cases = [
        (json!({"annotations": {keys::POLICY: ""}}), true),
        (owned_by("v1"), true),
        (owned_by("example.com/v1"), false),
    ];
    for (metadata, is_enforced_on_it) in cases {
        for mut world in worlds(production(false)) {
            assert!(!applies(
                world
                    .patch(&world.workload(), json!({"metadata": metadata}))
                    .wait(60)
            ));
            let is_marked = |world: &World| {
                world.has(DEPLOYMENT) && world.annotation(DEPLOYMENT, keys::LEFT_ALONE).is_some()
            };
            assert_eq!(is_marked(&world), world.has(DEPLOYMENT));
            assert!(!status(&world).contains("Guarded"));

            assert_eq!(
                applies(world.set_cluster_policy(production(true)).wait(60)),
                is_enforced_on_it
            );
            assert_eq!(
                is_marked(&world),
                world.has(DEPLOYMENT) && !is_enforced_on_it
            );
        }
    }
}

#[test]
fn a_missing_policy_holds_releases_and_removing_the_label_hands_a_deployment_back() {
    for mut world in worlds(production(false)) {
        world.remove("clusterpolicy/production");
        assert_eq!(world.set_image("shop:2").wait(60).sizes(), [4]);
        assert_says(
            &status(&world),
            "the ClusterRolloutPolicy \\\"production\\\" does not exist",
        );
    }
    let [_, mut world] = worlds(production(true));
    assert_eq!(world.reason(DeploymentCondition::Guarded), "Healthy");
    assert_eq!(
        world
            .remove("namespace/shop")
            .wait(60)
            .reason(DeploymentCondition::Guarded),
        ""
    );
}

#[test]
fn recreate_keeps_the_approvals_and_scales_while_it_waits_past_its_timeout() {
    let config = json!({"strategy": {"type": "Recreate", "executor": "Controller"}});
    for mut world in worlds_with(
        production(false),
        config,
        json!({"strategy": {"rollingUpdate": null}}),
    ) {
        assert_eq!(world.set_image("shop:2").wait(3600).sizes(), [4, 0]);
        assert_says(
            &status(&world),
            "web-2 waits for approval by alice at step 1 of 2",
        );
        assert_eq!(
            world.edit_spec(json!({"replicas": 6})).wait(60).sizes(),
            [6, 0]
        );
        assert_eq!(
            world
                .promote_as("mallory", &[], Some(Passes::AllSteps))
                .wait(60)
                .sizes(),
            [6, 0]
        );
        assert_eq!(
            world.promote_as("alice", &[], None).wait(60).sizes(),
            [0, 6]
        );
        assert_eq!(
            world.set_image("shop:1").wait(60).sizes(),
            [0, 0, 6],
            "a revert needs no approval"
        );
    }
}

#[test]
fn a_custom_deployer_gets_no_pod_before_the_approval_and_its_whole_timeout_after() {
    let custom = json!({"strategy": {"type": "Custom", "customParams": {"image": "deployer:1"}}});
    let [mut world, _] = worlds(production(true));
    assert!(
        !world
            .edit_spec(custom)
            .set_image("shop:2")
            .wait(3600)
            .has("web-2-deploy")
    );
    assert!(
        world
            .promote_as("alice", &[], None)
            .wait(500)
            .has("web-2-deploy")
    );
    assert!(world.revision("web-2").phase.is_in_progress());
}

#[test]
fn only_an_enforced_approval_holds_a_first_rollout_or_a_test() {
    for enforce in [false, true] {
        let mut world = World::with_deployment(json!({}));
        world.set_cluster_policy(production(enforce));
        let mut world = world.recording();
        assert_eq!(world.wait(60).sizes(), [if enforce { 0 } else { 4 }]);
        if enforce {
            assert_eq!(world.promote_as("alice", &[], None).wait(60).sizes(), [4]);
        }

        let [mut world, _] = worlds(production(enforce));
        world
            .edit_spec(json!({"test": true}))
            .set_image("shop:2")
            .wait(60);
        assert_eq!(
            world.revision("web-2").phase,
            if enforce { Phase::New } else { Phase::Complete }
        );
    }
}

#[test]
fn calling_a_change_an_undo_gets_it_past_no_approval() {
    for (to, mut world) in [2, 99]
        .into_iter()
        .flat_map(|to| worlds(production(true)).map(|it| (to, it)))
    {
        world
            .edit_spec(json!({"revisionHistoryLimit": 0}))
            .set_image("shop:2")
            .wait(60)
            .command(request::cancel)
            .wait(60);
        let of = world.revision("web-2").id.uid.0.clone();
        let request = RolloutRequest {
            after: of.clone(),
            undo_to: Some(to),
            skip_hooks: false,
        };
        annotate(&mut world, keys::REQUEST, &json!(request).to_string());
        annotate(&mut world, keys::UNDONE, &of);
        annotate(
            &mut world,
            keys::UNDO,
            &json!(Undo {
                of,
                to,
                skip_hooks: false
            })
            .to_string(),
        );
        if to == 99 {
            world.set_image("shop:3");
        }
        assert!(world.wait(600).revision("web-3").awaits_approval());
    }
}

fn order(world: &mut World, name: &str, namespace: Option<&str>, exception: Value) {
    let spec = json!({"namespace": namespace, "until": at(7200), "by": "alice", "reason": "an incident", "letThrough": exception});
    world.create(
        Kind::Freeze,
        json!({"metadata": {"name": name}, "spec": spec}),
    );
}

#[test]
fn an_ordered_freeze_holds_its_namespace_or_all_until_its_time_even_without_a_policy() {
    for (namespace, is_held) in [(Some("shop"), true), (None, true), (Some("blog"), false)] {
        for mut world in [
            World::serving(json!({})),
            World::guarded(json!({}), json!({})),
        ] {
            order(&mut world, "one", namespace, Value::Null);
            assert_eq!(world.set_image("shop:2").wait(7000).has("web-2"), !is_held);
            assert_eq!(status(&world).contains("(an incident, by alice)"), is_held);
            assert!(world.wait(300).has("web-2"));
        }
    }
}

#[test]
fn an_exception_lets_that_change_through_every_freeze_and_no_other() {
    let frozen = json!({"enforce": true, "freeze": [{"until": at(9000)}]});
    for (is_swapped, mut world) in [false, true]
        .into_iter()
        .flat_map(|it| worlds(frozen.clone()).map(|world| (it, world)))
    {
        // Its own policy does not lift the namespace's freeze.
        assert_eq!(
            world
                .set_policy(json!({}))
                .set_image("shop:2")
                .wait(60)
                .sizes(),
            [4]
        );
        let exception = request::rollout_to_let_through(&*controls(&world.joined())).unwrap();
        if is_swapped {
            world.set_image("shop:3");
        }
        order(&mut world, "exception", Some("shop"), json!(exception));
        assert_eq!(world.wait(60).has("web-2"), !is_swapped);
        if !is_swapped {
            assert_eq!(
                world.timeline("web-2")[0],
                "LetThrough: alice let it through the freeze"
            );
            assert!(!world.set_image("shop:3").wait(60).has("web-3"));
        }
    }
}

#[test]
fn a_retry_straight_after_the_end_of_a_freeze_is_not_refused_from_the_cache() {
    for mut world in worlds(production(true)) {
        world.set_image("shop:2").wait(60);
        order(
            world.command(request::cancel).wait(60),
            "one",
            None,
            Value::Null,
        );
        world.lag("freeze/one").remove("freeze/one");
        world.command(|it| request::retry(it, Hooks::Run)).wait(60);
        assert!(world.revision("web-2").awaits_approval());
    }
}

#[test]
fn a_retry_meets_the_namespaces_freeze() {
    for mut world in worlds(production(true)) {
        world
            .set_image("shop:2")
            .wait(60)
            .command(request::cancel)
            .wait(60);
        order(&mut world, "one", Some("shop"), Value::Null);
        world.command(|it| request::retry(it, Hooks::Run)).wait(60);
        assert_says(
            &world.revision("web-2").reason,
            "a retry cannot begin, as releases are frozen",
        );
    }
}

#[test]
fn a_rollout_that_is_approved_in_a_freeze_begins_after_it_or_when_it_is_let_through() {
    let config = json!({"strategy": {"type": "Recreate", "executor": "Controller"}});
    for is_let_through in [false, true] {
        let deployment = json!({"strategy": {"rollingUpdate": null}});
        for mut world in worlds_with(production(true), config.clone(), deployment) {
            order(
                world.set_image("shop:2").wait(60),
                "one",
                Some("shop"),
                Value::Null,
            );
            assert_eq!(
                world.promote_as("alice", &[], None).wait(3600).sizes(),
                [4, 0]
            );

            let mut seen = world.joined();
            seen.freezes.clear();
            let report = report::of(&*controls(&seen), None, world.now).unwrap();
            assert_says(
                &report.message,
                "web-2 is approved, but releases are frozen",
            );
            assert!(report.standing.is_final());

            if is_let_through {
                let exception = request::rollout_to_let_through(&*controls(&seen)).unwrap();
                order(&mut world, "exception", Some("shop"), json!(exception));
            } else {
                world.wait(3600);
            }
            assert_eq!(world.wait(60).sizes(), [0, 4]);
            let is_recorded = |it: &&String| it.starts_with("LetThrough: alice");
            let recorded = world.timeline("web-2").iter().filter(is_recorded).count();
            assert_eq!(recorded, usize::from(is_let_through));
        }
    }
}

#[test]
fn an_outage_shows_while_an_approved_rollout_waits_for_a_freeze() {
    let config = json!({"strategy": {"type": "Recreate", "executor": "Controller"}});
    let deployment = json!({"strategy": {"rollingUpdate": null}});
    for mut world in worlds_with(production(true), config, deployment) {
        order(
            world.set_image("shop:2").wait(60),
            "one",
            Some("shop"),
            Value::Null,
        );
        world.promote_as("alice", &[], None).wait(60);
        let old = world.holder("web-1");
        for pod in world.make_unready(&old).replicas(&old) {
            let crashing = kubelet::pod("Running", [kubelet::crash_looping("main", 1)]);
            world.patch(&pod.id.name, crashing);
        }
        world.wait_with(60, |_| ());
        assert_says(&status(&world), "web-1 is not available");
    }
}

#[test]
fn a_revert_does_not_wait_for_a_policy_that_only_an_administrator_can_mend() {
    let hook = json!({"failurePolicy": "Abort", "execNewPod": {"containerName": "other", "command": ["true"]}});
    for broken in [
        None,
        Some(json!({"enforce": true, "steps": [{"hook": hook}]})),
    ] {
        for own in [None, Some(routed(json!([])))] {
            for mut world in worlds(production(true)) {
                if let Some(own) = &own {
                    world.set_policy(own.clone()).wait(60);
                }
                world
                    .set_image("shop:2")
                    .wait(60)
                    .promote_as("alice", &[], None)
                    .wait(600);
                match &broken {
                    Some(policy) => world.set_cluster_policy(policy.clone()),
                    None => world.remove("clusterpolicy/production"),
                };
                assert_eq!(world.set_image("shop:3").wait(60).sizes(), [0, 4]);
                assert_eq!(world.set_image("shop:1").wait(600).sizes(), [0, 0, 4]);
                assert_eq!(world.revision("web-3").is_routed(), own.is_some());
            }
        }
    }
}
