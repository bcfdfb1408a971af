//! `--until`, with which a custom deployer runs a rollout in parts.

use proptest::prelude::{TestCaseError, prop_assert, prop_assert_eq, proptest};

use super::*;

fn run_until(world: &mut World, point: &str) -> Vec<u32> {
    let until: Until = point.parse().unwrap();
    assert_eq!(world.restart().finish_at(Some(until)), Exit::Reached(until));
    world.sizes()
}

#[test]
fn a_rolling_update_stops_at_each_point_and_goes_on_from_there() {
    let mut world = World::updating(rolling(json!({"maxSurge": 1})));
    for (point, new) in [
        ("start", 0),
        ("pre", 0),
        ("0%", 0),
        ("1%", 1),
        ("50%", 2),
        ("25%", 2),
        ("100%", 4),
    ] {
        assert_eq!(run_until(&mut world, point), [4 - new, new], "{point}");
    }
    assert_eq!(world.finish(), Exit::Done);
}

#[test]
fn recreate_stops_at_each_point_and_goes_on_from_there() {
    let mut world = World::updating(recreate(json!({})));
    for (point, sizes) in [
        ("start", [4, 0]),
        ("pre", [4, 0]),
        ("0%", [0, 0]),
        ("mid", [0, 0]),
        ("50%", [0, 1]),
        ("100%", [0, 4]),
    ] {
        assert_eq!(run_until(&mut world, point), sizes, "{point}");
    }
    assert_eq!(world.finish(), Exit::Done);
}

#[test]
fn start_is_before_the_pre_hook_pre_is_after_it_and_all_pods_are_before_the_post_hook() {
    for strategy in [rolling, recreate] {
        let mut world = World::updating(strategy(
            json!({"pre": hook("Abort"), "post": hook("Abort")}),
        ));
        run_until(&mut world, "start");
        assert!(!world.has("web-2-hook-pre"));

        assert_eq!(
            world.deploy_as(&world.assignment(Some(Until::Pre))),
            waits_for_hook()
        );
        assert_eq!(
            run_until(world.patch("web-2-hook-pre", kubelet::succeeded()), "pre"),
            [4, 0]
        );
        assert_eq!(run_until(&mut world, "100%"), [0, 4]);
        assert!(!world.has("web-2-hook-post"));
    }
}

#[test]
fn a_point_is_read_as_it_is_printed() {
    for text in ["start", "pre", "mid", "0%", "100%"] {
        assert_eq!(text.parse::<Until>().unwrap().to_string(), text);
    }
    for text in ["", "post", "50", "101%", "-1%", "%"] {
        assert!(text.parse::<Until>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::testing::fixtures::seeded())]

    #[test]
    fn what_is_printed_parses_back(text in "start|pre|mid|[-+]?[0-9]{0,3}[.é]?%?") {
        let Ok(until) = text.parse::<Until>() else {
            return Err(TestCaseError::reject("it is refused"));
        };
        prop_assert!(until.is_met_by(Until::Percent(100)));
        prop_assert_eq!(until.to_string().parse(), Ok(until));
    }
}
