//! `rolloutd run`: watches the cluster and, while it holds the Lease, runs the controllers.

mod controller;
mod gauges;
mod health;
mod metrics;
mod preflight;
mod workers;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use controller::Controller;
use metrics::Metrics;
use strum::IntoEnumIterator;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use workers::Workers;

use crate::api::Executor;
use crate::cluster::lease::Candidate;
use crate::cluster::{Cluster, DaemonParts, Queries, Scope};
use crate::plan::WorkloadKey;
use crate::wire::Watch;
use crate::{aggregated, process, registry};

const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Settings {
    pub scope: Scope,
    pub deployer_image: String,
    pub default_executor: Executor,
    pub keeps_failure_logs: bool,
    pub listen: SocketAddr,
    pub oc_api: Option<SocketAddr>,
    pub lease_namespace: String,
    pub registries: registry::Options,
    pub import_interval: Duration,
}

struct Daemon {
    settings: Settings,
    identity: String,
    cluster: Arc<Cluster>,
    metrics: Arc<Metrics>,
    controllers: Vec<Arc<Workers>>,
}

pub async fn run(
    client: kube::Client,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let metrics = Arc::new(Metrics::new()?);
    let (queries, answered) = Queries::new(&settings.registries, settings.import_interval)?;
    let parts = DaemonParts {
        deployer_image: settings.deployer_image.clone(),
        default_executor: settings.default_executor,
        keeps_failure_logs: settings.keeps_failure_logs,
        queries,
    };
    let cluster = Cluster::new(client, metrics.clone(), Some(parts));
    let identity = process::identity();
    let mut candidate = Candidate::new(
        &cluster.requests,
        settings.lease_namespace.clone(),
        identity.clone(),
    );
    let controllers = Controller::iter()
        .map(|controller| Workers::new(controller, cluster.clone(), metrics.clone()))
        .collect();
    let daemon = Daemon {
        settings,
        identity,
        cluster,
        metrics,
        controllers,
    };

    let result = tokio::select! {
        result = daemon.serve(&mut candidate, answered) => result,
        () = shutdown => Ok(()),
    };
    daemon.stop(&mut candidate).await;
    result
}

impl Daemon {
    /// Returns only with an error.
    async fn serve(
        &self,
        candidate: &mut Candidate,
        mut answered: mpsc::UnboundedReceiver<Arc<WorkloadKey>>,
    ) -> anyhow::Result<()> {
        let (settings, cluster) = (&self.settings, &self.cluster);
        let listener = TcpListener::bind(settings.listen)
            .await
            .with_context(|| format!("cannot listen on {}", settings.listen))?;
        preflight::check(&cluster.requests).await?;
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            identity = self.identity,
            scope = ?settings.scope,
            address = %listener.local_addr()?,
            "starting"
        );

        let mut background = JoinSet::new();
        let home = &settings.lease_namespace;
        if let Some(address) = settings.oc_api {
            background.spawn(aggregated::start(&cluster.requests, address, home).await?);
        } else if let Scope::Cluster = settings.scope {
            aggregated::stand_down(&cluster.requests, home).await;
        }
        for watch in self.watches() {
            let wake = self.waker(|controller| controller.watches().contains(&watch));
            background.spawn(cluster.watch(watch, settings.scope.clone(), wake));
        }
        // This comes after the watches, because with none of them it would report ready.
        background.spawn(health::serve(
            listener,
            cluster.clone(),
            self.metrics.clone(),
        ));
        let wake = self.waker(Controller::asks_queries);
        background.spawn(async move {
            while let Some(workload) = answered.recv().await {
                wake(workload);
            }
        });

        tokio::select! {
            ended = background.join_next() => bail!("a background task ended: {ended:?}"),
            () = self.lead_whenever_possible(candidate) => Ok(()),
        }
    }

    fn watches(&self) -> BTreeSet<Watch> {
        let controllers = self.controllers.iter().map(|workers| workers.controller);
        controllers.flat_map(Controller::watches).copied().collect()
    }

    /// A function that starts a pass over a workload in each of the chosen controllers.
    fn waker(
        &self,
        is_chosen: impl Fn(Controller) -> bool,
    ) -> Box<dyn Fn(Arc<WorkloadKey>) + Send + Sync> {
        let mut chosen = self.controllers.clone();
        chosen.retain(|workers| is_chosen(workers.controller));
        Box::new(move |workload| {
            for workers in &chosen {
                workers.wake(&workload);
            }
        })
    }

    /// A standby watches everything that the leader does, so it can start to lead at once.
    async fn lead_whenever_possible(&self, candidate: &mut Candidate) {
        self.cluster.listed().await;
        loop {
            candidate.acquire().await;
            tracing::info!("leading");
            self.metrics.set_leader(true);
            self.controllers.iter().for_each(Workers::start);
            candidate.hold().await;
            self.stop_controllers();
            self.metrics.set_leader(false);
            tracing::warn!("lost the lease; standing by");
        }
    }

    fn stop_controllers(&self) {
        for workers in &self.controllers {
            workers.stop();
        }
    }

    async fn stop(&self, candidate: &mut Candidate) {
        tracing::info!("stopping");
        self.stop_controllers();
        self.cluster.events.flush(FLUSH_TIMEOUT).await;
        if let Ok(Err(error)) = tokio::time::timeout(RELEASE_TIMEOUT, candidate.release()).await {
            tracing::warn!(%error, "cannot release the lease; it will run out instead");
        }
    }
}
