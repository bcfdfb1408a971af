//! Logins, challenges and token servers.

use axum::response::{IntoResponse, Response};

use super::server::{Asked, challenge, manifest, status};
use super::*;

fn grant(asked: &Asked) -> Response {
    match asked.header("authorization") {
        "" => r#"{"access_token": "anonymous"}"#.into_response(),
        login if login == basic("owner:SECRET") => {
            r#"{"token": "SECRET", "access_token": "SECRET"}"#.into_response()
        }
        login if login == basic("guest:SECRET") => r#"{"token": "guest"}"#.into_response(),
        _ => status(401),
    }
}

async fn registry_admitting(token: &'static str, tokens: &Server) -> Server {
    let demand = format!(
        r#"Basic realm="x", bearer Realm="http://{}/token?a=b",service="a, b""#,
        tokens.host
    );
    Server::start(
        move |asked| match asked.header("authorization").strip_prefix("Bearer ") {
            Some(shown) if shown == token => manifest(),
            _ => challenge(&demand),
        },
    )
    .await
}

#[tokio::test]
async fn logins_are_tried_in_turn_and_the_registry_sees_only_tokens() {
    let tokens = Server::start(grant).await;
    let registry = registry_admitting("SECRET", &tokens).await;
    let logins = ["owner:stale", "guest:SECRET", "owner:SECRET", "never:tried"];
    assert_eq!(resolve(&registry, &[&tokens], &logins).await, Ok(digest()));
    assert_eq!(
        registry.authorizations(),
        ["", "Bearer guest", "Bearer SECRET"]
    );
    assert_eq!(tokens.asked().len(), 3);
    assert_eq!(
        tokens.asked()[0].uri,
        "/token?a=b&service=a%2C+b&scope=repository%3Ateam%2Fapp%3Apull"
    );
}

#[tokio::test]
async fn each_way_of_lacking_access_is_named() {
    let tokens = Server::start(grant).await;
    let registry = registry_admitting("SECRET", &tokens).await;
    for (logins, reason, words) in [
        (&[][..], "NoPullSecret", "no pull secret"),
        (&["owner:SECRET-stale"], "Unauthorized", "password"),
        (
            &["guest:SECRET", "owner:stale"],
            "AccessDenied",
            "no access",
        ),
    ] {
        assert_fails(resolve(&registry, &[&tokens], logins).await, reason, words);
    }
}

#[tokio::test]
async fn a_public_image_needs_no_secret_and_survives_a_stale_one() {
    let tokens = Server::start(grant).await;
    let registry = registry_admitting("anonymous", &tokens).await;
    assert_eq!(resolve(&registry, &[&tokens], &[]).await, Ok(digest()));
    assert_eq!(
        resolve(&registry, &[&tokens], &["owner:stale"]).await,
        Ok(digest())
    );
}

#[tokio::test]
async fn a_token_server_that_is_not_allowed_is_not_contacted() {
    let tokens = Server::start(grant).await;
    let registry = registry_admitting("SECRET", &tokens).await;
    assert_fails(
        resolve(&registry, &[], &["owner:SECRET"]).await,
        "RegistryNotAllowed",
        &tokens.host,
    );
    assert!(tokens.asked().is_empty());
}

#[tokio::test]
async fn a_grant_without_a_usable_token_is_refused() {
    let huge = format!(r#"{{"token": "{}"}}"#, "SECRET".repeat(30_000));
    for (body, words) in [
        ("SECRET", "no token"),
        (r#"{"token": "SECRET\n"}"#, "no token"),
        (&huge, "too large"),
    ] {
        let body = body.to_owned();
        let tokens = Server::start(move |_| body.clone().into_response()).await;
        let registry = registry_admitting("SECRET", &tokens).await;
        assert_fails(
            resolve(&registry, &[&tokens], &[]).await,
            "InvalidReply",
            words,
        );
    }
}

#[tokio::test]
async fn a_challenge_that_cannot_be_met_is_named() {
    for (demand, words) in [
        ("Negotiate", "neither"),
        (r#"Bearer realm="#, "neither"),
        ("Bearer a=b", "token server"),
    ] {
        let registry = Server::start(move |_| challenge(demand)).await;
        assert_fails(
            resolve(&registry, &[], &["owner:SECRET"]).await,
            "InvalidReply",
            words,
        );
        assert_eq!(registry.authorizations(), [""]);
    }
}

#[tokio::test]
async fn a_stale_login_is_tried_once_for_all_of_a_namespaces_tags_and_a_new_one_at_once() {
    let right = basic("owner:SECRET");
    let registry = Server::start(move |asked| match asked.header("authorization") {
        login if login == right => manifest(),
        _ => challenge("Basic"),
    })
    .await;
    let client = client(&format!("--plain-http-registry {}", registry.host));
    let import = async |namespace, login, tag: u32| {
        let image = format!("{}/app:{tag}", registry.host);
        let keys = keyring(&[(&registry.host, login)]);
        client.for_namespace(namespace).resolve(&image, &keys).await
    };
    let tries = || {
        let sent = registry.authorizations();
        sent.iter()
            .filter(|it| **it == basic("owner:stale"))
            .count()
    };
    for tag in 0..5 {
        assert_fails(
            import("shop", "owner:stale", tag).await,
            "Unauthorized",
            "password",
        );
    }
    assert_eq!(tries(), 1);
    assert_fails(
        import("other", "owner:stale", 0).await,
        "Unauthorized",
        "password",
    );
    assert_eq!(tries(), 2);
    assert_eq!(
        import("shop", "owner:SECRET", 0).await.unwrap().digest,
        digest()
    );
}

#[tokio::test]
async fn a_registry_is_left_alone_for_as_long_as_it_asks() {
    let date = chrono::Utc::now() + Duration::from_secs(600);
    let date = date.format("%a, %d %b %Y %T GMT").to_string();
    for (code, header, seconds) in [
        (429, "600", 600),
        (503, "600", 600),
        (429, date.as_str(), 600),
        (429, "999999999999", 6 * 3600),
    ] {
        let header = header.to_owned();
        let refuse =
            move |_: &Asked| ([("retry-after", header.as_str())], status(code)).into_response();
        let registry = Server::start(refuse).await;
        let client = client(&format!("--plain-http-registry {}", registry.host));
        for tag in 0..3 {
            let image = format!("{}/app:{tag}", registry.host);
            let error = client
                .resolve(&image, &Keyring::default())
                .await
                .unwrap_err();
            let wait = error.retry_after().unwrap().as_secs();
            assert!((seconds - 120..=seconds).contains(&wait), "{wait}");
        }
        assert_eq!(registry.asked().len(), 1);
    }
}
