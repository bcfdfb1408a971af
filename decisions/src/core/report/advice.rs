//! Chooses what to advise from how a rollout ended. Nothing is advised that would be refused.

use crate::api::{Diagnosis, HookStage, Outcome, Time, WorkloadState};
use crate::core::request::{self, Controls, Hooks};
use crate::core::standing::{Fallback, HoldKind, PodsHealth, Release, Standing};
use crate::core::{History, Situation};
use crate::observed::{Revision, RolloutState, WorkloadSpec};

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
    /// The cause is outside the workload, and a retry fails for as long as it lasts.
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

pub fn of(controls: &dyn Controls, situation: &Situation, standing: &Standing) -> Vec<Advice> {
    if let Some(hold) = &standing.hold {
        let rollout = standing.rollout.as_ref().map(|(revision, _)| *revision);
        return for_hold(controls, situation.now, hold.kind, rollout);
    }
    let Some((revision, release)) = &standing.rollout else {
        return vec![];
    };
    let that_would_work = |advice| that_would_work(controls, situation.now, advice);
    let fault = situation.workload.reported.fault;
    let lacks_room = [Diagnosis::REFUSED, Diagnosis::UNSCHEDULABLE].contains(&fault);
    match release {
        Release::Failed(Fallback::StandIn(_)) => [
            vec![Advice::ReadLogs, Advice::RevertOrFix],
            that_would_work(vec![Advice::Latest]),
        ]
        .concat(),
        Release::Cancelled(Fallback::StandIn(_)) => that_would_work(vec![Advice::Latest]),
        // Every request acts on the latest revision.
        _ if revision.number != controls.history().latest_number() => vec![],
        Release::Failed(_) | Release::Cancelled(_) => {
            use Outcome::{DeployerFailed, GateFailed, HookFailed, NoProgress};
            let has_logs = matches!(
                revision.attempt.outcome,
                Some(NoProgress | HookFailed | DeployerFailed | GateFailed)
            );
            let ways = that_would_work(ways_forward(controls, situation.spec, revision));
            [Vec::from_iter(has_logs.then_some(Advice::ReadLogs)), ways].concat()
        }
        Release::Complete(PodsHealth::Down) if lacks_room => vec![Advice::MakeRoom],
        Release::Complete(PodsHealth::Down) if let Some(undo) = undo_of(controls, revision) => {
            that_would_work(vec![undo])
        }
        _ => vec![],
    }
}

fn for_hold(
    controls: &dyn Controls,
    now: Time,
    kind: HoldKind,
    rollout: Option<&Revision>,
) -> Vec<Advice> {
    use HoldKind::*;
    let advice = match (kind, rollout) {
        _ if kind.meaning().0 == WorkloadState::Progressing => return vec![],
        (Approval, Some(revision)) => return for_approval(controls.history(), revision),
        (Freeze | OrderBlocked, None) => return for_earlier_rollout(controls, now),
        (ScaleUp, _) => vec![Advice::PromoteFully],
        (NoTrigger | Refused | ImageTriggerOff | TemplateUntriggered | TagMovedSinceUndo, _) => {
            vec![Advice::Latest]
        }
        _ => vec![],
    };
    let mut advice = that_would_work(controls, now, advice);
    // A pause stops the timeout, so nothing else would roll a bad release back.
    let is_troubled =
        |it: &Revision| it.state() == RolloutState::InProgress && it.attempt.trouble.is_some();
    if controls.workload().spec.paused && controls.history().latest().is_some_and(is_troubled) {
        advice.push(Advice::Cancel);
    }
    advice
}

/// While a change waits, the rollout before it may need a person too.
fn for_earlier_rollout(controls: &dyn Controls, now: Time) -> Vec<Advice> {
    let history = controls.history();
    match (history.latest(), history.serving()) {
        (Some(latest), _) if latest.awaits_approval() => for_approval(history, latest),
        (Some(latest), Some(serving))
            if latest.is_failure() && latest.is_same_release_as(serving) && !latest.is_manual() =>
        {
            that_would_work(controls, now, vec![Advice::RetryOnceMended(Hooks::Run)])
        }
        _ => vec![],
    }
}

fn for_approval(history: &History, revision: &Revision) -> Vec<Advice> {
    let run = revision.steps().filter(|_| !revision.is_down());
    let promote = run.map(|run| Advice::Promote {
        revision: revision.number,
        step: run.number(),
    });
    // With no revision to return to, a cancel would take the application down.
    let cancel = history.serving().map(|_| Advice::Cancel);
    promote.into_iter().chain(cancel).collect()
}

fn ways_forward(controls: &dyn Controls, spec: &WorkloadSpec, revision: &Revision) -> Vec<Advice> {
    use Outcome::*;
    let hooks = if revision.skips_hooks {
        Hooks::Skip
    } else {
        Hooks::Run
    };
    let is_spec_at_fault = revision.attempt.spec_at_fault;
    match revision.attempt.outcome {
        _ if revision.has_other_strategy_than(spec) => vec![Advice::Latest],
        // A new revision has another frozen spec, and another name for its deployer pod.
        Some(Unreadable | UnrelatedPod) => vec![Advice::Latest],
        // A new revision can wait for the freeze to end.
        Some(RetriedInFreeze) => vec![Advice::Latest],
        // A retry takes the policy as it is then.
        Some(HookFailed) if has_failed_in_a_step(revision) => {
            vec![Advice::RetryOnceMended(hooks)]
        }
        Some(HookFailed) if revision.is_undo => vec![Advice::RetryUndoWithoutHooks],
        Some(HookFailed) if is_spec_at_fault => vec![Advice::LatestOnceHookIsMended],
        Some(HookFailed) => vec![
            Advice::RetryOnceMended(hooks),
            Advice::LatestOnceHookIsMended,
        ],
        Some(DeployerNotCreated) if is_spec_at_fault => {
            vec![Advice::LatestOnceStrategyIsMended]
        }
        _ if is_spec_at_fault => {
            let undo = undo_of(controls, revision);
            let mend = match revision.tracked {
                Some(_) => Advice::MendTemplateOrContent,
                None => Advice::MendTemplate,
            };
            [mend].into_iter().chain(undo).collect()
        }
        Some(GateFailed) => {
            let undo = undo_of(controls, revision);
            let ways = [
                Some(Advice::RevertOrFix),
                undo,
                Some(Advice::RetryOnceMended(hooks)),
            ];
            ways.into_iter().flatten().collect()
        }
        Some(NoProgress | DeployerNotCreated | DeployerNotStarted | DeployerFailed) => {
            vec![Advice::RetryOnceMended(hooks)]
        }
        Some(Complete | Cancelled | Superseded | DeployerLost) | None => {
            vec![Advice::Retry(hooks)]
        }
    }
}

/// An undo helps only if there is a different template or content to go back to.
fn undo_of(controls: &dyn Controls, revision: &Revision) -> Option<Advice> {
    let target = request::undo_target(controls, None).ok()?;
    (!target.is_same_release_as(revision)).then_some(Advice::Undo)
}

/// While the workload is paused, nothing else helps until it is resumed.
fn that_would_work(controls: &dyn Controls, now: Time, mut advice: Vec<Advice>) -> Vec<Advice> {
    if controls.workload().spec.paused {
        return vec![Advice::Resume];
    }
    // A retry is refused in a freeze, while a new revision waits for the end of it.
    if request::unless_frozen(controls, now)
        .is_err_and(|why| matches!(why, request::Rejected::Freeze(_)))
    {
        for it in advice
            .iter_mut()
            .filter(|it| matches!(it, Advice::Retry(_) | Advice::RetryOnceMended(_)))
        {
            *it = Advice::Latest;
        }
    }
    advice.retain(|advice| match *advice {
        Advice::Latest => controls.roll_out(Hooks::Run, now).is_ok(),
        Advice::Retry(hooks) | Advice::RetryOnceMended(hooks) => {
            request::retry(controls, hooks).is_ok()
        }
        Advice::RetryUndoWithoutHooks => request::retry(controls, Hooks::Skip).is_ok(),
        _ => true,
    });
    advice
}

fn has_failed_in_a_step(revision: &Revision) -> bool {
    let last = revision.progress.hooks.iter().last();
    matches!(last, Some((HookStage::Step(_), _)))
}
