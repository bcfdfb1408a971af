//! Accepts the API server's connections, and nobody else's.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::{Request, StatusCode};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::sign::SingleCertAndKey;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::call::Call;
use super::certificate::{Certificate, provider};
use super::front_proxy::{FrontProxy, common_name};
use super::refusal::{Answer, Refusal};
use super::upstream::Upstream;

/// The API server's own limit.
const LARGEST_BODY: usize = 3 * 1024 * 1024;
const HANDSHAKE: Duration = Duration::from_secs(10);
const UPLOAD: Duration = Duration::from_secs(60);

pub struct Trust {
    tls: TlsAcceptor,
    proxy: FrontProxy,
}

type Current = watch::Receiver<Arc<Trust>>;

impl Trust {
    pub fn new(certificate: &Certificate, proxy: FrontProxy) -> anyhow::Result<Trust> {
        let provider = Arc::new(provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(
            proxy.authorities.clone(),
            provider.clone(),
        );
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.build()?)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(certificate.pair()?)));
        // The API server resumes no session, so keeping them would only take memory.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        Ok(Trust {
            tls: Arc::new(config).into(),
            proxy,
        })
    }
}

pub async fn serve(mut listener: TcpListener, trust: Current, upstream: Upstream) {
    loop {
        // This waits out errors, such as having no file descriptor left.
        let (stream, address) = axum::serve::Listener::accept(&mut listener).await;
        let (trust, upstream) = (trust.clone(), upstream.clone());
        tokio::spawn(async move {
            if let Err(error) = converse(stream, &trust, &upstream).await {
                tracing::debug!(%error, %address, "a connection to the API for oc has failed");
            }
        });
    }
}

async fn converse(stream: TcpStream, trust: &Current, upstream: &Upstream) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    let handshake = trust.borrow().tls.accept(stream);
    let stream = timeout(HANDSHAKE, handshake).await??;
    let peer = stream
        .get_ref()
        .1
        .peer_certificates()
        .and_then(<[_]>::first)
        .and_then(common_name)
        .unwrap_or_default();
    let service = service_fn(|request| async {
        // Boxed, or each open watch would keep the memory of the largest handler.
        let answer = Box::pin(respond(request, &peer, trust, upstream)).await;
        Ok::<_, Infallible>(answer.unwrap_or_else(Refusal::into_response))
    });
    Ok(hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await?)
}

async fn respond(
    request: Request<Incoming>,
    peer: &str,
    trust: &Current,
    upstream: &Upstream,
) -> Answer {
    let (head, body) = request.into_parts();
    let caller = trust.borrow().proxy.caller(peer, &head.headers);
    let caller = caller
        .ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "Unauthorized", "Unauthorized"))?;
    let body = timeout(UPLOAD, axum::body::to_bytes(Body::new(body), LARGEST_BODY)).await;
    let body = body.map_err(|_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "Timeout",
            "the body did not arrive",
        )
    })?;
    let body = body.map_err(|_| {
        let message = format!("the body is cut short, or has more than {LARGEST_BODY} bytes");
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "RequestEntityTooLarge",
            message,
        )
    })?;
    let (path, query) = (
        head.uri.path().to_owned(),
        head.uri.query().unwrap_or_default().to_owned(),
    );
    let call = Call {
        upstream: upstream.clone(),
        caller,
        method: head.method,
        path,
        query,
        headers: head.headers,
        body,
    };
    super::answer(&call).await
}
