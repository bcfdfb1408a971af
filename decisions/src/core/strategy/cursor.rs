//! The stored position of a rollout in its list of stages.
//!
//! The cursor costs no write of its own: it goes with each write of the progress record, and a
//! stage that has to wait makes such a write. It can therefore be behind, when the stages since
//! then had nothing to record. Those are run again, and find that they are done.

use super::context::StrategyRun;
use crate::api::{Cursor, Stage};

/// The index of the cursor's stage. It is `None` on a rollout that has recorded nothing yet,
/// and on one whose record is in format version 1.
pub fn stored_position(rollout: &StrategyRun) -> Option<usize> {
    let stored = rollout.new.progress.cursor.as_ref()?.stage;
    rollout.stages.iter().position(|stage| *stage == stored)
}

/// The cursor at the current stage.
pub fn current(rollout: &StrategyRun) -> Cursor {
    match &rollout.new.progress.cursor {
        Some(stored) if stored.stage == rollout.stage => stored.clone(),
        _ => Cursor {
            stage: rollout.stage,
            entered_at: rollout.now,
            replicas: replicas_of_current_sizes(rollout),
            split: None,
        },
    }
}

/// The cursor at the current stage, while that stage is scaling the revisions.
pub fn while_scaling(rollout: &StrategyRun) -> Cursor {
    // Prepare leaves the sizes of the new and the last good revision as they are.
    if rollout.stage == Stage::Prepare {
        return current(rollout);
    }
    Cursor {
        replicas: rollout.desired,
        split: None,
        ..current(rollout)
    }
}

/// The value of `replicas` that the revisions' present sizes were chosen for.
fn replicas_of_current_sizes(rollout: &StrategyRun) -> u32 {
    match &rollout.new.progress.cursor {
        // A hold has been following `replicas`.
        Some(Cursor { split: Some(_), .. }) => return rollout.desired,
        Some(stored) => return stored.replicas,
        None => {}
    }
    // The new revision has pods, but no cursor, so its record is in format version 1.
    if rollout.new.replicas > 0 {
        return rollout.desired;
    }
    // `replicas` may have changed in the same edit as the template, or soon after it. A rollout
    // that this one superseded still says what size it was aiming for.
    if let Some(superseded) = rollout.leftovers().max_by_key(|other| other.number) {
        return superseded.desired.unwrap_or(rollout.desired);
    }
    match rollout.old {
        Some(old) if old.replicas > 0 => old.replicas,
        _ => rollout.spec.replicas,
    }
}
