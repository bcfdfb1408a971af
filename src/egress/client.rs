//! The HTTP client. It sends requests only to approved URLs, and bounds their time and size.

use std::sync::Arc;
use std::time::Duration;
use std::{io, iter};

use chrono::{DateTime, Utc};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, StatusCode};

use super::dns::{self, Resolver};
use super::error::{Error, Server};
use super::network::Network;
use super::policy::{Approved, Policy, Referral};
use super::tls::{self, Authorities};
/// This is divided among a name's addresses, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;
/// Docker Hub counts requests over this long.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone)]
pub struct Client {
    policy: Arc<Policy>,
    http: reqwest::Client,
}

impl Client {
    pub fn new(
        policy: Policy,
        authorities: Authorities,
        network: Network,
    ) -> anyhow::Result<Client> {
        let policy = Arc::new(policy);
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("rolloutd/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(authorities.client_config()?)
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
        Ok(Client {
            policy,
            http: builder.build()?,
        })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Sends a request, and follows the redirects that the policy allows. `authorization` is sent
    /// only to the origin of `start`.
    pub async fn send(
        &self,
        method: Method,
        start: &Approved,
        accept: &'static str,
        authorization: Option<&HeaderValue>,
    ) -> Result<Reply, Error> {
        let request = |url| {
            self.http
                .request(method.clone(), url)
                .header(ACCEPT, accept)
        };
        let credentials = authorization.map(|value| (AUTHORIZATION, value.clone()));
        let credentials = HeaderMap::from_iter(credentials);
        self.follow_redirects(start, request, credentials).await
    }

    /// As [`Client::send`], with a URL-encoded form as the body, and any headers as credentials.
    pub async fn post_form(
        &self,
        start: &Approved,
        form: &str,
        credentials: HeaderMap,
    ) -> Result<Reply, Error> {
        let request = |url| {
            let request = self.http.post(url).body(form.to_owned());
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        };
        self.follow_redirects(start, request, credentials).await
    }

    /// Follows no redirect, because the body and its signature are meant for this server alone.
    pub async fn post(
        &self,
        to: &Approved,
        headers: HeaderMap,
        body: String,
    ) -> Result<Reply, Error> {
        let request = self.http.post(to.url().clone()).headers(headers).body(body);
        let response = request
            .send()
            .await
            .map_err(|error| explain(to.url().into(), error))?;
        Ok(Reply {
            from: to.clone(),
            response,
        })
    }

    async fn follow_redirects(
        &self,
        start: &Approved,
        request_for: impl Fn(url::Url) -> reqwest::RequestBuilder,
        mut credentials: HeaderMap,
    ) -> Result<Reply, Error> {
        let mut at = start.clone();
        for _ in 0..=MAX_REDIRECTS {
            // They are not sent again if a later redirect leads back, because another server
            // would then have chosen the URL of an authorized request.
            if !start.shares_credentials_with(&at) {
                credentials.clear();
            }
            let response = request_for(at.url().clone())
                .headers(credentials.clone())
                .send()
                .await
                .map_err(|error| explain(at.url().into(), error))?;
            if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
                return Ok(Reply { from: at, response });
            }
            let Some(to) = redirect_target(&at, &response) else {
                return Err(Error::BadReply(
                    at.url().into(),
                    "a redirect has no valid location",
                ));
            };
            at = self.policy.follow(&at, Referral::Redirect, to)?;
        }
        Err(Error::BadReply(
            start.url().into(),
            "it redirects too many times",
        ))
    }
}

fn redirect_target(from: &Approved, response: &reqwest::Response) -> Option<url::Url> {
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    from.url().join(location).ok()
}

/// Bounds the total time of several requests that begin at `start`.
pub async fn with_deadline<T, E: From<Error>>(
    limit: Duration,
    start: &Approved,
    requests: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    match tokio::time::timeout(limit, requests).await {
        Ok(result) => result,
        Err(_) => Err(Error::Timeout(start.url().into()).into()),
    }
}

pub struct Reply {
    /// Who answered, after any redirects.
    pub from: Approved,
    response: reqwest::Response,
}

impl Reply {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    pub fn server(&self) -> Server {
        self.from.url().into()
    }

    pub fn unusable(&self, problem: &'static str) -> Error {
        Error::BadReply(self.server(), problem)
    }

    /// The error for a status to which the caller gives no meaning of its own.
    pub fn status_error(&self) -> Error {
        match self.status() {
            StatusCode::TOO_MANY_REQUESTS => Error::RateLimited(self.server(), self.retry_after()),
            status if status.is_server_error() => Error::Failing(self.server(), self.retry_after()),
            status => Error::Status(self.server(), status.as_u16()),
        }
    }

    /// The header holds either a number of seconds or a date.
    fn retry_after(&self) -> Option<Duration> {
        let text = self.headers().get(RETRY_AFTER)?.to_str().ok()?;
        let wait = match text.parse() {
            Ok(seconds) => Duration::from_secs(seconds),
            Err(_) => {
                let date = DateTime::parse_from_rfc2822(text).ok()?;
                (date.to_utc() - Utc::now()).to_std().ok()?
            }
        };
        Some(wait.min(MAX_RETRY_AFTER))
    }

    /// Reads the body, and fails as soon as it exceeds `limit` bytes.
    pub async fn body(&mut self, limit: usize) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self
            .response
            .chunk()
            .await
            .map_err(|error| explain(self.server(), error))?
        {
            if body.len() + chunk.len() > limit {
                return Err(self.unusable("it is too large"));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}

fn explain(server: Server, error: reqwest::Error) -> Error {
    // A redirect's URL may carry a signature, which is as sensitive as a token.
    let error = error.without_url();
    tracing::debug!(%server, ?error, "an outbound request failed");
    for cause in causes(&error) {
        if let Some(failure) = cause.downcast_ref::<dns::Failure>() {
            return match failure {
                dns::Failure::Unknown => Error::UnknownHost(server),
                dns::Failure::LinkLocal => Error::LinkLocal(server),
            };
        }
        if let Some(failure) = cause.downcast_ref::<rustls::Error>() {
            return tls::explain(server, failure);
        }
    }
    if error.is_timeout() {
        Error::Timeout(server)
    } else {
        Error::Unreachable(server)
    }
}

type Cause = dyn std::error::Error + 'static;

/// The error and all its causes. TLS failures are wrapped in an `io::Error`, whose `source` would
/// skip them.
fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref().map(|inner| inner as &Cause),
            None => error.source(),
        }
    })
}
