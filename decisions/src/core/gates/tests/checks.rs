//! What is asked, what is counted, and what fails a rollout.

use proptest::prelude::*;

use super::*;
use crate::api::{Outcome, Passes, Side, Tally, WorkloadState, keys};
use crate::core::gates::GateVerdict;
use crate::observed::{Measured, Period, Probe};
use crate::plan::EventReason;
use crate::testing::fixtures::{
    REQUESTS_PER_SECOND, awkward_json, blue_green, pointers, probes_of, routed, seeded,
};

fn paused(gate: Value) -> World {
    canary(json!({"pause": {}}), &[gate])
}

fn counts(new: (u64, u64), old: (u64, u64)) -> Measured {
    let tally = |(bad, total)| Tally { bad, total };
    Measured::Counts {
        new: tally(new),
        old: tally(old),
    }
}

#[test]
fn a_gate_that_fails_during_a_pause_rolls_back_and_gives_the_numbers() {
    let mut world = paused(errors_gate());
    world.keep_failure_logs();
    let pod = world.replicas("web-2")[0].id.name.clone();
    world.watch_with(600, |_, _| counts((20, 401), (7, 3623)));
    let failed = world.revision("web-2");
    let why = "at step 2 of 3, the new revision had more bad requests than the old, \
               by the gate errors: 5.0% of 1,203 requests, against 0.2% of 10,869";
    assert_eq!(failed.attempt.outcome, Some(Outcome::GateFailed));
    assert_eq!(failed.reason, why);
    assert_says(world.events(EventReason::RolloutFailed)[0], why);
    assert_eq!(world.sizes(), [4, 0]);
    assert_eq!(report(&world).verdict, GateVerdict::Failed);
    let log = format!("keep the current log of {pod}/main");
    assert!(world.requests().iter().any(|it| it.starts_with(&log)));
    assert!(!failed.attempt.spec_at_fault, "a retry may well pass");
}

#[test]
fn with_a_route_a_failed_gate_sends_the_requests_back_before_pods_go() {
    let mut policy = routed(json!([{"setWeight": 10}, {"analysis": {}}]));
    policy["gates"] = json!([errors_gate()]);
    let mut world = World::releasing(policy, rolling(json!({})));
    assert_eq!(world.backends(), "web-1=90 web-2=10");
    while phase(&world) == Phase::Running {
        world.watch(1, Faulty);
    }
    assert!(!world.backends().contains("web-2=10"));
    assert_eq!(world.sizes(), [4, 1]);
    assert_eq!(world.wait(120).sizes(), [4, 0]);
}

#[test]
fn a_threshold_fails_only_after_its_limit_of_bad_checks_in_a_row() {
    let mut world = paused(backlog_gate(3));
    world.watch(40, Faulty).watch(20, Healthy).watch(40, Faulty);
    assert_eq!(first_gate(&world).streak.bad, 2);
    // A check without data neither counts nor ends the row.
    assert_eq!(phase(world.watch(200, Empty)), Phase::Running);
    assert_eq!(phase(world.watch(20, Faulty)), Phase::Failed);
    let why = "the gate backlog: 500, outside max 100 for 3 checks in a row";
    assert_says(&world.revision("web-2").reason, why);
}

#[test]
fn of_several_series_the_worst_decides_and_nan_is_no_data() {
    let nan = f64::NAN;
    for (values, verdict, findings) in [
        (
            vec![5., 99.5],
            GateVerdict::Passed,
            Some("99.5, within max 100"),
        ),
        (vec![100.], GateVerdict::Passed, Some("100, within max 100")),
        (
            vec![5., 1. / 0.],
            GateVerdict::Failed,
            Some("inf, outside max 100"),
        ),
        (
            vec![nan, 101.],
            GateVerdict::Failed,
            Some("101, outside max 100"),
        ),
        (vec![nan, 5.], GateVerdict::NoData, None),
        (vec![nan], GateVerdict::NoData, None),
    ] {
        let mut world = paused(backlog_gate(1));
        let gate = report(world.watch_with(20, |_, _| Measured::Values(values.clone())));
        assert_eq!(
            (gate.verdict, gate.findings.as_deref()),
            (verdict, findings)
        );
    }
}

#[test]
fn periods_join_up_across_restarts_outages_and_answers_that_are_lost() {
    let mut world = paused(errors_gate());
    let began = first_gate(&world).counted_until;
    world.watch(70, Healthy).restart().watch(100, Down);
    assert_eq!(report(&world).verdict, GateVerdict::NoData);
    // Nobody answers for a while, and the next leader asks again.
    world.wait(95).process_forgets_answers().restart();
    world.watch(50, Healthy);
    let gate = first_gate(&world);
    let seconds = u64::try_from((gate.counted_until - began).num_seconds()).unwrap();
    assert!(seconds > 250);
    assert_eq!(gate.evidence.new.total, seconds * REQUESTS_PER_SECOND);
    assert_eq!(gate.no_data, None);
}

#[test]
fn an_answer_that_meets_a_stale_cache_is_counted_once() {
    let mut world = paused(errors_gate());
    let began = first_gate(&world).counted_until;
    world.watch(50, Healthy);
    let stored = world.json("web-2")["metadata"]["annotations"][keys::PROGRESS].clone();
    world.wait(10).lag("web-2").annotate("web-2", "a", "b");
    world.watch(0, Healthy);
    assert!(
        world
            .requests()
            .contains(&"edit web-2: conflict".to_owned())
    );
    assert_ne!(world.annotation("web-2", keys::PROGRESS), stored.as_str());
    let gate = first_gate(&world);
    let seconds = u64::try_from((gate.counted_until - began).num_seconds()).unwrap();
    assert_eq!(gate.evidence.periods, 2);
    assert_eq!(gate.evidence.new.total, seconds * REQUESTS_PER_SECOND);
}

#[test]
fn a_period_stays_open_while_one_revision_shows_no_requests() {
    let mut world = paused(errors_gate());
    let began = first_gate(&world).counted_until;
    world.watch_with(120, |_, _| counts((0, 0), (0, 50)));
    assert_eq!(first_gate(&world).counted_until, began);
    assert_eq!(first_gate(&world).quiet, Some(Side::New));
    assert_says(
        &report(&world).why_undecided.unwrap(),
        "new revision had no requests",
    );
    let gate = first_gate(world.watch_with(40, |_, _| counts((0, 0), (0, 50))));
    assert!(gate.counted_until > began);
    assert_eq!(gate.evidence.periods, 0);
}

#[test]
fn a_pod_is_left_out_until_a_period_begins_after_its_warm_up() {
    let mut world = paused(errors_gate());
    world.watch(60, Healthy).scale("web", 8).settle();
    let mut sizes = vec![];
    for _ in 0..4 {
        world.wait(20);
        let Probe::Compare {
            new_pods,
            old_pods,
            period,
            ..
        } = &probes_of(world.open_query().unwrap())[0]
        else {
            panic!("it is a comparison")
        };
        assert_eq!(*period, Period::Since(first_gate(&world).counted_until));
        sizes.push((new_pods.len(), old_pods.len()));
        world.watch(0, Healthy);
    }
    assert_eq!(sizes, [(1, 3), (1, 3), (2, 6), (2, 6)]);
}

#[test]
fn a_check_that_is_never_answered_holds_up_neither_scaling_nor_a_promotion() {
    let mut world = paused(errors_gate());
    world.wait(60).scale("web", 8).wait(1);
    assert!(world.open_query().is_some());
    assert_eq!(world.sizes(), [6, 2]);
    assert_eq!(phase(world.promote().wait(1)), Phase::Complete);
}

#[test]
fn checks_do_not_put_off_the_timeout_of_pods_that_never_come() {
    let mut gate = backlog_gate(3);
    gate["threshold"]["scope"] = json!("Namespace");
    let policy =
        json!({"steps": [{"setWeight": 25}, {"pause": {}}], "gates": [gate], "interval": 5});
    let mut world = World::under(policy, rolling(json!({"timeoutSeconds": 30})));
    world.set_image("shop:2");
    for _ in 0..40 {
        world
            .wait_with(1, |_| {})
            .answer_checks(&|probe, at| Healthy.measured(probe, at));
    }
    assert!(first_gate(&world).streak.good > 3);
    let outcome = world.revision("web-2").attempt.outcome;
    assert_eq!(outcome, Some(Outcome::NoProgress));
}

#[test]
fn a_comparison_asks_nothing_at_weight_0_or_100_and_a_threshold_still_watches() {
    let pause = json!({"pause": {}});
    let steps = json!([pause, {"setWeight": 25}, pause, {"setWeight": 100}, pause]);
    let policy = json!({"steps": steps, "gates": [errors_gate()]});
    let mut world = World::releasing(policy, rolling(json!({})));
    world.wait(600).promote().wait(1).promote().wait(600);
    assert!(!world.requests().contains(&"check gates".to_owned()));
    assert!(!report(&world).counts);

    let steps = json!([{"setWeight": 0, "replicas": 1}, pause, {"setWeight": 100}, pause]);
    let mut policy = blue_green(steps);
    policy["gates"] = json!([backlog_gate(2)]);
    let mut world = World::releasing(policy, rolling(json!({})));
    world.watch(60, Healthy).promote().watch(60, Healthy);
    assert_eq!(world.behind("web-live"), [2]);
    assert_eq!(phase(world.watch(40, Faulty)), Phase::Failed);
    assert_eq!(world.behind("web-live"), [1]);
}

#[test]
fn a_paused_config_is_still_guarded() {
    let mut world = paused(errors_gate());
    world.edit_spec(json!({"paused": true})).watch(200, Faulty);
    assert_eq!((phase(&world), world.sizes()), (Phase::Failed, vec![4, 0]));
}

#[test]
fn a_retry_starts_with_no_evidence_and_the_policy_as_it_is_then() {
    let mut world = paused(errors_gate());
    let policy = json!({"steps": [{"setWeight": 25}, {"pause": {}}], "gates": [backlog_gate(1)]});
    world.set_policy(policy).watch(200, Faulty);
    assert_says(&world.revision("web-2").reason, "the gate errors");
    world.retry("web-2").watch(100, Healthy);
    assert_eq!(phase(&world), Phase::Running);
    assert_eq!(report(&world).name, "backlog");
    world.try_promote(Some(Passes::AllSteps)).unwrap();
    assert_eq!(phase(world.wait(1)), Phase::Complete);
}

#[test]
fn a_lasting_lack_of_data_is_one_warning_and_part_of_the_status() {
    let mut world = paused(errors_gate());
    world.watch(60, Empty);
    assert_eq!(world.events(EventReason::GateHasNoData), [""; 0]);
    world.watch(600, Empty);
    assert_eq!(world.events(EventReason::GateHasNoData).len(), 1);
    assert_says(
        &world.status().message,
        "the gate errors has no data: it is empty",
    );
    assert_eq!(report(&world).query.as_deref(), Some("count(q)"));
    assert!(
        !world
            .watch(20, Healthy)
            .status()
            .message
            .contains("no data")
    );
}

#[test]
fn a_pod_that_the_cache_misses_costs_no_period() {
    let requests_counted = |is_cache_behind: bool| {
        let mut world = paused(errors_gate());
        world.watch(60, Healthy);
        if is_cache_behind {
            let pod = world.replicas("web-2")[0].id.name.clone();
            let ready_throughout = json!({"status": world.json(&pod)["status"]});
            world.set_ready(&pod, false).lag(&pod);
            world.patch(&pod, ready_throughout);
        }
        world.watch(60, Healthy);
        first_gate(&world).evidence
    };
    assert_eq!(requests_counted(true), requests_counted(false));
}

#[test]
fn at_0_replicas_nothing_is_checked() {
    let mut world = paused(errors_gate());
    let before = first_gate(world.watch(60, Healthy));
    assert_eq!(first_gate(world.scale("web", 0).watch(600, Empty)), before);
    assert_eq!(world.events(EventReason::GateHasNoData), [""; 0]);
}

#[test]
fn status_tells_of_checks_that_are_overdue_and_of_a_release_that_was_never_measured() {
    let warnings = |world: &World| {
        let (seen, config) = (world.seen(), world.config());
        let request = crate::config::request::Request::of(&seen, &config).unwrap();
        crate::core::report::of(&request, None, world.now)
            .unwrap()
            .warnings
            .join("; ")
    };
    let mut world = paused(errors_gate());
    assert_eq!(warnings(world.watch(60, Down)), "");
    assert_says(&warnings(world.wait(60)), "the gates are not being checked");
    assert_eq!(
        warnings(world.promote().wait(1)),
        "the gate errors never measured anything"
    );
    assert_eq!(
        warnings(paused(errors_gate()).watch(60, Healthy).promote().wait(1)),
        ""
    );
}

#[test]
fn gates_that_cannot_work_hold_the_revision_back() {
    let steps = json!([{"setWeight": 25}, {"analysis": {}}]);
    let mut broken = errors_gate();
    broken["compare"]["total"] = json!("rate(requests[1m])");
    for (steps, gate, has_prometheus, why) in [
        (
            &json!([{"setWeight": 10}]),
            backlog_gate(3),
            true,
            "has no time to measure anything",
        ),
        (
            &json!([{"setWeight": 100}, {"pause": {}}]),
            errors_gate(),
            true,
            "at a weight from 1 to 99",
        ),
        (&steps, errors_gate(), false, "runs without --prometheus"),
        (
            &steps,
            broken,
            true,
            r#"compare.total in the gate "errors" is refused: it must be a counter"#,
        ),
        (
            &json!([{"analysis": {}}]),
            errors_gate(),
            true,
            "nothing to compare at weight 0",
        ),
        (
            &json!([{"setWeight": 100}, {"analysis": {}}]),
            errors_gate(),
            true,
            "at weight 100",
        ),
    ] {
        let mut world = World::serving(rolling(json!({})));
        if !has_prometheus {
            world.without_prometheus();
        }
        world.set_policy(json!({"steps": steps, "gates": [gate]}));
        world.set_image("shop:2").wait(60);
        assert!(!world.has("web-2"));
        assert_eq!(world.status().state, Some(WorkloadState::Blocked));
        assert_says(&world.status().message, why);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn no_record_of_gates_that_a_tenant_writes_causes_a_panic(
        place in any::<prop::sample::Index>(),
        value in awkward_json(),
    ) {
        let mut world = canary(json!({"analysis": {}}), &[errors_gate(), backlog_gate(9)]);
        world.watch(45, Healthy);
        let stored = world.annotation("web-2", keys::PROGRESS).unwrap();
        let mut record: Value = serde_json::from_str(stored).unwrap();
        let pointers = pointers(&record["steps"]["gates"], "/steps/gates");
        *record.pointer_mut(place.get::<String>(&pointers)).unwrap() = value;
        world.annotate("web-2", keys::PROGRESS, record.to_string());
        world.watch_with(45, |probe, _| match probe {
            Probe::Compare { .. } => counts((1, u64::MAX), (0, 1)),
            Probe::Threshold { .. } => Measured::Values(vec![5.]),
        });
        StepsReport::of(&world.revision("web-2"));
        prop_assert_ne!(phase(&world), Phase::Complete);
    }
}
