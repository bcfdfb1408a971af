//! The adapter for DeploymentConfigs.
//!
//! It says when a config is due a revision, creates that, and writes the config's status. Moving
//! pods and requests is left to the [core](crate::core). [`request`] answers users.

mod companion;
mod controls;
mod deleted;
mod due;
mod housekeeping;
mod images;
mod next_revision;
mod reconcile;
pub mod request;
mod restore;
mod selector;
mod stand_in;
mod standing;
mod status;
mod streak;
#[cfg(test)]
mod tests;
pub mod tracking;
mod validate;
pub mod versions;

pub use companion::record;
use images::Images;
use reconcile::Reconcile;
pub use selector::{default_selector, pod_labels, selector};
pub use status::{StatusDebounce, over_limit, requesting};
pub use validate::{InvalidSpec, check};

use crate::api::Time;
use crate::core::admission::NextRevision;
use crate::core::{Situation, replicas, steady_state, traffic};
use crate::observed::Observed;
use crate::plan::Plan;

/// The config controller's decision.
pub fn next(seen: &Observed, now: Time) -> Plan {
    let Some(config) = seen.config.as_ref().filter(|config| !config.deleting) else {
        return Plan::idle();
    };
    let spec = match &config.spec {
        Ok(spec) => spec,
        Err(why) => return status::unreadable(config, why, now),
    };
    let workload = &config.workload(spec);
    let situation = &Situation::of(seen, workload, now);
    let history = &situation.history;
    let images = &Images::of(seen, config, spec, history, now);
    let tracking = &tracking::of(situation, config, || images.wanted().template);
    let reconcile = &Reconcile {
        situation,
        seen,
        config,
        spec,
        history,
        images,
        tracking,
        now,
    };

    if let Some(plan) = housekeeping::next(reconcile) {
        return plan;
    }
    if let Some(hold) = housekeeping::hold(reconcile) {
        return status::update(reconcile, Some(hold));
    }
    // Traffic is shifted before anything else, so that a cancel takes effect at once.
    let shift = || traffic::next(&situation.routing);
    if let Some(reads) = tracking.reads() {
        // A read that keeps failing holds up no rollback and no scaling, except in a restore.
        if restore::is_being_restored(reconcile) {
            return reads;
        }
        let sizes = replicas::pass_on(workload, history).and(steady_state::next(situation));
        return shift().and(reads).and(sizes);
    }
    // With only some of its revisions back, scaling or pruning would act on the wrong ones.
    if let Some(hold) = restore::hold(reconcile) {
        return status::update(reconcile, Some(hold)).and(images.poll());
    }
    shift().and(update_revisions(reconcile))
}

fn update_revisions(reconcile: &Reconcile) -> Plan {
    let (situation, config) = (reconcile.situation, reconcile.config);
    let (history, tracking) = (reconcile.history, reconcile.tracking);
    // Return early: a second edit of the same object in this plan would conflict with these.
    let first = tracking::update_record(tracking)
        .or_else(|| stand_in::update_held_back(reconcile))
        .or_else(|| housekeeping::restore_replicas(reconcile));
    if let Some(plan) = first {
        return plan;
    }
    let pass_on = || replicas::pass_on(situation.workload, history);
    let (hold, plan) = match next_revision::decide(reconcile) {
        // The status is written only after the revision exists. Written now, it would describe the
        // previous revision as the outcome of the current spec.
        NextRevision::Create(plan) => return plan,
        // A rollout that is being cancelled should not be resized, and a second edit of its
        // revision would conflict with the cancellation.
        NextRevision::Replaces(hold, cancel) => (Some(hold), cancel),
        NextRevision::Unsure(hold, reads) => (Some(hold), reads.and(pass_on())),
        NextRevision::Held(hold) => (Some(hold), pass_on()),
        NextRevision::NotDue => (None, pass_on()),
    };
    let limit = reconcile.spec.revision_history_limit;
    let undo_target = due::pending(config, history).undo_target;
    let copies = tracking::tend_copies(tracking, hold.is_some(), reconcile.now);
    plan.and(steady_state::next_before(situation, hold.as_ref()))
        .and(copies)
        .and(history.prune(reconcile.seen, limit, undo_target))
        .and(reconcile.images.poll())
        .and(status::update(reconcile, hold))
}
