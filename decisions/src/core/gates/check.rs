//! One check of a rollout's gates: what it asks, and what its answer adds to the record.

use chrono::{SubsecRound, TimeDelta};

use super::{judge, schedule, words::WARN_AFTER_CHECKS};
use crate::api::{
    GateRun, GateTest, GatesRun, NoData, SECOND, Side, Step, StepsRun, ThresholdScope, Time, after,
};
use crate::observed::{
    Observed, Period, Probe, Query, Question, Read, Revision, RolloutState, WarmPod, last_good,
};
use crate::plan::{Action, EventReason, Notice, Plan};

/// A check looks at the samples up to this long before it, so that a scrape which is under way has
/// been stored.
pub const SCRAPE_ALLOWANCE: TimeDelta = TimeDelta::seconds(2);

/// Limits the size of a query. Of a larger revision, these pods are a fair sample.
const MAX_PODS: usize = 200;

/// The next check of a rollout's gates.
pub struct Check<'a> {
    seen: &'a Observed,
    revision: &'a Revision,
    steps: &'a StepsRun,
    gates: &'a GatesRun,
}

/// What a check does about one gate.
enum Task {
    /// The gate does not count at this weight, or its first period has not begun.
    Skip,
    Ask(Probe),
    LacksPods(Side),
}

impl<'a> Check<'a> {
    /// `None` while no gate counts.
    pub fn of(seen: &'a Observed, revision: &'a Revision) -> Option<Check<'a>> {
        let steps = revision.steps().filter(|steps| steps.current().is_some())?;
        let gates = steps.gates.as_deref()?;
        let is_watched = revision.state() == RolloutState::InProgress
            && revision.desired != Some(0)
            && gates.counting_at(steps.weight).next().is_some();
        is_watched.then_some(Check {
            seen,
            revision,
            steps,
            gates,
        })
    }

    /// Says so if it is long overdue.
    pub fn delay(&self, now: Time) -> Option<&'static str> {
        let why = "the gates are not being checked: the daemon is away, or Prometheus is slow";
        (!schedule::is_up_to_date(self.gates, now)).then_some(why)
    }

    /// Asks Prometheus once the check is due.
    pub fn ask(&self, now: Time) -> Plan {
        if now < schedule::next_check_at(self.gates) {
            return Plan::wake(schedule::next_check_at(self.gates));
        }
        let tasks = self.tasks();
        if self.needs_pods_read(&tasks) {
            return Plan::read(Read::AppPods);
        }
        match self.query(&tasks) {
            Some(query) if self.seen.answer(&query).is_none() => Plan::act(Action::Ask(query)),
            _ => Plan::idle(),
        }
    }

    /// The record with this check in it, once that is due and has been answered.
    pub fn take_in(&self, now: Time) -> Option<(GatesRun, Vec<Notice>)> {
        if now < schedule::next_check_at(self.gates) {
            return None;
        }
        let tasks = self.tasks();
        if self.needs_pods_read(&tasks) {
            return None;
        }
        let mut readings = match self.query(&tasks) {
            Some(query) => self.seen.answer(&query)?.readings().iter(),
            None => [].iter(),
        };
        let mut gates = self.gates.clone();
        gates.checked_at = now;
        let mut notices = vec![];
        for (run, task) in gates.gates.iter_mut().zip(tasks) {
            match task {
                Task::Skip => {}
                Task::LacksPods(side) => {
                    self.note_lack_of_pods(run, side, now);
                    notices.extend(self.warning(run));
                }
                Task::Ask(_) => {
                    let result = judge::take_in(run, readings.next()?, self.steps.entered_at);
                    if let Some(result) = result {
                        notices.push(Notice::GateChecked(result));
                        notices.extend(self.warning(run));
                    }
                }
            }
        }
        Some((gates, notices))
    }

    /// A lack of pods drops the period for good, so a cache that may be behind is not trusted on
    /// it.
    fn needs_pods_read(&self, tasks: &[Task]) -> bool {
        let lacks_pods = tasks.iter().any(|task| matches!(task, Task::LacksPods(_)));
        lacks_pods && !self.seen.confirmed.contains(&Read::AppPods)
    }

    fn query(&self, tasks: &[Task]) -> Option<Query> {
        let probes = tasks.iter().filter_map(|task| match task {
            Task::Ask(probe) => Some(probe.clone()),
            Task::Skip | Task::LacksPods(_) => None,
        });
        let probes: Vec<_> = probes.collect();
        let (uid, checked_at) = (&self.revision.id.uid.0, self.gates.checked_at);
        (!probes.is_empty()).then(|| Query {
            question: Question::GateCheck(probes),
            purpose: format!("{uid} {} {checked_at}", self.steps.position),
        })
    }

    fn tasks(&self) -> Vec<Task> {
        self.gates.gates.iter().map(|run| self.task(run)).collect()
    }

    fn task(&self, run: &GateRun) -> Task {
        let due_at = schedule::next_check_at(self.gates);
        let warm_at = |revision, at| warm_pods(self.seen, revision, self.gates.warm_up.delta(), at);
        let is_too_early = due_at < after(run.counted_until, SCRAPE_ALLOWANCE + SECOND);
        match &run.gate.test {
            _ if !run.gate.counts_at(self.steps.weight) => Task::Skip,
            GateTest::Compare(_) if is_too_early => Task::Skip,
            GateTest::Compare(compare) => {
                let old = last_good(self.seen.siblings(self.revision));
                let old_pods = old.map_or(vec![], |old| warm_at(old, run.counted_until));
                let mut new_pods = warm_at(self.revision, run.counted_until);
                let compared_from = self.gates.compared_from.unwrap_or_default();
                for pod in &mut new_pods {
                    pod.warm_at = pod.warm_at.max(compared_from);
                }
                match (new_pods.is_empty(), old_pods.is_empty()) {
                    (true, _) => Task::LacksPods(Side::New),
                    (_, true) => Task::LacksPods(Side::Old),
                    _ => Task::Ask(Probe::Compare {
                        compare: compare.clone(),
                        period: Period::Since(run.counted_until),
                        new_pods,
                        old_pods,
                    }),
                }
            }
            GateTest::Threshold(threshold) => {
                let is_about_pods = threshold.scope == ThresholdScope::NewPods;
                let pods = is_about_pods.then(|| warm_at(self.revision, due_at));
                if pods.as_ref().is_some_and(Vec::is_empty) {
                    return Task::LacksPods(Side::New);
                }
                Task::Ask(Probe::Threshold {
                    query: threshold.query.clone(),
                    period: Period::Since(run.counted_until),
                    pods,
                    last_bad: run.streak.last_bad,
                })
            }
        }
    }

    fn note_lack_of_pods(&self, run: &mut GateRun, side: Side, now: Time) {
        let warm_up = self.gates.warm_up;
        let cause = format!("no pod of the {side} revision has been ready for {warm_up}");
        // It is no cause for a warning while the pods are starting or warming up.
        let is_moving = self.steps.current().and_then(Step::weight).is_some();
        let is_expected = is_moving || now < after(self.steps.entered_at, warm_up.delta());
        let so_far = run.no_data.as_ref().map_or(0, |no_data| no_data.checks);
        run.counted_until = run.counted_until.max(now.trunc_subsecs(0));
        run.no_data = Some(NoData {
            cause,
            query: None,
            checks: if is_expected {
                0
            } else {
                so_far.saturating_add(1)
            },
            is_of_period: false,
        });
    }

    fn warning(&self, run: &GateRun) -> Option<Notice> {
        let no_data = run.no_data.as_ref()?;
        let message = format!(
            "Rollout of {:?} cannot be judged by the gate {}, which has no data: {}",
            self.revision.id.name, run.gate.name, no_data.cause
        );
        (no_data.checks == WARN_AFTER_CHECKS)
            .then(|| EventReason::GateHasNoData.event(self.revision, &message))
    }
}

/// The revision's pods that had been ready for `warm_up` at the time `at`, and still are.
pub fn warm_pods(
    seen: &Observed,
    revision: &Revision,
    warm_up: TimeDelta,
    at: Time,
) -> Vec<WarmPod> {
    let pods = seen.app_pods(revision);
    let pods = pods.filter(|pod| pod.deletion_deadline.is_none());
    let warm = pods.filter_map(|pod| {
        let warm_at = after(pod.ready_since?, warm_up).trunc_subsecs(0);
        let name = pod.id.name.clone();
        (warm_at <= at).then_some(WarmPod { name, warm_at })
    });
    let mut warm: Vec<_> = warm.collect();
    warm.sort_by(|a, b| a.name.cmp(&b.name));
    warm.truncate(MAX_PODS);
    warm
}
