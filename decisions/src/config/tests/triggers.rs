//! Image triggers.

use serde_json::{Value, json};

use crate::api::{ConditionKind, Phase, Reason, WorkloadState};
use crate::testing::fixtures::{World, assert_says, at, trigger};

fn with(image: &str, triggers: &[Value]) -> World {
    let mut world = World::new(json!({ "triggers": triggers }));
    world.set_image(image);
    world
}

fn on_change() -> Value {
    json!({"type": "ConfigChange"})
}

/// Lets the config controller act, and returns each revision's first image.
fn images(world: &mut World) -> Vec<String> {
    world.reconcile();
    let names: Vec<_> = world
        .revisions()
        .iter()
        .map(|revision| revision.id.name.clone())
        .collect();
    for name in &names {
        world.set_phase(name, Phase::Complete);
    }
    world.reconcile();
    let image = |name: &String| {
        world.json(name)["spec"]["template"]["spec"]["containers"][0]["image"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let kept = names.iter().filter(|name| world.has(name));
    kept.map(image).collect()
}

fn ask_for(world: &mut World, number: u64) -> &mut World {
    world.patch("web", json!({"status": {"latestVersion": number}}))
}

#[test]
fn a_placeholder_waits_for_its_tag_and_each_move_is_one_revision() {
    for placeholder in [" ", "", "app:latest"] {
        for triggers in [
            vec![trigger("app", "main", true)],
            vec![on_change(), trigger("app:latest", "main", true)],
        ] {
            let mut world = with(placeholder, &triggers);
            assert_eq!(images(&mut world), [""; 0]);
            assert_eq!(world.status().held_back(), Some(Reason::AwaitingImage));
            assert_says(
                &world.status().images[0].message,
                r#""main" awaits the tag app:latest: there is no such stream"#,
            );

            assert_eq!(images(world.tag("app", "shop:1")), ["shop:1"]);
            assert_eq!(images(world.tag("app", "shop:2")), ["shop:1", "shop:2"]);
            assert_eq!(world.revision("web-2").cause(), "image change");
            assert_eq!(world.status().images[0].image.as_deref(), Some("shop:2"));
            assert_eq!(
                world.json("web")["spec"]["template"]["spec"]["containers"][0]["image"],
                placeholder
            );
        }
    }
}

#[test]
fn a_lost_stream_and_a_lost_status_change_nothing() {
    for automatic in [true, false] {
        let mut world = with("app", &[on_change(), trigger("app", "main", automatic)]);
        images(ask_for(world.tag("app", "shop:1"), 1));
        assert_eq!(
            images(world.remove("app").patch("web", json!({"status": null}))),
            ["shop:1"]
        );
        assert_eq!(
            images(world.edit_spec(json!({"template": {"spec": {"hostname": "a"}}}))),
            ["shop:1", "shop:1"]
        );
    }
}

#[test]
fn an_exported_digest_rolls_out_with_or_without_its_stream() {
    for has_stream in [true, false] {
        let mut world = with("shop@sha256:a", &[trigger("app", "main", true)]);
        if has_stream {
            world.tag("app", "shop@sha256:a");
        }
        assert_eq!(images(&mut world), ["shop@sha256:a"]);
        assert_eq!(images(world.tag("app", "shop@sha256:a")).len(), 1);
    }
}

#[test]
fn a_trigger_that_is_off_moves_only_by_hand() {
    let mut world = with(" ", &[on_change(), trigger("app", "main", false)]);
    assert_eq!(images(world.tag("app", "shop:1")).len(), 0);
    assert_eq!(images(ask_for(&mut world, 1)), ["shop:1"]);
    assert_eq!(images(world.tag("app", "shop:2")), ["shop:1"]);
    let condition = world
        .status()
        .condition(ConditionKind::ImageTriggers)
        .cloned()
        .unwrap();
    assert_eq!(condition.reason(), Some(Reason::AwaitingManualRollout));
    assert_says(
        &condition.message,
        "app:latest points to shop:2, but its trigger is off",
    );

    assert_eq!(images(world.set_image("mine:1")), ["shop:1", "mine:1"]);
    assert_eq!(
        images(ask_for(&mut world, 3)),
        ["shop:1", "mine:1", "shop:2"]
    );
}

#[test]
fn two_tags_that_move_together_are_one_revision() {
    let mut world = with(
        " ",
        &[trigger("app", "main", true), trigger("setup", "init", true)],
    );
    world.edit_spec(json!({"template": {"spec": {"initContainers": [{"name": "init"}]}}}));
    assert_eq!(
        images(world.tag("app", "shop:1").tag("setup", "setup:1").at(3)),
        ["shop:1"]
    );

    assert_eq!(world.at(10).tag("app", "shop:2").reconcile(), Some(at(13)));
    assert!(world.status().moving_tag().is_some() && world.status().held_back().is_none());
    assert_eq!(
        world.at(12).tag("setup", "setup:2").at(13).reconcile(),
        Some(at(15))
    );
    assert_eq!(images(world.at(15)), ["shop:1", "shop:2"]);
    assert_eq!(
        world.json("web-2")["spec"]["template"]["spec"]["initContainers"][0]["image"],
        "setup:2"
    );
}

#[test]
fn a_stale_stream_does_not_roll_an_older_image_out_again() {
    let mut world = with(" ", &[trigger("app", "main", true)]);
    images(world.tag("app", "shop:1"));
    let old = world.json("app").clone();
    images(world.tag("app", "shop:2"));
    let new = world.json("app").clone();
    assert_eq!(
        images(world.patch("app", old).lag("app").patch("app", new)).len(),
        2
    );
}

#[test]
fn with_no_stream_the_integrated_registry_is_polled_and_a_manual_rollout_asks_it_afresh() {
    let mut world = with(" ", &[trigger("app", "main", true)]);
    assert_eq!(
        images(
            world
                .with_integrated_registry()
                .answer("web", Ok("app@sha256:a"))
        ),
        ["app@sha256:a"]
    );
    assert_eq!(
        world.answer("web", Ok("app@sha256:a")).reconcile(),
        Some(at(60))
    );
    assert_eq!(images(ask_for(&mut world, 2)).len(), 1);
    assert_eq!(
        images(world.answer("web", Ok("app@sha256:b"))),
        ["app@sha256:a", "app@sha256:b"]
    );
}

#[test]
fn a_container_keeps_its_image_without_its_trigger_until_the_user_names_another() {
    for in_spec in [" ", "placeholder:0", "shop:0"] {
        let mut world = with(in_spec, &[on_change(), trigger("app", "main", true)]);
        images(world.tag("app", "shop:1"));
        assert_eq!(
            images(world.edit_spec(json!({"triggers": [on_change()]}))),
            ["shop:1"]
        );
        assert_says(&world.status().images[0].message, "its trigger is gone");

        for hostname in ["a", "b"] {
            images(world.edit_spec(json!({"template": {"spec": {"hostname": hostname}}})));
        }
        assert_eq!(
            images(world.set_image("mine:1")),
            ["shop:1", "shop:1", "shop:1", "mine:1"]
        );
        assert_eq!(world.status().images, []);
    }
}

#[test]
fn an_image_with_spaces_around_it_is_trimmed_and_rolls_out_once() {
    assert_eq!(images(&mut with(" shop:1 ", &[on_change()])), ["shop:1"]);
}

#[test]
fn a_tag_that_moves_after_each_rollout_is_held_back_until_a_person_acts_or_time_passes() {
    let looping = || {
        let mut world = with(" ", &[on_change(), trigger("app", "main", true)]);
        world.edit_spec(json!({"revisionHistoryLimit": 0}));
        for number in 1..=30 {
            // An autoscaler's edits are no sign of a person.
            world.at(number).scale("web", number as u32);
            images(world.tag("app", &format!("shop:{number}")));
        }
        assert_eq!(world.status().latest_version, 21);
        assert_eq!(world.status().state, Some(WorkloadState::Blocked));
        assert_says(&world.status().message, "looks like a loop");
        world
    };
    let newest = |world: &mut World| images(world).pop().unwrap();
    assert_eq!(newest(ask_for(&mut looping(), 22)), "shop:30");
    assert_eq!(
        newest(looping().edit_spec(json!({"minReadySeconds": 1}))),
        "shop:30"
    );

    let mut world = looping();
    assert_eq!(world.restart().reconcile(), Some(at(21 + 1800)));
    assert_eq!(newest(world.at(21 + 1800)), "shop:30");
    assert_eq!(newest(world.tag("app", "shop:31")), "shop:30");
}

#[test]
fn neither_a_persons_edits_nor_a_busy_pipeline_is_taken_for_a_loop() {
    let mut edited = with("shop:0", &[on_change()]);
    let mut tagged = with(" ", &[trigger("app", "main", true)]);
    for number in 1..=30 {
        images(edited.at(number).set_image(&format!("shop:{number}")));
        // Bursts of ten, with three minutes between them.
        images(
            tagged
                .at(number + number / 10 * 180)
                .tag("app", &format!("shop:{number}")),
        );
    }
    assert_eq!(
        [edited, tagged].map(|world| world.status().latest_version),
        [30, 30]
    );
}
