//! What a plan can ask for. [`crate::wire::request`] turns each action into a request.
//!
//! An action that changes an existing object carries the [`Identity`] of the version that it was
//! decided on. The API server refuses it with a 409 if the object has changed since.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::{NextContent, Origin, WantedRoute, WantedService};
use crate::api::{
    Attempt, DeploymentStatus, Executor, Fence, HeldBack, HookStage, Imports, Labels, Ledger, Note,
    Pace, Phase, Progress, Promotion, RolloutRequest, RoutingRecord, RunStatus, SignedPromotion,
    Status, StreamStatus, Template, Time, TimelineEntry, Tracked, TrackedConfigMap, Trial, Trigger,
    Undo, names,
};
use crate::observed::{
    Cancellation, Config, CreationKey, Deployment, Follower, FollowingContainer, Identity, Marks,
    OwnerReference, Query, Read, Revision, Service,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Read(Read),
    /// Asks a server outside the cluster. The answer comes in a later pass.
    Ask(Query),
    Create(Creation),
    Edit {
        revision: Identity,
        changes: Vec<Change>,
    },
    /// Writes the part of a RolloutRun that is kept for people.
    EditRecord {
        run: Identity,
        edits: Vec<RecordEdit>,
    },
    /// Sets or removes [`crate::api::keys::LEFT_ALONE`].
    LeaveAlone {
        deployment: Identity,
        is_left_alone: bool,
    },
    SetStatus {
        config: Identity,
        status: Box<Status>,
    },
    Amend {
        config: Arc<Config>,
        amendments: Vec<Amendment>,
    },
    SetDeploymentStatus {
        deployment: Identity,
        status: Box<DeploymentStatus>,
    },
    /// A user's edit. The daemon never writes a guarded Deployment's spec.
    EditDeployment {
        deployment: Arc<Deployment>,
        edits: Vec<DeploymentEdit>,
    },
    /// Replaces rolloutd's marks on a ReplicaSet, and sets its size in the same write.
    MarkSet {
        set: Identity,
        marks: Marks,
        replicas: Option<u32>,
    },
    /// Finds out whether admission would refuse Kubernetes a ReplicaSet for this Deployment.
    ProbeFences(Arc<Deployment>),
    SetTags {
        stream: Identity,
        status: StreamStatus,
    },
    RecordImports {
        stream: Identity,
        imports: Imports,
    },
    /// Gives containers new images, and notes or clears the problem with the triggers.
    Follow {
        follower: Arc<Follower>,
        moved: Vec<FollowingContainer>,
        problem: Option<String>,
    },
    SetService {
        service: Arc<Service>,
        wanted: Box<WantedService>,
    },
    /// Gives up rolloutd's ownership of the selector of a user's own Service, and leaves its value.
    Disown {
        service: Identity,
        entry: u8,
    },
    /// Removes what rolloutd has added to a user's own Service.
    HandBack(Arc<Service>),
    SetRoute {
        route: Identity,
        wanted: Box<WantedRoute>,
    },
    /// Changes only the record on a Service or a route.
    RecordRouting {
        object: Identity,
        record: RoutingRecord,
    },
    /// Makes the workload the controller of a revision, a Service or a route.
    Adopt {
        object: Identity,
        workload: Identity,
        other_owners: Vec<OwnerReference>,
    },
    /// Replaces the owners of a copy.
    SetOwners {
        object: Identity,
        owners: Vec<Identity>,
    },
    /// Has the kubelet end a pod's containers. Unlike a deletion, that keeps their logs.
    Expire(Identity),
    Delete {
        object: Identity,
        grace: Grace,
    },
    /// Copies the end of a container's log into a FailureLog that the revision owns.
    KeepLog {
        revision: Arc<Revision>,
        log: ContainerLog,
    },
}

impl Action {
    pub fn edit(revision: &Revision, changes: Vec<Change>) -> Action {
        let revision = revision.id.clone();
        Action::Edit { revision, changes }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Creation {
    Revision {
        config: Arc<Config>,
        number: u64,
        origin: Origin,
        /// By container, the images that replace those of the template.
        images: Labels,
        content: Arc<NextContent>,
        default_executor: Executor,
    },
    Copy {
        config: Arc<Config>,
        /// The name of the user's ConfigMap.
        source: String,
        wanted: TrackedConfigMap,
    },
    Run {
        deployment: Identity,
        number: u64,
        status: Box<RunStatus>,
        ledger: Box<Ledger>,
    },
    Companion(Arc<Revision>, Box<Ledger>),
    /// It has no pods at first.
    ReplicaSet {
        deployment: Arc<Deployment>,
        template: Template,
        hash: String,
        /// Its number in `kubectl rollout history`.
        number: u64,
        marks: Marks,
    },
    Deployer(Arc<Revision>),
    Hook(Arc<Revision>, HookStage),
    /// These two name the workload that is to own the object.
    Service(Identity, Box<WantedService>),
    Route(Identity, Box<WantedRoute>),
}

/// The log of one run of a container.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ContainerLog {
    pub pod: String,
    pub container: String,
    /// Whether it is the run before the container's latest restart.
    pub previous: bool,
}

impl Creation {
    /// The read that finds the object once it exists.
    pub fn read(&self) -> Read {
        match self {
            Creation::Revision { config, number, .. } => {
                Read::Revision(names::revision(&config.id.name, *number))
            }
            Creation::Run {
                deployment, number, ..
            } => Read::Revision(names::revision(&deployment.name, *number)),
            Creation::Companion(revision, _) => {
                Read::Companion(names::companion(&revision.id.name))
            }
            Creation::ReplicaSet { .. } => Read::ReplicaSets,
            Creation::Service(_, wanted) => Read::Service(wanted.name.clone()),
            Creation::Route(_, wanted) => Read::Route(wanted.name.clone()),
            Creation::Copy { wanted, .. } => Read::Copy(wanted.copy.clone()),
            Creation::Deployer(revision) => Read::Pod(names::deployer(&revision.id.name)),
            Creation::Hook(revision, stage) if revision.has_indexed_hook(*stage) => {
                Read::Job(names::hook_job(&revision.id.name, *stage))
            }
            Creation::Hook(revision, stage) => {
                Read::Pod(names::hook_pod(&revision.id.name, *stage))
            }
        }
    }

    pub fn key(&self) -> CreationKey {
        let mut inputs = DefaultHasher::new();
        let (owner, attempt) = match self {
            Creation::Revision {
                config,
                images,
                content,
                ..
            } => {
                (config.generation, images, content).hash(&mut inputs);
                (&config.id, None)
            }
            Creation::Run {
                deployment, status, ..
            } => {
                status.pod_template_hash.hash(&mut inputs);
                (deployment, None)
            }
            Creation::ReplicaSet {
                deployment, hash, ..
            } => {
                hash.hash(&mut inputs);
                (&deployment.id, None)
            }
            Creation::Copy { config, .. } => (&config.id, None),
            Creation::Companion(revision, _) => (&revision.id, None),
            Creation::Deployer(revision) => (&revision.id, Some(revision.attempt.id())),
            Creation::Hook(revision, stage) => {
                // Each run of a hook has a pod of its own, under the same name.
                let run = revision.progress.hooks.get(*stage);
                run.map(|run| run.started_at).hash(&mut inputs);
                (&revision.id, Some(revision.attempt.id()))
            }
            Creation::Service(workload, wanted) => {
                wanted.hash(&mut inputs);
                (workload, None)
            }
            Creation::Route(workload, wanted) => {
                wanted.hash(&mut inputs);
                (workload, None)
            }
        };
        CreationKey {
            object: self.read(),
            owner: owner.uid.clone(),
            attempt,
            inputs: inputs.finish(),
        }
    }
}

/// One part of a user's edit to a config.
#[derive(Clone, Debug, PartialEq)]
pub enum Amendment {
    Paused(bool),
    Replicas(u32),
    Template(Template),
    Selector(Labels),
    Triggers(Vec<Trigger>),
    Undo(Undo),
    /// See [`Config::undone_images`].
    UndoneImages(Labels),
}

/// One part of a user's edit to a Deployment.
#[derive(Clone, Debug, PartialEq)]
pub enum DeploymentEdit {
    Paused(bool),
    Template(Template),
    /// As `kubectl rollout restart` does.
    Restart(Time),
    /// The same, for a tracked object that has changed.
    ContentChanged(Time),
    Request(RolloutRequest),
    /// Removes the annotation that names the policy.
    Unguard,
}

/// One part of an edit to what a RolloutRun keeps for people.
#[derive(Clone, Debug, PartialEq)]
pub enum RecordEdit {
    // A user makes these two.
    Promote(SignedPromotion),
    Notes(Vec<Note>),
    /// Adds to a timeline that has so many entries.
    Append(usize, Vec<TimelineEntry>),
    Ledger(Box<Ledger>),
    // The rest are only for a companion.
    /// For the column of `kubectl get`.
    Phase(Phase),
    ForgetCancel,
    /// It also drops the promotion, which may have been for another revision of the same name.
    Owner(Identity),
}

/// One part of an edit to a revision.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Phase(Phase),
    Reason(String),
    Cancel(Cancellation),
    Uncancel,
    Replicas(u32),
    Desired(Option<u32>),
    Paused(bool),
    /// Only for a Deployment's run. A config's revision keeps its strategy, as on OpenShift.
    Pace(Pace),
    /// A user asks for another attempt after the one that has failed.
    Retry {
        failed: Attempt,
        /// What had started the rollout.
        cause: String,
        skips_hooks: bool,
    },
    Promote(Promotion),
    /// `None` asks for a trial of the gates, and `Some` answers that.
    Trial(Option<Trial>),
    Attempt(Attempt),
    Progress(Progress),
    Fence(Fence),
    Tracked(Tracked),
    HeldBack(HeldBack),
    Deployer(DeployerTimes),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DeployerTimes {
    pub created: Option<Time>,
    pub started: Option<Time>,
    pub completed: Option<Time>,
}

/// The grace period of a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grace {
    Usual,
    /// For a pod that has stopped, or whose node is not going to say that it has.
    None,
}
