//! The ways in which a rollout fails, and what is reported for each.

use super::{Rollout, deadline};
use crate::api::{Outcome, Phase};
use crate::plan::{Cancellation, EventReason, Pod, diagnosis};

// These are OpenShift's words, which users' scripts and alerts may match.
const NO_DEPLOYER: &str = "unable to create deployer pod";
const UNRELATED_POD: &str =
    "unrelated pod with the same name as this deployment is already running";
const DEPLOYER_LOST: &str = "deployer pod no longer exists";

// The built-in deployer's exit codes. It leaves the details in its termination message.
pub const EXIT_NO_PROGRESS: u8 = 3;
pub const EXIT_HOOK_FAILED: u8 = 4;
pub const EXIT_TERMINATED: u8 = 143;

#[derive(Clone, Copy, Debug)]
pub enum Failure<'a> {
    NotCreated,
    NotStarted(&'a Pod),
    NotEnded,
    UnrelatedPod,
    Unreadable(&'a str),
    DeployerLost,
    Deployer(&'a Pod),
    NoProgress(&'a str),
    Hook(&'a str),
    Gate(&'a str),
    Cancelled,
}

impl Rollout<'_> {
    /// The outcome to record, and the revision's `status-reason`.
    pub(super) fn outcome_of(&self, failure: Failure) -> (Outcome, String) {
        match failure {
            Failure::NotCreated => (Outcome::DeployerNotCreated, NO_DEPLOYER.to_owned()),
            Failure::NotStarted(pod) => {
                let seconds = self.timeout_seconds();
                let mut reason = format!("deployer pod did not start within {seconds}s");
                // The advice is left out, because the pod is about to be deleted.
                if let Some(diagnosis) = diagnosis::blame(pod, self.now) {
                    reason += &format!(": {}", diagnosis.cause);
                }
                (Outcome::DeployerNotStarted, reason)
            }
            Failure::NotEnded => (
                Outcome::DeployerFailed,
                "deployer pod: ran past activeDeadlineSeconds, and its node has not ended it"
                    .to_owned(),
            ),
            Failure::UnrelatedPod => (Outcome::UnrelatedPod, UNRELATED_POD.to_owned()),
            Failure::Unreadable(why) => (Outcome::Unreadable, why.to_owned()),
            Failure::DeployerLost => (Outcome::DeployerLost, DEPLOYER_LOST.to_owned()),
            Failure::Deployer(pod) => self.outcome_of_failed_deployer(pod),
            Failure::NoProgress(why) => (Outcome::NoProgress, self.with_cause(why)),
            Failure::Hook(why) => (Outcome::HookFailed, why.to_owned()),
            Failure::Gate(why) => (Outcome::GateFailed, why.to_owned()),
            Failure::Cancelled if self.revision.is_superseded() => (
                Outcome::Superseded,
                Cancellation::Superseded.reason().to_owned(),
            ),
            Failure::Cancelled => (Outcome::Cancelled, Cancellation::ByUser.reason().to_owned()),
        }
    }

    /// The reason and the message of the failure's event.
    pub(super) fn event_for(&self, failure: Failure, reason: &str) -> (EventReason, String) {
        let rollout = format!("Rollout of {:?}", self.revision.id.name);
        match failure {
            Failure::NotCreated => {
                let mut message = format!("{rollout} timed out after {}s", self.timeout_seconds());
                if self.revision.phase == Phase::New {
                    message += " in phase New";
                }
                message += &format!(": {reason}");
                if let Some(refusal) = &self.revision.attempt.trouble {
                    message += &format!(": {refusal}");
                }
                (EventReason::RolloutTimeout, message)
            }
            Failure::NotStarted(_) => (
                EventReason::RolloutTimeout,
                format!("{rollout} timed out: {reason}"),
            ),
            Failure::Cancelled => (
                EventReason::RolloutCancelled,
                format!("{rollout} stopped: {reason}"),
            ),
            _ => (
                EventReason::RolloutFailed,
                format!("{rollout} failed: {reason}"),
            ),
        }
    }

    fn timeout_seconds(&self) -> i64 {
        deadline::timeout(self.revision)
            .unwrap_or_default()
            .num_seconds()
    }

    fn outcome_of_failed_deployer(&self, pod: &Pod) -> (Outcome, String) {
        // Only the built-in deployer's exit codes mean anything, and only if it chose to exit.
        if self.is_built_in()
            && pod.ending().is_none()
            && let Some(exit) = pod.own_exit().filter(|exit| !exit.message.is_empty())
        {
            match u8::try_from(exit.code) {
                Ok(EXIT_HOOK_FAILED) => return self.outcome_of(Failure::Hook(&exit.message)),
                Ok(EXIT_NO_PROGRESS) => return self.outcome_of(Failure::NoProgress(&exit.message)),
                _ => {}
            }
        }
        let mut reason = match diagnosis::blame(pod, self.now) {
            Some(diagnosis) => format!("deployer pod: {diagnosis}"),
            None => "deployer pod: it failed".to_owned(),
        };
        if let Some((stage, _)) = self.revision.progress.hooks.running() {
            reason = format!("the {stage} hook had not ended; {reason}");
        }
        (Outcome::DeployerFailed, self.with_cause(&reason))
    }

    /// Adds what is wrong with the new pods. The diagnosis's advice is left out, because the
    /// rollback is about to delete the pod that it names.
    fn with_cause(&self, reason: &str) -> String {
        match diagnosis::of_workload(self.seen, self.revision, self.now) {
            Some(diagnosis) => format!("{reason}; {}", diagnosis.cause),
            None => reason.to_owned(),
        }
    }
}
