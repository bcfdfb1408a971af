//! What the driver guarantees, whatever the plan. The scenarios in `plan` cover it too.

use chrono::TimeDelta;
use serde_json::json;

use super::*;
use crate::plan::{Change, EventReason, Plan};
use crate::testing::fixtures::{World, at};
use crate::testing::{self, FixedDelay};

const RETRY_DELAY: TimeDelta = TimeDelta::seconds(10);

/// Runs one pass over `web-1` and `web-2`. The first request fails as given, and the others succeed
/// without changing anything. Returns each output, and how the pass ended.
fn pass(
    first: Option<FailureKind>,
    anchor: Option<Read>,
    mut decide: impl FnMut(&Observed, Time) -> Plan,
) -> (Vec<String>, PassEnd) {
    let world = World::updating(json!({}));
    let mut driver: Driver<FixedDelay> = testing::driver("test".to_owned(), RETRY_DELAY);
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
    let scale = |revision: &Arc<crate::plan::Revision>| {
        let event = revision.event(EventReason::ReplicationControllerScaled, "scaled");
        Plan::effect(revision.edit(vec![Change::Replicas(1)]), vec![event])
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
    let scale_first = |seen: &Observed, _| seen.revisions[0].change(Change::Replicas(1));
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
