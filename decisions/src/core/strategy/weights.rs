//! The sizes that a policy's weights ask for.
//!
//! Without `traffic`, a weight is the new revision's share of the pods. With it, the old revision
//! stays at full size, so that going back is one write.

use super::context::{Break, Continue, Flow, StrategyRun};
use super::{clock, resize, rolling};
use crate::api::{FULL_WEIGHT, Split, Stage, Step, StepsRun, Weight};
use crate::core::scaling::Target;
use crate::core::traffic::{self, Routing};
use crate::observed::Read;
use crate::plan::Plan;

/// The nearest ratio. A weight from 1 to 99 has a pod on each side, even if `replicas` is 1.
pub fn share(weight: Weight, replicas: u32) -> Split {
    let (new, old) = match (weight, replicas) {
        (0, _) | (_, 0) => (0, replicas),
        (FULL_WEIGHT.., _) => (replicas, 0),
        (_, 1) => (1, 1),
        _ => {
            let nearest = (u64::from(replicas) * u64::from(weight) + 50) / 100;
            let new = u32::try_from(nearest)
                .unwrap_or(replicas)
                .clamp(1, replicas - 1);
            (new, replicas - new)
        }
    };
    Split { new, old }
}

/// How a rollout that is held follows `replicas`, where its policy decides that.
pub fn follow_replicas_by_policy(rollout: &StrategyRun) -> Option<Plan> {
    if is_steered(rollout) {
        return Some(sizes_for_traffic(rollout));
    }
    let is_at_steps = rollout.stage == Stage::Steps;
    let run = rollout.new.steps().filter(|_| is_at_steps)?;
    // Part-way to a weight, the revisions keep the proportions that they have.
    let is_between_moves = run.current()?.weight().is_none();
    (is_between_moves || run.stopped_at.is_some()).then(|| keep_share(rollout, run.weight))
}

/// Whether a revision may lose pods only once it has drained.
pub fn is_steered(rollout: &StrategyRun) -> bool {
    rollout.new.is_routed() || rollout.routing.as_ref().is_some_and(traffic::is_steered)
}

pub fn size_for_traffic(rollout: &StrategyRun) -> Flow {
    let plan = sizes_for_traffic(rollout);
    if plan.only_waits() {
        return Continue(());
    }
    Break(plan.into())
}

pub fn sizes_for_traffic(rollout: &StrategyRun) -> Plan {
    let Some(routing) = &rollout.routing else {
        return Plan::idle();
    };
    let mut targets = vec![Target::new(rollout.new, next_size_of_new(rollout, routing))];
    targets.extend(rollout.old.map(|old| Target::new(old, rollout.desired)));
    for other in &rollout.other_revisions {
        targets.push(traffic::leaving(routing, other));
    }
    targets.retain(|target| !target.is_set());
    if targets.is_empty() {
        return Plan::idle();
    }
    let own_size = resize::own_size(rollout.new, &targets);
    let progress = own_size.map(|size| clock::progress(rollout, size));
    let mut plan = resize::write_sizes(rollout, &targets, progress);
    if targets.iter().any(|it| it.size < it.revision.replicas) {
        plan = plan.resting_on([routing.reads(), vec![Read::Revisions]].concat());
    }
    plan
}

/// When a revision that an earlier rollout left with pods may lose them.
pub fn next_drain(rollout: &StrategyRun) -> Plan {
    let routing = rollout.leftovers().next().and(rollout.routing.as_ref());
    let drained_at = routing.and_then(traffic::drained_at);
    Plan::wake(drained_at.filter(|at| *at > rollout.now))
}

fn next_size_of_new(rollout: &StrategyRun, routing: &Routing) -> u32 {
    let present = rollout.new.replicas.min(rollout.desired);
    let Some(run) = rollout.new.steps() else {
        return present;
    };
    let size = size_of_step(rollout, run);
    // After a retry, the revision may still have the pods and the requests of a later step.
    let cursor = rollout.new.progress.cursor.as_ref();
    let may_shrink = cursor.is_some_and(|cursor| cursor.replicas > rollout.desired)
        || traffic::has_drained(routing, rollout.new);
    let may_grow = traffic::why_not_fenced(routing).is_none();
    if (size < present && may_shrink) || (size > present && may_grow) {
        return size;
    }
    present
}

/// The largest size that a step so far has asked for, as pods with weight are not taken away.
pub fn size_of_step(rollout: &StrategyRun, run: &StepsRun) -> u32 {
    let desired = rollout.desired;
    if rollout.old.is_none() && run.weight == FULL_WEIGHT {
        return desired;
    }
    let all = run.steps.iter().chain([&Step::LAST]);
    let so_far = all.take(run.position.saturating_add(1));
    let sizes = so_far.filter_map(|step| match *step {
        Step::SetWeight { weight, replicas } => {
            let size = replicas.map_or(share_for(rollout, weight), |it| it.rounded_up(desired));
            Some(size.max(u32::from(weight > 0)))
        }
        _ => None,
    });
    sizes.max().unwrap_or(0).min(desired)
}

/// An autoscaler sets `replicas` to what the revision with the most weight needs, and not to
/// what all the requests need.
fn share_for(rollout: &StrategyRun, weight: Weight) -> u32 {
    let is_autoscaled = rollout.workload.is_some_and(|it| it.is_autoscaled);
    let whole = if is_autoscaled {
        weight.max(FULL_WEIGHT.saturating_sub(weight))
    } else {
        FULL_WEIGHT
    };
    let pods = (u64::from(rollout.desired) * u64::from(weight)).div_ceil(whole.into());
    u32::try_from(pods).unwrap_or(u32::MAX)
}

pub fn keep_share(rollout: &StrategyRun, weight: Weight) -> Plan {
    let targets = rolling::scaling(rollout, share(weight, rollout.desired)).next();
    if targets.is_empty() {
        return Plan::idle();
    }
    resize::write_sizes(rollout, &targets, None)
}
