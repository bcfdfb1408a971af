//! Turns the operator's flags into the policy on which registries may be contacted.

use anyhow::anyhow;
use url::Url;

use super::error::Error;
use super::image::{DOCKER_HUB_API, api_host};
use super::options::{Options, exact_registry};
use crate::egress::{Approved, Companion, Policy, Referral};

/// These are allowed unless the operator gives --allow-registry.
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

/// Registries that cannot work without a second host. Allowing the registry allows that host too.
const COMPANIONS: [(&str, Referral, &str); 3] = [
    (DOCKER_HUB_API, Referral::TokenServer, "auth.docker.io"),
    ("registry.gitlab.com", Referral::TokenServer, "gitlab.com"),
    ("registry.k8s.io", Referral::Redirect, "*.pkg.dev"),
];

pub(super) fn from_options(options: &Options) -> anyhow::Result<Policy> {
    let invalid = |host: &str, problem: &str| anyhow!("the registry {host}: {problem}");
    let mut implied = Vec::new();
    if options.allow_registry.is_empty() {
        implied.extend(PUBLIC_REGISTRIES);
    }
    implied.extend(options.integrated_registry.as_deref());

    let mut allowed = options.allow_registry.clone();
    for host in implied {
        allowed.push(exact_registry(host).map_err(|problem| invalid(host, problem))?);
    }
    allowed.extend(options.plain_http_registry.iter().cloned());

    let mut companions = Vec::new();
    for (of, referral, host) in COMPANIONS {
        let host = host.parse().map_err(|problem| invalid(host, problem))?;
        companions.push(Companion { of, referral, host });
    }
    Ok(Policy {
        allowed,
        plain_http: options.plain_http_registry.clone(),
        companions,
        allows_link_local: options.allow_link_local,
    })
}

/// The URL of an import's first request. It uses HTTPS unless the operator has chosen plain HTTP
/// for this registry.
pub(super) fn approve(policy: &Policy, registry: &str, path: &str) -> Result<Approved, Error> {
    let url_with = |scheme| {
        Url::parse(&format!("{scheme}://{}{path}", api_host(registry))).map_err(|_| {
            Error::BadName("its registry is not a host name or address with a valid port")
        })
    };
    let mut url = url_with("http")?;
    if !policy.allows_plain_http(&url) {
        url = url_with("https")?;
    }
    Ok(policy.approve(url)?)
}

#[cfg(test)]
mod tests;
