//! Takes a reading into a gate's record, and says what the record comes to.

use chrono::TimeDelta;
use serde::Serialize;

use super::sequential;
use crate::api::{
    Compare, Evidence, GateRun, GateTest, GatesRun, NoData, Side, Tally, Threshold, Time, after,
};
use crate::observed::{Measured, Reading};
use crate::plan::CheckResult;
use crate::text;

/// A period in which one revision shows no requests is kept open for up to this long. With few
/// requests, the two revisions might otherwise seldom have any in the same one.
const MAX_QUIET_PERIOD: TimeDelta = TimeDelta::minutes(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum GateVerdict {
    Failed,
    NoData,
    Undecided,
    /// Since the latest analysis began. The gate can still fail.
    Passed,
}

/// `None` if the check has come before the samples that it needs.
pub fn take_in(run: &mut GateRun, reading: &Reading, step_began: Time) -> Option<CheckResult> {
    let checks_in_vain = run.no_data.as_ref().map_or(0, |no_data| no_data.checks);
    let (no_data, result) = match (run.gate.test.clone(), &reading.measured) {
        (_, Measured::NotYet(awaited)) => {
            // The gate has no data until it measures again, but the earlier cause is gone.
            if let Some(no_data) = run.no_data.as_mut().filter(|it| !it.is_of_period) {
                no_data.cause = (*awaited).to_owned();
                no_data.query = None;
            }
            return None;
        }
        (GateTest::Compare(compare), Measured::Counts { new, old }) => {
            count(run, &compare, (*new, *old), reading.at, step_began);
            run.no_data = None;
            return Some(CheckResult::Measured);
        }
        (
            GateTest::Threshold(threshold),
            Measured::Values(values) | Measured::Overlapping { values, .. },
        ) => {
            run.counted_until = run.counted_until.max(reading.at);
            if let Some(value) = deciding_value(&threshold, values) {
                extend_streak(run, &threshold, value, reading);
                run.no_data = None;
                return Some(CheckResult::Measured);
            }
            (not_a_number(reading), CheckResult::NoData)
        }
        (_, Measured::Nothing(no_data)) => {
            run.counted_until = run.counted_until.max(reading.at);
            (no_data.clone(), CheckResult::NoData)
        }
        // The period stays open, so the next answer covers the outage too.
        (_, Measured::Unanswered(no_data)) => (no_data.clone(), CheckResult::Error),
        (_, Measured::Counts { .. } | Measured::Values(_) | Measured::Overlapping { .. }) => {
            (not_a_number(reading), CheckResult::Error)
        }
    };
    run.no_data = Some(NoData {
        checks: checks_in_vain.saturating_add(1),
        ..no_data
    });
    Some(result)
}

fn count(
    run: &mut GateRun,
    compare: &Compare,
    (new, old): (Tally, Tally),
    at: Time,
    step_began: Time,
) {
    run.quiet = match (new.total, old.total) {
        (0, _) => Some(Side::New),
        (_, 0) => Some(Side::Old),
        _ => None,
    };
    if run.quiet.is_none() {
        let safety = run.evidence.safety.clone();
        sequential::add_period(&mut run.evidence, new, old, compare.margin.0);
        // Requests from before an analysis can fail the rollout, but do not help it to pass.
        if run.counted_until < step_began {
            run.evidence.safety = safety;
        }
    } else if at < after(run.counted_until, MAX_QUIET_PERIOD) {
        return;
    }
    run.counted_until = run.counted_until.max(at);
}

/// One burst stays in a range for many checks. It keeps the gate out of bounds for that long,
/// but a further check counts as bad only if the samples since the last such check are bad too.
fn extend_streak(run: &mut GateRun, threshold: &Threshold, value: f64, reading: &Reading) {
    let is_bad = |value: &f64| threshold.excess(*value) > 0.;
    let is_old_news = match &reading.measured {
        Measured::Overlapping { since_last_bad, .. } => !since_last_bad.iter().any(is_bad),
        _ => false,
    };
    let streak = &mut run.streak;
    if !is_bad(&value) {
        (streak.good, streak.bad) = (streak.good.saturating_add(1), 0);
        streak.last_bad = None;
    } else if !is_old_news {
        (streak.good, streak.bad) = (0, streak.bad.saturating_add(1));
        streak.last_bad = Some(reading.at);
    }
    streak.value = Some(text::significant(value));
}

/// Whether the latest checks have seen the release at work, and found no fault in it.
pub fn has_seen_no_fault(run: &GateRun) -> bool {
    let Evidence {
        new, old, safety, ..
    } = &run.evidence;
    let looks_well = match &run.gate.test {
        GateTest::Compare(compare) => {
            safety.periods > 0 && new.percent_bad() < old.percent_bad() + compare.margin.0
        }
        GateTest::Threshold(_) => run.streak.good > 0,
    };
    looks_well && run.no_data.is_none()
}

pub fn verdict(gates: &GatesRun, run: &GateRun) -> GateVerdict {
    let (has_failed, has_passed) = match &run.gate.test {
        GateTest::Compare(_) => (
            sequential::shows_harm(&run.evidence, gates.comparisons()),
            run.evidence.safety.is_shown,
        ),
        GateTest::Threshold(threshold) => {
            let limit = threshold.failure_limit.max(1);
            (run.streak.bad >= limit, run.streak.good >= limit)
        }
    };
    match (has_failed, &run.no_data, has_passed) {
        (true, _, _) => GateVerdict::Failed,
        (_, Some(_), _) => GateVerdict::NoData,
        (_, _, true) => GateVerdict::Passed,
        _ => GateVerdict::Undecided,
    }
}

/// The series that is furthest out of bounds, or else the one that is nearest to them. `None` if
/// none is out of bounds and one is NaN, because that one might be.
pub(super) fn deciding_value(threshold: &Threshold, values: &[f64]) -> Option<f64> {
    let numbers = values.iter().copied().filter(|value| !value.is_nan());
    let worst = numbers.max_by(|a, b| threshold.excess(*a).total_cmp(&threshold.excess(*b)))?;
    let has_gap = values.iter().any(|value| value.is_nan());
    (threshold.excess(worst) > 0. || !has_gap).then_some(worst)
}

pub(super) fn not_a_number(reading: &Reading) -> NoData {
    let query = reading.queries.last().map(|last| last.query.as_str());
    NoData {
        is_of_period: true,
        ..NoData::new("the result is NaN, as after a division by zero", query)
    }
}
