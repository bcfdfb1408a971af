//! The stages of each built-in strategy, and what each stage does.

use std::ops::ControlFlow::{Break, Continue};

use super::{Exit, Flow, Next, StrategyRun, Until};
use crate::api::HookStage::{Mid, Post, Pre};
use crate::api::{HookStage, Stage, StrategyKind};
use crate::plan::Revision;

const ROLLING: &[Stage] = &[
    Stage::Prepare,
    Stage::Hook(Pre),
    Stage::Replace,
    Stage::Hook(Post),
    Stage::Verify,
];

const ROLLING_BY_POLICY: &[Stage] = &[
    Stage::Prepare,
    Stage::Hook(Pre),
    Stage::Steps,
    Stage::Hook(Post),
    Stage::Verify,
];

const RECREATE: &[Stage] = &[
    Stage::Prepare,
    Stage::Hook(Pre),
    Stage::StopOld,
    Stage::Hook(Mid),
    Stage::FirstPod,
    Stage::AllPods,
    Stage::Hook(Post),
    Stage::Verify,
];

/// `None` for Custom, whose stages only its own deployer knows.
pub(super) fn of(kind: StrategyKind, revision: &Revision) -> Option<&'static [Stage]> {
    match kind {
        StrategyKind::Rolling if revision.policy.is_some() => Some(ROLLING_BY_POLICY),
        StrategyKind::Rolling => Some(ROLLING),
        StrategyKind::Recreate => Some(RECREATE),
        StrategyKind::Custom => None,
    }
}

impl StrategyRun<'_> {
    /// Running a stage that is already done does nothing. That is how a revision without a cursor
    /// finds its place.
    pub(super) fn run_stage(&self) -> Flow {
        if matches!(
            self.stage,
            Stage::Replace | Stage::FirstPod | Stage::AllPods
        ) {
            self.fail_if_faulty_pods_are_scaled_away()?;
        }
        match self.stage {
            Stage::Prepare if self.is_steered() => self.size_for_traffic(),
            Stage::Prepare if self.is_rolling() => self.shrink_other_revisions(),
            Stage::Prepare => self.stop_other_revisions(),
            Stage::Hook(stage) => self.start_hook(stage),
            Stage::Steps => self.run_steps(),
            Stage::Replace => self.replace_pods(),
            Stage::StopOld => self.stop_old_pods(),
            Stage::FirstPod => self.start_first_pod(),
            Stage::AllPods => self.start_all_pods(),
            Stage::Verify if self.is_steered() => self.drain_old_revision(),
            // `replicas` may have changed during the post hook, or a pod may have failed.
            Stage::Verify if self.is_rolling() => self.replace_pods(),
            Stage::Verify => self.start_all_pods(),
        }
    }

    /// With no pods wanted, any rollout completes. One that is known not to work would then become
    /// the last good revision, and would get all the pods when the config is scaled up again.
    pub(super) fn fail_if_faulty_pods_are_scaled_away(&self) -> Flow {
        let best = self.new.progress.best.as_ref();
        let has_worked = self.new.available() > 0 || best.is_some_and(|best| best.available > 0);
        let is_faulty = self.new.replicas > 0 && self.new.attempt.trouble.is_some() && !has_worked;
        if self.desired == 0 && is_faulty {
            let why = "scaled to 0 before any new pod became available";
            return Break(Next::Exit(Exit::NoProgress(why.to_owned())));
        }
        Continue(())
    }

    /// The `--until` point that the rollout has reached once the current stage is done.
    pub(super) fn point_after_stage(&self) -> Option<Until> {
        match self.stage {
            Stage::Prepare => Some(Until::Start),
            // Rolling has no mid hook, so `--until mid` stops before the first pod is replaced.
            Stage::Hook(Pre) if self.is_rolling() => Some(Until::Mid),
            Stage::Hook(Pre) => Some(Until::Pre),
            Stage::StopOld => Some(Until::Percent(0)),
            Stage::Hook(Mid) => Some(Until::Mid),
            // Recreate starts all the other pods at once, so any share below 100% stops here.
            Stage::FirstPod if self.checks_first_pod() => Some(Until::Percent(99)),
            Stage::Steps | Stage::Replace | Stage::AllPods => Some(Until::Percent(100)),
            Stage::FirstPod | Stage::Hook(Post | HookStage::Step(_)) | Stage::Verify => None,
        }
    }

    pub(super) fn is_rolling(&self) -> bool {
        self.spec.strategy.kind == StrategyKind::Rolling
    }

    /// Whether the strategy has a hook at `stage` that this attempt has not started.
    pub(super) fn is_hook_due(&self, stage: HookStage) -> bool {
        self.new.hook(stage).is_some() && self.new.progress.hooks.get(stage).is_none()
    }

    pub(super) fn start_hook(&self, stage: HookStage) -> Flow {
        match self.hook(stage) {
            Some(hook) if self.is_hook_due(stage) => Break(Next::Do(hook.start())),
            _ => Continue(()),
        }
    }
}
