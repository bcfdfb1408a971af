//! A command's view of one config, and errors that say what to do next.

use std::sync::Arc;

use anyhow::{anyhow, bail};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Place, program};
use crate::api::{FrozenConfig, names};
use crate::cluster::{Cluster, Error, Resource, Retry, Scope, Unobserved, connect};
use crate::config::request::{Accepted, Rejected, Request};
use crate::observed::{Observed, WorkloadKey};
use crate::wire::raw::Raw;
use crate::wire::{Watch, view};

/// How many conflicts a request may meet before the command gives up.
const MAX_CONFLICTS: usize = 30;

pub struct Session {
    pub cluster: Arc<Cluster>,
    pub workload: WorkloadKey,
    /// The namespace whose streams are looked at.
    pub streams: String,
}

/// Keeps a session's cache current for as long as it lives.
pub struct Watches {
    pub changed: Arc<Notify>,
    _tasks: JoinSet<()>,
}

impl Session {
    pub async fn open(place: &Place, name: String) -> anyhow::Result<Session> {
        let client = connect(&place.connection).await?;
        let namespace = place
            .namespace
            .clone()
            .unwrap_or_else(|| client.default_namespace().to_owned());
        Ok(Session {
            cluster: Cluster::new(client, Arc::new(Unobserved), None),
            streams: namespace.clone(),
            workload: WorkloadKey { namespace, name },
        })
    }

    fn scope(&self, watch: Watch) -> Scope {
        if watch == Watch::Streams {
            return Scope::Namespace(self.streams.clone());
        }
        Scope::Config(self.workload.clone())
    }

    /// Lists `watches` in order. What was written before this call is in what it returns.
    pub async fn look(&self, watches: &[Watch]) -> anyhow::Result<Observed> {
        for watch in watches {
            self.cluster
                .sync(*watch, &self.scope(*watch), drop)
                .await
                .map_err(explain)?;
        }
        Ok(self.seen())
    }

    pub fn seen(&self) -> Observed {
        self.cluster.cache.observe(&self.workload)
    }

    /// Fails if the first lists do. After that, a watch that is cut is opened again.
    pub async fn watch(&self, watches: &[Watch]) -> anyhow::Result<Watches> {
        self.look(watches).await?;
        let changed = Arc::new(Notify::new());
        let mut tasks = JoinSet::new();
        for watch in watches {
            let changed = changed.clone();
            let notify = move |_| changed.notify_one();
            tasks.spawn(self.cluster.watch(*watch, self.scope(*watch), notify));
        }
        Ok(Watches {
            changed,
            _tasks: tasks,
        })
    }

    pub fn request<'a>(&self, seen: &'a Observed) -> anyhow::Result<Request<'a>> {
        let WorkloadKey { namespace, name } = &self.workload;
        let Some(config) = &seen.config else {
            bail!(
                "there is no DeploymentConfig {name:?} in the namespace {namespace:?}; \
                 to list them run: kubectl -n {namespace} get dc"
            );
        };
        Request::of(seen, config).map_err(|rejected| self.explain(rejected))
    }

    /// Lists the config and its revisions, and makes the write that `decide` asks for. After a
    /// conflict, it lists and decides again.
    pub async fn control(
        &self,
        decide: impl AsyncFn(&Request) -> anyhow::Result<Accepted>,
    ) -> anyhow::Result<Accepted> {
        let mut retry = Retry::after_conflicts();
        for _ in 0..MAX_CONFLICTS {
            let seen = self.look(&[Watch::Configs, Watch::Revisions]).await?;
            let accepted = decide(&self.request(&seen)?).await?;
            let Some(action) = &accepted.action else {
                return Ok(accepted);
            };
            match self.cluster.perform(action, &self.workload).await {
                Ok(_) => return Ok(accepted),
                Err(error) if error.code() == Some(409) => tokio::time::sleep(retry.delay()).await,
                Err(error) => return Err(explain(error)),
            }
        }
        bail!("the config keeps changing, and nothing was written: try again")
    }

    /// Each revision's number and frozen config. They have to be listed, because the cache keeps
    /// only those of rollouts in progress.
    pub async fn frozen(&self) -> anyhow::Result<Vec<(u64, Result<FrozenConfig, String>)>> {
        let namespace = Some(self.workload.namespace.as_str());
        let selection = self.scope(Watch::Revisions).selection(Watch::Revisions);
        let requests = &self.cluster.requests;
        let mut listing = requests.list(Resource::ReplicationControllers, namespace, selection);
        let mut frozen = vec![];
        while let Some(raw) = listing.next::<Raw>().await.map_err(explain)? {
            if let Some((_, number)) = names::split_revision(&raw.metadata.name) {
                frozen.push((number, view::frozen_config(&raw)));
            }
        }
        Ok(frozen)
    }

    /// Such as `rolloutd -n shop status web`.
    pub fn command(&self, verb: &str) -> String {
        format!(
            "{} -n {} {verb} {}",
            program(),
            self.workload.namespace,
            self.workload.name
        )
    }

    pub fn explain(&self, rejected: Rejected) -> anyhow::Error {
        let (purpose, verb) = match rejected {
            Rejected::Paused => ("end the pause", "resume"),
            Rejected::UnderWay(_) => ("stop it", "cancel"),
            Rejected::NotFailed(_, phase) if phase.is_in_progress() => ("follow it", "status"),
            Rejected::NothingToPromote(_) => ("see where it stands", "status"),
            Rejected::NotFailed(..) | Rejected::HeldBack(_) | Rejected::NoRevision => {
                ("start a new rollout", "latest")
            }
            Rejected::NoSuchRevision(_) | Rejected::NothingToUndo => {
                ("list the revisions", "history")
            }
            Rejected::NoImage(_) | Rejected::Invalid(_) => return rejected.into(),
        };
        anyhow!("{rejected}; to {purpose} run: {}", self.command(verb))
    }
}

pub fn explain(error: Error) -> anyhow::Error {
    if error.is_missing_namespace() {
        return anyhow!("{error}; to list the namespaces run: kubectl get namespaces");
    }
    match error.code() {
        // A command lists objects before it touches one, and a list is 404 only for an unknown
        // kind.
        Some(404) => anyhow!(
            "this cluster does not have rolloutd's CRDs; to install them run: \
             rolloutd manifests --image IMAGE | kubectl apply -f -"
        ),
        Some(403) => anyhow!(
            "{error}; ask for the role `view` in this namespace to look, or `edit` to make changes"
        ),
        Some(401) => anyhow!("the API server does not accept your credentials: log in again"),
        Some(_) => error.into(),
        None => {
            anyhow!("{error}; to see which cluster is meant run: kubectl config current-context")
        }
    }
}
