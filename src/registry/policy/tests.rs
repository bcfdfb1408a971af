//! What each combination of flags allows. No request is sent.

use super::*;
use crate::egress::Referral::{Redirect, TokenServer};
fn policy(flags: &str) -> Policy {
    from_options(&Options::parse(flags).unwrap()).unwrap()
}

/// The approved origin, or the name of the error's variant.
fn verdict(result: Result<Approved, Error>) -> String {
    let error = match result {
        Ok(approved) => return approved.url().origin().ascii_serialization(),
        Err(Error::Egress(error)) => format!("{error:?}"),
        Err(error) => format!("{error:?}"),
    };
    error
        .chars()
        .take_while(char::is_ascii_alphabetic)
        .collect()
}

#[test]
fn an_import_starts_only_at_an_allowed_registry() {
    for (flags, registry, expected) in [
        ("", "docker.io", "https://registry-1.docker.io"),
        ("", "Quay.io:443", "https://quay.io"),
        ("", "quay.io:8443", "NotAllowed"),
        ("", "quay.io.example.com", "NotAllowed"),
        ("", "localhost:5000", "NotAllowed"),
        ("", "auth.docker.io", "NotAllowed"),
        ("", "quay.io:70000", "BadName"),
        ("--allow-registry a.test", "a.test", "https://a.test"),
        ("--allow-registry a.test", "quay.io", "NotAllowed"),
        ("--allow-registry a.test:443", "a.test", "https://a.test"),
        ("--allow-registry a.test:5000", "a.test", "NotAllowed"),
        (
            "--allow-registry index.docker.io",
            "docker.io",
            "https://registry-1.docker.io",
        ),
        (
            "--allow-registry *.a.test",
            "x.y.a.test",
            "https://x.y.a.test",
        ),
        ("--allow-registry *.a.test", "a.test", "NotAllowed"),
        ("--allow-registry *.a.test", "xa.test", "NotAllowed"),
        ("--allow-registry *.a.test", "x.a.test:5000", "NotAllowed"),
        (
            "--allow-registry *.a.test:5000",
            "x.a.test:5000",
            "https://x.a.test:5000",
        ),
        (
            "--allow-registry *",
            "10.0.0.1:5000",
            "https://10.0.0.1:5000",
        ),
        (
            "--integrated-registry a.test:5000",
            "a.test:5000",
            "https://a.test:5000",
        ),
        (
            "--integrated-registry a.test:5000",
            "quay.io",
            "https://quay.io",
        ),
        ("--plain-http-registry a.test", "a.test", "http://a.test"),
        (
            "--plain-http-registry a.test",
            "a.test:443",
            "https://a.test",
        ),
        ("--plain-http-registry a.test", "a.test:5000", "NotAllowed"),
        ("--plain-http-registry a.test", "quay.io", "https://quay.io"),
        ("--allow-registry *", "169.254.169.254", "LinkLocal"),
        ("--allow-registry *", "2852039166:80", "LinkLocal"),
        ("--allow-registry *", "0xa9.0376.43518", "LinkLocal"),
        (
            "--plain-http-registry 169.254.0.1",
            "169.254.0.1",
            "LinkLocal",
        ),
        ("--allow-link-local", "169.254.0.1", "NotAllowed"),
        (
            "--allow-link-local --allow-registry *",
            "169.254.0.1",
            "https://169.254.0.1",
        ),
    ] {
        assert_eq!(
            verdict(approve(&policy(flags), registry, "/v2/")),
            expected,
            "{registry} with {flags:?}"
        );
    }
}

#[test]
fn redirects_and_token_servers_are_held_to_the_same_rules() {
    let one = "--allow-registry r.a.test:5050";
    let plain = "--plain-http-registry p.test";
    let any = "--allow-registry *";
    let both = &format!("{plain} {any}");
    for (flags, registry, referral, to, expected) in [
        (
            "",
            "docker.io",
            TokenServer,
            "https://auth.docker.io/token",
            "https://auth.docker.io",
        ),
        (
            "",
            "docker.io",
            Redirect,
            "https://auth.docker.io/",
            "ReferralNotAllowed",
        ),
        (
            "",
            "quay.io",
            TokenServer,
            "https://auth.docker.io/token",
            "ReferralNotAllowed",
        ),
        (
            "",
            "quay.io",
            Redirect,
            "https://ghcr.io/",
            "https://ghcr.io",
        ),
        (
            "",
            "registry.gitlab.com",
            TokenServer,
            "https://gitlab.com/jwt/auth",
            "https://gitlab.com",
        ),
        (
            "",
            "registry.k8s.io",
            Redirect,
            "https://us-docker.pkg.dev/",
            "https://us-docker.pkg.dev",
        ),
        (
            one,
            "r.a.test:5050",
            TokenServer,
            "https://r.a.test/jwt",
            "https://r.a.test",
        ),
        (
            one,
            "r.a.test:5050",
            TokenServer,
            "https://r.a.test:6443/",
            "ReferralNotAllowed",
        ),
        (
            one,
            "r.a.test:5050",
            TokenServer,
            "https://auth.a.test/",
            "ReferralNotAllowed",
        ),
        (
            one,
            "r.a.test:5050",
            Redirect,
            "https://r.a.test/",
            "ReferralNotAllowed",
        ),
        (
            plain,
            "p.test",
            TokenServer,
            "http://p.test/token",
            "http://p.test",
        ),
        (
            plain,
            "p.test",
            Redirect,
            "https://p.test/",
            "https://p.test",
        ),
        (
            both,
            "p.test",
            TokenServer,
            "http://q.test/token",
            "PlainHttp",
        ),
        (both, "a.test", Redirect, "http://p.test/", "Downgrade"),
        (both, "a.test", TokenServer, "http://p.test/", "Downgrade"),
        (
            any,
            "a.test",
            Redirect,
            "https://169.254.169.254/",
            "LinkLocal",
        ),
        (
            any,
            "a.test",
            TokenServer,
            "https://[::ffff:169.254.169.254]/",
            "LinkLocal",
        ),
        (any, "a.test", Redirect, "file:///etc/passwd", "BadReply"),
        (any, "a.test", Redirect, "https://me:pw@b.test/", "BadReply"),
    ] {
        let policy = policy(flags);
        let from = approve(&policy, registry, "/v2/").unwrap();
        let found = verdict(
            policy
                .follow(&from, referral, to.parse().unwrap())
                .map_err(Error::from),
        );
        assert_eq!(
            found, expected,
            "{referral:?} from {registry} to {to} with {flags:?}"
        );
    }
}

#[test]
fn link_local_and_metadata_addresses_need_the_flag() {
    let strict = policy("");
    let lax = policy("--allow-link-local");
    let refused = "169.254.0.0 169.254.255.255 fe80::1 febf::1 ::ffff:169.254.169.254 \
        ::169.254.169.254 64:ff9b::a9fe:a9fe 100.100.100.200 ::ffff:100.100.100.200 \
        168.63.129.16 192.0.0.192 fd00:ec2::254 fd00:ec2::23 fd20:ce::254";
    for address in refused.split_whitespace().map(|text| text.parse().unwrap()) {
        assert!(
            !strict.may_connect(address) && lax.may_connect(address),
            "{address}"
        );
    }
    for address in
        "169.253.255.255 169.255.0.0 10.0.0.1 127.0.0.1 ::1 fd00::1 64:ff9b::a00:1".split(' ')
    {
        assert!(strict.may_connect(address.parse().unwrap()), "{address}");
    }
}
