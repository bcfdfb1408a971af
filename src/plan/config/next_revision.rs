//! Creates the revision that a config is due, or says what holds it back.

use std::sync::Arc;

use chrono::TimeDelta;

use super::stand_in::{NoSource, Source};
use super::{Reconcile, due, validate};
use crate::api::{Cause, Outline, Reason, names};
use crate::plan::tracking::NextContent;
use crate::plan::{
    Action, Creation, EventReason, Origin, Plan, Read, Revision, RolloutState, after,
};

/// A revision that the API server calls invalid is still tried again, though seldom, because the
/// admission policy that refuses it may change.
const RETRY_INVALID: TimeDelta = TimeDelta::minutes(5);

pub enum NextRevision {
    Create(Plan),
    Held {
        reason: Reason,
        message: String,
        /// What to do meanwhile.
        plan: Plan,
    },
}

fn held(reason: Reason, message: String, plan: Plan) -> NextRevision {
    NextRevision::Held {
        reason,
        message,
        plan,
    }
}

fn refused(name: &str, why: &str, plan: Plan) -> NextRevision {
    let message = format!("cannot create replication controller {name:?}: {why}");
    held(Reason::ReplicationControllerCreateError, message, plan)
}

impl Reconcile<'_> {
    /// `None` if no revision is due.
    pub(super) fn next_revision(&self) -> Option<NextRevision> {
        let latest = self.history.latest();
        let (number, cause) = due(self.config, self.spec, latest, self.wanted())?;
        let name = names::revision(&self.config.id.name, number);
        Some(
            self.hold_back(&name, cause)
                .or_else(|| self.prepare_copies())
                .unwrap_or_else(|| self.create(&name, number, cause)),
        )
    }

    fn hold_back(&self, name: &str, cause: Cause) -> Option<NextRevision> {
        if self.spec.paused {
            let message = "the config is paused, so its new revision waits".to_owned();
            return Some(held(Reason::DeploymentConfigPaused, message, Plan::idle()));
        }
        if let Some(hold) = self.hold_for_deleted_revision() {
            return Some(hold);
        }
        let outline = match validate::check(&self.config.id.name, self.spec) {
            Ok(outline) => outline,
            Err(why) => {
                let of_selector = matches!(why, validate::InvalidSpec::Selector { .. });
                let refusal = self.why_not_amended().filter(|_| of_selector);
                let why = refusal.unwrap_or_else(|| why.to_string());
                return Some(refused(name, &why, Plan::idle()));
            }
        };
        if let Some((message, plan)) = self.images.moving(self.now) {
            return Some(held(Reason::AwaitingImage, message, plan));
        }
        if let Some(message) = self.images.awaited().or_else(|| self.blank_image(outline)) {
            return Some(held(Reason::AwaitingImage, message, Plan::idle()));
        }
        if self.seen.revision(name).is_some() {
            let why = "one of that name exists, and belongs to something else";
            return Some(refused(name, why, Plan::idle()));
        }
        // This comes before anything is cancelled, so that the latest rollout can end.
        if let Some((why, until)) = self.loop_hold().filter(|_| cause != Cause::Manual) {
            return Some(refused(name, &why, Plan::wake(until)));
        }
        if let Some(hold) = self.hold_for_policy(cause) {
            return Some(hold);
        }
        if let Some(hold) = self
            .hold_for_more_changes(cause)
            .or_else(|| self.hold_for_last_drain())
        {
            return Some(hold);
        }
        for revision in self.history.iter() {
            if let Some(plan) = self.stop(revision) {
                let message = format!(
                    "waiting for the rollout of {:?} to stop before starting {name:?}",
                    revision.id.name
                );
                return Some(held(Reason::AwaitingCancellation, message, plan));
            }
        }
        self.hold_for_drain()
    }

    fn blank_image(&self, outline: &Outline) -> Option<String> {
        let triggered = self.images.chosen();
        let blank = outline.all_containers().find(|container| {
            container.image.trim().is_empty() && !triggered.contains_key(&container.name)
        })?;
        Some(format!("the container {:?} has no image", blank.name))
    }

    /// The plan that brings a rollout to a stop, or `None` if it has stopped.
    fn stop(&self, revision: &Revision) -> Option<Plan> {
        match revision.state() {
            // A stale copy of the config must not cancel the rollout of a newer spec.
            RolloutState::InProgress => Some(self.confirm_spec(revision.supersede())),
            RolloutState::Cancelling => Some(Plan::idle()),
            // The status counts revisions towards a loop, so one that fails at once must not skip it.
            RolloutState::Failed if self.config.status.latest_version < revision.number => {
                Some(Plan::idle())
            }
            RolloutState::Complete | RolloutState::Failed | RolloutState::Cancelled => {
                self.seen.still_acting(revision, self.now)
            }
        }
    }

    fn create(&self, name: &str, number: u64, cause: Cause) -> NextRevision {
        let origin = self.origin(number, cause);
        let Source { config, images } = match self.source() {
            Ok(source) => source,
            Err(NoSource::Read(plan)) => return NextRevision::Create(plan),
            Err(NoSource::Unusable(why)) => return refused(name, &why, Plan::idle()),
        };
        let content = Arc::new(NextContent {
            held_back: self.next_held_back(origin),
            ..self.tracking.next.clone()
        });
        let creation = Creation::Revision {
            config,
            number,
            origin,
            images,
            content: content.clone(),
            default_executor: self.seen.default_executor,
        };
        if let Some(refusal) = self.seen.refusal_of(&creation) {
            let retry_at = if refusal.invalid {
                after(refusal.at, RETRY_INVALID)
            } else {
                refusal.retry_at
            };
            if self.now < retry_at {
                return refused(name, &refusal.message, Plan::wake(retry_at));
            }
        }
        let cause = content.describe(origin);
        let mut message =
            format!("Created new replication controller {name:?} for version {number} ({cause})");
        if origin.skips_hooks {
            message += ", without its hooks";
        }
        let event = self.config.event(EventReason::DeploymentCreated, &message);
        let create = Plan::effect(Action::Create(creation), vec![event]);
        // A stale list could miss a revision that has just been restored from a backup.
        let mut create = self.seen.confirm(Read::Revisions, create);
        if !self.routing.is_asked_for() {
            create = self.routing.confirm(create);
        }
        NextRevision::Create(self.confirm_spec(create))
    }

    fn origin(&self, number: u64, cause: Cause) -> Origin {
        let latest = self.history.latest();
        let undo = latest.and_then(|latest| self.config.undo_of(latest));
        // If another template has been applied since the undo, or its content is lost, this revision
        // is not the undo. The user's choice to skip hooks was not about it either.
        let template = self.next_template();
        let undo = undo.filter(|undo| {
            let target = self.history.numbered(undo.to);
            target.is_none_or(|target| {
                target.template == template
                    && self
                        .tracking
                        .next
                        .tracked
                        .has_config_maps_of(target.tracked())
            })
        });
        Origin {
            cause,
            undo_to: undo.as_ref().map(|undo| undo.to),
            skips_hooks: match undo {
                Some(undo) => undo.skip_hooks,
                None => self.config.status.skip_hooks_of == Some(number),
            },
        }
    }

    /// Reads the config, its streams and its tracked objects before `then`. A stale copy of any of
    /// them would roll an older template, image or content out again.
    pub(super) fn confirm_spec(&self, then: Plan) -> Plan {
        let mut plan = self.tracking.confirm(then);
        for stream in self.config.sources() {
            if self.seen.source(&stream).is_some() {
                plan = self.seen.confirm(Read::Stream(stream), plan);
            }
        }
        self.seen.confirm(Read::Config, plan)
    }
}
