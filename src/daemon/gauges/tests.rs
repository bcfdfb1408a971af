use prometheus::TextEncoder;
use serde_json::json;

use super::of_rollouts;
use crate::api::Phase::{Complete, Failed, New, Running};
use crate::api::keys;
use crate::testing::fixtures::{QUOTA, World, at, kubelet, recreate};

/// The series of one metric as they are scraped, less its name.
fn scrape(worlds: &[&World], metric: &str) -> Vec<String> {
    let now = worlds.first().map_or(at(0), |world| world.now);
    let registry = of_rollouts(worlds.iter().map(|world| world.seen()), now).unwrap();
    let text = TextEncoder::new()
        .encode_to_string(&registry.gather())
        .unwrap();
    text.lines()
        .filter_map(|line| Some(line.strip_prefix(metric)?.to_owned()))
        .collect()
}

fn openshift(worlds: &[&World], metric: &str) -> Vec<String> {
    scrape(
        worlds,
        &format!("openshift_apps_deploymentconfigs_{metric}"),
    )
}

#[test]
fn ended_rollouts_are_counted_by_how_they_ended() {
    let mut world = World::new(json!({}));
    for phase in [
        Complete, Complete, Complete, Failed, Failed, Failed, Running,
    ] {
        world.add_revision(phase, 0);
    }
    world.cancel("web-1").cancel("web-4").cancel("web-7");
    assert_eq!(
        openshift(&[&world], "complete_rollouts_total"),
        [
            r#"{phase="available"} 3"#,
            r#"{phase="cancelled"} 1"#,
            r#"{phase="failed"} 2"#
        ]
    );
}

#[test]
fn an_active_rollout_shows_the_time_since_its_revision_was_created() {
    let mut world = World::serving(json!({}));
    world.at(100).add_revision(Running, 0).at(130);
    assert_eq!(
        openshift(&[&world], "active_rollouts_duration_seconds"),
        [r#"{latest_version="2",name="web",namespace="shop",phase="running"} 30"#]
    );
    assert!(
        openshift(
            &[world.set_phase("web-2", Complete)],
            "active_rollouts_duration_seconds"
        )
        .is_empty()
    );
}

#[test]
fn the_newest_failure_shows_until_a_newer_revision_completes() {
    let mut world = World::serving(json!({}));
    world.add_revision(Failed, 0).at(50).add_revision(Failed, 0);
    world
        .at(60)
        .add_revision(Failed, 0)
        .cancel("web-4")
        .add_revision(Running, 0);
    assert_eq!(
        openshift(&[&world], "last_failed_rollout_time"),
        [format!(
            r#"{{latest_version="3",name="web",namespace="shop"}} {}"#,
            at(50).timestamp()
        )]
    );
    assert!(
        openshift(
            &[world.set_phase("web-5", Complete)],
            "last_failed_rollout_time"
        )
        .is_empty()
    );
}

#[test]
fn configs_are_counted_by_strategy() {
    let [a, b, c, unreadable] = [
        json!({}),
        json!({}),
        recreate(json!({})),
        json!({"replicas": "four"}),
    ]
    .map(World::new);
    assert_eq!(
        openshift(&[&a, &b, &c, &unreadable], "strategy_total"),
        [
            r#"{type="custom"} 0"#,
            r#"{type="recreate"} 1"#,
            r#"{type="rolling"} 2"#
        ]
    );
}

#[test]
fn with_no_configs_the_totals_are_zero_and_nothing_else_shows() {
    let series = openshift(&[], "");
    assert_eq!(series.len(), 6);
    assert!(
        series
            .iter()
            .all(|line| line.contains("_total{") && line.ends_with(" 0")),
        "{series:?}"
    );
}

#[test]
fn the_age_of_a_rollout_restarts_with_a_retry_and_hides_while_it_is_paused() {
    let mut world = World::running(json!({}));
    world
        .patch("web-1-deploy", kubelet::failed("deployment", 1, ""))
        .roll();
    world.at(1000).retry("web-1").roll();
    let metric = "rolloutd_active_rollout_age_seconds";
    assert_eq!(
        scrape(&[world.at(1005)], metric),
        [r#"{name="web",namespace="shop",phase="Pending"} 5"#]
    );
    assert!(scrape(&[world.annotate("web-1", keys::PAUSED, "true")], metric).is_empty());
}

#[test]
fn a_rollout_shows_as_stalled_then_as_failed_until_another_starts() {
    let mut world = World::first_rollout(json!({}));
    world.refuse(QUOTA).roll();
    assert_eq!(
        scrape(&[&world], "rolloutd_rollout_"),
        [r#"stalled{name="web",namespace="shop"} 1"#]
    );

    world.at(601).roll();
    let failed = r#"failed{name="web",namespace="shop",reason="deployer_not_created"} 1"#;
    assert_eq!(scrape(&[&world], "rolloutd_rollout_"), [failed]);
    assert!(scrape(&[world.add_revision(New, 0)], "rolloutd_rollout_").is_empty());
}
