//! Finds what is to blame for a failure, while the pods that show it still exist.

use super::context::Rollout;
use crate::api::{Diagnosis, HookStage, Outcome};
use crate::core::{diagnosis, strategy};
use crate::observed::{Observed, Pod, Revision, Role};
use crate::plan::{Action, ContainerLog, Plan};

/// Keeps the last lines of the culprit's log. This has to come before the phase Failed is
/// written, because the rollback then deletes the new pods.
pub fn keep_log(rollout: &Rollout, outcome: Outcome) -> Plan {
    match culprit(rollout, outcome) {
        Some(log) if rollout.seen.keeps_failure_logs => Plan::act(Action::KeepLog {
            revision: rollout.revision.clone(),
            log,
        }),
        _ => Plan::idle(),
    }
}

/// Whether the application crashed or never became ready, or a hook's or the deployer's pod was
/// invalid. A quota, a missing Secret or a hook's exit code may well have its cause outside the
/// workload.
pub fn is_spec_at_fault(rollout: &Rollout, outcome: Outcome) -> bool {
    match outcome {
        Outcome::NoProgress => log_of_application(rollout).is_some(),
        // What Prometheus has measured may have its cause in the policy, or in a bad node.
        Outcome::GateFailed => {
            strategy::crashing_pod(rollout.seen, rollout.revision, rollout.now).is_some()
        }
        Outcome::HookFailed => {
            let last = rollout.revision.progress.hooks.iter().last();
            last.and_then(|(_, run)| run.outcome.as_ref())
                .is_some_and(|outcome| outcome.invalid)
        }
        Outcome::DeployerNotCreated => {
            let trouble = rollout.revision.attempt.trouble.as_ref();
            trouble.is_some_and(|trouble| trouble.kind == Diagnosis::INVALID)
        }
        _ => false,
    }
}

fn culprit(rollout: &Rollout, outcome: Outcome) -> Option<ContainerLog> {
    let revision = rollout.revision;
    let hooks = &revision.progress.hooks;
    match outcome {
        Outcome::NoProgress => log_of_application(rollout),
        Outcome::GateFailed => match strategy::crashing_pod(rollout.seen, revision, rollout.now) {
            Some(pod) => diagnosis::of_restarts(pod).map(|(_, log)| log),
            None => log_of_ready_pod(rollout.seen, revision),
        },
        Outcome::HookFailed => log_of_hook(rollout, hooks.iter().last()?.0),
        Outcome::DeployerFailed => hooks
            .running()
            .and_then(|(stage, _)| log_of_hook(rollout, stage))
            .or_else(|| log_of_application(rollout))
            .or_else(|| log_of(rollout, |pod| pod.role == Role::Deployer)),
        _ => None,
    }
}

fn log_of_application(rollout: &Rollout) -> Option<ContainerLog> {
    diagnosis::telling_log(rollout.seen.app_pods(rollout.revision), rollout.now)
}

/// A pod that serves errors looks like any other, so the first one stands for them all.
fn log_of_ready_pod(seen: &Observed, revision: &Revision) -> Option<ContainerLog> {
    let pods = seen.app_pods(revision).filter(|pod| pod.ready);
    let outline = revision.spec()?.template.outline.as_ref().ok()?;
    Some(ContainerLog {
        pod: pods.map(|pod| &pod.id.name).min()?.clone(),
        container: outline.containers.first()?.name.clone(),
        previous: false,
    })
}

fn log_of_hook(rollout: &Rollout, stage: HookStage) -> Option<ContainerLog> {
    log_of(rollout, |pod| pod.role.hook_stage() == Some(stage))
}

fn log_of(rollout: &Rollout, is_suspect: impl Fn(&Pod) -> bool) -> Option<ContainerLog> {
    let retries = rollout.revision.attempt.retries;
    let pods = rollout.seen.rollout_pods(rollout.revision);
    let suspects = pods.filter(|pod| pod.attempt_id.retries == retries && is_suspect(pod));
    diagnosis::telling_log(suspects, rollout.now)
}
