//! The TLS server. It accepts connections only from the API server's front proxy.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures::{StreamExt, TryStreamExt};
use http::{Method, Request};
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
use super::memory::{self, Memory};
use super::response::{ApiResult, Reason, StatusError};
use super::route::Route;
use super::upstream::Upstream;
use super::websocket;
use crate::api::Extent;
use crate::cluster::{Budget, Queries};

const MAX_BODY: usize = Extent::OBJECT.bytes;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// The server's certificate, and how it recognises the front proxy. Both change while it runs.
pub struct Credentials {
    tls: TlsAcceptor,
    proxy: FrontProxy,
}

type CurrentCredentials = watch::Receiver<Arc<Credentials>>;

/// What every connection uses.
struct Shared {
    credentials: CurrentCredentials,
    upstream: Upstream,
    queries: Arc<Queries>,
    budget: Budget,
}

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

pub async fn serve(
    mut listener: TcpListener,
    credentials: CurrentCredentials,
    upstream: Upstream,
    queries: Arc<Queries>,
) {
    let shared = Arc::new(Shared {
        credentials,
        upstream,
        queries,
        budget: memory::budget(),
    });
    loop {
        // axum's `accept` retries after errors, such as running out of file descriptors.
        let (stream, address) = axum::serve::Listener::accept(&mut listener).await;
        let shared = shared.clone();
        tokio::spawn(async move {
            if let Err(error) = serve_connection(stream, &shared).await {
                tracing::debug!(%error, %address, "a connection to the API for oc has failed");
            }
        });
    }
}

async fn serve_connection(stream: TcpStream, shared: &Shared) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    let handshake = shared.credentials.borrow().tls.accept(stream);
    let stream = timeout(HANDSHAKE_TIMEOUT, handshake).await??;
    let (_, session) = stream.get_ref();
    let certificate = session.peer_certificates().and_then(|chain| chain.first());
    let peer = certificate.and_then(common_name).unwrap_or_default();
    let service = service_fn(|request| async {
        // Boxed, or each open watch would keep the memory of the largest handler.
        let answer = Box::pin(respond(request, &peer, shared)).await;
        Ok::<_, Infallible>(answer.unwrap_or_else(StatusError::into_response))
    });
    Ok(hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades()
        .await?)
}

async fn respond(request: Request<Incoming>, peer: &str, shared: &Shared) -> ApiResult {
    let (mut head, body) = request.into_parts();
    let caller = shared
        .credentials
        .borrow()
        .proxy
        .caller(peer, &head.headers);
    let Some(caller) = caller else {
        return Err(StatusError::new(Reason::Unauthorized, "Unauthorized"));
    };
    let route = Route::of(head.uri.path());
    let memory = match route.as_ref().filter(|_| head.method == Method::GET) {
        // If these were refused, the API server would take the whole API to be unavailable.
        Some(Route::Discovery(_) | Route::OpenApi(_) | Route::Probe) => Ok(Memory::default()),
        _ => Memory::of_request(
            &shared.budget,
            route
                .as_ref()
                .and_then(Route::namespace)
                .unwrap_or_default(),
        ),
    };
    let body = if head.method == Method::GET {
        Body::empty()
    } else {
        Body::new(body)
    };
    let (body, memory) = timeout(BODY_TIMEOUT, read_body(body, memory))
        .await
        .map_err(|_| StatusError::new(Reason::Timeout, "the body did not arrive"))??;
    let upgrade = websocket::requested(&mut head).await;
    let call = Call {
        upstream: Upstream {
            memory: memory.clone(),
            ..shared.upstream.clone()
        },
        queries: shared.queries.clone(),
        caller,
        method: head.method,
        query: head.uri.query().unwrap_or_default().to_owned(),
        headers: head.headers,
        body,
    };
    let upgrade = upgrade.filter(|_| websocket::is_watch(&call, route.as_ref()));
    let response = dispatch(&call, route).await?;

    // What is left of the request is its response, which a caller may be slow to read. One that is
    // made as it is sent has no size yet, and accounts for itself.
    if let Some(size) = response.body().size_hint().exact() {
        memory.keep(size as usize);
    }
    let keep_until_sent = move |_: &Bytes| _ = &memory;
    let response =
        response.map(|body| Body::from_stream(body.into_data_stream().inspect_ok(keep_until_sent)));
    Ok(match upgrade {
        Some(upgrade) if response.status().is_success() => {
            websocket::accept(upgrade, response.into_body())
        }
        _ => response,
    })
}

/// A body that is refused is still read to its end, though not kept. Otherwise the API server would
/// report a broken connection in place of the refusal.
async fn read_body(
    body: Body,
    mut memory: Result<Memory, StatusError>,
) -> Result<(Bytes, Memory), StatusError> {
    let mut chunks = body.into_data_stream();
    let mut bytes = vec![];
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| StatusError::bad_request("the body is cut short"))?;
        let length = bytes.len() + chunk.len();
        memory = memory.and_then(|memory| {
            if length > MAX_BODY {
                let message = format!("the body has more than {MAX_BODY} bytes");
                return Err(StatusError::new(Reason::RequestEntityTooLarge, message));
            }
            memory.reserve(length).map(|()| memory)
        });
        match memory {
            Ok(_) => bytes.extend_from_slice(&chunk),
            Err(_) => bytes = vec![],
        }
    }
    Ok((bytes.into(), memory?))
}
