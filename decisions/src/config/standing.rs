//! Works out how a config stands.

use super::due;
use super::reconcile::Reconcile;
use crate::core::policy;
use crate::core::standing::{self, Hold, HoldKind, Standing, health};
use crate::observed::{Revision, RolloutState};

/// `next` is the hold on the revision that is due, if one is due.
pub fn of<'a>(reconcile: &Reconcile<'a>, next: Option<Hold>) -> Standing<'a> {
    let situation = reconcile.situation;
    let Some(latest) = reconcile.history.latest() else {
        let message = "the config has no automatic trigger, so only a manual rollout starts it";
        return Standing::held(next.unwrap_or(Hold::new(HoldKind::NoTrigger, message)));
    };
    let mut standing = standing::of_rollout(situation, latest);
    standing.hold = next
        .or(standing.hold)
        .or_else(|| hold_without_revision(reconcile, latest));
    match latest.state() {
        RolloutState::InProgress => health::during_rollout(situation, latest, &mut standing),
        RolloutState::Complete => return after_rollout(reconcile, latest, standing),
        RolloutState::Cancelling => {}
        RolloutState::Failed | RolloutState::Cancelled => {
            health::between_rollouts(situation, &mut standing)
        }
    }
    standing
}

/// A change that makes no revision due, or not yet.
fn hold_without_revision(reconcile: &Reconcile, latest: &Revision) -> Option<Hold> {
    if latest.phase.is_in_progress() {
        return None;
    }
    if latest.template != reconcile.images.wanted().template && reconcile.refused().is_none() {
        return Some(due::untriggered());
    }
    let moving = reconcile.moving_tag()?;
    Some(Hold::new(HoldKind::TagMoving, moving.message))
}

fn after_rollout<'a>(
    reconcile: &Reconcile<'a>,
    latest: &'a Revision,
    mut standing: Standing<'a>,
) -> Standing<'a> {
    match standing.hold {
        Some(_) => health::between_rollouts(reconcile.situation, &mut standing),
        None => standing = health::after_rollout(reconcile.situation, latest),
    }
    if let Some(refused) = reconcile.refused() {
        // `latest` has only restarted what served, so the outcome is still the refused release's.
        standing.rollout = Some(refused.release(latest));
    } else if standing.hold.is_none() && standing.outage.is_none() {
        let moved = reconcile.images.moved_since_undo();
        let moved = moved.map(|why| Hold::new(HoldKind::TagMovedSinceUndo, why));
        standing.hold = moved.or_else(|| untracked(reconcile, latest));
    }
    standing
}

/// Without its policy an edit would go unnoticed, and must not pass for rolled out.
fn untracked(reconcile: &Reconcile, latest: &Revision) -> Option<Hold> {
    latest.tracked.as_ref()?;
    let workload = reconcile.situation.workload;
    let why = policy::without_steps(reconcile.seen, workload, &workload.spec).err()?;
    let has_lasted = reconcile.unready_policy()?.hold.kind == HoldKind::Policy;
    let message = format!("no change of a tracked object is rolled out, as {why}");
    has_lasted.then(|| Hold::new(HoldKind::Untracked, message))
}
