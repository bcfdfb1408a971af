//! Starts the hooks of a strategy and of its steps.

use super::context::{Break, Continue, Flow, StrategyRun};
use super::cursor;
use crate::api::HookStage;
use crate::core::hook::{self, HookContext};
use crate::observed::Revision;

/// `None` if the strategy has no hook at `stage`.
pub fn context_of<'a>(rollout: &StrategyRun<'a>, stage: HookStage) -> Option<HookContext<'a>> {
    Some(HookContext {
        hook: rollout.new.hook(stage)?,
        stage,
        seen: rollout.seen,
        revision: rollout.new,
        timeout: rollout.spec.strategy.timeout(),
        active_deadline: rollout.spec.strategy.active_deadline(),
        cursor: cursor::current(rollout),
        now: rollout.now,
    })
}

/// Whether the strategy has a hook at `stage` that this attempt has not started.
pub fn is_due(new: &Revision, stage: HookStage) -> bool {
    new.hook(stage).is_some() && new.progress.hooks.get(stage).is_none()
}

pub fn start(rollout: &StrategyRun, stage: HookStage) -> Flow {
    match context_of(rollout, stage) {
        Some(context) if is_due(rollout.new, stage) => Break(hook::start(&context).into()),
        _ => Continue(()),
    }
}
