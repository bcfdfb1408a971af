//! Between rollouts, the last good revision runs at the workload's size and no other has pods.
//!
//! That is also the automatic rollback: after a failure, pods move back to the last good revision
//! by the strategy's own rules.

use super::history::History;
use super::hold::Hold;
use super::removal::still_acting;
use super::scaling::{Scaling, Target};
use super::situation::Situation;
use super::traffic;
use crate::api::{HoldKind, Outcome, Phase, StrategyKind, names};
use crate::observed::{Observed, Read, Revision, Workload, WorkloadSpec};
use crate::plan::{Action, Change, EventReason, Plan};

pub fn next(situation: &Situation) -> Plan {
    let (seen, history, routing) = (situation.seen, &situation.history, &situation.routing);
    // Only one actor scales at a time, and during a rollout that is its deployer.
    if history.is_rolling_out() {
        return Plan::idle();
    }
    let is_acting = |revision| still_acting(seen, revision, situation.now);
    if let Some(waiting) = history.iter().find_map(is_acting) {
        return waiting;
    }
    if traffic::is_steered(routing) {
        return sizes_while_draining(situation);
    }
    let mut plan = sizes(situation);
    if history.iter().filter(|it| it.replicas > 0).count() > 1 {
        plan = plan.resting_on(routing.reads());
    }
    plan.resting_on([read_before_resize(situation.workload, history)])
}

/// A new leader's cache may miss a whole rollout, and scaling would then bring an old revision
/// back. Any cache can also learn of a failure before it has the deployer's last writes.
///
/// For a list, the API server goes through every revision in the namespace, and an autoscaler may
/// resize often. If only the latest revision has pods, it is enough to know that it has no
/// successor.
fn read_before_resize(workload: &Workload, history: &History) -> Read {
    let latest = history.latest_number();
    let is_settled = |revision: &Revision| {
        if revision.number == latest {
            revision.phase == Phase::Complete
        } else {
            revision.replicas == 0
        }
    };
    // The successor may have been pruned, but then the status has counted it.
    let (reported_latest, _) = workload.reported.latest;
    if reported_latest > latest || !history.iter().all(is_settled) {
        return Read::Revisions;
    }
    Read::Revision(names::revision(&workload.id.name, latest.saturating_add(1)))
}

/// After a rollout with `traffic`, a revision loses its pods only once it has drained.
fn sizes_while_draining(situation: &Situation) -> Plan {
    let (history, routing) = (&situation.history, &situation.routing);
    let serving = history.serving().map(|serving| serving.number);
    let targets = history.iter().filter(|it| !it.deleting).map(|revision| {
        if Some(revision.number) == serving {
            return Target::new(revision, situation.spec.replicas);
        }
        traffic::leaving(routing, revision)
    });
    let reads = [vec![Read::Revisions], routing.reads()].concat();
    let drained_at = traffic::drained_at(routing).filter(|at| *at > situation.now);
    resize(targets)
        .resting_on(reads)
        .and(Plan::wake(drained_at))
}

fn sizes(situation: &Situation) -> Plan {
    let (history, spec) = (&situation.history, situation.spec);
    let mut revisions = Vec::from_iter(history.iter().filter(|it| !it.deleting));
    match history.serving().or(partly_serving(history.iter())) {
        Some(serving) if !spec.test => {
            revisions.retain(|revision| revision.number != serving.number);
            return_to(situation.seen, spec, serving, revisions)
        }
        _ => resize(revisions.into_iter().map(Target::empty)),
    }
}

/// The revision that keeps its pods although none has ever completed, as when a quota has room for all
/// but one.
pub fn partly_serving<'a>(revisions: impl Iterator<Item = &'a Revision>) -> Option<&'a Revision> {
    let revisions = Vec::from_iter(revisions);
    if revisions.iter().any(|it| it.phase == Phase::Complete) {
        return None;
    }
    let newest = revisions.iter().map(|it| it.number).max();
    let is_kept = |it: &&Revision| match it.attempt.outcome {
        _ if it.deleting || !it.workload_kind.keeps_pods_without_fallback() => false,
        // It comes back from 0 replicas only if it has served, and so has had its approvals and its pre hook.
        Some(Outcome::NoProgress) => {
            let has_served = (it.progress.best.as_ref()).is_some_and(|best| best.available > 0);
            it.replicas > 0 || (has_served && Some(it.number) == newest)
        }
        Some(Outcome::Superseded) => it.replicas > 0,
        _ => false,
    };
    let kept = revisions.into_iter().filter(is_kept);
    kept.max_by_key(|it| (it.available(), it.replicas > 0, it.number))
}

/// As [`next`], beside this hold on a revision that is due. Pods of the old template must not start for
/// the moment before a rollout, as they may not fit the data any more.
pub fn next_before(situation: &Situation, hold: Option<&Hold>) -> Plan {
    let is_about_to_begin = hold.is_some_and(|it| it.kind == HoldKind::MoreChanges);
    let serving = situation.history.serving();
    if is_about_to_begin && serving.is_some_and(|it| it.replicas == 0) {
        return Plan::idle();
    }
    next(situation)
}

/// When no other revision has pods, this simply gives `serving` the workload's size.
pub fn return_to(
    seen: &Observed,
    spec: &WorkloadSpec,
    serving: &Revision,
    others: Vec<&Revision>,
) -> Plan {
    let target = Target::new(serving, spec.replicas);
    let stop_others = || resize(others.iter().copied().map(Target::empty));
    match spec.strategy.kind {
        StrategyKind::Rolling => {
            let scaling = Scaling {
                to: target,
                from: None,
                other_revisions: others,
                bounds: spec.strategy.bounds(target.size),
            };
            resize(scaling.next())
        }
        StrategyKind::Recreate if target.size > serving.replicas => {
            if !others.iter().all(|other| seen.has_stopped(other)) {
                return stop_others();
            }
            // The cache of pods can be behind that of revisions.
            resize([target]).resting_on([Read::AppPods])
        }
        StrategyKind::Recreate | StrategyKind::Custom => resize([target]).and(stop_others()),
    }
}

fn resize<'a>(targets: impl IntoIterator<Item = Target<'a>>) -> Plan {
    let scale = |Target { revision, size }: Target| {
        let (noun, name) = (revision.workload_kind.revision_noun(), &revision.id.name);
        let message = format!(
            "Scaled {noun} {name:?} from {} to {size}",
            revision.replicas
        );
        let event = EventReason::RevisionScaled.event(revision, &message);
        Plan::effect(
            Action::edit(revision, vec![Change::Replicas(size)]),
            vec![event],
        )
    };
    let unset = targets.into_iter().filter(|target| !target.is_set());
    unset.map(scale).collect()
}
