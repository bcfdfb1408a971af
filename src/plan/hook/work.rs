//! Finds the pod or Job that has a hook's name, and says what state it is in.

use super::HookContext;
use crate::api::{AttemptId, Diagnosis, Time, names};
use crate::plan::{Ending, Job, JobState, OwnerRevision, Plan, Pod, PodPhase, Role, diagnosis};
use crate::text;

pub enum Work {
    Absent,
    Running,
    Succeeded,
    Failed(String),
    /// It was evicted or deleted before it had finished.
    Interrupted(String),
    /// It belongs to an earlier attempt.
    Obsolete,
    /// It belongs to something else, and is about to be removed.
    Leaving,
    /// It belongs to something else.
    Unrelated,
}

impl HookContext<'_> {
    pub(super) fn work(&self) -> Work {
        if let Some(pod) = self.pod() {
            let deleting = pod.deletion_deadline.is_some();
            let foreign = self.foreign(&pod.owner, pod.attempt_id, deleting);
            return foreign.unwrap_or_else(|| self.of_pod(pod));
        }
        if let Some(job) = self.job() {
            let foreign = self.foreign(&job.owner, job.attempt_id, job.deleting);
            return foreign.unwrap_or_else(|| self.of_job(job));
        }
        // A deleted Job's pods outlive it.
        if self.index_pods().any(|(_, pod)| !pod.has_stopped(self.now)) {
            return Work::Running;
        }
        Work::Absent
    }

    /// Such as `pod "web-2-hook-pre"`.
    pub(super) fn describe(&self) -> String {
        let revision = &self.revision.id.name;
        if self.revision.has_indexed_hook(self.stage) {
            format!("Job {:?}", names::hook_job(revision, self.stage))
        } else {
            format!("pod {:?}", names::hook_pod(revision, self.stage))
        }
    }

    /// When the next of the hook's deleted pods starts to count as stopped.
    pub(super) fn written_off_at(&self) -> Option<Time> {
        let index_pods = self.index_pods().map(|(_, pod)| pod);
        let pods = self.pod().into_iter().chain(index_pods);
        pods.filter_map(Pod::written_off_at)
            .filter(|at| *at > self.now)
            .min()
    }

    /// What keeps a hook that has not ended from getting on. The diagnosis's advice is left out,
    /// because the pod is about to be deleted.
    pub(super) fn hindrance(&self) -> Option<String> {
        let index_pods = self.index_pods().map(|(_, pod)| pod);
        let pods = self.pod().into_iter().chain(index_pods);
        Some(diagnosis::first_fault(pods, self.now)?.cause)
    }

    /// Removes the pod or Job, so that its name can be used again.
    pub(super) fn clear_away(&self) -> Plan {
        let removal = match (self.pod(), self.job()) {
            (Some(pod), _) => pod.clear_away(self.now),
            (None, Some(job)) => job.delete(),
            (None, None) => Plan::idle(),
        };
        removal.and(Plan::wake(self.written_off_at()))
    }

    fn pod(&self) -> Option<&Pod> {
        if self.revision.has_indexed_hook(self.stage) {
            return None;
        }
        self.seen
            .pod(&names::hook_pod(&self.revision.id.name, self.stage))
    }

    fn job(&self) -> Option<&Job> {
        if !self.revision.has_indexed_hook(self.stage) {
            return None;
        }
        self.seen
            .job(&names::hook_job(&self.revision.id.name, self.stage))
    }

    /// The pods of an indexed hook, each with its index.
    fn index_pods(&self) -> impl Iterator<Item = (u32, &Pod)> {
        self.seen
            .rollout_pods(self.revision)
            .filter_map(|pod| match pod.role {
                Role::HookIndex(stage, index) if stage == self.stage => Some((index, pod)),
                _ => None,
            })
    }

    /// `None` if the object belongs to this attempt of this rollout.
    fn foreign(&self, owner: &OwnerRevision, attempt: AttemptId, deleting: bool) -> Option<Work> {
        if !owner.is(self.revision) {
            let is_leaving = deleting || owner.preceded(self.revision);
            return Some(if is_leaving {
                Work::Leaving
            } else {
                Work::Unrelated
            });
        }
        if attempt.retries != self.revision.attempt.retries {
            return Some(Work::Obsolete);
        }
        None
    }

    fn of_pod(&self, pod: &Pod) -> Work {
        if pod.own_phase() == PodPhase::Succeeded {
            return Work::Succeeded;
        }
        if !pod.has_stopped(self.now) {
            return Work::Running;
        }
        let found = diagnosis::blame(pod, self.now)
            .unwrap_or_else(|| Diagnosis::new("failed", format!("{} failed", self.describe())));
        // The advice is left out, because an evicted pod is about to be gone.
        if let Some(Ending::Disrupted(_)) = pod.ending() {
            return Work::Interrupted(found.cause);
        }
        if pod.deletion_deadline.is_some() {
            return Work::Interrupted(format!("its {} was deleted", self.describe()));
        }
        Work::Failed(found.to_string())
    }

    fn of_job(&self, job: &Job) -> Work {
        match &job.state {
            JobState::Running => Work::Running,
            JobState::Complete => Work::Succeeded,
            JobState::Failed(message) => {
                let example = self
                    .first_failed_index(job)
                    .unwrap_or_else(|| text::quote(message));
                Work::Failed(format!("{}; {example}", job.tally()))
            }
        }
    }

    /// What went wrong in the newest pod of the lowest index that failed.
    fn first_failed_index(&self, job: &Job) -> Option<String> {
        let first = job.failed.first()?;
        let pods = self.index_pods().filter(|(index, _)| *index == first);
        let (_, newest) = pods.max_by_key(|(_, pod)| pod.created)?;
        Some(format!(
            "index {first}: {}",
            diagnosis::blame(newest, self.now)?
        ))
    }
}
