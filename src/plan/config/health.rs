//! Says whether a revision that has been rolled out still works.
//!
//! Pods come and go in any cluster, so Degraded needs evidence that lasts: a crash loop, or another
//! fault that has kept the application short of pods for a while. It then holds until the
//! application has been available for a while too. Nothing is rolled back because of it.

use chrono::TimeDelta;

use super::Reconcile;
use super::verdict::Verdict;
use crate::api::{ConditionKind, ConfigState, DEFAULT_TIMEOUT_SECONDS, Diagnosis, Status, Time};
use crate::plan::{Container, Pod, Revision, State, after, diagnosis, earliest};

/// How long a fault other than a crash loop has to keep the application short of pods.
pub(super) const DEGRADED_AFTER: TimeDelta = TimeDelta::seconds(30);
/// A container with no readiness probe is ready for a moment between any two crashes.
const RECOVERED_AFTER: TimeDelta = TimeDelta::seconds(10);
/// The kubelet forgets a container's crashes once it has run for this long.
const BACK_OFF_RESET: TimeDelta = TimeDelta::minutes(10);

impl Reconcile<'_> {
    pub(super) fn health(&self, latest: &Revision, status: &Status) -> Verdict {
        let name = &latest.id.name;
        if self.spec.replicas == 0 || self.spec.test {
            return Verdict::new(
                ConfigState::Healthy,
                format!("{name} is rolled out, and scaled to 0"),
            );
        }
        let available = status.condition(ConditionKind::Available);
        let changed_at = available
            .and_then(|condition| condition.last_transition_time)
            .unwrap_or(self.now);
        if !status.is_true(ConditionKind::Available) {
            return self.while_unavailable(latest, changed_at);
        }
        let recovered_at = after(changed_at, RECOVERED_AFTER);
        match self.stored_degradation(latest) {
            Some(degraded) if self.now < recovered_at => Verdict {
                changes_at: Some(recovered_at),
                ..degraded
            },
            _ => Verdict::new(ConfigState::Healthy, format!("{name} is rolled out")),
        }
    }

    fn while_unavailable(&self, latest: &Revision, unavailable_since: Time) -> Verdict {
        // A pod that has ended, such as an evicted one, has been replaced and explains nothing.
        let pods: Vec<&Pod> = self
            .seen
            .app_pods(latest)
            .filter(|pod| !pod.is_terminal())
            .collect();
        let crash_looping = pods
            .iter()
            .copied()
            .filter(|pod| pod.containers().iter().any(is_crash_looping));
        if let Some(found) = diagnosis::first_fault(crash_looping, self.now) {
            return degraded(latest, found);
        }
        if let Some(degraded) = self
            .stored_degradation(latest)
            .filter(|_| self.fault(latest, &pods).is_none())
        {
            return degraded;
        }

        // At 0 replicas a config is unavailable too, and that time does not count.
        let stored = &self.config.status;
        let troubled_since = match stored.state {
            Some(ConfigState::Progressing) => {
                unavailable_since.max(stored.state_since.unwrap_or(self.now))
            }
            _ => self.now,
        };
        let degraded_at = after(troubled_since, DEGRADED_AFTER);
        let has_lasted = self.now >= degraded_at || self.stored_degradation(latest).is_some();
        let mut verdict = Verdict::new(
            ConfigState::Progressing,
            format!("the pods of {} are starting", latest.id.name),
        );
        match self.fault(latest, &pods) {
            Some(found) if has_lasted => return degraded(latest, found),
            Some(found) => {
                verdict.note = format!(": {found}");
                verdict.changes_at = Some(degraded_at);
            }
            None => {
                let startups = pods.iter().filter_map(|pod| self.startup_deadline(pod));
                let next_diagnosis = diagnosis::next_change(self.seen, latest, self.now);
                verdict.changes_at =
                    earliest(startups.filter(|at| *at > self.now).min(), next_diagnosis);
            }
        }
        verdict
    }

    /// What is wrong with the pods that are not simply starting.
    pub(super) fn fault(&self, latest: &Revision, pods: &[&Pod]) -> Option<Diagnosis> {
        let is_starting = |pod: &&Pod| self.startup_deadline(pod).is_some_and(|at| self.now < at);
        let others = pods.iter().copied().filter(|pod| !is_starting(pod));
        diagnosis::first_fault(others, self.now).or_else(|| diagnosis::of_refused_pods(latest))
    }

    /// If a container has not been ready since it started, it gets as long as a rollout would give
    /// it.
    fn startup_deadline(&self, pod: &Pod) -> Option<Time> {
        let unready_since = pod.detail.as_ref()?.unready_since;
        let started = pod
            .containers()
            .iter()
            .filter_map(|container| match container.state {
                State::Running { since } if !container.ready && since >= unready_since => since,
                _ => None,
            });
        let timeout = self
            .spec
            .strategy
            .timeout()
            .unwrap_or(TimeDelta::seconds(DEFAULT_TIMEOUT_SECONDS));
        Some(after(started.max()?, timeout))
    }

    /// The stored verdict, if that says that this revision is Degraded.
    fn stored_degradation(&self, latest: &Revision) -> Option<Verdict> {
        let stored = &self.config.status;
        // While the rollout went on, it was the revision before it that was Degraded.
        let is_about_latest =
            stored.latest_version == latest.number && stored.phase == Some(latest.phase);
        if stored.state != Some(ConfigState::Degraded) || !is_about_latest {
            return None;
        }
        Some(Verdict {
            fault: stored.fault.clone(),
            ..Verdict::new(ConfigState::Degraded, &stored.message)
        })
    }
}

fn degraded(latest: &Revision, found: Diagnosis) -> Verdict {
    let message = format!("{} is not available: {found}", latest.id.name);
    Verdict {
        fault: found.kind,
        ..Verdict::new(ConfigState::Degraded, message)
    }
}

/// The kubelet restarts a container at once after its first exit, and backs off after the second.
pub(super) fn is_crash_looping(container: &Container) -> bool {
    let Some(previous) = &container.previous else {
        return false;
    };
    match &container.state {
        State::Waiting { reason, .. } => {
            reason == "CrashLoopBackOff" && container.restart_count > 0
        }
        State::Exited(exit) => match (previous.at, exit.at) {
            (Some(earlier), Some(later)) => later < after(earlier, BACK_OFF_RESET),
            _ => false,
        },
        State::Running { .. } | State::Unknown => false,
    }
}
