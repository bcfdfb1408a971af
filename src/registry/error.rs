//! Why an import failed, in words for the tenant.
//!
//! These go into conditions and events. Where only the operator can help, they name the flag.

use std::time::Duration;

use crate::egress::{self, Server};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The message leaves the name out, because people paste passwords into image names.
    #[error("the image name is not valid: {0}")]
    BadName(&'static str),
    #[error(
        "{0} needs a login, or does not exist, and no pull secret in this namespace matches it"
    )]
    NoPullSecret(String),
    #[error("{0} rejected the user name or password in this namespace's pull secrets")]
    WrongPassword(String),
    #[error("{0} does not exist, or this namespace's pull secrets give no access to it")]
    Denied(String),
    #[error(
        "the registry redirects to {0}, which wants a login of its own: \
         name the image at that host instead"
    )]
    LoginElsewhere(Server),
    #[error("{repository} has no {missing}, or there is no such repository")]
    NotFound { repository: String, missing: String },
    #[error("{}", with_advice(.0))]
    Egress(#[from] egress::Error),
}

impl Error {
    /// The reason of the condition that reports this error.
    pub fn reason(&self) -> &'static str {
        match self {
            Error::BadName(_) => "InvalidImageName",
            Error::NoPullSecret(_) => "NoPullSecret",
            Error::WrongPassword(_) => "Unauthorized",
            Error::Denied(_) | Error::LoginElsewhere(_) => "AccessDenied",
            Error::NotFound { .. } => "NotFound",
            Error::Egress(error) => egress_reason(error),
        }
    }

    /// How long the server has asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Error::Egress(
                egress::Error::RateLimited(_, wait) | egress::Error::Failing(_, wait),
            ) => *wait,
            _ => None,
        }
    }
}

fn egress_reason(error: &egress::Error) -> &'static str {
    use egress::Error::*;
    match error {
        NotAllowed(_)
        | ReferralNotAllowed { .. }
        | PlainHttp(_)
        | Downgrade { .. }
        | LinkLocal(_) => "RegistryNotAllowed",
        RateLimited(..) => "RateLimited",
        UnknownHost(_) | Unreachable(_) | Timeout(_) | Failing(..) => "RegistryUnavailable",
        UnknownAuthority(_) | NoTls(_) | Tls(..) => "TLSFailure",
        Status(..) | BadReply(..) => "InvalidReply",
    }
}

fn with_advice(error: &egress::Error) -> String {
    use egress::Error::*;
    let operator_can = |remedy: &str| format!("{error}: rolloutd's operator can {remedy}");
    match error {
        NotAllowed(server) => format!(
            "{server} is not an allowed registry: \
             rolloutd's operator can allow it with --allow-registry {server}"
        ),
        ReferralNotAllowed { to, .. } => {
            operator_can(&format!("allow it with --allow-registry {to}"))
        }
        PlainHttp(server) => operator_can(&format!("consent with --plain-http-registry {server}")),
        NoTls(server) => operator_can(&format!(
            "consent to plain HTTP with --plain-http-registry {server}"
        )),
        LinkLocal(_) => operator_can("allow those with --allow-link-local"),
        UnknownAuthority(_) => operator_can("add it with --registry-ca"),
        RateLimited(..) => format!("{error}: a pull secret for it may raise the limit"),
        _ => error.to_string(),
    }
}
