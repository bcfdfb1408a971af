//! The controllers' way to the API server: it observes for [`crate::plan`], and carries plans out.

mod account;
mod cache;
mod client;
mod driver;
mod event_log;
mod events;
mod imports;
pub mod lease;
pub mod logs;
mod perform;
mod requests;
mod retry;
pub mod tags;
mod watch;
mod watch_loop;

use std::sync::Arc;

pub use cache::Cache;
pub use client::{Connection, connect};
pub use driver::Driver;
pub use event_log::EventLog;
pub use imports::Imports;
pub use requests::{Error, Requests, Resource};
pub use retry::Retry;
pub use watch::{Scope, Watch};

use crate::api::Executor;
use crate::plan::{Effect, Kind, Notice, Observed, WorkloadKey};

/// One process's view of the cluster, and its means to change it.
pub struct Cluster {
    pub requests: Requests,
    pub cache: Cache,
    pub events: events::Recorder,
    accounts: account::Accounts,
    observer: Arc<dyn Observer>,
    /// Told whenever a watch has been listed.
    listed: tokio::sync::Notify,
    daemon: Option<DaemonParts>,
}

/// Only the daemon makes deployer pods and asks registries.
pub struct DaemonParts {
    pub deployer_image: String,
    pub default_executor: Executor,
    pub imports: Arc<Imports>,
}

impl Cluster {
    pub fn new(
        client: kube::Client,
        observer: Arc<dyn Observer>,
        daemon: Option<DaemonParts>,
    ) -> Arc<Cluster> {
        let requests = Requests::new(client, observer.clone());
        let events = events::Recorder::start(requests.clone());
        let (cache, accounts, listed) = Default::default();
        Arc::new(Cluster {
            requests,
            cache,
            events,
            accounts,
            observer,
            listed,
            daemon,
        })
    }

    pub fn observe(&self, workload: &WorkloadKey) -> Observed {
        let mut seen = self.cache.observe(workload);
        match &self.daemon {
            Some(daemon) if seen.config.is_none() && seen.stream.is_none() => {
                daemon.imports.forget(workload)
            }
            Some(daemon) => {
                (seen.registries, seen.default_executor) =
                    (daemon.imports.known_to(workload), daemon.default_executor)
            }
            None => {}
        }
        seen
    }
}

/// Hears what a [`Cluster`] does, for metrics and for a deployer's log.
pub trait Observer: Send + Sync {
    fn performed(&self, _effect: &Effect) {}
    fn noticed(&self, _notice: &Notice) {}
    fn conflicted(&self, _kind: Kind) {}
    /// `code` is `None` when no reply came.
    fn requested(&self, _verb: &'static str, _resource: Resource, _code: Option<u16>) {}
}

/// For a command that reports by itself.
pub struct Unobserved;

impl Observer for Unobserved {}
