//! What may be contacted. Everything here is pure.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::image::{DOCKER_HUB_API, api_host};
use super::pattern::Pattern;
use super::{Error, Options};

const PUBLIC_REGISTRIES: [&str; 10] = [
    "docker.io",
    "gcr.io",
    "ghcr.io",
    "mcr.microsoft.com",
    "public.ecr.aws",
    "quay.io",
    "registry.access.redhat.com",
    "registry.gitlab.com",
    "registry.k8s.io",
    "registry.redhat.io",
];

/// Registries that cannot work without a second host, which allowing them therefore allows.
const COMPANIONS: [(&str, Referral, &str); 3] = [
    (DOCKER_HUB_API, Referral::TokenServer, "auth.docker.io"),
    ("registry.gitlab.com", Referral::TokenServer, "gitlab.com"),
    ("registry.k8s.io", Referral::Redirect, "*.pkg.dev"),
];

/// Metadata services outside the link-local ranges.
const METADATA: [IpAddr; 6] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), // Alibaba
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),   // Azure's WireServer
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),     // Oracle
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)), // AWS
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)), // EKS Pod Identity
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)), // Google
];

/// How one server sends the client to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Referral {
    Redirect,
    TokenServer,
}

/// A URL that the policy has passed. Requests take nothing else.
#[derive(Clone, Debug)]
pub(super) struct Approved(Url);

impl Approved {
    pub(super) fn url(&self) -> &Url {
        &self.0
    }

    /// Whether what authorizes a request to one may go to the other.
    pub(super) fn shares_credentials_with(&self, other: &Approved) -> bool {
        self.0.origin() == other.0.origin()
    }
}

pub(super) struct Policy {
    allowed: Vec<Pattern>,
    plain_http: Vec<Pattern>,
    allows_link_local: bool,
}

impl Policy {
    pub(super) fn new(options: &Options) -> anyhow::Result<Policy> {
        let mut allowed = options.allow_registry.clone();
        let defaults = PUBLIC_REGISTRIES
            .into_iter()
            .filter(|_| options.allow_registry.is_empty());
        for host in defaults.chain(options.integrated_registry.as_deref()) {
            allowed.push(
                Pattern::exact(host)
                    .map_err(|problem| anyhow::anyhow!("the registry {host}: {problem}"))?,
            );
        }
        allowed.extend(options.plain_http_registry.iter().cloned());
        let plain_http = options.plain_http_registry.clone();
        Ok(Policy {
            allowed,
            plain_http,
            allows_link_local: options.allow_link_local,
        })
    }

    /// The first request of an import, to the registry that an image's name gives.
    pub(super) fn start(&self, registry: &str, path: &str) -> Result<Approved, Error> {
        let at = |scheme| {
            Url::parse(&format!("{scheme}://{}{path}", api_host(registry))).map_err(|_| {
                Error::BadName("its registry is not a host name or address with a valid port")
            })
        };
        let plain = at("http")?;
        let url = if any_matches(&self.plain_http, &plain) {
            plain
        } else {
            at("https")?
        };
        self.check_literal(&url)?;
        if !any_matches(&self.allowed, &url) {
            return Err(Error::NotAllowed((&url).into()));
        }
        Ok(Approved(url))
    }

    pub(super) fn follow(
        &self,
        from: &Approved,
        referral: Referral,
        to: Url,
    ) -> Result<Approved, Error> {
        let from = from.url();
        // The HTTP client would turn a login in the URL into an Authorization header.
        if !matches!(to.scheme(), "http" | "https")
            || !to.username().is_empty()
            || to.password().is_some()
        {
            return Err(Error::BadReply(
                from.into(),
                "it refers to a URL that is not HTTP, or that holds a login",
            ));
        }
        self.check_literal(&to)?;
        match (from.scheme(), to.scheme()) {
            ("https", "http") => Err(Error::Downgrade {
                from: from.into(),
                to: (&to).into(),
            }),
            (_, "http") if !any_matches(&self.plain_http, &to) => {
                Err(Error::PlainHttp((&to).into()))
            }
            _ if any_matches(&self.allowed, &to) || belongs_to(from, referral, &to) => {
                Ok(Approved(to))
            }
            _ => Err(Error::ReferralNotAllowed {
                from: from.into(),
                to: (&to).into(),
            }),
        }
    }

    pub(super) fn may_connect(&self, address: IpAddr) -> bool {
        self.allows_link_local || !is_link_local(address)
    }

    /// An address in a URL never reaches the resolver. Parsing has undone its octal and decimal disguises.
    fn check_literal(&self, url: &Url) -> Result<(), Error> {
        let address = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            Some(Host::Domain(_)) | None => return Ok(()),
        };
        if self.may_connect(address) {
            Ok(())
        } else {
            Err(Error::LinkLocal(url.into()))
        }
    }
}

fn any_matches(patterns: &[Pattern], url: &Url) -> bool {
    patterns.iter().any(|pattern| pattern.matches(url))
}

/// A shared parent domain counts for nothing: under a hosting provider's, neighbours are strangers.
fn belongs_to(from: &Url, referral: Referral, to: &Url) -> bool {
    // A self-managed GitLab has its registry on a port of its own, and issues tokens on 443.
    let is_own_site =
        referral == Referral::TokenServer && to.host() == from.host() && to.port().is_none();
    let is_companion = COMPANIONS.iter().any(|(registry, kind, companion)| {
        from.domain() == Some(registry)
            && *kind == referral
            && companion
                .parse()
                .is_ok_and(|pattern: Pattern| pattern.matches(to))
    });
    from.origin() == to.origin() || is_own_site || is_companion
}

fn is_link_local(address: IpAddr) -> bool {
    METADATA.contains(&address)
        || match address {
            IpAddr::V4(v4) => v4.is_link_local(),
            IpAddr::V6(v6) => {
                v6.is_unicast_link_local()
                    || embedded(v6).is_some_and(|v4| is_link_local(v4.into()))
            }
        }
}

/// The IPv4 address that a mapped, compatible or NAT64 address leads to.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.octets() {
        [0, 0x64, 0xff, 0x9b, 0, 0, 0, 0, 0, 0, 0, 0, a, b, c, d] => {
            Some(Ipv4Addr::new(a, b, c, d))
        }
        _ => address.to_ipv4(),
    }
}

#[cfg(test)]
mod tests;
