//! Finds what is to blame for a failure, while the pods that show it still exist.

use super::Rollout;
use crate::api::{Diagnosis, HookStage, Outcome};
use crate::plan::{Action, ContainerLog, Plan, Pod, Role, diagnosis, strategy};

impl Rollout<'_> {
    /// Keeps the last lines of the culprit's log. This has to come before the phase Failed is
    /// written, because the rollback then deletes the new pods.
    pub(super) fn keep_log(&self, outcome: Outcome) -> Plan {
        match self.culprit(outcome) {
            Some(log) if self.seen.keeps_failure_logs => Plan::act(Action::KeepLog {
                revision: self.revision.clone(),
                log,
            }),
            _ => Plan::idle(),
        }
    }

    /// Whether the application crashed or never became ready, or a hook's or the deployer's pod was
    /// invalid. A quota, a missing Secret or a hook's exit code may well have its cause outside the
    /// config.
    pub(super) fn is_config_at_fault(&self, outcome: Outcome) -> bool {
        match outcome {
            Outcome::NoProgress => self.log_of_application().is_some(),
            // What Prometheus has measured may have its cause in the policy, or in a bad node.
            Outcome::GateFailed => {
                strategy::crashing_pod(self.seen, self.revision, self.now).is_some()
            }
            Outcome::HookFailed => {
                let last = self.revision.progress.hooks.iter().last();
                last.and_then(|(_, run)| run.outcome.as_ref())
                    .is_some_and(|outcome| outcome.invalid)
            }
            Outcome::DeployerNotCreated => {
                let trouble = self.revision.attempt.trouble.as_ref();
                trouble.is_some_and(|trouble| trouble.kind == Diagnosis::INVALID)
            }
            _ => false,
        }
    }

    fn culprit(&self, outcome: Outcome) -> Option<ContainerLog> {
        let hooks = &self.revision.progress.hooks;
        match outcome {
            Outcome::NoProgress => self.log_of_application(),
            Outcome::GateFailed => match strategy::crashing_pod(self.seen, self.revision, self.now)
            {
                Some(pod) => diagnosis::of_restarts(pod).map(|(_, log)| log),
                None => self.log_of_ready_pod(),
            },
            Outcome::HookFailed => self.log_of_hook(hooks.iter().last()?.0),
            Outcome::DeployerFailed => hooks
                .running()
                .and_then(|(stage, _)| self.log_of_hook(stage))
                .or_else(|| self.log_of_application())
                .or_else(|| self.log_of(|pod| pod.role == Role::Deployer)),
            _ => None,
        }
    }

    fn log_of_application(&self) -> Option<ContainerLog> {
        diagnosis::telling_log(self.seen.app_pods(self.revision), self.now)
    }

    /// A pod that serves errors looks like any other, so the first one stands for them all.
    fn log_of_ready_pod(&self) -> Option<ContainerLog> {
        let pods = self.seen.app_pods(self.revision).filter(|pod| pod.ready);
        let outline = self.revision.spec()?.template.outline.as_ref().ok()?;
        Some(ContainerLog {
            pod: pods.map(|pod| &pod.id.name).min()?.clone(),
            container: outline.containers.first()?.name.clone(),
            previous: false,
        })
    }

    fn log_of_hook(&self, stage: HookStage) -> Option<ContainerLog> {
        self.log_of(|pod| pod.role.hook_stage() == Some(stage))
    }

    fn log_of(&self, is_suspect: impl Fn(&Pod) -> bool) -> Option<ContainerLog> {
        let retries = self.revision.attempt.retries;
        let pods = self.seen.rollout_pods(self.revision);
        let suspects = pods.filter(|pod| pod.attempt_id.retries == retries && is_suspect(pod));
        diagnosis::telling_log(suspects, self.now)
    }
}
