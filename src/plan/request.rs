//! Decides what a user's request comes to: one write, nothing to do, or a reason to reject it.
//!
//! The command line and the API for `oc` both decide here, so they follow the same rules.

use std::sync::Arc;

use super::config::{self, History, Wanted};
use super::{
    Action, Amendment, Cancellation, Change, Config, Observed, Revision, RolloutState, last_good,
};
use crate::api::{Attempt, Labels, Phase, Spec, Time, Trigger, names};

#[derive(Debug, PartialEq)]
pub struct Accepted {
    /// `None` if things already are as the user asks.
    pub action: Option<Action>,
    /// The revision to follow afterwards.
    pub revision: Option<u64>,
    pub message: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejected {
    #[error("the config is paused")]
    Paused,
    #[error("the rollout of revision {0} has not ended")]
    UnderWay(u64),
    #[error("only a failed rollout can be retried, and revision {0} is {1}")]
    NotFailed(u64, Phase),
    #[error("the config has no revision yet")]
    NoRevision,
    #[error("there is no revision {0}")]
    NoSuchRevision(u64),
    #[error("there is no earlier Complete revision to go back to")]
    NothingToUndo,
    #[error("{0}")]
    Invalid(String),
}

/// The config that a request is about.
pub struct Request<'a> {
    pub config: &'a Arc<Config>,
    pub spec: &'a Spec,
    pub history: History<'a>,
}

impl<'a> Request<'a> {
    pub fn of(seen: &'a Observed, config: &'a Arc<Config>) -> Result<Request<'a>, Rejected> {
        match &config.spec {
            Ok(spec) => Ok(Request {
                config,
                spec,
                history: History::of(seen, config),
            }),
            Err(why) => Err(Rejected::Invalid(format!("the spec cannot be read: {why}"))),
        }
    }

    pub fn wanted(&self) -> Wanted {
        Wanted::from_status(self.config, self.spec, self.history.latest())
    }

    /// Whether the config should have a newer revision than it has.
    pub fn is_revision_due(&self) -> bool {
        config::due(self.config, self.spec, self.history.latest(), self.wanted()).is_some()
    }

    /// Whether the revision `number` exists, or a manual rollout has asked for it.
    pub fn has_reached(&self, number: u64) -> bool {
        self.requested().unwrap_or(self.history.latest_number()) >= number
    }

    fn requested(&self) -> Option<u64> {
        config::requested(self.config, self.history.latest())
    }

    /// A manual rollout that is still waiting for its revision is joined, and not repeated.
    fn next_number(&self) -> u64 {
        self.requested().unwrap_or(self.history.latest_number() + 1)
    }

    fn unless_paused(&self) -> Result<(), Rejected> {
        if self.spec.paused {
            return Err(Rejected::Paused);
        }
        Ok(())
    }

    fn validate(&self, spec: &Spec) -> Result<(), Rejected> {
        match config::check(&self.config.id.name, spec) {
            Ok(_) => Ok(()),
            Err(why) => Err(Rejected::Invalid(why.to_string())),
        }
    }

    /// Starts a manual rollout.
    pub fn latest(&self, now: Time) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        if let Some(latest) = self.history.latest()
            && latest.state() == RolloutState::InProgress
        {
            return Err(Rejected::UnderWay(latest.number));
        }
        self.validate(self.spec)?;
        let number = self.next_number();
        let action = Action::SetStatus {
            config: self.config.id.clone(),
            status: Box::new(config::requesting(self.config, number, now)),
        };
        let name = names::revision(&self.config.id.name, number);
        Ok(accepted(action, number, format!("Rolling out {name}")))
    }

    /// As [`Request::latest`], for a user who wants no image to change.
    pub fn again(&self, now: Time) -> Result<Accepted, Rejected> {
        let latest = self.history.latest();
        for entry in &self.config.status.images {
            let running = latest.and_then(|latest| latest.trigger_image(&entry.container));
            if let (Some(tag_image), Some(running)) = (&entry.tag_image, running)
                && *tag_image != running.image
            {
                return Err(Rejected::Invalid(format!(
                    "the tag {} has moved, and a manual rollout would take its new image",
                    entry.tag
                )));
            }
        }
        self.latest(now)
    }

    pub fn cancel(&self) -> Result<Accepted, Rejected> {
        let Some(running) = self
            .history
            .iter()
            .rfind(|revision| revision.phase.is_in_progress())
        else {
            return Ok(unchanged("No rollout is running"));
        };
        // An existing cancellation is left as it is. If it says that a newer revision replaces
        // this one, overwriting it could keep that revision from being made.
        let action = match running.cancellation {
            None => Some(running.edit(vec![Change::Cancel(Cancellation::ByUser)])),
            Some(_) => None,
        };
        Ok(Accepted {
            action,
            revision: Some(running.number),
            message: format!("Cancelling the rollout of {}", running.id.name),
        })
    }

    /// Sets the phase back to New. The state machine then removes the failed attempt's pods, and
    /// opens the next attempt.
    pub fn retry(&self) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        if latest.phase != Phase::Failed {
            return Err(Rejected::NotFailed(latest.number, latest.phase));
        }
        let changes = vec![
            Change::Phase(Phase::New),
            Change::Uncancel,
            Change::Reason(latest.cause().to_owned()),
            Change::Attempt(Attempt {
                closed: true,
                ..latest.attempt.clone()
            }),
        ];
        let message = format!("Retrying the rollout of {}", latest.id.name);
        Ok(accepted(latest.edit(changes), latest.number, message))
    }

    pub fn pause(&self) -> Result<Accepted, Rejected> {
        if self.spec.paused {
            return Ok(unchanged("Already paused"));
        }
        Ok(self.set_paused(true, "Paused"))
    }

    pub fn resume(&self) -> Result<Accepted, Rejected> {
        if !self.spec.paused {
            return Ok(unchanged("Not paused"));
        }
        Ok(self.set_paused(false, "Resumed"))
    }

    fn set_paused(&self, paused: bool, message: &str) -> Accepted {
        Accepted {
            action: Some(self.amend(vec![Amendment::Paused(paused)])),
            revision: None,
            message: message.to_owned(),
        }
    }

    fn amend(&self, amendments: Vec<Amendment>) -> Action {
        Action::Amend {
            config: self.config.clone(),
            amendments,
        }
    }

    /// The revision that an undo goes back to: `number`, or the last good one before the latest.
    pub fn undo_target(&self, number: Option<u64>) -> Result<&'a Revision, Rejected> {
        if let Some(number) = number {
            return self
                .history
                .numbered(number)
                .ok_or(Rejected::NoSuchRevision(number));
        }
        let latest = self.history.latest_number();
        let earlier = self
            .history
            .iter()
            .filter(|revision| revision.number < latest);
        last_good(earlier).ok_or(Rejected::NothingToUndo)
    }

    /// `frozen` is the spec of `target`. An undo is one write, so it makes exactly one revision.
    pub fn undo(&self, target: &Revision, frozen: &Spec) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        let template = frozen.template.fingerprint;
        let is_in_place = latest.template == template && self.wanted().template == template;
        if is_in_place && latest.phase != Phase::Failed {
            return Ok(unchanged(&format!(
                "{} already has the template of revision {}",
                latest.id.name, target.number
            )));
        }
        self.restore(target, frozen)
    }

    /// An undo that makes a revision even if the template is already in place, as OpenShift's does.
    pub fn restore(&self, target: &Revision, frozen: &Spec) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        let name = &self.config.id.name;
        let mut amendments = vec![
            Amendment::Template(frozen.template.clone()),
            Amendment::Undone(latest.id.uid.clone()),
        ];
        let mut restored = Spec {
            template: frozen.template.clone(),
            ..self.spec.clone()
        };
        // Today's selector may not match the old template's labels. Then the old one returns too.
        if self.validate(&restored).is_err() {
            restored.selector = config::selector(name, frozen);
            self.validate(&restored)?;
            amendments.push(Amendment::Selector(restored.selector));
        }
        let triggers = self.triggers_after_undo(frozen);
        if triggers != self.spec.triggers {
            amendments.push(Amendment::Triggers(triggers));
        }
        let undone_images = self.images_of_undo();
        if !undone_images.is_empty() {
            amendments.push(Amendment::UndoneImages(undone_images));
        }

        let number = self.next_number();
        let revision = names::revision(name, number);
        let mut message = format!("Rolling back to revision {} as {revision}", target.number);
        if self.spec.image_triggers().any(|trigger| trigger.automatic) {
            message += ", with its automatic image triggers turned off";
        }
        Ok(accepted(self.amend(amendments), number, message))
    }

    /// The images that an undo leaves behind in the tags whose triggers it, or an earlier undo,
    /// has turned off.
    fn images_of_undo(&self) -> Labels {
        let mut images = self.config.undone_images();
        for entry in &self.config.status.images {
            let trigger = self.spec.trigger_of(&entry.container);
            if trigger.is_some_and(|trigger| trigger.automatic)
                || images.contains_key(&entry.container)
            {
                images.insert(
                    entry.container.clone(),
                    entry.tag_image.clone().unwrap_or_default(),
                );
            }
        }
        images
    }

    /// The tags whose automatic triggers an undo to `frozen` turns off, each with the image that it
    /// would have to point to for those triggers to be turned on again without a new rollout.
    pub fn tags_to_move_back(&self, frozen: &Spec) -> Vec<(String, String)> {
        let mut tags = vec![];
        for entry in &self.config.status.images {
            let is_automatic = self
                .spec
                .trigger_of(&entry.container)
                .is_some_and(|trigger| trigger.automatic);
            let outline = frozen.template.outline.as_ref().ok();
            if let Some(image) = outline.and_then(|outline| outline.image_of(&entry.container))
                && is_automatic
                && entry.tag_image.as_deref() != Some(image)
            {
                tags.push((entry.tag.clone(), image.to_owned()));
            }
        }
        tags.sort();
        tags.dedup();
        tags
    }

    /// Turns the image triggers off. Their tags still point to the images that are being undone,
    /// and would bring those straight back.
    fn triggers_after_undo(&self, frozen: &Spec) -> Vec<Trigger> {
        let outline = frozen.template.outline.as_ref().ok();
        let mut triggers = self.spec.triggers.clone();
        for trigger in &mut triggers {
            if let Some(params) = &mut trigger.image_change_params {
                let image = params
                    .container_names
                    .iter()
                    .find_map(|name| outline?.image_of(name));
                params.last_triggered_image = image.unwrap_or_default().to_owned();
                params.automatic = false;
            }
        }
        triggers
    }
}

fn accepted(action: Action, revision: u64, message: String) -> Accepted {
    Accepted {
        action: Some(action),
        revision: Some(revision),
        message,
    }
}

fn unchanged(message: &str) -> Accepted {
    Accepted {
        action: None,
        revision: None,
        message: message.to_owned(),
    }
}

#[cfg(test)]
mod tests;
