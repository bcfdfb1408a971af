//! HTTP requests, each to an approved URL, with a timeout and a bounded body.

use std::sync::Arc;
use std::time::Duration;
use std::{env, io, iter};

use anyhow::Context;
use http::header::{ACCEPT, AUTHORIZATION, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::{NoProxy, Proxy};

use super::dns::{self, Lookup, Resolver};
use super::error::Server;
use super::policy::{Approved, Policy, Referral};
use super::{Error, Options, tls};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// Shared among a name's addresses, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;

/// What a transport takes from its surroundings and not from flags.
pub(super) struct Network {
    pub(super) lookup: Lookup,
    pub(super) proxy: Option<Proxy>,
    pub(super) request_timeout: Duration,
}

impl Network {
    pub(super) fn of_process() -> anyhow::Result<Network> {
        let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
        // HTTPS only: a proxy would read the passwords in plain HTTP.
        let proxy = set("HTTPS_PROXY")
            .or_else(|| set("https_proxy"))
            .map(Proxy::https)
            .transpose();
        // The cause is dropped because it may repeat the proxy's password.
        let proxy = proxy
            .ok()
            .context("HTTPS_PROXY is not a URL")?
            .map(|proxy| proxy.no_proxy(NoProxy::from_env()));
        if proxy.is_some() {
            tracing::info!(
                "imports use HTTPS_PROXY, which must itself refuse names with link-local addresses"
            );
        }
        Ok(Network {
            lookup: dns::system_lookup,
            proxy,
            request_timeout: REQUEST_TIMEOUT,
        })
    }
}

#[derive(Clone)]
pub(super) struct Transport {
    pub(super) policy: Arc<Policy>,
    http: reqwest::Client,
}

impl Transport {
    pub(super) fn new(options: &Options, network: Network) -> anyhow::Result<Transport> {
        let policy = Arc::new(Policy::new(options)?);
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("rolloutd/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(tls::config(&options.registry_ca)?)
            .dns_resolver(Resolver {
                policy: policy.clone(),
                lookup: network.lookup,
            })
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(network.request_timeout)
            .pool_max_idle_per_host(2)
            .no_proxy();
        if let Some(proxy) = network.proxy {
            builder = builder.proxy(proxy);
        }
        Ok(Transport {
            policy,
            http: builder
                .build()
                .context("cannot set up the registry client")?,
        })
    }

    /// Follows the redirects that the policy allows. `authorization` goes to `start`'s origin only.
    pub(super) async fn send(
        &self,
        method: Method,
        start: &Approved,
        accept: &'static str,
        mut authorization: Option<&HeaderValue>,
    ) -> Result<Reply, Error> {
        let mut at = start.clone();
        for _ in 0..=MAX_REDIRECTS {
            // Once dropped it stays so, or a third party could aim an authorized request.
            authorization = authorization.filter(|_| start.shares_credentials_with(&at));
            let mut request = self
                .http
                .request(method.clone(), at.url().clone())
                .header(ACCEPT, accept);
            if let Some(value) = authorization {
                request = request.header(AUTHORIZATION, value);
            }
            let response = request
                .send()
                .await
                .map_err(|error| explain(at.url().into(), error))?;
            if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
                return Ok(Reply { from: at, response });
            }
            let location = response
                .headers()
                .get(LOCATION)
                .and_then(|to| at.url().join(to.to_str().ok()?).ok());
            let to = location.ok_or_else(|| {
                Error::BadReply(at.url().into(), "a redirect has no valid location")
            })?;
            at = self.policy.follow(&at, Referral::Redirect, to)?;
        }
        Err(Error::BadReply(
            start.url().into(),
            "it redirects too many times",
        ))
    }
}

pub(super) struct Reply {
    /// Who answered, after any redirects.
    pub(super) from: Approved,
    response: reqwest::Response,
}

impl Reply {
    pub(super) fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub(super) fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    pub(super) fn server(&self) -> Server {
        self.from.url().into()
    }

    pub(super) fn bad(&self, problem: &'static str) -> Error {
        Error::BadReply(self.server(), problem)
    }

    /// The error for a status that means the same whatever was asked.
    pub(super) fn failure(&self) -> Error {
        match self.status() {
            StatusCode::TOO_MANY_REQUESTS => Error::RateLimited(self.server()),
            status if status.is_server_error() => Error::Failing(self.server()),
            status => Error::Status(self.server(), status.as_u16()),
        }
    }

    pub(super) async fn body(&mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self
            .response
            .chunk()
            .await
            .map_err(|error| explain(self.server(), error))?
        {
            if body.len() + chunk.len() > limit {
                return Err(self.bad("it is too large"));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}

fn explain(server: Server, error: reqwest::Error) -> Error {
    // A redirect's URL may be signed, and so as good as a token.
    let error = error.without_url();
    tracing::debug!(%server, ?error, "a request to a registry failed");
    for cause in causes(&error) {
        match (cause.downcast_ref(), cause.downcast_ref()) {
            (Some(dns::Failure::Unknown), _) => return Error::UnknownHost(server),
            (Some(dns::Failure::LinkLocal), _) => return Error::LinkLocal(server),
            (None, Some(failure)) => return tls::explain(server, failure),
            (None, None) => {}
        }
    }
    if error.is_timeout() {
        Error::Timeout(server)
    } else {
        Error::Unreachable(server)
    }
}

type Cause = dyn std::error::Error + 'static;

/// `io::Error::source` skips the error that it wraps, which is where TLS failures are.
fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref().map(|inner| inner as &Cause),
            None => error.source(),
        }
    })
}
