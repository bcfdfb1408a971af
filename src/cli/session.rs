//! A command's view of one workload, and errors that say what to do next.

use std::sync::Arc;

use anyhow::{anyhow, bail};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::{Api, PostParams};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::values::WorkloadName;
use super::{Place, program};
use crate::api::{Signature, names};
use crate::cluster::{Cluster, Error, Resource, Retry, Scope, Unobserved, connect};
use crate::core::request::{Accepted, Controls, Rejected};
use crate::observed::{Object, Observed, Read, WorkloadKey, WorkloadKind};
use crate::plan::Action;
use crate::wire::raw::Raw;
use crate::wire::request::Reply;
use crate::wire::{Watch, view};
use crate::{config, deployment};

/// How many conflicts a request may meet before the command gives up.
const MAX_CONFLICTS: usize = 30;

pub struct Session {
    pub cluster: Arc<Cluster>,
    pub workload: WorkloadKey,
    /// The namespace whose streams are looked at.
    pub streams: String,
    /// See [`Session::learn_rules`].
    rules: Mutex<Rules>,
}

#[derive(Default)]
struct Rules {
    objects: Vec<Object>,
    /// Most users may not read the freezes.
    has_freezes: bool,
}

/// Keeps a session's cache current for as long as it lives.
pub struct Watches {
    pub changed: Arc<Notify>,
    _tasks: JoinSet<()>,
}

impl Session {
    /// A bare name means the config if there is one, and else the Deployment.
    pub async fn open(
        place: &Place,
        WorkloadName { kind, name }: WorkloadName,
    ) -> anyhow::Result<Session> {
        let mut session = Session::in_namespace(place).await?;
        session.workload.name = name;
        session.workload.kind = match kind {
            Some(kind) => kind,
            None => session.find_kind().await,
        };
        Ok(session)
    }

    /// For a command that is about no one workload.
    pub async fn in_namespace(place: &Place) -> anyhow::Result<Session> {
        let client = connect(&place.connection).await?;
        let namespace = place
            .namespace
            .clone()
            .unwrap_or_else(|| client.default_namespace().to_owned());
        Ok(Session::of(client, WorkloadKey::config(namespace, "")))
    }

    pub fn of(client: kube::Client, workload: WorkloadKey) -> Session {
        Session {
            cluster: Cluster::new(client, Arc::new(Unobserved), None),
            streams: workload.namespace.clone(),
            rules: Mutex::default(),
            workload,
        }
    }

    /// After an error it is a config, and the list of those then says what is wrong.
    async fn find_kind(&self) -> WorkloadKind {
        let WorkloadKey {
            namespace, name, ..
        } = &self.workload;
        let version_of = |resource| self.cluster.requests.version_of(resource, namespace, name);
        let has_no_config = match version_of(Resource::DeploymentConfigs).await {
            Ok(version) => version.is_none(),
            Err(error) => error.code() == Some(403),
        };
        if has_no_config && matches!(version_of(Resource::Deployments).await, Ok(Some(_))) {
            return WorkloadKind::Deployment;
        }
        WorkloadKind::Config
    }

    fn scope(&self, watch: Watch) -> Scope {
        match watch {
            Watch::Streams => Scope::Namespace(self.streams.clone()),
            Watch::DeploymentPods => Scope::of(
                &self.workload,
                self.cluster.cache.deployment(&self.workload).as_deref(),
            ),
            _ => Scope::Workload(self.workload.clone()),
        }
    }

    /// The watches of the workload and its revisions, and of their pods if `with_pods`.
    pub fn watches(&self, with_pods: bool) -> Vec<Watch> {
        let mut watches = match self.workload.kind {
            WorkloadKind::Config => vec![Watch::Configs, Watch::Revisions, Watch::Companions],
            WorkloadKind::Deployment => {
                vec![Watch::GuardedDeployments, Watch::Runs, Watch::ReplicaSets]
            }
        };
        if with_pods {
            watches.extend([
                Watch::of_app_pods(self.workload.kind),
                Watch::RolloutPods,
                Watch::Jobs,
            ]);
        }
        watches
    }

    /// Lists the workload and its revisions.
    pub async fn look_at_revisions(&self) -> anyhow::Result<Observed> {
        self.look(&self.watches(false)).await
    }

    /// Lists `watches` in order. What was written before this call is in what it returns.
    pub async fn look(&self, watches: &[Watch]) -> anyhow::Result<Observed> {
        for watch in watches {
            match self.cluster.sync(*watch, &self.scope(*watch), drop).await {
                // A role that is only for configs is enough for everything but their timelines.
                Err(error)
                    if *watch == Watch::Companions && matches!(error.code(), Some(403 | 404)) => {}
                result => drop(result.map_err(explain)?),
            }
        }
        Ok(self.seen())
    }

    pub fn seen(&self) -> Observed {
        let mut seen = self.cluster.cache.observe(&self.workload);
        let rules = self.rules.lock();
        rules.objects.iter().for_each(|it| seen.insert(it.clone()));
        seen.confirmed
            .extend(rules.has_freezes.then_some(Read::Freezes));
        match self.workload.kind {
            WorkloadKind::Config => seen,
            WorkloadKind::Deployment => deployment::with_sets(&seen),
        }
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

    pub fn request<'a>(&self, seen: &'a Observed) -> anyhow::Result<Box<dyn Controls + 'a>> {
        let WorkloadKey {
            kind,
            namespace,
            name,
        } = &self.workload;
        match (kind, &seen.config, &seen.deployment) {
            (_, Some(config), _) => match config::request::Request::of(seen, config) {
                Ok(request) => Ok(Box::new(request)),
                Err(rejected) => Err(self.explain(rejected)),
            },
            (_, _, Some(deployment)) => Ok(Box::new(deployment::Request::of(seen, deployment))),
            (WorkloadKind::Config, ..) => bail!(
                "there is no DeploymentConfig {name:?} in the namespace {namespace:?}; \
                 to list what rolloutd looks after run: {} -n {namespace} list",
                program()
            ),
            (WorkloadKind::Deployment, ..) => bail!(
                "there is no guarded Deployment {name:?} in the namespace {namespace:?}; \
                 if it exists, the annotation has to be in its own metadata and not in its template; \
                 to guard it run: kubectl -n {namespace} annotate deployment {name} {}=POLICY",
                crate::api::keys::POLICY
            ),
        }
    }

    /// Lists the workload and its revisions, and makes the write that `decide` asks for. After a
    /// conflict, it lists and decides again.
    pub async fn control(
        &self,
        decide: impl AsyncFn(&dyn Controls) -> anyhow::Result<Accepted>,
    ) -> anyhow::Result<Accepted> {
        let mut retry = Retry::after_conflicts();
        for _ in 0..MAX_CONFLICTS {
            let seen = self.look_at_revisions().await?;
            let accepted = decide(&*self.request(&seen)?).await?;
            let Some(action) = &accepted.action else {
                return Ok(accepted);
            };
            match self.cluster.perform(action, &self.workload).await {
                Ok(_) => return Ok(accepted),
                Err(error) if error.code() == Some(409) => tokio::time::sleep(retry.delay()).await,
                Err(error) => return Err(explain(error)),
            }
        }
        bail!(
            "the {} keeps changing, and nothing was written: try again",
            self.workload.kind.noun()
        )
    }

    /// Reads the policies and the freezes that bind the workload, as far as the user may. From then on
    /// they are in all that this session sees.
    pub async fn learn_rules(&self) -> anyhow::Result<()> {
        let seen = self.look_at_revisions().await?;
        let own = seen
            .workload()
            .ok()
            .and_then(|it| it.policy)
            .map(|name| Read::Policy(name.to_owned()));
        let mut reads = Vec::from_iter(own.into_iter().chain([Read::Namespace, Read::Freezes]));
        let mut rules = Rules::default();
        while let Some(read) = reads.pop() {
            match self
                .cluster
                .perform(&Action::Read(read), &self.workload)
                .await
            {
                Ok(Reply::Object(Some(Object::Namespace(it)))) => {
                    reads.push(Read::ClusterPolicy(it.policy.clone()));
                    rules.objects.push(Object::Namespace(it));
                }
                Ok(Reply::Object(object)) => rules.objects.extend(object),
                Ok(Reply::List(freezes)) => {
                    rules.objects.extend(freezes);
                    rules.has_freezes = true;
                }
                _ => {}
            }
        }
        *self.rules.lock() = rules;
        Ok(())
    }

    /// The user's name and groups, as the API server knows them.
    pub async fn signature(&self, reason: Option<&str>) -> anyhow::Result<Signature> {
        let reviews = Api::<SelfSubjectReview>::all(self.cluster.requests.client.clone());
        let review = reviews
            .create(&PostParams::default(), &SelfSubjectReview::default())
            .await;
        let user = review
            .map_err(|it| explain(it.into()))?
            .status
            .and_then(|it| it.user_info)
            .unwrap_or_default();
        Ok(Signature {
            by: user.username.unwrap_or_default(),
            groups: user.groups.unwrap_or_default(),
            reason: reason.unwrap_or_default().to_owned(),
        })
    }

    /// Each revision's number, and what it was made from. They have to be listed, because the cache keeps
    /// only those of rollouts in progress.
    pub async fn frozen(&self) -> anyhow::Result<Vec<(u64, Result<view::Origin, String>)>> {
        let namespace = Some(self.workload.namespace.as_str());
        let watch = Watch::of_revisions(self.workload.kind);
        let selection = self.scope(watch).selection(watch);
        let requests = &self.cluster.requests;
        let mut listing = requests.list(watch.kind().into(), namespace, selection);
        let mut frozen = vec![];
        while let Some(raw) = listing.next::<Raw>().await.map_err(explain)? {
            if let Some((_, number)) = names::split_revision(&raw.metadata.name) {
                frozen.push((number, view::origin(&raw, watch.kind())));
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
            self.workload.kind.argument(&self.workload.name)
        )
    }

    pub fn explain(&self, rejected: Rejected) -> anyhow::Error {
        let (purpose, verb) = match rejected {
            Rejected::Paused => ("end the pause", "resume"),
            Rejected::UnderWay(_) => ("stop it", "cancel"),
            Rejected::NotFailed(_, phase) if phase.is_in_progress() => ("follow it", "status"),
            Rejected::Freeze(_) => ("have a new rollout begin after that", "latest"),
            Rejected::NothingToPromote(_) => ("see where it stands", "status"),
            // A Deployment's first rollout needs no request, so something is holding it back.
            Rejected::NoRevision if self.workload.kind == WorkloadKind::Deployment => {
                ("see why", "status")
            }
            Rejected::NotFailed(..)
            | Rejected::HeldBack(_)
            | Rejected::OtherStrategy(_)
            | Rejected::NoRevision => ("start a new rollout", "latest"),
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
        // An admission policy's own words say what to do.
        Some(403) if let Some((_, words)) = error.to_string().split_once("denied request: ") => {
            anyhow!("{words}")
        }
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
