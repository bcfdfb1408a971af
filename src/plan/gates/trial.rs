//! Tries a config's gates on the revision that serves, when `rolloutd gates` has asked for that.

use chrono::TimeDelta;

use super::judge::{deciding_value, not_a_number};
use super::{warm_pods, words};
use crate::api::{
    Gate, GateTest, PolicySpec, Span, Tally, ThresholdScope, Time, Trial, TrialResult, TriedGate,
};
use crate::plan::{
    Action, Change, Measured, Observed, Period, Plan, Probe, Query, Question, Read, Reading,
    Revision, policy,
};
use crate::text;

/// The queries are printed and stored, so they name only a few pods.
const MAX_PODS: usize = 5;
/// What all the queries may take together in the annotation, in bytes.
const ROOM_FOR_QUERIES: usize = 24 * 1024;

pub fn try_gates(seen: &Observed, serving: &Revision) -> Plan {
    if !serving.wants_gate_trial {
        return Plan::idle();
    }
    // The user may have edited either of these a moment ago.
    let policy_name = seen.config.as_ref().and_then(|config| config.policy());
    let of_policy = policy_name.map(|name| Read::Policy(name.to_owned()));
    let mut reads = [Read::Config].into_iter().chain(of_policy);
    if let Some(read) = reads.find(|read| !seen.confirmed.contains(read)) {
        return Plan::act(Action::Read(read));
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
    serving.change(Change::Trial(Some(trial)))
}

fn what_to_try<'a>(
    seen: &'a Observed,
    serving: &Revision,
) -> Result<(&'a PolicySpec, Query), String> {
    let config = seen.config.as_ref().ok_or("the config is gone")?;
    let spec = config.spec.as_ref().map_err(String::clone)?;
    let policy = policy::of(seen, config, spec).map_err(|why| why.to_string())?;
    let policy = policy.ok_or("the config has no annotation rolloutd.dev/policy")?;
    if policy.gates.is_empty() {
        return Err("the config's policy has no gates".to_owned());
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
            let (number, bounds) = (words::number(value), threshold.bounds());
            if threshold.excess(value) > 0. {
                (
                    TrialResult::OutOfBounds,
                    format!("{number}, outside {bounds}"),
                )
            } else {
                (TrialResult::Works, format!("{number}, within {bounds}"))
            }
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
        remarks: reading
            .remarks
            .iter()
            .cloned()
            .chain(gate.advice())
            .collect(),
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
