//! What the driver guarantees, whatever the plan. The scenarios of each decision cover it too.

use chrono::TimeDelta;
use serde_json::json;

use super::*;
use crate::observed::WorkloadKind;
use crate::plan::{Change, EventReason, Plan};
use crate::testing;
use crate::testing::FixedDelay;
use crate::testing::fixtures::{World, at};

const RETRY_DELAY: TimeDelta = TimeDelta::seconds(10);

/// Runs one pass over `web-1` and `web-2`. The first request fails as given, and the others succeed
/// without changing anything. Returns each output, and how the pass ended.
fn pass(
    first: Option<FailureKind>,
    anchor: Option<Read>,
    mut decide: impl FnMut(&Observed, Time) -> Plan,
) -> (Vec<String>, PassEnd) {
    let world = World::updating(json!({}));
    let mut driver: Driver<FixedDelay> =
        testing::driver(WorkloadKind::Config, "test".to_owned(), RETRY_DELAY);
    let mut failure = first.map(|kind| Failure {
        kind,
        message: "no".to_owned(),
    });
    let mut outputs = vec![];
    driver.begin(world.seen(), anchor);
    loop {
        match driver.poll(at(0), &mut decide) {
            Output::Send(call) => {
                outputs.push(match &call.request {
                    Request::Get(name) => format!("read {}", name.name),
                    Request::Patch { object, .. } => format!("patch {}", object.name),
                    other => panic!("no plan here asks for {other:?}"),
                });
                driver.replied(failure.take().map_or(Ok(Reply::Empty), Err), at(0));
            }
            Output::Observe(_) => {
                outputs.push("observe".to_owned());
                driver.observed(world.seen());
            }
            Output::Report(Report::Notice(_)) => outputs.push("event".to_owned()),
            Output::Report(_) => {}
            Output::Done(end) => return (outputs, end),
        }
    }
}

/// Scales both revisions, each with an event, and has a deadline at second 5.
fn scale_both(seen: &Observed) -> Plan {
    let scale = |revision: &Arc<crate::observed::Revision>| {
        let event = EventReason::RevisionScaled.event(revision, "scaled");
        Plan::effect(
            Action::edit(revision, vec![Change::Replicas(1)]),
            vec![event],
        )
    };
    seen.revisions
        .iter()
        .map(scale)
        .collect::<Plan>()
        .and(Plan::wake(at(5)))
}

/// Decides `scale_both` the first time, and afterwards only keeps its deadline.
fn once() -> impl FnMut(&Observed, Time) -> Plan {
    let mut has_decided = false;
    move |seen, _| match std::mem::replace(&mut has_decided, true) {
        false => scale_both(seen),
        true => Plan::wake(at(5)),
    }
}

#[test]
fn an_event_follows_each_write_that_succeeds() {
    let (outputs, end) = pass(None, None, once());
    assert_eq!(outputs, ["patch web-1", "event", "patch web-2", "event"]);
    assert_eq!((end.wake_at, end.failed), (Some(at(5)), false));
}

#[test]
fn after_a_conflict_the_rest_of_the_plan_is_dropped_and_the_object_and_the_anchor_are_read() {
    for kind in [FailureKind::Conflict, FailureKind::NotFound] {
        let anchor = Some(Read::Revision("web-2".to_owned()));
        let (outputs, end) = pass(Some(kind), anchor, once());
        assert_eq!(
            outputs,
            ["patch web-1", "observe", "read web-1", "read web-2"]
        );
        assert!(!end.failed);
    }
}

#[test]
fn an_error_on_one_object_holds_up_neither_another_nor_the_deadline() {
    let (outputs, end) = pass(Some(FailureKind::Other), None, once());
    assert_eq!(outputs, ["patch web-1", "patch web-2", "event"]);
    assert_eq!((end.wake_at, end.failed), (Some(at(5)), true));
}

#[test]
fn an_object_whose_request_failed_is_left_alone_until_the_next_pass() {
    let scale_first = |seen: &Observed, _| Plan::change(&seen.revisions[0], Change::Replicas(1));
    let (outputs, end) = pass(Some(FailureKind::Other), None, scale_first);
    assert_eq!(outputs, ["patch web-1"]);
    assert_eq!((end.wake_at, end.failed), (Some(at(0) + RETRY_DELAY), true));
}

#[test]
fn a_pass_whose_writes_never_take_effect_gives_up() {
    let (outputs, end) = pass(None, None, |seen, _| scale_both(seen));
    assert_eq!(outputs.len(), 4 * MAX_DECISIONS);
    assert!(end.failed);
}

/// Scales each revision once. The first write rests on reads of `a` and `b`.
fn scale_after_reads() -> impl FnMut(&Observed, Time) -> Plan {
    let mut is_done = false;
    move |seen, _| {
        if is_done {
            return Plan::idle();
        }
        is_done = !seen.confirmed.is_empty();
        let scale = |position: usize| Plan::change(&seen.revisions[position], Change::Replicas(1));
        scale(0).resting_on([pod("a"), pod("b")]).and(scale(1))
    }
}

fn pod(name: &str) -> Read {
    Read::Pod(name.to_owned())
}

#[test]
fn nothing_is_written_between_an_effect_and_the_reads_that_it_rests_on() {
    let (outputs, _) = pass(None, None, scale_after_reads());
    assert_eq!(outputs, ["read a", "read b", "patch web-1", "patch web-2"]);
}

#[test]
fn a_read_that_fails_holds_back_only_the_effect_that_rests_on_it() {
    let (outputs, end) = pass(Some(FailureKind::Other), None, scale_after_reads());
    assert_eq!(outputs, ["read a", "read b", "patch web-2"]);
    assert!(end.failed);
}

#[test]
fn a_refusal_is_remembered_beside_a_later_one_of_another_object() {
    let world = World::updating(json!({}));
    let creations = Vec::from_iter(world.revisions().into_iter().map(Creation::Deployer));
    let mut driver: Driver<FixedDelay> =
        testing::driver(WorkloadKind::Config, "test".to_owned(), RETRY_DELAY);
    let failure = Failure {
        kind: FailureKind::Other,
        message: "exceeded quota".to_owned(),
    };
    for creation in &creations {
        driver.not_created(creation, failure.clone(), at(0));
    }
    let refused = driver.tries.0.iter().filter(|it| it.result.is_err());
    let keys = Vec::from_iter(refused.map(|it| it.key.clone()));
    assert_eq!(keys, [creations[0].key(), creations[1].key()]);
}
