//! The client against servers on loopback.

mod auth;
mod connections;
mod real;
mod redirects;
mod replies;
mod server;

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use self::server::Server;
use super::error::Error;
use super::*;
use crate::egress::Network;

const MANIFEST: &str = r#"{"schemaVersion":2,"manifests":[]}"#;

fn digest() -> String {
    format!(
        "sha256:{}",
        hex::encode(ring::digest::digest(
            &ring::digest::SHA256,
            MANIFEST.as_bytes()
        ))
    )
}

/// Has no proxy, and resolves no name to anything but loopback.
fn loopback() -> Network {
    Network {
        lookup: |name| {
            let found =
                (name == "registry.test").then_some(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)));
            Box::pin(async move { Ok(Vec::from_iter(found)) })
        },
        proxy: None,
        request_timeout: Duration::from_secs(30),
    }
}

fn client(flags: &str) -> Client {
    Client::on(loopback(), &Options::parse(flags).unwrap()).unwrap()
}

/// Resolves `team/app:v1` at `registry`, with consent to plain HTTP there and at `others`.
async fn resolve(registry: &Server, others: &[&Server], logins: &[&str]) -> Result<String, Error> {
    let flags = others
        .iter()
        .chain([&registry])
        .map(|server| format!("--plain-http-registry {} ", server.host));
    let keys = keyring(
        &logins
            .iter()
            .map(|login| (registry.host.as_str(), *login))
            .collect::<Vec<_>>(),
    );
    let resolved = client(&flags.collect::<String>())
        .resolve(&format!("{}/team/app:v1", registry.host), &keys)
        .await?;
    assert_eq!(
        resolved.reference,
        format!("{}/team/app@{}", registry.host, resolved.digest)
    );
    Ok(resolved.digest)
}

fn basic(login: &str) -> String {
    format!("Basic {}", STANDARD.encode(login))
}

pub(super) fn secret(kind: &str, key: &str, text: &str) -> Secret {
    let data = [(key.to_owned(), ByteString(text.into()))].into();
    Secret {
        type_: Some(kind.to_owned()),
        data: Some(data),
        ..Default::default()
    }
}

/// One Secret for each key and `user:password`.
pub(super) fn keyring(entries: &[(&str, &str)]) -> Keyring {
    let secrets = entries.iter().map(|(key, login)| {
        let config = json!({"auths": {*key: {"auth": STANDARD.encode(login)}}});
        secret(
            "kubernetes.io/dockerconfigjson",
            ".dockerconfigjson",
            &config.to_string(),
        )
    });
    Keyring::of(&secrets.collect::<Vec<_>>())
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, reason: &str, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.reason(), reason, "{error}");
    assert!(error.to_string().contains(words), "{error}");
    assert!(
        !format!("{error} {error:?}").contains("SECRET"),
        "{error:?}"
    );
}
