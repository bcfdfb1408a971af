//! The aggregated API that `oc` expects, served in place of the CRDs' `v1`.
//!
//! It stores nothing. It forwards requests to the CRDs' `v1direct`, and adds what a CRD cannot do:
//! subresources such as `instantiate`, strategic merge patches, and ImageStreamTags. A request
//! enters at `server`, and `dispatch` chooses its handler.

mod access;
mod applied_tags;
mod bounded_patch;
mod call;
mod certificate;
mod discovery;
mod dispatch;
mod format;
mod forward;
mod front_proxy;
mod impersonation;
mod imports;
mod live_config;
mod log;
mod managed_fields;
mod memory;
mod preserve_fields;
mod probe;
mod proxy;
mod pushed_tags;
mod registration;
mod response;
mod review;
mod rollback;
mod rollouts;
mod route;
mod server;
mod stored_stream;
mod strategic;
mod stream_rewrite;
mod tag_list;
mod tag_view;
mod tags;
mod takeover;
mod translate;
mod update;
mod upstream;
mod websocket;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use certificate::Certificate;
use front_proxy::FrontProxy;
use prometheus::IntGauge;
pub use registration::is_ours;
use registration::{Outlook, Registration};
pub use response::StatusError;
use server::Credentials;
use takeover::Takeover;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use upstream::Upstream;

use crate::cluster::{Queries, Requests, Retry};

/// How often the certificate and the front proxy's settings are read again.
const REFRESH_INTERVAL: Duration = Duration::from_secs(30);
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// What the API needs of the daemon that it runs in.
pub struct Replica {
    pub requests: Requests,
    /// For asking registries, within the limits that the controllers keep.
    pub queries: Arc<Queries>,
    pub address: SocketAddr,
    /// It holds the API's Service, which has to lead to `address`.
    pub namespace: String,
    pub is_ready: Box<dyn Fn() -> bool + Send + Sync>,
    /// Notified once `v1` is ours, or the API server has said that it cannot be yet.
    pub checked: Arc<Notify>,
    /// It is 1 while `v1` is left to the CRDs because the API server cannot reach the daemon.
    pub unreachable: IntGauge,
}

/// Returns a future that serves the API for ever.
pub async fn start(replica: Replica) -> anyhow::Result<impl Future<Output = ()> + Send + use<>> {
    let (upstream, address) = (Upstream::new(&replica.requests), replica.address);
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    let certificate = Certificate::provide(&upstream, &replica.namespace).await?;
    let proxy = FrontProxy::read(&upstream).await?;
    let (publish, credentials) = watch::channel(Arc::new(Credentials::new(&certificate, proxy)?));
    let port = listener.local_addr()?.port();
    let registration =
        Registration::prepare(&upstream, &replica.namespace, port, certificate.bundle()).await?;
    if registration.standing().await? != Outlook::Crds {
        // The port or the certificate may be new, and an earlier daemon may have died in a probe.
        registration.register().await?;
        probe::remove(&upstream).await?;
        replica.checked.notify_one();
    }
    tracing::info!(%address, "serving the API for oc");
    Ok(async move {
        tokio::join!(
            server::serve(listener, credentials, upstream, replica.queries.clone()),
            stay_registered(&registration, &replica, certificate, publish)
        );
    })
}

/// A probe that was left behind would be unavailable, and would block the deletion of namespaces.
pub async fn stop(requests: &Requests) {
    let upstream = Upstream::new(requests);
    let _ = tokio::time::timeout(STOP_TIMEOUT, probe::remove(&upstream)).await;
}

/// Gives `v1` back to the CRDs, if an earlier daemon in `own_namespace` took it over.
pub async fn stand_down(requests: &Requests, own_namespace: &str) {
    if let Err(error) = withdraw(&Upstream::new(requests), own_namespace).await {
        tracing::warn!(%error, "cannot remove the APIServices of the API for oc");
    }
}

async fn withdraw(upstream: &Upstream, own_namespace: &str) -> Result<(), StatusError> {
    registration::unregister(upstream, own_namespace).await?;
    probe::remove(upstream).await
}

/// An APIService with no server behind it blocks the deletion of every namespace. So when our own
/// namespace is deleted, the APIServices have to go before the pods do.
async fn stay_registered(
    registration: &Registration,
    replica: &Replica,
    certificate: Certificate,
    publish: watch::Sender<Arc<Credentials>>,
) {
    let takeover = Takeover {
        registration,
        replica,
    };
    tokio::select! {
        () = takeover.run() => {}
        () = refresh_until_terminating(registration, certificate, publish) => {}
    }
    let mut retry = Retry::after_errors();
    while let Err(error) = withdraw(&registration.upstream, &replica.namespace).await {
        tracing::warn!(%error, "cannot remove the APIServices of the API for oc");
        tokio::time::sleep(retry.delay()).await;
    }
}

async fn refresh_until_terminating(
    registration: &Registration,
    mut registered: Certificate,
    publish: watch::Sender<Arc<Credentials>>,
) {
    let Registration {
        upstream,
        own_namespace,
        ..
    } = registration;
    let mut retry = Retry::after_errors();
    loop {
        let terminating = upstream.await_object(
            "/api/v1/namespaces",
            own_namespace,
            REFRESH_INTERVAL,
            registration::is_terminating,
        );
        let result = match terminating.await {
            Ok(Some(_)) => return,
            Ok(None) => refresh(registration, &mut registered, &publish).await,
            Err(error) => Err(error.into()),
        };
        match result {
            Ok(()) => retry.reset(),
            Err(error) => {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "cannot keep the API for oc up to date"
                );
                tokio::time::sleep(retry.delay()).await;
            }
        }
    }
}

/// Renews the certificate if it is due, and rereads the front proxy's settings.
async fn refresh(
    registration: &Registration,
    registered: &mut Certificate,
    publish: &watch::Sender<Arc<Credentials>>,
) -> anyhow::Result<()> {
    let Registration {
        upstream,
        own_namespace,
        ..
    } = registration;
    // A new certificate is served one interval after it is registered. By then, every API server
    // trusts it.
    let proxy = FrontProxy::read(upstream).await?;
    publish.send_replace(Arc::new(Credentials::new(registered, proxy)?));
    let certificate = Certificate::provide(upstream, own_namespace).await?;
    *registration.bundle.lock() = certificate.bundle();
    registration::refresh(upstream, own_namespace, &certificate.bundle()).await?;
    *registered = certificate;
    Ok(())
}
