//! Why a request failed, in words that may be shown to a tenant.
//!
//! No error quotes a reply's body, a URL's path or a library's message. Those can hold tokens, and
//! their timestamps and request ids would make each retry look like a new failure.

use std::fmt;
use std::time::Duration;

use url::{Position, Url};

use crate::text;

/// A duration is what the reply's `Retry-After` asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0} is not an allowed host")]
    NotAllowed(Server),
    #[error("{from} refers to {to}, which is not allowed")]
    ReferralNotAllowed { from: Server, to: Server },
    #[error("{0} would be reached without TLS")]
    PlainHttp(Server),
    #[error("{from} refers from HTTPS to plain HTTP at {to}, which is never followed")]
    Downgrade { from: Server, to: Server },
    #[error("{0} is at a link-local or cloud metadata address")]
    LinkLocal(Server),
    #[error("{0} is limiting the rate of requests")]
    RateLimited(Server, Option<Duration>),
    #[error("the host name of {0} cannot be resolved")]
    UnknownHost(Server),
    #[error("{0} is down or cannot be reached")]
    Unreachable(Server),
    #[error("{0} did not answer in time")]
    Timeout(Server),
    #[error("{0} is failing: it answers with a server error")]
    Failing(Server, Option<Duration>),
    #[error("{0} presents a certificate from an unknown authority")]
    UnknownAuthority(Server),
    #[error("{0} does not speak TLS")]
    NoTls(Server),
    #[error("TLS with {0} failed: {1}")]
    Tls(Server, &'static str),
    #[error("{0} answered with the unexpected HTTP status {1}")]
    Status(Server, u16),
    #[error("{0} sent a reply that cannot be used: {1}")]
    BadReply(Server, &'static str),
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
