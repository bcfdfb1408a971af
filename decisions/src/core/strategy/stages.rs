//! The stages of each built-in strategy, and what each stage does.

use super::context::{Flow, StrategyRun};
use super::until::Until;
use super::{clock, cursor, hooks, recreate, rolling, steps, weights};
use crate::api::HookStage::{self, Mid, Post, Pre};
use crate::api::{Stage, StrategyKind};
use crate::observed::Revision;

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

/// Running a stage that is already done does nothing. That is how a revision without a cursor
/// finds its place.
pub fn run_stage(rollout: &StrategyRun) -> Flow {
    if matches!(
        rollout.stage,
        Stage::Replace | Stage::FirstPod | Stage::AllPods
    ) {
        clock::fail_if_faulty_pods_are_scaled_away(rollout.new, rollout.desired)?;
    }
    match rollout.stage {
        Stage::Prepare if weights::is_steered(rollout) => weights::size_for_traffic(rollout),
        Stage::Prepare if rollout.is_rolling() => rolling::shrink_other_revisions(rollout),
        Stage::Prepare => recreate::stop_other_revisions(rollout),
        Stage::Hook(stage) => hooks::start(rollout, stage),
        Stage::Steps => steps::run_steps(rollout),
        Stage::Replace => rolling::replace_pods(rollout),
        Stage::StopOld => recreate::stop_old_pods(rollout),
        Stage::FirstPod => recreate::start_first_pod(rollout),
        Stage::AllPods => recreate::start_all_pods(rollout),
        Stage::Verify if weights::is_steered(rollout) => steps::drain_old_revision(rollout),
        // `replicas` may have changed during the post hook, or a pod may have failed.
        Stage::Verify if rollout.is_rolling() => rolling::replace_pods(rollout),
        Stage::Verify => recreate::start_all_pods(rollout),
    }
}

/// The `--until` point that the rollout has reached once the current stage is done.
pub fn point_after_stage(rollout: &StrategyRun) -> Option<Until> {
    match rollout.stage {
        Stage::Prepare => Some(Until::Start),
        // Rolling has no mid hook, so `--until mid` stops before the first pod is replaced.
        Stage::Hook(Pre) if rollout.is_rolling() => Some(Until::Mid),
        Stage::Hook(Pre) => Some(Until::Pre),
        Stage::StopOld => Some(Until::Percent(0)),
        Stage::Hook(Mid) => Some(Until::Mid),
        // Recreate starts all the other pods at once, so any share below 100% stops here.
        Stage::FirstPod if recreate::checks_first_pod(rollout) => Some(Until::Percent(99)),
        Stage::Steps | Stage::Replace | Stage::AllPods => Some(Until::Percent(100)),
        Stage::FirstPod | Stage::Hook(Post | HookStage::Step(_)) | Stage::Verify => None,
    }
}

/// Leaves `self.stage` at the first stage that is not done.
pub fn run(rollout: &mut StrategyRun) -> Flow {
    let first = cursor::stored_position(rollout).unwrap_or(0);
    for (position, stage) in rollout.stages.iter().enumerate() {
        rollout.stage = *stage;
        if position >= first {
            run_stage(rollout)?;
        }
        if let Some(point) = point_after_stage(rollout) {
            rollout.stop_if_asked(point)?;
        }
    }
    clock::write_at_least_once(rollout)
}
