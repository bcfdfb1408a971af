//! Rolling: replaces pods a few at a time, within `maxSurge` and `maxUnavailable`.

use super::context::{Break, Continue, Flow, StrategyRun};
use super::{clock, resize, until::Until};
use crate::api::{Amount, Bounds, Split, Stage, Time, after, total};
use crate::core::scaling::{Scaling, Target};
use crate::observed::{Revision, WorkloadSpec};
use crate::plan::Plan;

/// Shrinks what failed and cancelled rollouts left, as far as the floor allows.
pub fn shrink_other_revisions(rollout: &StrategyRun) -> Flow {
    let scaling = scaling(
        rollout,
        Split {
            new: rollout.desired,
            old: 0,
        },
    );
    match scaling.shrink_other_revisions() {
        Some(targets) => resize::step_to(rollout, targets),
        None => clock::wait(rollout, "the pods of older revisions have not been counted"),
    }
}

pub fn replace_pods(rollout: &StrategyRun) -> Flow {
    cover_scale_up(rollout)?;
    shrink_other_revisions(rollout)?;
    if let Some(Until::Percent(percent @ ..100)) = rollout.until {
        let part = Amount::Percent(percent.into()).rounded_up(rollout.desired);
        // An earlier run may have been told to go further, and is not undone.
        let new = part.max(rollout.new.replicas.min(rollout.desired));
        step_towards(rollout, Split { new, old: 0 })?;
        clock::await_available(rollout, part)?;
        rollout.stop_if_asked(Until::Percent(percent))?;
    }
    step_towards(
        rollout,
        Split {
            new: rollout.desired,
            old: 0,
        },
    )?;
    clock::await_available(rollout, rollout.desired)?;
    if !rollout.older().all(Revision::is_empty) {
        return clock::wait(rollout, "old pods have not been removed");
    }
    Continue(())
}

/// When `replicas` rises part-way, the old revision first grows to the new floor. Otherwise all
/// the added pods would be new ones, which may never become available.
///
/// This write leaves the cursor as it is, so the rise is still noticed if the write fails.
fn cover_scale_up(rollout: &StrategyRun) -> Flow {
    let cursor = rollout.new.progress.cursor.as_ref();
    let has_risen = cursor.is_some_and(|cursor| cursor.replicas < rollout.desired);
    let serving = rollout.old.filter(|old| old.available() > 0);
    let Some(old) = serving.filter(|_| has_risen && rollout.new.replicas > 0) else {
        return Continue(());
    };
    let Bounds { floor, ceiling } = rollout.spec.strategy.bounds(rollout.desired);
    let others = [&rollout.other_revisions[..], &[rollout.new]].concat();
    let needed = floor.saturating_sub(total(others.iter().map(|it| it.available())));
    let room = ceiling.saturating_sub(total(others.iter().map(|it| it.size())));
    let size = needed.min(room);
    if size <= old.replicas {
        return Continue(());
    }
    Break(resize::write_sizes(rollout, &[Target::new(old, size)], None).into())
}

pub fn scaling<'a>(rollout: &'a StrategyRun, sizes: Split) -> Scaling<'a> {
    let mut bounds = rollout.spec.strategy.bounds(rollout.desired);
    // A step of a workload with one replica has two pods, whatever maxSurge is.
    if rollout.stage == Stage::Steps {
        bounds.ceiling = bounds.ceiling.max(sizes.new.saturating_add(sizes.old));
    }
    Scaling {
        to: Target::new(rollout.new, sizes.new),
        from: rollout.old.map(|old| Target::new(old, sizes.old)),
        other_revisions: rollout.other_revisions.clone(),
        bounds,
    }
}

/// Moves as many pods to the new revision as the bounds allow now, up to `sizes`.
pub fn step_towards(rollout: &StrategyRun, sizes: Split) -> Flow {
    let targets = scaling(rollout, sizes).next();
    match next_step_at(rollout.spec, rollout.new) {
        Some(at) if rollout.now < at && !targets.is_empty() => Break(Plan::wake(at).into()),
        _ => resize::step_to(rollout, targets),
    }
}

/// When `updatePeriodSeconds` has passed since the last step.
fn next_step_at(spec: &WorkloadSpec, new: &Revision) -> Option<Time> {
    let stepped_at = new.progress.stepped_at?;
    Some(after(stepped_at, spec.strategy.update_period()?))
}
