//! A command's view of one config, and errors that say what to do next.

use std::sync::Arc;

use anyhow::anyhow;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Place, program};
use crate::api::{FrozenConfig, names};
use crate::cluster::view::Page;
use crate::cluster::{Cluster, Error, Family, Feed, Resource, Retry, Scope, Unobserved, connect};
use crate::plan::Observed;
use crate::plan::request::{Grant, Objection, Request};

/// How often a request is decided again before the config is called too busy.
const MOST_CONFLICTS: usize = 30;

pub struct Session {
    pub cluster: Arc<Cluster>,
    pub family: Family,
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
            family: Family { namespace, name },
        })
    }

    fn scope(&self, feed: Feed) -> Scope {
        if feed == Feed::Streams {
            return Scope::Namespace(self.streams.clone());
        }
        Scope::Config {
            namespace: self.family.namespace.clone(),
            name: self.family.name.clone(),
        }
    }

    /// Lists `feeds` in order. What was written before this call is in what it returns.
    pub async fn look(&self, feeds: &[Feed]) -> anyhow::Result<Observed> {
        for feed in feeds {
            self.cluster
                .sync(*feed, &self.scope(*feed), drop)
                .await
                .map_err(explain)?;
        }
        Ok(self.seen())
    }

    pub fn seen(&self) -> Observed {
        self.cluster.cache.observe(&self.family)
    }

    /// A watch that drops is opened again, but a first look that fails is an error.
    pub async fn watch(&self, feeds: &[Feed]) -> anyhow::Result<Watches> {
        self.look(feeds).await?;
        let (changed, mut tasks) = (Arc::new(Notify::new()), JoinSet::new());
        for feed in feeds {
            let changed = changed.clone();
            tasks.spawn(
                self.cluster
                    .clone()
                    .watch(*feed, self.scope(*feed), move |_| changed.notify_one()),
            );
        }
        Ok(Watches {
            changed,
            _tasks: tasks,
        })
    }

    pub fn request<'a>(&self, seen: &'a Observed) -> anyhow::Result<Request<'a>> {
        let Family { namespace, name } = &self.family;
        let config = seen.config.as_ref().ok_or_else(|| {
            anyhow!("there is no DeploymentConfig {name:?} in the namespace {namespace:?}; to list them run: kubectl -n {namespace} get dc")
        })?;
        Request::of(seen, config).map_err(|objection| self.explain(objection))
    }

    /// Decides on a live look, and after a conflict looks and decides again.
    pub async fn steer(
        &self,
        decide: impl AsyncFn(&Request) -> anyhow::Result<Grant>,
    ) -> anyhow::Result<Grant> {
        let mut retry = Retry::after_conflicts();
        for _ in 0..MOST_CONFLICTS {
            let mut seen = self.look(&[Feed::Configs, Feed::Revisions]).await?;
            let grant = decide(&self.request(&seen)?).await?;
            let Some(action) = &grant.action else {
                return Ok(grant);
            };
            match self.cluster.perform(action, &self.family, &mut seen).await {
                Err(error) if error.code() == Some(409) => tokio::time::sleep(retry.delay()).await,
                result => return result.map(|()| grant).map_err(explain),
            }
        }
        Err(anyhow!(
            "the config keeps changing, and nothing was written: try again"
        ))
    }

    /// The frozen config of each revision, by number. The cache keeps only those of running rollouts.
    pub async fn frozen(&self) -> anyhow::Result<Vec<(u64, Result<FrozenConfig, String>)>> {
        let (namespace, selection) = (
            Some(self.family.namespace.as_str()),
            Feed::Revisions.selection(&self.scope(Feed::Revisions)),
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
            self.family.namespace,
            self.family.name
        )
    }

    pub fn explain(&self, objection: Objection) -> anyhow::Error {
        let (purpose, verb) = match objection {
            Objection::Paused => ("end the pause", "resume"),
            Objection::UnderWay(_) => ("stop it", "cancel"),
            Objection::NotFailed(..) | Objection::NoRevision => ("start a new rollout", "latest"),
            Objection::NoSuchRevision(_) | Objection::NothingToUndo => {
                ("list the revisions", "history")
            }
            Objection::Invalid(_) => return objection.into(),
        };
        anyhow!("{objection}; to {purpose} run: {}", self.command(verb))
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
