//! How the client reaches the network. Tests supply their own settings, to stay on loopback.

use std::env;
use std::time::Duration;

use anyhow::Context;
use reqwest::{NoProxy, Proxy};

use super::dns::{self, Lookup};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Network {
    pub lookup: Lookup,
    /// A proxy resolves names itself, so the policy cannot check the addresses behind them.
    pub proxy: Option<Proxy>,
    pub request_timeout: Duration,
}

impl Network {
    /// The system's resolver, and the proxy that `HTTPS_PROXY` names.
    pub fn from_env() -> anyhow::Result<Network> {
        Ok(Network {
            lookup: dns::system_lookup,
            proxy: https_proxy()?,
            request_timeout: REQUEST_TIMEOUT,
        })
    }
}

/// Plain HTTP never goes through a proxy, which could read the passwords in it.
fn https_proxy() -> anyhow::Result<Option<Proxy>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let Some(url) = variable("HTTPS_PROXY").or_else(|| variable("https_proxy")) else {
        return Ok(None);
    };
    // The cause is dropped because it may repeat the proxy's password.
    let proxy = Proxy::https(url).ok().context("HTTPS_PROXY is not a URL")?;
    Ok(Some(proxy.no_proxy(NoProxy::from_env())))
}
