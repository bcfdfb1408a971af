//! Patterns that match the host and port of a URL: `HOST[:PORT]`, `*.DOMAIN[:PORT]` or `*`.

use std::str::FromStr;

use url::{Host, Url};

const EXPECTED: &str = "expected HOST or HOST:PORT, without a scheme or a path";

/// A pattern without a port matches only the scheme's default port, because other ports on the same
/// host may belong to other services.
#[derive(Clone, Debug)]
pub enum Pattern {
    Any,
    Subdomain { suffix: String, port: Option<u16> },
    Exact { host: Host, port: Option<u16> },
}

impl Pattern {
    pub fn exact(text: &str) -> Result<Pattern, &'static str> {
        let (host, port) = host_and_port(text)?;
        Ok(Pattern::Exact { host, port })
    }

    pub fn matches(&self, url: &Url) -> bool {
        let has_port = |port: &Option<u16>| match port {
            Some(_) => url.port_or_known_default() == *port,
            None => url.port().is_none(),
        };
        match self {
            Pattern::Any => true,
            Pattern::Subdomain { suffix, port } => {
                url.domain().is_some_and(|name| name.ends_with(suffix)) && has_port(port)
            }
            Pattern::Exact { host, port } => {
                url.host().is_some_and(|other| other == *host) && has_port(port)
            }
        }
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Pattern, Self::Err> {
        if text == "*" {
            return Ok(Pattern::Any);
        }
        let Some(parent) = text.strip_prefix("*.") else {
            return Pattern::exact(text);
        };
        let (Host::Domain(domain), port) = host_and_port(parent)? else {
            return Err("a wildcard needs a domain name after it");
        };
        Ok(Pattern::Subdomain {
            suffix: format!(".{domain}"),
            port,
        })
    }
}

fn host_and_port(text: &str) -> Result<(Host, Option<u16>), &'static str> {
    if !text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c))
    {
        return Err(EXPECTED);
    }
    // The colons inside an IPv6 address's brackets do not introduce a port.
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            (host, Some(port.parse().map_err(|_| EXPECTED)?))
        }
        _ => (text, None),
    };
    Ok((Host::parse(host).map_err(|_| EXPECTED)?, port))
}
