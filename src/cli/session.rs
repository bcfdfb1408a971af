//! A command's view of one config, and errors that say what to do next.

use std::sync::Arc;

use anyhow::anyhow;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Place, program};
use crate::api::{FrozenConfig, names};
use crate::cluster::{Cluster, Error, Resource, Retry, Scope, Unobserved, Watch, connect};
use crate::plan::Observed;
use crate::plan::WorkloadKey;
use crate::plan::request::{Accepted, Rejected, Request};
use crate::wire::view::Page;

/// How often a request is decided again before the config is called too busy.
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
        Scope::Config {
            namespace: self.workload.namespace.clone(),
            name: self.workload.name.clone(),
        }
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

    /// A watch that drops is opened again, but a first look that fails is an error.
    pub async fn watch(&self, watches: &[Watch]) -> anyhow::Result<Watches> {
        self.look(watches).await?;
        let (changed, mut tasks) = (Arc::new(Notify::new()), JoinSet::new());
        for watch in watches {
            let changed = changed.clone();
            tasks.spawn(
                self.cluster
                    .clone()
                    .watch(*watch, self.scope(*watch), move |_| changed.notify_one()),
            );
        }
        Ok(Watches {
            changed,
            _tasks: tasks,
        })
    }

    pub fn request<'a>(&self, seen: &'a Observed) -> anyhow::Result<Request<'a>> {
        let WorkloadKey { namespace, name } = &self.workload;
        let config = seen.config.as_ref().ok_or_else(|| {
            anyhow!("there is no DeploymentConfig {name:?} in the namespace {namespace:?}; to list them run: kubectl -n {namespace} get dc")
        })?;
        Request::of(seen, config).map_err(|rejected| self.explain(rejected))
    }

    /// Decides on a live look, and after a conflict looks and decides again.
    pub async fn control(
        &self,
        decide: impl AsyncFn(&Request) -> anyhow::Result<Accepted>,
    ) -> anyhow::Result<Accepted> {
        let mut retry = Retry::after_conflicts();
        for _ in 0..MAX_CONFLICTS {
            let mut seen = self.look(&[Watch::Configs, Watch::Revisions]).await?;
            let accepted = decide(&self.request(&seen)?).await?;
            let Some(action) = &accepted.action else {
                return Ok(accepted);
            };
            match self
                .cluster
                .perform(action, &self.workload, &mut seen)
                .await
            {
                Err(error) if error.code() == Some(409) => tokio::time::sleep(retry.delay()).await,
                result => return result.map(|()| accepted).map_err(explain),
            }
        }
        Err(anyhow!(
            "the config keeps changing, and nothing was written: try again"
        ))
    }

    /// The frozen config of each revision, by number. The cache keeps only those of running rollouts.
    pub async fn frozen(&self) -> anyhow::Result<Vec<(u64, Result<FrozenConfig, String>)>> {
        let (namespace, selection) = (
            Some(self.workload.namespace.as_str()),
            Watch::Revisions.selection(&self.scope(Watch::Revisions)),
        );
        let page: Page = self
            .cluster
            .requests
            .list(Resource::ReplicationControllers, namespace, &selection)
            .await
            .map_err(explain)?;
        Ok(page
            .items
            .iter()
            .filter_map(|raw| {
                Some((
                    names::split_revision(&raw.metadata.name)?.1,
                    raw.frozen_config(),
                ))
            })
            .collect())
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
            Rejected::NotFailed(..) | Rejected::NoRevision => ("start a new rollout", "latest"),
            Rejected::NoSuchRevision(_) | Rejected::NothingToUndo => {
                ("list the revisions", "history")
            }
            Rejected::Invalid(_) => return rejected.into(),
        };
        anyhow!("{rejected}; to {purpose} run: {}", self.command(verb))
    }
}

pub fn explain(error: Error) -> anyhow::Error {
    match error.code() {
        // Everything is listed before it is touched, and only a kind that is missing has no list.
        Some(404) => anyhow!(
            "this cluster does not have rolloutd's CRDs; to install them run: rolloutd manifests --image IMAGE | kubectl apply -f -"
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
