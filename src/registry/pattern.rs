//! The hosts that an operator's flag stands for.

use std::str::FromStr;

use url::{Host, Url};

use super::image::api_host;

const EXPECTED: &str = "expected HOST or HOST:PORT, without a scheme or a path";

/// Without a port, a pattern stands for the scheme's own: other ports may hold other services.
#[derive(Clone, Debug)]
pub(super) enum Pattern {
    Any,
    Under { suffix: String, port: Option<u16> },
    Exact { host: Host, port: Option<u16> },
}

impl Pattern {
    pub(super) fn exact(text: &str) -> Result<Pattern, &'static str> {
        let (host, port) = host_and_port(api_host(text))?;
        Ok(Pattern::Exact { host, port })
    }

    pub(super) fn matches(&self, url: &Url) -> bool {
        let is_at = |port: &Option<u16>| match port {
            Some(_) => url.port_or_known_default() == *port,
            None => url.port().is_none(),
        };
        match self {
            Pattern::Any => true,
            Pattern::Under { suffix, port } => {
                url.domain().is_some_and(|name| name.ends_with(suffix)) && is_at(port)
            }
            Pattern::Exact { host, port } => {
                url.host().is_some_and(|other| other == *host) && is_at(port)
            }
        }
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Pattern, Self::Err> {
        match text.strip_prefix("*.").map(host_and_port).transpose()? {
            Some((Host::Domain(domain), port)) => Ok(Pattern::Under {
                suffix: format!(".{domain}"),
                port,
            }),
            Some(_) => Err("a wildcard needs a domain name after it"),
            None if text == "*" => Ok(Pattern::Any),
            None => Pattern::exact(text),
        }
    }
}

fn host_and_port(text: &str) -> Result<(Host, Option<u16>), &'static str> {
    if !text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c))
    {
        return Err(EXPECTED);
    }
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, Some(port.parse().map_err(|_| EXPECTED)?)),
        None => (text, None),
    };
    Ok((Host::parse(host).map_err(|_| EXPECTED)?, port))
}
