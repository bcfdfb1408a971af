//! Tracking under both controllers, in virtual time.

use serde_json::{Value, json};

use crate::api::{ConditionKind, HookStage, Phase, Track, WorkloadState, keys};
use crate::observed::Kind;
use crate::plan::EventReason;
use crate::testing::fixtures::{DATABASE, QUOTA, SETTINGS, World, assert_says, hook};
use crate::wire::render;

fn world() -> World {
    World::tracking(json!({}))
}

fn latest(world: &World) -> u64 {
    world.revisions().last().unwrap().number
}

/// Gives `settings` content with which no pod turns ready, and waits for the rollback.
fn fail_with(world: &mut World, content: &str) {
    world.set_content(SETTINGS, content).let_fail();
    assert_eq!(world.status().state, Some(WorkloadState::Failed));
}

fn undo(world: &mut World, to: u64) -> String {
    let message = world.undo(Some(to));
    world.wait(1);
    message
}

fn owners(world: &World, copy: &str) -> Vec<String> {
    let owners = world.json(copy)["metadata"]["ownerReferences"]
        .as_array()
        .unwrap()
        .iter();
    owners
        .map(|owner| owner["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn every_kind_of_reference_is_found_and_only_those_named_are_tracked() {
    let named = |name: &str| json!({ "name": name });
    let template = json!({"spec": {
        "initContainers": [{"name": "a", "env": [
            {"name": "A", "valueFrom": {"configMapKeyRef": {"name": "c1", "optional": true}}},
            {"name": "B", "valueFrom": {"secretKeyRef": named("s1")}},
        ]}],
        "containers": [{"name": "b", "envFrom": [
            {"configMapRef": {"name": "c2", "optional": true}}, {"secretRef": named("s2")},
            {"configMapRef": named("../secrets/s9")}, {"configMapRef": 7},
        ]}],
        "volumes": [
            {"configMap": named("c2")}, {"secret": {"secretName": "s3"}},
            {"projected": {"sources": [{"configMap": named("c3")}, {"secret": named("s4")}]}},
        ],
    }});
    let track: Track =
        serde_json::from_value(json!({"configMaps": ["*"], "secrets": ["s1", "s3", "s4", "s8"]}))
            .unwrap();
    let found = track.references_in(&template.into()).into_iter();
    let found: Vec<_> = found
        .map(|it| it.name + if it.is_optional { "?" } else { "" })
        .collect();
    assert_eq!(found, ["c1?", "c2", "c3", "s1", "s3", "s4"]);
}

#[test]
fn an_edit_is_reconciling_at_once_and_rolls_out_once_with_a_copy() {
    let mut world = world();
    let spec = world.json("web")["spec"].clone();
    world.set_content(SETTINGS, "better").settle();
    assert!(world.status().is_true(ConditionKind::Reconciling));
    assert_eq!(world.status().ready_generation(), None);
    assert_eq!(latest(world.wait(2)), 1);
    assert_eq!(world.wait(600).sizes(), [0, 4]);
    assert_eq!(
        (world.content_of("web-1"), world.content_of("web-2")),
        ("good", "better")
    );
    assert_eq!(
        world.revision("web-2").cause(),
        "config change: ConfigMap settings"
    );
    assert_eq!(world.status().state, Some(WorkloadState::Healthy));
    assert_eq!(world.json("web")["spec"], spec);
    assert!(
        !world
            .annotation("web-2", keys::FROZEN_CONFIG)
            .unwrap()
            .contains("web-settings")
    );
    assert_eq!(world.json(&world.copy_of("web-2"))["immutable"], true);
}

#[test]
fn changes_close_together_are_one_revision_in_either_order_and_across_a_restart() {
    let mut world = world();
    world.set_content(SETTINGS, "b").wait(2).restart();
    world.change_image("shop:2");
    world
        .wait(2)
        .set_content(DATABASE, "Yg==")
        .wait(2)
        .set_content(SETTINGS, "c");
    assert_eq!(latest(world.wait(60)), 2);
    let cause = "config change: ConfigMap settings, Secret database";
    assert_eq!(
        (world.revision("web-2").cause(), world.content_of("web-2")),
        (cause, "c")
    );
    world.change_image("shop:3");
    assert_eq!(latest(world.wait(2).set_content(SETTINGS, "d").wait(60)), 3);
}

#[test]
fn metadata_and_an_edit_that_is_taken_back_start_nothing() {
    let mut world = world();
    world
        .annotate(SETTINGS, "a", "b")
        .annotate(DATABASE, "a", "b")
        .settle();
    assert_eq!(world.status().state, Some(WorkloadState::Healthy));
    world
        .set_content(SETTINGS, "b")
        .wait(1)
        .set_content(SETTINGS, "good");
    assert_eq!(latest(world.wait(600)), 1);
    assert_eq!(world.status().state, Some(WorkloadState::Healthy));
}

#[test]
fn content_that_changes_every_second_rolls_out_once_a_minute_and_replaces_no_rollout() {
    let mut world = world();
    for second in 0..200 {
        world.set_content(SETTINGS, &second.to_string()).wait(1);
    }
    assert_eq!(latest(&world), 4);
    assert_eq!(world.wait(5).content_of("web-5"), "199");
    assert_eq!(world.names(Kind::Copy).len(), 5);

    let mut world = World::tracking(json!({"steps": [{"setWeight": 25}, {"pause": {}}]}));
    for second in 0..300 {
        world.set_content(SETTINGS, &second.to_string()).wait(1);
    }
    assert_eq!((latest(&world), world.sizes()), (2, vec![3, 1]));
    assert_says(&world.status().message, "keeps changing");
}

#[test]
fn content_that_failed_is_left_alone_and_its_return_skips_the_steps() {
    let mut world = World::tracking(json!({"steps": [{"setWeight": 25}, {"pause": {}}]}));
    fail_with(&mut world, "bad");
    assert_eq!(world.restart().wait(3600).sizes(), [4, 0]);
    assert_eq!(world.content_of("web-1"), "good");
    assert_eq!(
        world.set_content(SETTINGS, "good").wait(10).sizes(),
        [0, 0, 4]
    );
    assert_eq!(owners(&world, &world.copy_of("web-3")), ["web-1", "web-3"]);

    // With the same template, other content is a release like any other.
    fail_with(&mut world, "bad");
    world.set_content(SETTINGS, "other").wait(10);
    assert!(world.revision("web-5").awaits_approval());
}

#[test]
fn an_undo_brings_the_content_back_until_the_source_next_changes() {
    let mut world = world();
    world.set_content(SETTINGS, "regretted").wait(10);
    assert_says(&undo(&mut world, 1), "the content that its ConfigMaps had");
    assert_eq!(world.content_of("web-3"), "good");
    assert_says(
        &undo(&mut world, 1),
        "already has the template and the ConfigMaps",
    );
    world.restart().wait(600).change_image("shop:2");
    assert_eq!(world.wait(10).content_of("web-4"), "good");
    assert_eq!(
        world
            .set_content(SETTINGS, "mended")
            .wait(10)
            .content_of("web-5"),
        "mended"
    );

    // Putting the source right changes nothing that runs, but what was undone can be tried again.
    undo(&mut world, 4);
    assert_eq!(latest(world.set_content(SETTINGS, "good").wait(10)), 6);
    assert_eq!(
        world
            .set_content(SETTINGS, "mended")
            .wait(10)
            .content_of("web-7"),
        "mended"
    );
}

#[test]
fn a_secret_is_hashed_and_never_copied_and_a_new_key_is_no_change() {
    let mut world = world();
    world.set_content(DATABASE, "c3dvcmRmaXNo").wait(10);
    assert_eq!(
        world.revision("web-2").cause(),
        "config change: Secret database"
    );
    assert_eq!(world.names(Kind::Copy).len(), 1);
    for name in ["web", "web-2"] {
        assert!(!world.json(name).to_string().contains("c3dvcmRmaXNo"));
    }

    let stored = world.annotation("web-2", keys::TRACKED).unwrap().to_owned();
    let mut under_lost_key: Value = serde_json::from_str(&stored).unwrap();
    under_lost_key["secrets"]["database"] = json!({"keyId": "lost", "hash": "0123"});
    world.annotate("web-2", keys::TRACKED, under_lost_key.to_string());
    assert_eq!(latest(world.wait(60)), 2);
    assert_eq!(
        world.annotation("web-2", keys::TRACKED),
        Some(stored.as_str())
    );
}

#[test]
fn turning_tracking_on_or_off_is_one_rollout_and_losing_the_policy_is_none() {
    let mut world = world();
    let policy = world.json("policy/careful")["spec"].clone();
    assert_eq!(latest(world.remove("policy/careful").wait(600)), 1);
    assert_eq!(world.status().state, Some(WorkloadState::Blocked));
    assert_eq!(latest(world.set_policy(policy.clone()).wait(600)), 1);
    assert_eq!(world.status().state, Some(WorkloadState::Healthy));
    assert_eq!(latest(world.set_policy(json!({})).wait(600)), 2);
    assert_eq!(world.copy_of("web-2"), "copy/settings");
    assert_says(
        world.revision("web-2").cause(),
        "ConfigMap settings (no longer tracked)",
    );
    assert_eq!(world.status().tracked, None);
    assert_eq!(latest(world.set_policy(policy).wait(600)), 3);
    assert_eq!(latest(world.annotate("web", keys::POLICY, "").wait(600)), 4);
}

#[test]
fn a_missing_object_holds_the_next_revision_back_and_is_no_change_itself() {
    let mut world = world();
    let settings = json!({"metadata": {"name": "settings"}, "data": {"a": "good"}});
    world.remove(SETTINGS).wait(60);
    assert_eq!(world.status().state, Some(WorkloadState::Healthy));
    world.change_image("shop:2");
    assert_eq!(world.wait(60).status().state, Some(WorkloadState::Blocked));
    assert_says(
        &world.status().message,
        r#"the tracked ConfigMap "settings" does not exist"#,
    );
    assert_eq!(
        world.create(Kind::ConfigMap, settings).wait(10).sizes(),
        [0, 4]
    );
}

#[test]
fn old_pods_never_see_an_optional_config_map_that_comes_later() {
    let mut world = world();
    let volume = json!({"name": "extra", "configMap": {"name": "extra", "optional": true}});
    world
        .edit_spec(json!({"template": {"spec": {"volumes": [volume]}}}))
        .wait(10);
    let volume = &world.json("web-2")["spec"]["template"]["spec"]["volumes"][0];
    assert_eq!(volume["configMap"]["name"], "web-extra-absent");
    world
        .create(Kind::ConfigMap, json!({"metadata": {"name": "extra"}}))
        .wait(10);
    assert_eq!(
        world.revision("web-3").cause(),
        "config change: ConfigMap extra"
    );
}

#[test]
fn with_only_track_any_strategy_keeps_its_executor_and_hooks_use_the_copy() {
    for kind in ["Rolling", "Recreate"] {
        let mut world = world();
        let mut pre = hook("Abort");
        pre["execNewPod"]["containerName"] = json!("main");
        let params = format!("{}Params", kind.to_lowercase());
        world.edit_spec(
            json!({"strategy": {"type": kind, "executor": "Pod", params: {"pre": pre}}}),
        );
        world.set_content(SETTINGS, "better").wait(4);
        assert!(world.has("web-2-deploy"));
        let (_, pod) = render::hook(&world.revision("web-2"), HookStage::Pre).unwrap();
        let name = pod["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"].as_str();
        assert_eq!(format!("copy/{}", name.unwrap()), world.copy_of("web-2"));
    }
}

#[test]
fn a_deleted_copy_comes_back_only_with_the_same_content() {
    let mut world = world();
    let copy = world.copy_of("web-1");
    world.remove(&copy).settle();
    assert_eq!(world.content_of("web-1"), "good");
    assert_eq!(owners(&world, &copy), ["web-1"]);
    assert_eq!(world.events(EventReason::CopyRestored).len(), 1);

    fail_with(&mut world, "bad");
    assert!(!world.remove(&copy).wait(600).has(&copy));
    assert_says(
        world.status().lost_copy().unwrap(),
        "new pods of web-1 cannot start",
    );
    assert_eq!(world.events(EventReason::CopyLost).len(), 1);
    undo(&mut world, 1);
    assert_eq!(world.status().state, Some(WorkloadState::Blocked));
    assert_says(
        &world.status().message,
        "is gone, and the ConfigMap has other content now",
    );
    world.roll_out_latest().wait(1);
    assert_eq!(world.content_of("web-3"), "bad");
    assert_eq!(world.status().lost_copy(), None);
    assert!(!world.revision("web-3").cause().contains("undo"));
}

#[test]
fn a_manual_rollout_that_is_held_back_leaves_the_status_alone() {
    let mut world = world();
    world.remove(SETTINGS).wait(60).roll_out_latest();
    let before = world.wait(60).json("web").clone();
    world.now += chrono::TimeDelta::seconds(1);
    world.reconcile();
    assert_eq!((latest(&world), world.json("web")), (1, &before));
}

#[test]
fn content_that_failed_is_named_when_a_new_template_takes_it_out_again() {
    let mut world = world();
    fail_with(&mut world, "bad");
    world
        .change_image("shop:2")
        .set_content(DATABASE, "cm90YXRlZA==")
        .wait(10);
    assert_says(
        world.revision("web-3").cause(),
        "Secret database, ConfigMap settings (again)",
    );
    assert_says(
        &undo(&mut world, 1),
        "no old content of the Secret database is kept",
    );
}

#[test]
fn a_copy_that_someone_has_replaced_is_reported_and_not_used() {
    let mut world = world();
    let copy = world.copy_of("web-1");
    world.set_content(&copy, "forged").settle();
    assert_says(world.status().lost_copy().unwrap(), "has been replaced");
    world.change_image("shop:2");
    assert_eq!(latest(world.wait(60)), 1);
}

#[test]
fn a_copy_that_a_quota_refuses_holds_the_revision_back_and_one_that_is_not_needed_goes() {
    let mut world = world();
    world.refuse(QUOTA).set_content(SETTINGS, "b").wait(60);
    assert_says(&world.status().message, "cannot be created: exceeded quota");
    assert_eq!(world.stop_refusing().wait(20).sizes(), [0, 4]);

    // The daemon dies between the copy and the revision, and the edit is then taken back.
    world.set_content(SETTINGS, "c").settle();
    world.now += chrono::TimeDelta::seconds(5);
    while world.names(Kind::Copy).len() < 3 {
        let plan = crate::config::next(&world.seen_after_reads(), world.now);
        world.apply(&plan.effects[0]);
    }
    world.restart().set_content(SETTINGS, "b").wait(10);
    assert_eq!((latest(&world), world.names(Kind::Copy).len()), (2, 2));
}

#[test]
fn copies_from_a_backup_get_their_owners_back_and_a_stray_one_is_kept_for_a_while() {
    let mut world = world();
    world.set_content(SETTINGS, "b").wait(10);
    let copies = [world.copy_of("web-1"), world.copy_of("web-2")];
    for copy in &copies {
        world.patch(copy, json!({"metadata": {"ownerReferences": null}}));
    }
    world.remove("web-1").wait(60);
    assert_eq!(owners(&world, &copies[1]), ["web-2"]);
    assert!(world.has(&copies[0]));
    assert!(!world.wait(600).has(&copies[0]));
    assert_eq!(world.revision("web-2").phase, Phase::Complete);
}

#[test]
fn without_the_right_to_one_kind_only_a_policy_that_tracks_it_is_held_back() {
    let mut world = world();
    world.hide(Kind::Secret);
    world.change_image("shop:2");
    assert_says(
        &world.wait(10).status().message,
        "needs the ClusterRole rolloutd-secrets",
    );
    world.set_policy(json!({"track": {"configMaps": ["settings"]}}));
    assert_eq!(world.wait(10).sizes(), [0, 4]);
}
