//! Slows a config down that makes revisions without end.
//!
//! Two configs whose hooks move each other's tags do that, and so does one whose revisions a
//! webhook alters. The count is kept in the status, because old revisions may be pruned at once.

use chrono::TimeDelta;

use super::reconcile::Reconcile;
use crate::api::{Streak, Time, after};

/// Twice what a hurried person deploys in a minute.
const MAX_REVISIONS: u64 = 20;
/// A longer gap between two revisions ends a streak.
const MAX_GAP: TimeDelta = TimeDelta::minutes(2);
/// The time between revisions once a streak has reached its limit.
const HOLD: TimeDelta = TimeDelta::minutes(30);

/// The streak that ends with the latest revision. An edit or a manual rollout starts a new one.
pub fn streak(reconcile: &Reconcile) -> Option<Streak> {
    let latest = reconcile.history.latest()?;
    let mut streak = Streak {
        first: latest.number,
        last: latest.number,
        last_created: latest.created,
        generation: reconcile.config.generation,
        replicas: reconcile.spec.replicas,
    };
    let Some(stored) = reconcile.config.status.streak else {
        return Some(streak);
    };
    // An autoscaler changes the generation too, and must not keep a loop going.
    let is_edited = stored.generation != streak.generation && stored.replicas == streak.replicas;

    let free_at = held_until(stored).unwrap_or(stored.last_created);
    let follows_closely = latest.created <= after(free_at, MAX_GAP);
    if !is_edited && !latest.is_manual() && follows_closely && stored.last <= latest.number {
        streak.first = stored.first;
    }
    Some(streak)
}

/// If the next revision has to wait: why, and until when.
pub fn loop_hold(reconcile: &Reconcile) -> Option<(String, Time)> {
    let (streak, latest) = (streak(reconcile)?, reconcile.history.latest()?);
    let until = held_until(streak).filter(|until| reconcile.now < *until)?;
    let why = format!(
        "revisions {} to {} have followed one another with no edit, which looks like a loop, \
         so the next waits for {} minutes, an edit or a manual rollout (the last: {})",
        streak.first,
        streak.last,
        HOLD.num_minutes(),
        latest.reason
    );
    Some((why, until))
}

fn held_until(streak: Streak) -> Option<Time> {
    let is_long = streak.last.saturating_sub(streak.first) >= MAX_REVISIONS;
    is_long.then(|| after(streak.last_created, HOLD))
}
