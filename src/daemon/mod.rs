//! `rolloutd run`: watches the cluster and, while it holds the lease, runs the controllers.

mod gauges;
mod health;
mod metrics;
mod preflight;
mod workers;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use metrics::Metrics;
use tokio::task::JoinSet;
use workers::{Controller, Workers};

use crate::api::Executor;
use crate::cluster::lease::Candidate;
use crate::cluster::{Cluster, DaemonParts, Imports, Scope, Watch};
use crate::plan::WorkloadKey;
use crate::{aggregated, registry};

pub struct Settings {
    pub scope: Scope,
    pub deployer_image: String,
    pub default_executor: Executor,
    pub listen: SocketAddr,
    pub oc_api: Option<SocketAddr>,
    pub lease_namespace: String,
    pub registries: registry::Options,
    pub import_interval: Duration,
}

pub async fn run(
    client: kube::Client,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let metrics = Arc::new(Metrics::new()?);
    let (imports, mut answered) = Imports::new(&settings.registries, settings.import_interval)?;
    let cluster = Cluster::new(
        client,
        metrics.clone(),
        Some(DaemonParts {
            deployer_image: settings.deployer_image,
            default_executor: settings.default_executor,
            imports,
        }),
    );
    let identity = crate::process::identity();
    let mut candidate = Candidate::new(
        &cluster.requests,
        settings.lease_namespace.clone(),
        identity.clone(),
    );
    let controllers = [Controller::Rollout, Controller::Config, Controller::Stream]
        .map(|it| Workers::new(it, cluster.clone(), metrics.clone()));
    let listener = tokio::net::TcpListener::bind(settings.listen)
        .await
        .with_context(|| format!("cannot listen on {}", settings.listen))?;

    let lead = async {
        preflight::check(&cluster.requests).await?;
        tracing::info!(version = env!("CARGO_PKG_VERSION"), identity, scope = ?settings.scope, address = %listener.local_addr()?, "starting");
        let mut background = JoinSet::new();
        let home = &settings.lease_namespace;
        match (settings.oc_api, &settings.scope) {
            (Some(address), _) => {
                drop(background.spawn(aggregated::start(&cluster.requests, address, home).await?))
            }
            (None, Scope::Cluster) => aggregated::stand_down(&cluster.requests, home).await,
            (None, _) => {}
        }
        background.spawn(health::serve(listener, cluster.clone(), metrics.clone()));
        for watch in Watch::ALL {
            background.spawn(cluster.clone().watch(
                watch,
                settings.scope.clone(),
                waker(&cluster, &controllers, watch),
            ));
        }
        let wake = waker(&cluster, &controllers, Watch::Streams);
        background.spawn(async move {
            while let Some(workload) = answered.recv().await {
                wake(workload);
            }
        });
        tokio::select! {
            ended = background.join_next() => anyhow::bail!("a background task ended: {ended:?}"),
            () = take_turns(&cluster, &mut candidate, &controllers, &metrics) => Ok(()),
        }
    };
    let result = tokio::select! {
        result = lead => result,
        () = shutdown => Ok(()),
    };

    tracing::info!("stopping");
    controllers.iter().for_each(|workers| workers.stop());
    cluster.events.flush(Duration::from_millis(500)).await;
    if let Err(error) = tokio::time::timeout(Duration::from_secs(3), candidate.release())
        .await
        .unwrap_or(Ok(()))
    {
        tracing::warn!(%error, "cannot release the lease; it will run out instead");
    }
    result
}

/// Tells the controllers that a change in `watch` concerns.
fn waker(
    cluster: &Arc<Cluster>,
    controllers: &[Arc<Workers>],
    watch: Watch,
) -> impl Fn(Arc<WorkloadKey>) + use<> {
    let concerned: Vec<_> = controllers
        .iter()
        .filter(|workers| workers.controller.reads(watch))
        .cloned()
        .collect();
    let cluster = cluster.clone();
    move |workload| {
        let readers = if watch == Watch::Streams {
            cluster.cache.readers_of(&workload)
        } else {
            vec![]
        };
        for workload in readers.iter().chain([&workload]) {
            concerned.iter().for_each(|workers| workers.wake(workload));
        }
    }
}

/// Leads whenever it can. A standby's caches are as warm as the leader's, so it starts at once.
async fn take_turns(
    cluster: &Cluster,
    candidate: &mut Candidate,
    controllers: &[Arc<Workers>],
    metrics: &Metrics,
) {
    cluster.listed(&Watch::ALL).await;
    loop {
        candidate.acquire().await;
        tracing::info!("leading");
        metrics.set_leader(true);
        controllers.iter().for_each(|workers| workers.start());
        candidate.hold().await;
        controllers.iter().for_each(|workers| workers.stop());
        metrics.set_leader(false);
        tracing::warn!("lost the lease; standing by");
    }
}
