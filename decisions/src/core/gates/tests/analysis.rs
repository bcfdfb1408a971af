//! What ends an analysis.

use super::*;
use crate::api::{Outcome, Passes, Tally, WorkloadState};
use crate::config::request::Rejected;
use crate::core::gates::GateVerdict;
use crate::observed::{Measured, Probe};
use crate::plan::EventReason;

fn analysing(on_timeout: &str, gates: &[Value]) -> World {
    canary(
        json!({"analysis": {"timeout": "5m", "onTimeout": on_timeout}}),
        gates,
    )
}

#[test]
fn it_ends_once_every_gate_has_passed_and_does_not_count_against_the_timeout() {
    let mut world = analysing("Pause", &[errors_gate(), backlog_gate(3)]);
    world.watch(130, Healthy);
    assert_eq!(world.status().state, Some(WorkloadState::Progressing));
    assert_eq!(
        report(&world).why_undecided.unwrap(),
        "it needs 1 more check"
    );
    assert_eq!(world.sizes(), [3, 1]);
    assert_eq!(phase(world.watch(10, Healthy)), Phase::Complete);
    assert_says(
        world.events(EventReason::AnalysisPassed)[0],
        "errors: 0% of 11,700 requests, against 0% of 11,700; backlog: 5, within max 100",
    );
}

#[test]
fn a_gate_without_data_holds_it_although_that_gate_had_passed() {
    let mut world = analysing("Pause", &[backlog_gate(1), errors_gate()]);
    world.watch(40, Healthy);
    assert_eq!(report(&world).verdict, GateVerdict::Passed);
    world.watch_with(200, |probe, at| match probe {
        Probe::Threshold { .. } => Empty.measured(probe, at),
        Probe::Compare { .. } => Healthy.measured(probe, at),
    });
    assert_eq!(phase(&world), Phase::Running);
    assert_eq!(phase(world.watch(20, Healthy)), Phase::Complete);
}

#[test]
fn each_analysis_needs_evidence_of_its_own() {
    let steps = json!([
        {"setWeight": 25}, {"pause": {"duration": "10m"}}, {"analysis": {}},
        {"setWeight": 50}, {"analysis": {}},
    ]);
    let policy = json!({"steps": steps, "gates": [errors_gate()]});
    let mut world = World::releasing(policy, rolling(json!({})));
    let step = |world: &World| world.status().policy.unwrap().step;
    assert_eq!(step(world.watch(600 + 120, Healthy)), Some(3));
    assert_eq!(step(world.watch(20, Healthy)), Some(5));
    assert_eq!(step(world.watch(120, Healthy)), Some(5));
    assert_eq!(phase(world.watch(20, Healthy)), Phase::Complete);
}

#[test]
fn a_fault_after_a_pass_still_fails_the_rollout() {
    let steps = json!([{"setWeight": 25}, {"analysis": {}}, {"pause": {}}]);
    let policy = json!({"steps": steps, "gates": [errors_gate()]});
    let mut world = World::releasing(policy, rolling(json!({})));
    assert_eq!(
        world.watch(3600, Healthy).status().state,
        Some(WorkloadState::Paused)
    );
    assert_eq!(phase(world.watch(180, Faulty)), Phase::Failed);
}

#[test]
fn at_its_timeout_it_waits_for_a_person_even_if_the_evidence_comes_later() {
    let mut world = analysing("Pause", &[errors_gate()]);
    world.watch(300, Down);
    assert_eq!(world.status().state, Some(WorkloadState::Paused));
    assert_says(&world.status().message, "as its analysis has timed out");
    assert_says(
        world.events(EventReason::AnalysisTimedOut)[0],
        "undecided after 5m: errors: no data: it is down",
    );
    assert_eq!(phase(world.watch(3600, Healthy)), Phase::Running);
    assert_eq!(phase(world.promote().wait(1)), Phase::Complete);
}

#[test]
fn on_timeout_fail_names_what_was_missing() {
    let mut world = analysing("Fail", &[errors_gate()]);
    let failed = world.watch(300, Empty).revision("web-2");
    assert_eq!(failed.attempt.outcome, Some(Outcome::GateFailed));
    assert_says(
        &failed.reason,
        "undecided after 5m: errors: no data: it is empty",
    );
    assert_eq!(world.sizes(), [4, 0]);
}

#[test]
fn on_timeout_pass_is_for_few_requests_and_never_for_no_data() {
    let few = |total| {
        let tally = Tally { bad: 0, total };
        Measured::Counts {
            new: tally,
            old: tally,
        }
    };
    let mut world = analysing("Pass", &[errors_gate()]);
    world.watch_with(290, |_, _| few(2));
    let why = "the new revision needs about 470 more requests";
    assert_eq!(report(&world).why_undecided.unwrap(), why);
    assert_eq!(phase(world.watch_with(10, |_, _| few(2))), Phase::Complete);
    assert_says(world.events(EventReason::AnalysisTimedOut)[0], why);

    let blind: [&dyn Fn(&mut World) -> &mut World; 5] = [
        &|world| world.watch(400, Empty),
        &|world| world.watch(100, Healthy).watch(300, Down),
        &|world| world.watch_with(400, |_, _| few(0)),
        // This is too little to fail on, but it looks bad.
        &|world| {
            let (new, old) = (Tally { bad: 1, total: 4 }, Tally { bad: 0, total: 12 });
            world
                .watch_with(50, |_, _| Measured::Counts { new, old })
                .watch_with(350, |_, _| few(1))
        },
        // No answer comes at all, as when the daemon is away.
        &|world| world.watch(100, Healthy).wait(300),
    ];
    for watch in blind {
        let mut world = analysing("Pass", &[errors_gate()]);
        assert_eq!(
            watch(&mut world).status().state,
            Some(WorkloadState::Paused)
        );
    }
}

#[test]
fn with_the_old_revision_deleted_there_is_nothing_to_pass_on() {
    let mut world = analysing("Pass", &[errors_gate()]);
    world.watch(60, Healthy).remove("web-1").watch(600, Healthy);
    assert_eq!(world.status().state, Some(WorkloadState::Paused));
    assert_says(
        world.events(EventReason::AnalysisTimedOut)[0],
        "no gate counts",
    );
}

#[test]
fn only_a_promotion_that_names_its_step_skips_it() {
    let mut world = analysing("Pause", &[errors_gate()]);
    let Err(Rejected::NothingToPromote(why)) = world.try_promote(None) else {
        panic!("a plain promotion was accepted")
    };
    assert_says(&why, "add --step 2");
    world.try_promote(Some(Passes::Step(2))).unwrap();
    assert_eq!(phase(world.wait(1)), Phase::Complete);
}
