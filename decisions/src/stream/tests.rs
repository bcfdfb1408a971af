//! How tags are resolved, followed and shared between namespaces.

use serde_json::{Value, json};

use crate::observed::Kind;
use crate::plan::EventReason;
use crate::testing::fixtures::{World, assert_says, at, merged};

fn from(tag: &str, kind: &str, name: &str) -> Value {
    json!({"name": tag, "from": {"kind": kind, "name": name}})
}

fn with_tags(tags: Value) -> World {
    let mut world = World::new(json!({}));
    world.set_tags("app", tags).import("app");
    world
}

fn history<'a>(world: &'a World, stream: &str, tag: usize) -> Vec<&'a str> {
    let items = world.json(stream)["status"]["tags"][tag]["items"]
        .as_array()
        .unwrap();
    items
        .iter()
        .map(|item| item["dockerImageReference"].as_str().unwrap())
        .collect()
}

fn problem<'a>(world: &'a World, stream: &str, tag: usize) -> &'a str {
    world.json(stream)["status"]["tags"][tag]["conditions"][0]["message"]
        .as_str()
        .unwrap_or_default()
}

#[test]
fn an_image_is_looked_up_once_and_again_when_its_generation_changes() {
    let mut world = with_tags(json!([from("1", "DockerImage", "shop:1")]));
    assert_eq!(world.answer("app", Ok("shop@sha256:a")).import("app"), None);
    assert_eq!(
        world.json("app")["status"]["tags"][0]["items"][0]["image"],
        "sha256:a"
    );

    world
        .process_forgets_answers()
        .clear_record()
        .at(9999)
        .import("app");
    assert_eq!(world.requests(), [""; 0]);
    let mut again = from("1", "DockerImage", "shop:1");
    again["generation"] = json!(2);
    world
        .set_tags("app", json!([again]))
        .answer("app", Ok("shop@sha256:b"))
        .import("app");
    assert_eq!(
        history(&world, "app", 0),
        ["shop@sha256:b", "shop@sha256:a"]
    );
}

#[test]
fn a_scheduled_tag_keeps_its_last_image_through_a_failure_that_is_reported_once() {
    let mut tag = from("1", "DockerImage", "shop:1");
    tag["importPolicy"] = json!({"scheduled": true});
    let mut world = with_tags(json!([tag]));
    assert_eq!(
        world.answer("app", Ok("shop@sha256:a")).import("app"),
        Some(at(60))
    );
    for second in [60, 70] {
        assert_eq!(
            world
                .at(second)
                .answer("app", Err("it is down"))
                .import("app"),
            Some(at(second + 10))
        );
    }
    assert_eq!(
        (history(&world, "app", 0), problem(&world, "app", 0)),
        (vec!["shop@sha256:a"], "it is down")
    );
    assert_eq!(
        world.events_on(Kind::Stream, EventReason::ImportFailed),
        ["Cannot import app:1: it is down"]
    );

    world
        .at(80)
        .answer("app", Ok("shop@sha256:a"))
        .import("app");
    assert_eq!(
        (history(&world, "app", 0).len(), problem(&world, "app", 0)),
        (1, "")
    );
}

#[test]
fn a_reference_asks_nobody_and_its_history_is_bounded() {
    let mut world = World::new(json!({}));
    for number in 1..=12 {
        world.tag("app", &format!("shop:{number}"));
    }
    assert_eq!(world.requests(), ["set tags"; 12]);
    let history = history(&world, "app", 0);
    assert_eq!(
        (history.len(), history[0], history[9]),
        (10, "shop:12", "shop:3")
    );
}

#[test]
fn a_tag_follows_one_of_its_own_stream_in_the_same_write() {
    let mut world = with_tags(json!([
        from("a", "ImageStreamTag", "b"),
        from("b", "ImageStreamTag", "app:c"),
        from("c", "DockerImage", "shop:1")
    ]));
    world
        .answer("app", Ok("shop@sha256:a"))
        .clear_record()
        .import("app");
    assert_eq!(world.requests(), ["set tags", "record imports"]);
    assert_eq!(history(&world, "app", 0), ["shop@sha256:a"]);
}

#[test]
fn tags_in_a_circle_say_so() {
    let world = with_tags(json!([
        from("a", "ImageStreamTag", "b"),
        from("b", "ImageStreamTag", "a"),
        from("c", "ImageStreamTag", "c")
    ]));
    for tag in 0..3 {
        assert_says(problem(&world, "app", tag), "in a circle");
    }
}

#[test]
fn another_streams_tag_is_copied_once_unless_scheduled() {
    let mut scheduled = from("follows", "ImageStreamTag", "base:latest");
    scheduled["importPolicy"] = json!({"scheduled": true});
    let pinned = from("pinned", "ImageStreamImage", "base@sha256:a");
    let mut world = with_tags(json!([
        from("copy", "ImageStreamTag", "base:latest"),
        scheduled,
        pinned
    ]));
    assert_says(problem(&world, "app", 0), "there is no such stream");
    for image in ["shop@sha256:a", "shop@sha256:b"] {
        world.tag("base", image).import("app");
    }
    assert_eq!(
        [0, 1, 2].map(|tag| history(&world, "app", tag)[0]),
        ["shop@sha256:a", "shop@sha256:b", "shop@sha256:a"]
    );
}

#[test]
fn another_namespaces_stream_is_read_only_if_it_admits_the_reader() {
    let words_for = |namespace: &str, readers: Option<&str>| {
        let mut world = World::new(json!({}));
        world.with_integrated_registry().tag("base", "shop:1");
        world
            .patch("base", json!({"metadata": {"namespace": namespace}}))
            .annotate("base", "rolloutd.dev/readable-from", readers);
        let named = if namespace == "elsewhere" {
            "other"
        } else {
            namespace
        };
        let source = json!({"kind": "ImageStreamTag", "namespace": named, "name": "base:latest"});
        world
            .set_tags("app", json!([{"name": "a", "from": source}]))
            .import("app");
        assert_eq!(
            history(&world, "app", 0).is_empty(),
            !problem(&world, "app", 0).is_empty()
        );
        problem(&world, "app", 0).to_owned()
    };
    assert_eq!(
        [
            words_for("openshift", None),
            words_for("other", Some("a, shop")),
            words_for("other", Some("*"))
        ],
        [""; 3]
    );
    assert_says(&words_for("other", Some("shopping")), "admits \"shop\"");
    assert_eq!(words_for("other", None), words_for("elsewhere", None));
}

#[test]
fn a_tag_with_no_source_is_polled_in_the_integrated_registry() {
    let mut world = with_tags(json!([{"name": "latest"}]));
    assert_says(problem(&world, "app", 0), "the tag has no source");
    world
        .with_integrated_registry()
        .clear_record()
        .import("app");
    assert_eq!(world.requests()[0], "read registry.test/shop/app:latest");
    assert_eq!(
        world.answer("app", Ok("shop@sha256:a")).import("app"),
        Some(at(60))
    );
}

#[test]
fn a_tag_that_has_lost_its_status_keeps_its_image_until_its_source_is_changed() {
    let mut world = with_tags(json!([from("1", "DockerImage", "shop:1")]));
    world.answer("app", Ok("shop@sha256:a")).import("app");
    world
        .process_forgets_answers()
        .patch("app", json!({"status": null}));
    world.clear_record().import("app");
    assert_eq!(world.requests(), ["set tags"]);
    assert_eq!(history(&world, "app", 0), ["shop@sha256:a"]);

    world.patch("app", json!({"status": null}));
    world
        .set_tags("app", json!([from("1", "DockerImage", "shop:2")]))
        .import("app");
    assert_eq!(world.requests()[0], "read shop:2");
}

/// 1,000 tags that refer to images whose names have the length of real ones.
fn full_stream(version: u32) -> Value {
    let tag = |number: u32| {
        let image = format!("registry.example.com/shop/web@sha256:{version:032}{number:032}");
        merged(
            from(&format!("t{number}"), "DockerImage", &image),
            json!({"reference": true}),
        )
    };
    (0..1000).map(tag).collect()
}

#[test]
fn a_full_stream_gives_few_events_and_gives_up_its_oldest_images_to_go_on_moving() {
    let mut world = with_tags(full_stream(0));
    let events = world.events_on(Kind::Stream, EventReason::TagMoved);
    assert_eq!(events.len(), 20);
    assert_says(events[19], "981 more tags have changed");

    for version in 1..=3 {
        world
            .at(version.into())
            .set_tags("app", full_stream(version))
            .import("app");
    }
    assert!(world.json("app")["status"].to_string().len() <= 512 * 1024);
    let wanted = full_stream(3);
    for tag in 0..1000 {
        assert_eq!(history(&world, "app", tag)[0], wanted[tag]["from"]["name"]);
    }
}

#[test]
fn a_name_past_the_limit_is_not_copied_to_the_tags_that_follow_it() {
    let long = merged(
        from("long", "DockerImage", &"a".repeat(200_000)),
        json!({"reference": true}),
    );
    let followers = (0..99).map(|number| from(&format!("t{number}"), "ImageStreamTag", "long"));
    let world = with_tags([long].into_iter().chain(followers).collect());
    assert_says(
        problem(&world, "app", 0),
        "past the limit of 600 characters",
    );
    assert!(world.json("app")["status"].to_string().len() < 100_000);
}

#[test]
fn a_poll_that_has_failed_waits_for_its_retry_even_if_that_is_after_the_next_poll() {
    let mut tag = from("1", "DockerImage", "shop:1");
    tag["importPolicy"] = json!({"scheduled": true});
    let mut world = with_tags(json!([tag]));
    world.answer("app", Err("it is down")).poll_every(1);
    assert_eq!(world.import("app"), Some(at(10)));
}
