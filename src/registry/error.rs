//! Why an import failed, in words for the tenant.
//!
//! These go into conditions and events. None quotes a reply's body, a URL's path or a library's
//! message: those can hold tokens, and their times and request ids would make each retry a new write.

use std::fmt;

use url::{Position, Url};

use crate::text;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Leaves the name out, since people paste passwords into it.
    #[error("the image name is not valid: {0}")]
    BadName(&'static str),
    #[error(
        "{0} is not an allowed registry: rolloutd's operator can allow it with --allow-registry {0}"
    )]
    NotAllowed(Server),
    #[error(
        "{from} refers to {to}, which is not allowed: rolloutd's operator can allow it with --allow-registry {to}"
    )]
    ReferralNotAllowed { from: Server, to: Server },
    #[error(
        "{0} would be reached without TLS: rolloutd's operator can consent with --plain-http-registry {0}"
    )]
    PlainHttp(Server),
    #[error("{from} refers from HTTPS to plain HTTP at {to}, which is never followed")]
    Downgrade { from: Server, to: Server },
    #[error(
        "{0} is at a link-local or cloud metadata address: rolloutd's operator can allow those with --allow-link-local"
    )]
    LinkLocal(Server),
    #[error(
        "{0} needs a login, or does not exist, and no pull secret in this namespace matches it"
    )]
    NoPullSecret(String),
    #[error("{0} rejected the user name or password in this namespace's pull secrets")]
    WrongPassword(String),
    #[error("{0} does not exist, or this namespace's pull secrets give no access to it")]
    Denied(String),
    #[error(
        "the registry redirects to {0}, which wants a login of its own: name the image at that host instead"
    )]
    LoginElsewhere(Server),
    #[error("{repository} has no {missing}, or there is no such repository")]
    NotFound { repository: String, missing: String },
    #[error("{0} is limiting the rate of requests: a pull secret for it may raise the limit")]
    RateLimited(Server),
    #[error("the host name of {0} cannot be resolved")]
    UnknownHost(Server),
    #[error("{0} is down or cannot be reached")]
    Unreachable(Server),
    #[error("{0} did not answer in time")]
    Timeout(Server),
    #[error("{0} is failing: it answers with a server error")]
    Failing(Server),
    #[error(
        "{0} presents a certificate from an unknown authority: rolloutd's operator can add it with --registry-ca"
    )]
    UnknownAuthority(Server),
    #[error(
        "{0} does not speak TLS: rolloutd's operator can consent to plain HTTP with --plain-http-registry {0}"
    )]
    NoTls(Server),
    #[error("TLS with {0} failed: {1}")]
    Tls(Server, &'static str),
    #[error("{0} answered with the unexpected HTTP status {1}")]
    Status(Server, u16),
    #[error("{0} sent a reply that cannot be used: {1}")]
    BadReply(Server, &'static str),
}

impl Error {
    /// The reason of the condition that reports this.
    pub fn reason(&self) -> &'static str {
        match self {
            Error::BadName(_) => "InvalidImageName",
            Error::NotAllowed(_)
            | Error::ReferralNotAllowed { .. }
            | Error::PlainHttp(_)
            | Error::Downgrade { .. }
            | Error::LinkLocal(_) => "RegistryNotAllowed",
            Error::NoPullSecret(_) => "NoPullSecret",
            Error::WrongPassword(_) => "Unauthorized",
            Error::Denied(_) | Error::LoginElsewhere(_) => "AccessDenied",
            Error::NotFound { .. } => "NotFound",
            Error::RateLimited(_) => "RateLimited",
            Error::UnknownHost(_)
            | Error::Unreachable(_)
            | Error::Timeout(_)
            | Error::Failing(_) => "RegistryUnavailable",
            Error::UnknownAuthority(_) | Error::NoTls(_) | Error::Tls(..) => "TLSFailure",
            Error::Status(..) | Error::BadReply(..) => "InvalidReply",
        }
    }
}

/// A URL's host and port, which is all of it that may be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server(String);

impl From<&Url> for Server {
    fn from(url: &Url) -> Server {
        Server(text::quote(&url[Position::BeforeHost..Position::AfterPort]))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
