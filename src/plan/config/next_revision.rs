//! Whether a config is due a new revision, and what holds it back.

use chrono::TimeDelta;

use super::super::{Action, Creation, EventReason, Plan, Read, Revision, after};
use super::{Reconcile, validate};
use crate::api::{Cause, Reason, TriggerKind, names};

/// An invalid revision is tried again, slowly, because an admission policy may be what changes.
const RETRY_INVALID: TimeDelta = TimeDelta::minutes(5);

pub enum NextRevision {
    Create(Plan),
    Held {
        reason: Reason,
        message: String,
        plan: Plan,
    },
}

impl Reconcile<'_> {
    pub(super) fn next_revision(&self) -> Option<NextRevision> {
        let (number, cause) = self.due()?;
        let name = names::revision(&self.config.id.name, number);
        let held = |reason, message, plan| {
            Some(NextRevision::Held {
                reason,
                message,
                plan,
            })
        };
        let refused = |why: &str, plan| {
            held(
                Reason::ReplicationControllerCreateError,
                format!("cannot create replication controller {name:?}: {why}"),
                plan,
            )
        };

        if self.spec.paused {
            return held(
                Reason::DeploymentConfigPaused,
                "the config is paused, so its new revision waits".into(),
                Plan::idle(),
            );
        }
        let outline = match validate::check(&self.config.id.name, self.spec) {
            Ok(outline) => outline,
            Err(why) => return refused(&why.to_string(), Plan::idle()),
        };
        if let Some((message, plan)) = self.images.moving(self.now) {
            return held(Reason::AwaitingImage, message, plan);
        }
        if let Some(message) = self.images.awaited() {
            return held(Reason::AwaitingImage, message, Plan::idle());
        }
        let images = self.images.chosen();
        if let Some(blank) = outline
            .all_containers()
            .find(|c| c.image.trim().is_empty() && !images.contains_key(&c.name))
        {
            return held(
                Reason::AwaitingImage,
                format!("the container {:?} has no image", blank.name),
                Plan::idle(),
            );
        }
        if self.seen.revision(&name).is_some() {
            return refused(
                "one of that name exists, and belongs to something else",
                Plan::idle(),
            );
        }
        if let Some((revision, plan)) = self
            .history
            .iter()
            .find_map(|revision| Some((revision, self.stop(revision)?)))
        {
            let message = format!(
                "waiting for the rollout of {:?} to stop before starting {name:?}",
                revision.id.name
            );
            return held(Reason::AwaitingCancellation, message, plan);
        }

        let default_executor = self.seen.default_executor;
        let creation = Creation::Revision {
            config: self.config.clone(),
            number,
            cause,
            images,
            default_executor,
        };
        if let Some(refusal) = self.seen.refusal_of(&creation) {
            let retry_at = if refusal.invalid {
                after(refusal.at, RETRY_INVALID)
            } else {
                refusal.retry_at
            };
            if self.now < retry_at {
                return refused(&refusal.message, Plan::wake(retry_at));
            }
        }
        let message =
            format!("Created new replication controller {name:?} for version {number} ({cause})");
        let create = Plan::effect(
            Action::Create(creation),
            vec![self.config.event(EventReason::DeploymentCreated, &message)],
        );
        // A stale config would roll an old template out again, and a stale list would miss a restored revision.
        Some(NextRevision::Create(
            self.confirmed(self.seen.confirm(Read::Revisions, create)),
        ))
    }

    fn confirmed(&self, then: Plan) -> Plan {
        self.seen.confirm(
            Read::Config,
            self.images.confirmed(self.seen, self.config, then),
        )
    }

    /// The number and cause of the revision that should exist and does not.
    fn due(&self) -> Option<(u64, Cause)> {
        let latest = self.history.latest();
        let newest = latest.map_or(0, |latest| latest.number);
        if self.config.status.latest_version > newest {
            return Some((self.config.status.latest_version, Cause::Manual));
        }
        let follows_changes = self.spec.has_trigger(TriggerKind::ConfigChange);
        let differs = latest.is_none_or(|latest| latest.template != self.images.fingerprint);
        let cause = match latest {
            Some(latest) if self.config.has_undone(latest) => Cause::ConfigChange,
            _ if differs && self.images.have_moved() => Cause::ImageChange,
            _ if differs && follows_changes => Cause::ConfigChange,
            None if self.images.has_automatic() => Cause::ImageChange,
            // A rollout that gave way to a change which was then undone is owed its successor all the same.
            Some(latest)
                if latest.is_superseded() && (follows_changes || self.images.has_automatic()) =>
            {
                Cause::ConfigChange
            }
            _ => return None,
        };
        Some((newest + 1, cause))
    }

    /// The plan that brings a rollout to a stop, or `None` if it has stopped.
    fn stop(&self, revision: &Revision) -> Option<Plan> {
        match (revision.phase.is_in_progress(), revision.cancelled) {
            // A stale config must not cancel the rollout of a newer one.
            (true, false) => Some(self.confirmed(revision.supersede())),
            (true, true) => Some(Plan::idle()),
            (false, _) => self.seen.still_acting(revision, self.now),
        }
    }
}
