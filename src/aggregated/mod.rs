//! The aggregated API that `oc` expects, served in place of the CRDs' `v1`.
//!
//! It stores nothing. It forwards requests to the CRDs' `v1direct`, and adds what a CRD cannot do:
//! subresources such as `instantiate`, strategic merge patches, and ImageStreamTags. A request
//! enters at `server`, and `dispatch` chooses its handler.

mod access;
mod bounded_patch;
mod call;
mod certificate;
mod discovery;
mod dispatch;
mod format;
mod forward;
mod front_proxy;
mod imports;
mod live_config;
mod log;
mod managed_fields;
mod preserve_fields;
mod proxy;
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
mod tag_view;
mod tags;
mod translate;
mod update;
mod upstream;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use certificate::Certificate;
use front_proxy::FrontProxy;
pub use registration::is_ours;
use server::Credentials;
use tokio::net::TcpListener;
use tokio::sync::watch;
use upstream::Upstream;

use crate::cluster::{Requests, Retry};

/// How often the certificate and the front proxy's settings are read again.
const REFRESH_INTERVAL: Duration = Duration::from_secs(30);

/// Registers the API, and returns a future that serves it for ever.
///
/// `own_namespace` holds the API's Service, whose port has to be that of `address`.
pub async fn start(
    requests: &Requests,
    address: SocketAddr,
    own_namespace: &str,
) -> anyhow::Result<impl Future<Output = ()> + use<>> {
    let upstream = Upstream::new(requests);
    let own_namespace = own_namespace.to_owned();
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    let certificate = Certificate::provide(&upstream, &own_namespace).await?;
    let proxy = FrontProxy::read(&upstream).await?;
    let (publish, credentials) = watch::channel(Arc::new(Credentials::new(&certificate, proxy)?));
    registration::register(
        &upstream,
        &own_namespace,
        listener.local_addr()?.port(),
        &certificate.bundle(),
    )
    .await?;
    tracing::info!(%address, "serving the API for oc");
    Ok(async move {
        tokio::join!(
            server::serve(listener, credentials, upstream.clone()),
            keep_refreshed(&upstream, &own_namespace, certificate, publish)
        );
    })
}

/// Gives `v1` back to the CRDs, if an earlier daemon in `own_namespace` took it over.
pub async fn stand_down(requests: &Requests, own_namespace: &str) {
    if let Err(error) = registration::unregister(&Upstream::new(requests), own_namespace).await {
        tracing::warn!(%error, "cannot remove the APIServices of the API for oc");
    }
}

async fn keep_refreshed(
    upstream: &Upstream,
    own_namespace: &str,
    mut registered: Certificate,
    publish: watch::Sender<Arc<Credentials>>,
) {
    let mut retry = Retry::after_errors();
    loop {
        match refresh_once(upstream, own_namespace, &mut registered, &publish).await {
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

/// Waits one interval, and then renews the certificate and rereads the front proxy's settings.
async fn refresh_once(
    upstream: &Upstream,
    own_namespace: &str,
    registered: &mut Certificate,
    publish: &watch::Sender<Arc<Credentials>>,
) -> anyhow::Result<()> {
    // An APIService with no server behind it blocks the deletion of every namespace. So when our
    // own namespace is deleted, the APIServices have to go before the pods do.
    let terminating = upstream
        .await_object(
            "/api/v1/namespaces",
            own_namespace,
            REFRESH_INTERVAL,
            registration::is_terminating,
        )
        .await?;
    if terminating.is_some() {
        registration::unregister(upstream, own_namespace).await?;
        return std::future::pending().await;
    }
    // A new certificate is served one interval after it is registered. By then, every API server
    // trusts it.
    let proxy = FrontProxy::read(upstream).await?;
    publish.send_replace(Arc::new(Credentials::new(registered, proxy)?));
    let certificate = Certificate::provide(upstream, own_namespace).await?;
    registration::refresh(upstream, own_namespace, &certificate.bundle()).await?;
    *registered = certificate;
    Ok(())
}
