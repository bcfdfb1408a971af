//! The writes that come before anything else: defaults in the config, and the adoption of
//! revisions.
//!
//! An admission policy may refuse any of them. The status then says so, each pass tries again, and
//! whatever does not depend on the write goes on.

use std::sync::Arc;

use super::{reconcile::Reconcile, restore, selector};
use crate::api::Spec;
use crate::core::replicas;
use crate::core::standing::{Hold, HoldKind};
use crate::observed::{Config, Observed, Read, Revision};
use crate::plan::{Action, Amendment, Plan};

/// `None` once none of these writes is left to try.
pub fn next(reconcile: &Reconcile) -> Option<Plan> {
    let (seen, config, spec) = (reconcile.seen, reconcile.config, reconcile.spec);
    let selector = selector::default_selector(config, spec).map(Amendment::Selector);
    let amendments = selector
        .into_iter()
        .chain(forget_undone_images(config, spec));
    amend(seen, config, amendments.collect()).or_else(|| adopt_orphans(seen, config))
}

/// Puts `replicas` back after a rollout has misled an autoscaler.
pub fn restore_replicas(reconcile: &Reconcile) -> Option<Plan> {
    let amendment = Amendment::Replicas(replicas::to_restore(reconcile.situation)?);
    amend(reconcile.seen, reconcile.config, vec![amendment])
}

fn amend(seen: &Observed, config: &Arc<Config>, amendments: Vec<Amendment>) -> Option<Plan> {
    if amendments.is_empty() || seen.refusal_to_write(&config.id).is_some() {
        return None;
    }
    let config = config.clone();
    Some(Plan::act(Action::Amend { config, amendments }))
}

/// Once a trigger that an undo turned off is on again, the undo has no more bearing on it. If the
/// user turns it off later, that is by design, and a move of its tag blocks nothing.
fn forget_undone_images(config: &Config, spec: &Spec) -> Option<Amendment> {
    let stored = config.undone_images();
    let mut kept = stored.clone();
    kept.retain(|container, _| spec.trigger_of(container).is_some_and(|it| !it.automatic));
    (kept != stored).then_some(Amendment::UndoneImages(kept))
}

fn orphans(seen: &Observed) -> impl Iterator<Item = &Revision> {
    let revisions = seen.revisions.iter().map(AsRef::as_ref);
    revisions.filter(|it: &&Revision| it.controller.is_none() && !it.deleting)
}

fn adopt_orphans(seen: &Observed, config: &Config) -> Option<Plan> {
    let adopt = |orphan: &Revision| {
        Plan::act(Action::Adopt {
            object: orphan.id.clone(),
            workload: config.id.clone(),
            other_owners: orphan.other_owners.clone(),
        })
    };
    let untried = orphans(seen).filter(|it| seen.refusal_to_write(&it.id).is_none());
    // The cache may not show yet that the config is being deleted with `--cascade=orphan`, in which
    // case it must not take its revisions back.
    let adoptions = untried.map(adopt).reduce(Plan::and)?;
    Some(adoptions.resting_on([Read::Config]))
}

/// Present if a revision cannot be adopted, without which the config would scale or replace the
/// wrong ones.
pub fn hold(reconcile: &Reconcile) -> Option<Hold> {
    let serving = reconcile.history.serving().map_or(0, |it| it.number);
    let mut needed = orphans(reconcile.seen).filter(|it| it.number > serving || it.replicas > 0);
    let message = needed.find_map(|orphan| why_not_adopted(reconcile.seen, orphan))?;
    // Any other hold would end the wait for the rest of a backup.
    let kind = if restore::is_awaited(reconcile) {
        HoldKind::Restore
    } else {
        HoldKind::CreationRefused
    };
    Some(Hold::new(kind, message))
}

fn why_not_adopted(seen: &Observed, orphan: &Revision) -> Option<String> {
    let why = seen.refusal_to_write(&orphan.id)?;
    Some(format!("cannot adopt {}: {why}", orphan.id.name))
}

pub fn why_not_amended(reconcile: &Reconcile) -> Option<String> {
    let config = reconcile.config;
    let why = reconcile.seen.refusal_to_write(&config.id)?;
    Some(match selector::default_selector(config, reconcile.spec) {
        Some(_) => format!("cannot write the default of spec.selector: {why}"),
        None => format!("cannot update the config's annotations: {why}"),
    })
}

/// The first of these writes that the API server has refused in this pass.
pub fn first_refusal(reconcile: &Reconcile) -> Option<String> {
    let seen = reconcile.seen;
    why_not_amended(reconcile).or_else(|| orphans(seen).find_map(|it| why_not_adopted(seen, it)))
}
