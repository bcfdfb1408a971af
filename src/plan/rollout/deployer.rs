//! Finds the pod named `<revision>-deploy`, and says what state it is in.

use super::{EXIT_TERMINATED, Rollout};
use crate::api::{Phase, names};
use crate::plan::{Ending, Pod, PodPhase};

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

impl<'a> Rollout<'a> {
    pub(super) fn deployer(&self) -> Deployer<'a> {
        let revision = self.revision;
        if revision.is_podless() {
            return Deployer::Daemon;
        }
        let named = self.seen.pod(&names::deployer(&revision.id.name));
        let mut candidates = named.into_iter().chain(self.seen.departed.as_deref());
        if let Some(pod) = candidates.find(|pod| self.is_current(pod)) {
            return self.state_of(pod);
        }
        if self.had_deployer() {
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
    fn is_current(&self, pod: &Pod) -> bool {
        let revision = self.revision;
        // A pod that something else provides does not name its attempt, so its age has to tell.
        let is_provided = revision.no_deployer && pod.created >= revision.attempt_started();
        pod.owner.is(revision) && (pod.attempt_id == revision.attempt.id() || is_provided)
    }

    fn had_deployer(&self) -> bool {
        match &self.revision.attempt.replacement {
            Some(replacement) => replacement.created,
            None => self.revision.phase != Phase::New,
        }
    }

    fn state_of(&self, pod: &'a Pod) -> Deployer<'a> {
        let is_deleted = pod.deletion_deadline.is_some();
        match pod.own_phase() {
            PodPhase::Succeeded => Deployer::Succeeded(pod),
            PodPhase::Failed => self
                .loss_of(pod)
                .map_or(Deployer::Failed(pod), Deployer::Lost),
            _ if is_deleted && pod.has_stopped(self.now) => Deployer::Lost(Loss::Deleted),
            _ if is_deleted => Deployer::Stopping(pod),
            PodPhase::Running => Deployer::Running(pod),
            PodPhase::Pending => Deployer::Starting(pod),
        }
    }

    /// If a failed pod was stopped from outside, and did not fail by itself: how.
    fn loss_of(&self, pod: &'a Pod) -> Option<Loss<'a>> {
        if let Some(Ending::Disrupted(why)) = pod.ending() {
            return Some(Loss::Disrupted(why));
        }
        if pod.deletion_deadline.is_some() {
            return Some(Loss::Deleted);
        }
        if let Some(Ending::ActiveDeadline) = pod.ending() {
            return self.revision.paused.then_some(Loss::ExpiredWhilePaused);
        }
        // A node that shuts down or restarts its runtime may send SIGTERM, and report nothing else.
        let was_terminated = pod.own_exit()?.code == i32::from(EXIT_TERMINATED);
        (was_terminated && self.is_built_in())
            .then_some(Loss::Disrupted("it was told to terminate"))
    }

    /// Whether the deployer pod runs rolloutd's own deployer.
    pub(super) fn is_built_in(&self) -> bool {
        let spec = self.revision.spec();
        !self.revision.no_deployer && spec.is_some_and(|spec| spec.strategy.is_built_in())
    }
}
