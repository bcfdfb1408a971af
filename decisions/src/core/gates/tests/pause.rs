//! What ends a timed pause.

use super::*;
use crate::api::{Outcome, Tally, WorkloadState};
use crate::core::report::{Awaited, StepState};
use crate::observed::Measured;
use crate::plan::EventReason;

fn pausing(duration: &str, gate: Value) -> World {
    canary(json!({"pause": {"duration": duration}}), &[gate])
}

fn steps(world: &World) -> StepsReport {
    StepsReport::of(&world.revision("web-2")).unwrap()
}

fn of_each(bad: u64, total: u64) -> Measured {
    Measured::Counts {
        new: Tally { bad, total },
        old: Tally { bad: 0, total },
    }
}

#[test]
fn a_faulty_release_fails_however_short_the_pause_and_its_later_steps_are_not_run() {
    for gate in [errors_gate(), backlog_gate(3)] {
        for duration in ["0s", "1s", "30s", "1m"] {
            let mut world = pausing(duration, gate.clone());
            let failed = world.watch(300, Faulty).revision("web-2");
            assert_eq!(failed.attempt.outcome, Some(Outcome::GateFailed));
            assert_eq!(world.sizes(), [4, 0]);
            let states: Vec<_> = steps(&world).steps.iter().map(|it| it.state).collect();
            assert_eq!(
                states,
                [StepState::Done, StepState::Stopped, StepState::NotRun]
            );
        }
    }
}

#[test]
fn a_healthy_release_goes_on_once_it_has_been_measured_and_never_early() {
    let mut world = pausing("1s", errors_gate());
    world.watch(5, Healthy);
    let why = "the gate errors has measured nothing during this pause";
    assert_says(&world.status().message, why);
    assert_says(world.events(EventReason::PauseProlonged)[0], why);
    assert_eq!(steps(&world).awaits, Some(Awaited::Gates));
    assert_eq!(steps(&world).objection.unwrap(), why);
    assert_eq!(phase(world.watch(60, Healthy)), Phase::Complete);

    let mut world = pausing("5m", errors_gate());
    assert_eq!(phase(world.watch(299, Healthy)), Phase::Running);
    assert_eq!(phase(world.watch(1, Healthy)), Phase::Complete);
    assert_eq!(world.events(EventReason::PauseProlonged), [""; 0]);
}

#[test]
fn a_blind_gate_holds_it_until_there_is_data_or_a_promotion() {
    for (sight, cause) in [(Empty, "it is empty"), (Down, "it is down")] {
        let blind = || {
            let mut world = pausing("2m", errors_gate());
            world.watch(70, Healthy).watch(600, sight);
            world
        };
        let status = blind().status();
        assert_eq!(status.state, Some(WorkloadState::Progressing));
        assert_says(&status.message, &format!("has no data: {cause}"));
        assert_eq!(phase(blind().watch(40, Healthy)), Phase::Complete);
        assert_eq!(phase(blind().promote().wait(1)), Phase::Complete);
    }
}

#[test]
fn after_30_more_minutes_it_waits_for_a_person_even_if_the_evidence_comes_later() {
    let mut world = pausing("1m", errors_gate());
    world.watch(60 + 1799, Down);
    assert_eq!(world.status().state, Some(WorkloadState::Progressing));
    assert_eq!(
        world.watch(1, Down).status().state,
        Some(WorkloadState::Paused)
    );
    assert_says(&world.status().message, "waits for approval at step 2");
    assert_says(
        world.events(EventReason::PauseTimedOut)[0],
        "after 30m more the gate errors has no data: it is down",
    );
    assert_eq!(steps(&world).awaits, Some(Awaited::Approval));
    assert_eq!(phase(world.watch(600, Healthy)), Phase::Running);
    assert_eq!(phase(world.promote().wait(1)), Phase::Complete);
}

#[test]
fn a_threshold_that_was_out_of_bounds_at_its_last_check_holds_it() {
    let mut world = pausing("110s", backlog_gate(3));
    world.watch(60, Healthy).watch(55, Faulty);
    assert_says(&world.status().message, "out of bounds at its last check");
    assert_eq!(phase(world.watch(5, Healthy)), Phase::Complete);
}

#[test]
fn a_comparison_needs_50_requests() {
    let mut world = pausing("1s", errors_gate());
    while first_gate(&world).evidence.new.total < 49 {
        world.watch_with(20, |_, _| of_each(0, 7));
    }
    assert_says(&world.status().message, "has seen 49 of the 50 requests");
    assert_eq!(
        phase(world.watch_with(20, |_, _| of_each(0, 1))),
        Phase::Complete
    );
}

#[test]
fn good_requests_at_a_lower_weight_do_not_end_the_next_pause() {
    let steps = json!([
        {"setWeight": 25}, {"pause": {"duration": "10m"}},
        {"setWeight": 50}, {"pause": {"duration": "1s"}},
    ]);
    let policy = json!({"steps": steps, "gates": [errors_gate()]});
    let mut world = World::releasing(policy, rolling(json!({})));
    world.watch(605, Healthy);
    assert_says(&world.status().message, "step 4 of 5");
    world.watch_with(60, |_, _| of_each(2, 10));
    assert_says(&world.status().message, "worse so far: 20.0% of");
    assert!(first_gate(&world).evidence.new.percent_bad() < 0.1);
}

#[test]
fn checks_from_before_the_daemon_was_away_do_not_end_it() {
    let mut world = pausing("5m", errors_gate());
    assert_eq!(phase(world.watch(100, Healthy).wait(600)), Phase::Running);
    assert_says(
        world.events(EventReason::PauseProlonged)[0],
        "have not been checked lately",
    );
    assert_eq!(phase(world.watch(1, Healthy)), Phase::Complete);
}

#[test]
fn a_pause_before_there_are_new_pods_does_not_wait_for_a_gate_about_them() {
    let steps = json!([{"pause": {"duration": "1m"}}, {"setWeight": 25}, {"pause": {}}]);
    let policy = json!({"steps": steps, "gates": [backlog_gate(3)]});
    let mut world = World::releasing(policy, rolling(json!({})));
    assert!(world.watch(60, Healthy).revision("web-2").awaits_approval());
    assert_eq!(world.sizes(), [3, 1]);
}
