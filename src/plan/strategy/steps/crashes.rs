//! The gate on crashes. A pod that never becomes available runs into the timeout, but one that
//! crashes later would otherwise sit through every pause.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use crate::api::StepsRun;
use crate::plan::strategy::{Exit, Flow, Next, StrategyRun};
use crate::plan::{Observed, Pod, Revision, diagnosis};

/// Limits the size of the record. Of a larger revision, these pods are a fair sample.
const MAX_PODS: usize = 1000;

/// The ReplicationController's controller ends a pod's name with five random characters.
fn key(pod: &Pod) -> &str {
    let name = &pod.id.name;
    name.get(name.len().saturating_sub(5)..).unwrap_or(name)
}

fn pods<'a>(seen: &'a Observed, revision: &'a Revision) -> impl Iterator<Item = &'a Pod> {
    let pods = seen.app_pods(revision);
    pods.filter(|pod| pod.deletion_deadline.is_none() && !pod.is_terminal())
}

/// A pod that has restarted too often since it was available, and how often that is.
pub fn crashing_pod<'a>(seen: &'a Observed, revision: &'a Revision) -> Option<(&'a Pod, u32)> {
    let run = revision.steps()?;
    let restarts = pods(seen, revision).filter_map(|pod| {
        let before = run.restarts_before.get(key(pod))?;
        Some((pod, pod.restarts().saturating_sub(*before)))
    });
    let crashing = restarts.filter(|(_, restarts)| *restarts >= run.max_restarts.max(1));
    crashing.min_by_key(|(pod, _)| &pod.id.name)
}

impl StrategyRun<'_> {
    pub(in crate::plan::strategy) fn check_crashes(&self) -> Flow {
        let is_guarded = |run: &&StepsRun| !run.steps.is_empty() && run.current().is_some();
        let Some(run) = self.new.steps().filter(is_guarded) else {
            return Continue(());
        };
        if let Some((pod, restarts)) = crashing_pod(self.seen, self.new) {
            let mut why = format!(
                "at {}, the pod {:?} restarted {restarts} {} after it was available",
                run.place(),
                pod.id.name,
                if restarts == 1 { "time" } else { "times" }
            );
            // The advice is left out, because the rollback is about to delete the pod.
            if let Some((diagnosis, _)) = diagnosis::of_restarts(pod) {
                why += &format!(": {}", diagnosis.cause);
            }
            return Break(Next::Exit(Exit::GateFailed(why)));
        }
        let Some(restarts_before) = self.with_newly_available_pods(run) else {
            return Continue(());
        };
        let mut progress = self.new.progress.clone();
        progress.steps = Some(Box::new(StepsRun {
            restarts_before,
            ..run.clone()
        }));
        Break(self.save(progress).into())
    }

    /// The record of restarts, if there are pods to add to it.
    fn with_newly_available_pods(&self, run: &StepsRun) -> Option<BTreeMap<String, u32>> {
        // A pod does not say whether it has been ready for minReadySeconds, but its revision does.
        let counts = self.new.counts;
        let is_ready_enough = self.spec.min_ready_seconds == 0
            || (counts.available > 0 && counts.available == counts.ready);
        let (known, unknown): (Vec<_>, Vec<_>) =
            pods(self.seen, self.new).partition(|pod| run.restarts_before.contains_key(key(pod)));
        let room = MAX_PODS.saturating_sub(known.len());
        let added = unknown
            .into_iter()
            .filter(|pod| pod.ready && is_ready_enough);
        let mut record: BTreeMap<_, _> = added
            .take(room)
            .map(|pod| (key(pod).to_owned(), pod.restarts()))
            .collect();
        if record.is_empty() {
            return None;
        }
        for pod in known {
            let entry = run.restarts_before.get_key_value(key(pod));
            record.extend(entry.map(|(key, before)| (key.clone(), *before)));
        }
        Some(record)
    }
}
