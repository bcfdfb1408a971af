//! Holds the rollout of a paused workload at the stage that it has reached.

use super::{clock, context::StrategyRun, cursor, hold, stages};
use crate::api::{Progress, Stage};
use crate::plan::Plan;

pub fn hold(mut rollout: StrategyRun) -> Plan {
    rollout.stage = stage_of_pause(&rollout);
    if rollout.new.progress.paused_at.is_some() {
        return hold::while_waiting(&rollout, Plan::idle());
    }
    clock::save(
        rollout.new,
        Progress {
            paused_at: Some(rollout.now),
            cursor: Some(cursor::current(&rollout)),
            ..rollout.new.progress.clone()
        },
    )
}

fn stage_of_pause(rollout: &StrategyRun) -> Stage {
    if let Some(position) = cursor::stored_position(rollout) {
        return rollout.stages[position];
    }
    // With no cursor, the stage is found by a dry run, which stops at the first that is not
    // done.
    let mut search = StrategyRun {
        until: None,
        ..rollout.clone()
    };
    let _what_it_would_do = stages::run(&mut search);
    // A hook's stage is entered only by starting the hook. After the pause, the stage before
    // it has to check again that the hook may start.
    let is_at_hook = matches!(search.stage, Stage::Hook(_));
    let mut pairs = rollout.stages.windows(2);
    let before_hook = pairs.find(|pair| is_at_hook && pair[1] == search.stage);
    before_hook.map_or(search.stage, |pair| pair[0])
}
