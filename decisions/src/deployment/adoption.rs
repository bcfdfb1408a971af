//! Takes on the ReplicaSets that are there when a Deployment becomes guarded, or comes back from a
//! backup. It restarts no pod, and runs no hook.

use chrono::TimeDelta;

use super::guard::Guard;
use super::{new_run, sets};
use crate::api::{Cause, DeploymentCondition, DeploymentStatus, Details, Outcome, after};
use crate::core::admission::NextRevision::{self, Create, Held, NotDue};
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{Cancellation, Read, ReplicaSet};
use crate::plan::{Action, EventReason, Plan};

const MAX_WAIT_FOR_RESTORE: TimeDelta = TimeDelta::minutes(10);
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(5);

pub fn next(guard: &Guard) -> NextRevision {
    let (seen, history) = (guard.situation.seen, &guard.situation.history);
    if let Some(plan) = adopt_restored_runs(guard) {
        return Create(plan);
    }
    // The cache has only the sets that are marked.
    let is_new = history.latest().is_none();
    if let Some(read) = Plan::reading(seen, is_new.then_some(Read::ReplicaSets)) {
        return Create(read);
    }
    if let Some(hold) =
        hold_for_restore(guard).or_else(|| hold_for_kubernetes(guard).filter(|_| is_new))
    {
        return Held(hold);
    }
    // A newer run would supersede the one that is under way.
    let Some(set) = next_to_adopt(guard).filter(|_| !guard.is_rolling_out()) else {
        return NotDue;
    };
    // The sets are marked first. Otherwise the next pass could find the run without its set, and
    // report that no pod is available.
    let labels = sets::only_label(guard);
    if !labels.only_waits() {
        return Create(labels);
    }
    match &set.template {
        Some(template) => record(guard, set, template),
        // It names a run that is gone, and its template is cached once that mark is removed.
        None => Create(sets::follow_runs(guard)),
    }
}

/// A restore brings objects back without their owners.
fn adopt_restored_runs(guard: &Guard) -> Option<Plan> {
    let runs = guard.situation.seen.revisions.iter();
    let orphans = runs.filter(|run| run.controller.is_none() && !run.deleting);
    let adoptions = orphans.map(|run| {
        Plan::act(Action::Adopt {
            object: run.id.clone(),
            workload: guard.deployment.id.clone(),
            other_owners: run.other_owners.clone(),
        })
    });
    Some(adoptions.reduce(Plan::and)?.resting_on([Read::Deployment]))
}

/// Without its run, the set of a failed release would look like that of a new one.
fn hold_for_restore(guard: &Guard) -> Option<Hold> {
    let (seen, history, now) = (
        guard.situation.seen,
        &guard.situation.history,
        guard.situation.now,
    );
    let until = after(guard.deployment.created, MAX_WAIT_FOR_RESTORE);
    let is_awaited = |set: &ReplicaSet| {
        // A run that has been pruned is older than the one that serves, and has no pods.
        let is_needed = |number| {
            history.numbered(number).is_none()
                && (number > history.latest_number() || set.replicas > 0)
        };
        // Kubernetes adopts a set that has no owner, and matches the Deployment's selector.
        !set.deleting && (set.controller.is_none() || set.marks.run.is_some_and(is_needed))
    };
    let mut sets = seen.sets.iter().filter(|set| {
        set.controller
            .iter()
            .all(|uid| *uid == guard.deployment.id.uid)
    });
    let name = &sets
        .find(|set| is_awaited(set))
        .filter(|_| now < until)?
        .id
        .name;
    let message = format!(
        "the ReplicaSet {name} seems to come from a backup, so rolloutd waits up to {} minutes for its owner and its RolloutRun",
        MAX_WAIT_FOR_RESTORE.num_minutes()
    );
    Some(Hold::new(HoldKind::Restore, message).until(until.min(after(now, LOOK_AGAIN_AFTER))))
}

/// Once the template changes again, Kubernetes is refused its next set, and so this wait ends.
fn hold_for_kubernetes(guard: &Guard) -> Option<Hold> {
    let deployment = guard.deployment;
    let current = guard
        .current_set()
        .filter(|set| set.marks.fence.is_none())?;
    let progressing = deployment
        .status
        .condition(DeploymentCondition::Progressing);
    let is_reported = progressing.is_some_and(|it| it.reason == DeploymentStatus::ROLLED_OUT)
        && deployment.status.observed_generation == deployment.generation;
    let is_alone = guard
        .sets()
        .all(|set| set.hash == current.hash || set.replicas == 0);
    let has_ended =
        is_alone && (current.counts.available >= deployment.spec.replicas || is_reported);
    let message = format!(
        "Kubernetes began to roll out {} before the Deployment was guarded, and is left to finish that",
        current.id.name
    );
    (!has_ended).then(|| Hold::new(HoldKind::Adoption, message))
}

/// The set with the most available pods goes first, as it is the one to return to.
fn next_to_adopt<'a>(guard: &Guard<'a>) -> Option<&'a ReplicaSet> {
    let with_pods = guard
        .sets()
        .filter(|set| set.replicas > 0 && guard.run_of(set).is_none());
    with_pods
        .max_by_key(|set| (set.counts.available, set.number))
        .or_else(|| {
            // It is scaled to 0, or Recreate has stopped its pods for a template that was then fenced.
            let unfenced = guard.sets().filter(|set| set.marks.fence.is_none());
            let last =
                unfenced.max_by_key(|set| (set.prints == guard.deployment.prints, set.number));
            last.filter(|_| guard.situation.history.latest().is_none())
        })
}

fn record(guard: &Guard, set: &ReplicaSet, template: &crate::api::Template) -> NextRevision {
    let history = &guard.situation.history;
    let is_alone = guard
        .sets()
        .all(|other| other.hash == set.hash || other.replicas == 0);
    let serves = is_alone || (history.serving().is_none() && set.counts.available > 0);
    let cause = Details {
        message: "adopted".to_owned(),
        ..Cause::ConfigChange.into()
    };
    let mut status = new_run::first_status(guard, set, template, cause);
    let name = new_run::name(guard);
    let message = if serves {
        new_run::end(&mut status, Outcome::Complete, guard.situation.now);
        format!(
            "Adopted the ReplicaSet {:?} as {name:?}, which serves",
            set.id.name
        )
    } else {
        new_run::end(&mut status, Outcome::Superseded, guard.situation.now);
        status.reason = Cancellation::Superseded.reason().to_owned();
        format!(
            "Adopted the ReplicaSet {:?} as {name:?}, which is to be replaced",
            set.id.name
        )
    };
    new_run::create(guard, status, template, EventReason::Guarded, &message)
}
