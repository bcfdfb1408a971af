//! The controllers' way to the API server: it observes for [`crate::plan`], and carries plans out.

mod account;
mod cache;
mod client;
mod driver;
mod events;
mod feed;
mod imports;
pub mod lease;
pub mod logs;
mod narrator;
mod perform;
pub mod render;
mod requests;
mod retry;
pub mod tags;
pub mod view;
mod watch;

use std::sync::Arc;

pub use cache::{Cache, Family};
pub use client::{Connection, connect};
pub use driver::Driver;
pub use feed::{Feed, Scope};
pub use imports::Imports;
pub use narrator::Narrator;
pub use requests::{Error, Requests, Resource};
pub use retry::Retry;

use crate::api::Executor;
use crate::plan::{Kind, Notice, Observed, Step};

/// One process's view of the cluster, and its means to change it.
pub struct Cluster {
    pub requests: Requests,
    pub cache: Cache,
    pub events: events::Recorder,
    accounts: account::Accounts,
    observer: Arc<dyn Observer>,
    /// Told whenever a feed has been listed.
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

    pub fn observe(&self, family: &Family) -> Observed {
        let mut seen = self.cache.observe(family);
        match &self.daemon {
            Some(daemon) if seen.config.is_none() && seen.stream.is_none() => {
                daemon.imports.forget(family)
            }
            Some(daemon) => {
                (seen.registries, seen.default_executor) =
                    (daemon.imports.known_to(family), daemon.default_executor)
            }
            None => {}
        }
        seen
    }
}

/// Hears what a [`Cluster`] does, for metrics and for a deployer's log.
pub trait Observer: Send + Sync {
    fn performed(&self, _step: &Step) {}
    fn noticed(&self, _notice: &Notice) {}
    fn conflicted(&self, _kind: Kind) {}
    /// `code` is `None` when no reply came.
    fn requested(&self, _verb: &'static str, _resource: Resource, _code: Option<u16>) {}
}

/// For a command that reports by itself.
pub struct Unobserved;

impl Observer for Unobserved {}
