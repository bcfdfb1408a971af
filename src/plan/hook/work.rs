//! What the pod or Job of a hook's name is to the hook.

use super::super::{
    Ending, Job, JobState, OwnerRevision, Plan, Pod, PodPhase, Read, Revision, Role, diagnosis,
};
use super::Running;
use crate::api::{AttemptId, HookStage, Time, names};
use crate::text;

pub enum Work {
    Absent,
    Running,
    Succeeded,
    Failed(String),
    /// Evicted or deleted part-way.
    Interrupted(String),
    /// From an earlier attempt.
    Obsolete,
    /// Not this rollout's, but on its way out.
    Leaving,
    Unrelated,
}

/// The pod or Job that runs a revision's hook.
pub fn target(revision: &Revision, stage: HookStage) -> Read {
    let exec = revision
        .spec()
        .and_then(|spec| spec.strategy.hook(stage)?.exec_new_pod.as_ref());
    match exec.and_then(|exec| exec.indexed) {
        Some(_) => Read::Job(names::hook_job(&revision.id.name, stage)),
        None => Read::Pod(names::hook_pod(&revision.id.name, stage)),
    }
}

impl Running<'_> {
    fn is_indexed(&self) -> bool {
        matches!(self.read(), Read::Job(_))
    }

    fn name(&self) -> String {
        let name = if self.is_indexed() {
            names::hook_job
        } else {
            names::hook_pod
        };
        name(&self.rollout.new.id.name, self.stage)
    }

    pub(super) fn describe(&self) -> String {
        format!(
            "{} {:?}",
            if self.is_indexed() { "Job" } else { "pod" },
            self.name()
        )
    }

    pub(super) fn read(&self) -> Read {
        target(self.rollout.new, self.stage)
    }

    fn pod(&self) -> Option<&Pod> {
        self.rollout
            .seen
            .pod(&self.name())
            .filter(|_| !self.is_indexed())
    }

    fn job(&self) -> Option<&Job> {
        self.rollout
            .seen
            .job(&self.name())
            .filter(|_| self.is_indexed())
    }

    fn index_pods(&self) -> impl Iterator<Item = (u32, &Pod)> {
        self.rollout
            .seen
            .rollout_pods(self.rollout.new)
            .filter_map(|pod| match pod.role {
                Role::HookIndex(stage, index) if stage == self.stage => Some((index, pod)),
                _ => None,
            })
    }

    pub(super) fn written_off_at(&self) -> Option<Time> {
        let pods = self
            .pod()
            .into_iter()
            .chain(self.index_pods().map(|(_, pod)| pod));
        pods.filter_map(Pod::written_off_at)
            .filter(|at| *at > self.rollout.now)
            .min()
    }

    pub(super) fn clear_away(&self) -> Plan {
        let pod = self.pod().map(|pod| pod.clear_away(self.rollout.now));
        pod.or(self.job().map(Job::delete))
            .unwrap_or_default()
            .and(Plan::wake(self.written_off_at()))
    }

    pub(super) fn work(&self) -> Work {
        match (self.pod(), self.job()) {
            (Some(pod), _) => self
                .foreign(&pod.owner, pod.attempt_id, pod.deletion_deadline.is_some())
                .unwrap_or_else(|| self.of_pod(pod)),
            (_, Some(job)) => self
                .foreign(&job.owner, job.attempt_id, job.deleting)
                .unwrap_or_else(|| self.of_job(job)),
            // A deleted Job's pods outlive it.
            _ if self
                .index_pods()
                .any(|(_, pod)| !pod.has_stopped(self.rollout.now)) =>
            {
                Work::Running
            }
            _ => Work::Absent,
        }
    }

    fn foreign(
        &self,
        owner: &OwnerRevision,
        attempt_id: AttemptId,
        deleting: bool,
    ) -> Option<Work> {
        let new = self.rollout.new;
        match owner.is(new) {
            true => (attempt_id.retries != new.attempt.retries).then_some(Work::Obsolete),
            false if deleting || owner.preceded(new) => Some(Work::Leaving),
            false => Some(Work::Unrelated),
        }
    }

    fn of_pod(&self, pod: &Pod) -> Work {
        let now = self.rollout.now;
        let why = || {
            diagnosis::blame(pod, now).map_or_else(
                || format!("{} failed", self.describe()),
                |found| found.to_string(),
            )
        };
        match (pod.own_phase(), pod.ending()) {
            (PodPhase::Succeeded, _) => Work::Succeeded,
            _ if !pod.has_stopped(now) => Work::Running,
            (_, Some(Ending::Disrupted(_))) => Work::Interrupted(why()),
            _ if pod.deletion_deadline.is_some() => {
                Work::Interrupted(format!("its {} was deleted", self.describe()))
            }
            _ => Work::Failed(why()),
        }
    }

    fn of_job(&self, job: &Job) -> Work {
        match &job.state {
            JobState::Running => Work::Running,
            JobState::Complete => Work::Succeeded,
            JobState::Failed(words) => {
                let of_first = self
                    .index_pods()
                    .filter(|(index, _)| Some(*index) == job.failed.first());
                let example =
                    of_first
                        .max_by_key(|(_, pod)| pod.created)
                        .and_then(|(index, pod)| {
                            Some(format!(
                                "index {index}: {}",
                                diagnosis::blame(pod, self.rollout.now)?
                            ))
                        });
                Work::Failed(format!(
                    "{}; {}",
                    job.tally(),
                    example.unwrap_or_else(|| text::quote(words))
                ))
            }
        }
    }
}
