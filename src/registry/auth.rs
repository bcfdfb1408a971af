//! Answering a registry's demand for a login.

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method, StatusCode};
use http_auth::{ChallengeParser, ChallengeRef};
use serde::Deserialize;
use url::Url;

use super::Error;
use super::image::Image;
use super::keyring::Login;
use super::policy::{Approved, Referral};
use super::transport::{Reply, Transport};

const MAX_TOKEN_REPLY: usize = 128 * 1024;

pub(super) enum Challenge {
    Basic,
    /// The request that gets a token.
    Bearer(Approved),
}

impl Challenge {
    /// Reads a 401. Bearer is preferred, since it alone can admit a client with no login.
    pub(super) fn of(
        transport: &Transport,
        reply: &Reply,
        image: &Image,
    ) -> Result<Challenge, Error> {
        let headers = reply
            .headers()
            .get_all(WWW_AUTHENTICATE)
            .iter()
            .filter_map(|value| value.to_str().ok());
        let offers: Vec<_> = headers
            .flat_map(|text| ChallengeParser::new(text).map_while(Result::ok))
            .collect();
        let offer = |scheme| {
            offers
                .iter()
                .find(|offer| offer.scheme.eq_ignore_ascii_case(scheme))
        };
        match (offer("Bearer"), offer("Basic")) {
            (Some(bearer), _) => {
                let url = token_url(bearer, image)
                    .ok_or_else(|| reply.bad("it names no valid token server"))?;
                transport
                    .policy
                    .follow(&reply.from, Referral::TokenServer, url)
                    .map(Challenge::Bearer)
            }
            (None, Some(_)) => Ok(Challenge::Basic),
            (None, None) => {
                Err(reply
                    .bad("it wants a login, but offers neither Basic nor Bearer authentication"))
            }
        }
    }

    /// The Authorization header to repeat the request with.
    pub(super) async fn answer(
        &self,
        transport: &Transport,
        image: &Image,
        login: Option<&Login>,
    ) -> Result<HeaderValue, Error> {
        let basic = login.map(Login::header);
        let Challenge::Bearer(server) = self else {
            return basic
                .cloned()
                .ok_or_else(|| Error::NoPullSecret(image.name()));
        };
        let mut reply = transport
            .send(Method::GET, server, "application/json", basic)
            .await?;
        match reply.status() {
            StatusCode::OK => bearer(&reply.body(MAX_TOKEN_REPLY).await?)
                .ok_or_else(|| reply.bad("it holds no token")),
            // The login did not get there, so it is not what is wrong.
            _ if !server.shares_credentials_with(&reply.from) => Err(reply.failure()),
            StatusCode::UNAUTHORIZED => Err(Error::WrongPassword(image.registry.clone())),
            StatusCode::FORBIDDEN => Err(Error::Denied(image.name())),
            _ => Err(reply.failure()),
        }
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
    // A registry behind a path-rewriting front end knows the repository by another name than ours.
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
    struct Grant {
        token: Option<String>,
        access_token: Option<String>,
    }
    let grant: Grant = serde_json::from_slice(body).ok()?;
    let token = [grant.token, grant.access_token]
        .into_iter()
        .flatten()
        .find(|token| !token.is_empty())?;
    let mut header = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}
