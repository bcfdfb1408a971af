//! Finds a manifest's digest: from a HEAD request if possible, and otherwise by hashing it.

use http::{HeaderValue, Method, StatusCode};
use oci_spec::image::{Digest, DigestAlgorithm};
use serde::Deserialize;

use super::error::Error;
use super::image::{Image, Version, parse_digest};
use crate::egress::{self, Approved, Reply};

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
    http: &egress::Client,
    image: &Image,
    at: &Approved,
    authorization: Option<&HeaderValue>,
) -> Result<Answer, Error> {
    // HEAD comes first because Docker Hub counts each GET as a pull.
    let mut reply = http
        .send(Method::HEAD, at, MEDIA_TYPES, authorization)
        .await?;
    if reply.status() == StatusCode::OK
        && let Some(digest) = digest_in_header(&reply)
        && pinned(image).is_none_or(|pinned| *pinned == digest)
    {
        return Ok(Answer::Found(digest));
    }
    let needs_get = match reply.status() {
        // The reply has no digest that can be used.
        StatusCode::OK => true,
        // After a redirect, a storage service refuses a HEAD of a URL that was signed for GET.
        StatusCode::FORBIDDEN => !at.shares_credentials_with(&reply.from),
        // The registry does not support HEAD.
        StatusCode::BAD_REQUEST | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => {
            true
        }
        _ => false,
    };
    if needs_get {
        reply = http
            .send(Method::GET, at, MEDIA_TYPES, authorization)
            .await?;
    }
    match reply.status() {
        StatusCode::OK => digest_of_body(image, reply).await.map(Answer::Found),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Ok(Answer::Refused(Box::new(reply))),
        StatusCode::NOT_FOUND => Err(image.not_found()),
        _ => Err(reply.status_error().into()),
    }
}

/// The digest in the image's name, if it has one.
fn pinned(image: &Image) -> Option<&Digest> {
    match &image.version {
        Version::Digest(digest) => Some(digest),
        Version::Tag(_) => None,
    }
}

fn digest_in_header(reply: &Reply) -> Option<Digest> {
    parse_digest(reply.headers().get(DIGEST_HEADER)?.to_str().ok()?)
}

async fn digest_of_body(image: &Image, mut reply: Reply) -> Result<Digest, Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Manifest {
        schema_version: u32,
    }
    let body = reply.body(MAX_MANIFEST).await?;
    // Without this check any web page would yield a digest. Schema 1 is refused because the digest
    // of a signed manifest is not the hash of its bytes.
    if !matches!(
        serde_json::from_slice(&body),
        Ok(Manifest { schema_version: 2 })
    ) {
        return Err(reply
            .unusable("it is not an OCI or Docker schema 2 manifest")
            .into());
    }
    let expected = pinned(image).cloned().or_else(|| digest_in_header(&reply));
    let algorithm = expected
        .as_ref()
        .map_or(&DigestAlgorithm::Sha256, Digest::algorithm);
    match hash(algorithm, &body) {
        Some(digest) if expected.is_none_or(|expected| expected == digest) => Ok(digest),
        _ => Err(reply
            .unusable("the manifest does not match its digest")
            .into()),
    }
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
