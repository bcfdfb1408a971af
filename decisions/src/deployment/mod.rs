//! The adapter for Deployments.
//!
//! A Deployment's revision is a RolloutRun, which has the records and the size that the
//! [core](crate::core) asks for. [`sets`] gives that size to the run's ReplicaSet, and [`join`] shows
//! the core that set's pods as the run's own. Kubernetes' controller runs all the while, and an
//! admission policy, the *fences*, lets it do nothing but scale the set that serves.
//!
//! - The core resizes a run, and the adapter copies that size to the ReplicaSet. So a resize and a
//!   cancel meet in one object's version, as they do for a config. Each size has a ticket, which
//!   the set gets as a label once it has that size.
//! - Marks on a set are labels, because `kubectl rollout undo` copies a set's annotations to the
//!   Deployment. For that reason every set also has the annotation that names the policy, or an
//!   undo would remove the guard.
//! - Templates are compared as the API server serves them now, and never with a stored hash,
//!   because their form changes between versions of Kubernetes.
//! - A RolloutRun has no `status` subresource, so that a backup restores its records. An admission
//!   policy keeps users from writing them.
//! - The fences use no `paramKind`, which can refuse every write after an API server restarts. The
//!   daemon finds out whether they are in force by a dry run, before each release.
//! - Pods are cached only while a Deployment is changing or unwell, so one at rest costs no memory
//!   for them.

mod adoption;
mod autoscaler;
mod controls;
mod due;
mod guard;
pub mod hand_back;
mod join;
mod label;
mod late_start;
mod new_run;
mod next_run;
mod predecessor;
mod restart;
mod sets;
mod status;
#[cfg(test)]
mod tests;
pub mod tracking;

use std::sync::Arc;

pub use controls::Request;
use guard::Guard;
pub use join::{needs_pods, with_sets};
use restart::Next;

use crate::api::Time;
use crate::core::admission::NextRevision;
use crate::core::standing::Hold;
use crate::core::{Situation, refused, replicas, rollout, steady_state, traffic};
use crate::observed::{Deployment, Kind, Observed, Read, RolloutState};
use crate::plan::{Change, Plan};

/// The rollout controller's decision, for the runs of a Deployment.
pub fn roll(seen: &Observed, now: Time) -> Plan {
    // Without its ReplicaSets, a run would seem to have no pods.
    if seen.why_unavailable(Kind::ReplicaSet).is_some() {
        return Plan::idle();
    }
    join::reading_sets_too(rollout::next(&with_sets(seen), now))
}

/// The recorder's decision for a Deployment.
pub fn record(seen: &Observed, now: Time) -> Plan {
    crate::core::record::next(&with_sets(seen), now)
}

/// The Deployment controller's decision.
pub fn next(seen: &Observed, now: Time) -> Plan {
    let Some(deployment) = &seen.deployment else {
        // The cache has no Deployment that lacks both the annotation and rolloutd's conditions.
        let may_be_ours =
            !seen.sets.is_empty() || !seen.revisions.is_empty() || seen.namespace.is_some();
        return Plan::reading(seen, may_be_ours.then_some(Read::Deployment)).unwrap_or_default();
    };
    if deployment.deleting {
        return Plan::idle();
    }
    if let Some(plan) = label::next(seen, deployment, now) {
        return plan;
    }
    join::reading_sets_too(decide(&with_sets(seen), deployment, now))
}

fn decide(seen: &Observed, deployment: &Arc<Deployment>, now: Time) -> Plan {
    let mut workload = deployment.workload(seen.revisions.last().map(Arc::as_ref));
    let (size, watch_autoscaler) =
        autoscaler::size(&Situation::of(seen, &workload, now), deployment);
    workload.spec.replicas = size;
    let situation = &Situation::of(seen, &workload, now);
    let guard = &Guard::of(situation, deployment);

    if let Some(hold) = guard.lacks_means() {
        return status::update(guard, Some(hold));
    }
    if let Some(plan) = hand_back::if_unguarded(guard) {
        return plan;
    }
    match adoption::next(guard) {
        NextRevision::NotDue => {}
        NextRevision::Create(plan) => return plan,
        NextRevision::Held(hold)
        | NextRevision::Replaces(hold, _)
        | NextRevision::Unsure(hold, _) => {
            return sets::only_label(guard).and(status::update(guard, Some(hold)));
        }
    }
    // Traffic is shifted before anything else, so that a cancel takes effect at once.
    traffic::next(&situation.routing)
        .and(update_runs(guard))
        .and(watch_autoscaler)
}

fn update_runs(guard: &Guard) -> Plan {
    let (situation, asked) = (guard.situation, &guard.asked);
    let history = &situation.history;
    let update_held_back = || {
        let latest = history.latest()?;
        refused::update_record(asked.pending, latest, asked.refused.as_ref(), || {
            !asked.is_due
        })
    };
    // Return early: a second edit of the latest run in this plan would conflict with this one.
    if let Some(plan) = update_held_back() {
        return plan.resting_on([Read::Deployment]);
    }
    let pass_on =
        || pass_on_pace(guard).unwrap_or_else(|| replicas::pass_on(situation.workload, history));
    let sizes = |hold: Option<&Hold>| match sets::is_scaled_by_kubernetes(guard) {
        true => sets::follow_runs(guard),
        false => sets::follow_runs(guard).and(steady_state::next_before(situation, hold)),
    };
    // A read that keeps failing holds up no rollback and no scaling.
    if let Some(reads) = guard.tracking.objects.read_unknown(situation.seen) {
        return reads.and(pass_on()).and(sizes(None));
    }
    let late_start = late_start::next(guard).unwrap_or_default();
    if !late_start.only_waits() {
        return late_start;
    }
    let (hold_on_restart, content) = match restart::next(guard) {
        // Tools see nothing of this change but the status, and Helm looks at once. So that goes first.
        Next::Restart(hold, edit) => {
            let report = status::update(guard, Some(hold));
            return report.and(edit).and(sets::follow_runs(guard));
        }
        Next::Record(plan) => return plan.and(sets::follow_runs(guard)),
        Next::Wait(hold, wake) => (hold, wake),
    };
    let (hold, plan): (Option<Hold>, _) = match next_run::decide(guard) {
        NextRevision::Create(plan) => return plan,
        NextRevision::Replaces(hold, cancel) => (Some(hold), cancel),
        NextRevision::Unsure(hold, reads) => (Some(hold), reads.and(pass_on())),
        NextRevision::Held(hold) => (Some(hold), pass_on()),
        NextRevision::NotDue => (hold_on_restart, pass_on()),
    };
    let limit = guard.deployment.revision_history_limit;
    let sizes = sizes(hold.as_ref().filter(|_| asked.is_due));
    // The status goes before the sets, so that it tells tools to wait before any new pod is ready.
    plan.and(status::update(guard, hold))
        .and(sizes)
        .and(content)
        .and(late_start)
        .and(history.prune(situation.seen, limit, asked.pending.undo_target))
        .and(sets::replace_missing(guard))
}

/// As in Kubernetes, an edit of the bounds or of the deadline applies to the rollout that is under way.
/// That is how one is freed that a full quota holds up.
fn pass_on_pace(guard: &Guard) -> Option<Plan> {
    let latest = guard.situation.history.latest()?;
    let (own, wanted) = (&latest.spec()?.strategy, &guard.deployment.spec.strategy);
    // The strategy of a change that waits is for that change.
    let applies = latest.state() == RolloutState::InProgress
        && latest.template == guard.deployment.prints.release
        && own.kind == wanted.kind;
    (applies && own.pace() != wanted.pace())
        .then(|| Plan::change(latest, Change::Pace(wanted.pace())))
}
