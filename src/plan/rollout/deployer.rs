//! What the pod named `<revision>-deploy` is to a rollout.

use super::super::{Ending, Pod, PodPhase};
use super::{EXIT_TERMINATED, Rollout};
use crate::api::{Phase, names};

#[derive(Clone, Copy, Debug)]
pub enum Deployer<'a> {
    /// The rollout needs no pod: the daemon runs its strategy.
    Daemon,
    /// There is no such pod, and there has not been one.
    Wanted,
    Starting(&'a Pod),
    Running(&'a Pod),
    Succeeded(&'a Pod),
    Failed(&'a Pod),
    /// Being deleted, and possibly still acting.
    Stopping(&'a Pod),
    Lost(Loss<'a>),
    /// From an earlier attempt, or already replaced. What it says is not believed.
    Obsolete(&'a Pod),
    /// Not this rollout's, but on its way out.
    Leaving,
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
        // A pod that someone else provides carries no attempt_id.
        let is_timely =
            |pod: &Pod| revision.no_deployer && pod.created >= revision.attempt_started();
        let is_current = |pod: &Pod| {
            pod.owner.is(revision) && (pod.attempt_id == revision.attempt.id() || is_timely(pod))
        };
        let named = self.seen.pod(&names::deployer(&revision.id.name));
        let current = named
            .into_iter()
            .chain(self.seen.departed.as_deref())
            .find(|pod| is_current(pod));

        match (current, named) {
            _ if revision.is_podless() => Deployer::Daemon,
            (Some(pod), _) => self.state_of(pod),
            _ if self.had_deployer() => Deployer::Lost(Loss::Deleted),
            (_, None) => Deployer::Wanted,
            (_, Some(pod)) if pod.owner.is(revision) => Deployer::Obsolete(pod),
            (_, Some(pod)) if pod.deletion_deadline.is_some() || pod.owner.preceded(revision) => {
                Deployer::Leaving
            }
            (_, Some(_)) => Deployer::Unrelated,
        }
    }

    fn had_deployer(&self) -> bool {
        self.revision
            .attempt
            .replacement
            .map_or(self.revision.phase != Phase::New, |replacement| {
                replacement.created
            })
    }

    fn state_of(&self, pod: &'a Pod) -> Deployer<'a> {
        let deleted = pod.deletion_deadline.is_some();
        // A node that shuts down, or restarts its runtime, may signal the pod and say nothing else.
        let terminated = self.is_built_in()
            && pod
                .own_exit()
                .is_some_and(|exit| exit.code == i32::from(EXIT_TERMINATED));
        match (pod.own_phase(), pod.ending()) {
            (PodPhase::Succeeded, _) => Deployer::Succeeded(pod),
            _ if deleted && !pod.has_stopped(self.now) => Deployer::Stopping(pod),
            (PodPhase::Failed, Some(Ending::Disrupted(why))) => {
                Deployer::Lost(Loss::Disrupted(why))
            }
            _ if deleted => Deployer::Lost(Loss::Deleted),
            (PodPhase::Failed, Some(Ending::ActiveDeadline)) if self.revision.paused => {
                Deployer::Lost(Loss::ExpiredWhilePaused)
            }
            (PodPhase::Failed, None) if terminated => {
                Deployer::Lost(Loss::Disrupted("it was told to terminate"))
            }
            (PodPhase::Failed, _) => Deployer::Failed(pod),
            (PodPhase::Running, _) => Deployer::Running(pod),
            (PodPhase::Pending, _) => Deployer::Starting(pod),
        }
    }

    pub(super) fn is_built_in(&self) -> bool {
        !self.revision.no_deployer
            && self
                .revision
                .spec()
                .is_some_and(|spec| spec.strategy.is_built_in())
    }
}
