//! Records that a later release has written, as happens while an upgrade is under way.

use serde_json::Value;

use super::*;

fn record(world: &World, key: &str) -> Value {
    serde_json::from_str(world.annotation("web-1", key).unwrap()).unwrap()
}

fn add_to_record(world: &mut World, key: &str, fields: Value) {
    let record = merged(record(world, key), fields);
    world.annotate("web-1", key, record.to_string());
}

#[test]
fn fields_that_this_release_does_not_know_outlast_a_whole_rollout() {
    let spec = rolling(json!({"post": hook("Abort")}));
    let mut world = World::first_rollout(merged(
        spec,
        json!({"strategy": {"executor": "Controller"}}),
    ));
    world.roll();
    let later = json!({"a": [1, {"b": null}]});
    let unknown_hook = json!({"startedAt": at(0), "startedBy": "another", "later": 1});
    add_to_record(&mut world, keys::ATTEMPT, json!({"later": "x"}));
    add_to_record(
        &mut world,
        keys::PROGRESS,
        json!({"later": later, "best": {"later": 2}, "hooks": {"analysis-3": unknown_hook}}),
    );
    world.at(5).sync_all().make_ready("web-1").roll();
    add_to_record(
        &mut world,
        keys::PROGRESS,
        json!({"hooks": {"post": {"later": 3}}, "cursor": {"later": 4}}),
    );
    world.patch("web-1-hook-post", kubelet::succeeded()).roll();

    assert_eq!(phase(&world), Complete);
    assert_eq!(record(&world, keys::ATTEMPT)["later"], "x");
    let progress = record(&world, keys::PROGRESS);
    assert_eq!(progress["later"], later);
    assert_eq!(progress["best"]["later"], 2);
    assert_eq!(progress["hooks"]["analysis-3"], unknown_hook);
    assert_eq!(progress["hooks"]["post"]["later"], 3);
    assert_eq!(progress["cursor"]["later"], 4);
}

#[test]
fn an_outcome_that_this_release_does_not_know_is_kept_and_can_be_retried() {
    let mut world = World::first_rollout(json!({}));
    let attempt = json!({"outcome": "from_a_later_release", "retries": 2});
    world
        .set_phase("web-1", Failed)
        .annotate("web-1", keys::ATTEMPT, attempt.to_string())
        .roll();
    assert_eq!(
        record(&world, keys::ATTEMPT),
        merged(attempt, json!({"closed": true}))
    );

    world.retry("web-1").roll();
    assert_eq!(record(&world, keys::ATTEMPT)["retries"], 3);
    assert!(world.has(DEPLOYER));
}
