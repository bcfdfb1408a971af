//! Keeps a refused template out after someone has deleted its revision.
//!
//! A failed ReplicationController with no pods looks like litter. Without it, the spec would seem
//! to ask for a new template. So the status has a hash of the refused one.

use super::reconcile::Reconcile;
use crate::api::RefusedTemplate;
use crate::core::standing::{Hold, HoldKind};

/// For the status that is about to be written.
pub fn refused_template(reconcile: &Reconcile) -> Option<RefusedTemplate> {
    let Some(refused) = reconcile
        .refused()
        .filter(|it| it.other_template().is_some())
    else {
        return refusal_without_revision(reconcile).cloned();
    };
    Some(RefusedTemplate {
        revision: refused.revision().number,
        latest_version: reconcile.history.latest_number(),
        hash: refused.revision().template.to_string(),
    })
}

pub fn hold(reconcile: &Reconcile) -> Option<Hold> {
    let number = refusal_without_revision(reconcile)?.revision;
    let message = format!(
        "revision {number} had this template, and failed, was cancelled or was undone, so it is \
         held back until the template changes or a manual rollout asks for it"
    );
    Some(Hold::new(HoldKind::Refused, message))
}

fn refusal_without_revision<'a>(reconcile: &Reconcile<'a>) -> Option<&'a RefusedTemplate> {
    let status = &reconcile.config.status;
    let stored = status.refused_template.as_deref()?;
    let is_gone = |number| reconcile.history.numbered(number).is_none();
    // Raising `latestVersion` asks for a manual rollout.
    let still_applies = (is_gone(stored.revision) || is_gone(stored.latest_version))
        && stored.latest_version == status.latest_version
        && reconcile.refused().is_none()
        && stored.hash == reconcile.images.wanted().template.to_string();
    still_applies.then_some(stored)
}
