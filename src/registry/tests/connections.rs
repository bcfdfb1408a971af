//! TLS, DNS, timeouts and proxies.

use axum_server::tls_rustls::RustlsConfig;
use rcgen::{CertificateParams, KeyPair};
use tempfile::NamedTempFile;

use super::server::{manifest, redirect, status};
use super::*;

async fn resolve_at(client: &Client, host: &str) -> Result<String, Error> {
    client
        .resolve(&format!("{host}/app"), &Keyring::default())
        .await
        .map(|resolved| resolved.digest)
}

/// Serves `registry.test`. Returns the port and the certificate.
async fn serve_tls(last_year: i32) -> (u16, NamedTempFile) {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(["registry.test".into()]).unwrap();
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    let certificate = params.self_signed(&key).unwrap().pem();
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, &certificate).unwrap();
    let tls = RustlsConfig::from_pem(certificate.into(), key.serialize_pem().into())
        .await
        .unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0")
        .await
        .unwrap()
        .into_std()
        .unwrap();
    let port = listener.local_addr().unwrap().port();
    let routes = axum::Router::new().fallback(async || manifest());
    tokio::spawn(
        axum_server::from_tcp_rustls(listener, tls)
            .unwrap()
            .serve(routes.into_make_service()),
    );
    (port, file)
}

fn trusting(file: &NamedTempFile) -> Client {
    client(&format!(
        "--allow-registry * --registry-ca {}",
        file.path().display()
    ))
}

#[tokio::test]
async fn a_certificate_needs_a_known_authority_and_the_right_name() {
    let (port, authority) = serve_tls(4000).await;
    let host = format!("registry.test:{port}");
    assert_eq!(resolve_at(&trusting(&authority), &host).await, Ok(digest()));
    assert_fails(
        resolve_at(&client("--allow-registry *"), &host).await,
        "TLSFailure",
        "--registry-ca",
    );
    assert_fails(
        resolve_at(&trusting(&authority), &format!("127.0.0.1:{port}")).await,
        "TLSFailure",
        "another name",
    );
}

#[tokio::test]
async fn an_expired_certificate_is_named_without_the_time() {
    let (port, authority) = serve_tls(2001).await;
    let error = resolve_at(&trusting(&authority), &format!("registry.test:{port}"))
        .await
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("TLS with registry.test:{port} failed: its certificate has expired")
    );
}

#[test]
fn a_ca_file_without_certificates_stops_the_start() {
    let empty = NamedTempFile::new().unwrap();
    let options = Options {
        registry_ca: vec![empty.path().to_owned()],
        ..Default::default()
    };
    let error = Client::on(loopback(), &options).err().unwrap();
    assert!(
        format!("{error:#}").ends_with("it holds no PEM certificate"),
        "{error:#}"
    );
}

#[tokio::test]
async fn the_flag_that_the_operator_needs_is_named() {
    let registry = Server::start(|_| manifest()).await;
    let host = &registry.host;
    assert_fails(
        resolve_at(&client(""), host).await,
        "RegistryNotAllowed",
        &format!("--allow-registry {host}"),
    );
    let allowed = client(&format!("--allow-registry {host}"));
    assert_fails(
        resolve_at(&allowed, host).await,
        "TLSFailure",
        &format!("--plain-http-registry {host}"),
    );
    assert!(registry.asked().is_empty());
}

#[tokio::test]
async fn adding_each_flag_that_is_named_ends_with_the_image() {
    let mirror = Server::start(|_| manifest()).await;
    let location = format!("http://{}/copy", mirror.host);
    let registry = Server::start(move |_| redirect(&location)).await;
    let mut flags = vec![];
    while let Err(error) = resolve_at(&client(&flags.join(" ")), &registry.host).await {
        let message = error.to_string();
        let flag = message[message.find("--").expect(&message)..].to_owned();
        assert!(!flags.contains(&flag), "it is advised again: {message}");
        flags.push(flag);
    }
    assert_eq!(mirror.asked().len(), 1, "with {flags:?}");
}

#[tokio::test]
async fn the_resolvers_refusal_is_reported() {
    let result = resolve_at(&client("--allow-registry *"), "nowhere.test").await;
    assert_fails(result, "RegistryUnavailable", "cannot be resolved");
}

#[tokio::test]
async fn a_silent_registry_times_out() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let network = Network {
        request_timeout: Duration::from_millis(100),
        ..loopback()
    };
    let client = Client::on(
        network,
        &Options::parse(&format!("--plain-http-registry {host}")).unwrap(),
    )
    .unwrap();
    assert_fails(
        resolve_at(&client, &host).await,
        "RegistryUnavailable",
        "in time",
    );
}

#[tokio::test]
async fn a_proxy_is_asked_only_for_allowed_https_registries() {
    let proxy = Server::start(|_| status(403)).await;
    let plain = Server::start(|_| manifest()).await;
    let through = reqwest::Proxy::https(format!("http://{}", proxy.host)).unwrap();
    let options = Options::parse(&format!(
        "--allow-registry a.test --plain-http-registry {}",
        plain.host
    ))
    .unwrap();
    let client = Client::on(
        Network {
            proxy: Some(through),
            ..loopback()
        },
        &options,
    )
    .unwrap();
    assert_eq!(resolve_at(&client, &plain.host).await, Ok(digest()));
    assert_fails(
        resolve_at(&client, "b.test").await,
        "RegistryNotAllowed",
        "b.test",
    );
    assert_fails(
        resolve_at(&client, "a.test").await,
        "RegistryUnavailable",
        "a.test",
    );
    let asked: Vec<_> = proxy
        .asked()
        .iter()
        .map(|asked| format!("{} {}", asked.method, asked.uri))
        .collect();
    assert_eq!(asked, ["CONNECT a.test:443"]);
}
