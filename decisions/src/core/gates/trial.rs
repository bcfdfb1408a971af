//! Tries a workload's gates on the revision that serves, when `rolloutd gates` has asked for that.

use std::borrow::Cow;

use chrono::TimeDelta;

use super::check::warm_pods;
use super::judge::{deciding_value, not_a_number};
use crate::api::{
    Gate, GateTest, PolicySpec, Span, Tally, ThresholdScope, Time, Trial, TrialResult, TriedGate,
    keys,
};
use crate::core::policy;
use crate::observed::{
    Measured, Observed, Period, Probe, Query, Question, Read, Reading, Revision,
};
use crate::plan::{Action, Change, Plan};
use crate::text;

/// The queries are printed and stored, so they name only a few pods.
const MAX_PODS: usize = 5;
/// What all the queries may take together in the annotation, in bytes.
const ROOM_FOR_QUERIES: usize = 24 * 1024;

pub fn try_gates(seen: &Observed, serving: &Revision) -> Plan {
    if !serving.wants_gate_trial {
        return Plan::idle();
    }
    // The user may have edited the workload or its policy a moment ago.
    let workload = seen.workload();
    let policy = workload.as_ref().ok().and_then(|it| it.policy);
    let of_policy = policy.map(|name| Read::Policy(name.to_owned()));
    let reads = [serving.workload_kind.read()].into_iter().chain(of_policy);
    if let Some(plan) = Plan::reading(seen, reads) {
        return plan;
    }
    let mut trial = match what_to_try(seen, serving) {
        Ok((policy, query)) => {
            let Some(answer) = seen.answer(&query) else {
                return Plan::act(Action::Ask(query));
            };
            let tried = policy.gates.iter().zip(answer.readings());
            Trial {
                refusal: None,
                gates: tried
                    .map(|(gate, reading)| outcome(gate, reading, policy.interval()))
                    .collect(),
            }
        }
        Err(why) => Trial {
            refusal: Some(why),
            gates: vec![],
        },
    };
    let count: usize = trial.gates.iter().map(|gate| gate.queries.len()).sum();
    for exchange in trial.gates.iter_mut().flat_map(|gate| &mut gate.queries) {
        exchange.query = text::line(&exchange.query, ROOM_FOR_QUERIES / count);
    }
    Plan::change(serving, Change::Trial(Some(trial)))
}

fn what_to_try<'a>(
    seen: &'a Observed,
    serving: &Revision,
) -> Result<(Cow<'a, PolicySpec>, Query), String> {
    let workload = seen.workload()?;
    let noun = workload.kind.noun();
    let policy = policy::of(seen, &workload, &workload.spec).map_err(|why| why.to_string())?;
    let policy = policy.ok_or(format!("the {noun} has no annotation {}", keys::POLICY))?;
    if policy.gates.is_empty() {
        return Err(format!("the {noun}'s policy has no gates"));
    }
    let mut pods = warm_pods(seen, serving, TimeDelta::zero(), Time::MAX_UTC);
    if pods.is_empty() {
        return Err(format!("{} has no ready pod", serving.id.name));
    }
    pods.truncate(MAX_PODS);
    // A trial should answer as soon as it can, so it knows no warm-up.
    for pod in &mut pods {
        pod.warm_at = Time::UNIX_EPOCH;
    }
    let probes = policy.gates.iter().map(|gate| match &gate.test {
        GateTest::Compare(compare) => Probe::Compare {
            compare: compare.clone(),
            period: Period::Last(policy.interval()),
            new_pods: pods.clone(),
            old_pods: pods.clone(),
        },
        GateTest::Threshold(threshold) => Probe::Threshold {
            query: threshold.query.clone(),
            period: Period::Last(policy.interval()),
            last_bad: None,
            pods: (threshold.scope == ThresholdScope::NewPods).then(|| pods.clone()),
        },
    });
    let query = Query {
        question: Question::GateTrial(probes.collect()),
        // Each request for a trial gives the revision a new version.
        purpose: format!("{:?}", serving.id.version),
    };
    Ok((policy, query))
}

fn outcome(gate: &Gate, reading: &Reading, period: Span) -> TriedGate {
    let (result, message) = match (&gate.test, &reading.measured) {
        (_, Measured::Nothing(no_data) | Measured::Unanswered(no_data)) => {
            (TrialResult::NoData, no_data.cause.clone())
        }
        (_, Measured::NotYet(awaited)) => (TrialResult::NoData, (*awaited).to_owned()),
        (_, Measured::Counts { new, .. }) => of_counts(*new, reading.length.unwrap_or(period)),
        (GateTest::Threshold(threshold), Measured::Values(values))
            if let Some(value) = deciding_value(threshold, values) =>
        {
            let (number, bounds) = (text::significant(value), threshold.bounds());
            let (result, is) = if threshold.excess(value) > 0. {
                (TrialResult::OutOfBounds, "outside")
            } else {
                (TrialResult::Works, "within")
            };
            (result, format!("{number}, {is} {bounds}"))
        }
        (_, Measured::Values(_) | Measured::Overlapping { .. }) => {
            (TrialResult::NoData, not_a_number(reading).cause)
        }
    };
    TriedGate {
        name: gate.name.clone(),
        result,
        message,
        queries: reading.queries.clone(),
        remarks: [reading.remarks.clone(), Vec::from_iter(gate.advice())].concat(),
    }
}

fn of_counts(requests: Tally, period: Span) -> (TrialResult, String) {
    let counted = format!("{requests} requests were bad in the last {period}");
    match requests {
        Tally { total: 0, .. } => (
            TrialResult::NoData,
            format!(
                "total has counted no request in the last {period}: the pods had none, or it is no counter"
            ),
        ),
        Tally { bad, total } if bad > total / 2 => (
            TrialResult::OutOfBounds,
            format!("{counted}; are bad and good the right way round?"),
        ),
        _ => (TrialResult::Works, counted),
    }
}
