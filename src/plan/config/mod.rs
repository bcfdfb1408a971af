//! The config controller: starts revisions, scales them between rollouts, and reports status.

mod history;
mod images;
mod next_revision;
mod status;
mod status_debounce;
mod steady_state;
#[cfg(test)]
mod tests;
mod validate;

use std::sync::Arc;

pub use history::History;
use images::Images;
use next_revision::NextRevision;
pub use status::requesting;
pub use status_debounce::StatusDebounce;
pub use validate::{InvalidSpec, check, selector};

use super::{Action, Change, Config, Observed, Plan, Read};
use crate::api::{Reason, Spec, Time};

pub fn next(seen: &Observed, now: Time) -> Plan {
    let Some(config) = seen.config.as_ref().filter(|config| !config.deleting) else {
        return Plan::idle();
    };
    let history = History::of(seen, config);
    match &config.spec {
        Ok(spec) => {
            let images = Images::of(seen, config, spec, history.latest(), now);
            Reconcile {
                seen,
                config,
                spec,
                history,
                images,
                now,
            }
            .next()
        }
        Err(why) => status::unreadable(config, why, now),
    }
}

struct Reconcile<'a> {
    seen: &'a Observed,
    config: &'a Arc<Config>,
    spec: &'a Spec,
    history: History<'a>,
    images: Images<'a>,
    now: Time,
}

impl Reconcile<'_> {
    fn next(&self) -> Plan {
        if let Some(plan) = self.default_selector().or_else(|| self.adopt()) {
            return plan;
        }
        let next_revision = self.next_revision();
        let plan = match &next_revision {
            // Status waits for the revision, so that it never describes the one before as current.
            Some(NextRevision::Create(plan)) => return plan.clone(),
            // Mirroring would resize the rollout that this cancels, or conflict with the cancel.
            Some(NextRevision::Held {
                reason: Reason::AwaitingCancellation,
                plan,
                ..
            }) => plan.clone(),
            Some(NextRevision::Held { plan, .. }) => plan.clone().and(self.mirror()),
            None => self.mirror(),
        };
        let upkeep = self
            .steady_state()
            .and(self.history.prune(self.seen, self.spec))
            .and(self.images.poll());
        plan.and(upkeep).and(self.report(next_revision.as_ref()))
    }

    /// With no selector in the spec, `oc exec dc/NAME` picks any pod in the namespace.
    fn default_selector(&self) -> Option<Plan> {
        let missing = self.spec.selector.is_empty() && self.spec.template.outline.is_ok();
        let selector = missing.then(|| selector(&self.config.id.name, self.spec))?;
        Some(Plan::act(Action::SetSelector {
            config: self.config.id.clone(),
            selector,
        }))
    }

    /// A config that is deleted with `--cascade=orphan` must not take its revisions back, hence the read.
    fn adopt(&self) -> Option<Plan> {
        let orphans = self
            .seen
            .revisions
            .iter()
            .filter(|revision| revision.controller.is_none() && !revision.deleting);
        let adoptions = orphans.map(|revision| {
            revision.change(Change::Adopt {
                config: self.config.id.clone(),
                other_owners: revision.other_owners.clone(),
            })
        });
        Some(
            self.seen
                .confirm(Read::Config, adoptions.reduce(Plan::and)?),
        )
    }

    /// The deployer reads the size and the pause from its revision, and needs no access to configs.
    fn mirror(&self) -> Plan {
        let Some(latest) = self
            .history
            .latest()
            .filter(|latest| latest.phase.is_in_progress() && !latest.cancelled)
        else {
            return Plan::idle();
        };
        if (latest.desired, latest.paused) == (Some(self.spec.replicas), self.spec.paused) {
            return Plan::idle();
        }
        Plan::act(latest.edit(vec![
            Change::Desired(Some(self.spec.replicas)),
            Change::Paused(self.spec.paused),
        ]))
    }
}
