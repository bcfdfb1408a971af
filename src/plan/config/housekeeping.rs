//! The writes that come before anything else: defaults in the config, and the adoption of revisions.
//!
//! An admission policy may refuse any of them. The status then says so, each pass tries again, and
//! whatever does not depend on the write goes on.

use super::{NextRevision, Reconcile, default_selector};
use crate::api::Reason;
use crate::plan::{Action, Amendment, Change, Plan, Read, Revision};

impl Reconcile<'_> {
    /// `None` once nothing stands in the way of the config's other work.
    pub(super) fn keep_house(&self) -> Option<Plan> {
        self.amend_config().or_else(|| self.adopt_orphans())
    }

    fn amend_config(&self) -> Option<Plan> {
        if self.seen.refusal_to_write(&self.config.id).is_some() {
            return None;
        }
        let selector = default_selector(self.config, self.spec).map(Amendment::Selector);
        let amendments = Vec::from_iter(selector.into_iter().chain(self.forget_undone_images()));
        (!amendments.is_empty()).then(|| {
            Plan::act(Action::Amend {
                config: self.config.clone(),
                amendments,
            })
        })
    }

    /// Once a trigger that an undo turned off is on again, the undo has no more bearing on it. If
    /// the user turns it off later, that is by design, and a move of its tag blocks nothing.
    fn forget_undone_images(&self) -> Option<Amendment> {
        let stored = self.config.undone_images();
        let mut kept = stored.clone();
        kept.retain(|container, _| {
            self.spec
                .trigger_of(container)
                .is_some_and(|trigger| !trigger.automatic)
        });
        (kept != stored).then_some(Amendment::UndoneImages(kept))
    }

    fn orphans(&self) -> impl Iterator<Item = &Revision> {
        let revisions = self.seen.revisions.iter().map(AsRef::as_ref);
        revisions.filter(|it: &&Revision| it.controller.is_none() && !it.deleting)
    }

    fn adopt_orphans(&self) -> Option<Plan> {
        let adoptions: Plan = self
            .orphans()
            .filter(|orphan| self.seen.refusal_to_write(&orphan.id).is_none())
            .map(|orphan| {
                orphan.change(Change::Adopt {
                    config: self.config.id.clone(),
                    other_owners: orphan.other_owners.clone(),
                })
            })
            .collect();
        if !adoptions.only_waits() {
            // The cache may not show yet that the config is being deleted with `--cascade=orphan`,
            // in which case it must not take its revisions back.
            return Some(self.seen.confirm(Read::Config, adoptions));
        }
        // Without this revision in its history, the config would scale or replace the wrong ones.
        let serving = self.history.serving().map_or(0, |serving| serving.number);
        let mut needed = self
            .orphans()
            .filter(|it| it.number > serving || it.replicas > 0);
        let message = needed.find_map(|orphan| self.why_not_adopted(orphan))?;
        // Any other reason would end the wait for the rest of a backup.
        let reason = if self.is_awaiting_restore() {
            Reason::AwaitingRestore
        } else {
            Reason::ReplicationControllerCreateError
        };
        Some(self.update_status(Some(&NextRevision::Held {
            reason,
            message,
            plan: Plan::idle(),
        })))
    }

    fn why_not_adopted(&self, orphan: &Revision) -> Option<String> {
        let why = self.seen.refusal_to_write(&orphan.id)?;
        Some(format!("cannot adopt {}: {why}", orphan.id.name))
    }

    pub(super) fn why_not_amended(&self) -> Option<String> {
        let why = self.seen.refusal_to_write(&self.config.id)?;
        Some(match default_selector(self.config, self.spec) {
            Some(_) => format!("cannot write the default of spec.selector: {why}"),
            None => format!("cannot update the config's annotations: {why}"),
        })
    }

    /// The first of these writes that the API server has refused in this pass.
    pub(super) fn refused_housekeeping(&self) -> Option<String> {
        self.why_not_amended()
            .or_else(|| self.orphans().find_map(|it| self.why_not_adopted(it)))
    }
}
