//! Finds the pod or Job that has a hook's name, and says what state it is in.

use super::context::HookContext;
use crate::api::{AttemptId, Diagnosis, Time, names};
use crate::core::diagnosis;
use crate::core::removal::{delete_job, remove_pod};
use crate::observed::{Ending, Job, JobState, OwnerRevision, Pod, PodPhase, Revision, Role};
use crate::plan::Plan;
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
    /// It belongs to something else, and is about to end or to be removed.
    Leaving,
    /// It has ended, and was a hook of another revision with the same name. A Deployment meets
    /// those of the workload that it was converted from.
    Spent,
    /// It belongs to something else.
    Unrelated,
}

pub fn find(context: &HookContext) -> Work {
    if let Some(pod) = own_pod(context) {
        let deleting = pod.deletion_deadline.is_some();
        if pod.owner.preceded(context.revision) && pod.is_terminal() && !deleting {
            return Work::Spent;
        }
        let foreign = foreign(context.revision, &pod.owner, pod.attempt_id, deleting);
        return foreign.unwrap_or_else(|| of_pod(context, pod));
    }
    if let Some(job) = own_job(context) {
        let has_ended = !matches!(job.state, JobState::Running);
        if job.owner.preceded(context.revision) && has_ended && !job.deleting {
            return Work::Spent;
        }
        let foreign = foreign(context.revision, &job.owner, job.attempt_id, job.deleting);
        return foreign.unwrap_or_else(|| of_job(context, job));
    }
    // A deleted Job's pods outlive it.
    if index_pods(context).any(|(_, pod)| !pod.has_stopped(context.now)) {
        return Work::Running;
    }
    Work::Absent
}

/// Such as `pod "web-2-hook-pre"`.
pub fn describe(context: &HookContext) -> String {
    let revision = &context.revision.id.name;
    if context.revision.has_indexed_hook(context.stage) {
        format!("Job {:?}", names::hook_job(revision, context.stage))
    } else {
        format!("pod {:?}", names::hook_pod(revision, context.stage))
    }
}

/// When the next of the hook's deleted pods starts to count as stopped.
pub fn written_off_at(context: &HookContext) -> Option<Time> {
    let index_pods = index_pods(context).map(|(_, pod)| pod);
    let pods = own_pod(context).into_iter().chain(index_pods);
    pods.filter_map(Pod::written_off_at)
        .filter(|at| *at > context.now)
        .min()
}

/// What keeps a hook that has not ended from getting on. The diagnosis's advice is left out,
/// because the pod is about to be deleted.
pub fn hindrance(context: &HookContext) -> Option<String> {
    let index_pods = index_pods(context).map(|(_, pod)| pod);
    let pods = own_pod(context).into_iter().chain(index_pods);
    Some(diagnosis::first_fault(pods, context.now)?.cause)
}

/// Removes the pod or Job, so that its name can be used again.
pub fn clear_away(context: &HookContext) -> Plan {
    let removal = match (own_pod(context), own_job(context)) {
        (Some(pod), _) => remove_pod(pod, context.now),
        (None, Some(job)) => delete_job(job),
        (None, None) => Plan::idle(),
    };
    removal.and(Plan::wake(written_off_at(context)))
}

fn own_pod<'a>(context: &'a HookContext) -> Option<&'a Pod> {
    if context.revision.has_indexed_hook(context.stage) {
        return None;
    }
    let name = names::hook_pod(&context.revision.id.name, context.stage);
    context.seen.pod(&name)
}

fn own_job<'a>(context: &'a HookContext) -> Option<&'a Job> {
    if !context.revision.has_indexed_hook(context.stage) {
        return None;
    }
    let name = names::hook_job(&context.revision.id.name, context.stage);
    context.seen.job(&name)
}

/// The pods of an indexed hook, each with its index.
fn index_pods<'a>(context: &'a HookContext) -> impl Iterator<Item = (u32, &'a Pod)> {
    let pods = context.seen.rollout_pods(context.revision);
    pods.filter_map(|pod| match pod.role {
        Role::HookIndex(stage, index) if stage == context.stage => Some((index, pod)),
        _ => None,
    })
}

/// `None` if the object belongs to this attempt of this rollout.
fn foreign(
    revision: &Revision,
    owner: &OwnerRevision,
    attempt: AttemptId,
    deleting: bool,
) -> Option<Work> {
    if !owner.is(revision) {
        let is_leaving = deleting || owner.preceded(revision);
        return Some(if is_leaving {
            Work::Leaving
        } else {
            Work::Unrelated
        });
    }
    if attempt.retries != revision.attempt.retries {
        return Some(Work::Obsolete);
    }
    None
}

fn of_pod(context: &HookContext, pod: &Pod) -> Work {
    if pod.own_phase() == PodPhase::Succeeded {
        return Work::Succeeded;
    }
    if !pod.has_stopped(context.now) {
        return Work::Running;
    }
    let found = diagnosis::blame(pod, context.now)
        .unwrap_or_else(|| Diagnosis::new("failed", format!("{} failed", describe(context))));
    // The advice is left out, because an evicted pod is about to be gone.
    if let Some(Ending::Disrupted(_)) = pod.ending() {
        return Work::Interrupted(found.cause);
    }
    if pod.deletion_deadline.is_some() {
        return Work::Interrupted(format!("its {} was deleted", describe(context)));
    }
    Work::Failed(found.to_string())
}

fn of_job(context: &HookContext, job: &Job) -> Work {
    match &job.state {
        JobState::Running => Work::Running,
        JobState::Complete => Work::Succeeded,
        JobState::Failed(message) => {
            let example = first_failed_index(context, job).unwrap_or_else(|| text::quote(message));
            Work::Failed(format!("{}; {example}", job.tally()))
        }
    }
}

/// What went wrong in the newest pod of the lowest index that failed.
fn first_failed_index(context: &HookContext, job: &Job) -> Option<String> {
    let first = job.failed.first()?;
    let pods = index_pods(context).filter(|(index, _)| *index == first);
    let (_, newest) = pods.max_by_key(|(_, pod)| pod.created)?;
    Some(format!(
        "index {first}: {}",
        diagnosis::blame(newest, context.now)?
    ))
}
