//! What a user's request comes to.

use crate::api::Phase;
use crate::plan::Action;

/// Whether the rollout that a request starts runs its hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hooks {
    Run,
    Skip,
}

impl Hooks {
    /// A request to skip hooks is refused if they might run all the same.
    pub fn can_be_honoured(self, has_custom_deployer: bool) -> Result<(), Rejected> {
        if self == Hooks::Skip && has_custom_deployer {
            let why = "hooks cannot be skipped: a custom deployer decides by itself what to run";
            return Err(Rejected::Invalid(why.to_owned()));
        }
        Ok(())
    }

    /// The end of a message about the rollout.
    pub fn ending(self) -> &'static str {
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
    #[error("it is paused")]
    Paused,
    #[error("the rollout of revision {0} has not ended")]
    UnderWay(u64),
    #[error("only a failed rollout can be retried, and revision {0} is {1}")]
    NotFailed(u64, Phase),
    #[error("revision {0} cannot be retried, as a later one has restarted the pods in its place")]
    HeldBack(u64),
    #[error(
        "a retry would run revision {0} with the strategy that it was made with, which has changed since"
    )]
    OtherStrategy(u64),
    #[error("{0}")]
    Freeze(String),
    #[error("there is no revision yet")]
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

pub fn accepted(action: Action, revision: u64, message: String) -> Accepted {
    Accepted {
        action: Some(action),
        revision: Some(revision),
        message,
    }
}

pub fn unchanged(message: &str) -> Accepted {
    Accepted {
        action: None,
        revision: None,
        message: message.to_owned(),
    }
}
