//! The ways in which a rollout fails, and what is reported for each.

use super::deployer::{self, EXIT_HOOK_FAILED, EXIT_NO_PROGRESS};
use super::{context::Rollout, deadline};
use crate::api::{Outcome, Phase};
use crate::core::diagnosis;
use crate::observed::{Cancellation, Pod, Revision};
use crate::plan::EventReason;

// These are OpenShift's words, which users' scripts and alerts may match.
const NO_DEPLOYER: &str = "unable to create deployer pod";
const UNRELATED_POD: &str =
    "unrelated pod with the same name as this deployment is already running";
const DEPLOYER_LOST: &str = "deployer pod no longer exists";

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
    Freeze(&'a str),
    Cancelled,
}

/// The outcome to record, and the revision's `status-reason`.
pub fn outcome_of(rollout: &Rollout, failure: Failure) -> (Outcome, String) {
    match failure {
        Failure::NotCreated => (Outcome::DeployerNotCreated, NO_DEPLOYER.to_owned()),
        Failure::NotStarted(pod) => {
            let seconds = timeout_seconds(rollout.revision);
            let mut reason = format!("deployer pod did not start within {seconds}s");
            // The advice is left out, because the pod is about to be deleted.
            if let Some(diagnosis) = diagnosis::blame(pod, rollout.now) {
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
        Failure::Deployer(pod) => outcome_of_failed_deployer(rollout, pod),
        Failure::NoProgress(why) => (Outcome::NoProgress, with_cause(rollout, why)),
        Failure::Hook(why) => (Outcome::HookFailed, why.to_owned()),
        Failure::Gate(why) => (Outcome::GateFailed, why.to_owned()),
        Failure::Freeze(why) => (Outcome::RetriedInFreeze, why.to_owned()),
        Failure::Cancelled if rollout.revision.is_superseded() => (
            Outcome::Superseded,
            Cancellation::Superseded.reason().to_owned(),
        ),
        Failure::Cancelled => (Outcome::Cancelled, Cancellation::ByUser.reason().to_owned()),
    }
}

/// The reason and the message of the failure's event.
pub fn event_for(revision: &Revision, failure: Failure, reason: &str) -> (EventReason, String) {
    let rollout = format!("Rollout of {:?}", revision.id.name);
    match failure {
        Failure::NotCreated => {
            let mut message = format!("{rollout} timed out after {}s", timeout_seconds(revision));
            if revision.phase == Phase::New {
                message += " in phase New";
            }
            message += &format!(": {reason}");
            if let Some(refusal) = &revision.attempt.trouble {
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

fn timeout_seconds(revision: &Revision) -> i64 {
    deadline::timeout(revision).map_or(0, |it| it.num_seconds())
}

fn outcome_of_failed_deployer(rollout: &Rollout, pod: &Pod) -> (Outcome, String) {
    // Only the built-in deployer's exit codes mean anything, and only if it chose to exit.
    if deployer::is_built_in(rollout.revision)
        && pod.ending().is_none()
        && let Some(exit) = pod.own_exit().filter(|exit| !exit.message.is_empty())
    {
        match u8::try_from(exit.code) {
            Ok(EXIT_HOOK_FAILED) => return outcome_of(rollout, Failure::Hook(&exit.message)),
            Ok(EXIT_NO_PROGRESS) => return outcome_of(rollout, Failure::NoProgress(&exit.message)),
            _ => {}
        }
    }
    let mut reason = match diagnosis::blame(pod, rollout.now) {
        Some(diagnosis) => format!("deployer pod: {diagnosis}"),
        None => "deployer pod: it failed".to_owned(),
    };
    if let Some((stage, _)) = rollout.revision.progress.hooks.running() {
        reason = format!("the {stage} hook had not ended; {reason}");
    }
    (Outcome::DeployerFailed, with_cause(rollout, &reason))
}

/// Adds what is wrong with the new pods. The diagnosis's advice is left out, because the
/// rollback is about to delete the pod that it names.
fn with_cause(rollout: &Rollout, reason: &str) -> String {
    match diagnosis::of_workload(rollout.seen, rollout.revision, rollout.now) {
        Some(diagnosis) => format!("{reason}; {}", diagnosis.cause),
        None => reason.to_owned(),
    }
}
