//! All I/O with the API server: watches and their cache, requests, events and the Lease.
//!
//! Nothing is decided here. [`Cluster::pass`] runs the [driver](crate::driver), which says what
//! to send.

mod account;
mod background;
mod budget;
mod cache;
mod client;
mod deliveries;
mod error;
mod event_log;
mod events;
mod failure_log;
mod fair_share;
mod full_namespaces;
mod gate_checks;
mod labelled;
mod large_writes;
pub mod lease;
mod listing;
pub mod logs;
mod pass;
mod pull_secrets;
mod queries;
mod requests;
mod resource;
mod retry;
mod scope;
mod send;
pub mod tags;
mod tracked;
mod warnings;
mod watch;

use std::sync::Arc;

pub use budget::{Budget, Exhausted, Share};
pub use cache::{Cache, Feed};
pub use client::{Connection, connect};
pub use error::Error;
pub use event_log::EventLog;
pub use fair_share::FairShare;
pub use listing::Listing;
pub use queries::Queries;
pub use requests::Requests;
pub use resource::Resource;
pub use retry::{Delays, Retry};
pub use scope::Scope;
pub use tracked::Tracker;

use crate::api::Executor;
use crate::core::record;
use crate::deployment;
use crate::observed::{Kind, Observed, WorkloadKey, WorkloadKind};
use crate::plan::{Effect, Notice};
use crate::wire::Watch;
use crate::wire::request::Context;

/// One process's view of the cluster, and its means to change it.
pub struct Cluster {
    pub requests: Requests,
    pub cache: Cache,
    pub events: Arc<events::Recorder>,
    accounts: account::Accounts,
    observer: Arc<dyn Observer>,
    /// Notified whenever a watch has been listed.
    listed: tokio::sync::Notify,
    daemon: Option<DaemonParts>,
}

/// Only the daemon creates revisions and deployer pods, and runs queries.
pub struct DaemonParts {
    /// The namespace in which it runs.
    pub home: String,
    pub deployer_image: String,
    pub default_executor: Executor,
    pub keeps_failure_logs: bool,
    pub queries: Arc<Queries>,
    pub tracker: Tracker,
}

impl Cluster {
    pub fn new(
        client: kube::Client,
        observer: Arc<dyn Observer>,
        daemon: Option<DaemonParts>,
    ) -> Arc<Cluster> {
        let requests = Requests::new(client, observer.clone());
        Arc::new(Cluster {
            events: events::Recorder::new(requests.clone()),
            requests,
            cache: Cache::default(),
            accounts: account::Accounts::default(),
            observer,
            listed: tokio::sync::Notify::new(),
            daemon,
        })
    }

    /// All that this process knows about a workload. It is `None` if the workload is not served.
    async fn observe(&self, workload: &WorkloadKey) -> Result<Option<Observed>, Error> {
        let mut seen = self.whole_snapshot(workload).await?;
        if workload.kind == WorkloadKind::Deployment {
            // It is boxed, so that the passes of configs stay small.
            seen = Box::pin(self.with_pods(workload, seen)).await?;
        }
        match &mut seen {
            Some(seen) => self.add_daemons_knowledge(workload, seen),
            // The daemon forgets it, as it does a workload that has been deleted.
            None => self.add_daemons_knowledge(workload, &mut Observed::default()),
        }
        Ok(seen)
    }

    /// Has the cache follow a Deployment's pods for as long as they are needed.
    async fn with_pods(
        &self,
        workload: &WorkloadKey,
        mut seen: Option<Observed>,
    ) -> Result<Option<Observed>, Error> {
        while let Some(needs) = seen.as_ref().filter(|it| deployment::needs_pods(it)) {
            let Some(ticket) = self.cache.follow_pods(workload) else {
                return Ok(seen);
            };
            let scope = Scope::of(workload, needs.deployment.as_deref());
            let (pods, _) = scope.list(Watch::DeploymentPods, &self.requests).await?;
            self.cache.add_pods(workload, ticket, pods);
            seen = self.whole_snapshot(workload).await?;
        }
        self.cache.drop_pods(workload);
        Ok(seen)
    }

    async fn whole_snapshot(&self, workload: &WorkloadKey) -> Result<Option<Observed>, Error> {
        let Some(cache::Snapshot { mut seen, left_out }) = self.cache.snapshot(workload) else {
            return Ok(None);
        };
        if !left_out.is_empty() {
            // It is boxed, so that the passes which do not need it stay small.
            Box::pin(self.read_left_out(&mut seen, &left_out)).await?;
        }
        Ok(Some(seen))
    }

    fn add_daemons_knowledge(&self, workload: &WorkloadKey, seen: &mut Observed) {
        let Some(daemon) = &self.daemon else { return };
        daemon
            .queries
            .keep_at_most(workload, cache::cost::lookups_allowed(seen));
        // No policy may keep the daemon itself from being mended.
        seen.namespace.take_if(|it| it.id.name == daemon.home);
        let receivers = || {
            let receivers = seen
                .workload()
                .map(|it| record::receivers(seen, &it))
                .unwrap_or_default();
            let in_outboxes = seen
                .revisions
                .iter()
                .flat_map(|it| it.outbox())
                .map(|it| it.to.clone());
            receivers
                .into_iter()
                .map(|(to, _)| to)
                .chain(in_outboxes)
                .collect()
        };
        daemon.queries.deliveries.keep_only(workload, receivers);
        seen.deliveries = daemon.queries.deliveries.results_for(workload);
        daemon.tracker.digests.observe(workload, seen);
        seen.answers = daemon.queries.answers_for(workload);
        seen.registries = daemon.queries.registries.clone();
        seen.has_prometheus = daemon.queries.gate_checks.has_prometheus();
        seen.default_executor = daemon.default_executor;
        seen.keeps_failure_logs = daemon.keeps_failure_logs;
    }

    fn context(&self, workload: &WorkloadKey) -> Context {
        let deployer_image = self
            .daemon
            .as_ref()
            .map(|daemon| daemon.deployer_image.clone());
        Context {
            workload: workload.clone(),
            deployer_image: deployer_image.unwrap_or_default(),
        }
    }
}

/// Is told what a [`Cluster`] does, for the daemon's metrics and for a deployer's log.
pub trait Observer: Send + Sync {
    fn performed(&self, _effect: &Effect) {}
    fn noticed(&self, _notice: &Notice) {}
    fn conflicted(&self, _kind: Kind) {}
    fn dropped_event(&self) {}
    /// `code` is `None` when no reply came.
    fn requested(&self, _verb: &'static str, _resource: Resource, _code: Option<u16>) {}
}

/// For a command that does its own reporting.
pub struct Unobserved;

impl Observer for Unobserved {}
