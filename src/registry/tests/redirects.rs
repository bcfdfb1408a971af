//! Which redirects are followed, and where a login may go.

use axum::response::IntoResponse;

use super::server::{challenge, manifest, redirect};
use super::*;

/// Wants a Basic login, then redirects within itself, then to `target`.
async fn registry_sending_to(target: &Server) -> Server {
    let location = format!("http://{}/copy?signature=SECRET", target.host);
    Server::start(
        move |asked| match (asked.header("authorization"), asked.uri.path()) {
            ("", _) => challenge(r#"Basic realm="x""#),
            (_, "/moved") => redirect(&location),
            _ => redirect("/moved"),
        },
    )
    .await
}

#[tokio::test]
async fn a_login_follows_a_redirect_only_within_the_registry() {
    let mirror = Server::start(|_| manifest()).await;
    let registry = registry_sending_to(&mirror).await;
    assert_eq!(
        resolve(&registry, &[&mirror], &["me:SECRET"]).await,
        Ok(digest())
    );
    assert_eq!(
        registry.authorizations(),
        [String::new(), basic("me:SECRET"), basic("me:SECRET")]
    );
    assert_eq!(mirror.authorizations(), [""]);
}

#[tokio::test]
async fn a_redirect_to_a_server_that_is_not_allowed_is_not_followed() {
    let mirror = Server::start(|_| manifest()).await;
    let registry = registry_sending_to(&mirror).await;
    assert_fails(
        resolve(&registry, &[], &["me:SECRET"]).await,
        "RegistryNotAllowed",
        &mirror.host,
    );
    assert!(mirror.asked().is_empty());
}

#[tokio::test]
async fn a_redirects_target_cannot_ask_for_the_login() {
    let mirror = Server::start(|_| challenge(r#"Basic realm="x""#)).await;
    let registry = registry_sending_to(&mirror).await;
    assert_fails(
        resolve(&registry, &[&mirror], &["me:SECRET"]).await,
        "AccessDenied",
        "a login of its own",
    );
    assert_eq!(mirror.authorizations(), [""]);
}

#[tokio::test]
async fn a_redirects_target_may_hand_out_an_anonymous_token() {
    let mirror = Server::start(
        |asked| match (asked.uri.path(), asked.header("authorization")) {
            ("/token", _) => r#"{"token": "t"}"#.into_response(),
            (_, "Bearer t") => manifest(),
            _ => challenge(&format!(
                r#"Bearer realm="http://{}/token",scope="x y""#,
                asked.header("host")
            )),
        },
    )
    .await;
    let registry = registry_sending_to(&mirror).await;
    assert_eq!(
        resolve(&registry, &[&mirror], &["me:SECRET"]).await,
        Ok(digest())
    );
    assert_eq!(mirror.authorizations(), ["", "", "Bearer t"]);
    assert_eq!(mirror.asked()[1].uri, "/token?scope=x&scope=y");
}

#[tokio::test]
async fn a_loop_of_redirects_ends() {
    let registry = Server::start(|_| redirect("/again")).await;
    assert_fails(
        resolve(&registry, &[], &[]).await,
        "InvalidReply",
        "too many times",
    );
    assert_eq!(registry.asked().len(), 6);
}
