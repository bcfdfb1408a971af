//! One import, from a name to a digest, trying the logins that match in turn.

use std::time::Duration;

use http::StatusCode;
use oci_spec::image::Digest;

use super::auth::Challenge;
use super::image::Image;
use super::keyring::Login;
use super::manifest::{self, Answer};
use super::policy::Approved;
use super::transport::{Network, Reply, Transport};
use super::{Error, Keyring, Options};

/// Redirects and logins multiply the timeout of a single request.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(45);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// `host/repository@digest`.
    pub reference: String,
    pub digest: String,
}

/// Keeps no token between imports, so that none can pass from one namespace to another.
#[derive(Clone)]
pub struct Client {
    transport: Transport,
}

impl Client {
    pub fn new(options: &Options) -> anyhow::Result<Client> {
        Client::on(Network::of_process()?, options)
    }

    pub(super) fn on(network: Network, options: &Options) -> anyhow::Result<Client> {
        Ok(Client {
            transport: Transport::new(options, network)?,
        })
    }

    /// What `image` stands for now. A multi-platform image gives its index's digest, and a name that
    /// has a digest already is checked to exist.
    pub async fn resolve(&self, image: &str, keys: &Keyring) -> Result<Resolved, Error> {
        let image = Image::parse(image)?;
        let at = self
            .transport
            .policy
            .start(&image.registry, &image.manifest_path())?;
        // Boxed, or every caller's future would be as large as the HTTP stack's.
        let found =
            tokio::time::timeout(IMPORT_TIMEOUT, Box::pin(self.find(&image, &at, keys))).await;
        let digest = found.map_err(|_| Error::Timeout(at.url().into()))??;
        Ok(Resolved {
            reference: format!("{}@{digest}", image.name()),
            digest: digest.to_string(),
        })
    }

    async fn find(&self, image: &Image, at: &Approved, keys: &Keyring) -> Result<Digest, Error> {
        let challenge = match manifest::ask(&self.transport, image, at, None).await? {
            Answer::Found(digest) => return Ok(digest),
            Answer::Refused(reply) if !at.shares_credentials_with(&reply.from) => {
                return self.find_elsewhere(image, &reply).await;
            }
            Answer::Refused(reply) => self.challenge(image, &reply)?,
        };
        let mut refusals = Vec::new();
        for login in keys.logins_for(image) {
            match self.attempt(image, at, &challenge, Some(login)).await {
                Err(error) if progress(&error).is_some() => refusals.push(error),
                outcome => return outcome,
            }
        }
        // A stale secret, which the pods may not even use, should not block a public image.
        let anonymous = self.attempt(image, at, &challenge, None).await;
        anonymous.map_err(
            |error| match (refusals.into_iter().max_by_key(progress), error) {
                (Some(furthest), _) => furthest,
                (None, Error::WrongPassword(_) | Error::Denied(_)) => {
                    Error::NoPullSecret(image.name())
                }
                (None, error) => error,
            },
        )
    }

    async fn attempt(
        &self,
        image: &Image,
        at: &Approved,
        challenge: &Challenge,
        login: Option<&Login>,
    ) -> Result<Digest, Error> {
        let authorization = challenge.answer(&self.transport, image, login).await?;
        match manifest::ask(&self.transport, image, at, Some(&authorization)).await? {
            Answer::Found(digest) => Ok(digest),
            Answer::Refused(reply) if !at.shares_credentials_with(&reply.from) => {
                self.find_elsewhere(image, &reply).await
            }
            Answer::Refused(reply) => Err(match (challenge, reply.status()) {
                (Challenge::Basic, StatusCode::UNAUTHORIZED) => {
                    Error::WrongPassword(image.registry.clone())
                }
                _ => Error::Denied(image.name()),
            }),
        }
    }

    /// After a redirect to another server, which gets an anonymous token of its own or nothing.
    async fn find_elsewhere(&self, image: &Image, refusal: &Reply) -> Result<Digest, Error> {
        let answer = match self
            .challenge(image, refusal)?
            .answer(&self.transport, image, None)
            .await
        {
            Ok(token) => manifest::ask(&self.transport, image, &refusal.from, Some(&token)).await,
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
            StatusCode::UNAUTHORIZED => Challenge::of(&self.transport, refusal, image),
            _ => Err(refusal.failure()),
        }
    }
}

/// How far a login got, if another might get further. The one that got furthest explains the most.
fn progress(error: &Error) -> Option<u8> {
    match error {
        Error::Status(..) => Some(0),
        Error::WrongPassword(_) => Some(1),
        Error::Denied(_) => Some(2),
        // Some registries hide what a login may not read.
        Error::NotFound { .. } => Some(3),
        _ => None,
    }
}
