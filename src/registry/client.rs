//! Resolves an image's name to a digest, trying each matching login in turn.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use http::StatusCode;
use oci_spec::image::Digest;

use super::auth::Challenge;
use super::error::Error;
use super::holds::Holds;
use super::image::Image;
use super::keyring::{Keyring, Login};
use super::manifest::{self, Answer};
use super::options::Options;
use super::policy;
use crate::egress::{self, Approved, Authorities, Network, Reply};

/// Bounds a whole import, which redirects and logins can make many requests long.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(45);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// `host/repository@digest`.
    pub reference: String,
    pub digest: String,
}

/// It caches no tokens, so that one namespace's token can never serve another's import.
#[derive(Clone)]
pub struct Client {
    http: egress::Client,
    namespace: String,
    rate_limits: Arc<Holds>,
    rejected_logins: Arc<Holds>,
}

impl Client {
    pub fn new(options: &Options) -> anyhow::Result<Client> {
        let network = Network::from_env()?;
        if network.proxy.is_some() {
            tracing::info!(
                "imports use HTTPS_PROXY, which must itself refuse names with link-local addresses"
            );
        }
        Client::on(network, options)
    }

    pub(super) fn on(network: Network, options: &Options) -> anyhow::Result<Client> {
        let policy = policy::from_options(options)?;
        let mut authorities = Authorities::public();
        for file in &options.registry_ca {
            authorities
                .add_pem_file(file)
                .with_context(|| format!("cannot use --registry-ca {}", file.display()))?;
        }
        let http = egress::Client::new(policy, authorities, network)
            .context("cannot set up the registry client")?;
        Ok(Client {
            http,
            namespace: String::new(),
            rate_limits: Arc::default(),
            rejected_logins: Arc::default(),
        })
    }

    pub fn for_namespace(&self, namespace: &str) -> Client {
        Client {
            namespace: namespace.to_owned(),
            ..self.clone()
        }
    }

    /// Resolves `image` to its current digest. A multi-platform image resolves to its index's
    /// digest. A name that already has a digest is checked to exist.
    pub async fn resolve(&self, image: &str, keys: &Keyring) -> Result<Resolved, Error> {
        let image = Image::parse(image)?;
        let at = policy::approve(self.http.policy(), &image.registry, &image.manifest_path())?;
        // Boxed, or every caller's future would be as large as the HTTP stack's.
        let find = Box::pin(self.find(&image, &at, keys));
        let find = egress::with_deadline(IMPORT_TIMEOUT, &at, find);
        // A new login may have a higher limit, so it is not held back with the earlier ones.
        let logins = keys.logins_for(&image);
        let key = self
            .rate_limits
            .key(&self.namespace, &image.registry, &logins);
        let digest = self.rate_limits.obeying_retry_after(key, find).await?;
        Ok(Resolved {
            reference: format!("{}@{digest}", image.name()),
            digest: digest.to_string(),
        })
    }

    async fn find(&self, image: &Image, at: &Approved, keys: &Keyring) -> Result<Digest, Error> {
        let challenge = match manifest::ask(&self.http, image, at, None).await? {
            Answer::Found(digest) => return Ok(digest),
            Answer::Refused(reply) if !at.shares_credentials_with(&reply.from) => {
                return self.find_after_redirect(image, &reply).await;
            }
            Answer::Refused(reply) => self.challenge(image, &reply)?,
        };
        let mut refusals = Vec::new();
        for login in keys.logins_for(image) {
            let key = self
                .rejected_logins
                .key(&self.namespace, &image.registry, &[login]);
            let attempt = self.attempt(image, at, &challenge, Some(login));
            match self.rejected_logins.sparing_login(key, attempt).await {
                Err(error) if progress(&error).is_some() => refusals.push(error),
                outcome => return outcome,
            }
        }
        // A stale secret, which the pods may not even use, should not block a public image.
        let anonymous_error = match self.attempt(image, at, &challenge, None).await {
            Ok(digest) => return Ok(digest),
            Err(error) => error,
        };
        if let Some(furthest) = refusals.into_iter().max_by_key(progress) {
            return Err(furthest);
        }
        match anonymous_error {
            Error::WrongPassword(_) | Error::Denied(_) => Err(Error::NoPullSecret(image.name())),
            error => Err(error),
        }
    }

    async fn attempt(
        &self,
        image: &Image,
        at: &Approved,
        challenge: &Challenge,
        login: Option<&Login>,
    ) -> Result<Digest, Error> {
        let authorization = challenge.answer(&self.http, image, login).await?;
        match manifest::ask(&self.http, image, at, Some(&authorization)).await? {
            Answer::Found(digest) => Ok(digest),
            Answer::Refused(reply) if !at.shares_credentials_with(&reply.from) => {
                self.find_after_redirect(image, &reply).await
            }
            Answer::Refused(reply) => Err(match (challenge, reply.status()) {
                (Challenge::Basic, StatusCode::UNAUTHORIZED) => {
                    Error::WrongPassword(image.registry.clone())
                }
                _ => Error::Denied(image.name()),
            }),
        }
    }

    /// Answers the challenge of another server that the registry has redirected to. The namespace's
    /// logins are not meant for that server, so only an anonymous token is tried.
    async fn find_after_redirect(&self, image: &Image, refusal: &Reply) -> Result<Digest, Error> {
        let challenge = self.challenge(image, refusal)?;
        let answer = match challenge.answer(&self.http, image, None).await {
            Ok(token) => manifest::ask(&self.http, image, &refusal.from, Some(&token)).await,
            Err(error) => Err(error),
        };
        match answer {
            Ok(Answer::Found(digest)) => Ok(digest),
            Ok(Answer::Refused(_))
            | Err(Error::NoPullSecret(_) | Error::WrongPassword(_) | Error::Denied(_)) => {
                Err(Error::LoginElsewhere(refusal.server()))
            }
            Err(error) => Err(error),
        }
    }

    fn challenge(&self, image: &Image, refusal: &Reply) -> Result<Challenge, Error> {
        match refusal.status() {
            StatusCode::UNAUTHORIZED => Challenge::of(&self.http, refusal, image),
            _ => Err(refusal.status_error().into()),
        }
    }
}

/// Ranks a login's failure by how far the login got, since the furthest explains the most. It is
/// `None` if trying another login would not help.
fn progress(error: &Error) -> Option<u8> {
    match error {
        Error::Egress(egress::Error::Status(..)) => Some(0),
        Error::WrongPassword(_) => Some(1),
        Error::Denied(_) => Some(2),
        // Some registries answer 404 for a repository that the login may not read.
        Error::NotFound { .. } => Some(3),
        _ => None,
    }
}
