//! When the gates begin to count, and when their next check is due.

use chrono::{SubsecRound, TimeDelta};

use crate::api::{GateRun, GatesRun, PolicySpec, SECOND, Safety, Time, after};

/// A check ends well within this time, unless it has to wait for its turn or for a leader.
const OVERDUE_AFTER: TimeDelta = TimeDelta::seconds(30);

/// `None` if the policy has no gates.
pub fn begin(policy: &PolicySpec, now: Time) -> Option<GatesRun> {
    let gates = policy.gates.iter().map(|gate| GateRun {
        gate: gate.clone(),
        counted_until: now.trunc_subsecs(0),
        evidence: Default::default(),
        quiet: None,
        streak: Default::default(),
        no_data: None,
    });
    (!policy.gates.is_empty()).then(|| GatesRun {
        interval: policy.interval(),
        warm_up: policy.warm_up.unwrap_or(policy.interval()),
        checked_at: now,
        compared_from: None,
        gates: gates.collect(),
    })
}

/// The new revision is getting its first requests. Its pods are cold, however long ago they
/// became ready.
pub fn begin_comparing(gates: &mut GatesRun, now: Time) {
    let warm_at = after(now.trunc_subsecs(0), gates.warm_up.delta() + SECOND);
    gates.compared_from = Some(warm_at);
    for run in gates.gates.iter_mut().filter(|it| it.gate.is_comparison()) {
        run.counted_until = warm_at;
    }
}

/// An analysis or a timed pause ends only on what is seen during it. Evidence of harm is kept.
pub fn begin_analysis(gates: &mut GatesRun) {
    for run in &mut gates.gates {
        run.evidence.safety = Safety::default();
        run.streak.good = 0;
    }
}

/// False if a check is long overdue, so that the record says little about the present.
pub fn is_up_to_date(gates: &GatesRun, now: Time) -> bool {
    now < after(next_check_at(gates), OVERDUE_AFTER)
}

pub fn next_check_at(gates: &GatesRun) -> Time {
    after(gates.checked_at, gates.interval.delta().max(SECOND))
}
