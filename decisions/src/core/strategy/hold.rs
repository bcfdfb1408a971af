//! What a rollout does while a pause or a hook holds it at one stage.
//!
//! It gets no further, but it still follows `replicas`, so that a user or an autoscaler can scale
//! the application. The new and the old revision keep their shares of the pods.

use super::{clock, context::StrategyRun, cursor, recreate, resize, rolling, weights};
use crate::api::HookStage::{Mid, Post};
use crate::api::{Bounds, Cursor, Progress, Split, Stage, total};
use crate::core::scaling::Target;
use crate::observed::{Read, Revision, WorkloadSpec};
use crate::plan::Plan;

/// `waiting` is the plan of whatever holds the rollout. Its writes go first, because two edits
/// of the same version of the revision would conflict.
pub fn while_waiting(rollout: &StrategyRun, waiting: Plan) -> Plan {
    if !waiting.only_waits() {
        return waiting;
    }
    waiting.and(follow_replicas(rollout))
}

fn follow_replicas(rollout: &StrategyRun) -> Plan {
    if let Some(plan) = weights::follow_replicas_by_policy(rollout) {
        return plan;
    }
    match rollout.stage {
        // No pod runs beside the mid hook.
        Stage::Hook(Mid) => return Plan::idle(),
        Stage::Hook(Post) | Stage::Verify => {
            return scale_to(
                rollout,
                Split {
                    new: rollout.desired,
                    old: 0,
                },
            );
        }
        _ => {}
    }
    let cursor = cursor::current(rollout);
    if let Some(split) = cursor.split {
        return scale_to(rollout, rescale(rollout, split, cursor.replicas));
    }
    if cursor.replicas != rollout.desired {
        let split = Some(Split {
            new: rollout.new.replicas,
            old: total(rollout.older().map(|revision| revision.replicas)),
        });
        let plan = save_cursor(rollout.new, Cursor { split, ..cursor });
        return plan.resting_on(resize::read_of_older_revisions(rollout));
    }
    if rollout.new.progress.cursor.is_none() {
        // A record in format version 1 has no cursor, which is needed to notice a later change.
        return save_cursor(rollout.new, cursor);
    }
    Plan::idle()
}

fn save_cursor(new: &Revision, cursor: Cursor) -> Plan {
    clock::save(
        new,
        Progress {
            cursor: Some(cursor),
            ..new.progress.clone()
        },
    )
}

/// The sizes for today's `replicas`, given those that were chosen for `chosen_for` replicas.
///
/// Once the new pods are available, they add up to `replicas` with no surge. An autoscaler
/// multiplies its ratio by the number of ready pods, so a surge that grew with `replicas` could
/// make it scale up without end.
fn rescale(rollout: &StrategyRun, split: Split, chosen_for: u32) -> Split {
    let replicas = rollout.desired;
    if split.new == 0 {
        let old = if may_old_pods_run(rollout.spec, rollout.stage, split, chosen_for) {
            replicas
        } else {
            0
        };
        return Split { new: 0, old };
    }
    if split.old > 0 {
        return in_proportion(rollout, split);
    }
    // Recreate starts no second pod until it has checked the first. If the new revision was
    // below its full size, that check had not passed.
    let is_unchecked = rollout.stage == Stage::FirstPod || split.new < chosen_for;
    if !rollout.is_rolling() && is_unchecked {
        return Split {
            new: split.new.min(replicas),
            old: 0,
        };
    }
    Split {
        new: replicas,
        old: 0,
    }
}

/// An old revision without pods is started only if it had none because `replicas` was 0. Even
/// then it stays empty in a test workload, which has no pods between rollouts, and after the mid
/// hook, which may have migrated its data.
fn may_old_pods_run(spec: &WorkloadSpec, stage: Stage, split: Split, chosen_for: u32) -> bool {
    let is_past_mid_hook = matches!(stage, Stage::FirstPod | Stage::AllPods);
    split.old > 0 || (chosen_for == 0 && !spec.test && !is_past_mid_hook)
}

/// For a split in which both sides have pods.
fn in_proportion(rollout: &StrategyRun, split: Split) -> Split {
    let replicas = rollout.desired;
    let pods = u64::from(split.new) + u64::from(split.old);
    // Rounding favours the old revision, because that is known to work. The new one keeps a pod
    // as long as there is more than one.
    let share = u64::from(replicas) * u64::from(split.new) / pods;
    let new = u32::try_from(share)
        .unwrap_or(replicas)
        .max(u32::from(replicas > 1));
    // Old pods stand in for new ones that are not available, as far as the bounds ask and
    // allow.
    let Bounds { floor, ceiling } = rollout.spec.strategy.bounds(replicas);
    let for_the_floor = floor.saturating_sub(rollout.new.available().min(new));
    let old = (replicas - new).max(for_the_floor).min(ceiling - new);
    Split { new, old }
}

fn scale_to(rollout: &StrategyRun, sizes: Split) -> Plan {
    if !rollout.is_rolling() {
        return scale_without_overlap(rollout, sizes);
    }
    let mut scaling = rolling::scaling(rollout, sizes);
    if let Some(serving) = serving_in_place_of_old(rollout) {
        scaling.from = Some(Target::new(serving, sizes.old));
        let others = rollout.older().filter(|it| it.number != serving.number);
        scaling.other_revisions = others.collect();
    }
    let targets = scaling.next();
    if targets.is_empty() {
        return Plan::idle();
    }
    resize::write_sizes(rollout, &targets, None)
}

/// A rollout that was superseded may have replaced every pod of the last good revision, and
/// migrated its data. Scaling must not bring that revision back, so it goes to the one that
/// serves now.
fn serving_in_place_of_old<'a>(rollout: &'a StrategyRun) -> Option<&'a Revision> {
    if rollout.old.is_some_and(|old| old.replicas > 0) {
        return None;
    }
    rollout
        .leftovers()
        .max_by_key(|other| (other.available(), other.number))
}

/// Under Recreate, a revision grows only while no other revision has a pod.
fn scale_without_overlap(rollout: &StrategyRun, sizes: Split) -> Plan {
    let mut targets = vec![Target::new(rollout.new, sizes.new)];
    targets.extend(rollout.old.map(|old| Target::new(old, sizes.old)));
    for other in &rollout.other_revisions {
        targets.push(Target::new(other, other.replicas.min(sizes.old)));
    }
    targets.retain(|target| {
        let shrinks = target.size < target.revision.replicas;
        let grows = target.size > target.revision.replicas;
        shrinks || (grows && is_alone(rollout, target.revision))
    });
    if targets.is_empty() {
        return Plan::idle();
    }
    let plan = resize::write_sizes(rollout, &targets, None);
    // The cache of pods can be behind that of revisions, so list the pods before any starts.
    if targets.iter().any(|target| target.revision.replicas == 0) {
        return plan.resting_on([Read::AppPods]);
    }
    plan
}

fn is_alone(rollout: &StrategyRun, revision: &Revision) -> bool {
    let mut all = rollout.older().chain([rollout.new.as_ref()]);
    all.all(|other| other.number == revision.number || other.is_empty())
        && recreate::running_pods(rollout).all(|pod| pod.owner.is(revision))
}
