//! Finds the pod named `<revision>-deploy`, and says what state it is in.

use super::context::Rollout;
use crate::api::{Phase, names};
use crate::observed::{Ending, Pod, PodPhase, Revision};

#[derive(Clone, Copy, Debug)]
pub enum Deployer<'a> {
    /// The rollout needs no pod, because the daemon runs its strategy.
    Daemon,
    /// There is no such pod, and there has not been one.
    Wanted,
    Starting(&'a Pod),
    Running(&'a Pod),
    Succeeded(&'a Pod),
    Failed(&'a Pod),
    /// It is being deleted, and may still be acting.
    Stopping(&'a Pod),
    Lost(Loss<'a>),
    /// It belongs to an earlier attempt or has been replaced, so its status is ignored.
    Obsolete(&'a Pod),
    /// It belongs to something else, and is about to be removed.
    Leaving,
    /// It belongs to something else.
    Unrelated,
}

#[derive(Clone, Copy, Debug)]
pub enum Loss<'a> {
    Deleted,
    Disrupted(&'a str),
    ExpiredWhilePaused,
}

pub fn deployer<'a>(rollout: &Rollout<'a>) -> Deployer<'a> {
    let revision = rollout.revision;
    if revision.is_podless() {
        return Deployer::Daemon;
    }
    let named = rollout.seen.pod(&names::deployer(&revision.id.name));
    let mut candidates = named.into_iter().chain(rollout.seen.departed.as_deref());
    if let Some(pod) = candidates.find(|pod| is_current(rollout.revision, pod)) {
        return state_of(rollout, pod);
    }
    if had_deployer(rollout.revision) {
        return Deployer::Lost(Loss::Deleted);
    }
    match named {
        None => Deployer::Wanted,
        Some(pod) if pod.owner.is(revision) => Deployer::Obsolete(pod),
        Some(pod) if pod.deletion_deadline.is_some() => Deployer::Leaving,
        Some(pod) if pod.owner.preceded(revision) => Deployer::Leaving,
        Some(_) => Deployer::Unrelated,
    }
}

/// Whether the pod is the deployer that the current attempt is waiting on.
fn is_current(revision: &Revision, pod: &Pod) -> bool {
    // A pod that something else provides does not name its attempt, so its age has to tell.
    let is_provided = revision.no_deployer && pod.created >= revision.attempt_started();
    pod.owner.is(revision) && (pod.attempt_id == revision.attempt.id() || is_provided)
}

fn had_deployer(revision: &Revision) -> bool {
    match &revision.attempt.replacement {
        Some(replacement) => replacement.created,
        None => revision.phase != Phase::New,
    }
}

fn state_of<'a>(rollout: &Rollout<'a>, pod: &'a Pod) -> Deployer<'a> {
    let is_deleted = pod.deletion_deadline.is_some();
    match pod.own_phase() {
        PodPhase::Succeeded => Deployer::Succeeded(pod),
        PodPhase::Failed => loss_of(rollout, pod).map_or(Deployer::Failed(pod), Deployer::Lost),
        _ if is_deleted && pod.has_stopped(rollout.now) => Deployer::Lost(Loss::Deleted),
        _ if is_deleted => Deployer::Stopping(pod),
        PodPhase::Running => Deployer::Running(pod),
        PodPhase::Pending => Deployer::Starting(pod),
    }
}

/// If a failed pod was stopped from outside, and did not fail by itself: how.
fn loss_of<'a>(rollout: &Rollout<'a>, pod: &'a Pod) -> Option<Loss<'a>> {
    if let Some(Ending::Disrupted(why)) = pod.ending() {
        return Some(Loss::Disrupted(why));
    }
    if pod.deletion_deadline.is_some() {
        return Some(Loss::Deleted);
    }
    if let Some(Ending::ActiveDeadline) = pod.ending() {
        return rollout.revision.paused.then_some(Loss::ExpiredWhilePaused);
    }
    // A node that shuts down or restarts its runtime may send SIGTERM, and report nothing else.
    let was_terminated = pod.own_exit()?.code == i32::from(EXIT_TERMINATED);
    (was_terminated && is_built_in(rollout.revision))
        .then_some(Loss::Disrupted("it was told to terminate"))
}

/// Whether the deployer pod runs rolloutd's own deployer.
pub fn is_built_in(revision: &Revision) -> bool {
    let spec = revision.spec();
    !revision.no_deployer && spec.is_some_and(|spec| spec.strategy.is_built_in())
}

// The built-in deployer's exit codes. It leaves the details in its termination message.
pub const EXIT_NO_PROGRESS: u8 = 3;
pub const EXIT_HOOK_FAILED: u8 = 4;
pub const EXIT_TERMINATED: u8 = 143;
