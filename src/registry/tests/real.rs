//! The client against a real registry.

use testbed::Registry;

use super::*;

#[test]
fn a_real_registry_with_a_password() {
    let registry = Registry::start("me", "SECRET").unwrap();
    let host = registry.host();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let client =
        Client::new(&Options::parse(&format!("--plain-http-registry {host}")).unwrap()).unwrap();
    let resolve = |name: &str, logins: &[&str]| {
        let keys = keyring(
            &logins
                .iter()
                .map(|login| (host.as_str(), *login))
                .collect::<Vec<_>>(),
        );
        runtime
            .block_on(client.resolve(&format!("{host}/{name}"), &keys))
            .map(|resolved| resolved.digest)
    };
    let right = &["me:SECRET"];

    let first = registry.push("team/app", "v1", "one").unwrap();
    assert_eq!(resolve("team/app:v1", right).unwrap(), first);
    let second = registry.push("team/app", "v1", "two").unwrap();
    assert_ne!(first, second);
    assert_eq!(
        resolve("team/app:v1", &["me:stale", "me:SECRET"]).unwrap(),
        second
    );
    assert_eq!(
        resolve(&format!("team/app:v1@{first}"), right).unwrap(),
        first
    );

    assert_fails(
        resolve("team/app:v1", &[]),
        "NoPullSecret",
        "no pull secret",
    );
    assert_fails(
        resolve("team/app:v1", &["me:SECRET-stale"]),
        "Unauthorized",
        "password",
    );
    assert_fails(
        resolve("team/app:v2", &["me:SECRET", "me:stale"]),
        "NotFound",
        "no tag v2",
    );
    assert_fails(
        resolve(&format!("team/other@{first}"), right),
        "NotFound",
        "no digest",
    );

    registry.stop();
    assert_fails(
        resolve("team/app:v1", right),
        "RegistryUnavailable",
        "is down",
    );
    // The same fault has to give the same words, or each poll would rewrite the stream's status.
    let failure = || resolve("team/app:v1", right).unwrap_err().to_string();
    assert_eq!(failure(), failure());
    registry.start_again().unwrap();
    assert_eq!(resolve("team/app:v1", right).unwrap(), second);
}
