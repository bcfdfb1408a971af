//! How a digest is found, and how an unusable reply is reported.

use std::convert::Infallible;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::Method;

use super::server::{manifest, status};
use super::*;

#[tokio::test]
async fn one_head_that_accepts_indexes_is_enough() {
    let registry = Server::start(|_| manifest()).await;
    assert_eq!(resolve(&registry, &[], &["me:SECRET"]).await, Ok(digest()));
    let [asked] = &registry.asked()[..] else {
        panic!("not exactly one request")
    };
    assert_eq!(
        (&asked.method, asked.uri.path()),
        (&Method::HEAD, "/v2/team/app/manifests/v1")
    );
    assert!(
        asked.header("accept").contains("image.index.v1")
            && asked.header("accept").contains("manifest.list.v2")
    );
    assert_eq!(asked.header("authorization"), "");
}

#[tokio::test]
async fn the_manifest_is_hashed_when_head_gives_no_digest() {
    let heads: [fn() -> Response; 4] = [
        || status(200),
        || status(405),
        || [("docker-content-digest", "sha256:short")].into_response(),
        || {
            [(
                "docker-content-digest",
                "md5:d41d8cd98f00b204e9800998ecf8427e",
            )]
            .into_response()
        },
    ];
    for head in heads {
        let registry = Server::start(move |asked| {
            if asked.method == Method::HEAD {
                head()
            } else {
                MANIFEST.into_response()
            }
        })
        .await;
        assert_eq!(resolve(&registry, &[], &[]).await, Ok(digest()));
    }
}

#[tokio::test]
async fn bad_replies_are_named() {
    fn endless() -> Response {
        Body::from_stream(futures::stream::repeat(Ok::<_, Infallible>(
            &[b' '; 65536][..],
        )))
        .into_response()
    }
    let cases: [(fn() -> Response, _, _); 9] = [
        (|| status(404), "NotFound", "team/app has no tag v1"),
        (|| status(429), "RateLimited", "rate"),
        (|| status(503), "RegistryUnavailable", "server error"),
        (|| status(403), "InvalidReply", "403"),
        (|| status(302), "InvalidReply", "no valid location"),
        (|| status(200), "InvalidReply", "not an OCI"),
        (
            || r#"{"schemaVersion":1}"#.into_response(),
            "InvalidReply",
            "not an OCI",
        ),
        (
            || manifest().map(|_| Body::from(r#"{"schemaVersion":2}"#)),
            "InvalidReply",
            "does not match",
        ),
        (endless, "InvalidReply", "too large"),
    ];
    for (get, reason, words) in cases {
        let registry = Server::start(move |asked| {
            if asked.method == Method::HEAD {
                status(405)
            } else {
                get()
            }
        })
        .await;
        assert_fails(resolve(&registry, &[], &[]).await, reason, words);
    }
}

#[tokio::test]
async fn a_registry_cannot_swap_the_digest_that_a_name_gives() {
    let registry = Server::start(|_| manifest()).await;
    let client = client(&format!("--plain-http-registry {}", registry.host));
    let resolve = async |digest| {
        client
            .resolve(
                &format!("{}/app@{digest}", registry.host),
                &Keyring::default(),
            )
            .await
    };
    assert_fails(
        resolve(format!("sha256:{}", "0".repeat(64))).await,
        "InvalidReply",
        "does not match",
    );
    let longer = format!(
        "sha512:{}",
        hex::encode(ring::digest::digest(
            &ring::digest::SHA512,
            MANIFEST.as_bytes()
        ))
    );
    assert_eq!(resolve(longer.clone()).await.unwrap().digest, longer);
}
