//! The ways a rollout fails, and the words for each.

use super::super::{CANCELLED_BY_USER, EventReason, Pod, SUPERSEDED, diagnosis};
use super::{Rollout, deadline};
use crate::api::{Outcome, Phase};

const NO_DEPLOYER: &str = "unable to create deployer pod";
const UNRELATED_POD: &str =
    "unrelated pod with the same name as this deployment is already running";
const DEPLOYER_LOST: &str = "deployer pod no longer exists";

// The built-in deployer's exit codes. Its termination message has the words.
pub const EXIT_NO_PROGRESS: u8 = 3;
pub const EXIT_HOOK_FAILED: u8 = 4;
pub const EXIT_TERMINATED: u8 = 143;

#[derive(Clone, Copy, Debug)]
pub enum Failure<'a> {
    NotCreated,
    NotStarted(&'a Pod),
    UnrelatedPod,
    Unreadable(&'a str),
    DeployerLost,
    Deployer(&'a Pod),
    NoProgress(&'a str),
    Hook(&'a str),
    Cancelled,
}

pub struct Verdict {
    pub outcome: Outcome,
    /// For the revision's `status-reason`.
    pub reason: String,
    pub event: EventReason,
    pub message: String,
}

impl Rollout<'_> {
    pub(super) fn verdict(&self, failure: Failure) -> Verdict {
        let name = &self.revision.id.name;
        let seconds = deadline::timeout(self.revision)
            .unwrap_or_default()
            .num_seconds();
        let (outcome, reason) = match failure {
            Failure::NotCreated => (Outcome::DeployerNotCreated, NO_DEPLOYER.to_owned()),
            Failure::NotStarted(pod) => {
                let why = diagnosis::blame(pod, self.now)
                    .map(|found| format!(": {found}"))
                    .unwrap_or_default();
                (
                    Outcome::DeployerNotStarted,
                    format!("deployer pod did not start within {seconds}s{why}"),
                )
            }
            Failure::UnrelatedPod => (Outcome::UnrelatedPod, UNRELATED_POD.to_owned()),
            Failure::Unreadable(why) => (Outcome::Unreadable, why.to_owned()),
            Failure::DeployerLost => (Outcome::DeployerLost, DEPLOYER_LOST.to_owned()),
            Failure::Deployer(pod) => self.why_it_failed(pod),
            Failure::NoProgress(words) => (Outcome::NoProgress, self.with_cause(words)),
            Failure::Hook(words) => (Outcome::HookFailed, words.to_owned()),
            Failure::Cancelled if self.revision.is_superseded() => {
                (Outcome::Superseded, SUPERSEDED.to_owned())
            }
            Failure::Cancelled => (Outcome::Cancelled, CANCELLED_BY_USER.to_owned()),
        };
        let (event, message) = match failure {
            Failure::NotCreated => {
                let phase = if self.revision.phase == Phase::New {
                    " in phase New"
                } else {
                    ""
                };
                let why = self
                    .revision
                    .attempt
                    .trouble
                    .as_ref()
                    .map(|found| format!(": {found}"))
                    .unwrap_or_default();
                (
                    EventReason::RolloutTimeout,
                    format!("Rollout of {name:?} timed out after {seconds}s{phase}: {reason}{why}"),
                )
            }
            Failure::NotStarted(_) => (
                EventReason::RolloutTimeout,
                format!("Rollout of {name:?} timed out: {reason}"),
            ),
            Failure::Cancelled => (
                EventReason::RolloutCancelled,
                format!("Rollout of {name:?} stopped: {reason}"),
            ),
            _ => (
                EventReason::RolloutFailed,
                format!("Rollout of {name:?} failed: {reason}"),
            ),
        };
        Verdict {
            outcome,
            reason,
            event,
            message,
        }
    }

    fn why_it_failed(&self, pod: &Pod) -> (Outcome, String) {
        let own_words = pod.own_exit().filter(|exit| {
            self.is_built_in() && pod.ending().is_none() && !exit.message.is_empty()
        });
        let (outcome, reason) = match own_words.map(|exit| (u8::try_from(exit.code), &exit.message))
        {
            Some((Ok(EXIT_HOOK_FAILED), words)) => return (Outcome::HookFailed, words.clone()),
            Some((Ok(EXIT_NO_PROGRESS), words)) => (Outcome::NoProgress, words.clone()),
            _ => {
                let why = diagnosis::blame(pod, self.now)
                    .map_or("it failed".to_owned(), |found| found.to_string());
                (Outcome::DeployerFailed, format!("deployer pod: {why}"))
            }
        };
        (outcome, self.with_cause(&reason))
    }

    /// With no advice: the rollback is about to delete the pods that it would point to.
    fn with_cause(&self, reason: &str) -> String {
        let found = diagnosis::of_workload(self.seen, self.revision, self.now);
        found.map_or(reason.to_owned(), |found| {
            format!("{reason}; {}", found.cause)
        })
    }
}
