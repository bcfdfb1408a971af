//! What a user's request comes to: a write, nothing to do, or a reason why not.

use std::sync::Arc;

use super::config::{self, History};
use super::{Action, Amendment, CANCELLED_BY_USER, Change, Config, Observed, Revision};
use crate::api::{Attempt, Fingerprint, Phase, Spec, Time, names};

#[derive(Debug, PartialEq)]
pub struct Accepted {
    /// `None` if things already are as asked.
    pub action: Option<Action>,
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

pub struct Request<'a> {
    pub config: &'a Arc<Config>,
    pub spec: &'a Spec,
    pub history: History<'a>,
}

impl<'a> Request<'a> {
    pub fn of(seen: &'a Observed, config: &'a Arc<Config>) -> Result<Request<'a>, Rejected> {
        let spec = config
            .spec
            .as_ref()
            .map_err(|why| Rejected::Invalid(format!("the spec cannot be read: {why}")))?;
        Ok(Request {
            config,
            spec,
            history: History::of(seen, config),
        })
    }

    fn newest(&self) -> u64 {
        self.history.latest().map_or(0, |latest| latest.number)
    }

    /// The template that the spec asks for, with the images that its triggers have resolved.
    pub fn wanted(&self) -> Fingerprint {
        let images = self
            .config
            .status
            .images
            .iter()
            .filter_map(|entry| Some((entry.container.clone(), entry.image.clone()?)));
        self.spec
            .template
            .with_images(&images.collect())
            .fingerprint
    }

    fn unless_paused(&self) -> Result<(), Rejected> {
        if self.spec.paused {
            Err(Rejected::Paused)
        } else {
            Ok(())
        }
    }

    pub fn latest(&self, now: Time) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        if let Some(running) = self
            .history
            .latest()
            .filter(|latest| latest.phase.is_in_progress() && !latest.cancelled)
        {
            return Err(Rejected::UnderWay(running.number));
        }
        config::check(&self.config.id.name, self.spec)
            .map_err(|why| Rejected::Invalid(why.to_string()))?;
        // A request that is still waiting for its revision is not made a second time.
        let number = self.config.status.latest_version.max(self.newest() + 1);
        let status = Box::new(config::requesting(self.config, number, now));
        let action = Action::SetStatus {
            config: self.config.id.clone(),
            status,
        };
        Ok(accepted(
            action,
            number,
            format!(
                "Rolling out {}",
                names::revision(&self.config.id.name, number)
            ),
        ))
    }

    /// As [`Request::latest`], for a user who wants no image to change.
    pub fn again(&self, now: Time) -> Result<Accepted, Rejected> {
        let running = |container: &str| {
            Some(
                &self
                    .history
                    .latest()?
                    .images
                    .iter()
                    .find(|image| image.container == container)?
                    .image,
            )
        };
        let mut images = self.config.status.images.iter();
        match images.find(|it| {
            it.tag_image
                .as_ref()
                .zip(running(&it.container))
                .is_some_and(|(new, old)| new != old)
        }) {
            Some(moved) => Err(Rejected::Invalid(format!(
                "the tag {} has moved, and a manual rollout would take its new image",
                moved.tag
            ))),
            None => self.latest(now),
        }
    }

    /// Whether the revision `number` exists, or has been asked for.
    pub fn has_reached(&self, number: u64) -> bool {
        self.config.status.latest_version.max(self.newest()) >= number
    }

    pub fn cancel(&self) -> Result<Accepted, Rejected> {
        let Some(running) = self
            .history
            .iter()
            .rfind(|revision| revision.phase.is_in_progress())
        else {
            return Ok(unchanged("No rollout is running"));
        };
        let changes = vec![Change::Cancel, Change::Reason(CANCELLED_BY_USER.to_owned())];
        // The mark of one that a newer revision replaces is what says that this revision is owed.
        let action = (!running.cancelled).then(|| running.edit(changes));
        Ok(Accepted {
            action,
            revision: Some(running.number),
            message: format!("Cancelling the rollout of {}", running.id.name),
        })
    }

    /// The state machine clears the last attempt's pods away, and opens the next.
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
        Ok(accepted(
            latest.edit(changes),
            latest.number,
            format!("Retrying the rollout of {}", latest.id.name),
        ))
    }

    pub fn pause(&self) -> Result<Accepted, Rejected> {
        Ok(if self.spec.paused {
            unchanged("Already paused")
        } else {
            self.amend(Amendment::Paused(true), "Paused")
        })
    }

    pub fn resume(&self) -> Result<Accepted, Rejected> {
        Ok(if self.spec.paused {
            self.amend(Amendment::Paused(false), "Resumed")
        } else {
            unchanged("Not paused")
        })
    }

    fn amend(&self, amendment: Amendment, message: &str) -> Accepted {
        let action = Action::Amend {
            config: self.config.clone(),
            amendments: vec![amendment],
        };
        Accepted {
            action: Some(action),
            ..unchanged(message)
        }
    }

    /// The revision that an undo goes back to: `number`, or the last Complete one before the latest.
    pub fn undo_target(&self, number: Option<u64>) -> Result<&'a Revision, Rejected> {
        let is_earlier_success = |revision: &&Revision| {
            revision.phase == Phase::Complete && revision.number < self.newest()
        };
        match number {
            Some(number) => self
                .history
                .numbered(number)
                .ok_or(Rejected::NoSuchRevision(number)),
            None => self
                .history
                .iter()
                .rfind(is_earlier_success)
                .ok_or(Rejected::NothingToUndo),
        }
    }

    /// `frozen` is the spec of `target`. It takes one write, so it makes exactly one revision.
    pub fn undo(&self, target: &Revision, frozen: &Spec) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        let is_in_place = [latest.template, self.wanted()] == [frozen.template.fingerprint; 2];
        if is_in_place && latest.phase != Phase::Failed {
            return Ok(unchanged(&format!(
                "{} already has the template of revision {}",
                latest.id.name, target.number
            )));
        }
        self.restore(target, frozen)
    }

    /// An undo that makes its revision even if the template is in place, as OpenShift's does.
    pub fn restore(&self, target: &Revision, frozen: &Spec) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        let name = &self.config.id.name;
        let mut amendments = vec![
            Amendment::Template(frozen.template.clone()),
            Amendment::Undone(latest.id.uid.clone()),
        ];
        let restored = Spec {
            template: frozen.template.clone(),
            ..self.spec.clone()
        };
        if config::check(name, &restored).is_err() {
            let selector = config::selector(name, frozen);
            config::check(
                name,
                &Spec {
                    selector: selector.clone(),
                    ..restored
                },
            )
            .map_err(|why| Rejected::Invalid(why.to_string()))?;
            amendments.push(Amendment::Selector(selector));
        }
        let number = self.config.status.latest_version.max(latest.number + 1);
        let mut message = format!(
            "Rolling back to revision {} as {}",
            target.number,
            names::revision(name, number)
        );
        // The tag still points to the image that is being undone, and would bring it straight back.
        let mut triggers = self.spec.triggers.clone();
        for params in triggers
            .iter_mut()
            .filter_map(|it| it.image_change_params.as_mut())
        {
            let image = params
                .container_names
                .iter()
                .find_map(|name| frozen.template.outline.as_ref().ok()?.image_of(name));
            (params.automatic, params.last_triggered_image) =
                (false, image.unwrap_or_default().to_owned());
        }
        if self.spec.image_triggers().any(|trigger| trigger.automatic) {
            message += ", with its automatic image triggers turned off";
        }
        if triggers != self.spec.triggers {
            amendments.push(Amendment::Triggers(triggers));
        }
        Ok(accepted(
            Action::Amend {
                config: self.config.clone(),
                amendments,
            },
            number,
            message,
        ))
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
