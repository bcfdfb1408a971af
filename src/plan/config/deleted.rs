//! Keeps a refused template out after someone has deleted its revision.
//!
//! A failed ReplicationController with no pods looks like litter. Without it, the spec would seem to
//! ask for a new template. So the status has a hash of the refused one.

use super::{NextRevision, Reconcile};
use crate::api::{Reason, RefusedTemplate};
use crate::plan::Plan;

impl Reconcile<'_> {
    /// For the status that is about to be written.
    pub(super) fn refused_template(&self) -> Option<RefusedTemplate> {
        let Some(refused) = self.refused().filter(|it| it.other_template().is_some()) else {
            return self.refusal_without_revision().cloned();
        };
        Some(RefusedTemplate {
            revision: refused.revision().number,
            latest_version: self.history.latest_number(),
            hash: refused.revision().template.to_string(),
        })
    }

    pub(super) fn hold_for_deleted_revision(&self) -> Option<NextRevision> {
        let number = self.refusal_without_revision()?.revision;
        Some(NextRevision::Held {
            reason: Reason::AwaitingManualRollout,
            message: format!(
                "revision {number} had this template, and failed, was cancelled or was undone, so \
                 it is held back until the template changes or a manual rollout asks for it"
            ),
            plan: Plan::idle(),
        })
    }

    fn refusal_without_revision(&self) -> Option<&RefusedTemplate> {
        let status = &self.config.status;
        let stored = status.refused_template.as_deref()?;
        let is_gone = |number| self.history.numbered(number).is_none();
        // Raising `latestVersion` asks for a manual rollout.
        let still_applies = (is_gone(stored.revision) || is_gone(stored.latest_version))
            && stored.latest_version == status.latest_version
            && self.refused().is_none()
            && stored.hash == self.images.wanted().template.to_string();
        still_applies.then_some(stored)
    }
}
