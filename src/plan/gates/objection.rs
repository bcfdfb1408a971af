//! Says what speaks against ending a timed pause.
//!
//! A pause asks less than an analysis does. The gates need not have shown that the release is safe,
//! but each has to have seen it at work during this pause, and to have found nothing wrong with it.

use crate::api::{Compare, GateRun, GateTest, StepsRun, Tally, ThresholdScope, Time};
use crate::plan::Revision;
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

impl Revision {
    /// What keeps its timed pause from ending, going by the gates' latest check.
    pub fn objection(&self) -> Option<Objection> {
        if self.is_down() {
            return Some(Objection::NoPods);
        }
        self.gates_of_pause().find_map(GateRun::objection)
    }

    /// As [`Revision::objection`], but a check from long ago says nothing about the present.
    pub fn objection_at(&self, now: Time) -> Option<Objection> {
        let gates = self.steps()?.gates.as_ref();
        let is_overdue = self.gates_of_pause().next().is_some()
            && gates.is_some_and(|gates| !gates.is_up_to_date(now));
        self.objection()
            .or(is_overdue.then_some(Objection::Overdue))
    }

    /// A pause before the first weight may have no new pod, and a gate about those pods then has
    /// nothing to judge.
    fn gates_of_pause(&self) -> impl Iterator<Item = &GateRun> {
        let counting = self.steps().into_iter().flat_map(StepsRun::counting_gates);
        counting.filter(|run| self.replicas > 0 || !run.is_about_pods())
    }
}

impl GateRun {
    /// What this gate has against ending the pause, going by its latest check.
    pub fn objection(&self) -> Option<Objection> {
        let gate = self.gate.name.clone();
        if let Some(no_data) = &self.no_data {
            let cause = no_data.cause.clone();
            return Some(Objection::NoData { gate, cause });
        }
        match &self.gate.test {
            GateTest::Compare(compare) => self.objection_of_comparison(compare),
            GateTest::Threshold(_) if self.streak.bad > 0 => Some(Objection::OutOfBounds { gate }),
            GateTest::Threshold(_) if self.streak.good == 0 => {
                Some(Objection::NotMeasured { gate })
            }
            GateTest::Threshold(_) => None,
        }
    }

    fn is_about_pods(&self) -> bool {
        match &self.gate.test {
            GateTest::Compare(_) => true,
            GateTest::Threshold(threshold) => threshold.scope == ThresholdScope::NewPods,
        }
    }

    fn objection_of_comparison(&self, compare: &Compare) -> Option<Objection> {
        let gate = self.gate.name.clone();
        let (all, this_pause) = (&self.evidence, &self.evidence.safety);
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
}
