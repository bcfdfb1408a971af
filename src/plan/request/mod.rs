//! Decides what a user's request comes to: one write, nothing to do, or a reason to reject it.
//!
//! The command line and the API for `oc` both decide here, so they follow the same rules.

mod images;
mod promote;
#[cfg(test)]
mod tests;
mod undo;

use std::sync::Arc;

pub use promote::Approval;

use super::config::{self, History, Refused, Wanted};
use super::{Action, Amendment, Cancellation, Change, Config, Observed, Revision, RolloutState};
use crate::api::{Attempt, Phase, Spec, Time, names};

/// Whether the rollout that a request starts runs its hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hooks {
    Run,
    Skip,
}

impl Hooks {
    /// The end of a message about the rollout.
    fn ending(self) -> &'static str {
        match self {
            Hooks::Run => "",
            Hooks::Skip => ", without its hooks",
        }
    }
}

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
    #[error("revision {0} cannot be retried, as a later one has restarted the pods in its place")]
    HeldBack(u64),
    #[error("the config has no revision yet")]
    NoRevision,
    #[error("there is no revision {0}")]
    NoSuchRevision(u64),
    #[error("there is no earlier Complete revision to go back to")]
    NothingToUndo,
    #[error("there is nothing to promote: {0}")]
    NothingToPromote(String),
    #[error("there is no image to roll out: {0}")]
    NoImage(String),
    #[error("{0}")]
    Invalid(String),
}

/// The config that a request is about.
pub struct Request<'a> {
    pub seen: &'a Observed,
    pub config: &'a Arc<Config>,
    pub spec: &'a Spec,
    pub history: History<'a>,
}

impl<'a> Request<'a> {
    pub fn of(seen: &'a Observed, config: &'a Arc<Config>) -> Result<Request<'a>, Rejected> {
        match &config.spec {
            Ok(spec) => Ok(Request {
                seen,
                config,
                spec,
                history: History::of(seen, config),
            }),
            Err(why) => Err(Rejected::Invalid(format!("the spec cannot be read: {why}"))),
        }
    }

    pub fn wanted(&self) -> Wanted {
        let wanted = Wanted::from_status(self.config, self.spec, self.history.latest());
        Wanted {
            is_refused: Refused::of(self.config, &self.history, wanted.template).is_some(),
            ..wanted
        }
    }

    /// The failed or cancelled revision that the spec still asks for, if a later one has rolled out
    /// in its place.
    pub fn held_back(&self) -> Option<&'a Revision> {
        self.history
            .latest()
            .filter(|it| it.phase == Phase::Complete)?;
        let refused = Refused::of(self.config, &self.history, self.wanted().template)?;
        (!refused.is_undone).then(|| refused.revision())
    }

    /// Whether the config should have a newer revision than it has.
    pub fn is_revision_due(&self) -> bool {
        config::due(self.config, self.spec, self.history.latest(), self.wanted()).is_some()
    }

    /// Whether the revision `number` exists, or a manual rollout has asked for it.
    pub fn has_reached(&self, number: u64) -> bool {
        self.requested().unwrap_or(self.history.latest_number()) >= number
    }

    /// Asks the daemon to try the policy's gates on the revision that serves.
    pub fn try_gates(&self) -> Result<Accepted, Rejected> {
        let Some(serving) = self.history.serving() else {
            let why = "no revision serves yet, so there is nothing to try the gates on";
            return Err(Rejected::Invalid(why.to_owned()));
        };
        let message = format!("Trying the gates on {}", serving.id.name);
        let action = serving.edit(vec![Change::Trial(None)]);
        Ok(accepted(action, serving.number, message))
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

    /// A request to skip hooks is refused if they might run all the same.
    fn can_honour(&self, hooks: Hooks, has_custom_deployer: bool) -> Result<(), Rejected> {
        let status = &self.config.status;
        let why = match hooks {
            Hooks::Run => return Ok(()),
            Hooks::Skip if has_custom_deployer => "a custom deployer decides by itself what to run",
            // Every release that can skip hooks also writes a state.
            Hooks::Skip if status.observed_generation > 0 && status.state.is_none() => {
                "the daemon is from a release that always runs them"
            }
            Hooks::Skip => return Ok(()),
        };
        Err(Rejected::Invalid(format!("hooks cannot be skipped: {why}")))
    }

    /// The end of a message about a new revision, if that will be held back.
    fn note_on_policy(&self) -> String {
        let fault = self.config.status.policy_fault();
        fault.map_or(String::new(), |why| {
            format!(
                ", once its policy can be used ({})",
                crate::text::quote(why)
            )
        })
    }

    /// Starts a manual rollout.
    pub fn latest(&self, hooks: Hooks, now: Time) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        self.can_honour(hooks, !self.spec.strategy.is_built_in())?;
        // Mending a tracked Secret starts such a restart, which must not keep the release out.
        if let Some(latest) = self.history.latest()
            && latest.state() == RolloutState::InProgress
            && latest.restarts_in_place_of().is_none()
        {
            return Err(Rejected::UnderWay(latest.number));
        }
        self.validate(self.spec)?;
        self.has_every_image()?;
        let number = self.next_number();
        let action = Action::SetStatus {
            config: self.config.id.clone(),
            status: Box::new(config::requesting(self.config, number, hooks, now)),
        };
        let name = names::revision(&self.config.id.name, number);
        let message = format!(
            "Rolling out {name}{}{}",
            hooks.ending(),
            self.note_on_policy()
        );
        Ok(accepted(action, number, message))
    }

    pub fn cancel(&self) -> Result<Accepted, Rejected> {
        let Some(running) = self
            .history
            .iter()
            .rfind(|revision| revision.phase.is_in_progress())
        else {
            return Ok(unchanged("No rollout is running"));
        };
        // A cancellation that makes way for another template is left as it is, since overwriting it
        // could keep that revision from being made. One that makes way for the same template, as
        // after the rotation of a Secret, would bring back what the user wants to stop.
        let would_return = running.is_superseded()
            && running.template == self.wanted().template
            && !self.config.has_undone(running);
        let action = (running.cancellation.is_none() || would_return)
            .then(|| running.edit(vec![Change::Cancel(Cancellation::ByUser)]));
        Ok(Accepted {
            action,
            revision: Some(running.number),
            message: format!("Cancelling the rollout of {}", running.id.name),
        })
    }

    /// Sets the phase back to New. The state machine then removes the failed attempt's pods, and
    /// opens the next attempt.
    pub fn retry(&self, hooks: Hooks) -> Result<Accepted, Rejected> {
        self.unless_paused()?;
        let latest = self.history.latest().ok_or(Rejected::NoRevision)?;
        if let Some(refused) = self.held_back() {
            return Err(Rejected::HeldBack(refused.number));
        }
        if latest.phase != Phase::Failed {
            return Err(Rejected::NotFailed(latest.number, latest.phase));
        }
        self.can_honour(hooks, latest.has_custom_deployer)?;
        let changes = vec![
            Change::Phase(Phase::New),
            Change::SkipHooks(hooks == Hooks::Skip),
            Change::Uncancel,
            Change::Reason(latest.cause().to_owned()),
            Change::Attempt(Attempt {
                closed: true,
                ..latest.attempt.clone()
            }),
        ];
        let mut message = format!(
            "Retrying the rollout of {}{}",
            latest.id.name,
            hooks.ending()
        );
        if latest.has_other_strategy_than(self.spec) {
            message +=
                ", with the strategy that it was made with, and not the config's present one";
        }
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
