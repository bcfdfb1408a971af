//! Answers a registry's authentication challenge, with a Basic login or a Bearer token.

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method, StatusCode};
use http_auth::{ChallengeParser, ChallengeRef};
use serde::Deserialize;
use url::Url;

use super::error::Error;
use super::image::Image;
use super::keyring::Login;
use crate::egress::{self, Approved, Referral, Reply};

const MAX_TOKEN_REPLY: usize = 128 * 1024;

pub(super) enum Challenge {
    Basic,
    /// The request that gets a token.
    Bearer(Approved),
}

impl Challenge {
    /// Reads the challenge in a 401 reply. Bearer is preferred, because only it can admit a client
    /// that has no login.
    pub(super) fn of(
        http: &egress::Client,
        reply: &Reply,
        image: &Image,
    ) -> Result<Challenge, Error> {
        let values = reply.headers().get_all(WWW_AUTHENTICATE).iter();
        let headers = values.filter_map(|value| value.to_str().ok());
        let offers: Vec<_> = headers
            .flat_map(|text| ChallengeParser::new(text).map_while(Result::ok))
            .collect();
        let offer = |scheme| {
            offers
                .iter()
                .find(|offer| offer.scheme.eq_ignore_ascii_case(scheme))
        };
        if let Some(bearer) = offer("Bearer") {
            let url = token_url(bearer, image)
                .ok_or_else(|| reply.unusable("it names no valid token server"))?;
            let server = http
                .policy()
                .follow(&reply.from, Referral::TokenServer, url)?;
            return Ok(Challenge::Bearer(server));
        }
        if offer("Basic").is_some() {
            return Ok(Challenge::Basic);
        }
        let problem = "it wants a login, but offers neither Basic nor Bearer authentication";
        Err(reply.unusable(problem).into())
    }

    /// The Authorization header to repeat the request with.
    pub(super) async fn answer(
        &self,
        http: &egress::Client,
        image: &Image,
        login: Option<&Login>,
    ) -> Result<HeaderValue, Error> {
        let basic = login.map(Login::header);
        let Challenge::Bearer(server) = self else {
            return basic
                .cloned()
                .ok_or_else(|| Error::NoPullSecret(image.name()));
        };
        let mut reply = http
            .send(Method::GET, server, "application/json", basic)
            .await?;
        if reply.status() == StatusCode::OK {
            let body = reply.body(MAX_TOKEN_REPLY).await?;
            return bearer(&body).ok_or_else(|| reply.unusable("it holds no token").into());
        }
        // After a redirect to another server the login was not sent, so it cannot be to blame.
        let saw_login = server.shares_credentials_with(&reply.from);
        Err(match reply.status() {
            StatusCode::UNAUTHORIZED if saw_login => Error::WrongPassword(image.registry.clone()),
            StatusCode::FORBIDDEN if saw_login => Error::Denied(image.name()),
            _ => reply.status_error().into(),
        })
    }
}

fn token_url(challenge: &ChallengeRef, image: &Image) -> Option<Url> {
    let parameter = |name| {
        challenge
            .params
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.to_unescaped())
    };
    let mut url = Url::parse(&parameter("realm")?).ok()?;
    // The challenge's own scope is preferred, because a registry behind a proxy that rewrites paths
    // knows the repository by another name.
    let scopes = parameter("scope").filter(|scopes| !scopes.is_empty());
    let scopes = scopes.unwrap_or_else(|| format!("repository:{}:pull", image.repository));
    url.query_pairs_mut()
        .extend_pairs(parameter("service").map(|service| ("service", service)))
        .extend_pairs(scopes.split_whitespace().map(|scope| ("scope", scope)));
    Some(url)
}

fn bearer(body: &[u8]) -> Option<HeaderValue> {
    /// Servers send either field, or both.
    #[derive(Deserialize)]
    struct TokenReply {
        token: Option<String>,
        access_token: Option<String>,
    }
    let reply: TokenReply = serde_json::from_slice(body).ok()?;
    let token = [reply.token, reply.access_token]
        .into_iter()
        .flatten()
        .find(|token| !token.is_empty())?;
    let mut header = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}
