//! What the daemon answers to `rolloutd gates`.

use super::*;
use crate::api;
use crate::api::{Trial, TrialResult, keys};
use crate::testing::fixtures::Sight;

fn tried(world: &mut World, sight: Sight) -> Trial {
    world
        .annotate("web-1", keys::TRY_GATES, "true")
        .watch(1, sight);
    assert_eq!(world.annotation("web-1", keys::TRY_GATES), None);
    api::parse(world.annotation("web-1", keys::GATE_TRIAL).unwrap()).unwrap()
}

#[test]
fn each_request_is_answered_afresh_and_starts_no_rollout() {
    let policy = json!({"steps": [{"setWeight": 25}, {"pause": {}}], "gates": [errors_gate(), backlog_gate(3)]});
    let mut world = World::under(policy, rolling(json!({})));
    for (sight, results) in [
        (Healthy, [TrialResult::Works; 2]),
        (Faulty, [TrialResult::Works, TrialResult::OutOfBounds]),
        (Empty, [TrialResult::NoData; 2]),
    ] {
        let gates = tried(&mut world, sight).gates;
        assert_eq!([gates[0].result, gates[1].result], results);
    }
    assert!(!world.has("web-2"));
}

#[test]
fn it_goes_by_the_policy_that_was_just_applied_and_says_why_it_tried_nothing() {
    let mut world = World::serving(rolling(json!({})));
    assert_says(
        &tried(&mut world, Healthy).refusal.unwrap(),
        "no annotation",
    );
    world.set_policy(json!({"steps": [{"setWeight": 25}]}));
    assert_says(&tried(&mut world, Healthy).refusal.unwrap(), "has no gates");
    let policy = json!({"steps": [{"setWeight": 25}, {"pause": {}}], "gates": [errors_gate()]});
    world.lag("policy/careful").set_policy(policy);
    assert_eq!(tried(&mut world, Healthy).gates.len(), 1);
    world.scale("web", 0).settle();
    assert_says(&tried(&mut world, Healthy).refusal.unwrap(), "no ready pod");
}

#[test]
fn counts_that_cannot_be_right_are_pointed_out() {
    let policy = json!({"steps": [{"setWeight": 25}, {"pause": {}}], "gates": [errors_gate()]});
    let mut world = World::under(policy, rolling(json!({})));
    for (bad, total, result) in [
        (0, 0, TrialResult::NoData),
        (99, 100, TrialResult::OutOfBounds),
    ] {
        let tally = api::Tally { bad, total };
        world.annotate("web-1", keys::TRY_GATES, "true");
        world.watch_with(1, |_, _| crate::observed::Measured::Counts {
            new: tally,
            old: tally,
        });
        let trial: Trial =
            api::parse(world.annotation("web-1", keys::GATE_TRIAL).unwrap()).unwrap();
        assert_eq!(trial.gates[0].result, result);
    }
}

#[test]
fn a_threshold_on_a_ratio_of_counters_is_offered_as_a_comparison() {
    let offer = |query: &str, bound: &str| {
        let gate = json!({"name": "ratio", "threshold": {"query": query, bound: 0.5}});
        let policy = json!({"steps": [{"setWeight": 25}, {"pause": {}}], "gates": [gate]});
        let mut world = World::under(policy, rolling(json!({})));
        let remark = tried(&mut world, Healthy).gates[0].remarks.pop()?;
        Some(remark.split_once("compare: ").unwrap().1.to_owned())
    };
    let ratio = "sum(rate(hits{code=~'5..'}[5m])) / sum(rate(hits[5m]))";
    let [bad, good] = ["bad", "good"].map(|field| {
        Some(format!(
            r#"{{{field}: 'hits{{code=~"5.."}}', total: 'hits'}}"#
        ))
    });
    assert_eq!(offer(ratio, "max"), bad);
    assert_eq!(offer(&format!("100 * {ratio}"), "max"), bad);
    assert_eq!(offer(&format!("({ratio}) or vector(0)"), "max"), bad);
    assert_eq!(offer(&format!("1 - {ratio}"), "min"), bad);
    assert_eq!(offer(ratio, "min"), good);
    for other in [
        "sum(rate(seconds_sum[1m])) / sum(rate(seconds_count[1m]))",
        "sum(used) / sum(available)",
    ] {
        assert_eq!(offer(other, "max"), None);
    }
}
