//! Chooses what to advise from how a rollout ended. Nothing is advised that would be refused.

use super::Reporter;
use crate::api::{ConditionKind, Diagnosis, HookStage, Outcome, Reason};
use crate::plan::Revision;
use crate::plan::request::Hooks;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    ReadLogs,
    Resume,
    Cancel,
    Promote {
        revision: u64,
        step: usize,
    },
    /// At 0 replicas, that releases the revision without any pod having run it.
    PromoteFully,
    /// An undo would need room for more pods, and would fail too.
    MakeRoom,
    Retry(Hooks),
    /// The cause is outside the config, and a retry fails for as long as it lasts.
    RetryOnceMended(Hooks),
    /// An undo has failed in a hook, which was most likely written for the newer release.
    RetryUndoWithoutHooks,
    /// A manual rollout.
    Latest,
    /// Editing a hook starts no rollout, and a retry would run the hook as it was.
    LatestOnceHookIsMended,
    LatestOnceStrategyIsMended,
    MendTemplate,
    /// A gate has failed, and the manifest still asks for what it refused.
    RevertOrFix,
    /// The revision tracks ConfigMaps or Secrets.
    MendTemplateOrContent,
    Undo,
}

impl Reporter<'_> {
    pub(super) fn advice_for_hold(&self, reason: Reason) -> Option<Advice> {
        let status = &self.request.config.status;
        let triggers = status.condition(ConditionKind::ImageTriggers);
        let is_trigger_off =
            triggers.and_then(|triggers| triggers.reason()) == Some(Reason::AwaitingManualRollout);
        match reason {
            Reason::AwaitingManualRollout => Some(Advice::Latest),
            Reason::AwaitingImage if is_trigger_off => Some(Advice::Latest),
            _ => None,
        }
    }

    pub(super) fn advice_for_approval(&self, revision: &Revision) -> Vec<Advice> {
        let promote = revision.steps().map(|run| Advice::Promote {
            revision: revision.number,
            step: run.number(),
        });
        // With no revision to return to, a cancel would take the application down.
        let cancel = self.request.history.serving().map(|_| Advice::Cancel);
        promote
            .filter(|_| !revision.is_down())
            .into_iter()
            .chain(cancel)
            .collect()
    }

    pub(super) fn advice_for_degraded(&self, revision: &Revision) -> Vec<Advice> {
        let fault = self.request.config.status.fault.as_str();
        if [Diagnosis::REFUSED, Diagnosis::UNSCHEDULABLE].contains(&fault) {
            return vec![Advice::MakeRoom];
        }
        match self.undo_of(revision) {
            Some(undo) => self.that_would_work([undo]),
            None => vec![],
        }
    }

    /// For a rollout that has failed or was cancelled.
    pub(super) fn advice_after_stop(&self, revision: &Revision) -> Vec<Advice> {
        // Every request acts on the latest revision.
        if revision.number != self.request.history.latest_number() {
            return vec![];
        }
        let outcome = revision.attempt.known_outcome();
        let mut advice = vec![];
        if let Some(
            Outcome::NoProgress
            | Outcome::HookFailed
            | Outcome::DeployerFailed
            | Outcome::GateFailed,
        ) = outcome
        {
            advice.push(Advice::ReadLogs);
        }
        advice.extend(self.that_would_work(self.ways_forward(revision, outcome)));
        advice
    }

    fn ways_forward(&self, revision: &Revision, outcome: Option<Outcome>) -> Vec<Advice> {
        use Outcome::*;
        let hooks = if revision.skips_hooks {
            Hooks::Skip
        } else {
            Hooks::Run
        };
        let is_config_at_fault = revision.attempt.config_at_fault;
        match outcome {
            _ if revision.has_other_strategy_than(self.request.spec) => vec![Advice::Latest],
            // A new revision has another frozen config, and another name for its deployer pod.
            Some(Unreadable | UnrelatedPod) => vec![Advice::Latest],
            // A retry takes the policy as it is then.
            Some(HookFailed) if has_failed_in_a_step(revision) => {
                vec![Advice::RetryOnceMended(hooks)]
            }
            Some(HookFailed) if revision.is_undo => vec![Advice::RetryUndoWithoutHooks],
            Some(HookFailed) if is_config_at_fault => vec![Advice::LatestOnceHookIsMended],
            Some(HookFailed) => vec![
                Advice::RetryOnceMended(hooks),
                Advice::LatestOnceHookIsMended,
            ],
            Some(DeployerNotCreated) if is_config_at_fault => {
                vec![Advice::LatestOnceStrategyIsMended]
            }
            _ if is_config_at_fault => {
                let undo = self.undo_of(revision);
                let mend = match revision.tracked {
                    Some(_) => Advice::MendTemplateOrContent,
                    None => Advice::MendTemplate,
                };
                [mend].into_iter().chain(undo).collect()
            }
            Some(GateFailed) => vec![Advice::RevertOrFix, Advice::RetryOnceMended(hooks)],
            Some(NoProgress | DeployerNotCreated | DeployerNotStarted | DeployerFailed) => {
                vec![Advice::RetryOnceMended(hooks)]
            }
            Some(Complete | Cancelled | Superseded | DeployerLost) | None => {
                vec![Advice::Retry(hooks)]
            }
        }
    }

    /// An undo helps only if there is a different template or content to go back to.
    fn undo_of(&self, revision: &Revision) -> Option<Advice> {
        let target = self.request.undo_target(None).ok()?;
        (!target.is_same_release_as(revision)).then_some(Advice::Undo)
    }

    /// While the config is paused, nothing else helps until it is resumed.
    pub(super) fn that_would_work(&self, advice: impl IntoIterator<Item = Advice>) -> Vec<Advice> {
        let request = self.request;
        if request.spec.paused {
            return vec![Advice::Resume];
        }
        let is_accepted = |advice: &Advice| match *advice {
            Advice::Latest => request.latest(Hooks::Run, self.now).is_ok(),
            Advice::Retry(hooks) | Advice::RetryOnceMended(hooks) => request.retry(hooks).is_ok(),
            Advice::RetryUndoWithoutHooks => request.retry(Hooks::Skip).is_ok(),
            _ => true,
        };
        advice.into_iter().filter(is_accepted).collect()
    }
}

fn has_failed_in_a_step(revision: &Revision) -> bool {
    let last = revision.progress.hooks.iter().last();
    matches!(last, Some((HookStage::Step(_), _)))
}
