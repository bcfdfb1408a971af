//! A tracked Secret is rotated in a freeze.

use super::*;
use crate::core::report::{self, Advice};
use crate::testing::fixtures::{DATABASE, SETTINGS};

fn tracking(policy: Value) -> Value {
    merged(
        json!({"track": {"configMaps": ["*"], "secrets": ["*"]}}),
        policy,
    )
}

/// Of both kinds, with `shop:1` serving under this policy.
fn both_tracking(policy: Value) -> [World; 2] {
    [
        World::tracking(json!({})),
        World::guarded_and_tracking(json!({})),
    ]
    .map(|mut world| {
        world.set_policy(tracking(policy.clone())).wait(10);
        world
    })
}

/// For each revision, the number of the first one with the same template.
fn templates(world: &World) -> Vec<u64> {
    let all = world.revisions();
    let first_with = |template| {
        all.iter()
            .find(|it| it.template == template)
            .unwrap()
            .number
    };
    all.iter().map(|it| first_with(it.template)).collect()
}

#[test]
fn in_a_freeze_a_rotated_secret_and_a_reverted_config_map_go_out_and_an_edited_one_waits() {
    let mut world = World::tracking(json!({}));
    world.set_content(SETTINGS, "better").wait(10);
    world.set_policy(frozen(
        json!({"track": {"configMaps": ["*"], "secrets": ["*"]}}),
    ));
    assert_eq!(
        world.set_content(DATABASE, "MTEx").wait(10).sizes(),
        [0, 0, 4]
    );
    assert_eq!(
        world.set_content(SETTINGS, "good").wait(10).sizes(),
        [0, 0, 0, 4]
    );

    world
        .set_content(SETTINGS, "best")
        .set_content(DATABASE, "MjIy")
        .wait(10);
    assert_eq!(world.sizes(), [0, 0, 0, 0, 4]);
    assert_eq!(world.content_of("web-5"), "good");
    assert_eq!(world.wait(7200).sizes(), [0, 0, 0, 0, 0, 4]);
    assert_eq!(world.content_of("web-6"), "best");
}

#[test]
fn a_rotated_secret_goes_out_past_a_waiting_restart_and_with_the_canary_that_is_under_way() {
    let mut world = World::tracking(frozen(json!({})));
    assert_eq!(world.revisions().len(), 0);
    world
        .set_policy(tracking(json!({})))
        .wait(10)
        .set_policy(tracking(frozen(json!({}))));
    assert_eq!(world.roll_out_latest().wait(10).sizes(), [4]);
    assert_eq!(world.set_content(DATABASE, "MTEx").wait(10).sizes(), [0, 4]);

    world
        .set_policy(tracking(canary()))
        .change_image("shop:2")
        .wait(10);
    world.set_policy(tracking(frozen(canary())));
    assert_eq!(
        world.set_content(DATABASE, "MjIy").wait(10).sizes(),
        [0, 3, 0, 1]
    );
}

#[test]
fn each_rotation_restarts_what_serves_while_a_template_waits_and_that_still_follows() {
    for world in both_tracking(frozen(json!({}))) {
        let mut world = world.recording();
        world.annotate(&world.workload(), keys::COMMIT[0], "c0ffee");
        world.change_image("shop:2").wait(60);
        assert_eq!(world.set_content(DATABASE, "MTEx").wait(60).sizes(), [0, 4]);
        assert_eq!(
            world.set_content(DATABASE, "MjIy").wait(60).sizes(),
            [0, 0, 4]
        );
        assert_says(&world.revision("web-3").reason, "change: Secret database");
        assert_stands(&world, WorkloadState::Paused, "releases are frozen");
        assert!(!standing(&world).1.contains("waits too"));

        assert_eq!(world.wait(7200).sizes(), [0, 0, 0, 4]);
        assert_eq!(templates(&world), [1, 1, 1, 4]);
        let has_commit = |revision| world.timeline(revision)[0].contains("c0ffee");
        assert_eq!(["web-3", "web-4"].map(has_commit), [false, true]);
    }
}

#[test]
fn a_rotation_restarts_the_canary_that_is_under_way_and_not_the_template_that_waits() {
    for mut world in both_tracking(canary()) {
        world.change_image("shop:2").wait(10);
        world.set_policy(tracking(frozen(canary())));
        world.change_image("shop:3").wait(10);
        assert_eq!(
            world.set_content(DATABASE, "MTEx").wait(60).sizes(),
            [3, 0, 1]
        );
        assert_eq!(templates(&world), [1, 2, 2]);
    }
}

#[test]
fn a_restart_that_is_cancelled_is_not_tried_again_and_refuses_nothing_that_waits() {
    for mut world in both_tracking(frozen(canary())) {
        world
            .change_image("shop:2")
            .set_content(DATABASE, "MTEx")
            .wait(10);
        assert_eq!(world.command(request::cancel).wait(600).sizes(), [4, 0]);
        assert_eq!(
            world.set_content(DATABASE, "MjIy").wait(60).sizes(),
            [3, 0, 1]
        );
        assert_eq!(world.wait(7200).sizes(), [3, 0, 0, 1]);
        assert_eq!(templates(&world), [1, 1, 1, 4]);
    }
}

#[test]
fn a_change_that_is_withdrawn_after_a_restart_starts_nothing() {
    for mut world in both_tracking(frozen(json!({}))) {
        world
            .change_image("shop:2")
            .set_content(DATABASE, "MTEx")
            .wait(60);
        assert_eq!(world.change_image("shop:1").wait(7200).sizes(), [0, 4]);
        assert_eq!(standing(&world).0, WorkloadState::Healthy);
    }
}

#[test]
fn a_rotation_waits_with_a_command_s_rollout_and_with_an_edit_that_new_pods_would_read() {
    let mut asked = both_tracking(frozen(json!({})));
    for world in &mut asked {
        let now = world.change_image("shop:2").wait(10).now;
        world.command(|it| it.roll_out(Hooks::Run, now));
    }
    let [_, mut edited] = both_tracking(frozen(json!({})));
    edited.set_content(SETTINGS, "best");

    for mut world in asked.into_iter().chain([edited]) {
        assert_eq!(world.set_content(DATABASE, "MTEx").wait(60).sizes(), [4]);
        assert_stands(
            &world,
            WorkloadState::Paused,
            "the rotated Secret database waits too",
        );
        assert_eq!(world.wait(7200).sizes(), [0, 4]);
    }
}

#[test]
fn a_rotation_goes_with_a_release_that_only_waits_its_turn_and_past_one_that_is_blocked() {
    for mut world in both_tracking(json!({})) {
        set_backend(&mut world, rolled_out(0));
        come_after(&mut world, "deployment/backend").change_image("shop:2");
        assert_eq!(world.set_content(DATABASE, "MTEx").wait(60).sizes(), [4]);
        assert_eq!(world.remove(BACKEND).wait(60).sizes(), [0, 4]);
        assert_eq!(templates(&world), [1, 1]);
    }
}

fn use_other_secret(world: &mut World) -> &mut World {
    world.create(
        Kind::Secret,
        json!({"metadata": {"name": "other"}, "data": {"a": "MTEx"}}),
    );
    let from = json!([{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "other"}}]);
    let container = json!({"name": "main", "image": "shop:2", "envFrom": from});
    world.edit_spec(json!({"template": {"spec": {"containers": [container]}}}))
}

#[test]
fn a_secret_that_only_the_running_template_uses_is_still_followed() {
    for mut world in both_tracking(frozen(json!({}))) {
        assert_eq!(use_other_secret(&mut world).wait(60).sizes(), [4]);
        assert_eq!(
            world.set_content(DATABASE, "MjIy").wait(600).sizes(),
            [0, 4]
        );
        assert_eq!(templates(&world), [1, 1]);
    }
}

#[test]
fn nothing_is_restarted_whose_pods_might_not_come_back() {
    let changes: [fn(&mut World) -> &mut World; 3] = [
        |world| use_other_secret(world).remove(DATABASE),
        |world| world.patch(DATABASE, json!({"data": {"a": null, "b": "MjIy"}})),
        |world| {
            let recreate =
                json!({"type": "Recreate", "rollingUpdate": null, "rollingParams": null});
            world
                .edit_spec(json!({"strategy": recreate}))
                .set_content(DATABASE, "MjIy")
        },
    ];
    for change in changes {
        for mut world in both_tracking(frozen(json!({}))) {
            assert_eq!(change(world.change_image("shop:2")).wait(600).sizes(), [4]);
            assert_eq!(world.wait(7200).sizes(), [0, 4]);
        }
    }
}

#[test]
fn a_template_that_was_cancelled_stays_refused_after_a_restart_for_one_that_waited() {
    for mut world in both_tracking(canary()) {
        world
            .change_image("shop:2")
            .wait(10)
            .command(request::cancel)
            .wait(10);
        world
            .set_policy(tracking(frozen(canary())))
            .change_image("shop:3");
        world
            .set_content(DATABASE, "MjIy")
            .wait(60)
            .promote()
            .wait(60);
        assert_eq!(world.change_image("shop:2").wait(7200).sizes(), [0, 0, 4]);
        assert_eq!(standing(&world).0, WorkloadState::Cancelled);
    }
}

#[test]
fn restarts_do_not_push_the_proof_of_an_undo_out_of_the_history() {
    for mut world in both_tracking(json!({})) {
        world
            .edit_spec(json!({"revisionHistoryLimit": 1}))
            .change_image("shop:2")
            .wait(60);
        undo(&mut world, 1).wait(60);
        for value in ["MjIy", "MzMz", "NDQ0"] {
            world.set_content(DATABASE, value).wait(60);
        }
        world.set_policy(tracking(frozen(json!({}))));
        assert!(undo(&mut world, 2).wait(60).has("web-6") && !world.has("web-7"));
    }
}

#[test]
fn status_says_what_a_restart_needs_while_it_reports_on_the_change_that_waits() {
    for mut world in both_tracking(frozen(canary())) {
        let report =
            |world: &World| report::of(&*controls(&world.joined()), None, world.now).unwrap();
        world
            .change_image("shop:2")
            .set_content(DATABASE, "MTEx")
            .wait(60);
        assert_eq!(
            report(&world).advice[0],
            Advice::Promote {
                revision: 2,
                step: 2
            }
        );

        world
            .make_unready(&world.holder("web-2"))
            .wait_with(100, |_| ());
        assert_eq!(report(&world).advice, [Advice::RetryOnceMended(Hooks::Run)]);
        assert_says(
            &report(&world).warnings.concat(),
            "the old value of the Secret database",
        );
    }
}

#[test]
fn a_rotation_does_not_start_a_release_that_has_only_waited_for_approval() {
    let strategy =
        |kind| json!({"strategy": {"type": kind, "rollingUpdate": null, "rollingParams": null}});
    for (rolling, mut world) in ["Rolling", "RollingUpdate"]
        .into_iter()
        .zip(both_tracking(json!({})))
    {
        world.set_cluster_policy(merged(canary(), json!({"enforce": true})));
        world
            .edit_spec(strategy("Recreate"))
            .change_image("shop:2")
            .wait(60);
        assert!(world.revision("web-2").awaits_approval());

        world
            .set_policy(tracking(frozen(json!({}))))
            .edit_spec(strategy(rolling));
        world.set_content(DATABASE, "MjIy").wait(600);
        let second = world.revision("web-2").template;
        assert!(
            world
                .revisions()
                .iter()
                .all(|it| it.template != second || it.replicas == 0)
        );
    }
}

#[test]
fn a_rotation_does_not_bring_back_a_release_that_was_abandoned() {
    let [_, mut world] = both_tracking(canary());
    world.change_image("shop:2").wait(10);
    world.refuse("over quota").change_image("shop:3").wait(300);
    assert_eq!(world.sizes(), [4, 0]);

    world.set_policy(tracking(frozen(canary()))).stop_refusing();
    world.set_content(DATABASE, "MjIy").wait(600);
    assert_eq!(templates(&world), [1, 2, 1]);
}
