//! `rolloutd run`: watches the cluster and, while it holds the Lease, runs the controllers.

mod catalog;
mod controller;
mod election;
mod gauges;
mod health;
mod metrics;
mod preflight;
mod thread;
mod workers;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use controller::Controller;
use election::{Election, Office};
use metrics::Metrics;
use strum::IntoEnumIterator;
use thread::Thread;
use tokio::net::TcpListener;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use workers::Workers;

use crate::api::Executor;
use crate::cluster::lease::Candidate;
use crate::cluster::{Cluster, Connection, DaemonParts, Queries, Scope, Tracker};
use crate::observed::{WorkloadKey, WorkloadKind};
use crate::wire::Watch;
use crate::{aggregated, process, prometheus_api, registry};

const FIRST_CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Settings {
    pub scopes: Vec<Scope>,
    pub deployer_image: String,
    pub default_executor: Executor,
    /// False in an install for Deployments only.
    pub serves_configs: bool,
    pub keeps_failure_logs: bool,
    /// In bytes.
    pub namespace_cache_limit: usize,
    pub listen: SocketAddr,
    pub oc_api: Option<SocketAddr>,
    pub lease_namespace: String,
    pub registries: registry::Options,
    pub prometheus: prometheus_api::Options,
    pub notifications: crate::notify::Options,
    pub import_interval: Duration,
}

struct Daemon {
    settings: Settings,
    identity: String,
    cluster: Arc<Cluster>,
    queries: Arc<Queries>,
    metrics: Arc<Metrics>,
    controllers: Vec<Arc<Workers>>,
    /// Present with the API for `oc`.
    api_thread: Option<Thread>,
}

pub async fn run(
    client: kube::Client,
    connection: &Connection,
    settings: Settings,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let (metrics, home) = (
        Arc::new(Metrics::new()?),
        client.default_namespace().to_owned(),
    );
    let (queries, answered) = Queries::new(
        &settings.registries,
        settings.import_interval,
        &settings.prometheus,
        &settings.notifications,
        &home,
    )?;
    let parts = DaemonParts {
        home,
        deployer_image: settings.deployer_image.clone(),
        default_executor: settings.default_executor,
        keeps_failure_logs: settings.keeps_failure_logs,
        queries: queries.clone(),
        tracker: Tracker::new(settings.lease_namespace.clone()),
    };
    let cluster = Cluster::new(client, metrics.clone(), Some(parts));
    cluster
        .cache
        .limit_namespaces(settings.namespace_cache_limit);
    let identity = process::identity();
    let mut api_thread = None;
    if settings.oc_api.is_some() {
        api_thread = Some(Thread::start("oc-api", connection, &cluster.requests).await?);
    }
    let controllers = Controller::iter()
        .filter(|it| settings.serves_configs || it.serves(WorkloadKind::Deployment))
        .map(|controller| Workers::new(controller, cluster.clone(), metrics.clone()))
        .collect();
    let daemon = Daemon {
        settings,
        identity,
        cluster,
        queries,
        metrics,
        controllers,
        api_thread,
    };
    // Until these have been listed, the replica is not ready and does not stand for election.
    for (watch, scope) in daemon.watches() {
        daemon.cluster.cache.expect(&scope.feed(watch));
    }
    let lease_thread = Thread::start("lease", connection, &daemon.cluster.requests).await?;
    let mut election = daemon.start_election(&lease_thread);

    let result = tokio::select! {
        result = daemon.serve(&mut election, answered) => result,
        () = shutdown => Ok(()),
    };
    daemon.stop(election).await;
    result
}

impl Daemon {
    /// A standby watches everything that the leader does, so it can start to lead at once.
    fn start_election(&self, thread: &Thread) -> Election {
        let candidate = Candidate::new(
            &self.cluster.requests,
            thread.requests.clone(),
            self.settings.lease_namespace.clone(),
            self.identity.clone(),
        );
        let cluster = self.cluster.clone();
        Election::start(thread, candidate, async move { cluster.listed().await })
    }

    /// Returns only with an error.
    async fn serve(
        &self,
        election: &mut Election,
        mut answered: mpsc::UnboundedReceiver<Arc<WorkloadKey>>,
    ) -> anyhow::Result<()> {
        let (settings, cluster) = (&self.settings, &self.cluster);
        let listener = TcpListener::bind(settings.listen)
            .await
            .with_context(|| format!("cannot listen on {}", settings.listen))?;
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            commit = process::COMMIT,
            identity = self.identity,
            scope = ?settings.scopes,
            address = %listener.local_addr()?,
            "starting"
        );
        // This comes first, so that the liveness probe passes while the API server is down.
        let mut background = JoinSet::new();
        background.spawn(health::serve(
            listener,
            cluster.clone(),
            self.metrics.clone(),
        ));

        if settings.serves_configs {
            preflight::outlasting_outages(|| preflight::check(&cluster.requests)).await?;
            self.start_oc_api(&mut background).await?;
        }
        for (watch, scope) in self.watches() {
            let wake = self.waker(|controller| controller.watches().contains(&watch));
            background.spawn(cluster.watch(watch, scope, wake));
        }
        let wake = self.waker(|controller| matches!(controller, Controller::Deployment));
        background.spawn(cluster.clone().follow_labels(settings.scopes.clone(), wake));
        for scope in &settings.scopes {
            let wake = self.waker(|controller| {
                matches!(controller, Controller::Config | Controller::Deployment)
            });
            background.spawn(cluster.clone().follow_tracked(scope.clone(), wake));
        }
        background.spawn(cluster.clone().follow_refusals(self.waker(|_| true)));
        let metrics = self.metrics.clone();
        let is_leader = move || metrics.is_leader();
        background.spawn(
            cluster
                .clone()
                .attend_full_namespaces(self.waker(|_| true), is_leader),
        );
        let wake = self.waker(|_| true);
        background.spawn(async move {
            while let Some(workload) = answered.recv().await {
                wake(workload);
            }
        });

        tokio::select! {
            ended = background.join_next() => bail!("a background task ended: {ended:?}"),
            () = self.lead_whenever_elected(election) => bail!("the election has ended"),
        }
    }

    async fn start_oc_api(&self, background: &mut JoinSet<()>) -> anyhow::Result<()> {
        let own_namespace = &self.settings.lease_namespace;
        let (Some(address), Some(thread)) = (self.settings.oc_api, &self.api_thread) else {
            if let [Scope::Cluster] = self.settings.scopes[..] {
                let client = self.cluster.requests.client.clone();
                let requests = self.cluster.requests.unfenced(client);
                aggregated::stand_down(&requests, own_namespace).await;
            }
            return Ok(());
        };
        let checked = Arc::new(Notify::new());
        let start = || async {
            let cluster = self.cluster.clone();
            let replica = aggregated::Replica {
                requests: thread.requests.clone(),
                queries: self.queries.clone(),
                address,
                namespace: own_namespace.clone(),
                is_ready: Box::new(move || health::why_not_ready(&cluster.cache).is_none()),
                checked: checked.clone(),
                unreachable: self.metrics.oc_api_unreachable.clone(),
            };
            thread.handle.spawn(aggregated::start(replica)).await?
        };
        let serve = preflight::outlasting_outages(start).await?;
        background.spawn_on(serve, &thread.handle);
        // Where the API server can reach a replica that is not ready, ready then means that oc works.
        let _ = tokio::time::timeout(FIRST_CHECK_TIMEOUT, checked.notified()).await;
        Ok(())
    }

    fn watches(&self) -> Vec<(Watch, Scope)> {
        let controllers = self.controllers.iter().map(|workers| workers.controller);
        let mut watches: BTreeSet<_> = controllers.flat_map(Controller::watches).copied().collect();
        if !self.settings.serves_configs {
            watches.retain(|it| {
                !matches!(
                    it,
                    Watch::Configs | Watch::Revisions | Watch::Companions | Watch::AppPods
                )
            });
        }
        let scopes = |watch: Watch| match watch.kind().is_cluster_wide() {
            true => vec![Scope::Cluster],
            false => self.settings.scopes.clone(),
        };
        watches
            .into_iter()
            .flat_map(|watch| scopes(watch).into_iter().map(move |scope| (watch, scope)))
            .collect()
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

    async fn lead_whenever_elected(&self, election: &mut Election) {
        let mut migrations = JoinSet::new();
        while let Some(office) = election.changes.recv().await {
            match office {
                Office::Leader => {
                    tracing::info!("leading");
                    self.metrics.set_leader(true);
                    self.controllers.iter().for_each(Workers::start);
                    self.cluster.cache.review_full_namespaces();
                    self.cluster
                        .cache
                        .may_have_unseen_deployments()
                        .notify_one();
                    let scopes = self
                        .settings
                        .scopes
                        .iter()
                        .filter(|_| self.settings.serves_configs);
                    for scope in scopes.cloned() {
                        let requests = self.cluster.requests.clone();
                        migrations.spawn(requests.move_old_failure_logs(scope));
                    }
                }
                Office::Standby => {
                    self.stop_controllers();
                    migrations = JoinSet::new();
                    self.metrics.set_leader(false);
                    tracing::warn!("lost the lease; standing by");
                }
            }
        }
    }

    fn stop_controllers(&self) {
        for workers in &self.controllers {
            workers.stop();
        }
    }

    async fn stop(&self, election: Election) {
        tracing::info!("stopping");
        self.stop_controllers();
        self.cluster.events.flush(FLUSH_TIMEOUT).await;
        election.withdraw().await;
        if let Some(thread) = &self.api_thread {
            aggregated::stop(&thread.requests).await;
        }
    }
}

/// Every metric: those that count, those of the watches, and those of the workloads.
#[cfg(test)]
pub fn catalogs() -> prometheus::Result<[catalog::Catalog; 3]> {
    Ok([
        Metrics::new()?.catalog,
        gauges::of_watches(&Default::default())?,
        gauges::of_rollouts(std::iter::empty(), chrono::Utc::now())?,
    ])
}
