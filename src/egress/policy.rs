//! Decides which URLs and addresses may be contacted. It does no I/O.

use std::net::IpAddr;

use url::{Host, Url};

use super::address::is_link_local;
use super::error::Error;
use super::pattern::Pattern;

/// The default allows nothing.
#[derive(Default)]
pub struct Policy {
    pub allowed: Vec<Pattern>,
    /// The hosts to which a referral may lead without TLS.
    pub plain_http: Vec<Pattern>,
    pub companions: Vec<Companion>,
    pub allows_link_local: bool,
}

/// A second host that a server cannot work without. It may be contacted only when that server
/// refers to it.
pub struct Companion {
    /// The domain name of the server that refers.
    pub of: &'static str,
    pub referral: Referral,
    pub host: Pattern,
}

/// How one server sends the client to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referral {
    Redirect,
    /// A Bearer challenge names the server that issues tokens.
    TokenServer,
}

/// A URL that the policy allows. Only the policy can make one, and the client accepts nothing else.
#[derive(Clone, Debug)]
pub struct Approved(Url);

impl Approved {
    pub fn url(&self) -> &Url {
        &self.0
    }

    /// Whether credentials that are meant for this URL may also be sent to `other`.
    pub fn shares_credentials_with(&self, other: &Approved) -> bool {
        self.0.origin() == other.0.origin()
    }
}

impl Policy {
    /// Checks the URL of a first request.
    pub fn approve(&self, url: Url) -> Result<Approved, Error> {
        self.check_literal_address(&url)?;
        if url.scheme() != "https" && !self.allows_plain_http(&url) {
            return Err(Error::PlainHttp((&url).into()));
        }
        if !any_matches(&self.allowed, &url) {
            return Err(Error::NotAllowed((&url).into()));
        }
        Ok(Approved(url))
    }

    /// Checks a URL that the server at `from` has sent the client to.
    pub fn follow(&self, from: &Approved, referral: Referral, to: Url) -> Result<Approved, Error> {
        let from = from.url();
        // The HTTP client would turn a login in the URL into an Authorization header.
        let has_login = !to.username().is_empty() || to.password().is_some();
        if has_login || !matches!(to.scheme(), "http" | "https") {
            return Err(Error::BadReply(
                from.into(),
                "it refers to a URL that is not HTTP, or that holds a login",
            ));
        }
        self.check_literal_address(&to)?;
        if to.scheme() == "http" && from.scheme() == "https" {
            return Err(Error::Downgrade {
                from: from.into(),
                to: (&to).into(),
            });
        }
        if to.scheme() == "http" && !self.allows_plain_http(&to) {
            return Err(Error::PlainHttp((&to).into()));
        }
        if !any_matches(&self.allowed, &to) && !self.is_same_service(from, referral, &to) {
            return Err(Error::ReferralNotAllowed {
                from: from.into(),
                to: (&to).into(),
            });
        }
        Ok(Approved(to))
    }

    pub fn allows_plain_http(&self, url: &Url) -> bool {
        any_matches(&self.plain_http, url)
    }

    pub fn may_connect(&self, address: IpAddr) -> bool {
        self.allows_link_local || !is_link_local(address)
    }

    /// An IP address in a URL never reaches the resolver, so it is checked here. The URL parser has
    /// already normalised octal and decimal spellings.
    fn check_literal_address(&self, url: &Url) -> Result<(), Error> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            Some(Host::Domain(_)) | None => return Ok(()),
        };
        if !self.may_connect(address) {
            return Err(Error::LinkLocal(url.into()));
        }
        Ok(())
    }

    /// Whether allowing `from` implies allowing `to`. A shared parent domain is not enough, because
    /// the subdomains of a hosting provider belong to different customers.
    fn is_same_service(&self, from: &Url, referral: Referral, to: &Url) -> bool {
        // A service on a port of its own may get its tokens from its host's main site, as those of
        // a self-managed GitLab do.
        let is_own_site =
            referral == Referral::TokenServer && to.host() == from.host() && to.port().is_none();
        let is_companion = self.companions.iter().any(|companion| {
            from.domain() == Some(companion.of)
                && companion.referral == referral
                && companion.host.matches(to)
        });
        from.origin() == to.origin() || is_own_site || is_companion
    }
}

fn any_matches(patterns: &[Pattern], url: &Url) -> bool {
    patterns.iter().any(|pattern| pattern.matches(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_request_without_tls_needs_consent() {
        let url: Url = "http://a.test/".parse().unwrap();
        let mut policy = Policy {
            allowed: vec![Pattern::Any],
            ..Policy::default()
        };
        assert_eq!(
            policy.approve(url.clone()).unwrap_err(),
            Error::PlainHttp((&url).into())
        );
        policy.plain_http.push(Pattern::exact("a.test").unwrap());
        assert_eq!(policy.approve(url.clone()).unwrap().url(), &url);
    }

    #[test]
    fn credentials_stay_with_one_scheme_host_and_port() {
        let at = |url: &str| Approved(url.parse().unwrap());
        let registry = at("https://a.test/v2/");
        assert!(registry.shares_credentials_with(&at("https://a.test:443/other")));
        for other in [
            "https://cdn.a.test/",
            "https://a.test:8443/",
            "http://a.test:443/",
        ] {
            assert!(!registry.shares_credentials_with(&at(other)), "{other}");
        }
    }
}
