//! Finding a manifest's digest, with as little of the manifest as will do.

use http::{HeaderValue, Method, StatusCode};
use oci_spec::image::{Digest, DigestAlgorithm};
use serde::Deserialize;

use super::Error;
use super::image::{Image, Version, parse_digest};
use super::policy::Approved;
use super::transport::{Reply, Transport};

/// To a client that does not accept indexes, a registry may answer with one platform's manifest.
const MEDIA_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json";
const DIGEST_HEADER: &str = "docker-content-digest";
const MAX_MANIFEST: usize = 4 * 1024 * 1024;

pub(super) enum Answer {
    Found(Digest),
    /// A 401 or a 403.
    Refused(Box<Reply>),
}

pub(super) async fn ask(
    transport: &Transport,
    image: &Image,
    at: &Approved,
    authorization: Option<&HeaderValue>,
) -> Result<Answer, Error> {
    // HEAD comes first because Docker Hub counts each GET as a pull.
    let mut reply = transport
        .send(Method::HEAD, at, MEDIA_TYPES, authorization)
        .await?;
    let needs_get = match reply.status() {
        StatusCode::OK => {
            match claimed(&reply).filter(|digest| pinned(image).is_none_or(|pin| pin == digest)) {
                Some(digest) => return Ok(Answer::Found(digest)),
                None => true,
            }
        }
        // The 403 is a storage service's answer to a HEAD of a URL that was signed for GET.
        StatusCode::FORBIDDEN => !at.shares_credentials_with(&reply.from),
        StatusCode::BAD_REQUEST | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => {
            true
        }
        _ => false,
    };
    if needs_get {
        reply = transport
            .send(Method::GET, at, MEDIA_TYPES, authorization)
            .await?;
    }
    match reply.status() {
        StatusCode::OK => measure(image, reply).await.map(Answer::Found),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Ok(Answer::Refused(Box::new(reply))),
        StatusCode::NOT_FOUND => Err(image.not_found()),
        _ => Err(reply.failure()),
    }
}

fn pinned(image: &Image) -> Option<&Digest> {
    match &image.version {
        Version::Digest(digest) => Some(digest),
        Version::Tag(_) => None,
    }
}

fn claimed(reply: &Reply) -> Option<Digest> {
    parse_digest(reply.headers().get(DIGEST_HEADER)?.to_str().ok()?)
}

async fn measure(image: &Image, mut reply: Reply) -> Result<Digest, Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Manifest {
        schema_version: u32,
    }
    let body = reply.body(MAX_MANIFEST).await?;
    // Any web page has a hash, and a signed schema 1 manifest's digest is not its hash.
    if !matches!(
        serde_json::from_slice(&body),
        Ok(Manifest { schema_version: 2 })
    ) {
        return Err(reply.bad("it is not an OCI or Docker schema 2 manifest"));
    }
    let expected = pinned(image).cloned().or_else(|| claimed(&reply));
    let digest = hash(
        expected
            .as_ref()
            .map_or(&DigestAlgorithm::Sha256, Digest::algorithm),
        &body,
    );
    digest
        .filter(|digest| expected.is_none_or(|expected| expected == *digest))
        .ok_or_else(|| reply.bad("the manifest does not match its digest"))
}

fn hash(algorithm: &DigestAlgorithm, bytes: &[u8]) -> Option<Digest> {
    let function = match algorithm {
        DigestAlgorithm::Sha256 => &ring::digest::SHA256,
        DigestAlgorithm::Sha384 => &ring::digest::SHA384,
        DigestAlgorithm::Sha512 => &ring::digest::SHA512,
        _ => return None,
    };
    parse_digest(&format!(
        "{algorithm}:{}",
        hex::encode(ring::digest::digest(function, bytes))
    ))
}
