//! Which logins are tried for an image, and in which order.

use serde_json::json;

use super::*;
use crate::registry::tests::{keyring, secret};

fn logins(keys: &Keyring, image: &str) -> Vec<String> {
    let pair = |login: &Login| {
        STANDARD
            .decode(&login.header().as_bytes()["Basic ".len()..])
            .unwrap()
    };
    let logins = keys.logins_for(&Image::parse(image).unwrap());
    logins
        .into_iter()
        .map(|login| String::from_utf8(pair(login)).unwrap())
        .collect()
}

#[test]
fn keys_match_as_they_do_for_the_kubelet() {
    for (key, image, matches) in [
        ("quay.io", "quay.io/team/app", true),
        ("https://quay.io/", "quay.io/team/app", true),
        ("http://quay.io/v1/", "quay.io/team/app", true),
        ("quay.io/v2/team", "quay.io/team/app", true),
        ("quay.io/team", "quay.io/other/app", false),
        ("quay.io/team", "quay.io/teammate/app", true),
        ("quay.io/team/", "quay.io/teammate/app", false),
        ("quay.io", "quay.io:5000/app", false),
        ("quay.io:5000", "quay.io:5000/app", true),
        ("quay.io", "quay.io.example.com/app", false),
        ("*.example.com", "a.example.com/app", true),
        ("*.example.com", "a.b.example.com/app", false),
        ("*.example.com", "example.com/app", false),
        ("*-docker.pkg.dev", "us-docker.pkg.dev/app", true),
        ("https://index.docker.io/v1/", "nginx", true),
        ("index.docker.io", "docker.io/team/app", true),
        ("docker.io", "team/app", true),
        ("docker.io/library", "nginx", true),
        ("https://index.docker.io/v1/", "quay.io/app", false),
        ("*.*.io", "nginx", false),
        ("", "quay.io/app", false),
    ] {
        assert_eq!(
            logins(&keyring(&[(key, "me:pw")]), image).len(),
            usize::from(matches),
            "{key} for {image}"
        );
    }
}

#[test]
fn the_most_specific_login_comes_first_and_none_comes_twice() {
    let keys = keyring(&[
        ("*.io", "c:3"),
        ("quay.io", "b:2"),
        ("quay.io/team", "a:1"),
        ("https://quay.io", "b:2"),
    ]);
    assert_eq!(logins(&keys, "quay.io/team/app"), ["a:1", "b:2", "c:3"]);
}

#[test]
fn the_number_of_logins_tried_is_bounded() {
    let pairs: Vec<_> = (0..100).map(|n| format!("me:{n}")).collect();
    let keys = keyring(
        &pairs
            .iter()
            .map(|pair| ("quay.io", pair.as_str()))
            .collect::<Vec<_>>(),
    );
    assert_eq!(logins(&keys, "quay.io/app"), pairs[..MAX_LOGINS]);
}

#[test]
fn what_is_malformed_hides_nothing_else() {
    let modern = |text: &str| secret("kubernetes.io/dockerconfigjson", ".dockerconfigjson", text);
    let mixed = json!({"credsStore": "desktop", "auths": {
        "quay.io/a": 7,
        "quay.io/ap": {"auth": "!"},
        "quay.io/app": {"auth": STANDARD.encode("no colon")},
        "http://quay.io": {},
        "quay.io": {"auth": "YTpi\nOmM", "username": "ignored", "password": "ignored"},
    }});
    let keys = Keyring::of(&[
        Secret::default(),
        modern("{"),
        modern(r#"{"auths": []}"#),
        secret(
            "Opaque",
            ".dockercfg",
            r#"{"quay.io": {"username": "not", "password": "this"}}"#,
        ),
        modern(&mixed.to_string()),
        secret(
            "kubernetes.io/dockercfg",
            ".dockercfg",
            r#"{"quay.io": {"Username": "old", "Password": "style"}}"#,
        ),
    ]);
    assert_eq!(logins(&keys, "quay.io/app"), ["a:b:c", "old:style"]);
}
