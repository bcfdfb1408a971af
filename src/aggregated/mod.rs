//! The API that `oc` expects, served in place of the CRDs' `v1`.
//!
//! It stores nothing. It forwards to `v1direct`, and adds what a CRD cannot do.

mod access;
mod call;
mod certificate;
mod discovery;
mod forward;
mod front_proxy;
mod imports;
mod keep;
mod log;
mod pieces;
mod refusal;
mod registration;
mod rollouts;
mod route;
mod server;
mod strategic;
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
use http::Method;
pub use registration::is_ours;
use server::Trust;
use tokio::net::TcpListener;
use tokio::sync::watch;
use upstream::Upstream;

use crate::cluster::{Requests, Retry};

/// How often the certificate and the front proxy's settings are read again.
const UPKEEP: Duration = Duration::from_secs(30);

/// Registers the API. The future that this returns serves it, and never ends.
///
/// `home` is the namespace of the Service, whose port has to be that of `address`.
pub async fn start(
    requests: &Requests,
    address: SocketAddr,
    home: &str,
) -> anyhow::Result<impl Future<Output = ()> + use<>> {
    let (upstream, home) = (Upstream::new(requests), home.to_owned());
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    let (certificate, proxy) = (
        Certificate::provide(&upstream, &home).await?,
        FrontProxy::read(&upstream).await?,
    );
    let (publish, trust) = watch::channel(Arc::new(Trust::new(&certificate, proxy)?));
    registration::claim(
        &upstream,
        &home,
        listener.local_addr()?.port(),
        &certificate.bundle(),
    )
    .await?;
    tracing::info!(%address, "serving the API for oc");
    Ok(async move {
        tokio::join!(
            server::serve(listener, trust, upstream.clone()),
            maintain(&upstream, &home, certificate, publish)
        );
    })
}

/// Gives `v1` back to the CRDs, if an earlier daemon in `home` took it over.
pub async fn stand_down(requests: &Requests, home: &str) {
    if let Err(error) = registration::withdraw(&Upstream::new(requests), home).await {
        tracing::warn!(%error, "cannot remove the APIServices of the API for oc");
    }
}

async fn maintain(
    upstream: &Upstream,
    home: &str,
    mut registered: Certificate,
    publish: watch::Sender<Arc<Trust>>,
) {
    let mut retry = Retry::after_errors();
    loop {
        match upkeep(upstream, home, &mut registered, &publish).await {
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

async fn upkeep(
    upstream: &Upstream,
    home: &str,
    registered: &mut Certificate,
    publish: &watch::Sender<Arc<Trust>>,
) -> anyhow::Result<()> {
    // No namespace can be deleted while an APIService has nothing behind it, so ours must go before the pods do.
    if upstream
        .await_object("/api/v1/namespaces", home, UPKEEP, registration::is_leaving)
        .await?
        .is_some()
    {
        registration::withdraw(upstream, home).await?;
        return std::future::pending().await;
    }
    // A new certificate is served one round after it is registered, when every API server trusts it.
    publish.send_replace(Arc::new(Trust::new(
        registered,
        FrontProxy::read(upstream).await?,
    )?));
    let certificate = Certificate::provide(upstream, home).await?;
    registration::refresh(upstream, home, &certificate.bundle()).await?;
    *registered = certificate;
    Ok(())
}

/// Answers a call that has come through the front proxy.
async fn answer(call: &call::Call) -> refusal::Answer {
    use route::{Part, Route};
    match (Route::of(&call.path), &call.method) {
        (Some(Route::Discovery(group)), &Method::GET) => discovery::resources(call, group).await,
        (Some(Route::OpenApi(version)), &Method::GET) => Ok(discovery::open_api(version)),
        (Some(Route::Stored(place)), _) => forward::serve(call, &place).await,
        (Some(Route::Config(config, Part::Instantiate)), &Method::POST) => {
            rollouts::instantiate(call, &config).await
        }
        (Some(Route::Config(config, Part::Rollback)), &Method::POST) => {
            rollouts::rollback(call, &config).await
        }
        (Some(Route::Config(config, Part::Log)), &Method::GET) => log::serve(call, &config).await,
        (Some(Route::Tags(namespace)), &Method::GET) => {
            tags::list(call, namespace.as_deref()).await
        }
        (Some(Route::Tags(Some(namespace))), &Method::POST) => tags::create(call, &namespace).await,
        (Some(Route::Tag(name)), &Method::GET) => tags::get(call, &name).await,
        (Some(Route::Tag(name)), &Method::PUT) => tags::update(call, &name).await,
        (Some(Route::Tag(name)), &Method::DELETE) => tags::delete(call, &name).await,
        (Some(Route::Imports(namespace)), &Method::POST) => imports::create(call, &namespace).await,
        (Some(_), method) => Err(refusal::Refusal::unsupported(method.as_str())),
        (None, _) => Err(refusal::Refusal::not_found(
            "the server could not find the requested resource",
        )),
    }
}
