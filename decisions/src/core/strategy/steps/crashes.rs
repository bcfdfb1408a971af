//! The gate on crashes. A pod that crashes after it has been available would otherwise sit through
//! every pause, and one that crashes at every start would keep its place until the timeout.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::record;
use crate::api::{StepsRun, Time, after};
use crate::core::diagnosis;
use crate::core::strategy::context::{Break, Continue, Exit, Flow, Next, StrategyRun};
use crate::observed::{Observed, Pod, Revision, last_good};

/// A pod that has never been available may crash for this long, as it may be waiting for a
/// database.
const MAY_CRASH_FOR: TimeDelta = TimeDelta::minutes(2);
/// Limits the size of the record. Of a larger revision, these pods are a fair sample.
const MAX_PODS: usize = 1000;

/// Kubernetes ends a pod's name with five random characters.
fn key(pod: &Pod) -> &str {
    let name = &pod.id.name;
    name.get(name.len().saturating_sub(5)..).unwrap_or(name)
}

pub(super) fn has_been_available(run: &StepsRun, pod: &Pod) -> bool {
    run.restarts_before.contains_key(key(pod))
}

/// A pod that has restarted too often.
struct Crashes<'a> {
    pod: &'a Pod,
    /// Since it was available, if it has been.
    restarts: u32,
    /// For a pod that has never been available, when its restarts fail the rollout.
    counts_from: Option<Time>,
}

fn all_crashes<'a>(seen: &'a Observed, revision: &'a Revision) -> Vec<Crashes<'a>> {
    let Some(run) = revision.steps() else {
        return vec![];
    };
    // If the old revision does not serve either, failing early would give users nothing back.
    let does_old_serve = last_good(seen.siblings(revision)).is_some_and(|old| old.available() > 0);
    let of_pod = |pod: &'a Pod| match run.restarts_before.get(key(pod)) {
        Some(before) => Some(Crashes {
            pod,
            restarts: pod.restarts().saturating_sub(*before),
            counts_from: None,
        }),
        None if does_old_serve && !pod.ready => Some(Crashes {
            pod,
            restarts: pod.restarts(),
            counts_from: Some(after(pod.started.unwrap_or(pod.created), MAY_CRASH_FOR)),
        }),
        None => None,
    };
    let crashes = seen.live_pods(revision).filter_map(of_pod);
    crashes
        .filter(|it| it.restarts >= run.max_restarts.max(1))
        .collect()
}

fn fatal_crashes<'a>(seen: &'a Observed, revision: &'a Revision, now: Time) -> Option<Crashes<'a>> {
    let crashes = all_crashes(seen, revision).into_iter();
    let fatal = crashes.filter(|it| it.counts_from.is_none_or(|at| now >= at));
    fatal.min_by_key(|it| &it.pod.id.name)
}

/// The pod whose restarts fail the rollout.
pub fn crashing_pod<'a>(seen: &'a Observed, revision: &'a Revision, now: Time) -> Option<&'a Pod> {
    Some(fatal_crashes(seen, revision, now)?.pod)
}

impl Crashes<'_> {
    fn describe(&self) -> String {
        let (name, restarts) = (&self.pod.id.name, self.restarts);
        let times = if restarts == 1 { "time" } else { "times" };
        let when = match self.counts_from {
            Some(_) => "and is not available",
            None => "after it was available",
        };
        let mut words = format!("the pod {name:?} restarted {restarts} {times} {when}");
        // The advice is left out, because the rollback is about to delete the pod.
        if let Some((diagnosis, _)) = diagnosis::of_restarts(self.pod) {
            words += &format!(": {}", diagnosis.cause);
        }
        words
    }
}

pub fn check_crashes(rollout: &StrategyRun) -> Flow {
    let Some(run) = rollout.new.steps().filter(|run| run.current().is_some()) else {
        return Continue(());
    };
    if let Some(crashes) = fatal_crashes(rollout.seen, rollout.new, rollout.now) {
        let why = format!("at {}, {}", run.place(), crashes.describe());
        return Break(Next::Exit(Exit::GateFailed(why)));
    }
    // Without steps there is no pause to sit through, so the record is not worth its writes.
    if run.steps.is_empty() {
        return Continue(());
    }
    let Some(restarts_before) = with_newly_available_pods(rollout, run) else {
        return Continue(());
    };
    let run = StepsRun {
        restarts_before,
        ..run.clone()
    };
    Break(record::note_steps(rollout, run, vec![]).into())
}

pub fn fails_as_crashing_at(seen: &Observed, new: &Revision) -> Option<Time> {
    let crashes = all_crashes(seen, new);
    crashes.iter().filter_map(|it| it.counts_from).min()
}

/// The record of restarts, if there are pods to add to it.
fn with_newly_available_pods(
    rollout: &StrategyRun,
    run: &StepsRun,
) -> Option<BTreeMap<String, u32>> {
    // A pod does not say whether it has been ready for minReadySeconds, but its revision does.
    let counts = rollout.new.counts;
    let is_ready_enough = rollout.spec.min_ready_seconds == 0
        || (counts.available > 0 && counts.available == counts.ready);
    let pods = rollout.seen.live_pods(rollout.new);
    let (known, unknown): (Vec<_>, Vec<_>) = pods.partition(|pod| has_been_available(run, pod));
    let room = MAX_PODS.saturating_sub(known.len());
    let added = unknown.iter().filter(|pod| pod.ready && is_ready_enough);
    let entries = added.map(|pod| (key(pod).to_owned(), pod.restarts()));
    let mut record: BTreeMap<_, _> = entries.take(room).collect();
    if record.is_empty() {
        return None;
    }
    for pod in known {
        let entry = run.restarts_before.get_key_value(key(pod));
        record.extend(entry.map(|(key, before)| (key.clone(), *before)));
    }
    Some(record)
}
