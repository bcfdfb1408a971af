//! The TLS server. It accepts connections only from the API server's front proxy.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::Request;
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
use super::dispatch::dispatch;
use super::front_proxy::{FrontProxy, common_name};
use super::response::{ApiResult, Reason, StatusError};
use super::upstream::Upstream;

/// The API server's own limit.
const MAX_BODY: usize = 3 * 1024 * 1024;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// The server's certificate, and how it recognises the front proxy. Both change while it runs.
pub struct Credentials {
    tls: TlsAcceptor,
    proxy: FrontProxy,
}

type CurrentCredentials = watch::Receiver<Arc<Credentials>>;

impl Credentials {
    pub fn new(certificate: &Certificate, proxy: FrontProxy) -> anyhow::Result<Credentials> {
        let provider = Arc::new(provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(
            proxy.authorities.clone(),
            provider.clone(),
        );
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.build()?)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(certificate.key_pair()?)));
        // The API server resumes no session, so keeping them would only take memory.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        Ok(Credentials {
            tls: Arc::new(config).into(),
            proxy,
        })
    }
}

pub async fn serve(mut listener: TcpListener, credentials: CurrentCredentials, upstream: Upstream) {
    loop {
        // axum's `accept` retries after errors, such as running out of file descriptors.
        let (stream, address) = axum::serve::Listener::accept(&mut listener).await;
        let credentials = credentials.clone();
        let upstream = upstream.clone();
        tokio::spawn(async move {
            if let Err(error) = serve_connection(stream, &credentials, &upstream).await {
                tracing::debug!(%error, %address, "a connection to the API for oc has failed");
            }
        });
    }
}

async fn serve_connection(
    stream: TcpStream,
    credentials: &CurrentCredentials,
    upstream: &Upstream,
) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    let handshake = credentials.borrow().tls.accept(stream);
    let stream = timeout(HANDSHAKE_TIMEOUT, handshake).await??;
    let (_, session) = stream.get_ref();
    let certificate = session.peer_certificates().and_then(|chain| chain.first());
    let peer = certificate.and_then(common_name).unwrap_or_default();
    let service = service_fn(|request| async {
        // Boxed, or each open watch would keep the memory of the largest handler.
        let answer = Box::pin(respond(request, &peer, credentials, upstream)).await;
        Ok::<_, Infallible>(answer.unwrap_or_else(StatusError::into_response))
    });
    Ok(hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await?)
}

async fn respond(
    request: Request<Incoming>,
    peer: &str,
    credentials: &CurrentCredentials,
    upstream: &Upstream,
) -> ApiResult {
    let (head, body) = request.into_parts();
    let caller = credentials.borrow().proxy.caller(peer, &head.headers);
    let Some(caller) = caller else {
        return Err(StatusError::new(Reason::Unauthorized, "Unauthorized"));
    };
    let read_body = axum::body::to_bytes(Body::new(body), MAX_BODY);
    let Ok(body) = timeout(BODY_TIMEOUT, read_body).await else {
        return Err(StatusError::new(Reason::Timeout, "the body did not arrive"));
    };
    let Ok(body) = body else {
        let message = format!("the body is cut short, or has more than {MAX_BODY} bytes");
        return Err(StatusError::new(Reason::RequestEntityTooLarge, message));
    };
    let call = Call {
        upstream: upstream.clone(),
        caller,
        method: head.method,
        path: head.uri.path().to_owned(),
        query: head.uri.query().unwrap_or_default().to_owned(),
        headers: head.headers,
        body,
    };
    dispatch(&call).await
}
