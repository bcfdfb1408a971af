//! What holds after every write, whatever the faults.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::super::history::*;
use super::Violation;

/// Reports the first step for which `complaint` returns a message.
fn never(
    history: &History,
    mut complaint: impl FnMut(&Step) -> Option<String>,
) -> Result<(), Violation> {
    let found = history.steps().find_map(|step| {
        Some(Violation {
            words: complaint(&step)?,
            version: step.event.version,
        })
    });
    found.map_or(Ok(()), Err)
}

pub fn phases_move_forward(history: &History) -> Result<(), Violation> {
    never(history, |step| {
        let (old, new) = step.revised()?;
        let is_allowed = match (old.phase, new.phase) {
            (Phase::Failed, Phase::New) => history.retries.contains(&step.event.version),
            (Phase::Complete, to) => to == Phase::Complete,
            (from, to) => from <= to,
        };
        (!is_allowed).then(|| {
            format!(
                "revision {} went from {:?} to {:?}",
                new.number, old.phase, new.phase
            )
        })
    })
}

/// No timeout fires early, nor once the rollout's deployer has succeeded, even if its pod is gone
/// since.
pub fn timeouts_are_earned(history: &History) -> Result<(), Violation> {
    let mut succeeded = BTreeSet::new();
    never(history, |step| {
        if let Subject::Pod(
            pod @ Pod {
                role: Role::Deployer,
                phase: PodPhase::Succeeded,
                ..
            },
        ) = &step.event.subject
        {
            succeeded.insert((pod.revision, pod.attempt_id));
        }
        let (old, new) = step
            .revised()
            .filter(|(old, new)| old.is_in_progress() && new.phase == Phase::Failed)?;
        let counted_from = match new.attempt.outcome? {
            Outcome::DeployerNotCreated | Outcome::DeployerNotStarted => {
                let wanted = old
                    .attempt
                    .replacement
                    .map(|it| it.wanted_at)
                    .or(old.attempt.started_at);
                // These times are cut to the second, so the real one may be that much later.
                wanted.unwrap_or(old.created) + TimeDelta::seconds(1)
            }
            Outcome::NoProgress => old.progress.at.unwrap_or(step.event.seen_at),
            _ => return None,
        };
        let early =
            counted_from + TimeDelta::seconds(old.frozen.timeout_seconds) - step.event.seen_at;
        if succeeded.contains(&(old.number, old.attempt_id())) {
            return Some(format!(
                "revision {} timed out after its deployer had succeeded",
                old.number
            ));
        }
        (early > TimeDelta::zero())
            .then(|| format!("revision {} timed out {early} early", old.number))
    })
}

/// At most one deployer acts at a time. A deployer pod counts from its creation until it has
/// stopped. The daemon counts as one while it runs a podless rollout.
pub fn one_deployer_acts(history: &History) -> Result<(), Violation> {
    never(history, |Step { after, .. }| {
        let pods = after
            .live_pods()
            .filter(|pod| pod.role == Role::Deployer)
            .map(|pod| pod.revision);
        let is_podless = |it: &&Revision| {
            it.frozen.executor == Executor::Controller && it.phase == Phase::Running
        };
        let acting: Vec<_> = pods
            .chain(
                after
                    .revisions
                    .values()
                    .filter(is_podless)
                    .map(|it| it.number),
            )
            .collect();
        (acting.len() > 1).then(|| format!("the deployers of revisions {acting:?} acted at once"))
    })
}

/// Within an attempt, a hook gets one pod. Under Retry it may get more, until it has an outcome.
/// Its start must be recorded on the revision before its pod is created, and its outcome before the
/// rollout completes.
pub fn hooks_run_once(history: &History) -> Result<(), Violation> {
    let (mut started, mut ran, mut ended) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
    never(history, |step| {
        if let Subject::Revision(revision) = &step.event.subject {
            for (stage, policy) in &revision.frozen.hooks {
                let run = (revision.number, revision.attempt.retries, *stage);
                if revision.progress.hooks.contains_key(stage) {
                    started.insert(run, *policy);
                }
                if revision.has_outcome_of(*stage) {
                    ended.insert(run);
                } else if ended.contains(&run) || revision.phase == Phase::Complete {
                    return Some(format!(
                        "revision {} went on with no outcome of its {stage:?} hook",
                        revision.number
                    ));
                }
            }
        }
        let Pod {
            role: Role::Hook(stage),
            revision,
            attempt_id,
            ..
        } = step.new_pod()?
        else {
            return None;
        };
        let run = (*revision, attempt_id.retries, *stage);
        let is_first = ran.insert(run);
        let how = match started.get(&run) {
            None => "before its start was recorded",
            Some(_) if ended.contains(&run) => "after its outcome was recorded",
            Some(Policy::Abort | Policy::Ignore) if !is_first => "twice",
            Some(_) => return None,
        };
        Some(format!(
            "the {stage:?} hook of revision {revision} ran {how}"
        ))
    })
}

/// No resize exceeds `maxSurge`, or removes an available pod in breach of `maxUnavailable`. A
/// deployer sees a change of `replicas` late, so it may use the bounds of any size that the config
/// has had since the latest revision was created.
pub fn rolling_keeps_its_bounds(history: &History) -> Result<(), Violation> {
    let Strategy::Rolling { surge, unavailable } = history.strategy else {
        return Ok(());
    };
    let bounds = |size: &u32| match ((size * surge).div_ceil(100), size * unavailable / 100) {
        (0, 0) => (size.saturating_sub(1), *size),
        (surge, unavailable) => (size - unavailable, size + surge),
    };
    let pods = |state: &State| {
        state
            .revisions
            .values()
            .map(|it| it.replicas.max(state.pods_of(it).0))
            .sum::<u32>()
    };
    let available = |state: &State| {
        state
            .revisions
            .values()
            .map(|it| it.replicas.min(state.pods_of(it).1))
            .sum::<u32>()
    };
    let mut sizes = BTreeMap::new();
    never(history, |step @ Step { before, after, .. }| {
        sizes.insert(after.config.generation, after.config.replicas);
        let (old, new) = step.revised()?;
        let recent = sizes
            .range(after.latest()?.frozen.generation..)
            .map(|(_, size)| bounds(size));
        let (floor, ceiling) = (
            recent.clone().map(|it| it.0).min()?,
            recent.map(|it| it.1).max()?,
        );
        if new.replicas > old.replicas && pods(after) > ceiling.max(pods(before)) {
            return Some(format!(
                "revision {} grew to {} pods in all, over {ceiling}",
                new.number,
                pods(after)
            ));
        }
        // With no Complete revision to go back to, a failure is meant to leave nothing running.
        let has_no_fallback = after
            .revisions
            .values()
            .all(|it| matches!(it.phase, Phase::New | Phase::Failed));
        // A deployer may remove an unready pod, and that pod may turn ready at the same moment. So
        // whether the write removed an available pod is judged by the revision's status, which is
        // what the deployer saw. What is left is counted from the pods themselves.
        let took_available = new.replicas < old.replicas.min(old.available);
        let is_under_floor = available(after) < floor.min(available(before));
        let may_stop_all = new.phase == Phase::Failed && has_no_fallback;
        (took_available && is_under_floor && !may_stop_all).then(|| {
            format!(
                "revision {} left {} pods available, under {floor}",
                new.number,
                available(after)
            )
        })
    })
}

pub fn recreate_never_overlaps(history: &History) -> Result<(), Violation> {
    let Strategy::Recreate = history.strategy else {
        return Ok(());
    };
    never(history, |Step { after, .. }| {
        let running: BTreeSet<_> = after
            .live_pods()
            .filter(|it| it.role == Role::App)
            .map(|it| it.revision)
            .collect();
        (running.len() > 1).then(|| format!("pods of revisions {running:?} ran at once"))
    })
}
