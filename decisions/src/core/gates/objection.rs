//! Says why a timed pause cannot end yet.
//!
//! A pause asks less than an analysis does. The gates need not have shown that the release is safe,
//! but each has to have seen it at work during this pause, and to have found nothing wrong with it.

use super::schedule;
use crate::api::{Compare, GateRun, GateTest, StepsRun, Tally, Time};
use crate::observed::Revision;
use crate::text;

/// A revision that fails a fifth of its requests gets through this many without an error less than
/// once in 50,000 times.
const MIN_REQUESTS: u64 = 50;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("no new pod is available")]
    NoPods,
    #[error("the gates have not been checked lately")]
    Overdue,
    #[error("the gate {gate} has no data: {}", text::quote(cause))]
    NoData { gate: String, cause: String },
    #[error("the gate {gate} has measured nothing during this pause")]
    NotMeasured { gate: String },
    #[error("the gate {gate} has seen {seen} of the {MIN_REQUESTS} requests that it needs")]
    FewRequests { gate: String, seen: u64 },
    #[error("the gate {gate} finds the new revision worse so far: {new} requests, against {old}")]
    Worse {
        gate: String,
        new: Tally,
        old: Tally,
    },
    #[error("the gate {gate} was out of bounds at its last check")]
    OutOfBounds { gate: String },
}

/// What keeps its timed pause from ending, going by the gates' latest check.
pub fn to_pause(revision: &Revision) -> Option<Objection> {
    if revision.is_down() {
        return Some(Objection::NoPods);
    }
    gates_of_pause(revision).find_map(of_gate)
}

/// As `to_pause`, but a check from long ago says nothing about the present.
pub fn to_pause_at(revision: &Revision, now: Time) -> Option<Objection> {
    let gates = revision.steps()?.gates.as_ref();
    let is_overdue = gates_of_pause(revision).next().is_some()
        && gates.is_some_and(|gates| !schedule::is_up_to_date(gates, now));
    to_pause(revision).or(is_overdue.then_some(Objection::Overdue))
}

/// A pause before the first weight may have no new pod, and a gate about those pods then has
/// nothing to judge.
fn gates_of_pause(revision: &Revision) -> impl Iterator<Item = &GateRun> {
    let steps = revision.steps().into_iter();
    let counting = steps.flat_map(StepsRun::counting_gates);
    counting.filter(|run| revision.replicas > 0 || !run.is_about_pods())
}

/// What this gate has against ending the pause, going by its latest check.
pub fn of_gate(run: &GateRun) -> Option<Objection> {
    let gate = run.gate.name.clone();
    if let Some(no_data) = &run.no_data {
        let cause = no_data.cause.clone();
        return Some(Objection::NoData { gate, cause });
    }
    match &run.gate.test {
        GateTest::Compare(compare) => of_comparison(run, compare),
        GateTest::Threshold(_) if run.streak.bad > 0 => Some(Objection::OutOfBounds { gate }),
        GateTest::Threshold(_) if run.streak.good == 0 => Some(Objection::NotMeasured { gate }),
        GateTest::Threshold(_) => None,
    }
}

fn of_comparison(run: &GateRun, compare: &Compare) -> Option<Objection> {
    let gate = run.gate.name.clone();
    let (all, this_pause) = (&run.evidence, &run.evidence.safety);
    if this_pause.periods == 0 {
        return Some(Objection::NotMeasured { gate });
    }
    // The pause is also judged by itself, because many good requests at a lower weight would
    // hide a fault that shows only at this one.
    for (new, old) in [(all.new, all.old), (this_pause.new, this_pause.old)] {
        if new.percent_bad() >= old.percent_bad() + compare.margin.0 {
            return Some(Objection::Worse { gate, new, old });
        }
    }
    let seen = all.new.total;
    (seen < MIN_REQUESTS).then_some(Objection::FewRequests { gate, seen })
}
