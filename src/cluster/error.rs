//! Why a request to the API server failed.

use kube::core::Status;

use crate::driver::{Failure, FailureKind};
use crate::wire::Invalid;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message)]
    Refused(Box<Status>),
    #[error("cannot reach the API server: {0:#}")]
    Transport(anyhow::Error),
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("this replica does not hold the lease")]
    NotLeader,
    /// The request could not be built, so nothing was sent.
    #[error("{0}")]
    Invalid(String),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Error::Refused(status),
            other => Error::Transport(anyhow::anyhow!(
                "{}",
                anyhow::Error::new(other).root_cause()
            )),
        }
    }
}

impl From<Invalid> for Error {
    fn from(Invalid(why): Invalid) -> Self {
        Error::Invalid(why)
    }
}

impl Error {
    pub fn is_missing_namespace(&self) -> bool {
        let Error::Refused(status) = self else {
            return false;
        };
        status.code == 404
            && status
                .details
                .as_ref()
                .is_some_and(|details| details.kind == "namespaces")
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Error::Refused(status) => Some(status.code),
            _ => None,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let kind = match &error {
            Error::Refused(status) if status.is_already_exists() => FailureKind::AlreadyExists,
            Error::Refused(status) => match status.code {
                409 => FailureKind::Conflict,
                404 => FailureKind::NotFound,
                400 | 413 | 422 => FailureKind::Invalid,
                _ => FailureKind::Other,
            },
            Error::Invalid(_) => FailureKind::Invalid,
            Error::Transport(_) | Error::Timeout | Error::NotLeader => FailureKind::Other,
        };
        // The API server quotes the whole patched object before it names an unknown field.
        let message = error.to_string();
        let message = match message.rsplit_once("strict decoding error: ") {
            Some((_, unknown_fields)) => unknown_fields.to_owned(),
            None => message,
        };
        Failure { kind, message }
    }
}
